/**
 * One key's operations lie far apart in a history, so a checker that takes them one by one waits for memory at each.
 * A loop that only loads lets the processor wait for many at once, and leaves them in its cache.
 */

import type { History } from "./history.ts";
import type { Operations } from "./operations.ts";

/** Enough to keep the processor's queue of loads full, and few enough to stay in its nearest cache. */
export const PREFETCHED = 64;

const events = new Int32Array(2 * PREFETCHED);
const loaded = new Int32Array(2 * PREFETCHED);

/** Loads the names, fields and values of the next `PREFETCHED` operations among `members`, from `start` on. */
export function prefetchOperations(
  history: History,
  operations: Operations,
  members: ArrayLike<number>,
  start: number,
): void {
  const { call, completion } = operations;
  const count = 2 * Math.min(PREFETCHED, members.length - start);
  for (let i = 0; i < count; i += 2) {
    const operation = members[start + (i >> 1)]!;
    events[i] = call[operation]!;
    events[i + 1] = completion[operation]!;
  }
  gather(history.f, events, count, loaded);
  gather(history.fieldsAt, events, count, loaded);
  gather(history.tape, loaded, count, loaded);
  gather(history.valueAt, events, count, loaded);
  gather(history.tape, loaded, count, loaded);
}

/** Fills `into` with what `column` holds at the first `count` of `positions`. A negative position counts as 0. */
function gather(column: Int32Array, positions: Int32Array, count: number, into: Int32Array): void {
  for (let i = 0; i < count; i++) into[i] = column[positions[i]! & ~(positions[i]! >> 31)]!;
}
