/** Which transactional anomalies come along with which, since one bug tends to show as several. */

import { CYCLE_KINDS, isTransactional, parseType } from "./anomaly-types.ts";

const WITH_RW = CYCLE_KINDS.slice(2);

/** What the same reads and writes are apt to be as well. No chain in it leads back to its start. */
const BRINGS: Readonly<Record<string, readonly string[]>> = {
  "garbage-read": ["incompatible-order", "internal", "lost-update"],
  G1a: ["dirty-update"],
  "duplicate-elements": ["internal"],
  "incompatible-order": ["internal", "G1b", ...CYCLE_KINDS],
  G1b: ["internal", ...WITH_RW],
  "lost-update": ["internal", ...WITH_RW],
  "missed-own-write": ["G-single-item"],
  internal: ["G-single-item"],
  ...Object.fromEntries(CYCLE_KINDS.map((cycle, place) => [cycle, CYCLE_KINDS.slice(place)])),
};

export function mayExplain(cause: string, symptom: string): boolean {
  if (cause === symptom || !isTransactional(cause) || !isTransactional(symptom)) return false;
  const [from, to] = [parseType(cause), parseType(symptom)];
  return from.order <= to.order && (BRINGS[from.base]?.includes(to.base) ?? false);
}
