/** The options of the linearizable models. */

import { AlibiError, messageOf } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import type { Value } from "../../histories/history.ts";
import { type OptionSpecs, type OptionType, SWITCH } from "./option-types.ts";

export interface LinearizableOptions {
  /** What every key holds before the first operation. */
  readonly initial?: Value;
  /** Whether each value is Jepsen's `[key, value]` pair. Without it, the operations tell. */
  readonly independent?: boolean;
}

const VALUE: OptionType = {
  description: "a JSON value",
  parse(text) {
    try {
      // JSON allows no zero before a number's digits.
      return parseExactJson(text.replace(/^(-?)0+(?=\d+$)/, "$1")) as Value;
    } catch (error) {
      if (error instanceof AlibiError) throw error;
      // A bare word is a string, but a broken list or map that was taken for one would raise a false alarm.
      if (!/^\s*["[{]/.test(text)) return text === "nil" ? null : text;
      throw new AlibiError("usage", `--initial must be JSON, such as '{"x":0}': ${messageOf(error)}`);
    }
  },
  accepts: (value) => typeof value !== "function" && typeof value !== "symbol",
};

export const LINEARIZABLE_OPTIONS: OptionSpecs<LinearizableOptions> = {
  initial: { flags: "--initial <json>", help: "what each key holds at first (default: nothing)", type: VALUE },
  independent: {
    flags: "--independent",
    help: "read each value as Jepsen's [key, value] pair (default: told from them)",
    negation: "read no value as such a pair",
    type: SWITCH,
  },
};
