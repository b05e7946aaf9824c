import fc from "fast-check";
import { expect, test } from "vitest";
import { GAP } from "../../../../histories/objects.ts";
import { simulate, verify } from "../../../../src/index.ts";
import { expectForgeriesRefused, expectRefused, only, runs, verified } from "../../verify/harness.ts";
import { eventsOf, randomOps, sequence } from "./histories.ts";

const SET = randomOps({ add: fc.nat(1), read: fc.array(fc.nat(1), { maxLength: 3 }) });
const SETTLING_SET = randomOps({ add: fc.nat(1), read: fc.subarray([0, 1]), final: fc.subarray([0, 1]) });
const BIT = fc.constantFrom(null, 1);
const BALANCE = fc.constantFrom(-1, 0, 1, 1, 2, null);
const BANK = randomOps({
  read: fc.record({ a: BALANCE, b: BALANCE, c: BALANCE }, { requiredKeys: ["a"] }),
  transfer: fc.constant({ from: "a", to: "b", amount: 1 }),
});
const QUEUE = randomOps({ enqueue: fc.nat(1), dequeue: fc.constantFrom(null, 0, 1), drain: fc.subarray([0, 1]) });
const GROUPS = randomOps({ read: fc.tuple(BIT, BIT).map((bits) => bits.map((bit, key) => ["r", key, bit])) });
const IDS = randomOps({ generate: fc.constantFrom(0, "0", [0], { a: 0, b: 1 }, { b: 1, a: 0 }) });

test.each([
  ["set", {}, SET, 2],
  ["set-full", { anomalies: ["stale-element"] }, SET, 4],
  ["set", {}, SETTLING_SET, 2],
  ["set-full", { anomalies: ["stale-element"] }, SETTLING_SET, 3],
  ["counter", { initial: 1 }, randomOps({ add: fc.integer({ min: -1, max: 2 }), read: fc.nat(4) }), 2],
  ["bank", {}, BANK, 5],
  ["bank", { totalAmount: 1, allowNegativeBalances: true }, BANK, 4],
  ["long-fork", {}, GROUPS, 1],
  ["total-queue", { anomalies: ["duplicate-element"] }, QUEUE, 3],
  ["unique-ids", {}, IDS, 1],
  ["unique-ids", { maxLatency: "30ns", percentile: 60, minAcknowledged: 0.8 }, IDS, 3],
])(
  "%s %j: genuine witnesses are accepted, and no forged one",
  { timeout: 120_000 },
  async (model, more, ops, types) => {
    const met = new Set();
    const property = fc.asyncProperty(fc.noBias(ops), fc.noBias(fc.nat(59)), async (some, pick) => {
      const whole = eventsOf(some.map((op) => ({ ...op, key: pick % 2 ? "k" : undefined })));
      const completions = whole.filter(({ type }) => type !== "invoke").map((e) => ({ ...e, process: e.process % 2 }));
      const events = [completions, whole.toSpliced(pick / 5, 0, GAP)][pick % 5] ?? whole;
      const report = await verified(events, { model, ...more });
      for (const anomaly of report.anomalies) {
        if (!met.has(anomaly.type)) await expectForgeriesRefused(events, report, anomaly);
        met.add(anomaly.type);
      }
    });
    await fc.assert(property, runs(150));
    expect(met.size).toBe(types);
  },
);

test.each([
  ["set", "lost-write"],
  ["counter", "lost-write"],
  ["counter", "duplicate-write"],
])("a simulated %s with a %s is verified", async (model, bug) => {
  const report = await verified([...simulate({ model, bug, bugRate: 0.3, ops: 300, timeouts: 0.02 })], { model });
  expect(report.verdict).toBe("invalid");
});

test.each([
  ["set", "add:1 read:[] add:2", "add:1? read:[] add:2", /no ok add/],
  ["set", "add:1 read:[] add:2", "add:1 read:[] read:[1]", /is later/],
  ["set", "add:1 read:[]", "add:1 read:[] gap", /gap/],
  ["set", "add:1! read:[1]", "add:1? read:[1]", /may have put it there/],
  ["counter", "add:1! read:1", "add:1? read:1", /upper/],
  ["total-queue", "enqueue:1 dequeue! drain:[]", "enqueue:1 dequeue? drain:[]", /no known outcome/],
  ["bank", "read:[1,1] read:[1,2]", "read:[1,1] read:[0,2]", /total/],
  ["unique-ids", "generate:1 generate:1", 'generate:1 generate:"1"', /its id/],
])("%s: the report of %s does not hold for %s", async (model, broken, twin, reason) => {
  const report = await verified(sequence(broken), { model });
  await expectRefused(sequence(twin), { ...report, coverage: {} }, reason);
});

test("an anomaly that the options allow is refused", async () => {
  const events = sequence("add:1 read:[] read:[1]");
  const report = await verified(events, { model: "set-full", anomalies: ["stale-element"] });
  await expectRefused(events, { ...report, options: {} }, /allows stale-element/);
  await expectRefused(events, only(report, { ...report.anomalies[0], type: "lost-element" }), /is later/);
});

test("a slow recovery is verified against its bound", async () => {
  const fault = (f, time) => ({ process: "nemesis", type: "info", f, time });
  const ops = eventsOf([{ f: "generate", value: 1, type: "ok", start: 10, end: 60 }]);
  const events = [fault("kill", 1), fault("restart", 5), ...ops];
  const report = await verified(events, { model: "unique-ids", maxRecovery: "50ns" });
  await expectForgeriesRefused(events, report, report.anomalies[0]);
  const [anomaly] = report.anomalies;
  const lenient = { ...anomaly, witness: { ...anomaly.witness, limitNanos: 1000 } };
  await expectRefused(events, { ...only(report, lenient), options: { maxRecovery: "1us" } }, /succeeded in time/);
});

test("a report must agree with itself and with the history's counts", async () => {
  const events = sequence("generate:1 generate:1");
  const report = await verified(events, {});
  await expectRefused(events, { ...report, anomalies: [] }, /no witness of it/);
  await expectRefused(events, { ...report, anomalies: [], anomalyTypes: [], anomalyCounts: {} }, /has no witness/);
  await expectRefused(events, { ...report, anomalyTypes: ["duplicate-id", "G0"] }, /"G0", but has no witness/);
  await expectRefused(events, { ...report, verdict: "valid" }, /has anomalies/);
  await expectRefused(events, { ...report, options: { nonsense: 1 } }, /no option/);
  await expectRefused(sequence("generate:1"), report, /another history/);
  await expectRefused(sequence("add:1 read:[]"), report, /not a unique-ids operation/);
  await expect(verify(events, [report])).rejects.toMatchObject({ code: "unreadable" });
});
