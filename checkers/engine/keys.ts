/** Splits a history by key, for the models whose keys are independent objects. */

import { sharedColumn } from "../../histories/columns.ts";
import { historyWith, OK, type Value } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { errorAt, mismatchedCompletion, type Operations } from "../../histories/operations.ts";
import { NULL } from "../../histories/tokens.ts";
import { Values } from "../../histories/values.ts";
import { type Groups, membersOf, startsOf } from "../graph/groups.ts";
import { IntMap } from "../graph/int-map.ts";
import type { CheckInput } from "./input.ts";
import { isPair } from "./pairs.ts";
import { putRow, ROW } from "./rows.ts";

/** Keys, in order of first use, and their operations. Workers can share it. */
export interface Keys extends Groups {
  /** Where each key is on the tape; 0 for the operations that have none. */
  readonly keyAt: Int32Array;
  /** One for each of `members`. */
  readonly rows: Int32Array;
  /** The operations that belong to every key. */
  readonly shared: Int32Array;
}

export interface KeyRule {
  /** Values are Jepsen's `[key, value]` pairs. */
  readonly independent?: boolean;
  /** Whether an operation with this `f` and no key is part of every key's history, as a pool snapshot is. */
  readonly appliesToEveryKey?: (f: string) => boolean;
}

export const EVERY_KEY = -1;

/** Where the operation's key is on the tape, or `EVERY_KEY`. */
export function keyAtOf(values: Values, operations: Operations, operation: number, rule: KeyRule): number {
  const { history } = values;
  const call = operations.call[operation]!;
  const at = history.keyAt[call]!;
  if (history.tape[at] === NULL && rule.appliesToEveryKey?.(values.name(history.f[call]!))) return EVERY_KEY;
  return rule.independent ? pairKeyAt(values, operations, operation) : at;
}

export function keyValue(values: Values, keyAt: number): Value | undefined {
  return values.history.tape[keyAt] === NULL ? undefined : values.decode(keyAt);
}

export interface KeyNumbers {
  /** As in `Keys`. */
  readonly keyAt: number[];
  /** By operation. It is negative for one that is no key's own. */
  readonly keyOf: Int32Array;
  readonly shared: number[];
}

/** Numbers the keys in order of first use. */
export function numberKeys(
  { values, operations, options }: CheckInput,
  appliesToEveryKey?: KeyRule["appliesToEveryKey"],
): KeyNumbers {
  const rule = { independent: options.independent, appliesToEveryKey };
  const ids = new IntMap();
  const keyAt: number[] = [];
  const shared: number[] = [];
  const keyOf = new Int32Array(operations.count);
  for (let operation = 0; operation < operations.count; operation++) {
    const at = keyAtOf(values, operations, operation, rule);
    keyOf[operation] = at === EVERY_KEY ? EVERY_KEY : ids.claim(values.identity(at), keyAt.length);
    if (at === EVERY_KEY) shared.push(operation);
    else if (keyOf[operation] === keyAt.length) keyAt.push(at);
  }
  return { keyAt, keyOf, shared };
}

/** Leaves out the keys that are marked. No operation may be shared. */
export function keysExcept({ keyAt, keyOf }: KeyNumbers, isLeftOut: Uint8Array): KeyNumbers {
  const kept: number[] = [];
  const renumbered = keyAt.map((at, key) => (isLeftOut[key] ? -1 : kept.push(at) - 1));
  return { keyAt: kept, keyOf: kept.length > 0 ? keyOf.map((key) => renumbered[key]!) : new Int32Array(0), shared: [] };
}

export function splitByKey(input: CheckInput, appliesToEveryKey?: KeyRule["appliesToEveryKey"]): Keys {
  return gatherKeys(input, numberKeys(input, appliesToEveryKey));
}

export function gatherKeys(input: CheckInput, { keyAt, keyOf, shared }: KeyNumbers): Keys {
  // Shared operations can contradict each other, so they are checked even where there is no key.
  if (keyAt.length === 0 && shared.length > 0) keyAt.push(0);
  const starts = startsOf(keyOf, keyAt.length);
  const members = sharedColumn(Int32Array, starts[keyAt.length]!);
  const rows = sharedColumn(Int32Array, ROW * members.length);
  const keys = { keyAt: Int32Array.from(keyAt), starts, members, rows, shared: Int32Array.from(shared) };
  deal(input, keyOf, keys);
  return keys;
}

/** Goes through the history once, in its own order. */
function deal({ history, operations }: CheckInput, keyOf: Int32Array, { starts, members, rows }: Keys): void {
  const next = starts.slice();
  for (let operation = 0; operation < keyOf.length; operation++) {
    if (keyOf[operation]! < 0) continue;
    const place = next[keyOf[operation]!]!++;
    members[place] = operation;
    putRow(rows, place, history, operations, operation);
  }
}

/** The same history as one object, whatever `key` its events have. */
export function withoutKeys(input: CheckInput): CheckInput {
  const history = historyWith(input.history, { keyAt: new Int32Array(input.history.length) });
  return { ...input, history, values: new Values(history) };
}

export interface Key {
  /** Undefined for the operations that have none. */
  readonly key: Value | undefined;
  /** Its operations, ascending. */
  readonly members: Int32Array;
  /** Theirs, unless some belong to every key. */
  readonly rows: Int32Array | undefined;
}

export function* eachKey(values: Values, keys: Keys): Generator<Key> {
  for (const [index, at] of keys.keyAt.entries()) {
    const [key, own] = [keyValue(values, at), membersOf(keys, index)];
    if (keys.shared.length > 0) yield { key, members: withShared(own, keys.shared), rows: undefined };
    else
      yield { key, members: own, rows: keys.rows.subarray(ROW * keys.starts[index]!, ROW * keys.starts[index + 1]!) };
  }
}

/** Both, in a new array, ascending. */
export function withShared(own: Int32Array, shared: Int32Array): Int32Array {
  const all = new Int32Array(own.length + shared.length);
  all.set(own);
  all.set(shared, own.length);
  return all.sort();
}

function pairKeyAt(values: Values, operations: Operations, operation: number): number {
  const { history } = values;
  const call = operations.call[operation]!;
  const keyAt = requirePair(values, call);
  const completion = operations.completion[operation]!;
  if (operations.outcome[operation] === OK && history.tape[history.valueAt[completion]!] !== NULL) {
    const answeredAt = requirePair(values, completion);
    if (!values.equal(keyAt, answeredAt)) {
      const how = `the key was ${brief(values.decode(keyAt))} and is now ${brief(values.decode(answeredAt))}`;
      throw mismatchedCompletion(history, call, completion, how);
    }
  }
  return keyAt;
}

function requirePair(values: Values, event: number): number {
  const at = values.history.valueAt[event]!;
  if (isPair(values.history.tape, at)) return at + 1;
  const message = `the values are read as [key, value] pairs (see --independent), but this is ${brief(values.decode(at))}`;
  throw errorAt(values.history, event, "bad-operation", message);
}
