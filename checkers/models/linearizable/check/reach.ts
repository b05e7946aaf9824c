/** The calls that a proof may take in. Most proofs need only those near the named ones, so the rest are parsed on demand. */

import { sortedBy } from "../../../graph/sorted.ts";
import { type Call, type Calls, eventOf } from "../spec/spec.ts";

/** How many operations back a proof is sought, unless an earlier one is named. */
const REACH = 20_000;
/** So many before the first that is named are held from the start. */
const NEAR = 500;

export interface KeyCalls<Op> {
  readonly calls: Calls<Op>;
  callsBackwards(): Iterable<Call<Op>>;
}

/** For a list in order of `start`. */
export function keyCallsOf<Op>(calls: readonly Call<Op>[]): KeyCalls<Op> {
  return { calls: (event = -1) => lastingUntil(calls, event), callsBackwards: () => calls.toReversed() };
}

export function earliestStart(calls: Iterable<Call<unknown>>): number {
  return [...calls].reduce((least, { start, end }) => (end < 0 ? least : Math.min(least, start)), Infinity);
}

/** It gives each call as the same object every time, and its lists are in order of `start`. */
export class Reach<Op> {
  /** The calls that have one of the given events. */
  readonly named: readonly Call<Op>[];
  /** No call is out of reach. */
  readonly isAll: boolean;
  private readonly source: KeyCalls<Op>;
  /** A call that ended before this event is out of reach. */
  private readonly horizon: number;
  /** The calls that had not ended before the event `heldFrom`. */
  private held: readonly Call<Op>[];
  private heldFrom: number;
  private byLatest: readonly Call<Op>[] | undefined;

  constructor(source: KeyCalls<Op>, given: ReadonlySet<number>) {
    const firstGiven = [...given].reduce((least, event) => Math.min(least, event), Infinity);
    const { near, far } = lookBack(source.callsBackwards(), firstGiven);
    this.source = source;
    this.heldFrom = Math.min(near, firstGiven);
    this.held = [...source.calls(this.heldFrom)];
    this.named = this.held.filter(({ start, end }) => given.has(start) || given.has(end));
    this.horizon = Math.min(far, earliestStart(this.named));
    this.isAll = !endsBefore(source.calls(), this.horizon);
  }

  /** As `Calls` has them. */
  since(event: number): Call<Op>[] {
    if (event < this.heldFrom) this.holdAll();
    return lastingUntil(this.held, Math.max(event, this.horizon));
  }

  /** The last to begin among those that pass. */
  findLast(passes: (call: Call<Op>) => boolean): Call<Op> | undefined {
    const found = this.since(this.heldFrom).findLast(passes);
    return found && found.start >= this.heldFrom ? found : this.since(-1).findLast(passes);
  }

  /** By `eventOf`. */
  *latestFirst(): Generator<Call<Op>> {
    const { heldFrom } = this;
    const near = this.sorted();
    for (let at = near.length - 1; at >= 0 && eventOf(near[at]!) >= heldFrom; at--) yield near[at]!;
    this.holdAll();
    const all = this.sorted();
    for (let at = all.length - 1; at >= 0; at--) if (eventOf(all[at]!) < heldFrom) yield all[at]!;
  }

  private sorted(): readonly Call<Op>[] {
    this.byLatest ??= sortedBy(this.since(this.heldFrom), eventOf);
    return this.byLatest;
  }

  private holdAll(): void {
    if (this.heldFrom <= this.horizon) return;
    const known = new Map(this.held.map((call) => [call.operation, call]));
    this.held = Array.from(this.source.calls(this.horizon), (call) => known.get(call.operation) ?? call);
    this.heldFrom = this.horizon;
    this.byLatest = undefined;
  }
}

/** The starts of the calls that are `NEAR` before an event, and `REACH` before the end; -1 where there are too few. */
function lookBack(backwards: Iterable<Call<unknown>>, event: number): { near: number; far: number } {
  let near = -1;
  let count = 0;
  let past = 0;
  for (const { start } of backwards) {
    if (start < event && ++past === NEAR) near = start;
    if (++count === REACH) return { near: Math.max(near, start), far: start };
  }
  return { near, far: -1 };
}

function lastingUntil<Op>(calls: readonly Call<Op>[], event: number): Call<Op>[] {
  return calls.filter(({ end }) => end < 0 || end >= event);
}

function endsBefore(calls: Iterable<Call<unknown>>, event: number): boolean {
  for (const { start, end } of calls) {
    if (start >= event) break;
    if (end >= 0 && end < event) return true;
  }
  return false;
}
