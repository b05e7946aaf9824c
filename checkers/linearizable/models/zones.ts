/**
 * Decides a register whose values are each written once, in O(n log n) at any concurrency (Gibbons and Korach,
 * "Testing shared memories", 1997). Every read then names its write, and every cas its place: right after the reads of
 * the value that it expects. A write and all that hangs on it form a zone, which nothing else may interrupt.
 */

import { INFO } from "../../../histories/history.ts";
import { NEVER } from "../layer.ts";
import type { Call, Decision } from "../model.ts";
import type { Cell } from "./cells.ts";
import type { RegisterOp } from "./register.ts";

type RegisterCall = Call<RegisterOp>;

interface Version {
  /** Undefined for the initial value, and for one that nothing wrote. */
  writer: RegisterCall | undefined;
  /** In order of `start`. */
  readonly reads: RegisterCall[];
  /** What the cas that replaced it wrote. */
  next: Version | undefined;
  /** It was certainly written: that was acknowledged, or something certain depends on it. */
  certain: boolean;
  placed: boolean;
}

interface Zone {
  readonly first: Version;
  readonly firstEnd: number;
  /** The operation that began last. */
  readonly latest: RegisterCall | undefined;
  readonly lastStart: number;
}

/** Half of what a `Map` can hold. */
const MAX_VERSIONS = 2 ** 23;

/** Undefined if a value is written twice. */
export function decideByZones(initial: Cell, calls: Iterable<RegisterCall>): Decision<RegisterOp> | undefined {
  const origin = newVersion();
  origin.certain = true;
  const versions = new Map<Cell, Version>([[initial, origin]]);
  const versionOf = (value: Cell): Version => {
    let version = versions.get(value);
    if (!version) {
      version = newVersion();
      versions.set(value, version);
    }
    return version;
  };
  for (const call of calls) {
    const { needs, leaves } = call.op;
    if (needs === leaves && call.outcome === INFO) continue;
    const version = versionOf(leaves);
    if (needs === leaves) version.reads.push(call);
    else if (version.writer || version === origin || versions.size > MAX_VERSIONS) return undefined;
    else version.writer = call;
  }

  let near = Number.POSITIVE_INFINITY;
  const blame = (event: number): void => {
    near = Math.min(near, event);
  };
  // An uncertain write that nothing depends on may as well not have happened.
  for (const start of versions.values()) {
    if (start.reads.length === 0 && (!start.writer || start.writer.outcome === INFO)) continue;
    for (let version = start; !version.certain; ) {
      version.certain = true;
      const expected = version.writer?.op.needs;
      if (expected === undefined) break;
      const previous = versionOf(expected);
      if (previous.next) blame(Math.max(firstEndOf(previous.next), firstEndOf(version)));
      else previous.next = version;
      version = previous;
    }
  }

  const zones: Zone[] = [];
  for (const version of versions.values()) {
    const startsZone = version === origin || (version.writer && version.writer.op.needs === undefined);
    if (version.certain && startsZone) zones.push(zoneFrom(version, version === origin, blame));
  }
  // What is left hangs on a value that nothing wrote, or on a ring of cas operations.
  for (const version of versions.values()) if (version.certain && !version.placed) blame(firstEndOf(version));

  // If one zone must precede another and not also follow it, its midpoint is the earlier.
  zones.sort((a, b) => a.firstEnd + a.lastStart - (b.firstEnd + b.lastStart));
  let latest = zones[0]!;
  for (const zone of zones.slice(1)) {
    if (zone.firstEnd < latest.lastStart) blame(endOf(latest.latest!));
    if (zone.lastStart > latest.lastStart) latest = zone;
  }
  if (near < Number.POSITIVE_INFINITY) return { linearizable: false, near };
  return { linearizable: true, order: () => orderOf(zones) };
}

function newVersion(): Version {
  return { writer: undefined, reads: [], next: undefined, certain: false, placed: false };
}

/** Walks a chain of versions, in which nothing may end before something earlier in the chain began. */
function zoneFrom(first: Version, isInitial: boolean, blame: (event: number) => void): Zone {
  // The initial value was there before any event, which also sorts its zone first.
  let firstEnd = isInitial ? -2 * NEVER : NEVER;
  let latest: RegisterCall | undefined;
  for (let version: Version | undefined = first; version; version = version.next) {
    const { writer, reads } = version;
    version.placed = true;
    if (writer && latest && endOf(writer) < latest.start) blame(endOf(latest));
    if (writer && (!latest || writer.start > latest.start)) latest = writer;
    for (const read of reads)
      if (latest && read.end < latest.start) blame(latest === writer ? read.end : endOf(latest));
    const lastRead = reads.at(-1);
    if (lastRead && (!latest || lastRead.start > latest.start)) latest = lastRead;
    firstEnd = Math.min(firstEnd, firstEndOf(version));
  }
  return { first, firstEnd, latest, lastStart: latest?.start ?? -1 };
}

function orderOf(zones: readonly Zone[]): RegisterCall[] {
  const order: RegisterCall[] = [];
  for (const { first } of zones) {
    for (let version: Version | undefined = first; version; version = version.next) {
      if (version.writer) order.push(version.writer);
      for (const read of version.reads) order.push(read);
    }
  }
  return order;
}

function firstEndOf({ writer, reads }: Version): number {
  let end = writer ? endOf(writer) : NEVER;
  for (const read of reads) end = Math.min(end, read.end);
  return end;
}

function endOf({ end }: RegisterCall): number {
  return end < 0 ? NEVER : end;
}
