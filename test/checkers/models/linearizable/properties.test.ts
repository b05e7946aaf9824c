import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkKey } from "../../../../checkers/models/linearizable/check/key-check.ts";
import { KeySearch } from "../../../../checkers/models/linearizable/check/key-search.ts";
import { Refutation } from "../../../../checkers/models/linearizable/check/refutation.ts";
import { Search } from "../../../../checkers/models/linearizable/check/search.ts";
import { statesOf } from "../../../../checkers/models/linearizable/spec/spec.ts";
import { CHECKERS, forSeeds, inputOf, keyOf, SMALL_SHAPES } from "./harness.ts";
import { firstBadEvent, isLegalOrder, isLinearizable, SPECS, simulate } from "./oracle.ts";

const PLENTY = 1e8;

describe.each(Object.keys(SPECS))("%s", (name) => {
  const spec = SPECS[name];
  const checker = CHECKERS[name];

  test("the verdict and `at` are those of an exhaustive search, and a valid history has a legal order", () => {
    const verdicts = new Set();
    forSeeds(250, SMALL_SHAPES, (seed, shape) => {
      const events = simulate(spec, seed, shape);
      const at = firstBadEvent(spec, events);
      const input = inputOf(events);
      const { verdict, anomalies } = checker.check(input);
      verdicts.add(verdict);
      expect([verdict, anomalies[0]?.at]).toEqual([at === undefined ? "valid" : "invalid", at]);
      if (at === undefined)
        expect(isLegalOrder(spec, events, checker.certify(input, { verdict: "valid" })[0].order)).toBe(true);

      const { model, history } = keyOf(name, events);
      expect(checkKey({ ...model, decide: undefined }, history, PLENTY).at).toBe(at);
      const thorough = new Search(model, history, { thoroughUntil: events.length });
      expect(thorough.run(PLENTY)).toBe(at === undefined ? "explained" : "exhausted");
    });
    expect(verdicts.size).toBe(2);
  });

  test("no view or suffix refutes a history that has an order", () => {
    const shapes = {
      ...SMALL_SHAPES,
      operations: fc.constant(30),
      timeouts: fc.constantFrom(0, 0.1),
      faults: fc.constant(0),
    };
    forSeeds(25, shapes, (seed, shape) => {
      const { model, history } = keyOf(name, simulate(spec, seed, shape));
      const search = new Search(model, history);
      while (search.front.open.length > 0) {
        const { at, open, nodes } = search.front;
        const views = model.views?.(open[0].op, [model.initial, nodes[0].state]) ?? [];
        for (const view of [...views, { name: "all", machine: model, project: (op) => op }]) {
          expect(new Refutation(search, history, view, false).run(20_000).proof).toBeUndefined();
        }
        expect(search.run(PLENTY, at)).toBe("explained");
      }
    });
  });

  test("with completions only, it is invalid exactly if no order keeps each session's", () => {
    forSeeds(60, { ...SMALL_SHAPES, operations: fc.integer({ min: 3, max: 8 }) }, (seed, shape) => {
      const all = simulate(spec, seed, shape);
      const events = all.filter(
        ({ type, process }, at) => type !== "invoke" || all.slice(at + 1).some((later) => later.process === process),
      );
      const inSession = (a, b) => a.op.process === b.op.process && a.end < b.start;
      const completions = events.filter(({ type }) => type !== "invoke");
      fc.pre(completions.length > 0);
      expect(checker.check(inputOf(completions)).verdict).toBe(
        isLinearizable(spec, events, inSession) ? "unknown" : "invalid",
      );
    });
  });

  test("on histories longer than its window, the search agrees with one that forgets nothing", () => {
    const shapes = {
      operations: fc.constant(1500),
      clients: fc.constantFrom(2, 3),
      values: fc.constant(name === "fifo-queue" ? 0 : 3),
      timeouts: fc.constantFrom(0, 0.004),
      faults: fc.constantFrom(0, 0.003),
    };
    forSeeds(4, shapes, (seed, shape) => {
      const events = simulate(spec, seed, shape);
      const input = inputOf(events);
      const { verdict, anomalies } = checker.check(input);
      if (verdict === "valid")
        expect(isLegalOrder(spec, events, checker.certify(input, { verdict: "valid" })[0].order)).toBe(true);
      else {
        const { at } = anomalies[0];
        const before = events.slice(0, at);
        expect(isLegalOrder(spec, before, checker.certify(inputOf(before), { verdict: "valid" })[0].order)).toBe(true);
        const { model, history } = keyOf(name, events.slice(0, at + 1));
        expect(new Search(model, history, { thoroughUntil: at }).run(300_000)).not.toBe("explained");
      }
    });
  });
});

test.each(["register", "cas-register", "kv"])(
  "the end of an order of %s, and a prefix decided from the whole, agree with the plain ways",
  (name) => {
    const shapes = {
      ...SMALL_SHAPES,
      operations: fc.integer({ min: 5, max: 60 }),
      values: fc.constant(0),
      faults: fc.constantFrom(0, 0.05),
    };
    const storyOf = (model, order) => {
      let state = model.initial;
      return order.map(({ op, operation }) => {
        [state] = statesOf(model.step(state, op));
        expect(state).toBeDefined();
        return [operation, model.show(state)];
      });
    };
    forSeeds(100, shapes, (seed, shape) => {
      const events = simulate(SPECS[name], seed, shape).map(({ error, ...event }) =>
        seed % 2 ? event : { ...event, error },
      );
      const { model, history } = keyOf(name, events);
      const whole = model.decide(model.initial, (since) => history.calls(since));
      for (let limit = 0; limit < events.length; limit += 3) {
        const calls = (since) => history.prefix(limit).calls(since);
        const plain = model.decide(model.initial, calls);
        const decision = whole?.decidePrefix ? whole.decidePrefix(limit, calls) : plain;
        expect([decision?.linearizable, decision?.near]).toEqual([plain?.linearizable, plain?.near]);
        if (!decision?.linearizable) continue;
        const [all, end] = [storyOf(model, plain.order()), storyOf(model, decision.order(limit - 9))];
        expect(end).toEqual(all.slice(all.length - end.length));
        expect(storyOf(model, decision.order())).toEqual(all);
      }
    });
  },
);

test.each(["register", "cas-register", "fifo-queue", "kv"])(
  "with distinct values, %s needs no search, and agrees with one",
  (name) => {
    const shapes = {
      ...SMALL_SHAPES,
      operations: fc.integer({ min: 5, max: name.includes("register") ? 60 : 13 }),
      values: fc.constant(0),
      faults: fc.constantFrom(0, 0.05, 0.2),
    };
    forSeeds(300, shapes, (seed, shape) => {
      const { model, history } = keyOf(name, simulate(SPECS[name], seed, shape));
      const searched = new KeySearch({ ...model, decide: undefined }, history).decide(PLENTY);
      const decision = model.decide(model.initial, () => history.calls());
      // Only a mismatch can leave it to the search.
      const hasMismatch = [...history.calls()].some(({ op }) => op.f === "mismatch");
      if (decision || !hasMismatch) expect(decision.linearizable).toBe(searched.verdict === "valid");
      expect(checkKey(model, history, hasMismatch ? PLENTY : 0).at).toBe(
        checkKey({ ...model, decide: undefined }, history, PLENTY).at,
      );
    });
  },
);
