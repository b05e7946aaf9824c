/** A check in shards: groups of operations that are judged apart, on other threads or machines. */

import { HistoryBuilder } from "../../histories/builder.ts";
import { eventName, type History } from "../../histories/history.ts";
import { type Operations, operationsWith } from "../../histories/operations.ts";
import { accumulate, groupBy, membersOf } from "../graph/groups.ts";

/** A smaller history is checked before another thread has started and warmed up. */
export const MIN_SHARDED_OPERATIONS = 50_000;

/**
 * Cuts groups of operations, in their order, into at most `count` shards of about the same size. An operation whose
 * group is negative goes into every shard.
 */
export function shardsOfGroups(groupOf: Int32Array, groupCount: number, count: number): Int32Array[] {
  const upTo = new Int32Array(groupCount);
  const shared: number[] = [];
  for (let operation = 0; operation < groupOf.length; operation++) {
    if (groupOf[operation]! < 0) shared.push(operation);
    else upTo[groupOf[operation]!]!++;
  }
  accumulate(upTo);
  const shardOf = new Int32Array(groupCount);
  let shards = 0;
  for (let group = 0; group < groupCount; group++) {
    shardOf[group] = shards;
    if (upTo[group]! * count >= upTo[groupCount - 1]! * (shards + 1)) shards++;
  }
  const ofOperation = new Int32Array(groupOf.length);
  for (let operation = 0; operation < groupOf.length; operation++) {
    ofOperation[operation] = groupOf[operation]! < 0 ? -1 : shardOf[groupOf[operation]!]!;
  }
  const groups = groupBy(ofOperation, shards);
  return Array.from({ length: shards }, (_, shard) => {
    const own = membersOf(groups, shard);
    return shared.length === 0 ? own.slice() : Int32Array.from([...own, ...shared]).sort();
  });
}

/** Some of the operations, numbered afresh, in the same history. */
export function onlyOperations(operations: Operations, members: Int32Array): Operations {
  const count = members.length;
  const [call, completion, session] = [new Int32Array(count), new Int32Array(count), new Int32Array(count)];
  const outcome = new Uint8Array(count);
  const lostStarts = new Map<number, number>();
  for (let place = 0; place < count; place++) {
    const operation = members[place]!;
    call[place] = operations.call[operation]!;
    completion[place] = operations.completion[operation]!;
    session[place] = operations.session[operation]!;
    outcome[place] = operations.outcome[operation]!;
    if (operations.gap >= 0 && operations.lostStarts.has(operation))
      lostStarts.set(place, operations.lostStarts.get(operation)!);
  }
  return operationsWith(operations, { count, call, completion, session, outcome, lostStarts });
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
