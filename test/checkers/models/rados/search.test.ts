import assert from "node:assert/strict";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkHistory } from "../../../../checkers/check.ts";
import { ILLEGAL, statesOf } from "../../../../checkers/models/linearizable/spec/spec.ts";
import { diffOf } from "../../../../checkers/models/rados/spec/diff.ts";
import { radosSpec as rados } from "../../../../checkers/models/rados/spec/spec.ts";
import { viewOf } from "../../../../checkers/models/rados/spec/views.ts";
import { INFO, OK } from "../../../../histories/history.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { pairOperations } from "../../../../histories/operations.ts";
import { Values } from "../../../../histories/values.ts";
import { Random } from "../../../../src/simulator/random.ts";
import { simulate } from "../../../../src/simulator/simulate.ts";
import { generate } from "./generate.ts";
import { firstBadEvent } from "./naive.ts";

const seeds = fc.noBias(fc.noShrink(fc.nat()));

test("the verdict and the first bad event are those of an exhaustive search over a naive model", async () => {
  const seen = { valid: 0, invalid: 0, unknown: 0 };
  const agrees = async (seed) => {
    const events = generate(seed, { tamper: 0.2 });
    const report = await checkHistory(historyOf(events), { model: "rados" });
    seen[report.verdict]++;
    expect(report.anomalies[0]?.at).toBe(firstBadEvent(events, "o"));
    if (report.verdict === "unknown") expect(report.reason).toMatch(/nothing was tested/);
  };
  await fc.assert(fc.asyncProperty(seeds, agrees), { seed: 1, numRuns: 2000 });
  expect(Math.min(seen.valid, seen.invalid)).toBeGreaterThan(300);
});

test("a history from a store with real versions is never invalid, whatever it leaves unreported", async () => {
  const passes = async (seed) => {
    const report = await checkHistory(historyOf(generate(seed, { tamper: 0, ops: 20 })), { model: "rados" });
    expect(report.reason ?? report.verdict).toMatch(/^valid$|nothing was tested$/);
  };
  await fc.assert(fc.asyncProperty(seeds, passes), { seed: 2, numRuns: 500 });
});

/** Walks the model at random among the legal operations of a history, and shows `visit` every operation tried. */
function walk(seed, visit) {
  const values = new Values(historyOf(generate(seed, { tamper: 0.2, ops: 20 })));
  const operations = pairOperations(values);
  const { f, valueAt } = values.history;
  const ops = Array.from({ length: operations.count }, (_, operation) => {
    const [call, completion, outcome] = ["call", "completion", "outcome"].map((name) => operations[name][operation]);
    const resultAt = valueAt[outcome === OK ? completion : call];
    const recorded = { values, f: values.name(f[call]), call, completion, argumentAt: valueAt[call], resultAt };
    return [outcome, INFO].map((as) => rados.parse({ ...recorded, outcome: as }));
  })
    .flat()
    .filter(Boolean);
  const random = new Random(seed);
  let state = rados.initial;
  for (let turn = 0; turn < 60; turn++) {
    const op = random.pick(ops);
    const next = statesOf(rados.step(state, op));
    visit(state, op, next.length > 0);
    state = random.pick(next) ?? state;
  }
}

test("a diff is empty exactly where the step is legal", () => {
  const agrees = (seed) => walk(seed, (state, op, legal) => assert.equal(diffOf(state, op).distance === 0, legal));
  fc.assert(fc.property(seeds, agrees), { seed: 3, numRuns: 300 });
});

test("every view allows whatever the model does, and keeps its promises to the search", () => {
  const cells = [
    ...["", "a", "ab", "b"].map((key) => ({ part: "omap", key })),
    ...[0, 1, 3].map((off) => ({ part: "data", off, len: 1 })),
    ...["header", "object", "version"].map((part) => ({ part })),
    { part: "xattr", key: "x" },
  ];
  const allows = (seed) => {
    const views = cells.flatMap((cell) => [viewOf(cell, true), viewOf(cell, false)]);
    const held = views.map(({ machine }) => machine.initial);
    walk(seed, (_state, op, legal) => {
      for (const [at, { machine, project }] of views.entries()) {
        const projected = project(op);
        if (projected === undefined) continue;
        const next = machine.step(held[at], projected);
        const promised = machine.stateAfter(projected);
        if (next === ILLEGAL ? machine.overwrites(projected) : promised && !machine.equal(next, promised)) {
          expect.fail(`the view of ${views[at].name} breaks a promise`);
        }
        if (legal) held[at] = next;
      }
      assert.equal(views[held.indexOf(ILLEGAL)]?.name, undefined);
    });
  };
  fc.assert(fc.property(seeds, allows), { seed: 4, numRuns: 300 });
});

test.each([1, 2, 3])("a fifth of the operations may time out, and the order is still found (seed %i)", async (seed) => {
  const history = historyOf(simulate({ model: "rados", ops: 1200, keys: 1, clients: 8, timeouts: 0.2, seed }));
  expect((await checkHistory(history, { maxSteps: 200_000 })).verdict).toBe("valid");
});
