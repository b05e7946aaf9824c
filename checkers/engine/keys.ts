/** Splits a history by key. Linearizability is local: a history has it if each key's part does (Herlihy and Wing). */

import { sharedColumn } from "../../histories/columns.ts";
import { OK, type Value } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { errorAt, mismatchedCompletion, type Operations } from "../../histories/operations.ts";
import { after, isList, isScalar, NULL } from "../../histories/tokens.ts";
import { canonicalText, type Values } from "../../histories/values.ts";

/** Keys, in order of first use, and their operations. It is plain data. */
export interface Keys {
  /** Where each key is on the tape; 0 for the operations that have none. */
  readonly keyAt: Int32Array;
  /** The operations of key `k` fill `members` from `starts[k]` up to `starts[k + 1]`, ascending. */
  readonly starts: Int32Array;
  readonly members: Int32Array;
  /** The operations that belong to every key. */
  readonly shared: Int32Array;
}

export interface KeyRule {
  /** Values are Jepsen's `[key, value]` pairs. */
  readonly independent: boolean;
  appliesToEveryKey(f: string): boolean;
}

export const EVERY_KEY = -1;

/** Where the operation's key is on the tape, or `EVERY_KEY`. */
export function keyAtOf(values: Values, operations: Operations, operation: number, rule: KeyRule): number {
  const { history } = values;
  const call = operations.call[operation]!;
  const at = history.keyAt[call]!;
  if (history.tape[at] === NULL && rule.appliesToEveryKey(values.name(history.f[call]!))) return EVERY_KEY;
  return rule.independent ? pairKeyAt(values, operations, operation) : at;
}

/** The same for two values exactly when they are equal. */
function identityAt({ history }: Values, at: number): number | string {
  const token = history.tape[at]!;
  return isScalar(token) ? token : canonicalText(history.tape, history.atoms, at);
}

export function keyValue(values: Values, keyAt: number): Value | undefined {
  return values.history.tape[keyAt] === NULL ? undefined : values.decode(keyAt);
}

export function splitByKey(values: Values, operations: Operations, rule: KeyRule): Keys {
  const ids = new Map<number | string, number>();
  const keyAt: number[] = [];
  const sizes: number[] = [];
  const shared: number[] = [];
  const keyOf = new Int32Array(operations.count);
  for (let operation = 0; operation < operations.count; operation++) {
    const at = keyAtOf(values, operations, operation, rule);
    if (at === EVERY_KEY) {
      shared.push(operation);
      keyOf[operation] = EVERY_KEY;
      continue;
    }
    const identity = identityAt(values, at);
    let key = ids.get(identity);
    if (key === undefined) {
      key = keyAt.push(at) - 1;
      ids.set(identity, key);
      sizes.push(0);
    }
    sizes[key]!++;
    keyOf[operation] = key;
  }
  // Shared operations can contradict each other, so they are checked even where there is no key.
  if (keyAt.length === 0 && shared.length > 0) sizes[keyAt.push(0) - 1] = 0;

  const starts = new Int32Array(keyAt.length + 1);
  for (const [key, size] of sizes.entries()) starts[key + 1] = starts[key]! + size;
  const nextSlot = starts.slice();
  const members = sharedColumn(Int32Array, operations.count - shared.length);
  for (let operation = 0; operation < operations.count; operation++) {
    if (keyOf[operation] !== EVERY_KEY) members[nextSlot[keyOf[operation]!]!++] = operation;
  }
  return { keyAt: Int32Array.from(keyAt), starts, members, shared: Int32Array.from(shared) };
}

export function membersOf({ starts, members, shared }: Keys, key: number): Int32Array {
  const own = members.subarray(starts[key], starts[key + 1]);
  if (shared.length === 0) return own;
  const all = new Int32Array(own.length + shared.length);
  all.set(own);
  all.set(shared, own.length);
  return all.sort();
}

/** Cuts the keys into at most `count` runs with about as many operations in each. */
export function keyRanges(keys: Keys, count: number): Keys[] {
  const { keyAt, starts, members } = keys;
  const ranges: Keys[] = [];
  for (let from = 0, to = 1; to <= keyAt.length; to++) {
    if (to < keyAt.length && starts[to]! * count < members.length * (ranges.length + 1)) continue;
    ranges.push({ ...keys, keyAt: keyAt.slice(from, to), starts: starts.slice(from, to + 1) });
    from = to;
  }
  return ranges;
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
  const { tape, valueAt } = values.history;
  const at = valueAt[event]!;
  if (isPair(tape, at)) return at + 1;
  const message = `the values are read as [key, value] pairs (see --independent), but this is ${brief(values.decode(at))}`;
  throw errorAt(values.history, event, "bad-operation", message);
}

export function isPair(tape: Int32Array, at: number): boolean {
  if (!isList(tape[at]!)) return false;
  const end = after(tape, at);
  if (at + 1 === end) return false;
  const second = after(tape, at + 1);
  return second < end && after(tape, second) === end;
}
