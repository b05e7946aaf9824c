/** Decides the calls that follow a base. */

import { type Base, type Call, Impasse } from "./call.ts";
import type { Pool } from "./pool.ts";
import { Replay } from "./replay.ts";
import { GapSearch } from "./search.ts";
import { Timeline } from "./timeline.ts";

/** Without `--max-steps`, a search may be stuck for this many steps, and take `STEPS_PER_CALL` more for each call. */
const BASE_STEPS = 5_000_000;
const STEPS_PER_CALL = 200;

export type Outcome =
  | { readonly verdict: "valid"; readonly replay: Replay; readonly search: GapSearch }
  | { readonly verdict: "invalid"; readonly impasse: Impasse }
  | { readonly verdict: "unknown"; readonly revision: number };

export type Solution = Extract<Outcome, { verdict: "valid" }>;

/** A solution holds writes of the pool until its replay is undone. `suspect` is the end of the call to blame if possible. */
export function solve(
  base: Base,
  calls: readonly Call[],
  pool: Pool,
  maxSteps: number | undefined,
  suspect = -1,
): Outcome {
  const timeline = Timeline.of(base, calls, pool);
  if (timeline instanceof Impasse) return { verdict: "invalid", impasse: timeline };
  const replay = new Replay(timeline, pool, suspect);
  const search = new GapSearch(replay, pool);
  const result = search.run(maxSteps ?? BASE_STEPS + STEPS_PER_CALL * calls.length, maxSteps ?? BASE_STEPS);
  if (result === "found") return { verdict: "valid", replay, search };
  replay.undo(1);
  return result instanceof Impasse ? { verdict: "invalid", impasse: result } : { verdict: "unknown", revision: result };
}

/** The calls of a solution from the origin, in a legal order. */
export function orderOf({ replay, search }: Solution, calls: readonly Call[]): Call[] {
  const { timeline, used } = replay;
  /** The event at which each takes effect, and what orders those at one event. */
  const places = new Map<Call, readonly [time: number, revision: number, rank: number]>();
  for (const call of calls) {
    const { f, revision, start, end } = call;
    if (end < 0) continue;
    if (call.makes) places.set(call, [timeline.deadline(revision), revision, 1]);
    else if (f === "grant") places.set(call, [Math.min(end, timeline.deadline(revision + 1)), revision, 3]);
    else if (revision > 0) places.set(call, [Math.max(start, timeline.deadline(revision)), revision, 2]);
    else places.set(call, [call.refusal === "future" ? start : end, Infinity, Infinity]);
  }
  for (const { call, at, forcedBy } of timeline.compactions) places.set(call, [forcedBy.end, Infinity, at]);
  for (const { call, usedAt } of used) places.set(call, [timeline.deadline(usedAt), usedAt, 0]);
  for (const { call, revision } of search.choices) places.set(call, [timeline.deadline(revision), revision, 1]);
  return [...places].sort(([, a], [, b]) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || 0).map(([call]) => call);
}
