/** Memory lasts for one scan, so allocating is moving a pointer, and each scan uses the pages of the one before. */

import { outOfMemory } from "./host";

/** Each block is followed by room for a load or a store of this many bytes. */
export const SLACK: usize = 64;
const PAGE_BITS = 16;
/** Addresses stay positive as JavaScript reads them. */
const MAX_BYTES: u64 = 0x7fff0000;

let free: usize = 0;

export function freeAll(): void {
  free = __heap_base;
}

export function allocate(bytes: usize): usize {
  const start = (free + SLACK - 1) & ~(SLACK - 1);
  if ((start as u64) + bytes + SLACK > MAX_BYTES) outOfMemory();
  free = start + bytes + SLACK;
  const missing = ((free >> PAGE_BITS) as i32) + 1 - memory.size();
  if (missing > 0 && memory.grow(missing) < 0) outOfMemory();
  return start;
}

/** A block of twice the size, with the same content. */
export function doubled(block: usize, bytes: usize): usize {
  const larger = allocate(2 * bytes);
  memory.copy(larger, block, bytes);
  return larger;
}

export function zeroed(bytes: usize): usize {
  const block = allocate(bytes);
  memory.fill(block, 0, bytes);
  return block;
}

/** Sixteen bytes of ones, then sixteen of zeros. */
const MASKS = memory.data<i64>([-1, -1, 0, 0]);

/** The 8 bytes at `offset` in a text of at most 16 bytes, with zeros for those past its end. */
export function wordOf(text: usize, length: usize, offset: usize): u64 {
  return load<u64>(text + offset) & load<u64>(MASKS + 16 - length + offset);
}
