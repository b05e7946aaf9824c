import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fifoQueue } from "../../../../checkers/models/linearizable/spec/queue.ts";
import { BEST_ORDERS } from "../../../../checkers/models/linearizable/verify/best-orders.ts";
import { GAP } from "../../../../histories/objects.ts";
import { check, simulate as simulateStore, verify } from "../../../../src/index.ts";
import { certified, expectForgeriesRefused, expectRefused, only, runs, verified } from "../../verify/harness.ts";
import { generate } from "../rados/generate.ts";
import { forSeeds, keyOf, SMALL_SHAPES, story } from "./harness.ts";
import { isLegalOrder, isLinearizable, SPECS, simulate } from "./oracle.ts";

const seeds = fc.noBias(fc.nat());
/** These only illustrate a witness. */
const ILLUSTRATIONS = ["why", "allStates", "detail", "view"];

const bareClaim = (key, at, shortest) => ({
  type: "nonlinearizable",
  key,
  at,
  ops: [at],
  witness: { kind: "linearizability", at, stuck: at, shortest, states: [], open: [] },
});

/** Only the report's own `at` may be claimed as the first bad event. */
async function expectOnlyAt(events, report, key) {
  for (const [at, { type }] of events.entries()) {
    if (type === "invoke") continue;
    const claimed = only({ ...report, verdict: "invalid", levels: {} }, bareClaim(key, at, true));
    expect((await verify(events, claimed)).verdict).toBe(at === report.anomalies[0]?.at ? "verified" : "refused");
  }
}

describe.each(Object.keys(SPECS))("%s", { timeout: 120_000 }, (model) => {
  const options = { model, consistencyModels: ["linearizable"] };

  test("genuine witnesses and orders are accepted, and no other `at` or illegal order", async () => {
    let forged = 0;
    const property = fc.asyncProperty(seeds, fc.noBias(fc.record(SMALL_SHAPES)), async (seed, shape) => {
      const events = simulate(SPECS[model], seed, shape);
      const report = await verified(events, options);
      await expectOnlyAt(events, report);
      const completions = events.filter(({ type }) => type !== "invoke");
      await verified(completions, options);
      if (report.verdict === "invalid" && forged++ < 3) {
        await expectForgeriesRefused(events, report, report.anomalies[0], ILLUSTRATIONS);
      }
      if (report.verdict !== "valid") return;
      const file = await certified(events, options, report);
      const { order } = file.certificate[0];
      const at = seed % (order.length || 1);
      for (const other of [order.toSpliced(at, 1), order.toSpliced(at, 2, ...order.slice(at, at + 2).reverse())]) {
        const { verdict } = await verify(events, { ...file, certificate: [{ order: other }] });
        expect(verdict).toBe(isLegalOrder(SPECS[model], events, other) ? "verified" : "refused");
      }
    });
    await fc.assert(property, runs(50));
    expect(forged).toBeGreaterThan(1);
  });

  test("longer histories with several keys are verified", async () => {
    const property = fc.asyncProperty(seeds, fc.constantFrom(0, 3), async (seed, values) => {
      const shape = { operations: 120, clients: 5, values, timeouts: 0.05, faults: 0.02, keys: 2 };
      await verified(simulate(SPECS[model], seed, shape), options);
    });
    await fc.assert(property, runs(6));
  });
});

test("RADOS witnesses and orders are accepted, and no other `at`", { timeout: 120_000 }, async () => {
  const options = { model: "rados" };
  const property = fc.asyncProperty(seeds, async (seed) => {
    const events = generate(seed, { tamper: 0.2 });
    const report = await verified(events, options);
    if (report.verdict === "valid") await certified(events, options, report);
    if (seed % 4 === 0 && events.some(({ key }) => key)) await expectOnlyAt(events, report, "o");
  });
  await fc.assert(property, runs(80));
});

test.each([
  ["cas-register", "stale-read", { values: 5 }],
  ["cas-register", "lost-write", { values: 0 }],
  ["rados", "stale-omap", { keys: 4 }],
])("a simulated %s is verified with and without a %s", { timeout: 120_000 }, async (model, bug, more) => {
  const shape = { model, ops: 800, keys: 2, timeouts: 0.02, ...more };
  const sound = [...simulateStore(shape)];
  await certified(sound, { model }, await verified(sound, { model }));
  const report = await verified([...simulateStore({ ...shape, bug, bugRate: 1, bugAfter: 300 })], { model });
  expect(report.verdict).toBe("invalid");
});

