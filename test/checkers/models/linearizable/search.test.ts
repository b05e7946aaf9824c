import fc from "fast-check";
import { expect, test } from "vitest";
import { checkKey } from "../../../../checkers/models/linearizable/check/key-check.ts";
import { KeySearch } from "../../../../checkers/models/linearizable/check/key-search.ts";
import { Search } from "../../../../checkers/models/linearizable/check/search.ts";
import { WINDOW_LAYERS } from "../../../../checkers/models/linearizable/check/window.ts";
import { check, simulate as simulateStore, verify } from "../../../../src/index.ts";
import { forSeeds, keyOf, SMALL_SHAPES, story } from "./harness.ts";
import { isLinearizable, SPECS, simulate } from "./oracle.ts";

const PLENTY = 1e8;
const repeat = (text, count) => Array(count).fill(text).join("; ");

test("a search may be paused at any step, and be thorough up to any event", () => {
  const shapes = {
    ...SMALL_SHAPES,
    name: fc.constantFrom(...Object.keys(SPECS)),
    share: fc.nat(100),
    slice: fc.integer({ min: 1, max: 9 }),
  };
  forSeeds(600, shapes, (seed, shape) => {
    const events = simulate(SPECS[shape.name], seed, shape);
    const { model, history } = keyOf(shape.name, events);
    const search = new Search(model, history, { thoroughUntil: Math.floor((events.length * shape.share) / 100) });
    let status = "paused";
    while (status === "paused") status = search.run(shape.slice);
    expect(status).toBe(isLinearizable(SPECS[shape.name], events) ? "explained" : "exhausted");
  });
});

test.each([
  ["[1,2]", "valid"],
  ["[2,1]", "valid"],
  ["[1,1]", "invalid"],
])("a choice that has left the window still counts: dequeues of %s are %s", (taken, verdict) => {
  const [first, second] = JSON.parse(taken);
  const filler = repeat("0 enqueue 3; 0 ok", 2 * WINDOW_LAYERS);
  const text = `0 enqueue 1; 1 enqueue 2; 0 ok; 1 ok; ${filler}; 0 dequeue; 0 ok ${first}; 0 dequeue; 0 ok ${second}; 0 dequeue; 0 ok 3`;
  const { model, history } = keyOf("fifo-queue", story(text));
  expect(checkKey(model, history, PLENTY).verdict).toBe(verdict);
});

test("steps grow with the history, and the nodes in memory do not", () => {
  const [short, long] = [3000, 30_000].map((operations) => {
    const shape = { operations, clients: 8, values: 5, timeouts: 0.005, faults: 0 };
    const { model, history } = keyOf("cas-register", simulate(SPECS["cas-register"], 1, shape));
    const search = new Search(model, history);
    let nodes = 0;
    while (search.run(1000) === "paused") nodes = Math.max(nodes, search.window.nodeCount);
    expect(search.front.open).toEqual([]);
    return { nodes, steps: search.steps };
  });
  expect(long.steps).toBeLessThan(12 * short.steps);
  expect(long.nodes).toBeLessThan(3 * short.nodes);
});

test("an operation that stays open past the window costs a live search only its own span", () => {
  const filler = repeat("0 write 1; 0 ok", 2 * WINDOW_LAYERS);
  const events = story(`${repeat(filler, 5)}; 1 write 2; ${filler}; 1 ok`);
  const { model, history } = keyOf("register", events);
  const search = new KeySearch(model, history);
  const slow = 10 * WINDOW_LAYERS;
  search.moveTo(events.length - 2, 0, [slow]);
  expect(search.decide(PLENTY).verdict).toBe("valid");
  const before = search.steps;
  search.moveTo(events.length - 1, slow);
  expect(search.decide(PLENTY).verdict).toBe("valid");
  expect(search.steps - before).toBeLessThan(before / 3);
});

test("stale reads that outnumber the timed-out writes are found by looking ahead", async () => {
  const shape = { model: "cas-register", ops: 1500, keys: 1, clients: 5, timeouts: 0.1, seed: 2 };
  const events = [...simulateStore({ ...shape, bug: "stale-read", bugAfter: 700, bugRate: 0.5 })];
  const report = await check(events, { maxSteps: 300_000 });
  const { witness } = report.anomalies[0];
  expect(witness).toMatchObject({ shortest: false, states: [], view: expect.stringContaining("holds") });
  expect(witness.earliest).toBeLessThan(witness.stuck);
  expect((await verify(events, report)).verdict).toBe("verified");
  // A large budget is not spent first.
  const { model, history } = keyOf("cas-register", events);
  const search = new KeySearch(model, history);
  expect(search.decideOrLookAhead(2_000_000)).toMatchObject({ verdict: "invalid", earliest: witness.earliest });
  expect(search.steps).toBeLessThan(500_000);
  // Looking ahead finds nothing where there is nothing to find.
  expect((await check(simulateStore(shape), { maxSteps: 3000 })).verdict).toBe("unknown");
});
