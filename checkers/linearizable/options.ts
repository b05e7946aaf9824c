/** The options of the linearizable models. */

import type { Value } from "../../histories/history.ts";
import { type OptionSpecs, type OptionType, SWITCH } from "../option-types.ts";

export interface LinearizableOptions {
  /** What every key holds before the first operation. */
  readonly initial?: Value;
  /** Each value is Jepsen's `[key, value]` pair. */
  readonly independent?: boolean;
}

const VALUE: OptionType = {
  description: "a JSON value",
  parse(text) {
    // JSON.parse would round an integer above 2^53.
    if (/^-?\d+$/.test(text)) return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
    try {
      return JSON.parse(text) as Value;
    } catch {
      return text === "nil" ? null : text;
    }
  },
  accepts: (value) => typeof value !== "function" && typeof value !== "symbol",
};

export const LINEARIZABLE_OPTIONS: OptionSpecs<LinearizableOptions> = {
  initial: { flags: "--initial <json>", help: "what each key holds at first (default: nothing)", type: VALUE },
  independent: { flags: "--independent", help: "read each value as Jepsen's [key, value] pair", type: SWITCH },
};
