/**
 * Fits the `cas` operations that did not match into a legal order of the rest, on a register whose values are each
 * written once. It makes every write as late as it can, and brings one forward only where a mismatch would otherwise
 * see nothing but the value that it expected. Which one is a guess, so finding no order proves nothing.
 */

import { addTo } from "../../../graph/groups.ts";
import type { Cell } from "./cells.ts";
import type { RegisterOp } from "./register.ts";
import type { Call } from "./spec.ts";

type RegisterCall = Call<RegisterOp>;

interface Version {
  readonly value: Cell;
  readonly write: RegisterCall | undefined;
  readonly block: Block;
  readonly reads: RegisterCall[];
  /** The first end of its write and reads, and the last start. */
  firstEnd: number;
  lastStart: number;
  /** What a `cas` replaced it with. */
  next: Version | undefined;
  /** It was written just before this event. */
  since: number | undefined;
}

/** A blind write and the versions that follow from it, which nothing else may interrupt. */
interface Block {
  first: Version | undefined;
  firstEnd: number;
  lastStart: number;
}

/** How many of the blocks that are due soonest are considered for bringing forward. */
const CANDIDATES = 256;

export const isMismatch = ({ op }: RegisterCall): boolean => op.f === "mismatch";

/** `order` is legal, and lacks only the mismatches of `calls` and some of the uncertain ones. */
export function withMismatches(
  initial: Cell,
  order: readonly RegisterCall[],
  calls: readonly RegisterCall[],
): RegisterCall[] | undefined {
  const versions = versionsOf(initial, order);
  const written = new Set(versions.map(({ value }) => value));
  const spares = calls.filter(({ op, end }) => end < 0 && op.needs !== op.leaves && !written.has(op.leaves));
  const sweep = new Sweep(versions, spares);
  const due = versions.filter(({ firstEnd }) => firstEnd < Infinity).sort((a, b) => b.firstEnd - a.firstEnd);
  const writeUpTo = (event: number): void => {
    while (due.length > 0 && due.at(-1)!.firstEnd < event) sweep.reach(due.pop()!);
  };
  for (const mismatch of calls.filter(isMismatch).sort((a, b) => a.end - b.end)) {
    writeUpTo(mismatch.end);
    sweep.place(mismatch);
    if (!sweep.isLegal) return undefined;
  }
  writeUpTo(Infinity);
  if (!sweep.isLegal) return undefined;
  return sweep.placed.flatMap(({ write, reads }) => [...(write ? [write] : []), ...reads.sort(byStart)]);
}

const byStart = (a: RegisterCall, b: RegisterCall): number => a.start - b.start;

function newVersion(value: Cell, write: RegisterCall | undefined, previous?: Version): Version {
  const block = previous?.block ?? { first: undefined, firstEnd: Infinity, lastStart: -1 };
  const version = {
    value,
    write,
    block,
    reads: [],
    firstEnd: Infinity,
    lastStart: -1,
    next: undefined,
    since: undefined,
  };
  block.first ??= version;
  if (previous) previous.next = version;
  return version;
}

function versionsOf(initial: Cell, order: readonly RegisterCall[]): Version[] {
  const versions = [newVersion(initial, undefined)];
  for (const call of order) {
    const { needs, leaves } = call.op;
    if (needs === leaves) versions.at(-1)!.reads.push(call);
    else versions.push(newVersion(leaves, call, needs === undefined ? undefined : versions.at(-1)));
    const version = versions.at(-1)!;
    for (const span of [version, version.block]) {
      if (call.end >= 0) span.firstEnd = Math.min(span.firstEnd, call.end);
      span.lastStart = Math.max(span.lastStart, call.start);
    }
  }
  return versions;
}

class Sweep {
  readonly placed: Version[];
  /** No write so far comes before its own start, or before that of a read of the value that it replaces. */
  isLegal = true;
  private current: Version;
  /** By `firstEnd`. Those before `entered` have all been begun. */
  private readonly blocks: Block[];
  private entered = 0;
  /** By the value that they need, the uncertain operations that nothing depends on, the earliest last. */
  private readonly spares = new Map<Cell | undefined, RegisterCall[]>();

  constructor(versions: readonly Version[], spares: readonly RegisterCall[]) {
    this.current = versions[0]!;
    this.current.since = -1;
    this.placed = [this.current];
    this.blocks = [...new Set(versions.map(({ block }) => block))].sort((a, b) => a.firstEnd - b.firstEnd);
    for (const call of spares.toReversed()) addTo(this.spares, call.op.needs, call);
  }

  /** Has the version written by its first end. */
  reach(version: Version): void {
    if (version.since !== undefined) return;
    if (version.block !== this.current.block) this.enter(version.block, version.firstEnd);
    while (version.since === undefined) this.write(this.current.next!, version.firstEnd);
  }

  place(mismatch: RegisterCall): void {
    const { op, start, end } = mismatch;
    if (this.current.value === op.needs && this.current.since! < start) this.leave(end);
    this.placed.at(this.current.value === op.needs ? -2 : -1)?.reads.push(mismatch);
  }

  /** A blind write that timed out can serve at any later time, so it is the last resort. */
  private leave(now: number): void {
    const next = this.current.next ?? this.spare(this.current.value, now);
    const block = next ? undefined : this.candidate(now);
    const version = next ?? (block ? undefined : this.spare(undefined, now));
    if (version) this.write(version, now);
    else if (block) this.enter(block, now);
    else this.isLegal = false;
  }

  private spare(needs: Cell | undefined, now: number): Version | undefined {
    const calls = this.spares.get(needs) ?? [];
    const call = (calls.at(-1)?.start ?? now) < now ? calls.pop() : undefined;
    return call && newVersion(call.op.leaves, call);
  }

  /** The block due soonest that can begin now, with all that must precede it. */
  private candidate(now: number): Block | undefined {
    const waiting = this.blocks.slice(this.entered, this.entered + CANDIDATES).filter(isWaiting);
    const fits = (block: Block): boolean =>
      waiting.every((other) => other === block || other.firstEnd > block.lastStart || other.lastStart < now);
    return waiting.find((block) => block.first!.write!.start < now && fits(block));
  }

  private enter(block: Block, now: number): void {
    const { blocks } = this;
    this.finishBlock(now);
    for (let i = this.entered; i < blocks.length && blocks[i]!.firstEnd < block.lastStart; i++) {
      if (blocks[i] === block || !isWaiting(blocks[i]!)) continue;
      this.write(blocks[i]!.first!, now);
      this.finishBlock(now);
    }
    this.write(block.first!, now);
    while (this.entered < blocks.length && !isWaiting(blocks[this.entered]!)) this.entered++;
  }

  private finishBlock(now: number): void {
    while (this.current.next) this.write(this.current.next, now);
  }

  private write(version: Version, now: number): void {
    if (version.write!.start > now || this.current.lastStart > now) this.isLegal = false;
    version.since = now;
    this.current = version;
    this.placed.push(version);
  }
}

const isWaiting = ({ first }: Block): boolean => first!.since === undefined;
