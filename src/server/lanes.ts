/**
 * Which calls may run at one time. Nothing tells in advance how long a check will take, so a call that finds every long
 * lane taken is tried in a short one. If it outlasts that and another call wants the lane, it is stopped, and waits for
 * a longer lane. So however many hard checks there are, an easy one soon has a lane, and a hard one is stopped twice at
 * most.
 */

export interface Runner {
  /** On the clock of `performance.now`. */
  readonly askedAt: number;
  /** The size of its input. */
  readonly events: number;
  /** The longest that it has run without finishing, this time or before it was stopped. */
  had: number;
  /** How long it has run this time. */
  elapsed: number;
  lane?: Lane;
}

export interface Lane {
  /** It is for calls that have had `from` milliseconds, and not yet `until`. */
  readonly from: number;
  readonly until: number;
  /** The call with the highest goes first. */
  rank(runner: Runner, now: number): number;
}

/** Oldest first, so that every call has its turn in the end, whatever the short lanes prefer. */
const LONG: Lane = { from: 0, until: Infinity, rank: ({ askedAt }) => -askedAt };
/** Newest first, or a newcomer would wait ten seconds for each hard call before it. */
const MEDIUM: Lane = { from: 1000, until: 10_000, rank: ({ askedAt }) => askedAt };
/** Highest response ratio next (Brinch Hansen, 1971): a small input goes first, unless a large one has waited long. */
const SHORT: Lane = { from: 0, until: 1000, rank: ({ askedAt, events }, now) => (now - askedAt + 1) / (events + 100) };

/** Longest first, so that a call moves to a free lane before it is stopped in its own. */
export function lanesFor(workers: number): Lane[] {
  return [...Array.from({ length: workers }, () => ({ ...LONG })), MEDIUM, SHORT];
}

/** The runner that should have the lane now, if that is not the one in it. It is waiting, or in a shorter lane. */
export function nextIn<Call extends Runner>(
  lane: Lane,
  runners: readonly Call[],
  canStart: (runner: Call) => boolean,
  now: number,
): Call | undefined {
  if (runners.some((runner) => runner.lane === lane && runner.elapsed < lane.until)) return undefined;
  return runners
    .filter((runner) => runner.had >= lane.from && runner.had < lane.until)
    .sort((a, b) => lane.rank(b, now) - lane.rank(a, now))
    .find((runner) => (runner.lane ? runner.lane.until < lane.until : canStart(runner)));
}
