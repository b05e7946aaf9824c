import fc from "fast-check";
import { expect, test } from "vitest";
import { readTransactions } from "../../../../checkers/models/transactions/check/transactions.ts";
import { listOrder } from "../../../../checkers/models/transactions/stream/list-order.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { pairOperations } from "../../../../histories/operations.ts";
import { Values } from "../../../../histories/values.ts";
import { holds } from "./definitions.ts";
import { smallHistories } from "./small-histories.ts";

const settings = { seed: Number(process.env.SEED ?? 20), numRuns: Number(process.env.RUNS ?? 3000) };

function orderOf(events) {
  const values = new Values(historyOf(events));
  return listOrder(readTransactions(values, pairOperations(values), "list"));
}

test("an order is found exactly where an exhaustive search finds one, and it replays in real time", () => {
  const outcomes = { true: 0, false: 0 };
  fc.assert(
    fc.property(smallHistories("append", 6), ({ txns, events }) => {
      const order = orderOf(events);
      expect(order !== undefined).toBe(holds("strict-serializable", txns));
      outcomes[order !== undefined]++;
      if (!order) return;
      const byStart = txns.toSorted((a, b) => a.start - b.start);
      const ran = [...order].map((txn) => byStart[txn]);
      expect(ran.filter(({ type }) => type !== "info").sort((a, b) => a.start - b.start)).toEqual(
        byStart.filter(({ type }) => type === "ok"),
      );
      const lists = [[], [], []];
      for (const [place, { type, steps, end }] of ran.entries()) {
        if (type === "ok") expect(ran.slice(0, place).filter(({ start }) => start > end)).toEqual([]);
        for (const [f, key, value] of steps) {
          if (f === "append") lists[key].push(value);
          else if (type === "ok") expect(value ?? []).toEqual(lists[key]);
        }
      }
    }),
    settings,
  );
  expect(Math.min(outcomes.true, outcomes.false)).toBeGreaterThan(settings.numRuns / 20);
});

test.each([
  ["maps are the same whatever the order of their fields", [{ b: 2, a: 1 }], [0, 1, 2]],
  ["another map is another element", [{ a: 1, b: 3 }], undefined],
])("%s", (_rule, second, order) => {
  const steps = [
    ["append", "x", { a: 1, b: 2 }],
    ["r", "x", [{ a: 1, b: 2 }]],
    ["r", "x", second],
  ];
  const events = steps.flatMap((step) => ["invoke", "ok"].map((type) => ({ type, f: "txn", value: [step] })));
  expect(orderOf(events)).toEqual(order && Int32Array.from(order));
});
