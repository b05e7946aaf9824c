/** Which transactional anomalies come along with which, since one bug tends to show as several. */

import { isTransactional, parseType } from "./anomaly-types.ts";

/** The gravest first. */
const CYCLES = ["G0", "G1c", "G-single-item", "G-nonadjacent-item", "G2-item"];
const WITH_RW = CYCLES.slice(2);

/** What the same reads and writes are apt to be as well. No chain in it leads back to its start. */
const BRINGS: Readonly<Record<string, readonly string[]>> = {
  "garbage-read": ["incompatible-order", "internal", "lost-update"],
  G1a: ["dirty-update"],
  "duplicate-elements": ["internal"],
  "incompatible-order": ["internal", "G1b", ...CYCLES],
  G1b: ["internal", ...WITH_RW],
  "lost-update": ["internal", ...WITH_RW],
  "missed-own-write": ["G-single-item"],
  internal: ["G-single-item"],
  ...Object.fromEntries(CYCLES.map((cycle, place) => [cycle, CYCLES.slice(place)])),
};

export function mayExplain(cause: string, symptom: string): boolean {
  if (cause === symptom || !isTransactional(cause) || !isTransactional(symptom)) return false;
  const [from, to] = [parseType(cause), parseType(symptom)];
  return from.order <= to.order && (BRINGS[from.base]?.includes(to.base) ?? false);
}
