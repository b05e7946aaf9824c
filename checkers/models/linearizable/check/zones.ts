/**
 * Decides a register whose values are each written once, in O(n log n) at any concurrency (Gibbons and Korach,
 * "Testing shared memories", 1997). Every read then names its write, and every cas its place: right after the reads of
 * the value that it expects. A write and all that hangs on it form a zone, which nothing else may interrupt.
 */

import { INFO } from "../../../../histories/history.ts";
import { groupBy } from "../../../graph/groups.ts";
import { grown, IntList } from "../../../graph/int-list.ts";
import { placesInOrder } from "../../../graph/sorted.ts";
import type { Call, Calls, Decision } from "../spec/spec.ts";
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

// A zone is this many cells of a list: its first version, the first event that ends one of its operations, and the start
// and the end of the operation that began last.
const ZONE = 4;
const FIRST = 0;
const FIRST_END = 1;
const LAST_START = 2;
const LAST_END = 3;

/** Values are known here by their numbers, of which the initial one's is 0. */
class Versions {
  table: Int32Array;
  end = 0;
  /** A guess at the first event that shows a violation; infinite while none is known. */
  near = Number.POSITIVE_INFINITY;
  /** By value, where its version ends in the table; 0 until it is met. */
  private ends: Int32Array;

  constructor(expected: number) {
    this.table = new Int32Array(expected * CELLS);
    this.ends = new Int32Array(expected);
    this.of(0);
  }

  of(value: number): number {
    while (value >= this.ends.length) this.ends = grown(this.ends);
    if (this.ends[value] === 0) {
      if (this.end === this.table.length) this.table = grown(this.table);
      for (let cell = 0; cell < CELLS; cell++) this.table[this.end++] = BLANK[cell]!;
      this.ends[value] = this.end;
    }
    return this.ends[value]! - CELLS;
  }

  firstEnd(version: number): number {
    return Math.min(this.table[version + WRITE_END]!, this.table[version + FIRST_READ_END]!);
  }

  blame(event: number): void {
    this.near = Math.min(this.near, event);
  }
}

/** Each decision is undefined if a value is written twice. A call with no transition is left out. */
export class Zones<Op> {
  private readonly transitionOf: TransitionOf<Op>;
  private readonly numbers = new Map<unknown, number>();
  /** For each call with an outcome that `decide` took in: its start, its end, and the values that it needs and leaves. */
  private readonly log = new IntList();

  constructor(initial: unknown, transitionOf: TransitionOf<Op>) {
    this.transitionOf = transitionOf;
    this.numberOf(initial);
  }

  decide(calls: Calls<Op>): Decision<Op> | undefined {
    const versions = new Versions(16);
    return this.noteAll(versions, calls()) ? this.decision(versions, calls) : undefined;
  }

  /** For a prefix of the calls that `decide` has had. It is sound if no transition depends on another call. */
  decidePrefix(limit: number, calls: Calls<Op>): Decision<Op> | undefined {
    const versions = new Versions(this.numbers.size);
    let row = 0;
    for (const call of calls(limit + 1)) {
      row = noteLogged(versions, this.log, row, call.start, limit);
      if (row === NONE || !this.note(versions, call)) return undefined;
    }
    return noteLogged(versions, this.log, row, limit + 1, limit) === NONE ? undefined : this.decision(versions, calls);
  }

  private noteAll(versions: Versions, calls: Iterable<Call<Op>>): boolean {
    for (const call of calls) if (!this.note(versions, call)) return false;
    return true;
  }

  private note(versions: Versions, call: Call<Op>): boolean {
    const transition = this.transitionOf(call);
    if (!transition) return true;
    const { start, end } = call;
    const leaves = this.numberOf(transition.leaves);
    const isRead = transition.needs === transition.leaves;
    const needs = transition.needs === undefined ? NONE : isRead ? leaves : this.numberOf(transition.needs);
    if (call.outcome !== INFO) {
      const { log } = this;
      log.push(start);
      log.push(end);
      log.push(needs);
      log.push(leaves);
    }
    return (
      note(versions, start, call.outcome === INFO ? NEVER : end, needs, leaves) && this.numbers.size < MAX_VERSIONS
    );
  }

  private numberOf(value: unknown): number {
    const number = this.numbers.get(value) ?? this.numbers.size;
    if (number === this.numbers.size) this.numbers.set(value, number);
    return number;
  }

  private decision(versions: Versions, calls: Calls<Op>): Decision<Op> {
    const certain = linkCertainVersions(versions);
    const { zones, inOrder } = sortedZones(versions);
    const ranks = rankVersions(versions, zones, inOrder);
    if (ranks < certain) blameUnranked(versions);
    if (versions.near < Number.POSITIVE_INFINITY) return { linearizable: false, near: versions.near };
    const order = (since = -1): Call<Op>[] => {
      const zone = inOrder.findLast((each) => versions.table[zones[ZONE * each + FIRST]! + WRITE_END]! < since);
      const first = zones[ZONE * (zone ?? 0) + FIRST]!;
      // Whatever follows a write ends after that began.
      return this.inOrder(versions, versions.table[first + RANK]!, ranks, calls(versions.table[first + WRITE_START]));
    };
    return { linearizable: true, order };
  }

