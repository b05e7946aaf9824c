import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { GAP, historyOf } from "../../../../histories/objects.ts";
import { SIMULATIONS } from "../../../../src/simulator/models.ts";
import { simulate } from "../../../../src/simulator/simulate.ts";
import { dieOf, errorOf, expectAgreement, follow, isProved, offline } from "../../live/harness.ts";
import { smallHistories } from "./small-histories.ts";

const settings = { seed: Number(process.env.SEED ?? 5), numRuns: Number(process.env.RUNS ?? 60), endOnFailure: true };
const model = "list-append";
const at = (...consistencyModels) => ({ model, consistencyModels });

const COMPLETE = [
  "strict-serializable",
  "strong-session-serializable",
  "serializable",
  "repeatable-read",
  "strong-read-committed",
  "strong-session-read-committed",
  "read-committed",
];
const PARTIAL = [
  at("snapshot-isolation"),
  at("strong-session-snapshot-isolation"),
  at("strong-snapshot-isolation"),
  at("strong-session-causal"),
  at("read-atomic"),
  at("cursor-stability"),
  at("strong-read-uncommitted"),
  at("serializable", "strong-read-committed"),
  { ...at(), anomalies: ["G1"] },
  { ...at(), anomalies: ["G1a", "G-single"] },
  { ...at("read-committed"), anomalies: ["fractured-read", "internal"] },
];

const invoke = (process, ...value) => ({ process, type: "invoke", value });
const ok = (process, ...value) => ({ process, type: "ok", value });
const txn = (process, ...steps) => [
  invoke(process, ...steps.map(([f, key, value]) => [f, key, f === "r" ? null : value])),
  ok(process, ...steps),
];
const one = () => 1;

/** The history as it is, with completions only, or with a gap in which an invocation is lost. */
function variant(events, roll) {
  const kind = roll(4);
  if (kind === 0) return events.filter(({ type }) => type !== "invoke");
  const lost = roll(events.length);
  return kind === 1 && events[lost].type === "invoke" ? events.with(lost, GAP) : events;
}

describe("on small random histories", () => {
  const forHistories = (test) =>
    fc.assert(
      fc.asyncProperty(smallHistories("append", 8), fc.nat(), ({ events }, seed) => {
        const roll = dieOf(seed);
        return test(variant(events, roll), roll);
      }),
      settings,
    );

  test("a level that needs no search turns invalid at the first batch that proves it", async () => {
    const outcomes = new Set();
    await forHistories(async (events, roll) => {
      for (const level of COMPLETE) {
        const { report, neededRechecks } = await expectAgreement(events, at(level), () => 1 + roll(4));
        outcomes.add(`${level} ${Boolean(report)} ${neededRechecks}`);
        const hasRealTime = /^(strict|strong-read)/.test(level) && events[0].type === "invoke";
        if (hasRealTime && !events.includes(GAP)) expect(neededRechecks).toBe(false);
      }
    });
    for (const level of COMPLETE) expect([...outcomes]).toContain(`${level} true false`);
    for (const level of COMPLETE) expect([...outcomes]).toContain(`${level} false false`);
  });

  test("at the other levels, neither a live nor a rechecked invalid is ever taken back", async () => {
    await forHistories(async (events, roll) => {
      for (const options of PARTIAL) {
        await expectAgreement(events, options, () => 1 + roll(4));
        if (await isProved(events.slice(0, 1 + roll(events.length)), options)) {
          expect((await offline(events, options)).verdict).toBe("invalid");
        }
      }
    });
  });

  test("at strong snapshot isolation, only a search for write orders waits", async () => {
    const options = at("strong-snapshot-isolation");
    await forHistories(async (events) => {
      if (events[0].type !== "invoke" || events.includes(GAP)) return;
      const { from } = follow(await startLiveCheck(options), events, one);
      const { anomalies } = await offline([...events.slice(0, from), GAP], options);
      expect(anomalies.filter(({ witness }) => ["read", "cycle"].includes(witness.kind))).toEqual([]);
    });
  });
});

describe("on simulated runs", () => {
  const { bugs, isolations } = SIMULATIONS.find(({ name }) => name === model);
  const shape = { model, ops: 700, clients: 8, keys: 5, timeouts: 0.02, seed: settings.seed };

  test.each(Object.keys(bugs))("the bug %s is caught at the first batch that proves it", async (bug) => {
    const events = [...simulate({ ...shape, bug, bugAfter: 400, bugRate: 0.3 })];
    const roll = dieOf(settings.seed);
    expect((await expectAgreement(events, { model }, () => 1 + roll(40))).report).toBeDefined();
    for (const level of ["serializable", "strong-session-serializable", "read-committed", "snapshot-isolation"]) {
      await expectAgreement(events, at(level), () => 1 + roll(40));
    }
  });

  test.each(isolations)("a store that keeps %s is judged as it is offline", async (isolation) => {
    const events = [...simulate({ ...shape, isolation })];
    const roll = dieOf(settings.seed);
    for (const level of ["strict-serializable", "serializable", "read-committed", "strong-snapshot-isolation"]) {
      await expectAgreement(events, at(level), () => 1 + roll(100));
    }
  });
});

