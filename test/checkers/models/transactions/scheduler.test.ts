import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkHistory, prepareCheck } from "../../../../checkers/check.ts";
import { certify } from "../../../../checkers/engine/check.ts";
import { Anomalies } from "../../../../checkers/engine/report.ts";
import { isCrowded } from "../../../../checkers/models/transactions/check/crowded-guess.ts";
import { Evidence } from "../../../../checkers/models/transactions/check/evidence.ts";
import { opening, Scheduler } from "../../../../checkers/models/transactions/check/scheduler.ts";
import { readTransactions } from "../../../../checkers/models/transactions/check/transactions.ts";
import { WriteOrders } from "../../../../checkers/models/transactions/check/write-orders.ts";
import {
  DATA_ORDER,
  REAL_TIME_ORDER,
  SESSION_ORDER,
} from "../../../../checkers/models/transactions/spec/anomaly-types.ts";
import { verifyReport } from "../../../../checkers/verify.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { pairOperations } from "../../../../histories/operations.ts";
import { Values } from "../../../../histories/values.ts";
import { simulate } from "../../../../src/simulator/simulate.ts";
import { holds } from "./definitions.ts";
import { eventsOf, smallHistories } from "./small-histories.ts";

const seed = Number(process.env.SEED ?? 20);
const numRuns = Number(process.env.RUNS ?? 2000);

/** Nothing if a read is wrong by itself, since no schedule is sought then. */
function evidenceOf(events) {
  const values = new Values(historyOf(events));
  const anomalies = new Anomalies();
  const evidence = new Evidence(readTransactions(values, pairOperations(values), "register"), anomalies);
  return anomalies.types.every((type) => type === "lost-update") ? evidence : undefined;
}

/** Transactions that ran in turn, among dozens in flight. A few are then moved in time, or read an older version. */
const crowds = fc.noBias(fc.array(fc.nat(5039), { minLength: 1500, maxLength: 1500 })).map((rolls) => {
  let next = 0;
  const roll = (sides) => rolls[next++ % rolls.length] % sides;
  const versions = Array.from({ length: 3 + roll(6) }, () => [null]);
  const span = 10 + roll(60);
  let unique = 0;
  const txns = Array.from({ length: 100 }, (_, process) => {
    const keys = new Set(Array.from({ length: 1 + roll(4) }, () => roll(versions.length)));
    const steps = [...keys].map((key) => {
      if (roll(2)) return ["r", key, versions[key].at(roll(150) === 0 ? -2 : -1) ?? null];
      versions[key].push(++unique);
      return ["w", key, unique];
    });
    const at = process + (roll(40) === 0 ? roll(span) : 0);
    const [start, end] = [at - roll(span), at + 1 + roll(span)].map((time) => 128 * time + process);
    return { process, type: roll(20) === 0 ? "info" : "ok", start, end, steps };
  });
  return eventsOf(txns).map(({ time, ...event }) => event);
});

describe.each([
  ["strict-serializable", false],
  ["strong-snapshot-isolation", true],
])("%s", (level, snapshots) => {
  test("a schedule is found exactly where an exhaustive search finds one", () => {
    const outcomes = { true: 0, false: 0 };
    fc.assert(
      fc.property(smallHistories("w", 6), ({ txns, events }) => {
        const evidence = evidenceOf(events);
        if (!evidence) return;
        const isFound = new Scheduler(evidence.versions, snapshots, REAL_TIME_ORDER).run(Infinity) !== undefined;
        expect(isFound).toBe(holds(level, txns));
        outcomes[isFound]++;
      }),
      { seed, numRuns },
    );
    expect(Math.min(outcomes.true, outcomes.false)).toBeGreaterThan(numRuns / 20);
  });

  test("in a crowd it agrees with the polygraph solver", () => {
    const outcomes = { true: 0, false: 0 };
    fc.assert(
      fc.property(crowds, (events) => {
        const evidence = evidenceOf(events);
        const orders = new WriteOrders(evidence, evidence.graphWith(DATA_ORDER));
        const { outcome } = orders.ask({ snapshots, order: REAL_TIME_ORDER, maxSteps: Infinity });
        expect(new Scheduler(evidence.versions, snapshots, REAL_TIME_ORDER).run(Infinity) !== undefined).toBe(
          outcome === "found",
        );
        if (outcome === "found")
          expect(new Scheduler(opening(evidence.versions, 60), snapshots, REAL_TIME_ORDER).run(1e9)).toBeDefined();
        outcomes[outcome === "found"]++;
      }),
      { seed, numRuns: numRuns / 8, endOnFailure: true },
    );
    expect(Math.min(outcomes.true, outcomes.false)).toBeGreaterThan(numRuns / 100);
  });
});

