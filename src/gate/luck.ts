/**
 * Fisher's exact test, one-sided. If the change did nothing, the runs that fail would fall on either side alike, and
 * the chance that all `k` of them fall among the `n` before is C(n, k) / C(2n, k).
 */

/** For all the attempts at one fix together, so that trying until the runs are lucky does not work. */
export const MAX_LUCK = 0.05;
export const MAX_TRIALS = 200;
/** With five, a bug may also fail to show once. */
const MIN_DEFAULT_TRIALS = 5;

export function luckOf(showed: number, before: number, after: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < showed; drawn++) chance *= (before - drawn) / (before + after - drawn);
  return chance;
}

export function isConvincing(showed: number, trials: number, attempt: number): boolean {
  // Three out of three is 1/20 exactly, which rounding must not decide.
  return attempt * luckOf(showed, trials, trials) <= MAX_LUCK * (1 + 1e-9);
}

/** The fewest trials that pass a bug which shows in this share of them, if any number within the limit does. */
export function trialsNeeded(share: number, attempt: number): number | undefined {
  for (let trials = 1; trials <= MAX_TRIALS; trials++) {
    if (isConvincing(Math.floor(share * trials), trials, attempt)) return trials;
  }
  return undefined;
}

export function defaultTrials(attempt: number): number {
  return Math.max(MIN_DEFAULT_TRIALS, trialsNeeded(1, attempt)!);
}

export function chanceText(chance: number): string {
  return chance < 1e-6 ? "under 1 in a million" : `${Number((100 * chance).toPrecision(2))}%`;
}
