/** Which totals some of a list of amounts can come to. */

import { type Integer, plus } from "../../../../histories/integers.ts";

const MAX_STEPS = 1 << 22;

/** Undefined if there are too many totals to try. */
export function isSumOfSome(total: Integer, amounts: readonly Integer[]): boolean | undefined {
  const sums = new Set<Integer>([0]);
  let steps = 0;
  for (const amount of amounts) {
    if (sums.has(total)) break;
    steps += sums.size;
    if (steps > MAX_STEPS) return undefined;
    for (const sum of [...sums]) sums.add(plus(sum, amount));
  }
  return sums.has(total);
}
