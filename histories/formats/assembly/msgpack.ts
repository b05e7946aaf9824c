/** Reads MessagePack maps, bare or in an array, from bytes straight into columns. Its "lines" are its events. */

import { TIME } from "../../field-codes";
import { intern, NUMBER, scratchFor, textToken } from "./atoms";
import {
  beginEvent,
  closeField,
  closeTime,
  end,
  endEvent,
  markDone,
  markEventDone,
  nextLine,
  openField,
} from "./events";
import { addRareValue, MAX_NESTING_DEPTH, nestedTooDeep } from "./host";
import { allocate } from "./memory";
import { entryAfter, keepName, matchName, nameIn } from "./names";
import { close, FALSE, indexOf, MAX_INLINE_INTEGER, NULL, push, setTop, TRUE, top } from "./tape";

export * from "./exports";

/** None of these three returns. */
declare function unfinished(): void;
declare function notAnEvent(): void;
declare function malformed(why: string): void;
/** Is given the names of a record's fields, on the tape, and calls `defineRecord`. */
declare function learnRecord(id: i32, from: i32, to: i32): void;

/** The extensions with which msgpackr writes `undefined`, and defines a record: a map whose names are given once. */
const UNDEFINED = 0x0000d4;
const DEFINITION = 0x72d4;
/** Once a record has been defined, a byte from here to 0x7f begins another with the same fields. */
const FIRST_RECORD = 0x40;
/** By id, the address of a count and then the tokens of the names; 0 if it has no definition. */
const RECORDS = memory.data(4 * FIRST_RECORD);
const NOT_A_COLLECTION: i64 = -1;
/** The upper three bits of the byte that starts a string of up to 31 bytes. */
const SHORT_TEXT = 5;

/** The number of events that the enclosing array still owes. */
export let owed: f64 = 0;
let at: usize = 0;

export function forgetRecords(): void {
  memory.fill(RECORDS, 0, 4 * FIRST_RECORD);
}

/** Gives the address at which the tokens of the names must be written. */
export function defineRecord(id: i32, count: i32): usize {
  const record = allocate(4 + 4 * count);
  store<i32>(record, count);
  store<usize>(RECORDS + 4 * id, record);
  return record + 4;
}

export function scanEvents(start: usize, owedAtStart: f64): void {
  owed = owedAtStart;
  for (at = start; at < end; markDone(at)) {
    const count = owed === 0 ? listHeader() : NOT_A_COLLECTION;
    if (count >= 0) owed = count as f64;
    else {
      scanEvent();
      markEventDone(at);
      nextLine();
      if (owed > 0) owed -= 1;
    }
  }
}

function scanEvent(): void {
  beginEvent();
  const record = recordHeader();
  const count = record ? (load<i32>(record) as i64) : mapHeader();
  if (count < 0) notAnEvent();
  for (let field: i64 = 0, name = NULL; field < count; field++) {
    if (record) push(nameOfField(record, field));
    else scanFieldName(entryAfter(name));
    const valueAt = top;
    name = load<i32>(valueAt - 4);
    if (skipsUndefined()) {
      setTop(valueAt - 4);
      continue;
    }
    const code = openField();
    if (code === TIME && scansTime()) continue;
    scanValue(0);
    closeField(code, valueAt);
  }
  endEvent();
}

function scanFieldName(expected: usize): void {
  const start = at;
  const length = matchName(expected, start);
  if (length > 0) {
    take(length);
    push(nameIn(expected));
  } else {
    scanScalar();
    if (byteAt(start) >> 5 === SHORT_TEXT) keepName(expected, start, at, load<i32>(top - 4));
  }
}

function scansTime(): bool {
  const start = at;
  const byte = byteAt(take(1));
  if (byte >= 0xcc && byte <= 0xd3) {
    const nanos = integerAfter(byte);
    if (nanos >= 0) {
      closeTime(nanos);
      return true;
    }
  } else if (byte === 0xcb) {
    const nanos = reinterpret<f64>(bigEndian(8));
    if (nanos >= 0 && nanos <= f64.MAX_SAFE_INTEGER && nanos === trunc(nanos)) {
      closeTime(nanos as u64);
      return true;
    }
  } else if (byte < 0x80) {
    closeTime(byte);
    return true;
  }
  at = start;
  return false;
}

function scanValue(depth: i32): void {
  const byte = byteAt(take(1));
  if (byte < FIRST_RECORD) push(byte);
  else if (byte >> 5 === SHORT_TEXT) addText(byte & 0x1f);
  else if (byte >> 4 === 9) scanList(byte & 0xf, depth);
  else if (byte === 0xc0) push(NULL);
  else if (byte >= 0xcc && byte <= 0xd3) addInteger(integerAfter(byte), byte >= 0xd0);
  else {
    at--;
    scanLargerValue(depth);
  }
}

function scanList(count: i64, depth: i32): void {
  if (depth === MAX_NESTING_DEPTH) nestedTooDeep();
  const head = top;
  push(0);
  let left = count;
  while (left > 0 && byteAt(at) < FIRST_RECORD) left -= scanTinyIntegers(left);
  for (; left > 0; left--) scanValue(depth + 1);
  close(head, top, false);
}

/** Each is one byte, so up to sixteen are widened to tokens at once. Returns how many it took. */
function scanTinyIntegers(most: i64): i64 {
  const bytes = v128.load(at);
  const count = min<i64>(most, ctz<i32>(i8x16.bitmask(i8x16.ge_u(bytes, i8x16.splat(FIRST_RECORD as i8))) | 0x10000));
  const start = take(count);
  v128.store(top, i32x4.extend_low_i16x8_u(v128.load8x8_u(start)));
  v128.store(top, i32x4.extend_high_i16x8_u(v128.load8x8_u(start)), 16);
  v128.store(top, i32x4.extend_low_i16x8_u(v128.load8x8_u(start, 8)), 32);
  v128.store(top, i32x4.extend_high_i16x8_u(v128.load8x8_u(start, 8)), 48);
  setTop(top + 4 * (count as usize));
  return count;
}

