/** Strings in double quotes, which JSON and EDN spell almost alike. They are searched sixteen bytes at a time. */

import { scratchFor, textToken } from "./atoms";
import { encode } from "./utf8";

/** The token of a string with a lone surrogate, given its quotes. It refuses one with an escape that means nothing. */
declare function rareString(quote: usize, closingQuote: usize): i32;

export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
const NOT_AN_ESCAPE: u32 = 0x110000;

/** The next quote, backslash or control character. The zeros after the input stop the search. */
export function plainTextEnd(start: usize): usize {
  let at = start;
  while (true) {
    const found = marksAt(at);
    if (found !== 0) return at + ctz<i32>(found);
    at += 16;
  }
}

/** As far as `plainTextEnd` would go, but no further than 16 bytes. */
export function plainLengthUpTo16(start: usize): usize {
  return ctz<i32>(marksAt(start) | (1 << 16));
}

function marksAt(at: usize): i32 {
  const bytes = v128.load(at);
  const marks = v128.or(isByte(bytes, QUOTE), isByte(bytes, BACKSLASH));
  return i8x16.bitmask(v128.or(marks, i8x16.le_u(bytes, i8x16.splat(0x1f))));
}

export function isByte(bytes: v128, byte: i32): v128 {
  return i8x16.eq(bytes, i8x16.splat(byte as i8));
}

/** Only JSON may escape a slash. */
export function escapedToken(quote: usize, closingQuote: usize, takesSlash: bool): i32 {
  const text = scratchFor(closingQuote - quote);
  let to = text;
  for (let at = quote + 1; at < closingQuote; ) {
    const byte = load<u8>(at++);
    if (byte !== BACKSLASH) {
      store<u8>(to++, byte);
      continue;
    }
    const letter = load<u8>(at++) as u32;
    let character = letter === 0x2f && takesSlash ? letter : characterOf(letter);
    if (letter === 0x75) {
      character = hexAt(at);
      at += 4;
      if (character >> 10 === 0x36 && load<u16>(at) === 0x755c && hexAt(at + 2) >> 10 === 0x37) {
        character = 0x10000 + ((character & 0x3ff) << 10) + (hexAt(at + 2) & 0x3ff);
        at += 6;
      }
    }
    if (character === NOT_AN_ESCAPE || character >> 11 === 0x1b) return rareString(quote, closingQuote);
    to = encode(character, to);
  }
  return textToken(text, to - text);
}

function characterOf(letter: u32): u32 {
  switch (letter) {
    case QUOTE:
    case BACKSLASH:
      return letter;
    case 0x62:
      return 0x08;
    case 0x66:
      return 0x0c;
    case 0x6e:
      return 0x0a;
    case 0x72:
      return 0x0d;
    case 0x74:
      return 0x09;
    default:
      return NOT_AN_ESCAPE;
  }
}

function hexAt(start: usize): u32 {
  let value: u32 = 0;
  for (let at = start; at < start + 4; at++) {
    const digit = (load<u8>(at) as u32) - 0x30;
    const letter = ((load<u8>(at) as u32) | 0x20) - 0x61;
    if (digit > 9 && letter > 5) return NOT_AN_ESCAPE;
    value = 16 * value + (digit > 9 ? letter + 10 : digit);
  }
  return value;
}
