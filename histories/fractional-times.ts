/**
 * A time with a fraction is nearly always in seconds or milliseconds. Rounded to nanoseconds, such times make operations
 * overlap and take no time, which would pass what they show to be wrong. So no verdict may rest on one.
 */

import { NUMBER } from "./atoms.ts";
import { isScalar } from "./tokens.ts";
import type { Values } from "./values.ts";

export const WHOLE_NANOSECONDS = "times are whole nanoseconds, so convert any other unit and round";

export function hasFraction(values: Values, at: number): boolean {
  const token = values.history.tape[at]!;
  const scalar = isScalar(token) && values.scalar(token);
  return typeof scalar === "number" && scalar % 1 !== 0;
}

/** The first event whose `time` has one, or -1. */
export function firstFractionalTime(values: Values): number {
  const { length, atoms } = values.history;
  if (!atoms.kinds.subarray(0, atoms.count).includes(NUMBER)) return -1;
  for (let event = 0; event < length; event++) if (hasFraction(values, values.fieldAt(event, "time"))) return event;
  return -1;
}
