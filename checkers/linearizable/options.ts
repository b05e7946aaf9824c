/** The options of the linearizable models. */

import { AlibiError, messageOf } from "../../histories/errors.ts";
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
      return JSON.parse(text, refuseRounded) as Value;
    } catch (error) {
      // A bare word is a string, but a broken list or map that was taken for one would raise a false alarm.
      if (!/^\s*["[{]/.test(text)) return text === "nil" ? null : text;
      throw new AlibiError("usage", `--initial must be JSON, such as '{"x":0}': ${messageOf(error)}`);
    }
  },
  accepts: (value) => typeof value !== "function" && typeof value !== "symbol",
};

export const LINEARIZABLE_OPTIONS: OptionSpecs<LinearizableOptions> = {
  initial: { flags: "--initial <json>", help: "what each key holds at first (default: nothing)", type: VALUE },
  independent: { flags: "--independent", help: "read each value as Jepsen's [key, value] pair", type: SWITCH },
};

function refuseRounded(_name: string, value: unknown): unknown {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  throw new Error("an integer above 2^53 cannot be read exactly inside a list or map");
}
