/** Each invariant against its definition, written out naively. */

import fc from "fast-check";
import { expect, test } from "vitest";
import { GAP } from "../../../../histories/objects.ts";
import { check } from "../../../../src/index.ts";
import { eventsOf, type Op, randomOps } from "./histories.ts";

const acked = (ops: Op[], f: string) => ops.filter((op) => op.f === f && op.type === "ok");
const tried = (ops: Op[], f: string) => ops.filter((op) => op.f === f && op.type !== "fail");
const before = (a: Op, b: Op) => a.end < b.start;
const items = (op: Op) => (op.value === null ? [] : [op.value].flat()) as number[];
const holds = (read: Op, element: unknown) => items(read).includes(element as number);
const subsets = <T>(all: T[]): T[][] => all.reduce<T[][]>((sets, x) => sets.flatMap((s) => [s, [...s, x]]), [[]]);
const allReads = (ops: Op[]) => [...acked(ops, "read"), ...acked(ops, "final")];
const sum = (numbers: unknown[]) => (numbers as number[]).reduce((a, b) => a + b, 0);
const invents = (read: Op, puts: Op[]) =>
  items(read).some((element) => !puts.some((put) => put.value === element && !before(read, put)));

const ELEMENT = fc.nat(1);
const SET = randomOps({ add: ELEMENT, read: fc.subarray([0, 1]) });
const SETTLING_SET = randomOps({ add: ELEMENT, read: fc.subarray([0, 1]), final: fc.subarray([0, 1]) });
const BIT = fc.constantFrom(null, 1);
const BALANCE = fc.integer({ min: -1, max: 2 });

type Oracle = (ops: Op[]) => Record<string, boolean>;

const set: Oracle = (ops) => {
  const reads = allReads(ops).sort((a, b) => a.end - b.end);
  const finals = reads.filter((read) => read.f === "final" || read === reads.at(-1));
  return {
    "unexpected-element": reads.some((read) => invents(read, tried(ops, "add"))),
    "lost-element": [0, 1].some((element) => {
      const adds = tried(ops, "add").filter(({ value }) => value === element);
      const saw = (read: Op) => holds(read, element) && adds.some((add) => !before(read, add));
      const proofs = [...adds.filter(({ type }) => type === "ok"), ...reads.filter(saw)];
      return finals.some((final) => !saw(final) && proofs.some((proof) => before(proof, final)));
    }),
  };
};

const setFull: Oracle = (ops) => {
  const reads = allReads(ops);
  const fates = [0, 1].map((element) => {
    const adds = tried(ops, "add").filter(({ value }) => value === element);
    const seeing = reads.filter((read) => holds(read, element) && adds.some((add) => !before(read, add)));
    const proofs = [...adds.filter(({ type }) => type === "ok"), ...seeing];
    const missing = reads.filter((read) => !holds(read, element) && proofs.some((proof) => before(proof, read)));
    if (missing.length === 0) return "fine";
    return missing.some((read) => read.f === "final" || seeing.every(({ start }) => start < read.start))
      ? "lost"
      : "stale";
  });
  return {
    "unexpected-element": reads.some((read) => invents(read, tried(ops, "add"))),
    "lost-element": fates.includes("lost"),
    "stale-element": fates.includes("stale"),
  };
};

const counter: Oracle = (ops) => {
  const reads = acked(ops, "read").map((read) => {
    const sure = acked(ops, "add").filter((add) => before(add, read));
    const open = tried(ops, "add").filter((add) => !sure.includes(add) && !before(read, add));
    const sums = subsets(open).map((some) => sum([...sure, ...some].map(({ value }) => value)));
    return { value: read.value as number, sums };
  });
  return {
    "counter-too-low": reads.some(({ value, sums }) => sums.every((total) => value < total)),
    "counter-too-high": reads.some(({ value, sums }) => sums.every((total) => value > total)),
  };
};

