import type { CheckOptions } from "../../../checkers/options.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";

/** A run's options, from the text that its record holds. */
export function parseOptions(text: string): CheckOptions {
  return parseExactJson(text) as CheckOptions;
}