  /** Each value from `firstRank` on has a place for its write, and then one for its reads. */
  private inOrder(versions: Versions, firstRank: number, ranks: number, calls: Iterable<Call<Op>>): Call<Op>[] {
    const placed: Call<Op>[] = [];
    const places = new IntList();
    for (const call of calls) {
      const transition = this.transitionOf(call);
      if (!transition) continue;
      const { needs, leaves } = transition;
      if (needs === leaves && call.outcome === INFO) continue;
      const rank = versions.table[versions.of(this.numberOf(leaves)) + RANK]!;
      if (rank < firstRank) continue;
      placed.push(call);
      places.push(2 * (rank - firstRank) + (needs === leaves ? 1 : 0));
    }
    const { members } = groupBy(places.view(), 2 * (ranks - firstRank));
    return placed.map((_, i) => placed[members[i]!]!);
  }
}

/** Notes the rows from `first` on that start before an event and end by `limit`. It returns the next, or `NONE` as `note` fails. */
function noteLogged(
  versions: Versions,
  { items, length }: IntList,
  first: number,
  before: number,
  limit: number,
): number {
  let row = first;
  for (; row < length && items[row]! < before; row += 4) {
    if (items[row + 1]! <= limit && !note(versions, items[row]!, items[row + 1]!, items[row + 2]!, items[row + 3]!))
      return NONE;
  }
  return row;
}

/** The zones, and their numbers in order. If one must precede another and not also follow it, its midpoint is the earlier. */
function sortedZones(versions: Versions): { zones: Int32Array; inOrder: Int32Array } {
  const { table, end } = versions;
  const zones = new Int32Array((ZONE * end) / CELLS);
  /** Doubled. The initial value's stays 0, since that was there before any event. */
  const midpoints = new Int32Array(end / CELLS);
  let count = 1;
  fillZone(versions, INITIAL, zones, 0);
  for (let version = INITIAL + CELLS; version < end; version += CELLS) {
    const isWrite = table[version + WRITE_START] !== NONE && table[version + PREVIOUS] === NONE;
    if (!isWrite || !table[version + CERTAIN]) continue;
    midpoints[count] = fillZone(versions, version, zones, ZONE * count);
    count++;
  }
  return { zones, inOrder: placesInOrder(midpoints.subarray(0, count)) };
}

/** Returns how many versions have a place in the order. */
function rankVersions(versions: Versions, zones: Int32Array, inOrder: Int32Array): number {
  const { table } = versions;
  let latest = 0;
  let ranks = 0;
  for (let i = 0; i < inOrder.length; i++) {
    const zone = ZONE * inOrder[i]!;
    if (zone !== latest && zones[zone + FIRST_END]! < zones[latest + LAST_START]!)
      versions.blame(Math.max(zones[latest + LAST_END]!, zones[zone + LAST_END]!));
    if (zones[zone + LAST_START]! > zones[latest + LAST_START]!) latest = zone;
    for (let version = zones[zone + FIRST]!; version !== NONE; version = table[version + NEXT]!)
      table[version + RANK] = ranks++;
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

/** `end` is `NEVER` without an outcome. It returns false if the operation writes a value that is not new. */
function note(versions: Versions, start: number, end: number, needs: number, leaves: number): boolean {
  if (needs === leaves && end === NEVER) return true;
  const previous = needs === NONE || needs === leaves ? NONE : versions.of(needs);
  const version = versions.of(leaves);
  const { table } = versions;
  if (needs === leaves) {
    table[version + FIRST_READ_END] = Math.min(table[version + FIRST_READ_END]!, end);
    table[version + LAST_READ_START] = start;
    table[version + LAST_READ_END] = end;
  } else {
    if (version === INITIAL || table[version + WRITE_START] !== NONE) return false;
    table[version + WRITE_START] = start;
    table[version + WRITE_END] = end;
    table[version + PREVIOUS] = previous;
  }
  return true;
}

/**
 * Returns how many versions are certain. An uncertain write that nothing depends on may as well not have happened, so it
 * is left out of the chains.
 */
function linkCertainVersions(versions: Versions): number {
  const { table, end } = versions;
  table[INITIAL + CERTAIN] = 1;
  let certain = 1;
  for (let start = 0; start < end; start += CELLS) {
    if (versions.firstEnd(start) === NEVER) continue;
    for (let version = start; version !== NONE && !table[version + CERTAIN]; version = table[version + PREVIOUS]!) {
      table[version + CERTAIN] = 1;
      certain++;
      const previous = table[version + PREVIOUS]!;
      if (previous === NONE) break;
      const rival = table[previous + NEXT]!;
      if (rival === NONE) table[previous + NEXT] = version;
      else versions.blame(Math.max(versions.firstEnd(rival), versions.firstEnd(version)));
    }
  }
  return certain;
}

/** Walks a chain of versions, in which nothing may end before something earlier in the chain began. Returns its midpoint. */
function fillZone(versions: Versions, first: number, zones: Int32Array, zone: number): number {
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
  zones[zone + FIRST] = first;
  zones[zone + FIRST_END] = firstEnd;
  zones[zone + LAST_START] = lastStart;
  zones[zone + LAST_END] = lastEnd;
  return firstEnd + lastStart;
}
