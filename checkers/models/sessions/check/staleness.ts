/**
 * Bounded staleness, or Δ-atomicity (Golab, Li and Shah, 2011): the history would be linearizable if every read had begun
 * that much earlier. With unique values, two of a key conflict if each had been written before the other's last access began.
 * Times are closed intervals, so equal ones overlap.
 */

import { type History, nanosBetween } from "../../../../histories/history.ts";
import type { Operations } from "../../../../histories/operations.ts";
import type { Judgement } from "../../../engine/model.ts";
import { durationText } from "../../../engine/service-level-options.ts";
import { INITIAL, type Trace, WRITE } from "../spec/trace.ts";
import type { Test } from "./order.ts";

/** A value. Each time has the access that gives it. */
interface Zone {
  readonly write: number;
  readonly written: number;
  firstEnd: number;
  firstEnder: number;
  lastRead: number;
  lastReader: number;
}

export class Staleness {
  private readonly history: History;
  private readonly call: Int32Array;

  constructor(history: History, { call }: Operations) {
    this.history = history;
    this.call = call;
  }

  /** The first event that the trace needs the time of and that has none, if any. */
  untimedEvent({ operation, end }: Trace): number | undefined {
    const lacks = (event: number): boolean => event >= 0 && this.history.nanos[event]! < 0;
    return operation.map((each) => this.call[each]!).find(lacks) ?? end.find(lacks);
  }

  test(bound: number): Test {
    return (trace) => {
      for (const zones of this.zonesOf(trace)) {
        const found = conflictIn(zones, bound);
        if (found) return found;
      }
      return undefined;
    };
  }

  /** In nanoseconds. It is infinite if a read ended before its write began. */
  smallestBound(trace: Trace, atLeast = 0): number {
    let bound = atLeast;
    for (const zones of this.zonesOf(trace)) {
      if (!conflictIn(zones, bound)) continue;
      if (conflictIn(zones, Infinity)) return Infinity;
      let low = bound;
      for (bound = 2 * bound + 1; conflictIn(zones, bound); bound *= 4) low = bound;
      // Past 2^53 nanoseconds there may be no number between the two.
      for (
        let middle = Math.floor((low + bound) / 2);
        low < middle && middle < bound;
        middle = Math.floor((low + bound) / 2)
      ) {
        if (conflictIn(zones, middle)) low = middle;
        else bound = middle;
      }
    }
    return bound;
  }

  /** By key, with the initial value first and the rest by first end. Times count from the first access. */
  zonesOf({ count, keyCount, operation, key, source, end }: Trace): Zone[][] {
    const timeOf = (event: number): number =>
      event < 0 ? Infinity : nanosBetween(this.history, this.call[operation[0]!]!, event);
    const zone = (write: number, written: number, firstEnd: number): Zone => ({
      write,
      written,
      firstEnd,
      firstEnder: write,
      lastRead: -Infinity,
      lastReader: -1,
    });
    const byKey = Array.from({ length: keyCount }, () => [zone(INITIAL, -Infinity, -Infinity)]);
    const place = new Int32Array(count);
    for (let access = 0; access < count; access++) {
      if (source[access] !== WRITE) continue;
      place[access] =
        byKey[key[access]!]!.push(zone(access, timeOf(this.call[operation[access]!]!), timeOf(end[access]!))) - 1;
    }
    for (let access = 0; access < count; access++) {
      if (source[access] === WRITE) continue;
      const own = byKey[key[access]!]![source[access] === INITIAL ? 0 : place[source[access]!]!]!;
      const [from, until] = [timeOf(this.call[operation[access]!]!), timeOf(end[access]!)];
      if (until < own.firstEnd) [own.firstEnd, own.firstEnder] = [until, access];
      if (from > own.lastRead) [own.lastRead, own.lastReader] = [from, access];
    }
    return byKey.map(([initial, ...rest]) => [
      initial!,
      ...rest.sort((a, b) => (a.firstEnd < b.firstEnd ? -1 : Number(a.firstEnd > b.firstEnd))),
    ]);
  }
}

export function lastStartOf({ written, lastRead }: Zone, bound: number): number {
  return Math.max(written, lastRead - bound);
}

/** What a report says of the smallest bound, if there is one. */
export function boundNotes(bound: number): Pick<Judgement, "warnings" | "coverage"> {
  if (bound === Infinity) return {};
  return {
    warnings: [`the smallest bound on staleness that this history keeps is ${durationText(bound)}`],
    coverage: { stalenessNanos: bound },
  };
}

/** `zones` are by first end, so those that must precede one are a prefix, in which only the latest start matters. */
function conflictIn(zones: readonly Zone[], bound: number): number[] | undefined {
  const lastStart = (zone: Zone): number => lastStartOf(zone, bound);
  const latest = new Int32Array(zones.length);
  for (let i = 1; i < zones.length; i++) {
    const zone = zones[i]!;
    if (zone.firstEnd < zone.written) return [zone.write, zone.firstEnder];
    const start = lastStart(zone);
    let [low, high] = [1, i];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (zones[middle]!.firstEnd < start) low = middle + 1;
      else high = middle;
    }
    const rival = zones[latest[low - 1]!]!;
    if (zone.firstEnd < lastStart(rival)) {
      return [rival, zone]
        .flatMap(({ write, firstEnder, lastReader }) => [write, firstEnder, lastReader])
        .filter((access) => access >= 0);
    }
    latest[i] = start > lastStart(zones[latest[i - 1]!]!) ? i : latest[i - 1]!;
  }
  return undefined;
}
