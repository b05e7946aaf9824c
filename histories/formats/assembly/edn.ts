/**
 * Reads EDN maps from bytes straight into columns. It takes what Clojure prints, which is a little more than EDN:
 * records, ratios, hexadecimal integers, regular expressions and namespaced maps.
 */

import { TIME } from "../../field-codes";
import { textToken } from "./atoms";
import { beginEvent, closeField, end, endEvent, markDone, markEventDone, nextLine, openField } from "./events";
import { MAX_NESTING_DEPTH, nestedTooDeep, unexpected } from "./host";
import { entryAfter, keepName, matchName, nameIn } from "./names";
import { BACKSLASH, escapedToken, isByte, plainTextEnd, QUOTE } from "./strings";
import { close, indexOf, isScalar, NULL, push, setTop, top } from "./tape";
import { addWord, isDigit, isSmallInteger, leadingDigits, scanIntegerRun, scanTime, valueOfDigits } from "./words";

export { beginEvent, cutAt, endEvent, nextLine } from "./events";
export * from "./exports";

/** Gives equal sets one spelling. It returns whether `forgetSets` must be told of each collection that opens. */
declare function sortSet(head: i32, depth: i32): bool;
declare function forgetSets(head: i32, depth: i32): bool;
/** Puts the key that was just read in the namespace. */
declare function qualify(keyStart: usize, keyStop: usize, namespaceStart: usize, namespaceStop: usize): void;

const NEWLINE = 0x0a;
const RETURN = 0x0d;
const SPACE = 0x20;
const HASH = 0x23;
const APOSTROPHE = 0x27;
const OPEN_LIST = 0x28;
const CLOSE_LIST = 0x29;
const COMMA = 0x2c;
const COLON = 0x3a;
const SEMICOLON = 0x3b;
const OPEN_VECTOR = 0x5b;
const CLOSE_VECTOR = 0x5d;
const UNDERSCORE = 0x5f;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;
const NIL_WORD = 0x6c696e;

/** Each key of a namespaced map gets a copy. */
const MAX_NAMESPACE_BYTES: usize = 256;

let remembersSets = false;

/** Adds the events that start before `stop`, and returns where something else starts. */
export function scanEvents(start: usize, stop: usize): usize {
  let at = start;
  markDone(at);
  while (true) {
    at = skip(at, 0);
    markDone(at);
    if (at >= stop || (byteAt(at) !== OPEN_MAP && byteAt(at) !== HASH)) return at;
    at = scanEvent(at);
    markEventDone(at);
  }
}

function scanEvent(start: usize): usize {
  beginEvent();
  let at = byteAt(start) === HASH ? skip(wordEnd(start + 1), 0) : start;
  if (byteAt(at) !== OPEN_MAP) unexpected(at, "an event, which starts with {");
  let name = NULL;
  for (at = skip(at + 1, 0); byteAt(at) !== CLOSE_MAP; at = skip(at, 0)) {
    const nameAt = top;
    const valueStart = scanFieldName(at, entryAfter(name));
    name = load<i32>(nameAt);
    // The name may be only the first half of one.
    if (valueStart >= end) unexpected(valueStart, "a value");
    const code = openField();
    at = code === TIME ? scanTime(valueStart) : 0;
    if (at !== 0) continue;
    at = scanValue(valueStart, 0);
    closeField(code, nameAt + 4);
  }
  endEvent();
  return at + 1;
}

/** Puts the name on the tape, and returns where its value starts. */
function scanFieldName(start: usize, expected: usize): usize {
  const length = matchName(expected, start);
  if (length > 0) {
    push(nameIn(expected));
    return skip(start + length, 0);
  }
  const nameAt = top;
  const nameEnd = scanValue(start, 0);
  const valueStart = skip(nameEnd, 0);
  if (!isScalar(load<i32>(nameAt))) unexpected(start, "a keyword that names a field");
  if (byteAt(start) === COLON && byteAt(nameEnd) === SPACE) keepName(expected, start, nameEnd + 1, load<i32>(nameAt));
  return valueStart;
}

