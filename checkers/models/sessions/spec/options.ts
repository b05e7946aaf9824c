/** The options of a register, besides the shared ones. */

import type { OptionSpecs } from "../../../engine/option-types.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { parseDuration, SERVICE_LEVEL_OPTIONS } from "../../../engine/service-level-options.ts";

export interface SessionOptions extends CommonOptions {
  /** How long a value may still be read after it was replaced, such as "50ms". */
  readonly maxStaleness?: string;
}

export const SESSION_OPTIONS: OptionSpecs<Omit<SessionOptions, keyof CommonOptions>> = {
  maxStaleness: {
    flags: "--max-staleness <time>",
    help: "register: how long a value may still be read after it was replaced",
    type: SERVICE_LEVEL_OPTIONS.maxLatency.type,
  },
};

/** In nanoseconds. With none given, any bound will do. */
export function boundOf({ maxStaleness }: SessionOptions): number {
  return maxStaleness === undefined ? Infinity : parseDuration(maxStaleness);
}
