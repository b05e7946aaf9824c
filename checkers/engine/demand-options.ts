/** The options that say what a run must have tested, and what it should have found. They apply to every model. */

import { plainName } from "../../histories/history.ts";
import { isRecord } from "../../histories/json.ts";
import { COUNT, NAMES, type OptionSpecs, type OptionType } from "./option-types.ts";

export interface DemandOptions {
  /** Minimums, such as `{ ok: 1000, "ok:read": 100, faults: 3 }`. A run that falls short is `unknown`, not `valid`. */
  readonly require?: { readonly [measure: string]: number };
  /** Anomalies, by type or signature, that the run should show. The report's `expected` says which it did. */
  readonly expect?: readonly string[];
}

/** Besides these, `ok:F` counts the acknowledged operations with that `f`. */
const MEASURES = [
  "operations",
  "ok",
  "concurrency",
  "keys",
  "writes-read",
  "faults",
  "visible-faults",
  "ok-during-faults",
  "ok-after-faults",
] as const;

/** `writesRead` and `writes_read` are `writes-read`. */
export function measureNamed(name: string): (typeof MEASURES)[number] | undefined {
  return MEASURES.find((measure) => measure.replaceAll("-", "") === plainName(name).replace(/[-_]/g, ""));
}

/** The `f` in `ok:F`. */
export function operationNamed(name: string): string | undefined {
  const f = /^\s*ok:(.+)$/is.exec(name)?.[1];
  return f && plainName(f);
}

// A flag that is given twice adds to itself. To forget the first would pass a run that should not pass.
const MINIMUMS: OptionType = {
  description: `minimums such as ok=1000,faults=3, from among ${MEASURES.join(", ")} and ok:F`,
  parse(text, earlier) {
    if (typeof earlier === "string") return earlier;
    const terms = NAMES.parse!(text.replace(/\s*>?=\s*/g, "=")) as string[];
    const pairs = terms.map((term) => term.split("="));
    if (pairs.some((pair) => pair.length !== 2)) return text;
    const minimums = Object.fromEntries(pairs.map(([name, least]) => [name, COUNT.parse!(least!)]));
    return { ...(isRecord(earlier) && earlier), ...minimums };
  },
  accepts: (value) =>
    isRecord(value) &&
    Object.keys(value).length > 0 &&
    Object.entries(value).every(
      ([name, least]) => (measureNamed(name) ?? operationNamed(name)) && COUNT.accepts(least),
    ),
};

const EXPECTED: OptionType = {
  description: "a list of one or more anomalies",
  parse: (text, earlier) => [...(Array.isArray(earlier) ? earlier : []), ...(NAMES.parse!(text) as string[])],
  accepts: (value) => NAMES.accepts(value) && (value as string[]).length > 0,
};

export const DEMAND_OPTIONS: OptionSpecs<DemandOptions> = {
  require: {
    flags: "--require <minimums>",
    help: "say unknown unless the run tested this much, such as ok=1000,faults=3",
    type: MINIMUMS,
  },
  expect: {
    flags: "--expect <anomalies>",
    help: "exit 0 if these anomalies are found, and 1 if they are not",
    type: EXPECTED,
  },
};