describe.each([
  ["serializable", false, DATA_ORDER],
  ["strong-session-serializable", false, SESSION_ORDER],
  ["snapshot-isolation", true, DATA_ORDER],
  ["strong-session-snapshot-isolation", true, SESSION_ORDER],
])("%s, with stale snapshots", (level, snapshots, order) => {
  test("a schedule is found only where an exhaustive search finds one, and wherever one keeps real time", () => {
    const strict = snapshots ? "strong-snapshot-isolation" : "strict-serializable";
    let stale = 0;
    fc.assert(
      fc.property(smallHistories("w", 6), ({ txns, events }) => {
        const evidence = evidenceOf(events);
        if (!evidence) return;
        const isFound = new Scheduler(evidence.versions, snapshots, order).run(Infinity) !== undefined;
        expect(isFound ? holds(level, txns) : !holds(strict, txns)).toBe(true);
        if (isFound && !holds(strict, txns)) stale++;
      }),
      { seed, numRuns },
    );
    expect(stale).toBeGreaterThan(numRuns / 200);
  });

  test("many clients of such a store are decided and certified on a small budget", async () => {
    // Among more clients, a serial store's lag hides within the time that each transaction takes.
    const clients = snapshots ? 400 : 100;
    const store = {
      model: "rw-register",
      ops: 5000,
      clients,
      keys: clients / 4,
      timeouts: 0.05,
      isolation: level,
      seed,
    };
    const history = historyOf([...simulate(store)]);
    const options = { model: "rw-register", consistencyModels: [level], maxSteps: 3e5 };
    const report = await checkHistory(history, options);
    expect(report.verdict).toBe("valid");
    expect(report.levels[snapshots ? "strong-snapshot-isolation" : "strict-serializable"]).toBeUndefined();
    const certificate = certify(await prepareCheck(history, options), report);
    expect(await verifyReport(history, { ...report, certificate })).toMatchObject({ verdict: "verified" });
  });
});

test("hundreds of clients are scheduled, and the solver that takes over where that gives up orders them too", () => {
  const evidence = evidenceOf([...simulate({ model: "rw-register", ops: 5000, clients: 500, keys: 20, seed })]);
  expect(isCrowded(evidence.txns.operations)).toBe(true);
  expect(new Scheduler(evidence.versions, false, REAL_TIME_ORDER).run(1e7)).toBeDefined();
  const orders = new WriteOrders(evidence, evidence.graphWith(DATA_ORDER));
  expect(orders.ask({ snapshots: false, order: REAL_TIME_ORDER, maxSteps: 1e8 }).outcome).toBe("found");
});

test("a budget that proves the level with real time proves and certifies those without it", async () => {
  const history = historyOf([...simulate({ model: "rw-register", ops: 3000, clients: 300, keys: 20, seed })]);
  const check = (level, maxSteps) =>
    checkHistory(history, { model: "rw-register", consistencyModels: [level], maxSteps });
  let maxSteps = 1000;
  while ((await check("strict-serializable", maxSteps)).verdict !== "valid") maxSteps *= 2;
  for (const level of ["strong-session-serializable", "serializable"]) {
    const report = await check(level, maxSteps);
    expect(report.verdict).toBe("valid");
    const prepared = await prepareCheck(history, { model: "rw-register", consistencyModels: [level], maxSteps });
    const certificate = certify(prepared, report);
    expect(await verifyReport(history, { ...report, certificate })).toMatchObject({ verdict: "verified" });
  }
});

test("it gives up on work that grows faster than the history, and the check goes on without it", async () => {
  const keys = Array.from({ length: 8000 }, (_, key) => key);
  const writes = (type) => keys.map((key) => ({ process: key, type, f: "txn", value: [["w", key, 1]] }));
  const read = (type, value) => ({ process: "reader", type, f: "txn", value: keys.map((key) => ["r", key, value]) });
  const events = [...writes("invoke"), read("invoke", null), read("ok", 1), ...writes("ok")];
  expect(new Scheduler(evidenceOf(events).versions, false, REAL_TIME_ORDER).run(Infinity)).toBeUndefined();
  expect((await checkHistory(historyOf(events), { model: "rw-register" })).verdict).toBe("valid");
});
