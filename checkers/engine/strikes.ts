/**
 * A nemesis may number its faults, by a `strike` in the value of each of their events. The events of one number are then
 * one fault, however many nodes and acts it took. A `fail` takes it back, and an event `felt` says that clients felt it.
 */

import { FAIL } from "../../histories/history.ts";
import { isMap } from "../../histories/tokens.ts";
import type { Values } from "../../histories/values.ts";
import { type FaultInterval, FELT } from "./faults.ts";

/** `felt` is known only of a numbered fault. */
export interface Strike extends FaultInterval {
  felt?: boolean;
}

/** The faults as they are counted, in the order of their starts. `events` are those of the nemesis. */
export function strikesOf(values: Values, events: Iterable<number>, intervals: readonly FaultInterval[]): Strike[] {
  const { history } = values;
  const byStart = new Map(intervals.map((interval) => [interval.start, interval]));
  const numbered = new Map<number, Strike>();
  const strikes = new Set<Strike>();
  for (const event of events) {
    const at = history.valueAt[event]!;
    const { strike: number, fault } = (isMap(history.tape[at]!) ? values.decode(at) : {}) as Record<string, unknown>;
    const interval = byStart.get(event);
    if (typeof number !== "number") {
      if (interval) strikes.add(interval);
      continue;
    }
    const f = values.name(history.f[event]!);
    const known = numbered.get(number);
    const end = interval?.end ?? event;
    if (history.type[event] === FAIL) strikes.delete(known!);
    else if (known && f === FELT) known.felt = true;
    else if (known) known.end = known.end < 0 || end < 0 ? -1 : Math.max(known.end, end);
    else if (f !== FELT) {
      const name = typeof fault === "string" ? fault : f;
      const strike = { f: name, target: interval?.target ?? "", start: event, end, felt: false };
      numbered.set(number, strike);
      strikes.add(strike);
    }
  }
  return [...strikes];
}
