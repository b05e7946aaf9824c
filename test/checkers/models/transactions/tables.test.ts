/** Repeated values, deletes and scans. RUNS=3000 SEED=2 makes the comparison with the exhaustive search a long one. */

import assert from "node:assert/strict";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkHistory } from "../../../../checkers/check.ts";
import { GAP, historyOf } from "../../../../histories/objects.ts";
import { check, verify } from "../../../../src/index.ts";
import { reportBody } from "../../../../src/report/html/report.ts";
import { certified } from "../../verify/harness.ts";
import { DEFINED_LEVELS, holds } from "./definitions.ts";
import { smallTables } from "./small-tables.ts";

const model = "rw-register";
const settings = { seed: Number(process.env.SEED ?? 20), numRuns: Number(process.env.RUNS ?? 150) };

/** Transactions that run one after another, each in a process of its own. One may start with its outcome. */
function history(...txns) {
  return txns.flatMap((txn, process) => {
    if (!Array.isArray(txn)) return ["invoke", "ok"].map((type) => ({ process, type, f: "init", value: txn }));
    const [type, value] = typeof txn[0] === "string" ? [txn[0], txn.slice(1)] : ["ok", txn];
    const asked = value.map(([f, key, held]) => (f === "delete" ? [f, key] : [f, key, f[0] === "r" ? null : held]));
    return [
      { process, type: "invoke", f: "txn", value: asked },
      { process, type, f: "txn", value: type === "ok" ? value : asked },
    ];
  });
}
const at = (level, events) => check(events, { consistencyModels: [level] });
const w = (key, value) => ["w", key, value];
const r = (key, value = null) => ["r", key, value];
const all = (rows = {}) => ["rp", "true", rows];
const odd = (rows = {}) => ["rp", ["mod", 2, 1], rows];
const gone = (key, ...found) => ["delete", key, ...found];

test("every level's verdict is that of an exhaustive search, and every witness is verified", async () => {
  const outcomes = new Set();
  for (const { txns, start, events } of fc.sample(smallTables(6), settings)) {
    const expected = Object.fromEntries(
      DEFINED_LEVELS.map((level) => [level, holds(level, txns, start) ? "valid" : "invalid"]),
    );
    for (const level of DEFINED_LEVELS) {
      const report = await check(events, { model, consistencyModels: [level] });
      const story = `${level}: ${JSON.stringify(events)}`;
      if (expected[level] === "valid" && /nothing was tested/.test(report.reason)) continue;
      assert.equal(report.verdict, expected[level], story);
      for (const [other, verdict] of Object.entries(report.levels))
        assert.equal(verdict, expected[other] ?? verdict, `${other}, asked for ${story}`);
      if (report.verdict === "invalid") assert.equal((await verify(events, report)).verdict, "verified", story);
      else if (/^(strict-|)serializable$|^(strong-|)snapshot/.test(level))
        await certified(events, { model, consistencyModels: [level] }, report);
      outcomes.add(`${level} ${report.verdict}`);
    }
  }
  expect(outcomes.size).toBe(2 * DEFINED_LEVELS.length);
});

test("a witness is refused for a history in which another write explains the read", async () => {
  let refused = 0;
  for (const { txns, start, events } of fc.sample(smallTables(5), settings)) {
    for (const level of ["read-atomic", "serializable", "strict-serializable"]) {
      const report = await check(events, { model, consistencyModels: [level] });
      if (report.verdict !== "invalid") continue;
      // It began before all the others and was never answered. Naming the events keeps the report's names.
      const key = report.anomalies[0].key ?? report.anomalies[0].witness.cycle.find((edge) => "key" in edge).key;
      for (const step of [w(key, 1), w(key, 2), gone(key)]) {
        if (!holds(level, [...txns, { process: 9, type: "info", start: -0.5, steps: [step] }], start)) continue;
        const named = events.map((event, index) => ({ ...event, index }));
        const more = named.toSpliced(events[0].f === "init" ? 2 : 0, 0, {
          index: 99,
          process: 9,
          type: "invoke",
          f: "txn",
          value: [step],
        });
        expect((await verify(more, report)).verdict, JSON.stringify({ more, report })).toBe("refused");
        refused++;
      }
    }
  }
  expect(refused).toBeGreaterThan(10);
});

