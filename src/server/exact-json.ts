/** JSON whose integers stay exact above 2^53, as an `initial` value must. `JSON.parse` would round them. */

import type { CheckOptions } from "../../checkers/options.ts";
import { jsonLines } from "../../histories/formats/json.ts";
import { parseHistory } from "../../histories/reader.ts";
import { Values } from "../../histories/values.ts";

export function parseExactJson(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  if (!/\d{16}/.test(text)) return rounded;
  const history = parseHistory(jsonLines, Buffer.from(`{"type":"info","value":${text}}`));
  return new Values(history).decode(history.valueAt[0]!);
}

/** A run's options, as its record holds them. */
export function parseOptions(text: string): CheckOptions {
  return parseExactJson(text) as CheckOptions;
}
