/**
 * What a shrinking step is. Each must be sound: whichever of its parts are taken out, a history with no violation
 * still has none. So a violation that is left is one of the original history.
 */

import type { Op } from "./op.ts";

/** An operation's `id`, or text that names something else, such as a key. */
export type Part = number | string;

export interface Choice {
  readonly parts: readonly Part[];
  /** The operation that a part lies within, where it is less than one. */
  ownerOf?(part: Part): Part;
  /** Operations that do not change stay the same objects, in the same order. */
  without(parts: ReadonlySet<Part>): readonly Op[];
}

export type ShrinkStep = (ops: readonly Op[]) => Choice;

/** Drops operations, each of which the caller knows that nothing depends on. */
export function dropping(ops: readonly Op[], isFree: (op: Op) => boolean): Choice {
  return {
    parts: ops.filter(isFree).map(({ id }) => id),
    without: (parts) => ops.filter(({ id }) => !parts.has(id)),
  };
}

/** Drops any operations, but for those that one which stays needs, directly or not. */
export function droppingUnneeded(ops: readonly Op[], needs: (op: Op, kept: ReadonlySet<Op>) => Iterable<Op>): Choice {
  return {
    parts: ops.map(({ id }) => id),
    without(parts) {
      const kept = new Set(ops.filter(({ id }) => !parts.has(id)));
      // A set's iterator also visits what is added on the way.
      for (const op of kept) {
        if (kept.size === ops.length) return ops;
        for (const needed of needs(op, kept)) kept.add(needed);
      }
      return ops.filter((op) => kept.has(op));
    },
  };
}

/** For sorting positions, which may be infinite. */
export function ascending(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** A read or a failure changes nothing, and no other answer is judged by it. */
export const withoutObservers: ShrinkStep = (ops) =>
  dropping(ops, ({ f, outcome }) => f === "read" || outcome === "fail");