test("an append that is lost long after it was acknowledged is told in two transactions", async () => {
  const busy = [...simulate({ model, ops: 1000, timeouts: 0 })].map(({ index: _, ...event }) => event);
  const events = [...txn("w", ["append", "old", "a"]), ...busy, ...txn("r", ["r", "old", []])];
  const { report, from } = follow(await startLiveCheck({ model }), events, one);
  const whole = await offline(events, { model });
  expect(from).toBe(events.length - 1);
  expect(report.anomalyTypes).toEqual(whole.anomalyTypes);
  expect(report.anomalies).toMatchObject([{ ops: [1, from], witness: { shape: "stale read" } }]);
  expect(whole.coverage).toMatchObject(report.coverage);
  expect(report.levels["strict-serializable"]).toBe("invalid");
  expect(Object.values(report.levels)).not.toContain("valid");
});

test("an unwritten value is final in real time, and otherwise waits for its append", async () => {
  const events = [...txn(0, ["r", "x", [1]], ["append", "y", 2]), ...txn(1, ["r", "y", [2]], ["append", "x", 1])];
  expect(follow(await startLiveCheck({ model }), events, one)).toMatchObject({
    from: 1,
    report: { anomalyTypes: ["garbage-read"] },
  });
  expect(follow(await startLiveCheck(at("serializable")), events, one)).toMatchObject({
    from: 3,
    report: { anomalyTypes: ["G1c"] },
  });
  // The append's invocation may be lost in a gap, but that is still too late.
  expect((await offline([events[0], events[1], GAP, ok(1, ["append", "x", 1])], { model })).verdict).toBe("invalid");
});

test("a read of an open transaction's append turns invalid only when that fails", async () => {
  const events = [invoke(0, ["append", "x", 1]), ...txn(1, ["r", "x", [1]]), { process: 0, type: "fail" }];
  const { from, report } = follow(await startLiveCheck({ model }), events, one);
  expect([from, report.anomalyTypes, report.anomalies[0].ops]).toEqual([3, ["G1a"], [2, 3]]);
});

test("many reads of a list and then many appends are still ordered", async () => {
  const reads = Array.from({ length: 30 }, (_, i) => txn(i, ["r", "x", []], ["append", `own${i}`, 1]));
  const appends = Array.from({ length: 5 }, (_, i) => txn(i, ["append", "x", i]));
  const events = [...reads.flat(), ...appends.flat(), ...txn(0, ["r", "own7", []], ["append", "x", 9])];
  const { from, report } = await expectAgreement(events, at("serializable"), one);
  expect([from, report.anomalyTypes]).toEqual([events.length - 1, ["G2-item"]]);
});

test("keys and values may be anything, and the objects of `key` are apart", async () => {
  const [key, values] = [{ table: "t" }, [[1, "a"], 2n ** 70n, null, -1.5]];
  const events = [
    ...values.flatMap((value) => txn(0, ["append", key, value])).map((event) => ({ ...event, key: "a" })),
    ...txn(1, ["r", key, []]).map((event) => ({ ...event, key: "b" })),
    ...txn(1, ["r", key, values]).map((event) => ({ ...event, key: "a" })),
    ...txn(1, ["r", key, values.slice(0, 3)]).map((event) => ({ ...event, key: "a" })),
  ];
  expect((await expectAgreement(events, { model }, one)).from).toBe(events.length - 1);
});

describe("bad input gets the offline error, even in a batch that has an anomaly", () => {
  const start = [...simulate({ model, ops: 400, timeouts: 0 })].map(({ index: _, ...event }) => event);
  const stale = [...txn("a", ["append", "z", 1]), ...txn("a", ["r", "z", []])];
  test.each([
    ["duplicate-write", txn("b", ["append", "z", 1])],
    ["duplicate-write", [GAP, ok("b", ["append", "z", 1])]],
    ["double-invocation", [invoke("early", ["r", "z", null])]],
    ["unpaired-completion", [ok("b", ["r", "z", [1]])]],
    ["mismatched-completion", [ok("early", ["append", "y", 2])]],
    ["bad-operation", [invoke("b", "append")]],
    ["wrong-model", txn("b", ["w", "z", 2])],
  ])("%s", async (code, bad) => {
    const head = [invoke("early", ["append", "y", 1]), ...start];
    const live = await startLiveCheck({ model });
    follow(live, head, () => 100);
    const error = await errorOf(() => live.push(historyOf([...stale, ...bad])));
    expect(error).toEqual({ ...(await errorOf(() => offline([...head, ...stale, ...bad], { model }))), code });
    expect(await errorOf(() => live.push(historyOf([])))).toEqual(error);
  });
});
