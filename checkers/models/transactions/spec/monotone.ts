/** Which transactional anomalies no later event can take away from the offline report. */

import { type AnomalyType, DATA_ORDER, isCaseOf, parseType, REAL_TIME_ORDER } from "./anomaly-types.ts";
import { exactLevel, forbids, type Level } from "./levels.ts";

/** These rest on one transaction's own steps, so no other write can explain them. */
const WITHIN_ONE = ["missed-own-write", "predicate-mismatch", "internal"];
/** A read and the writes that it shows are all that these rest on. */
const SELF_CONTAINED = ["duplicate-elements", "G1a", "G1b", ...WITHIN_ONE];
const G1: AnomalyType = { base: "G1", order: DATA_ORDER };

/**
 * What a level must forbid to be broken by the anomaly, in a history with a gap. A missing transaction may have written
 * a value that nobody else did or, unless the history is plain, any value again. Only real time rules that out.
 */
export function typeWithGap(name: string, isPlain: boolean): AnomalyType {
  const type = parseType(name);
  const mayBeExplained = isPlain ? name === "garbage-read" : !WITHIN_ONE.includes(name);
  return mayBeExplained ? { ...type, order: REAL_TIME_ORDER } : type;
}

/**
 * Whether the anomaly is forbidden, and so is whatever it can turn into. Most rest on the order that reads give a key
 * and on who committed. A later read can contradict the first and a later `fail` the second, and the anomaly then
 * gives way to one that read committed forbids. An unwritten value can give way to a cycle through real time.
 */
export function isMonotone(name: string, levels: readonly Level[], named: readonly AnomalyType[]): boolean {
  const type = typeWithGap(name, true);
  const readCommitted = exactLevel("read-committed", DATA_ORDER);
  const isForbidden = (what: AnomalyType): boolean =>
    levels.some((level) => forbids(level, what)) || named.some((wider) => isCaseOf(what, wider));
  if (SELF_CONTAINED.includes(name)) return isForbidden(type);
  if (isCaseOf(type, G1)) return isForbidden(G1);
  return levels.some((level) => level.implies.has(readCommitted) && forbids(level, type));
}
