import { expect, test } from "vitest";
import { prepareCheck } from "../../../../checkers/check.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { simulate } from "../../../../src/index.ts";
import { expectSameInShards } from "../../shards.ts";

/** Stores that share no key, side by side in time. */
function tenants(model, isolations, seed) {
  const runs = isolations.map((isolation, tenant) =>
    Array.from(
      simulate({ model, isolation, seed: 10 * seed + tenant, ops: 40, clients: 3, keys: 3, timeouts: 0.05 }),
      (event) => ({
        ...event,
        index: undefined,
        process: `${tenant}/${event.process}`,
        value: event.value.map(([f, key, value]) => [f, `${tenant}/${key}`, value]),
      }),
    ),
  );
  return historyOf(runs.flat().sort((a, b) => a.time - b.time));
}

const STORES = ["strict-serializable", "serializable", "snapshot-isolation", "read-committed"];
const OTHER_LOCAL_LEVELS = [
  "strong-snapshot-isolation",
  "causal",
  "prefix",
  "parallel-snapshot-isolation",
  "per-key-strict-serializable",
];

test.each(["list-append", "rw-register"])("%s gets the same report from its connected keys as whole", async (model) => {
  const joined = new Set();
  for (const level of [...STORES, ...OTHER_LOCAL_LEVELS, "strong-session-serializable"]) {
    for (let seed = 0; seed < 12; seed++) {
      const isolations = [seed, seed >> 2, 0].map((number) => STORES[number % STORES.length]);
      const prepared = await prepareCheck(tenants(model, isolations, seed), { model, consistencyModels: [level] });
      if (expectSameInShards(prepared)) joined.add(level);
    }
  }
  expect([...joined]).toEqual([...STORES, ...OTHER_LOCAL_LEVELS]);
});

test.each([
  ["a repeated value", [["w", "y", 1]]],
  ["a delete", [["w", "y", null]]],
])("registers with %s are not split", async (_, last) => {
  const shardsOf = async (txns) => {
    const events = txns.flatMap((value) => ["invoke", "ok"].map((type) => ({ process: 0, type, f: "txn", value })));
    const { checker, input } = await prepareCheck(historyOf(events), { model: "rw-register" });
    return checker.sharding.split(input, 2).length;
  };
  const plain = [[["w", "x", 1]], [["r", "x", 1]], [["w", "y", 1]], [["r", "y", 1]]];
  expect([await shardsOf(plain), await shardsOf([...plain, last])]).toEqual([2, 0]);
});

test("session order that each part keeps is not claimed of the whole", async () => {
  const ok = (process, ...value) => ({ process, type: "ok", f: "txn", value });
  const events = [
    ...[ok(0, ["w", "x", 1]), ok(0, ["r", "y", null]), ok(1, ["w", "y", 1]), ok(1, ["r", "x", null])],
    ...[ok(2, ["r", "x", 1]), ok(2, ["r", "y", 1])],
  ];
  const prepared = await prepareCheck(historyOf(events), { model: "rw-register", consistencyModels: ["serializable"] });
  expect(prepared.checker.sharding.split(prepared.input, 3)).toHaveLength(2);
  expect(expectSameInShards(prepared)).toBe(false);
});
