/** Times and sizes as people write them, in flags and in files. What cannot be read gives NaN. */

import { parseDuration } from "../checkers/engine/service-level-options.ts";

/** The milliseconds in text such as 30s or 7d. */
export function parseMillis(text: string): number {
  return parseDuration(text) / 1e6;
}

/** The bytes in text such as 500KB or 64MiB. The units count in 1024s however they are spelt. */
export function parseBytes(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?$/.exec(text.trim().toLowerCase()) ?? [];
  return Math.round(Number(amount) * 1024 ** ["", "k", "m", "g", "t"].indexOf(unit));
}
