/** The bare words that JSON and EDN spell alike: numbers, `true` and `false`. Digits are read eight at a time. */

import { intern, NUMBER } from "./atoms";
import { closeTime } from "./events";
import { addRareValue, MAX_NUMBER_LENGTH, numberTooLong } from "./host";
import { isByte } from "./strings";
import { FALSE, MAX_INLINE_INTEGER, push, setTop, TRUE, top } from "./tape";

const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const ZEROS: u64 = 0x3030303030303030;
/** The bytes of `true` and `fals`, as little-endian words. */
const TRUE_WORD = 0x65757274;
const FALS_WORD = 0x736c6166;
/** No two decimals with up to this many digits are the same double. */
const EXACT_DIGITS: usize = 15;
/** A `u64` holds any integer of this many digits. */
const MAX_DIGITS: usize = 19;

export function isDigit(byte: i32): bool {
  return ((byte - ZERO) as u32) < 10;
}

/** How many of the 8 bytes at `at` are digits, before the first that is not. */
export function leadingDigits(at: usize): usize {
  const values = load<u64>(at) ^ ZEROS;
  return (ctz<u64>(((values + 0x7676767676767676) | values) & 0x8080808080808080) >> 3) as usize;
}

/** The value of 1 to 8 digits. Each multiplication joins neighbours: digits into pairs, then fours, then the whole. */
export function valueOfDigits(at: usize, count: usize): i32 {
  const digits = (load<u64>(at) ^ ZEROS) << ((64 - 8 * count) as u64);
  const pairs = ((digits * 2561) >> 8) & 0x00ff00ff00ff00ff;
  const fours = ((pairs * 6553601) >> 16) & 0x0000ffff0000ffff;
  return ((fours * 42949672960001) >> 32) as i32;
}

/** Whether that many digits, as `leadingDigits` counted them, are all there are, and have no needless zero. */
export function isSmallInteger(at: usize, count: usize): bool {
  // No branch depends on the count, which the processor cannot foresee.
  return (i32(count - 1 < 7) & (i32(count === 1) | i32(load<u8>(at) !== ZERO))) !== 0;
}

export function hasNeedlessZero(at: usize, count: usize): bool {
  return (i32(count > 1) & i32(load<u8>(at) === ZERO)) !== 0;
}

/** Whether these digits fit a `u64`, and have no needless zero. */
export function isTime(start: usize, stop: usize): bool {
  return stop - start - 1 < MAX_DIGITS && load<u8>(start) !== ZERO;
}

/**
 * Puts on the tape the small integers from `start` on, for as long as each is followed by `separator` and no more, and
 * returns where the next item starts. The separators of 32 bytes are found at once, so no number waits for the one before.
 */
export function scanIntegerRun(start: usize, separator: i32): usize {
  let to = top;
  let at = start;
  while (true) {
    const block = at;
    const low = v128.load(block);
    const high = v128.load(block, 16);
    const separators = i8x16.bitmask(isByte(low, separator)) | (i8x16.bitmask(isByte(high, separator)) << 16);
    const others = ~(separators | digitsAmong(low) | (digitsAmong(high) << 16));
    // Those before the first byte that is neither.
    for (let ends = separators & (others - 1) & ~others; ends !== 0; ends &= ends - 1) {
      const count = block + ctz<i32>(ends) - at;
      if (!isSmallInteger(at, count)) break;
      store<i32>(to, valueOfDigits(at, count));
      to += 4;
      at += count + 1;
    }
    if (others !== 0 || at === block) break;
  }
  setTop(to);
  return at;
}

function digitsAmong(bytes: v128): i32 {
  return i8x16.bitmask(i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(ZERO as i8)), i8x16.splat(10)));
}

/** Closes the `time` field if it is a plain integer, and returns where it ends; otherwise returns 0. */
export function scanTime(start: usize): usize {
  const stop = digitsEnd(start);
  const follower = load<u8>(stop);
  const ends = follower === 0x2c || follower === 0x7d || follower === 0x20;
  if (!ends || !isTime(start, stop)) return 0;
  closeTime(integerOf(start, stop));
  return stop;
}

/** Puts a word on the tape. */
export function addWord(start: usize, stop: usize): void {
  const length = stop - start;
  const first = load<u8>(start) === MINUS ? start + 1 : start;
  const point = digitsEnd(first);
  if (point > first && length > MAX_NUMBER_LENGTH) numberTooLong();
  if (point > first && point === stop && (load<u8>(first) !== ZERO || length === 1)) {
    const value = first === start && length <= MAX_DIGITS ? integerOf(start, stop) : u64.MAX_VALUE;
    push(value <= MAX_INLINE_INTEGER ? (value as i32) : intern(NUMBER, start, length));
  } else if (length === 4 && load<i32>(start) === TRUE_WORD) push(TRUE);
  else if (length === 5 && load<i32>(start) === FALS_WORD && load<u8>(start, 4) === 0x65) push(FALSE);
  else if (isPrintedDecimal(first, point, stop)) push(intern(NUMBER, start, length));
  else addRareValue(start, stop);
}

export function digitsEnd(start: usize): usize {
  let at = start;
  let count: usize;
  do {
    count = leadingDigits(at);
    at += count;
  } while (count === 8);
  return at;
}

export function integerOf(start: usize, stop: usize): u64 {
  const first = ((stop - start - 1) & 7) + 1;
  let value = valueOfDigits(start, first) as u64;
  for (let at = start + first; at < stop; at += 8) value = value * 100000000 + valueOfDigits(at, 8);
  return value;
}

/** Whether the word is a fraction that JavaScript is sure to print just so, which spares parsing and printing it. */
function isPrintedDecimal(first: usize, point: usize, stop: usize): bool {
  if (point === first || load<u8>(point) !== POINT || point + 1 >= stop || digitsEnd(point + 1) !== stop) return false;
  if (load<u8>(stop - 1) === ZERO || stop - first > EXACT_DIGITS + 1) return false;
  // Below a millionth, it prints an exponent.
  return load<u8>(first) !== ZERO || (point === first + 1 && (load<u8>(point, 1) !== ZERO || stop - point <= 7));
}