function scanLargerValue(depth: i32): void {
  const items = listHeader();
  if (items >= 0) {
    scanList(items, depth);
    return;
  }
  const record = recordHeader();
  const entries = record ? (load<i32>(record) as i64) : mapHeader();
  if (entries < 0) {
    scanScalar();
    return;
  }
  if (depth === MAX_NESTING_DEPTH) nestedTooDeep();
  const head = top;
  push(0);
  for (let entry: i64 = 0; entry < entries; entry++) {
    const keyAt = top;
    if (record) push(nameOfField(record, entry));
    else scanValue(depth + 1);
    if (skipsUndefined()) setTop(keyAt);
    else scanValue(depth + 1);
  }
  close(head, top, true);
}

function listHeader(): i64 {
  return header(0x90, 0xdc);
}

function mapHeader(): i64 {
  return header(0x80, 0xde);
}

/** Reads a count that is in the low half of the byte `fixed`, or in the 2 or 4 bytes after `wide` or the next. */
function header(fixed: i32, wide: i32): i64 {
  const byte = byteAt(take(1));
  if ((byte & 0xf0) === fixed) return byte - fixed;
  if ((byte & 0xfe) === wide) return bigEndian(byte === wide ? 2 : 4);
  at--;
  return NOT_A_COLLECTION;
}

/** Reads the start of a record, and gives its definition; else 0. */
function recordHeader(): usize {
  if (load<u16>(at) === DEFINITION) return scanDefinition();
  const byte = byteAt(at);
  const record = byte >> 6 === 1 ? load<usize>(RECORDS + 4 * (byte - FIRST_RECORD)) : 0;
  if (record) at++;
  return record;
}

function scanDefinition(): usize {
  const id = byteAt(take(3) + 2) % FIRST_RECORD;
  const count = listHeader();
  if (count < 0) malformed("this is not MessagePack: a record has no list of names");
  const names = top;
  for (let name: i64 = 0; name < count; name++) scanScalar();
  learnRecord(id, indexOf(names), indexOf(top));
  setTop(names);
  return load<usize>(RECORDS + 4 * id);
}

function nameOfField(record: usize, field: i64): i32 {
  return load<i32>(record + 4 * (field as usize), 4);
}

/** As in JSON, a field that is `undefined` is left out. */
function skipsUndefined(): bool {
  const isUndefined = (load<i32>(at) & 0xffffff) === UNDEFINED;
  if (isUndefined) take(3);
  return isUndefined;
}

function scanScalar(): void {
  const start = take(1);
  const byte = byteAt(start);
  if (byte >> 5 === SHORT_TEXT) addText(byte & 0x1f);
  else if (byte < 0x80) push(byte);
  else if (byte >= 0xcc && byte <= 0xd3) addInteger(integerAfter(byte), byte >= 0xd0);
  else if (byte === 0xc0) push(NULL);
  else if (byte === 0xc2 || byte === 0xc3) push(byte === 0xc2 ? FALSE : TRUE);
  else if (byte >= 0xe0) addInteger(byte - 0x100, true);
  else if (byte >= 0xd9 && byte <= 0xdb) addText(bigEndian(1 << (byte - 0xd9)));
  else if (byte >= 0xc4 && byte <= 0xc6) addText(bigEndian(1 << (byte - 0xc4)));
  else scanRareScalar(start, byte);
}

/** A float, or an extension. */
function scanRareScalar(start: usize, byte: i32): void {
  if (byte === 0xca || byte === 0xcb) take(byte === 0xca ? 4 : 8);
  else if (byte >= 0xd4 && byte <= 0xd8) take(1 + (1 << (byte - 0xd4)));
  else if (byte >= 0xc7 && byte <= 0xc9) take(1 + bigEndian(1 << (byte - 0xc7)));
  else if (byte === 0xc1) malformed("this is not MessagePack, which never uses the byte 0xc1");
  else malformed("the name of a field must be a string");
  addRareValue(start, at);
}

function addText(length: u64): void {
  push(textToken(take(length), length as usize));
}

function addInteger(value: i64, isSigned: bool): void {
  if ((value as u64) <= MAX_INLINE_INTEGER) {
    push(value as i32);
    return;
  }
  const isNegative = isSigned && value < 0;
  const stop = scratchFor(20) + 20;
  let start = stop;
  for (let rest = (isNegative ? -value : value) as u64; rest > 0; rest /= 10) store<u8>(--start, 0x30 + (rest % 10));
  if (isNegative) store<u8>(--start, 0x2d);
  push(intern(NUMBER, start, stop - start));
}

/** An unsigned integer of 2^63 or more comes out negative. */
function integerAfter(byte: i32): i64 {
  const size = 1 << (byte & 3);
  const value = bigEndian(size) as i64;
  const unused = (64 - 8 * size) as i64;
  return byte >= 0xd0 ? (value << unused) >> unused : value;
}

function bigEndian(size: i32): u64 {
  return bswap<u64>(load<u64>(take(size))) >> ((64 - 8 * size) as u64);
}

/** Passes this many bytes, and returns where they start. */
function take(count: u64): usize {
  const start = at;
  if (count > ((end - start) as u64)) unfinished();
  at = start + (count as usize);
  return start;
}

function byteAt(address: usize): i32 {
  return load<u8>(address);
}
