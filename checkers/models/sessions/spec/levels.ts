/** The levels of a register, and the anomalies that each forbids. docs/sessions.md defines them. */

import { AlibiError } from "../../../../histories/errors.ts";
import { plainName } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { SessionOptions } from "./options.ts";

export const LINEARIZABLE = "linearizable";
export const STALENESS = "bounded-staleness";

/** Each with the levels just below it, which come earlier. Staleness goes by times, which the order of the file need not follow. */
const BELOW = {
  "read-your-writes": [],
  "monotonic-reads": [],
  "monotonic-writes": [],
  "writes-follow-reads": [],
  PRAM: ["read-your-writes", "monotonic-reads", "monotonic-writes"],
  causal: ["read-your-writes", "monotonic-reads", "monotonic-writes", "writes-follow-reads"],
  "causal-memory": ["PRAM", "causal"],
  "causal-convergence": ["causal"],
  sequential: ["causal-memory", "causal-convergence"],
  [STALENESS]: [],
  [LINEARIZABLE]: ["sequential"],
} as const;

export type Level = keyof typeof BELOW;
export const LEVELS = Object.keys(BELOW) as Level[];

const ALIASES = new Map<string, Level>([
  ...LEVELS.map((level) => [plainName(level), level] as const),
  ["strict-serializable", LINEARIZABLE],
  ["strong-serializable", LINEARIZABLE],
]);

export function implies(level: Level, other: Level): boolean {
  return level === other || (BELOW[level] as readonly Level[]).some((below) => implies(below, other));
}

export function levelNamed(name: string): Level {
  const level = ALIASES.get(plainName(name));
  if (level) return level;
  throw new AlibiError("usage", `a register has no level ${brief(name)}; it has ${LEVELS.toReversed().join(", ")}`);
}

/** A bound on staleness asks for that level. With nothing asked, it is linearizability. */
export function askedLevels({ consistencyModels, maxStaleness }: SessionOptions): Level[] {
  if (consistencyModels?.length === 0) levelNamed("");
  const named = [
    ...(consistencyModels ?? []).map(levelNamed),
    ...(maxStaleness === undefined ? [] : [STALENESS as Level]),
  ];
  return named.length > 0 ? [...new Set(named)] : [LINEARIZABLE];
}

export function strongestOf(levels: readonly Level[]): Level[] {
  return levels.filter((level) => !levels.some((other) => other !== level && implies(other, level)));
}

export function weakestOf(levels: readonly Level[]): Level[] {
  return levels.filter((level) => !levels.some((other) => other !== level && implies(level, other)));
}

/** These levels have an anomaly of their own. `causal` is exactly the four session guarantees together. */
export type NamedLevel = Exclude<Level, "causal" | typeof LINEARIZABLE>;
export const NAMED_LEVELS = LEVELS.filter((level): level is NamedLevel => level !== "causal" && level !== LINEARIZABLE);

export const violationOf = (level: NamedLevel): string => `${level}-violation`;

/** Reads that no write can have answered, which break every level. */
const STRAY_TYPES = ["garbage-read", "G1a", "future-read"] as const;
export type StrayType = (typeof STRAY_TYPES)[number];

export const ANOMALY_TYPES = [...STRAY_TYPES, ...NAMED_LEVELS.map(violationOf)];

export function forbids(level: Level, type: string): boolean {
  const broken = NAMED_LEVELS.find((each) => violationOf(each) === type);
  return broken ? implies(level, broken) : (STRAY_TYPES as readonly string[]).includes(type);
}
