import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { check } from "../../../../src/index.ts";
import stack from "./fixtures/stack.mjs";
import { SMALL_SHAPES, samples, story } from "./harness.ts";
import { firstBadEvent, SPECS, simulate } from "./oracle.ts";

const STACK = new URL("./fixtures/stack.mjs", import.meta.url);
const pushesThenPop = (top) => story(`0 push 1; 0 ok 1; 0 push 2; 0 ok 2; 0 pop; 0 ok ${top}`);

test.each([
  ["an object", stack],
  ["a module", STACK],
])("the library takes %s as a model", async (_, model) => {
  expect(await check(pushesThenPop(2), { model })).toMatchObject({ model: "stack", verdict: "valid" });
  const { anomalies } = await check(pushesThenPop(1), { model });
  expect(anomalies).toMatchObject([{ at: 5, witness: { states: [{ state: [1, 2] }] } }]);
  expect(anomalies[0].explanation).toContain("pop → 1 (process 0, events 4 to 5)");
});

test("the command line loads a model from a path", () => {
  const input = pushesThenPop(1)
    .map((event) => JSON.stringify(event))
    .join("\n");
  const run = (model) =>
    spawnSync(process.execPath, ["dist/cli.js", "check", "--json", "--model", model, "-"], { input, encoding: "utf8" });
  const found = run(fileURLToPath(STACK));
  expect([found.status, JSON.parse(found.stdout).model]).toEqual([1, "stack"]);
  const missing = run("./no-such-model.js");
  expect([missing.status, JSON.parse(missing.stdout).error.code]).toEqual([2, "bad-model"]);
});

test("a name is never loaded, and neither is a URL that is not a file's", async () => {
  for (const model of [fileURLToPath(STACK), STACK.href, new URL("data:text/javascript,export default {}")]) {
    await expect(check(pushesThenPop(2), { model })).rejects.toMatchObject({ code: "usage" });
  }
});

test.each([
  ["has no step", { step: undefined }, "needs a step function"],
  ["has a hash but no equal", { hash: () => 0 }, "both hash and equal"],
  ["returns no list", { step: () => undefined }, "must return a list"],
  ["changes a state in place", { step: (state, op) => [state.push(op.value) && state] }, "not extensible"],
  ["throws", { step: () => JSON.parse("{") }, 'in step of the model "stack"'],
])("a model that %s is blamed", async (_, change, message) => {
  const refusal = check(pushesThenPop(2), { model: { ...stack, ...change } });
  await expect(refusal).rejects.toMatchObject({ code: "bad-model", message: expect.stringContaining(message) });
});

test("a step may give several states", async () => {
  const model = {
    name: "lossy",
    initial: 0,
    step: (n, op) => (op.f === "inc" ? [n + 1, n] : op.result === n ? [n] : []),
  };
  const verdictOf = async (n) => (await check(story(`0 inc; 0 ok; 0 inc; 0 ok; 0 get; 0 ok ${n}`), { model })).verdict;
  expect(await Promise.all([0, 1, 2, 3].map(verdictOf))).toEqual(["valid", "valid", "valid", "invalid"]);
});

test("a model that checks failures agrees with an exhaustive search, and refuses a failure without cause", async () => {
  const spec = SPECS["cas-register"];
  const step = (state, op) => {
    const done = spec.apply(state, op);
    if (op.type === "fail") return done ? [] : [state];
    return done && (op.type === "info" || op.f !== "read" || op.result === state) ? [done[0]] : [];
  };
  const model = { name: "cas", initial: null, step, isReadOnly: (op) => op.f === "read" };
  for (const [seed, shape] of samples(150, SMALL_SHAPES)) {
    const events = simulate(spec, seed, shape).map(({ error, ...event }) => event);
    expect((await check(events, { model })).anomalies[0]?.at).toBe(firstBadEvent(spec, events));
    const honest = simulate(spec, seed, { ...shape, faults: 0 });
    expect((await check(honest, { model: { ...model, checksFailures: true } })).anomalies).toEqual([]);
  }
  const needless = story("0 write 1; 0 ok 1; 0 cas [1,2]; 0 fail; 0 read; 0 ok 1");
  expect((await check(needless, { model })).verdict).toBe("valid");
  expect((await check(needless, { model: { ...model, checksFailures: true } })).anomalies[0].at).toBe(3);
});
