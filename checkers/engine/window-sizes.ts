/** How much of a run a check holds. */

import type { History } from "../../histories/history.ts";
import { after } from "../../histories/tokens.ts";

/** In events, as `weightOf` counts them. No report on a valid history depends on them, and tests make them tiny. */
export interface WindowSizes {
  /** A history up to this length is checked whole. */
  readonly short: number;
  /** How many are judged at once. */
  readonly batch: number;
  /** A watcher keeps about this many of the latest, or a multiple, since later events often bear on them. */
  readonly margin: number;
}

export const WINDOW_SIZES: WindowSizes = { short: 1 << 19, batch: 1 << 15, margin: 1 << 11 };

/** An event counts once, and once more for each 64 parts of its value. That is the same in every format. */
export function weightOf({ tape, valueAt, fieldsAt }: History, event: number): number {
  // Nearly all are short, and then the tape need not be fetched.
  if (fieldsAt[event + 1]! - fieldsAt[event]! < 64) return 1;
  const at = valueAt[event]!;
  return 1 + ((after(tape, at) - at) >> 6);
}

/** The fewest events from `first` on that weigh this much, or else all: where they end, and what they weigh. */
export function stretchOf(history: History, first: number, wanted: number): { end: number; weight: number } {
  let end = first;
  let weight = 0;
  while (end < history.length && weight < wanted) weight += weightOf(history, end++);
  return { end, weight };
}

/** No less than the weight of all its events, and found at once. */
export function weightBoundOf({ length, fieldsAt }: History): number {
  return length + ((fieldsAt[length]! + length) >> 6);
}
