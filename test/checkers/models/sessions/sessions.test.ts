import { expect, test } from "vitest";
import { checkHistory } from "../../../../checkers/check.ts";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { REGISTER } from "../../../../checkers/models/sessions/simulation/store.ts";
import { GAP, historyOf } from "../../../../histories/objects.ts";
import { check, shrink, simulate } from "../../../../src/index.ts";
import { reportBody } from "../../../../src/report/html/report.ts";
import { reportText } from "../../../../src/report/text.ts";
import { follow } from "../../live/harness.ts";
import { expectForgeriesRefused, expectRefused, only, runs, verified } from "../../verify/harness.ts";
import { keepsBound, sloppyHistory, verdictsOf } from "./oracle.ts";

const at = (...levels) => ({ model: "register", consistencyModels: levels });

/** Each process's operations, such as `wx1 ry_`, one process after another. `?` marks a timeout, and `!` a failure. */
function sessions(text) {
  return text.split(" | ").flatMap((own, process) =>
    own.split(" ").flatMap(([kind, key, digit, mark]) => {
      const op = { process, f: kind === "w" ? "write" : "read", key, value: digit === "_" ? null : Number(digit) };
      return [
        { ...op, type: "invoke", value: kind === "w" ? op.value : null },
        { ...op, type: { "?": "info", "!": "fail" }[mark] ?? "ok" },
      ];
    }),
  );
}

test.each([
  ["wx1 rx_", "read-your-writes-violation"],
  ["wx1 | rx1 wx2 rx1", "read-your-writes-violation"],
  ["wx1 wx2 | rx2 rx1", "monotonic-reads-violation"],
  ["wx1 wy1 | ry1 rx_", "monotonic-writes-violation"],
  ["wx1 | rx1 wy1 | ry1 rx_", "writes-follow-reads-violation"],
  ["wx1 | rx1 wx2 | rx2 rx1", "writes-follow-reads-violation"],
  ["rx1 wy1 | ry1 wx1", "writes-follow-reads-violation"],
  ["wx1 | wx2 | rx1 rx2 rx1", "PRAM-violation causal-convergence-violation"],
  ["wx1 rx2 | wx2 rx1", "causal-convergence-violation"],
  ["wz1 wx1 wy1 | wx2 rz_ ry1 rx2", "PRAM-violation"],
  ["wz1 wx1 | rx1 wy1 | wx2 rz_ ry1 rx2", "causal-memory-violation"],
  ["wx1 ry_ | wy1 rx_", "sequential-violation"],
  ["wx1 | rx2", "garbage-read"],
  ["wx1! wy1 | rx1", "G1a"],
  ["rx1 wx1", "future-read"],
])("%s has %s", async (text, types) => {
  const events = sessions(text);
  const report = await verified(events, at("sequential"));
  expect(report.anomalyTypes.join(" ")).toBe(types);
  const [anomaly] = report.anomalies;
  if (anomaly.witness.kind === "session-core") {
    expect(reportBody(report, historyOf(events)).source).toContain("<svg");
    expect(anomaly.explanation).toContain("would have to come before itself");
    await expectRefused(
      events,
      only(report, { ...anomaly, ops: anomaly.ops.slice(0, -1), witness: { ...anomaly.witness, cycle: [] } }),
    );
  }
  await expectForgeriesRefused(events, report, anomaly);
  const shrunk = await shrink([...events, ...sessions("wq1 rq1 rq1")], at("sequential"));
  expect([shrunk.anomaly.type, shrunk.events.length]).toEqual([anomaly.type, 2 * anomaly.ops.length]);
});

test.each([
  ["a reader may stay stale", "wx1 wx2 | rx_ rx1", "valid"],
  ["a write that timed out may land after its process's later ones", "wx1? wy1 rx_ | ry1 rx_ rx1", "valid"],
  ["but not before its earlier ones", "wy1 wx1? | rx1 ry_", "invalid"],
  ["a value with two writers decides nothing", "wx1 | wx1 wx2 | rx1 rx_", "unknown"],
  ["unless the history is linearizable", "wx1 | wx1 rx1", "valid"],
  ["or its other reads are wrong", "wx1 | wx1 rx1 wy1 ry_", "invalid"],
])("%s", async (_, text, verdict) => {
  expect((await verified(sessions(text), at("sequential"))).verdict).toBe(verdict);
});

test("completions alone are enough, a gap excuses only what a missing write explains, and a budget is kept", async () => {
  const verdictOf = async (events, more) => (await check(events, { ...at("causal"), ...more })).verdict;
  const completions = (text) => sessions(text).filter(({ type }) => type !== "invoke");
  expect(await verdictOf(completions("rx1 | wx1"))).toBe("valid");
  expect(await verdictOf(completions("wx1 rx_"))).toBe("invalid");
  expect(await verdictOf([...sessions("wx1 rx2"), GAP])).toBe("unknown");
  expect(await verdictOf([...sessions("wx1 rx_"), GAP])).toBe("invalid");
  expect(await verdictOf(sessions("wx1 | rx1"), { maxSteps: 0 })).toBe("unknown");
  await expect(check(sessions("wx1"), at("serializable"))).rejects.toMatchObject({ code: "usage" });
});

