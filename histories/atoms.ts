/** Interns scalars by their bytes, in typed arrays that workers can share. A `Map` would stop at 2^24 entries. */

import { bytesOf, copyInto, sharedColumn, withRoom } from "./columns.ts";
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

const OPENING_BYTES = 4096;
const MAX_EXPECTED_ATOMS = 1 << 17;
const MAX_WORDS = 256;
const MAX_WORD_LENGTH = 16;
const HASHED_AT_ONCE = 64;
/** What was loaded ahead is kept, or the compiler would drop the loads. */
const loaded = new Int32Array(HASHED_AT_ONCE);
const NO_BYTES = new Uint8Array(0);
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function atomText({ starts, bytes }: Atoms, id: number): string {
  return decoder.decode(bytes.subarray(starts[id], starts[id + 1]));
}

/** The first atoms, which are the names that most events use. */
export function openingOf({ count: all, kinds, starts, bytes }: Atoms): Atoms {
  let count = FIRST_FREE_ATOM;
  while (count < all && starts[count + 1]! <= OPENING_BYTES) count++;
  return { count, kinds, starts, bytes };
}

/** By id, the tokens that another table's atoms have here. Those before `from` keep theirs. */
export interface Renaming {
  readonly from: number;
  readonly tokens: Int32Array;
}

/** Spells strings and numbers as atoms. */
export abstract class Interner {
  private scratch = new Uint8Array(256);

  /** The token of the atom that is spelt by `source` from `start` up to `end`. */
  abstract intern(kind: number, source: Uint8Array, start: number, end: number): number;

  string(text: string): number {
    return text.isWellFormed() ? this.internText(TEXT, text) : this.internText(ESCAPED_TEXT, JSON.stringify(text));
  }

  /** 1.0 is 1, and -0 is 0. */
  number(value: number | bigint): number {
    if (typeof value === "number" && !Number.isInteger(value)) return this.internText(NUMBER, String(value));
    if (value >= 0 && value <= MAX_INLINE_INTEGER) return Number(value) | 0;
    return this.internText(NUMBER, BigInt(value).toString());
  }

  private internText(kind: number, text: string): number {
    if (this.scratch.length < 3 * text.length) this.scratch = new Uint8Array(3 * text.length);
    return this.intern(kind, this.scratch, 0, encoder.encodeInto(text, this.scratch).written);
  }
}

export class AtomTable extends Interner implements Atoms {
  count = FIRST_FREE_ATOM;
  kinds: Uint8Array;
  starts: Int32Array;
  bytes: Uint8Array;
  /** Open addressing. Each slot is a hash and an id; id 0 is never interned, so it marks a free slot. */
  private slots = new Int32Array(0);
  /** The atoms from this id on were copied in whole, and get their slots only if a lookup follows. */
  private hashed = 0;
  private readonly expected: number;
  /** Most strings are the names of fields, types and operations, which come early and need be encoded only once. */
  private readonly firstWords = new Map<string, number>();
  /** Views of `bytes` and of the last source, through which atoms are hashed and compared four bytes at a time. */
  private view: DataView;
  private source: Uint8Array = NO_BYTES;
  private sourceView = viewOf(this.source);

  /** Takes over the memory of `spent`, which must not be used again. */
  constructor(spent?: Atoms) {
    super();
    // It is likely to hold about as many again.
    this.expected = Math.min(Math.max(128, spent?.count ?? 0), MAX_EXPECTED_ATOMS);
    this.kinds = spent?.kinds ?? sharedColumn(Uint8Array, 64);
    this.starts = spent?.starts ?? sharedColumn(Int32Array, 65);
    this.bytes = spent?.bytes ?? sharedColumn(Uint8Array, 1024);
    this.view = viewOf(this.bytes);
  }

  intern(kind: number, source: Uint8Array, start: number, end: number): number {
    if (this.hashed < this.count) this.hashTheRest(0);
    if (source !== this.source) {
      this.source = source;
      this.sourceView = viewOf(source);
    }
    return this.internHashed(
      hashOf(kind, this.sourceView, start, end - start),
      kind,
      this.sourceView,
      start,
      end - start,
    );
  }

  override string(text: string): number {
    let token = this.firstWords.get(text);
    if (token !== undefined) return token;
    token = super.string(text);
    if (this.firstWords.size < MAX_WORDS && text.length <= MAX_WORD_LENGTH) this.firstWords.set(text, token);
    return token;
  }

  /** Interns another table's atoms. It gives nothing if they all keep their tokens. */
  adopt(other: Atoms): Renaming | undefined {
    const { count, kinds, starts, bytes } = other;
    if (this.sharesFirst(other, Math.min(count, this.count))) {
      if (count > this.count) this.copyTheRest(other);
      return undefined;
    }
    const tokens = new Int32Array(count);
    const source = viewOf(bytes);
    this.hashTheRest(count);
    let from = count;
    for (let first = FIRST_FREE_ATOM; first < count; first += HASHED_AT_ONCE) {
      const end = Math.min(count, first + HASHED_AT_ONCE);
      // The tokens are hashes at first. A loop that only loads their slots lets the processor wait for many at once.
      for (let id = first; id < end; id++)
        tokens[id] = hashOf(kinds[id]!, source, starts[id]!, starts[id + 1]! - starts[id]!);
      for (let id = first; id < end; id++)
        loaded[id - first] = this.slots[(tokens[id]! << 1) & (this.slots.length - 1)]!;
      for (let id = first; id < end; id++) {
        tokens[id] = this.internHashed(tokens[id]!, kinds[id]!, source, starts[id]!, starts[id + 1]! - starts[id]!);
        if (id < from && tokens[id] !== atomToken(id)) from = id;
      }
    }
    return { from, tokens };
  }

