/** A check in shards: groups of operations that are judged apart, on other threads or machines. */

import { HistoryBuilder } from "../../histories/builder.ts";
import { eventName, type History } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";
import { groupBy } from "../graph/groups.ts";
import { type Keys, withShared } from "./keys.ts";

/** A smaller history is checked before another thread has started and warmed up. */
export const MIN_SHARDED_OPERATIONS = 50_000;

/** Cuts groups, in their order, into at most `count` runs of about the same size: the first of each, and its end. */
function runsOf(starts: Int32Array, groupCount: number, count: number): [number, number][] {
  const runs: [number, number][] = [];
  for (let first = 0, end = 1; end <= groupCount; end++) {
    if (starts[end]! * count < starts[groupCount]! * (runs.length + 1)) continue;
    runs.push([first, end]);
    first = end;
  }
  return runs;
}

/**
 * Cuts groups of operations into at most `count` shards, each ascending. An operation whose group is negative goes into
 * every shard.
 */
export function shardsOfGroups(groupOf: Int32Array, groupCount: number, count: number): Int32Array[] {
  const { starts, members } = groupBy(groupOf, groupCount);
  const shared = groupBy(
    groupOf.map((group) => (group < 0 ? 0 : -1)),
    1,
  ).members;
  return runsOf(starts, groupCount, count).map(([first, end]) =>
    withShared(members.subarray(starts[first], starts[end]), shared),
  );
}

/** The same for threads, which read the operations where they are. */
export function shardsOfKeys(keys: Keys, count: number): Keys[] {
  const { keyAt, starts } = keys;
  return runsOf(starts, keyAt.length, count).map(([first, end]) => ({
    ...keys,
    keyAt: keyAt.slice(first, end),
    starts: starts.slice(first, end + 1),
  }));
}

/** Where the events of some operations are, ascending. */
export function positionsOf({ call, completion }: Operations, members: Int32Array): Int32Array {
  const positions = new Int32Array(2 * members.length);
  let length = 0;
  for (const operation of members) {
    positions[length++] = call[operation]!;
    if (completion[operation]! > call[operation]!) positions[length++] = completion[operation]!;
  }
  return positions.subarray(0, length).sort();
}

/** Some events as a history of their own, in which each keeps its name. */
export function onlyEvents(history: History, positions: Int32Array): History {
  const out = new HistoryBuilder();
  out.appendOnly(history, positions);
  for (let event = 0; event < out.length; event++) out.index[event] = eventName(history, positions[event]!);
  return out.snapshot();
}