test("--all-levels tells the strongest that holds, whatever was asked", async () => {
  const report = await verified(sessions("wx1 ry_ | wy1 rx_"), { allLevels: true });
  expect(report.anomalyTypes).toEqual(["nonlinearizable"]);
  expect(report.levels).toMatchObject({
    sequential: "invalid",
    "causal-memory": "valid",
    "causal-convergence": "valid",
  });
  expect(reportText("file", report)).toMatch(/Holds: +causal-memory, causal-convergence/);
});

test("every level has the verdict of a search through every order", async () => {
  const seen = new Set();
  for (let seed = 0; seed < runs(500).numRuns; seed++) {
    const events = sloppyHistory(seed);
    const expected = verdictsOf(events);
    const levels = Object.keys(expected);
    const all = await verified(events, { ...at("sequential"), allLevels: true });
    const level = levels[seed % levels.length];
    const one = await verified(events, at(level));
    expect([seed, one.verdict !== "invalid"]).toEqual([seed, expected[level]]);
    expect([seed, Object.fromEntries(levels.map((each) => [each, all.levels[each] !== "invalid"]))]).toEqual([
      seed,
      expected,
    ]);
    if (all.verdict === "unknown") expect(all.reason).toMatch(/nothing was tested/);
    for (const each of levels) seen.add(`${each} ${all.levels[each]}`);
  }
  expect([...seen].filter((each) => !each.endsWith("unknown"))).toHaveLength(20);
});

test("the smallest bound on staleness is the first that a search through every order accepts", async () => {
  let stale = 0;
  for (let seed = 0; seed < runs(200).numRuns; seed++) {
    const events = sloppyHistory(seed);
    const { verdict, coverage } = await verified(events, at("bounded-staleness"));
    expect([seed, verdict !== "invalid"]).toEqual([seed, keepsBound(events, Infinity)]);
    const bound = coverage.stalenessNanos;
    if (verdict !== "valid") continue;
    expect([seed, keepsBound(events, bound), bound > 0 && keepsBound(events, bound - 1)]).toEqual([seed, true, false]);
    if (bound === 0) continue;
    stale++;
    expect((await check(events, { model: "register", maxStaleness: `${bound}ns` })).verdict).toBe("valid");
    expect((await verified(events, { model: "register", maxStaleness: `${bound - 1}ns` })).anomalyTypes).toEqual([
      "bounded-staleness-violation",
    ]);
  }
  expect(stale).toBeGreaterThan(20);
  expect((await check(sessions("wx1 rx1"), at("bounded-staleness"))).reason).toMatch(/no time/);
});

/** Each store, with the nearest levels that it breaks. */
const BROKEN_BY = {
  linearizable: [],
  sequential: ["linearizable"],
  "causal-convergence": ["sequential"],
  "causal-memory": ["causal-convergence"],
  pram: ["writes-follow-reads"],
  "bounded-staleness": ["read-your-writes"],
};
const SHAPE = { model: "register", ops: 1500, clients: 5, keys: 4, timeouts: 0.01 };

test.each(REGISTER.isolations)("the %s store keeps its level, and no stronger one", async (isolation) => {
  const events = [...simulate({ ...SHAPE, isolation })];
  const bound = isolation === "bounded-staleness" && { maxStaleness: "1ms" };
  expect((await check(events, { ...at(isolation), ...bound })).verdict).toBe("valid");
  for (const level of BROKEN_BY[isolation])
    expect([level, (await verified(events, at(level))).verdict]).toEqual([level, "invalid"]);
});

test.each([
  ["forgotten-write", "read-your-writes"],
  ["rewound-replica", "monotonic-reads"],
  ["skipped-write", "monotonic-writes"],
  ["ignored-dependency", "writes-follow-reads"],
])("the bug %s breaks %s", async (bug, level) => {
  const { anomalies } = await verified(
    [...simulate({ ...SHAPE, isolation: "causal-memory", bug, bugRate: 0.2 })],
    at(level),
  );
  expect(anomalies.map(({ type }) => type)).toEqual([`${level}-violation`]);
  expect(anomalies[0].ops.length).toBeLessThan(16);
});

test("staleness streams, and a stream's report is that of the whole", async () => {
  let passes = 0;
  for (let seed = 0; seed < runs(12).numRuns; seed++) {
    const bug = seed % 3 === 0 && { bug: "rewound-replica", bugRate: 0.02, bugAfter: 900 };
    const events = [...simulate({ ...SHAPE, isolation: "bounded-staleness", seed, keys: 1 + (seed % 5), ...bug })];
    const options = seed % 2 ? at("bounded-staleness") : { model: "register", maxStaleness: "1ms" };
    const whole = await check(events, options);
    const sizes = { short: 400, batch: 64, margin: 8 << (seed % 4) };
    expect(await checkHistory(historyOf(events), options, { sizes })).toEqual(whole);
    const live = await startLiveCheck(options, sizes);
    if (follow(live, events, () => 50).neededRechecks) continue;
    expect(live.finish()).toEqual(whole);
    passes++;
  }
  expect(passes).toBeGreaterThanOrEqual(runs(8).numRuns);
});