  snapshot(): Atoms {
    return { count: this.count, kinds: this.kinds, starts: this.starts, bytes: this.bytes };
  }

  private sharesFirst(other: Atoms, count: number): boolean {
    const length = this.starts[count]!;
    const isSame = (column: "kinds" | "starts" | "bytes", from: number, to: number): boolean =>
      bytesOf(this[column].subarray(from, to)).equals(bytesOf(other[column].subarray(from, to)));
    return (
      length === other.starts[count] &&
      isSame("starts", FIRST_FREE_ATOM, count) &&
      isSame("kinds", FIRST_FREE_ATOM, count) &&
      isSame("bytes", 0, length)
    );
  }

  private copyTheRest({ count, kinds, starts, bytes }: Atoms): void {
    const first = this.count;
    const [from, to] = [starts[first]!, starts[count]!];
    this.kinds = withRoom(this.kinds, first, count);
    this.starts = withRoom(this.starts, first + 1, count + 1);
    this.bytes = withRoom(this.bytes, from, to);
    this.view = viewOf(this.bytes);
    // `spent` may have been the other table itself.
    if (bytes !== this.bytes) copyInto(this.bytes, from, bytes.subarray(from, to));
    if (kinds !== this.kinds) copyInto(this.kinds, first, kinds.subarray(first, count));
    if (starts !== this.starts) copyInto(this.starts, first, starts.subarray(first, count + 1));
    this.count = count;
  }

  /** It also makes room for `more` atoms. */
  private hashTheRest(more: number): void {
    const { count, kinds, starts, view } = this;
    const needed = 4 * Math.max(count + more, this.expected);
    if (needed > this.slots.length) this.growSlots(2 ** Math.ceil(Math.log2(needed)));
    for (let id = Math.max(this.hashed, FIRST_FREE_ATOM); id < count; id++) {
      place(this.slots, hashOf(kinds[id]!, view, starts[id]!, starts[id + 1]! - starts[id]!), id);
    }
    this.hashed = count;
  }

  private internHashed(hash: number, kind: number, source: DataView, start: number, length: number): number {
    const { slots, starts } = this;
    for (let slot = (hash << 1) & (slots.length - 1); ; slot = (slot + 2) & (slots.length - 1)) {
      const id = slots[slot + 1]!;
      if (id === 0) return this.add(slot, hash, kind, source, start, length);
      if (slots[slot] !== hash) continue;
      const from = starts[id]!;
      if (starts[id + 1]! - from !== length || this.kinds[id] !== kind) continue;
      // Stirring loses nothing, so the hash of up to four bytes is all that they say.
      if (length <= 4 || sameBytes(this.view, from, source, start, length)) return atomToken(id);
    }
  }

  private add(slot: number, hash: number, kind: number, source: DataView, start: number, length: number): number {
    const id = this.count++;
    if (id > MAX_PAYLOAD) throw historyTooLarge();
    const from = this.starts[id]!;
    if (id === this.kinds.length) this.kinds = withRoom(this.kinds, id, id + 1);
    if (id + 1 === this.starts.length) this.starts = withRoom(this.starts, id + 1, id + 2);
    if (from + length > this.bytes.length) {
      this.bytes = withRoom(this.bytes, from, from + length);
      this.view = viewOf(this.bytes);
    }
    const { view } = this;
    let at = 0;
    for (; at + 4 <= length; at += 4) view.setInt32(from + at, source.getInt32(start + at, true), true);
    for (; at < length; at++) view.setUint8(from + at, source.getUint8(start + at));
    this.kinds[id] = kind;
    this.starts[id + 1] = from + length;
    this.slots[slot] = hash;
    this.slots[slot + 1] = id;
    this.hashed = this.count;
    if (4 * this.count > this.slots.length) this.growSlots(2 * this.slots.length);
    return atomToken(id);
  }

  private growSlots(length: number): void {
    const old = this.slots;
    this.slots = new Int32Array(length);
    for (let from = 0; from < old.length; from += 2)
      if (old[from + 1] !== 0) place(this.slots, old[from]!, old[from + 1]!);
  }
}

function place(slots: Int32Array, hash: number, id: number): void {
  let slot = (hash << 1) & (slots.length - 1);
  while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1);
  slots[slot] = hash;
  slots[slot + 1] = id;
}

function viewOf({ buffer, byteOffset, byteLength }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}

function hashOf(kind: number, source: DataView, start: number, length: number): number {
  let hash = kind + 4 * length;
  if (length < 4) for (let at = 0; at < length; at++) hash = (hash << 8) | source.getUint8(start + at);
  else {
    // The last word may overlap the one before it.
    const last = start + length - 4;
    for (let at = start; at < last; at += 4) hash = stir(hash ^ source.getInt32(at, true));
    hash ^= source.getInt32(last, true);
  }
  return stir(stir(hash));
}

function stir(hash: number): number {
  const product = Math.imul(hash, 0x2c1b3c6d);
  return product ^ (product >>> 15);
}

/** `length` is at least 4. */
function sameBytes(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  const last = length - 4;
  for (let at = 0; at < last; at += 4)
    if (a.getInt32(aStart + at, true) !== b.getInt32(bStart + at, true)) return false;
  return a.getInt32(aStart + last, true) === b.getInt32(bStart + last, true);
}