describe("each anomaly is found, and its nearest twin passes", () => {
  test.each([
    [
      "G1a",
      "read-committed",
      [["fail", w(1, 1)], ["fail", w(1, 1)], [r(1, 1)]],
      [["fail", w(1, 1)], [w(1, 1)], [r(1, 1)]],
    ],
    ["G1b", "read-committed", [[w(1, 1), w(1, 2)], [w(1, 2)], [r(1, 1)]], [[w(1, 1), w(1, 2)], [w(1, 1)], [r(1, 1)]]],
    ["garbage-read", "read-committed", [{ 1: 1 }, [r(1)]], [{ 1: 1 }, [gone(1)], [r(1)]]],
    ["missed-own-write", "read-atomic", [[w(1, 1), odd()]], [[w(1, 2), odd()], [r(1, 2)]]],
    ["predicate-read-miss", "read-committed", [{ 1: 1 }, [w(1, 3)], [odd()]], [{ 1: 1 }, [w(1, 2)], [odd()]]],
    ["predicate-mismatch", "read-committed", [[w(1, 2)], [odd({ 1: 2 })]], [[w(1, 1)], [odd({ 1: 1 })]]],
    [
      "predicate-mismatch",
      "read-committed",
      [
        [w(1, 1)],
        [
          all([
            [1, 1],
            [1, 1],
          ]),
        ],
      ],
      [[w(1, 1)], [all([[1, 1]])]],
    ],
    [
      "G1c",
      "read-committed",
      [{ 1: 0, 2: 0 }, [gone(1), all()], [gone(2), all()]],
      [{ 1: 0, 2: 0 }, [gone(1), all({ 2: 0 })], [gone(2), all()]],
    ],
    ["G-single", "snapshot-isolation", [[w(1, 3)], [odd(), all({ 1: 3 })]], [[w(1, 4)], [odd(), all({ 1: 4 })]]],
    [
      "G2",
      "serializable",
      [
        [odd(), w(1, 1)],
        [odd(), w(2, 1)],
      ],
      [
        [odd(), w(1, 1)],
        [odd(), w(2, 2)],
      ],
    ],
    [
      "G2-item",
      "repeatable-read",
      [
        [gone(1, false), w(2, 1)],
        [r(2), w(1, 1)],
      ],
      [
        [all(), w(2, 1)],
        [r(2), w(1, 1)],
      ],
    ],
    [
      "G-single-item-realtime",
      "strict-serializable",
      [[w(1, 1)], [w(1, 1)], [w(1, 2)], [r(1, 1)], [w(1, 1)]],
      [[w(1, 1)], ["info", w(1, 1)], [w(1, 2)], [r(1, 1)]],
    ],
  ])("%s at %s", async (type, level, broken, twin) => {
    const events = history(...broken);
    const report = await at(level, events);
    expect(report.anomalyTypes).toEqual([type]);
    expect((await verify(events, report)).verdict).toBe("verified");
    expect((await at(level, history(...twin))).verdict).toBe("valid");
  });
});

test("a scan by remainder takes steps for the rows that match, and not for the table", async () => {
  const txns = Array.from({ length: 2000 }, (_, i) => [[w(i, i)], [["rp", ["mod", 5000, i], [[i, i]]]]]).flat();
  expect((await check(history(...txns), { maxSteps: 500_000 })).verdict).toBe("valid");
});

test.each([
  [-3, 5, 2],
  [2n ** 64n + 1n, 2, 1],
  [-1, 2n ** 64n, 2n ** 64n - 1n],
  [7, 2n ** 64n, 7],
])("a scan must return %s by the modulus %s and the remainder %s", async (value, modulus, remainder) => {
  const verdictWith = async (rows) =>
    (await check(history([w("x", value)], [r("x", value), ["rp", ["mod", modulus, remainder], rows]]))).verdict;
  expect([await verdictWith({ x: value }), await verdictWith({})]).toEqual(["valid", "invalid"]);
});

test("an unanswered delete that found no row is in conflict with nobody", async () => {
  // The inserter began before the delete's transaction committed, and committed after it had been seen.
  const events = (...deletion) => {
    const [call, end, ...rest] = history(
      [r("y"), w("x", 1)],
      [...deletion, w("y", 1)],
      [r("y", 1), r("x")],
      [r("x", 1)],
    );
    return [call, ...rest.slice(0, 4), end, ...rest.slice(4)];
  };
  expect((await at("strong-snapshot-isolation", events("info", gone("x")))).verdict).toBe("valid");
  expect((await at("strong-snapshot-isolation", events(gone("x")))).verdict).toBe("invalid");
});

