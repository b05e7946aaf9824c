/** Tells an operation's events from the others, as `pairOperations` does. */

import type { Values } from "../../../histories/values.ts";

export const CLIENT = 0;
export const FAULT = 1;
export const GAP = 2;

export function roleOf(values: Values, event: number): typeof CLIENT | typeof FAULT | typeof GAP {
  const { process, f } = values.history;
  const name = values.name(process[event]!);
  if (name === "nemesis") return FAULT;
  return name === "recorder" && values.name(f[event]!) === "gap" ? GAP : CLIENT;
}

/** A gap's own time says nothing: what is missing may have begun at any time after the event before it. */
export function isTimed(values: Values, event: number): boolean {
  return values.history.nanos[event]! >= 0 && roleOf(values, event) !== GAP;
}