const growOnlySet: Oracle = (ops) => {
  const reads = allReads(ops);
  const isLost = (element: number) => {
    const adds = tried(ops, "add").filter(({ value }) => value === element);
    const saw = (read: Op) => holds(read, element) && adds.some((add) => !before(read, add));
    const proofs = [...adds.filter(({ type }) => type === "ok"), ...reads.filter(saw)];
    return acked(ops, "final").some((read) => !saw(read) && proofs.some((proof) => before(proof, read)));
  };
  return {
    "unexpected-element": reads.some((read) => invents(read, tried(ops, "add"))),
    "lost-element": [0, 1].some(isLost),
  };
};

const pnCounter: Oracle = (ops) => {
  const faults = allReads(ops).map((read) => {
    const sure = acked(ops, "add").filter((add) => read.f === "final" && before(add, read));
    const open = tried(ops, "add").filter((add) => !sure.includes(add) && !before(read, add));
    const sums = subsets(open).map((some) => sum([...sure, ...some].map(({ value }) => value)));
    const value = read.value as number;
    if (value < Math.min(...sums)) return "counter-too-low";
    if (value > Math.max(...sums)) return "counter-too-high";
    return read.f === "final" && !sums.includes(value) && "impossible-sum";
  });
  const types = ["counter-too-low", "counter-too-high", "impossible-sum"];
  return Object.fromEntries(types.map((type) => [type, faults.some((fault) => fault === type)]));
};

const bank: Oracle = (ops) => {
  const reads = acked(ops, "read").map(({ value }) => Object.values(value as object));
  return {
    "wrong-total": reads.some((balances) => sum(balances) !== 1),
    "negative-value": reads.some((balances) => sum(balances) === 1 && Math.min(...balances) < 0),
  };
};

const longFork: Oracle = (ops) => {
  const states = acked(ops, "read").map(({ value }) =>
    (value as number[][]).flatMap(([, key, seen]) => (seen ? [key] : [])).sort(),
  );
  const orders = ["012", "021", "102", "120", "201", "210"];
  const fits = (order: string) =>
    states.every((keys) => [...order.slice(0, keys.length)].sort().join() === keys.join());
  return { "long-fork": !orders.some(fits) };
};

const totalQueue: Oracle = (ops) => {
  const enqueues = tried(ops, "enqueue");
  const takers = [...acked(ops, "dequeue"), ...acked(ops, "drain")];
  const timely = (taker: Op) =>
    items(taker).filter((x) => enqueues.some((put) => put.value === x && !before(taker, put)));
  const emptiers = takers.filter(({ f, value }) => f === "drain" || value === null);
  const owed = acked(ops, "enqueue").filter((put) => emptiers.some((emptier) => before(put, emptier)));
  const left = owed.map(({ value }) => value);
  for (const element of takers.flatMap(timely)) if (left.includes(element)) left.splice(left.indexOf(element), 1);
  const unseen = (f: string) => tried(ops, f).length - acked(ops, f).length;
  const copies = (list: unknown[], element: number) => list.filter((x) => x === element).length;
  return {
    "unexpected-element": takers.some((taker) => invents(taker, enqueues)),
    "lost-element": left.length > unseen("dequeue") && unseen("drain") === 0,
    "duplicate-element": takers.some((last) => {
      const [out, into] = [takers.filter(({ end }) => end <= last.end), enqueues.filter((put) => !before(last, put))];
      return [0, 1].some((x) => copies(out.flatMap(timely), x) > copies(into.flatMap(items), x));
    }),
  };
};

const uniqueIds: Oracle = (ops) => {
  const ids = acked(ops, "generate").map(({ value }) => JSON.stringify(value));
  return { "duplicate-id": ids.some((id, i) => ids.indexOf(id) < i) };
};

const groupRead = fc
  .tuple(BIT, BIT, BIT, fc.shuffledSubarray([0, 1, 2], { minLength: 3 }))
  .map(([a, b, c, keys]) => keys.map((key) => ["r", key, [a, b, c][key]!]));

