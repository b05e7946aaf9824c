/** Puts a file's content back as its last sync left it, wholly or in part. */

import { chmodSync, closeSync, fstatSync, ftruncateSync, openSync, readSync, statSync, writeSync } from "node:fs";
import type { Random } from "../../simulator/random.ts";
import type { DataChange, Range } from "./losses.ts";
import { bytesOf, type RawPath } from "./paths.ts";
import { SECTOR, type SyncedState } from "./unsynced-file.ts";

/** `torn` keeps a prefix of what was appended. With `holes`, sectors of that prefix may be lost too. */
export type Extent = "whole" | "torn" | "holes";

interface Sector {
  readonly start: number;
  readonly old: Buffer;
  /** The bytes that differ from the present ones. */
  readonly changed: Range | undefined;
}

interface Remains {
  readonly size: number;
  readonly sectors: readonly Sector[];
}

const OWNER_MAY_WRITE = 0o600;

/** Gives the ranges that were lost, by the kind of change. */
export function takeBackData(
  path: RawPath,
  synced: SyncedState,
  extent: Extent,
  random: Random,
): Map<DataChange, Range[]> {
  const { mode } = statSync(bytesOf(path));
  chmodSync(bytesOf(path), mode | OWNER_MAY_WRITE);
  const file = openSync(bytesOf(path), "r+");
  try {
    chmodSync(bytesOf(path), mode);
    const { size } = fstatSync(file);
    const outcome = (extent !== "whole" && tear(file, size, synced, extent, random)) || whole(file, size, synced);
    const lost = lossesOf(file, size, synced, outcome);
    ftruncateSync(file, outcome.size);
    for (const { start, old } of outcome.sectors)
      writeSync(file, old, 0, Math.min(SECTOR, outcome.size - start), start);
    return lost;
  } finally {
    closeSync(file);
  }
}

function whole(file: number, size: number, synced: SyncedState): Remains {
  const old = synced.size ?? size;
  const restored = synced.resizes.length > 0 ? old : Math.min(old, size);
  const sectors = sectorsOf(file, synced, restored);
  return { size: restored, sectors: sectors.filter(({ start, changed }) => changed || start + SECTOR > size) };
}

/**
 * Resizes stand, since no file system mixes what a truncation freed with what was written after it. Below the size
 * that they leave, each sector is kept or lost by itself. Something is always lost, or there is no outcome.
 */
function tear(file: number, size: number, synced: SyncedState, extent: Extent, random: Random): Remains | undefined {
  if (synced.resizes.some(({ outcome }) => outcome === "unknown")) return undefined;
  let [base, lowest] = [synced.size ?? size, Infinity];
  for (const { from, to } of synced.resizes) {
    if (to > from) base = to;
    else [base, lowest] = [Math.min(base, to), Math.min(lowest, to)];
  }
  base = Math.min(base, size);
  const changed = sectorsOf(file, synced, extent === "holes" ? size : base, lowest).filter(({ changed }) => changed);
  if (size === base && changed.length === 0) return undefined;
  const [first, last] = [Math.floor(base / SECTOR), Math.ceil(size / SECTOR)];
  for (;;) {
    const end = Math.min(size, Math.max(base, SECTOR * random.between(first, last)));
    // A sector that holds the old end stands or falls with the growth of the file.
    const isLost = ({ start }: Sector): boolean =>
      start < base && base < start + SECTOR && size > base ? end === base : start < end && random.chance(0.5);
    const sectors = changed.filter(isLost);
    if (end < size || sectors.length > 0) return { size: end, sectors };
  }
}

/** Those with unsynced changes that start below `end`. From `zerosFrom` on, they are taken to have been empty. */
function sectorsOf(file: number, { images }: SyncedState, end: number, zerosFrom = Infinity): Sector[] {
  const numbers = [...images.keys()].filter((sector) => sector * SECTOR < end).sort((a, b) => a - b);
  const now = Buffer.alloc(SECTOR);
  return numbers.map((sector) => {
    const start = sector * SECTOR;
    const old = Buffer.alloc(SECTOR);
    old.set(images.get(sector)!.subarray(0, Math.max(0, zerosFrom - start)));
    let [from, to] = [0, readSync(file, now, 0, Math.min(SECTOR, end - start), start)];
    while (from < to && now[from] === old[from]) from++;
    while (from < to && now[to - 1] === old[to - 1]) to--;
    return { start, old, changed: from < to ? [start + from, start + to] : undefined };
  });
}

function lossesOf(file: number, size: number, synced: SyncedState, outcome: Remains): Map<DataChange, Range[]> {
  const written = rangesOf(outcome.sectors);
  const lost = new Map<DataChange, Range[]>([["write", written]]);
  if (outcome.size > size) lost.set("truncation", [[size, outcome.size]]);
  if (outcome.size >= size) return lost;
  if (synced.resizes.some(({ from, to }) => to > Math.max(from, outcome.size))) {
    // Most of that room may never have been written.
    return lost.set("write", rangesOf(sectorsOf(file, synced, size))).set("extension", [[outcome.size, size]]);
  }
  written.push([written.at(-1)?.[1] === outcome.size ? written.pop()![0] : outcome.size, size]);
  return lost;
}

/** Changes in neighbouring sectors make one range. */
function rangesOf(sectors: readonly Sector[]): Range[] {
  const ranges: Range[] = [];
  for (const { start, changed } of sectors) {
    if (!changed) continue;
    const joins = ranges.length > 0 && ranges.at(-1)![1] > start - SECTOR;
    ranges.push([joins ? ranges.pop()![0] : changed[0], changed[1]]);
  }
  return ranges;
}
