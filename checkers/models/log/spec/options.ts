/** The options of the log model, which say what the log does not promise. */

import { type OptionSpecs, SWITCH } from "../../../engine/option-types.ts";
import type { CommonOptions } from "../../../engine/options.ts";

export interface LogOptions extends CommonOptions {
  /** Producers retry without idempotence, so a message may be stored twice, and out of its order. */
  readonly allowDuplicates?: boolean;
  /** Consumers read uncommitted. */
  readonly allowAbortedReads?: boolean;
  /** A consumer's position may move between any two operations, as it does under `subscribe`. */
  readonly allowRebalances?: boolean;
}

export const LOG_OPTIONS: OptionSpecs<Omit<LogOptions, keyof CommonOptions>> = {
  allowDuplicates: { flags: "--allow-duplicates", help: "log: a message may be stored twice", type: SWITCH },
  allowAbortedReads: { flags: "--allow-aborted-reads", help: "log: consumers read uncommitted", type: SWITCH },
  allowRebalances: { flags: "--allow-rebalances", help: "log: a consumer may be moved at any time", type: SWITCH },
};
