import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WINDOW_SIZES } from "../../../../checkers/engine/window-sizes.ts";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { GAP, historyOf } from "../../../../histories/objects.ts";
import { SIMULATIONS } from "../../../../src/simulator/models.ts";
import { simulate } from "../../../../src/simulator/simulate.ts";
import { dieOf, errorOf, expectAgreement, follow, offline } from "../../live/harness.ts";
import { generate } from "../rados/generate.ts";
import { SMALL_SHAPES, story } from "./harness.ts";
import { SPECS, simulate as simulateSpec } from "./oracle.ts";

const seed = Number(process.env.SEED ?? 5);
const scale = Number(process.env.PROPERTY_SCALE ?? 1);
const one = () => 1;

const optionsOf = (model) => ({ model, consistencyModels: ["linearizable"] });
const casesOf = (count, shapes) =>
  fc.sample(fc.noBias(fc.tuple(fc.nat(), fc.record(shapes))), { seed, numRuns: count * scale });

/** A live check that keeps very few events, as if the run were long. */
const forgetful = (options, keptEvents) => startLiveCheck(options, { ...WINDOW_SIZES, margin: keptEvents / 32 });

/** A short run is forgotten nowhere, so the live check must be on time and name the event that the offline one does. */
async function expectExactness(events, options, roll) {
  const { report, neededRechecks } = await expectAgreement(events, options, () => 1 + roll(roll(2) ? 2 : 12));
  expect(neededRechecks).toBe(false);
  const [first] = (await offline(events, options)).anomalies;
  expect([report?.anomalies[0].key, report?.anomalies[0].at]).toEqual([first?.key, first?.at]);
  return report;
}

describe.each(Object.keys(SPECS))("%s", (model) => {
  test("a small history turns invalid at the first batch that proves it, before any gap", async () => {
    const outcomes = new Set();
    for (const [seed, shape] of casesOf(40, { ...SMALL_SHAPES, keys: fc.constantFrom(0, 2) })) {
      const roll = dieOf(seed);
      const events = simulateSpec(SPECS[model], seed, shape);
      if (roll(4) === 0) events.splice(roll(events.length), 0, GAP);
      outcomes.add(Boolean(await expectExactness(events, optionsOf(model), roll)));
    }
    expect(outcomes.size).toBe(2);
  });

  test("so does one that is longer than the search's window", async () => {
    const shapes = {
      operations: fc.constant(1200),
      clients: fc.constantFrom(2, 3),
      values: fc.constant(model === "fifo-queue" ? 0 : 3),
      timeouts: fc.constantFrom(0, 0.004),
      faults: fc.constantFrom(0, 0.002),
    };
    for (const [seed, shape] of casesOf(2, shapes)) {
      const events = simulateSpec(SPECS[model], seed, shape);
      expect((await expectAgreement(events, optionsOf(model), () => 100)).neededRechecks).toBe(false);
    }
  });

  test("having forgotten, it raises no false alarm, and is on time unless it asks for rechecks", async () => {
    const shapes = {
      operations: fc.constant(600),
      clients: fc.constantFrom(2, 4),
      values: fc.constantFrom(0, model === "fifo-queue" ? 0 : 3),
      timeouts: fc.constantFrom(0, 0.01),
      faults: fc.constantFrom(0, 0.003),
      keys: fc.constantFrom(0, 3, 12),
    };
    for (const [seed, shape] of casesOf(3, shapes)) {
      const roll = dieOf(seed);
      const options = optionsOf(model);
      const live = await forgetful(options, 4 + roll(30));
      await expectAgreement(simulateSpec(SPECS[model], seed, shape), options, () => 1 + roll(12), live);
    }
  });
});

test("a small RADOS history, with pool snapshots, turns invalid at the first batch that proves it", async () => {
  const outcomes = new Set();
  for (const [seed] of casesOf(80, {})) {
    outcomes.add(Boolean(await expectExactness(generate(seed, { tamper: 0.2 }), { model: "rados" }, dieOf(seed))));
  }
  expect(outcomes.size).toBe(2);
});

describe.each(["cas-register", "rados"])("on simulated runs of %s", (model) => {
  const { bugs } = SIMULATIONS.find(({ name }) => name === model);
  const shape = { model, ops: 900, clients: 6, keys: 3, timeouts: 0.005, seed };

  /** From the seed on. A short run may give a bug no chance, as when no recovery meets a removal. */
  async function* runsShowing(bug) {
    for (let next = seed; next < seed + 500; next++) {
      const events = [...simulate({ ...shape, seed: next, bug, bugAfter: 600, bugRate: 0.5 })];
      const whole = await offline(events, { model });
      if (whole.verdict === "invalid") yield { events, whole };
    }
    throw new Error(`${bug} shows too seldom`);
  }

  test.each(Object.keys(bugs))("the bug %s is caught at once, from recent events alone", async (bug) => {
    let rechecked = 0;
    for await (const { events, whole } of runsShowing(bug)) {
      const roll = dieOf(seed);
      const live = await forgetful({ model }, 200);
      const { report, neededRechecks } = await expectAgreement(events, { model }, () => 1 + roll(40), live);
      // With so few events kept, about one run in fifty has to ask for rechecks.
      if (neededRechecks && ++rechecked < 4) continue;
      expect(neededRechecks).toBe(false);
      expect(report.anomalies[0]).toMatchObject({ key: whole.anomalies[0].key, at: whole.anomalies[0].at });
      expect(report.warnings).toEqual([expect.stringContaining("recent operations")]);
      break;
    }
  });

  test("a sound store raises no alarm and needs no recheck", async () => {
    const result = follow(await forgetful({ model }, 200), [...simulate({ ...shape, ops: 3000 })], () => 50);
    expect(result).toMatchObject({ report: undefined, neededRechecks: false });
  });
});

