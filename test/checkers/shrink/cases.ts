/** For each model, random histories on both sides of the border, with the options to check them by. */

import fc from "fast-check";
import { Random } from "../../../src/simulator/random.ts";
import { commentOps } from "../models/comments/histories.ts";
import { etcdHistory } from "../models/etcd/histories.ts";
import { eventsOf, randomOps } from "../models/invariants/histories.ts";
import { SPECS, simulate } from "../models/linearizable/oracle.ts";
import { logHistory } from "../models/log/histories.ts";
import { generate } from "../models/rados/generate.ts";
import { sloppyHistory } from "../models/sessions/oracle.ts";
import { smallHistories } from "../models/transactions/small-histories.ts";
import { smallTables } from "../models/transactions/small-tables.ts";

const seeds = fc.noBias(fc.nat());
const LEVELS = [
  "read-uncommitted",
  "read-committed",
  "read-atomic",
  "causal",
  "strong-session-causal",
  "prefix",
  "parallel-snapshot-isolation",
  "per-key-strict-serializable",
  "snapshot-isolation",
  "strong-snapshot-isolation",
  "repeatable-read",
  "serializable",
  "strong-session-serializable",
  "strict-serializable",
];

const SESSION_LEVELS = ["sequential", "causal-convergence", "causal-memory", "causal", "PRAM", "monotonic-reads"];

const transactions = (model, write) => () =>
  fc.tuple(smallHistories(write, 6), fc.noBias(fc.constantFrom(...LEVELS))).map(([{ events }, level]) => ({
    events,
    // Read uncommitted allows reads that disagree on a list's order, and such a list hides its write cycles.
    options: { model, consistencyModels: [level], anomalies: ["incompatible-order"] },
  }));

const linearizable = (model) => (faulty) =>
  seeds.map((seed) => {
    const random = new Random(seed);
    const shape = {
      operations: 16,
      clients: random.between(1, 4),
      values: random.pick([0, 3]),
      timeouts: random.pick([0, 0.15]),
      faults: faulty ? 0.2 : 0,
    };
    const events = simulate(SPECS[model], seed, shape);
    const independent = random.chance(0.2);
    return {
      events: independent ? events.map((event) => ({ ...event, value: ["k", event.value] })) : events,
      options: { model, consistencyModels: ["linearizable"], ...(independent && { independent }) },
    };
  });

/** A fifth of them have a gap. */
const invariant = (options, valuesByF) => () =>
  fc.tuple(fc.noBias(randomOps(valuesByF)), fc.noBias(fc.nat(60))).map(([ops, gapAt]) => {
    const events = eventsOf(ops);
    if (gapAt < 12) events.splice(gapAt, 0, { process: "recorder", type: "info", f: "gap" });
    return { events, options };
  });

const element = fc.nat(2);
const elements = fc.subarray([0, 1, 2]);
const lagging = { read: fc.constantFrom([], [0]), final: fc.constantFrom([0], [0, 1]) };
const account = fc.constantFrom("a", "b", "c");
const sight = (key) => fc.constantFrom(["r", key, 1], ["r", key, null]);

export const CASES = {
  "list-append": transactions("list-append", "append"),
  "rw-register": transactions("rw-register", "w"),
  "rw-register tables": () =>
    fc.tuple(smallTables(6), fc.noBias(fc.constantFrom(...LEVELS))).map(([{ events }, level]) => ({
      events,
      options: { model: "rw-register", consistencyModels: [level], anomalies: ["incompatible-order"] },
    })),
  ...Object.fromEntries(Object.keys(SPECS).map((model) => [model, linearizable(model)])),
  "register sessions": (faulty) =>
    seeds.map((seed) => ({
      events: sloppyHistory(seed, faulty ? 0.3 : 0),
      options: { model: "register", consistencyModels: [SESSION_LEVELS[seed % SESSION_LEVELS.length]] },
    })),
  rados: (faulty) =>
    seeds.map((seed) => ({
      events: generate(seed, { tamper: faulty ? 0.2 : 0, ops: 14 }),
      options: { model: "rados" },
    })),
  set: invariant({ model: "set" }, { add: element, read: elements }),
  "set-full": invariant({ model: "set-full" }, { add: element, read: elements }),
  "g-set": invariant({ model: "g-set" }, { add: fc.nat(1), ...lagging }),
  broadcast: invariant({ model: "broadcast" }, { broadcast: fc.nat(1), ...lagging }),
  "pn-counter": invariant({ model: "pn-counter" }, { add: fc.constantFrom(-1, 2), read: fc.nat(2), final: fc.nat(2) }),
  "g-counter": invariant({ model: "g-counter" }, { add: fc.nat(2), read: fc.nat(2), final: fc.nat(2) }),
  sequential: invariant(
    { model: "sequential" },
    { write: element, read: fc.tuple(element, fc.tuple(fc.option(element), fc.constantFrom(null, 1, 2))) },
  ),
  log: (faulty) => seeds.map((seed) => ({ events: logHistory(seed, faulty ? 0.15 : 0), options: { model: "log" } })),
  etcd: (faulty) => seeds.map((seed) => ({ events: etcdHistory(seed, faulty), options: { model: "etcd" } })),
  "total-queue": invariant(
    { model: "total-queue" },
    { enqueue: element, dequeue: fc.option(element), drain: elements },
  ),
  "counter bounds": invariant({ model: "counter" }, { add: fc.integer({ min: -1, max: 2 }), read: fc.nat(2) }),
  bank: invariant(
    { model: "bank" },
    {
      transfer: fc.record({ from: account, to: account, amount: fc.constant(1) }),
      read: fc.constantFrom({ a: 1, b: 1 }, { a: 2, b: 0 }, { a: 1, c: 1 }, { a: 1, b: 2 }, { a: null, b: 2 }),
    },
  ),
  "long-fork": invariant(
    { model: "long-fork" },
    { write: fc.constantFrom([["w", "x", 1]], [["w", "y", 1]]), read: fc.tuple(sight("x"), sight("y")) },
  ),
  comments: () => fc.noBias(commentOps).map((ops) => ({ events: eventsOf(ops), options: { model: "comments" } })),
  "unique-ids": invariant({ model: "unique-ids" }, { generate: fc.nat(9) }),
};
