/** Reads the spellings of `time`. */

import type { Scalar } from "./history.ts";

export interface Time {
  readonly seconds: number;
  readonly nanos: number;
}

/** After an offset, Go and Java print the zone's name, which adds nothing. */
const ISO_DATE =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?:(:\d\d)(?:[.,](\d+))?)? ?(?:UTC|GMT|(?:Z|([+-]\d\d):?(\d\d)?)(?: [a-z]+|\[[\w/+-]+\])?)?$/i;
const BILLION = 1_000_000_000n;

/** Nanoseconds as a number or as digits, or an ISO date, which is in UTC unless it has an offset. */
export function parseTime(value: Scalar): Time | undefined {
  if (typeof value === "bigint") return splitNanos(value);
  if (typeof value === "number") return Number.isFinite(value) ? splitNanos(BigInt(Math.round(value))) : undefined;
  if (typeof value !== "string") return undefined;
  const text = value.trim();
  if (/^-?\d{1,24}$/.test(text)) return splitNanos(BigInt(text));
  const [, day, minute, second = ":00", fraction = "", hours = "+00", minutes = "00"] = ISO_DATE.exec(text) ?? [];
  const millis = day ? Date.parse(`${day}T${minute}${second}${hours}:${minutes}`) : Number.NaN;
  // `Date` takes 30 February for a day in March.
  if (Number.isNaN(millis) || new Date(day!).getUTCDate() !== Number(day!.slice(8))) return undefined;
  return { seconds: millis / 1000, nanos: Number(fraction.padEnd(9, "0").slice(0, 9)) };
}

export function joinNanos(seconds: number, nanos: number): bigint {
  return BigInt(seconds) * BILLION + BigInt(nanos);
}

export function splitNanos(total: bigint): Time | undefined {
  const nanos = ((total % BILLION) + BILLION) % BILLION;
  const seconds = Number((total - nanos) / BILLION);
  return Number.isSafeInteger(seconds) ? { seconds, nanos: Number(nanos) } : undefined;
}