/** For Jepsen's text log: adds a field whose value comes next in the input, and returns where that ends. */
export function scanField(name: i32, start: usize): usize {
  push(name);
  const code = openField();
  const valueAt = top;
  const stop = scanValue(skip(start, 0), 0);
  closeField(code, valueAt);
  return stop;
}

export function addField(name: i32, value: i32): void {
  push(name);
  const code = openField();
  push(value);
  closeField(code, top - 4);
}

/** Passes white space, commas, comments and discarded values. */
export function skip(at: usize, depth: i32): usize {
  const next = byteAt(at) === SPACE ? at + 1 : load<u16>(at) === (COMMA | (SPACE << 8)) ? at + 2 : at;
  return byteAt(next) > COMMA && byteAt(next) !== SEMICOLON ? next : skipMuch(next, depth);
}

function skipMuch(start: usize, depth: i32): usize {
  let at = start;
  while (true) {
    const byte = byteAt(at);
    if (byte === SEMICOLON) at = commentEnd(at);
    else if (byte === HASH && byteAt(at + 1) === UNDERSCORE) at = discard(at + 2, depth + 1);
    else if (byte === COMMA || byte === SPACE || byte === NEWLINE || byte === RETURN || byte === 0x09) at++;
    else return at;
    if (byte === NEWLINE) nextLine();
  }
}

function commentEnd(start: usize): usize {
  for (let at = start; at < end; at++) if (byteAt(at) === NEWLINE || byteAt(at) === RETURN) return at;
  unexpected(end, "the end of the comment");
  return end;
}

function discard(start: usize, depth: i32): usize {
  if (depth > MAX_NESTING_DEPTH) nestedTooDeep();
  const kept = top;
  const stop = scanValue(skip(start, depth), depth);
  setTop(kept);
  return stop;
}

/** Puts the value at `start` on the tape, and returns where it ends. */
function scanValue(start: usize, depth: i32): usize {
  const byte = byteAt(start);
  if (isDigit(byte)) {
    const count = leadingDigits(start);
    const follower = byteAt(start + count);
    if (isSmallInteger(start, count) && (follower === SPACE || follower === CLOSE_VECTOR || follower === COMMA)) {
      push(valueOfDigits(start, count));
      return start + count;
    }
  } else if (byte === COLON) {
    const stop = wordEnd(start + 1);
    if (stop > start + 1 && stop < end) {
      push(textToken(start + 1, stop - start - 1));
      return stop;
    }
  } else if (byte === OPEN_VECTOR) return scanItems(start, CLOSE_VECTOR, false, depth, 0);
  else if (load<i32>(start) === (NIL_WORD | (CLOSE_VECTOR << 24))) {
    push(NULL);
    return start + 3;
  }
  return scanOtherValue(start, depth);
}

function scanOtherValue(start: usize, depth: i32): usize {
  const byte = byteAt(start);
  if (byte === OPEN_LIST) return scanItems(start, CLOSE_LIST, false, depth, 0);
  if (byte === OPEN_MAP) return scanItems(start, CLOSE_MAP, true, depth, 0);
  if (byte === HASH && byteAt(start + 1) !== HASH) return scanTagged(start, depth);
  return byte === QUOTE ? scanString(start, false) : scanWord(start);
}

/** `namespace` is where that of a map's keys is spelt, or 0. */
function scanItems(opener: usize, closer: i32, isMap: bool, depth: i32, namespace: usize): usize {
  if (depth >= MAX_NESTING_DEPTH) nestedTooDeep();
  const head = top;
  push(0);
  if (remembersSets) remembersSets = forgetSets(indexOf(head), depth);
  let count = 0;
  let at = skip(opener + 1, depth);
  if (!isMap && isDigit(byteAt(at))) at = skip(scanIntegerRun(at, SPACE), depth);
  for (; byteAt(at) !== closer; count++) {
    const byte = byteAt(at);
    if (byte === CLOSE_MAP || byte === CLOSE_VECTOR || byte === CLOSE_LIST) {
      unexpected(at, closer === CLOSE_MAP ? "}" : closer === CLOSE_VECTOR ? "]" : ")");
    }
    const stop = scanValue(at, depth + 1);
    if (namespace !== 0 && count % 2 === 0) qualify(at, stop, namespace, wordEnd(namespace));
    at = skip(stop, depth);
  }
  if (isMap && count % 2 === 1) unexpected(at, "a value for the map's last key");
  close(head, top, isMap);
  return at + 1;
}

