/** Interns scalars by their bytes, in typed arrays that workers can share. A `Map` would stop at 2^24 entries. */

import { sharedColumn, withRoom } from "./columns.ts";
import { historyTooLarge } from "./limits.ts";
import { atomToken, FIRST_FREE_ATOM, MAX_INLINE_INTEGER, MAX_PAYLOAD } from "./tokens.ts";

/** A string, as UTF-8. */
export const TEXT = 1;
/** A number, in decimal, spelt one way only: every integer in full, anything else as JavaScript prints it. */
export const NUMBER = 2;
/** A string with a lone surrogate, which UTF-8 cannot hold, as a JSON literal. */
export const ESCAPED_TEXT = 3;

/** Atom `id` has the kind `kinds[id]` and the bytes from `starts[id]` up to `starts[id + 1]`. */
export interface Atoms {
  readonly count: number;
  readonly kinds: Uint8Array;
  readonly starts: Int32Array;
  readonly bytes: Uint8Array;
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function atomText({ starts, bytes }: Atoms, id: number): string {
  return decoder.decode(bytes.subarray(starts[id], starts[id + 1]));
}

export class AtomTable implements Atoms {
  count = FIRST_FREE_ATOM;
  kinds: Uint8Array;
  starts: Int32Array;
  bytes: Uint8Array;
  /** Open addressing. Each slot is a hash and an id; id 0 is never interned, so it marks a free slot. */
  private slots = new Int32Array(2 * 256);
  private scratch = new Uint8Array(256);

  /** Takes over the memory of `spent`, which must not be used again. */
  constructor(spent?: Atoms) {
    this.kinds = spent?.kinds ?? sharedColumn(Uint8Array, 64);
    this.starts = spent?.starts ?? sharedColumn(Int32Array, 65);
    this.bytes = spent?.bytes ?? sharedColumn(Uint8Array, 1024);
  }

  /** The token of the atom that is spelt by `source` from `start` up to `end`. */
  intern(kind: number, source: Uint8Array, start: number, end: number): number {
    let hash = kind;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ source[at]!, 0x01000193);
    hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
    hash ^= hash >>> 13;

    const { slots, starts, bytes } = this;
    const length = end - start;
    for (let slot = (hash << 1) & (slots.length - 1); ; slot = (slot + 2) & (slots.length - 1)) {
      const id = slots[slot + 1]!;
      if (id === 0) return this.add(slot, hash, kind, source, start, length);
      if (slots[slot] !== hash) continue;
      const from = starts[id]!;
      if (starts[id + 1]! - from !== length || this.kinds[id] !== kind) continue;
      let same = 0;
      while (same < length && bytes[from + same] === source[start + same]) same++;
      if (same === length) return atomToken(id);
    }
  }

  string(text: string): number {
    return text.isWellFormed() ? this.internText(TEXT, text) : this.internText(ESCAPED_TEXT, JSON.stringify(text));
  }

  /** 1.0 is 1, and -0 is 0. */
  number(value: number | bigint): number {
    if (typeof value === "number" && !Number.isInteger(value)) return this.internText(NUMBER, String(value));
    if (value >= 0 && value <= MAX_INLINE_INTEGER) return Number(value) | 0;
    return this.internText(NUMBER, BigInt(value).toString());
  }

  /** Interns another table's atoms, and gives the token here for each of its ids. */
  adopt({ count, kinds, starts, bytes }: Atoms): Int32Array {
    const tokens = new Int32Array(count);
    for (let id = 0; id < count; id++) {
      tokens[id] = id < FIRST_FREE_ATOM ? atomToken(id) : this.intern(kinds[id]!, bytes, starts[id]!, starts[id + 1]!);
    }
    return tokens;
  }

  /** The first atoms, as many as are spelt within `maxBytes`. */
  opening(maxBytes: number): Atoms {
    let count = FIRST_FREE_ATOM;
    while (count < this.count && this.starts[count + 1]! <= maxBytes) count++;
    return { ...this.snapshot(), count };
  }

  snapshot(): Atoms {
    return { count: this.count, kinds: this.kinds, starts: this.starts, bytes: this.bytes };
  }

  private internText(kind: number, text: string): number {
    if (this.scratch.length < 3 * text.length) this.scratch = new Uint8Array(3 * text.length);
    return this.intern(kind, this.scratch, 0, encoder.encodeInto(text, this.scratch).written);
  }

  private add(slot: number, hash: number, kind: number, source: Uint8Array, start: number, length: number): number {
    const id = this.count++;
    if (id > MAX_PAYLOAD) throw historyTooLarge();
    const from = this.starts[id]!;
    this.kinds = withRoom(this.kinds, id, id + 1);
    this.starts = withRoom(this.starts, id + 1, id + 2);
    this.bytes = withRoom(this.bytes, from, from + length);
    const { bytes } = this;
    for (let at = 0; at < length; at++) bytes[from + at] = source[start + at]!;
    this.kinds[id] = kind;
    this.starts[id + 1] = from + length;
    this.slots[slot] = hash;
    this.slots[slot + 1] = id;
    if (4 * this.count > this.slots.length) this.doubleSlots();
    return atomToken(id);
  }

  private doubleSlots(): void {
    const old = this.slots;
    const slots = new Int32Array(2 * old.length);
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = (old[from]! << 1) & (slots.length - 1);
      while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1);
      slots[slot] = old[from]!;
      slots[slot + 1] = old[from + 1]!;
    }
    this.slots = slots;
  }
}
