/**
 * Decides a register whose values are each written once, in O(n log n) at any concurrency (Gibbons and Korach,
 * "Testing shared memories", 1997). Every read then names its write, and every cas its place: right after the reads of
 * the value that it expects. A write and all that hangs on it form a zone, which nothing else may interrupt.
 */

import { INFO } from "../../../../histories/history.ts";
import { groupBy } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { sortedBy } from "../../../graph/sorted.ts";
import type { Call, Decision } from "../spec/spec.ts";
import { NEVER } from "./layer.ts";

/** A read needs the value that it leaves, and a write needs nothing. Values are compared with `===`. */
export interface Transition {
  readonly needs: unknown;
  readonly leaves: unknown;
}

type TransitionOf<Op> = (call: Call<Op>) => Transition | undefined;

// A version is one value and all that is known of it: this many cells of a table, named by the index of the first.
const CELLS = 9;
const WRITE_START = 0;
const WRITE_END = 1;
/** The version that its cas expected, and the one whose cas replaced it. */
const PREVIOUS = 2;
const NEXT = 3;
const FIRST_READ_END = 4;
const LAST_READ_START = 5;
const LAST_READ_END = 6;
/** 1 if it was certainly written: that was acknowledged, or something certain depends on it. */
const CERTAIN = 7;
/** Its place in the order of the values. */
const RANK = 8;

const NONE = -1;
const INITIAL = 0;
const BLANK = [NONE, NEVER, NONE, NONE, NEVER, NONE, NONE, 0, NONE];
/** Half of what a `Map` can hold. */
const MAX_VERSIONS = 2 ** 23;

interface Zone {
  readonly first: number;
  readonly firstEnd: number;
  /** The start and the end of the operation that began last. */
  readonly lastStart: number;
  readonly lastEnd: number;
}

class Versions {
  table = new Int32Array(16 * CELLS);
  readonly byValue = new Map<unknown, number>();
  /** A guess at the first event that shows a violation; infinite while none is known. */
  near = Number.POSITIVE_INFINITY;

  get end(): number {
    return this.byValue.size * CELLS;
  }

  of(value: unknown): number {
    const known = this.byValue.get(value);
    if (known !== undefined) return known;
    const version = this.end;
    if (version === this.table.length) {
      const larger = new Int32Array(2 * version);
      larger.set(this.table);
      this.table = larger;
    }
    for (let cell = 0; cell < CELLS; cell++) this.table[version + cell] = BLANK[cell]!;
    this.byValue.set(value, version);
    return version;
  }

  firstEnd(version: number): number {
    return Math.min(this.table[version + WRITE_END]!, this.table[version + FIRST_READ_END]!);
  }

  blame(event: number): void {
    this.near = Math.min(this.near, event);
  }
}

/** Undefined if a value is written twice. A call with no transition is left out. */
export function decideByZones<Op>(
  initial: unknown,
  calls: () => Iterable<Call<Op>>,
  transitionOf: TransitionOf<Op>,
): Decision<Op> | undefined {
  const versions = new Versions();
  versions.of(initial);
  if (!noteAll(versions, calls(), transitionOf)) return undefined;
  linkCertainVersions(versions);
  const ranks = rankVersions(versions, sortedZones(versions));
  blameUnranked(versions);
  if (versions.near < Number.POSITIVE_INFINITY) return { linearizable: false, near: versions.near };
  return { linearizable: true, order: () => inOrder(versions, ranks, calls(), transitionOf) };
}

function noteAll<Op>(versions: Versions, calls: Iterable<Call<Op>>, transitionOf: TransitionOf<Op>): boolean {
  for (const call of calls) {
    const transition = transitionOf(call);
    if (transition && !note(versions, call, transition)) return false;
  }
  return true;
}

/** If one zone must precede another and not also follow it, its midpoint is the earlier. */
function sortedZones(versions: Versions): Zone[] {
  const { table, end } = versions;
  const zones: Zone[] = [];
  for (let version = INITIAL + CELLS; version < end; version += CELLS) {
    const isWrite = table[version + WRITE_START] !== NONE && table[version + PREVIOUS] === NONE;
    if (isWrite && table[version + CERTAIN]) zones.push(zoneFrom(versions, version));
  }
  // The initial value was there before any event.
  return [zoneFrom(versions, INITIAL), ...sortedBy(zones, ({ firstEnd, lastStart }) => firstEnd + lastStart)];
}