test("a write that timed out long ago may still explain a read, but only once", async () => {
  const between = Array.from({ length: 600 }, (_, i) => [w("y", i)]);
  const past = [[w("x", 1)], ["info", w("x", 1)], ...between, [w("x", 2)], [r("x", 1)]];
  expect((await check(history(...past))).verdict).toBe("valid");
  const twice = history(...past, [w("x", 3)], [r("x", 1)]);
  expect(await verify(twice, await check(twice))).toEqual({ verdict: "verified", confirmed: 1 });
});

test("the cases are told and drawn, and one that is left out is refused", async () => {
  const events = history([w("x", 1), w("y", 1)], [w("x", 1), w("y", 2)], [r("x", 1), r("y")]);
  const report = await at("serializable", events);
  const [{ explanation, witness }] = report.anomalies;
  expect(explanation).toContain('T5 read key "x" as 1, which 2 versions would explain.\nIf it saw T1\'s 1:');
  expect(reportBody(report, historyOf(events)).source).toMatch(/T5 saw T3(&#39;|&#x27;|')s 1/);
  witness.splits[0].cases.pop();
  expect(JSON.stringify(await verify(events, report))).toContain("it leaves a case out");
});

test("once values repeat, only real time keeps a missing transaction from explaining a read", async () => {
  const events = history([w(1, 1), w(2, 1)], [r(1, 1), r(2)], [w(3, 1)], [w(3, 1)]);
  expect((await at("serializable", events)).verdict).toBe("invalid");
  expect((await at("serializable", [...events, GAP])).verdict).toBe("unknown");
  expect((await at("strict-serializable", [...events, GAP])).verdict).toBe("invalid");
  expect((await at("strict-serializable", [GAP, ...events])).verdict).toBe("unknown");
});

test('the key "1" of a map of rows stays a string where the history has such keys', async () => {
  expect((await check(history([w("1", 1)], [all({ 1: 1 })]))).verdict).toBe("valid");
  expect((await check(history([w(-1, 1)], [all({ "-1": 1 })]))).verdict).toBe("valid");
  expect((await check(history([w("b", 1), w("c", 1)], [["rp", ["key-range", null, "c"], { b: 1 }]]))).verdict).toBe(
    "valid",
  );
});

test.each([
  [["rp", ["like", "a%"], {}], /the predicate .* is not "true"/],
  [["rp", ["mod", 0, 0], {}], /the predicate/],
  [["rp", "true", [1, 2]], /not a map or a list of \[key, value\] pairs/],
  [["delete", 1, "yes"], /true or false/],
])("%j is refused", async (step, message) => {
  await expect(check(history([step]))).rejects.toMatchObject({
    code: "bad-operation",
    message: expect.stringMatching(message),
  });
});

test.each([-1, 2 ** 31, 2n ** 64n])("the key %s is a number, though only maps of rows spell it", async (key) => {
  const scan = (rows) => [["rp", ["key-range", null, "a"], rows]];
  const start = { [String(key)]: 5 };
  expect((await at("serializable", history(start, scan(start)))).verdict).toBe("valid");
  const missed = history(start, scan({}));
  const report = await at("serializable", missed);
  expect(report.anomalies).toMatchObject([{ type: "predicate-read-miss", key }]);
  expect((await verify(missed, report)).verdict).toBe("verified");
});

test("an event whose key is null has none", async () => {
  const run = (seen) => history([w("x", 1)], [r("x", seen)]).map((one) => (one.process ? one : { ...one, key: null }));
  expect((await at("strict-serializable", run(1))).verdict).toBe("valid");
  const report = await at("strict-serializable", run(null));
  expect([report.verdict, (await verify(run(null), report)).verdict]).toEqual(["invalid", "verified"]);
});

test('a stream takes the row key "5" as the whole history does, however far off the other such key is', async () => {
  const filler = Array.from({ length: 150 }, (_, i) => [[w("x", i)], [r("x", i)]]).flat();
  const events = history({ 5: 1 }, [r(5, 1)], ...filler, [w("7", 1)]);
  const streamed = await checkHistory(historyOf(events), { model }, { sizes: { short: 4, batch: 32, margin: 16 } });
  expect([streamed.verdict, (await check(events, { model })).verdict]).toEqual(["invalid", "invalid"]);
});
