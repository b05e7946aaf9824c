/** The orders for one daemon's tracker, in a file that it has mapped. native/tracker.h explains the fields. */

import { closeSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";

const FIELDS = [
  "failing",
  "full",
  "delayMs",
  "stall",
  "stalled",
  "writes",
  "syncs",
  "skewMs",
  "skewedReads",
  "consumedMib",
  "recording",
] as const;
type Field = (typeof FIELDS)[number];

/** The values of `failing`. */
export const CALL_KINDS = { write: 1, sync: 2 } as const;
const WIDTH = Int32Array.BYTES_PER_ELEMENT;

export class Control {
  readonly path: string;
  private readonly file: number;

  constructor(path: string) {
    this.path = path;
    this.file = openSync(path, "w+", 0o600);
    ftruncateSync(this.file, WIDTH * FIELDS.length);
  }

  get(field: Field): number {
    const cell = new Int32Array(1);
    readSync(this.file, cell, 0, WIDTH, WIDTH * FIELDS.indexOf(field));
    return cell[0]!;
  }

  set(field: Field, value: number): void {
    writeSync(this.file, Int32Array.of(value), 0, WIDTH, WIDTH * FIELDS.indexOf(field));
  }

  close(): void {
    closeSync(this.file);
  }
}
