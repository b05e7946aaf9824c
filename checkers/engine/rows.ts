/**
 * A row has all that it takes to start reading one operation. One key's operations lie far apart in each of a history's
 * columns, so a check that took them from there would wait for memory a dozen times at each. Their rows lie side by side.
 */

import { type History, OK } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";
import { payloadOf } from "../../histories/tokens.ts";

export const ROW = 5;
/** As in `Operations`. */
export const CALL = 0;
export const COMPLETION = 1;
/** The call's token of `f`, and where its value is on the tape. */
export const F = 2;
export const ASKED_AT = 3;
/** Where the value of an `ok` is. Any other outcome stands here negated. */
export const ANSWER = 4;

/** Enough to keep the processor's queue of loads full, and few enough to stay in its nearest cache. */
export const PREFETCHED = 64;

/** What was loaded ahead is kept, or the compiler would drop the loads. */
const loaded = new Int32Array(4 * PREFETCHED);

export function putRow(rows: Int32Array, place: number, history: History, of: Operations, operation: number): void {
  const at = place * ROW;
  const call = of.call[operation]!;
  const completion = of.completion[operation]!;
  const outcome = of.outcome[operation]!;
  rows[at + CALL] = call;
  rows[at + COMPLETION] = completion;
  rows[at + F] = history.f[call]!;
  rows[at + ASKED_AT] = history.valueAt[call]!;
  rows[at + ANSWER] = outcome === OK ? history.valueAt[completion]! : -outcome;
}

/**
 * Loads the fields and values of up to `PREFETCHED` rows. A loop that only loads lets the processor wait for many at
 * once, and leaves them in its cache.
 */
export function prefetchRows({ tape, fieldsAt, atoms }: History, rows: Int32Array, first: number, count: number): void {
  for (let i = 0, at = first * ROW; i < count; i++, at += ROW) {
    const call = rows[at + CALL]!;
    const completion = Math.max(0, rows[at + COMPLETION]!);
    loaded[4 * i] = fieldsAt[call]!;
    loaded[4 * i + 1] = fieldsAt[call + 1]! - 1;
    loaded[4 * i + 2] = fieldsAt[completion]!;
    loaded[4 * i + 3] = fieldsAt[completion + 1]! - 1;
  }
  for (let i = 0; i < 4 * count; i++) loaded[i] = tape[loaded[i]!]!;
  // A call often ends with a string that it is the first to use.
  for (let i = 0; i < count; i++) loaded[i] = Math.min(Math.max(0, payloadOf(loaded[4 * i + 1]!)), atoms.count - 1);
  for (let i = 0; i < count; i++) loaded[i] = atoms.kinds[loaded[i]!]! ^ atoms.bytes[atoms.starts[loaded[i]!]!]!;
}

/** The same for the values of the completions of up to `PREFETCHED` operations, which come in no order. */
export function prefetchAnswers(
  { tape, valueAt }: History,
  { completion }: Operations,
  some: ArrayLike<number>,
  first: number,
): void {
  const count = Math.min(PREFETCHED, some.length - first);
  for (let i = 0; i < count; i++) loaded[i] = tape[valueAt[Math.max(0, completion[some[first + i]!]!)]!]!;
}
