/** Reads JSON objects (RFC 8259) from bytes straight into columns. */

import { TIME } from "../../field-codes";
import { firstByteOf, recentToken, textToken } from "./atoms";
import {
  beginEvent,
  closeField,
  currentLine,
  endEvent,
  fileScalar,
  fileTime,
  isTaken,
  markDone,
  markEventDone,
  nextLine,
  openField,
} from "./events";
import { MAX_NESTING_DEPTH, nestedTooDeep, unexpected } from "./host";
import { codeIn, entryAfter, keepName, matchName, nameIn } from "./names";
import { BACKSLASH, escapedToken, plainLengthUpTo16, plainTextEnd, QUOTE } from "./strings";
import { close, indexOf, NULL, setTop, tape, top } from "./tape";
import {
  addWord,
  digitsEnd,
  hasNeedlessZero,
  integerOf,
  isDigit,
  isSmallInteger,
  isTime,
  leadingDigits,
  scanIntegerRun,
  scanTime,
  valueOfDigits,
} from "./words";

export * from "./exports";

/** Closes a map that may stand for another value, and gives the index at which that ends. */
declare function closeTaggedMap(head: i32, stop: i32): i32;

const NEWLINE = 0x0a;
const SPACE = 0x20;
const HASH = 0x23;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;
/** The bytes of `null`, as a little-endian word. */
const NULL_WORD = 0x6c6c756e;

/** For each open list or map: where its token goes on the tape, and the byte that closes the one around it. */
const OPEN = memory.data(8 * 1024);

/** Of the open event's last field. */
let lastName = NULL;

/** Adds the events that start before `stop`, and returns where something else starts. */
export function scanEvents(start: usize, stop: usize): usize {
  let at = start;
  markDone(at);
  while (true) {
    at = skipSpace(at);
    if (byteAt(at) === COMMA) at = skipSpace(at + 1);
    markDone(at);
    if (at >= stop || byteAt(at) !== OPEN_MAP) return at;
    at = scanEvent(at);
    markEventDone(at);
  }
}

function scanEvent(start: usize): usize {
  beginEvent();
  let at = skipSpace(start + 1);
  if (byteAt(at) !== CLOSE_MAP) {
    for (lastName = NULL; ; ) {
      at = scanUsualFields(at);
      const valueAt = top + 4;
      const valueStart = scanFieldName(at, entryAfter(lastName));
      lastName = load<i32>(top);
      setTop(valueAt);
      const code = openField();
      at = code === TIME ? scanTime(valueStart) : 0;
      if (at === 0) {
        at = scanValue(valueStart);
        closeField(code, valueAt);
      }
      at = skipSpace(at);
      if (byteAt(at) !== COMMA) break;
      at++;
    }
    if (byteAt(at) !== CLOSE_MAP) unexpected(at, "a comma or }");
  }
  endEvent();
  return at + 1;
}

/**
 * Files fields for as long as each has the name that was expected, a time or a short scalar, and a comma. It stops before
 * any other, and before any fault. Those are most of an event, and V8 keeps a loop in registers only if it calls nothing.
 * Exporting it keeps the compiler from inlining it among calls.
 */
export function scanUsualFields(start: usize): usize {
  let at = start;
  let name = lastName;
  while (true) {
    const entry = entryAfter(name);
    const length = matchName(entry, at);
    const code = codeIn(entry);
    if (length === 0 || isTaken(code)) break;
    const value = at + length;
    let stop: usize;
    if (byteAt(value) === QUOTE) {
      stop = value + 1 + plainLengthUpTo16(value + 1);
      if (load<u16>(stop++) !== ((COMMA << 8) | QUOTE)) break;
      const token = recentToken(value + 1, stop - value - 2);
      if (token === 0 || !fileScalar(code, nameIn(entry), token)) break;
    } else if (code === TIME) {
      stop = digitsEnd(value);
      if (byteAt(stop) !== COMMA || !isTime(value, stop)) break;
      fileTime(integerOf(value, stop));
    } else {
      const count = leadingDigits(value);
      stop = value + count;
      if (count === 0 || byteAt(stop) !== COMMA || hasNeedlessZero(value, count)) break;
      if (!fileScalar(code, nameIn(entry), valueOfDigits(value, count))) break;
    }
    at = stop + 1;
    name = nameIn(entry);
  }
  lastName = name;
  return at;
}

/** Writes the name's token at the top of the tape, and returns where its value starts. */
function scanFieldName(start: usize, expected: usize): usize {
  const length = matchName(expected, start);
  if (length > 0) {
    store<i32>(top, nameIn(expected));
    return skipSpace(start + length);
  }
  const line = currentLine;
  const stop = scanName(start, top);
  if (line === currentLine) keepName(expected, start, stop, load<i32>(top));
  return stop;
}