function scanTagged(hash: usize, depth: i32): usize {
  if (depth >= MAX_NESTING_DEPTH) nestedTooDeep();
  const next = byteAt(hash + 1);
  if (next === OPEN_MAP) {
    const head = indexOf(top);
    const stop = scanItems(hash + 1, CLOSE_MAP, false, depth, 0);
    remembersSets = sortSet(head, depth);
    return stop;
  }
  // A regular expression is its source, and a var is its name.
  if (next === QUOTE) return scanString(hash + 1, true);
  if (next === APOSTROPHE) return scanWord(hash);
  const tagEnd = wordEnd(hash + 1);
  const start = skip(tagEnd, depth);
  if (next !== COLON) return scanValue(start, depth + 1);
  if (byteAt(start) !== OPEN_MAP) unexpected(start, "a map after its namespace");
  if (tagEnd - hash > MAX_NAMESPACE_BYTES) unexpected(hash, "a shorter namespace");
  // This refuses one that is not UTF-8.
  textToken(hash + 2, tagEnd - hash - 2);
  return scanItems(start, CLOSE_MAP, true, depth, hash + 2);
}

function scanString(quote: usize, isRaw: bool): usize {
  let isEscaped = false;
  let at = plainTextEnd(quote + 1);
  for (; byteAt(at) !== QUOTE; at = plainTextEnd(at + 1)) {
    if (byteAt(at) === BACKSLASH) {
      isEscaped = true;
      at++;
    }
    if (byteAt(at) === NEWLINE) nextLine();
    if (at + 1 >= end) unexpected(end, "the quote that closes a string");
  }
  push(isEscaped && !isRaw ? escapedToken(quote, at, false) : textToken(quote + 1, at - quote - 1));
  return at + 1;
}

/** Puts a number, character, constant or symbol on the tape. */
function scanWord(start: usize): usize {
  if (wordEnd(start) === start) unexpected(start, "a value");
  const stop = wordEnd(byteAt(start) === BACKSLASH && byteAt(start + 1) > SPACE ? start + 2 : start + 1);
  // A word at the end of the input may be only the first half of one.
  if (stop >= end) unexpected(stop, "the rest of the event");
  if (stop - start === 3 && (load<i32>(start) & 0xffffff) === NIL_WORD) push(NULL);
  else addWord(start, stop);
  return stop;
}

/** The next white space, control character, quote, comma, semicolon or bracket of any kind. */
function wordEnd(start: usize): usize {
  let at = start;
  while (true) {
    const bytes = v128.load(at);
    // A square bracket and a brace differ in one bit, and so do the two parentheses.
    const braces = v128.or(bytes, i8x16.splat(0x20));
    const brackets = v128.or(isByte(braces, OPEN_MAP), isByte(braces, CLOSE_MAP));
    const parentheses = isByte(v128.or(bytes, i8x16.splat(1)), CLOSE_LIST);
    const marks = v128.or(v128.or(isByte(bytes, QUOTE), isByte(bytes, COMMA)), isByte(bytes, SEMICOLON));
    const found = i8x16.bitmask(
      v128.or(v128.or(brackets, parentheses), v128.or(marks, i8x16.le_u(bytes, i8x16.splat(SPACE as i8)))),
    );
    if (found !== 0) return at + ctz<i32>(found);
    at += 16;
  }
}

function byteAt(at: usize): i32 {
  return load<u8>(at);
}
