/** Readers for flags that several commands have. */

import { readFileSync } from "node:fs";
import { COUNT } from "../../checkers/option-types.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";

/** A parser for a flag whose value is a whole number from `least` to `most`. */
export function countFlag(flag: string, least = 0, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = COUNT.parse!(text) as number;
    if (COUNT.accepts(value) && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new AlibiError("usage", `${flag} must be a whole number ${range}, not ${brief(text)}`);
  };
}

/** A parser for a flag that names a JSON file. */
export function jsonFileFlag(path: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new AlibiError("unreadable", `cannot read ${path} as JSON: ${messageOf(error)}`);
  }
}
