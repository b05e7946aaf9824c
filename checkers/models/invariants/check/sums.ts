/** Which totals some of a list of amounts can come to. */

import { type Integer, plus } from "../../../../histories/integers.ts";

const MAX_STEPS = 1 << 22;

/** One read's amounts mostly begin as the last read's did, so the totals of that beginning are kept. */
export class SubsetSums {
  private readonly found = new Set<Integer>([0]);
  /** The same, in the order found. */
  private readonly totals: Integer[] = [0];
  /** The amounts that made them, each with the number of totals before it. */
  private readonly taken: { readonly amount: Integer; readonly before: number }[] = [];
  private steps = 0;

  /** Undefined if there are too many totals to try. */
  isSumOfSome(total: Integer, amounts: readonly Integer[]): boolean | undefined {
    const { found, totals, taken } = this;
    let shared = 0;
    while (shared < taken.length && taken[shared]!.amount === amounts[shared]) shared++;
    while (taken.length > shared) {
      const { before } = taken.pop()!;
      this.steps -= before;
      for (const sum of totals.splice(before)) found.delete(sum);
    }
    while (taken.length < amounts.length && !found.has(total)) {
      const [amount, before] = [amounts[taken.length]!, totals.length];
      if (this.steps + before > MAX_STEPS) return undefined;
      this.steps += before;
      taken.push({ amount, before });
      for (let i = 0; i < before; i++) {
        const sum = plus(totals[i]!, amount);
        if (found.add(sum).size > totals.length) totals.push(sum);
      }
    }
    return found.has(total);
  }
}