describe("a stale read", () => {
  const events = story("0 write 1; 0 ok; 0 write 2; 0 ok; 1 read; 1 ok 1");

  test("is refused if a gap could explain it", async () => {
    const report = only(await verified(events, {}), bareClaim(undefined, 6, true));
    await expectRefused(events.toSpliced(4, 0, GAP), { ...report, coverage: {} }, /gap/);
  });

  test("is unknown, with the reason, if the budget is spent", async () => {
    const result = await verify(events, await check(events), { maxSteps: 1 });
    expect(result).toMatchObject({ verdict: "unknown", reason: expect.stringMatching(/its 1 steps \(--max-steps\)/) });
  });
});

test("an order may hold a timed-out dequeue only where it takes an element", async () => {
  const events = story(
    "0 dequeue; 0 info; 1 enqueue 1; 1 ok 1; 1 enqueue 2; 1 ok 2; 1 dequeue; 1 ok 2; 2 dequeue; 2 info",
  );
  const options = { model: "fifo-queue" };
  const file = await certified(events, options, await verified(events, options));
  const verdictOf = async (order) => (await verify(events, { ...file, certificate: [{ order }] })).verdict;
  for (const [order, isLegal] of [
    [[2, 0, 4, 6], true],
    [[2, 0, 4, 6, 8], false],
  ]) {
    expect([await verdictOf(order), isLegalOrder(SPECS["fifo-queue"], events, order)]).toEqual([
      isLegal ? "verified" : "refused",
      isLegal,
    ]);
  }
});

test("a check that gives up on the first bad event says what it knows, and blames no bystander", async () => {
  const later = "; 0 write 1; 0 ok; 0 read; 0 ok 1".repeat(5);
  const events = story(
    `0 write 1; 0 ok; 2 write 4; 3 write 2; 4 write 3; 1 read; 1 ok 9; 2 fail; 3 fail; 4 fail${later}`,
  );
  const reports = await Promise.all(Array.from({ length: 80 }, (_, maxSteps) => verified(events, { maxSteps })));
  const vague = reports.flatMap(({ anomalies }) => anomalies).filter(({ witness }) => !witness.shortest);
  expect(vague.length).toBeGreaterThan(0);
  for (const { at, explanation } of vague) {
    expect(at).toBeLessThanOrEqual(9);
    expect(explanation).toContain(`the first bad event is one from 6 to ${at}`);
    expect(explanation).not.toContain("until the outcome of");
  }
});

describe.each(["register", "cas-register", "kv", "fifo-queue"])("%s, with values that are written once", (model) => {
  const best = BEST_ORDERS[{ "cas-register": "casRegister", "fifo-queue": "fifoQueue" }[model] ?? model];

  test("the best order is legal exactly if an exhaustive search finds one", () => {
    const outcomes = new Set();
    forSeeds(1500, { ...SMALL_SHAPES, values: fc.constant(0) }, (seed, shape) => {
      const events = simulate(SPECS[model], seed, shape).map(({ error, ...event }) => event);
      const { model: spec, history } = keyOf(model, events);
      const order = best.of([...history.calls()], spec.initial)?.map(({ start }) => start);
      if (!order) return;
      outcomes.add(isLinearizable(SPECS[model], events));
      expect(isLegalOrder(SPECS[model], events, order)).toBe(isLinearizable(SPECS[model], events));
    });
    expect(outcomes.size).toBe(2);
  });

  test.each([0, 0.02])(
    "a violation among 40 clients, with timeouts of %d, takes few steps to verify",
    async (timeouts) => {
      const events = simulate(SPECS[model], 1, { operations: 1000, clients: 40, values: 0, timeouts, faults: 0.04 });
      const report = await check(events, { model });
      expect(report.anomalies[0].at).toBeGreaterThan(80);
      expect(await verify(events, report, { maxSteps: 20_000 })).toEqual({ verdict: "verified", confirmed: 1 });
      // The same claim, about an event that is not yet bad.
      const early = events.findLastIndex(({ type }, at) => type === "ok" && at < report.anomalies[0].at);
      const claimed = await verify(events, only(report, bareClaim(undefined, early, true)), { maxSteps: 20_000 });
      expect(claimed.verdict).toBe("refused");
    },
  );
});

test("a queue's first elements are as if they had been enqueued before all else", () => {
  const outcomes = new Set();
  forSeeds(1500, { ...SMALL_SHAPES, values: fc.constant(0) }, (seed, shape) => {
    const spec = { ...SPECS["fifo-queue"], initial: [1, 2] };
    const events = simulate(spec, seed, shape);
    const calls = [...keyOf("fifo-queue", events).history.calls()];
    const order = BEST_ORDERS.fifoQueue
      .of(calls, fifoQueue({ initial: spec.initial }).initial)
      .map(({ start }) => start);
    outcomes.add(isLinearizable(spec, events));
    expect(isLegalOrder(spec, events, order)).toBe(isLinearizable(spec, events));
  });
  expect(outcomes.size).toBe(2);
});
