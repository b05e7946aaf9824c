/** Follows the daemons' logs: for lines that trip a wire, and to know later what was written when. */

import { closeSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { concealBytes } from "../secrets/conceal.ts";

export interface LogFile {
  readonly name: string;
  readonly path: string;
  /** Whether a fault has just given its writer a reason to panic. */
  readonly isExcused?: () => boolean;
}

const CHUNK_BYTES = 1 << 20;
const MAX_LINE_LENGTH = 1 << 16;
const MARK_MILLIS = 5000;
const AROUND_MILLIS = 30_000;
const AROUND_BYTES = 4 << 20;

export class FollowedLog {
  readonly name: string;
  private readonly path: string;
  private readonly decoder = new StringDecoder();
  /** How long the file was at some times, in the order of both. */
  private marks: { readonly millis: number; readonly offset: number }[] = [];
  private offset: number;
  private unfinished = "";

  /** What the file holds before `offset` is from before the run. */
  constructor({ name, path }: LogFile, offset = 0) {
    this.name = name;
    this.path = path;
    this.offset = offset;
    this.marks.push({ millis: Number.NEGATIVE_INFINITY, offset });
  }

  /** The lines that have been finished since the last call. */
  *newLines(millis: number): Generator<string> {
    const size = sizeOf(this.path);
    if (size < this.offset) {
      // It was rotated or truncated.
      [this.offset, this.marks] = [0, [{ millis: Number.NEGATIVE_INFINITY, offset: 0 }]];
    }
    if (millis - this.marks.at(-1)!.millis >= MARK_MILLIS) this.marks.push({ millis, offset: size });
    while (this.offset < size) {
      const bytes = readRange(this.path, this.offset, Math.min(size, this.offset + CHUNK_BYTES));
      if (bytes.length === 0) return;
      this.offset += bytes.length;
      const lines = (this.unfinished + this.decoder.write(bytes)).split(/\r?\n/);
      this.unfinished = lines.at(-1)!.length > MAX_LINE_LENGTH ? "" : lines.pop()!;
      yield* lines;
    }
  }

  /** What was written in the half minute on either side of that time, or as much as is of use. */
  around(millis: number): Buffer {
    const size = sizeOf(this.path);
    const before = (time: number): number => this.marks.findLast((mark) => mark.millis <= time)!.offset;
    const after = (time: number): number => this.marks.find((mark) => mark.millis >= time)?.offset ?? size;
    const from = Math.max(before(millis - AROUND_MILLIS), after(millis) - 2 * AROUND_BYTES);
    const to = Math.min(after(millis + AROUND_MILLIS), after(millis) + AROUND_BYTES);
    return concealBytes(readRange(this.path, from, to));
  }
}

export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** The end of a log, for a message. */
export function lastLines(path: string, count = 3): string {
  const size = sizeOf(path);
  const lines = readRange(path, Math.max(0, size - 2000), size).toString();
  return lines.trim().split("\n").slice(-count).join(" | ");
}

export function linesSince(path: string, offset: number): string[] {
  return readRange(path, offset, sizeOf(path)).toString().split("\n");
}

function readRange(path: string, from: number, to: number): Buffer {
  const bytes = Buffer.alloc(Math.max(0, to - from));
  if (bytes.length === 0) return bytes;
  const file = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, from));
  } finally {
    closeSync(file);
  }
}
