/**
 * Most events have the same fields, in the same order, as the one before. So the spelling of the name that followed
 * each name is kept, with the punctuation up to its value, and one comparison takes the place of scanning it.
 */

import { codeOf } from "./atoms";
import { payloadOf } from "./tape";

/** An entry has the bytes, then their number, a mask with a bit for each, the name's token and its code. */
const ENTRY_BYTES = 32;
const MAX_LENGTH: usize = 16;
const ENTRIES = 32;
const TABLE = memory.data(ENTRIES * ENTRY_BYTES, 16);

/** Tokens last for one scan. */
export function clearNames(): void {
  memory.fill(TABLE, 0, ENTRIES * ENTRY_BYTES);
}

/** The entry for the field that follows the name with this token. Any other token will do for an event's first. */
export function entryAfter(name: i32): usize {
  return TABLE + (payloadOf(name) & (ENTRIES - 1)) * ENTRY_BYTES;
}

/** How many bytes at `at` spell the entry's name; 0 if they do not. */
export function matchName(entry: usize, at: usize): usize {
  const differing = i8x16.bitmask(i8x16.ne(v128.load(at), v128.load(entry)));
  return (differing & load<i32>(entry, 20)) === 0 ? load<usize>(entry, 16) : 0;
}

export function nameIn(entry: usize): i32 {
  return load<i32>(entry, 24);
}

export function codeIn(entry: usize): i32 {
  return load<i32>(entry, 28);
}

/** The bytes from `start` to `stop` must hold no line end, and must mean the same whatever follows them. */
export function keepName(entry: usize, start: usize, stop: usize, name: i32): void {
  if (stop - start > MAX_LENGTH) return;
  v128.store(entry, v128.load(start));
  store<usize>(entry, stop - start, 16);
  store<i32>(entry, (1 << ((stop - start) as i32)) - 1, 20);
  store<i32>(entry, name, 24);
  store<i32>(entry, codeOf(name), 28);
}
