/** Which transactional anomalies no later event can take away from the offline report. */

import { type AnomalyType, DATA_ORDER, isCaseOf, parseType, REAL_TIME_ORDER } from "./anomaly-types.ts";
import { exactLevel, forbids, type Level } from "./levels.ts";

/** A read and the writes that it shows are all that these rest on. */
const SELF_CONTAINED = ["duplicate-elements", "G1a", "G1b", "missed-own-write", "internal"];
const G1: AnomalyType = { base: "G1", order: DATA_ORDER };

/**
 * Whether the anomaly is forbidden, and so is whatever it can turn into. Most rest on the order that reads give a key
 * and on who committed. A later read can contradict the first and a later `fail` the second, and the anomaly then
 * gives way to one that read committed forbids. An unwritten value can give way to a cycle through real time.
 */
export function isMonotone(name: string, levels: readonly Level[], named: readonly AnomalyType[]): boolean {
  const type =
    name === "garbage-read" ? { base: name, order: REAL_TIME_ORDER as AnomalyType["order"] } : parseType(name);
  const readCommitted = exactLevel("read-committed", DATA_ORDER);
  const isForbidden = (what: AnomalyType): boolean =>
    levels.some((level) => forbids(level, what)) || named.some((wider) => isCaseOf(what, wider));
  if (SELF_CONTAINED.includes(name)) return isForbidden(type);
  if (isCaseOf(type, G1)) return isForbidden(G1);
  return levels.some((level) => level.implies.has(readCommitted) && forbids(level, type));
}
