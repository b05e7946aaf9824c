/** Delta debugging (Zeller and Hildebrandt, 2002) over sound steps: take out half of the parts, then quarters, and so on. */

import type { Op } from "./op.ts";
import type { Part, ShrinkStep } from "./step.ts";

export interface Trial {
  /** Whether the operations still show the violation. */
  fails(ops: readonly Op[]): Promise<boolean>;
  /** Whether the budget allows another try. */
  hasBudget(): boolean;
  /** Whether it is known that every further try would be in vain. */
  isLeast(ops: readonly Op[]): boolean;
}

/** `suspects` are the parts that the witness names. Keeping just those is tried first, and often enough. */
export async function reduce(
  start: readonly Op[],
  steps: readonly ShrinkStep[],
  suspects: ReadonlySet<Part>,
  trial: Trial,
): Promise<readonly Op[]> {
  let ops = start;
  for (const step of steps) {
    const choice = step(ops);
    const smaller = choice.without(
      new Set(choice.parts.filter((part) => !suspects.has(choice.ownerOf?.(part) ?? part))),
    );
    if (differ(ops, smaller) && (await trial.fails(smaller))) ops = smaller;
  }
  for (let before: readonly Op[] | undefined; ops !== before && !trial.isLeast(ops); ) {
    before = ops;
    for (const step of steps) ops = await exhaust(ops, step, trial);
  }
  return ops;
}

async function exhaust(start: readonly Op[], step: ShrinkStep, trial: Trial): Promise<readonly Op[]> {
  let ops = start;
  let choice = step(ops);
  let offered = new Set(choice.parts);
  for (let size = offered.size; size >= 1; size = size === 1 ? 0 : Math.ceil(Math.min(size, offered.size) / 2)) {
    const parts = [...offered];
    for (let at = 0; at < parts.length; at += size) {
      // A step is sound only for the parts that it offers for the operations as they now are.
      const chunk = parts.slice(at, at + size).filter((part) => offered.has(part));
      if (chunk.length === 0) continue;
      if (!trial.hasBudget()) return ops;
      const smaller = choice.without(new Set(chunk));
      if (!differ(ops, smaller) || !(await trial.fails(smaller))) continue;
      ops = smaller;
      choice = step(ops);
      offered = new Set(choice.parts);
    }
  }
  return ops;
}

function differ(a: readonly Op[], b: readonly Op[]): boolean {
  return a.length !== b.length || a.some((op, i) => op !== b[i]);
}