const CASES = [
  ["set", {}, set, SET],
  ["set-full", { anomalies: ["stale-element"] }, setFull, SET],
  ["set", {}, set, SETTLING_SET],
  ["set-full", { anomalies: ["stale-element"] }, setFull, SETTLING_SET],
  ["counter", {}, counter, randomOps({ add: fc.nat(3), read: fc.nat(4) })],
  ["counter", {}, counter, randomOps({ add: fc.integer({ min: -2, max: 2 }), read: BALANCE })],
  ["g-set", {}, growOnlySet, SETTLING_SET],
  ["pn-counter", {}, pnCounter, randomOps({ add: fc.constantFrom(-2, 3), read: BALANCE, final: BALANCE })],
  ["bank", { totalAmount: 1 }, bank, randomOps({ read: fc.record({ a: BALANCE, b: BALANCE }) })],
  ["long-fork", { groupSize: 3 }, longFork, randomOps({ read: groupRead })],
  [
    "total-queue",
    { anomalies: ["duplicate-element"] },
    totalQueue,
    randomOps({ enqueue: ELEMENT, dequeue: fc.constantFrom(null, 0, 1), drain: fc.subarray([0, 1]) }),
  ],
  ["unique-ids", {}, uniqueIds, randomOps({ generate: fc.constantFrom(0, "0", -1, [0], { a: 0 }, 2 ** 40) })],
] as const;

test.each(CASES)("%s finds just what its definition does, key by key", async (model, options, oracle, arbitrary) => {
  const met = new Set<string>();
  const property = fc.asyncProperty(fc.array(arbitrary, { minLength: 1, maxLength: 2 }), async (byKey) => {
    const ops = byKey.flatMap((some, key) => some.map((op) => ({ ...op, key: `k${key}` })));
    const report = await check(eventsOf(ops), { model, ...options });
    const expected = byKey.flatMap((some) =>
      Object.entries(oracle(some)).flatMap(([type, found]) => (found ? type : [])),
    );
    expect(new Set(report.anomalyTypes)).toEqual(new Set(expected));
    expect(report.verdict === "invalid").toBe(expected.length > 0);
    for (const seen of [report.verdict, ...expected]) met.add(seen);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
  expect([...met]).toEqual(expect.arrayContaining(["valid", ...Object.keys(oracle([]))]));
});

test.each(CASES)("%s raises no alarm over a history cut short", async (model, options, _, arbitrary) => {
  const property = fc.asyncProperty(arbitrary, fc.nat(15), async (ops, length) => {
    const events = eventsOf(ops);
    const whole = await check(events, { model, ...options });
    const cut = await check([...events.slice(0, length), GAP], { model, ...options });
    expect(cut.verdict).toBeOneOf(["unknown", whole.verdict === "invalid" ? "invalid" : "unknown"]);
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test("sequential: a read passes exactly if some interleaving of its parts with the writer's gives it", async () => {
  const parts = 5;
  /** The writer sets the parts from the first, and the reader asks for them from the last. */
  const interleavings = (written, seen) => {
    if (seen.length === parts) return [seen];
    const part = parts - 1 - seen.length;
    const read = interleavings(written, [...seen, part < written ? `k_${part}` : null]);
    return written < parts ? [...read, ...interleavings(written + 1, seen)] : read;
  };
  const possible = new Set(interleavings(0, []).map(String));
  expect(possible.size).toBe(parts + 1);
  for (const present of subsets([0, 1, 2, 3, 4])) {
    const seen = [4, 3, 2, 1, 0].map((part) => (present.includes(part) ? `k_${part}` : null));
    const ops: Op[] = [
      { f: "write", value: "k", type: "ok", start: 0, end: 3 },
      { f: "read", value: ["k", seen], type: "ok", start: 1, end: 2 },
    ];
    const { verdict } = await check(eventsOf(ops), { model: "sequential" });
    expect([seen, verdict]).toEqual([seen, possible.has(String(seen)) ? "valid" : "invalid"]);
  }
});
