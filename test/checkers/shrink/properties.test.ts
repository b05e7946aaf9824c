import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkHistory, prepareCheck } from "../../../checkers/check.ts";
import { MODELS } from "../../../checkers/registry.ts";
import { eventsOf, gapOf, opAt } from "../../../checkers/shrink/op.ts";
import { historyOf } from "../../../histories/objects.ts";
import { check, shrink } from "../../../src/index.ts";
import { Random } from "../../../src/simulator/random.ts";
import { isLinearizable, SPECS } from "../models/linearizable/oracle.ts";
import { firstBadEvent } from "../models/rados/naive.ts";
import { CASES } from "./cases.ts";

/** Where there is an exhaustive search that shares no code with the checker, it must agree. */
function passesExhaustively(events, { model, consistencyModels, independent }) {
  if (model === "rados")
    return (
      firstBadEvent(
        events.map((event, index) => ({ ...event, index })),
        "o",
      ) === undefined
    );
  if (consistencyModels?.[0] !== "linearizable" || independent) return true;
  return isLinearizable(SPECS[model], events);
}

test("every model has its cases", () => {
  expect(Object.keys(CASES)).toEqual(expect.arrayContaining(MODELS.map(({ name }) => name)));
});

describe.each(Object.keys(CASES))("%s", (name) => {
  test("whatever a step takes out of a valid history, no violation appears", async () => {
    const applied = new Set();
    let stepCount = 0;
    const runs = name === "rados" ? 150 : 80;
    for (const [seed, { events, options }] of fc.sample(CASES[name](false), { seed: 1, numRuns: runs }).entries()) {
      if ((await check(events, options)).verdict !== "valid") continue;
      const prepared = await prepareCheck(historyOf(events), options);
      const { steps } = await prepared.model.shrinker(prepared.input);
      const random = new Random(seed);
      const all = Array.from({ length: prepared.input.operations.count }, (_, id) => opAt(prepared.input, id));
      stepCount = steps.length;
      let ops = all;
      for (let round = 0; round < 6; round++) {
        const step = random.pick(steps);
        const choice = step(ops);
        const share = random.pick([0.2, 0.5, 0.9]);
        const smaller = choice.without(new Set(choice.parts.filter(() => random.chance(share))));
        if (smaller.length === ops.length && smaller.every((op, i) => op === ops[i])) continue;
        const left = eventsOf(smaller, gapOf(prepared.input));
        const { anomalies } = await checkHistory(historyOf(left), options);
        const story = () =>
          JSON.stringify({ options, step: steps.indexOf(step), before: eventsOf(ops), left, anomalies });
        if (anomalies.length > 0 || !passesExhaustively(left, options)) expect.fail(story());
        applied.add(steps.indexOf(step));
        ops = smaller.length < 4 ? all : smaller;
      }
    }
    expect(applied.size).toBe(stepCount);
    expect(stepCount).toBeGreaterThan(0);
  });

  test("a shrunk history fails for the same reason, keeps its indexes, and has a twin that does not fail", async () => {
    let failing = 0;
    let [before, after] = [0, 0];
    for (const { events, options } of fc.sample(CASES[name](true), { seed: 2, numRuns: 60 })) {
      const [original] = (await check(events, options)).anomalies;
      if (!original) continue;
      if (failing++ === 10) break;
      const shrunk = await shrink(events, options);
      const { verdict, anomalies } = await check(shrunk.events, options);
      expect(verdict).toBe("invalid");
      expect(anomalies).toContainEqual(shrunk.anomaly);
      const { type, at, witness } = shrunk.anomaly;
      expect([type, at, witness.stuck]).toEqual([original.type, original.at, original.witness.stuck]);
      expect(shrunk.anomaly.ops.some((op) => original.ops.includes(op))).toBe(true);
      if (original.witness.detail?.cause) expect(witness.detail.cause).toBe(original.witness.detail.cause);
      for (const { index, process, type } of shrunk.events) expect(events[index]).toMatchObject({ process, type });
      expect((await check(shrunk.twin.events, options)).verdict).toBe(shrunk.twin.verdict);
      expect(shrunk.twin.verdict).not.toBe("invalid");
      before += events.length;
      after += shrunk.events.length;
    }
    expect(failing).toBeGreaterThan(2);
    expect(after).toBeLessThan(0.85 * before);
  });
});

test("a long cycle loses its idle steps, and is known to be minimal", async () => {
  const length = 1000;
  const steps = (i, seen) => [
    ["append", i, 1],
    ["append", "idle", i],
    ["r", (i + 1) % length, seen],
  ];
  const events = [
    ["invoke", null],
    ["ok", [1]],
  ].flatMap(([type, seen]) =>
    Array.from({ length }, (_, process) => ({ process, type, f: "txn", value: steps(process, seen) })),
  );
  const shrunk = await shrink(events);
  expect([shrunk.anomaly.type, shrunk.minimal]).toEqual(["G1c", true]);
  expect(shrunk.events.map(({ value }) => value.length)).toEqual(Array(2 * length).fill(2));
});
