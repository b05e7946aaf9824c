/** Jepsen's `[key, value]` pairs. Whatever takes one apart does it here. `independent` says that a history has them. */

import type { History, Value } from "../../histories/history.ts";
import { after, isList } from "../../histories/tokens.ts";

export function isPair(tape: Int32Array, at: number): boolean {
  if (!isList(tape[at]!)) return false;
  const end = after(tape, at);
  if (at + 1 === end) return false;
  const second = after(tape, at + 1);
  return second < end && after(tape, second) === end;
}

/** Where the event's key is on the tape, or 0. */
export function eventKeyAt({ tape, keyAt, valueAt }: History, event: number, independent: boolean | undefined): number {
  return independent && isPair(tape, valueAt[event]!) ? valueAt[event]! + 1 : keyAt[event]!;
}

/** Where the event's value is on the tape, without its key. */
export function unpairedAt({ tape, valueAt }: History, event: number, independent: boolean | undefined): number {
  return withoutKeyAt(tape, valueAt[event]!, independent);
}

/** The same, given where the whole value is. */
export function withoutKeyAt(tape: Int32Array, at: number, independent: boolean | undefined): number {
  return independent && isPair(tape, at) ? after(tape, at + 1) : at;
}

/** A model is recognised before pairs are, so this tries the value both whole and as the second of a pair. */
export function orPaired<Operation extends { readonly value: Value }>(
  fits: (operation: Operation) => boolean,
): (operation: Operation) => boolean {
  return (operation) => {
    const { value } = operation;
    return fits(operation) || (Array.isArray(value) && value.length === 2 && fits({ ...operation, value: value[1] }));
  };
}
