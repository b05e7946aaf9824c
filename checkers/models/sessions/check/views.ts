/**
 * PRAM (Lipton and Sandberg, 1988) and causal memory (Ahamad and others, 1995): each session has an order of its own, of all
 * the writes and its own reads. That keeps every session's order, or all of causal order.
 *
 * The order is built from its end. A read holds its key until its write has been placed, and meanwhile other writes of
 * that key must wait. Placing any other write early can only help, so there is no choice to make, and it takes linear time.
 */

import { groupBy, membersOf } from "../../../graph/groups.ts";
import { INITIAL, type Trace, WRITE } from "../spec/trace.ts";
import { type Budget, predecessors, SWEPT_PER_STEP, type Test } from "./order.ts";

const FREE = -2;
/** How many sweeps of a clock it takes as long as. */
const COST = 3;

export const pram: Test = (trace, budget) => checkViews(trace, budget, false);

/** Causal order must have no cycle. */
export const causalMemory: Test = (trace, budget) => checkViews(trace, budget, true);

function checkViews(trace: Trace, budget: Budget, isCausal: boolean): number[] | undefined {
  const { count, keyCount, key, source } = trace;
  const previous = predecessors(trace);
  const successors = new Int32Array(count);
  for (let access = 0; access < count; access++) {
    if (previous[access]! >= 0) successors[previous[access]!]!++;
    if (isCausal && source[access]! >= 0) successors[source[access]!]!++;
  }
  const sinks = Int32Array.from(successors.keys()).filter((access) => successors[access] === 0);
  const readers = groupBy(
    trace.session.map((session, access) => (source[access] === WRITE ? -1 : session)),
    trace.sessionCount,
  );
  const waits = new Int32Array(count);
  const ready = new Int32Array(count);
  /** By key: the write that must be placed next, the read that says so, and the writes that wait, chained by `nextParked`. */
  const [heldFor, heldBy, parked] = [new Int32Array(keyCount), new Int32Array(keyCount), new Int32Array(keyCount)];
  const nextParked = new Int32Array(count);

  const viewOf = (reader: number, reads: Int32Array): number[] | undefined => {
    let [size, placed, held, left, next] = [0, 0, 0, reads.length, -1];
    waits.set(successors);
    heldFor.fill(FREE);
    parked.fill(-1);
    if (!isCausal) for (const read of reads) if (source[read]! >= 0) waits[source[read]!]!++;
    for (const sink of sinks) if (waits[sink] === 0) ready[size++] = sink;
    while (left > 0 || held > 0) {
      const isOwn = size === 0;
      const access = isOwn ? next : ready[--size]!;
      if (access < 0) break;
      const cell = key[access]!;
      const write = source[access]!;
      if (isOwn) {
        if (heldFor[cell] !== FREE && heldFor[cell] !== write) return [access, heldBy[cell]!];
        if (heldFor[cell] === FREE) held++;
        heldFor[cell] = write;
        heldBy[cell] = access;
        next = -1;
        left--;
      } else if (write !== WRITE && trace.session[access] === reader) {
        next = access;
        continue;
      } else if (write === WRITE && heldFor[cell] === access) {
        heldFor[cell] = FREE;
        held--;
        for (; parked[cell]! >= 0; parked[cell] = nextParked[parked[cell]!]!) ready[size++] = parked[cell]!;
      } else if (write === WRITE && heldFor[cell] !== FREE) {
        nextParked[access] = parked[cell]!;
        parked[cell] = access;
        continue;
      }
      placed++;
      if (previous[access]! >= 0 && --waits[previous[access]!]! === 0) ready[size++] = previous[access]!;
      if (write > INITIAL && (isOwn || isCausal) && --waits[write]! === 0) ready[size++] = write;
    }
    budget.spend(1 + (COST * placed + count / 8) / SWEPT_PER_STEP);
    if (placed === count || (left === 0 && held === 0)) return undefined;
    return Array.from(parked.keys()).flatMap((cell) => (parked[cell]! < 0 ? [] : [parked[cell]!, heldBy[cell]!]));
  };

  for (let reader = 0; reader < trace.sessionCount; reader++) {
    const reads = membersOf(readers, reader);
    const found = reads.length > 0 ? viewOf(reader, reads) : undefined;
    if (found) return found;
  }
  return undefined;
}