/** Returns how many versions have a place in the order. */
function rankVersions(versions: Versions, zones: readonly Zone[]): number {
  const { table } = versions;
  let latest = zones[0]!;
  let ranks = 0;
  for (let i = 0; i < zones.length; i++) {
    const zone = zones[i]!;
    if (zone !== latest && zone.firstEnd < latest.lastStart) versions.blame(Math.max(latest.lastEnd, zone.lastEnd));
    if (zone.lastStart > latest.lastStart) latest = zone;
    for (let version = zone.first; version !== NONE; version = table[version + NEXT]!) table[version + RANK] = ranks++;
  }
  return ranks;
}

/** What is left hangs on a value that nothing wrote, or on a ring of cas operations. */
function blameUnranked(versions: Versions): void {
  const { table, end } = versions;
  for (let version = 0; version < end; version += CELLS) {
    if (table[version + CERTAIN] && table[version + RANK] === NONE) versions.blame(versions.firstEnd(version));
  }
}

/** Each value has a place for its write, and then one for its reads. */
function inOrder<Op>(
  versions: Versions,
  ranks: number,
  calls: Iterable<Call<Op>>,
  transitionOf: TransitionOf<Op>,
): Call<Op>[] {
  const placed: Call<Op>[] = [];
  const places = new IntList();
  for (const call of calls) {
    const transition = transitionOf(call);
    if (!transition) continue;
    const { needs, leaves } = transition;
    if (needs === leaves && call.outcome === INFO) continue;
    const rank = versions.table[versions.of(leaves) + RANK]!;
    if (rank === NONE) continue;
    placed.push(call);
    places.push(2 * rank + (needs === leaves ? 1 : 0));
  }
  const { members } = groupBy(places.view(), 2 * ranks);
  return placed.map((_, i) => placed[members[i]!]!);
}

/** It returns false if the operation writes a value that is not new. */
function note(versions: Versions, { start, end, outcome }: Call<unknown>, { needs, leaves }: Transition): boolean {
  if (needs === leaves && outcome === INFO) return true;
  const previous = needs === undefined || needs === leaves ? NONE : versions.of(needs);
  const version = versions.of(leaves);
  const { table } = versions;
  if (needs === leaves) {
    table[version + FIRST_READ_END] = Math.min(table[version + FIRST_READ_END]!, end);
    table[version + LAST_READ_START] = start;
    table[version + LAST_READ_END] = end;
  } else {
    if (version === INITIAL || table[version + WRITE_START] !== NONE) return false;
    table[version + WRITE_START] = start;
    table[version + WRITE_END] = outcome === INFO ? NEVER : end;
    table[version + PREVIOUS] = previous;
  }
  return versions.byValue.size < MAX_VERSIONS;
}

/** An uncertain write that nothing depends on may as well not have happened, so it is left out of the chains. */
function linkCertainVersions(versions: Versions): void {
  const { table, end } = versions;
  for (let start = 0; start < end; start += CELLS) {
    if (versions.firstEnd(start) === NEVER) continue;
    for (let version = start; version !== NONE && !table[version + CERTAIN]; version = table[version + PREVIOUS]!) {
      table[version + CERTAIN] = 1;
      const previous = table[version + PREVIOUS]!;
      if (previous === NONE) break;
      const rival = table[previous + NEXT]!;
      if (rival === NONE) table[previous + NEXT] = version;
      else versions.blame(Math.max(versions.firstEnd(rival), versions.firstEnd(version)));
    }
  }
}

/** Walks a chain of versions, in which nothing may end before something earlier in the chain began. */
function zoneFrom(versions: Versions, first: number): Zone {
  const { table } = versions;
  let firstEnd = NEVER;
  let lastStart = NONE;
  let lastEnd = NONE;
  for (let version = first; version !== NONE; version = table[version + NEXT]!) {
    if (versions.firstEnd(version) < lastStart) versions.blame(lastEnd);
    if (table[version + FIRST_READ_END]! < table[version + WRITE_START]!)
      versions.blame(table[version + FIRST_READ_END]!);
    const readIsLater = table[version + LAST_READ_START]! > table[version + WRITE_START]!;
    const start = table[version + (readIsLater ? LAST_READ_START : WRITE_START)]!;
    if (start > lastStart) {
      lastStart = start;
      lastEnd = table[version + (readIsLater ? LAST_READ_END : WRITE_END)]!;
    }
    firstEnd = Math.min(firstEnd, versions.firstEnd(version));
  }
  return { first, firstEnd, lastStart, lastEnd };
}
