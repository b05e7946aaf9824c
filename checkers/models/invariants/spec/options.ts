/** The options of the invariants. Their flags are elle-cli's. */

import { COUNT, type OptionSpecs, SWITCH } from "../../../engine/option-types.ts";

export interface InvariantOptions {
  /** long-fork: how many keys every read must have. */
  readonly groupSize?: number;
  /** bank: whether a balance may be below zero. */
  readonly allowNegativeBalances?: boolean;
  /** bank: what the balances must add up to. The default is the first read's total. */
  readonly totalAmount?: number;
  /** bank: a larger transfer gets a warning. */
  readonly maxTransfer?: number;
}

export const INVARIANT_OPTIONS: OptionSpecs<InvariantOptions> = {
  groupSize: { flags: "-g, --group-size <count>", help: "long-fork: how many keys each read has", type: COUNT },
  allowNegativeBalances: { flags: "-n, --allow-negative-balances", help: "bank: allow overdrafts", type: SWITCH },
  totalAmount: {
    flags: "-o, --total-amount <amount>",
    help: "bank: the sum of the balances (default: the first read's)",
    type: COUNT,
  },
  maxTransfer: { flags: "--max-transfer <amount>", help: "bank: warn of a larger transfer", type: COUNT },
};
