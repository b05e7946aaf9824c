/** The options that single invariants have. */

import type { CommonOptions } from "../../../engine/options.ts";

export interface BankOptions extends CommonOptions {
  /** bank: whether a balance may be below zero. */
  readonly allowNegativeBalances?: boolean;
  /** bank: what the balances must add up to. The default is the first read's total. */
  readonly totalAmount?: number;
  /** bank: a larger transfer gets a warning. */
  readonly maxTransfer?: number;
}

export interface LongForkOptions extends CommonOptions {
  /** long-fork: how many keys every read must have. */
  readonly groupSize?: number;
}
