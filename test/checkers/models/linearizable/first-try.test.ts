import fc from "fast-check";
import { expect, test } from "vitest";
import { explainsAtFirstTry } from "../../../../checkers/models/linearizable/check/first-try.ts";
import { ILLEGAL, OneOf } from "../../../../checkers/models/linearizable/spec/spec.ts";
import { radosSpec } from "../../../../checkers/models/rados/spec/spec.ts";
import { check, simulate as simulateStore } from "../../../../src/index.ts";
import { generate } from "../rados/generate.ts";
import { firstBadEvent } from "../rados/naive.ts";
import { forSeeds, keyHistoryOf, keyOf, SMALL_SHAPES, story } from "./harness.ts";
import { isLinearizable, SPECS, simulate } from "./oracle.ts";

const filler = (count) => Array(count).fill('0 txn [["write","y",7]]; 0 ok [["write","y",7]]');
const readOf = (value) => `0 txn [["read","x",null]]; 0 ok [["read","x",${value}]]`;

const explainsObject = (events) => explainsAtFirstTry(radosSpec, keyHistoryOf(radosSpec, events));

test("it explains no history that an exhaustive search refuses, and nearly every other small one", () => {
  const seen = { explained: 0, missed: 0, refused: 0 };
  forSeeds(3000, { ...SMALL_SHAPES, name: fc.constantFrom(...Object.keys(SPECS)) }, (seed, shape) => {
    const events = simulate(SPECS[shape.name], seed, shape);
    const { model, history } = keyOf(shape.name, events);
    const isValid = isLinearizable(SPECS[shape.name], events);
    const isExplained = explainsAtFirstTry(model, history);
    if (isExplained) expect(isValid).toBe(true);
    seen[isExplained ? "explained" : isValid ? "missed" : "refused"]++;
  });
  expect(seen.refused).toBeGreaterThan(400);
  expect(seen.missed).toBeLessThan(seen.explained / 100);
});

test("the same holds of objects, with their versions, snapshots and steps that may leave several states", () => {
  const seen = { explained: 0, missed: 0, refused: 0 };
  forSeeds(1500, { tamper: fc.constantFrom(0, 0.2) }, (seed, shape) => {
    const events = generate(seed, shape);
    const isValid = firstBadEvent(events, "o") === undefined;
    const isExplained = explainsObject(events);
    if (isExplained) expect(isValid).toBe(true);
    seen[isExplained ? "explained" : isValid ? "missed" : "refused"]++;
  });
  expect(seen.refused).toBeGreaterThan(150);
  expect(seen.missed).toBeLessThan(seen.explained / 100);
});

test.each([
  [0, 3, true, "valid"],
  [100, 3, true, "valid"],
  [1000, 3, false, "valid"],
  [0, 2, false, "invalid"],
])(
  "failing never decides against a key: a race %i operations before a read of %i",
  async (gap, read, isEasy, verdict) => {
    const race = '0 txn [["write","x",3]]; 1 txn [["write","x",1]]; 0 ok [["write","x",3]]; 1 ok [["write","x",1]]';
    const events = story([race, ...filler(gap), readOf(read), ...filler(600)].join("; "));
    const { model, history } = keyOf("multi-register", events);
    expect(explainsAtFirstTry(model, history)).toBe(isEasy);
    expect((await check(events, { model: "multi-register" })).verdict).toBe(verdict);
  },
);

test.each([
  [1, 2],
  [2, 1],
])("each of two states that a write may leave meets every read, however many follow (%i, then %i)", (first, last) => {
  const reads = [first, ...Array(600).fill(0), last].map((value) => `0 read; 0 ok ${value}`);
  const { model, history } = keyOf("register", story(["0 write 1; 0 ok", ...reads].join("; ")));
  const step = (state, { f, needs }) => {
    if (f === "write") return new OneOf([1, 2]);
    return needs === 0 || needs === state ? state : ILLEGAL;
  };
  expect(explainsAtFirstTry({ ...model, step }, history)).toBe(false);
});

test("a write that timed out may take effect long after all that the try remembers", () => {
  const timeout = '1 txn [["write","x",1]]; 1 info';
  const events = story([timeout, ...filler(5), readOf(null), ...filler(1000), readOf(null), readOf(1)].join("; "));
  const { model, history } = keyOf("multi-register", events);
  expect(explainsAtFirstTry(model, history)).toBe(true);
});

test.each([1, 2, 3])("it finds the order of a long object on which a fifth time out (seed %i)", (seed) => {
  const shape = { model: "rados", ops: 2000, keys: 1, clients: 2, timeouts: 0.2, seed };
  expect(explainsObject([...simulateStore(shape)])).toBe(true);
});

test.each([1, 2, 3])("with ten clients on an object, it waits longer for those that time out (seed %i)", (seed) => {
  const shape = { model: "rados", ops: 5000, keys: 1, clients: 10, timeouts: 0.02, seed };
  expect(explainsObject([...simulateStore(shape)])).toBe(true);
});
