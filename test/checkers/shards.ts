import { expect } from "vitest";
import { buildReport } from "../../checkers/engine/check.ts";
import { inputOf } from "../../checkers/engine/input.ts";
import { onlyEvents, positionsOf, shardsOfKeys } from "../../checkers/engine/shards.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { toJson } from "../../histories/json.ts";
import { pairOperations } from "../../histories/operations.ts";
import { Values } from "../../histories/values.ts";
import { packEvents, unpackEvents } from "../../workers/queue/tasks.ts";

/** Checks the shards as threads do and as a queue's workers do. It returns whether they gave a judgement. */
export function expectSameInShards(prepared) {
  const { checker, input } = prepared;
  const { sharding } = checker;
  const shards = sharding?.split(input, 3) ?? [];
  if (shards.length < 2) return false;
  const onThread = (keys) => structuredClone(sharding.check(input, keys));
  const inQueue = (members) => {
    const positions = positionsOf(input.operations, members);
    const values = new Values(unpackEvents(packEvents(onlyEvents(input.history, positions))));
    const result = sharding.check(inputOf(values, pairOperations(values), input.options));
    return sharding.relocate(parseExactJson(toJson(result)), positions);
  };
  const whole = toJson(buildReport(prepared, checker.check(input)));
  const joined = [];
  const { keys, decided } = sharding.keysOf?.(input) ?? {};
  if (keys) joined.push(sharding.join(input, [decided, ...shardsOfKeys(keys, 3).map(onThread)]));
  if (input.operations.gap < 0) joined.push(sharding.join(input, shards.map(inQueue)));
  for (const judgement of joined) if (judgement) expect(toJson(buildReport(prepared, judgement))).toBe(whole);
  return joined.every(Boolean);
}