/** Sequential writes of 1 and 2, which a read of either one follows. */
const filler = (count, key = "") =>
  Array.from({ length: count }, (_, i) =>
    story(`9 write${key} ${1 + (i % 2)}; 9 ok; 9 read${key}; 9 ok ${1 + (i % 2)}`),
  ).flat();

test("a key that has long been idle still knows its value", async () => {
  const options = { model: "register" };
  const events = [...filler(20, "@idle"), ...filler(300, "@busy"), ...story("0 read@idle; 0 ok 1")];
  const { from, report } = await expectAgreement(events, options, one, await forgetful(options, 8));
  expect([from, report.anomalies[0].key]).toEqual([events.length - 1, "idle"]);
  expect(report.anomalies[0].explanation).toContain(`events ${from - 1} to ${from}`);
});

test("an object that has long been idle still knows every state that it can be in", async () => {
  const options = { model: "rados" };
  const set = (process, key, entries) => ({ process, type: "invoke", f: "op", key, value: [["omap-set", entries]] });
  const end = (invocation, type = "ok") => ({ ...invocation, type });
  const sets = (count, key) =>
    Array.from({ length: count }, (_, i) => set(9, key, { c: `${i}` })).flatMap((call) => [call, end(call)]);
  const [lost, first, second] = [
    set(0, "idle", { a: "0", b: "0" }),
    set(1, "idle", { a: "1" }),
    set(2, "idle", { a: "2" }),
  ];
  const past = [
    lost,
    end(lost, "info"),
    first,
    second,
    end(first),
    end(second),
    ...sets(20, "idle"),
    ...sets(300, "busy"),
  ];
  const judge = async (seen) => {
    const read = { process: 1, type: "invoke", f: "op", key: "idle", value: [["omap-get-by-keys", ["a", "b"], null]] };
    const events = [...past, read, { ...end(read), value: [["omap-get-by-keys", ["a", "b"], seen]] }];
    const { report, neededRechecks } = await expectAgreement(events, options, () => 5, await forgetful(options, 100));
    return [Boolean(report), neededRechecks];
  };
  expect(await judge({ a: "1", b: "0" })).toEqual([false, false]);
  expect(await judge({ a: "0" })).toEqual([true, false]);
});

test("a write that timed out long ago may still take effect", async () => {
  const options = { model: "register" };
  const events = [...story("0 write 7; 0 info"), ...filler(300), ...story("1 read; 1 ok 7; 1 read; 1 ok 8")];
  expect(await expectAgreement(events, options, one, await forgetful(options, 8))).toMatchObject({
    from: events.length - 1,
    neededRechecks: false,
  });
});

test("an operation may stay open for long, and past a limit its outcome is left to rechecks", async () => {
  const options = { model: "register" };
  const [invocation, failure] = story("0 write 7; 0 fail");
  const run = async (length) => {
    const events = [...filler(150), invocation, ...filler(length), ...story("1 read; 1 ok 7"), failure];
    const { report, neededRechecks } = await expectAgreement(events, options, () => 7, await forgetful(options, 8));
    return [Boolean(report), neededRechecks];
  };
  expect(await run(400)).toEqual([true, false]);
  expect(await run(1500)).toEqual([false, true]);
});

test("--independent and --initial mean what they do offline", async () => {
  const options = { model: "register", independent: true, initial: 0 };
  const events = story('0 read ["a",null]; 0 ok ["a",0]; 0 write ["b",1]; 0 ok; 0 read ["a",null]; 0 ok ["a",1]');
  const { from, report } = await expectAgreement(events, options, one);
  expect([from, report.options]).toEqual([5, { independent: true, initial: 0 }]);
  expect((await offline(events, options)).anomalies).toMatchObject(report.anomalies);
});

test("a spent budget and a service level ask for rechecks, and a run with no model has no live check", async () => {
  expect(follow(await startLiveCheck({ model: "register", maxSteps: 3 }), filler(9), one).neededRechecks).toBe(true);
  expect((await startLiveCheck({ model: "register", maxLatency: "1s" })).needsRechecks).toBe(true);
  expect(await startLiveCheck({})).toBeUndefined();
});

describe("bad input gets the offline error, even in a batch that has an anomaly", () => {
  const stale = story("1 read; 1 ok 5");
  test.each([
    ["double-invocation", story("0 read")],
    ["mismatched-completion", [{ process: 0, type: "ok", value: 4 }]],
    ["bad-operation", story("2 cas@other 1")],
    ["bad-operation", story("gap; 2 enqueue 1")],
  ])("%s", async (code, bad) => {
    const options = { model: "cas-register" };
    const head = [...story("0 write 3"), ...filler(300)];
    const live = await forgetful(options, 8);
    follow(live, head, () => 50);
    const error = await errorOf(() => live.push(historyOf([...stale, ...bad])));
    expect(error).toEqual({ ...(await errorOf(() => offline([...head, ...stale, ...bad], options))), code });
  });
});

test("a key that is decided without a search names the right events after another key's have been dropped", async () => {
  const steps = Array.from({ length: 1100 }, (_, i) => `1 write@b ${i}; 1 ok`);
  const events = [...filler(3000, "@a"), ...story(`${steps.join(";")}; 1 read@b; 1 ok 1000`)];
  const options = optionsOf("cas-register");
  const { report } = follow(await forgetful(options, 5000), events, () => 500);
  const [whole] = (await offline(events, options)).anomalies;
  expect(report.anomalies[0]).toMatchObject({ ops: whole.ops, explanation: whole.explanation });
});
