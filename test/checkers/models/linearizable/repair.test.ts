import fc from "fast-check";
import { expect, test } from "vitest";
import { checkKey, searchOrder } from "../../../../checkers/models/linearizable/check/key-check.ts";
import { check, simulate as simulateStore } from "../../../../src/index.ts";
import { certified } from "../../verify/harness.ts";
import { forSeeds, keyOf } from "./harness.ts";
import { isLegalOrder, SPECS, simulate } from "./oracle.ts";

const spec = SPECS["cas-register"];
const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);

test("a repaired order is a legal one, and no verdict depends on repairs", () => {
  const shapes = {
    operations: fc.integer({ min: 20, max: 120 }),
    clients: fc.integer({ min: 2, max: 10 }),
    values: fc.constantFrom(4, 12, 60),
    timeouts: fc.constantFrom(0.1, 0.3),
    faults: fc.constantFrom(0, 0, 0.02),
  };
  forSeeds(250, shapes, (seed, shape) => {
    const events = simulate(spec, seed, shape);
    const { model, history } = keyOf("cas-register", events);
    // With no two operations alike, even a short history is repaired.
    const led = { ...model, identify: undefined, decide: undefined };
    const plain = checkKey({ ...model, shortfall: undefined }, history, 100_000);
    const { verdict, at } = checkKey(led, history, 100_000);
    if (verdict !== "unknown" && (plain.verdict === "valid" || plain.shortest))
      expect([verdict, at]).toEqual([plain.verdict, plain.at]);
    if (verdict !== "valid") return;
    const moves = searchOrder(led, history, 100_000);
    const order = moves.map(({ call }) => call.start);
    expect(isLegalOrder(spec, events, order)).toBe(true);
    const replayed = moves.map(({ call }, at) => model.step(at > 0 ? moves[at - 1].state : model.initial, call.op));
    expect(moves.map(({ state }) => state)).toEqual(replayed);
  });
});

test.each([
  ["cas-register", { ops: 4000, clients: 20, values: 300 }],
  ["rados", { ops: 1500, clients: 4 }],
])("%s, with a fifth of its calls timing out, takes few steps and gets a certificate", async (model, shape) => {
  for (let seed = 1; seed <= 2 * SCALE; seed++) {
    const events = [...simulateStore({ model, keys: 1, timeouts: 0.2, seed, ...shape })];
    const options = { model, maxSteps: 100 * shape.ops * SCALE };
    const report = await check(events, options);
    expect(report.verdict).toBe("valid");
    await certified(events, options, report);
  }
});

test.each([7, 37])("a wrong guess that the search revises is then repaired from there, on seed %i", async (seed) => {
  const events = [...simulateStore({ model: "rados", ops: 1000, keys: 1, clients: 4, timeouts: 0.2, seed })];
  expect((await check(events, { model: "rados", maxSteps: 40_000 })).verdict).toBe("valid");
});