/** Puts the value at `start` on the tape, and returns where it ends. */
function scanValue(start: usize): usize {
  let at = start;
  let to = top;
  let depth = 0;
  let closer = 0;
  while (true) {
    at = skipSpace(at);
    const byte = byteAt(at);
    if (isDigit(byte)) {
      const count = leadingDigits(at);
      const follower = byteAt(at + count);
      if (isSmallInteger(at, count) && (follower === COMMA || !isWordByte(follower))) {
        store<i32>(to, valueOfDigits(at, count));
        to += 4;
        at += count;
        if (follower === COMMA && closer === CLOSE_LIST) {
          at++;
          continue;
        }
      } else {
        at = scanWord(at, to);
        to = top;
      }
    } else if (byte === QUOTE) {
      at = scanString(at, to);
      to += 4;
    } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
      if (depth === MAX_NESTING_DEPTH) nestedTooDeep();
      store<usize>(OPEN + 8 * depth, to);
      store<i32>(OPEN + 8 * depth++, closer, 4);
      to += 4;
      closer = byte + 2;
      at = skipSpace(at + 1);
      if (byteAt(at) !== closer) {
        if (closer === CLOSE_MAP) {
          at = scanName(at, to);
          to += 4;
        } else if (isDigit(byteAt(at))) {
          setTop(to);
          at = scanIntegerRun(at, COMMA);
          to = top;
        }
        continue;
      }
    } else if (load<i32>(at) === NULL_WORD) {
      store<i32>(to, NULL);
      to += 4;
      at += 4;
    } else {
      at = scanWord(at, to);
      to = top;
    }

    // A value has ended. Close what ends with it, then pass the comma before the next.
    while (true) {
      if (depth === 0) {
        setTop(to);
        return at;
      }
      at = skipSpace(at);
      const next = byteAt(at++);
      if (next === COMMA) break;
      if (next !== closer) unexpected(at - 1, closer === CLOSE_LIST ? "a comma or ]" : "a comma or }");
      const head = load<usize>(OPEN + 8 * --depth);
      close(head, to, closer === CLOSE_MAP);
      if (closer === CLOSE_MAP && to > head + 4 && firstByteOf(load<i32>(head, 4)) === HASH) {
        to = tape + 4 * closeTaggedMap(indexOf(head), indexOf(to));
      }
      closer = load<i32>(OPEN + 8 * depth, 4);
    }
    if (closer === CLOSE_MAP) {
      at = scanName(at, to);
      to += 4;
    }
  }
}

/** Writes a name's token at `to`, and passes its colon, with the space around them. */
function scanName(start: usize, to: usize): usize {
  let at = skipSpace(start);
  if (byteAt(at) !== QUOTE) unexpected(at, "a name in double quotes");
  at = skipSpace(scanString(at, to));
  if (byteAt(at) !== COLON) unexpected(at, "a colon");
  return skipSpace(at + 1);
}

function scanString(quote: usize, to: usize): usize {
  const stop = plainTextEnd(quote + 1);
  if (byteAt(stop) !== QUOTE) return scanEscapedString(quote, stop, to);
  store<i32>(to, textToken(quote + 1, stop - quote - 1));
  return stop + 1;
}

function scanEscapedString(quote: usize, from: usize, to: usize): usize {
  let at = from;
  for (; byteAt(at) !== QUOTE; at = plainTextEnd(at)) {
    if (byteAt(at) !== BACKSLASH) unexpected(at, "the quote that closes a string");
    at += byteAt(at + 1) < SPACE ? 1 : 2;
  }
  store<i32>(to, escapedToken(quote, at, true));
  return at + 1;
}

/** Puts `true`, `false` or any number on the tape at `to`. */
function scanWord(start: usize, to: usize): usize {
  let stop = start;
  while (isWordByte(byteAt(stop))) stop++;
  setTop(to);
  addWord(start, stop);
  return stop;
}

function skipSpace(at: usize): usize {
  if (byteAt(at) > SPACE) return at;
  return byteAt(at) === SPACE && byteAt(at + 1) > SPACE ? at + 1 : skipMuchSpace(at);
}

function skipMuchSpace(start: usize): usize {
  let at = start;
  for (
    let byte = byteAt(at);
    byte === SPACE || byte === NEWLINE || byte === 0x0d || byte === 0x09;
    byte = byteAt(++at)
  ) {
    if (byte === NEWLINE) nextLine();
  }
  return at;
}

/** A letter, a digit, or one of + - and the point. */
function isWordByte(byte: i32): bool {
  return (((byte | 0x20) - 0x61) as u32) < 26 || isDigit(byte) || byte === 0x2e || byte === 0x2d || byte === 0x2b;
}

function byteAt(at: usize): i32 {
  return load<u8>(at);
}
