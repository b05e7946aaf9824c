/** The input of one scan, and the columns of its events. It files fields as `HistoryBuilder` does. */

import { F, FIRST_OF_RECORDS, FIRST_TYPE, INDEX, KEY, PROCESS, TIME, TYPE, VALUE } from "../../field-codes";
import { clearAtoms, codeOf, knownCodeOf } from "./atoms";
import { badField, eventTooLong, fieldTwice, MAX_EVENT_BYTES, noType, readIndex, readTime } from "./host";
import { allocate, doubled, freeAll, SLACK } from "./memory";
import { clearNames } from "./names";
import { ABSENT, clearTape, indexOf, isScalar, push, setTop, top } from "./tape";

export let input: usize = 0;
/** Zeros follow, so that most loops need no bounds checks. */
export let end: usize = 0;
/** The line of the byte in hand. */
export let currentLine = 1;
/** Where the last whole event, and the space after it, ended. */
export let done: usize = 0;
export let doneLine = 1;

export let eventCount = 0;
export let type: usize = 0;
export let process: usize = 0;
export let f: usize = 0;
export let index: usize = 0;
export let seconds: usize = 0;
export let nanos: usize = 0;
export let line: usize = 0;
export let keyAt: usize = 0;
export let valueAt: usize = 0;
export let fieldsAt: usize = 0;
let room = 0;

/** A bit for each code that the open event has. */
let fieldsSeen = 0;
/** Whether the history's first event is a record; -1 while it has none. */
let holdsRecords = -1;

const OK = 1;
/** A bit for each code that an event may have only once. */
const SINGLE_FIELDS = (1 << FIRST_TYPE) - (1 << TYPE);
const BILLION: u64 = 1000000000;
/** Few events are spelt with fewer bytes. */
const SHORT_EVENT_BYTES = 64;

/** Forgets the last scan, and gives the address for an input of this length. */
export function open(length: usize, firstLine: i32, firstIsRecord: i32): usize {
  freeAll();
  input = allocate(length + SLACK);
  end = input + length;
  memory.fill(end, 0, 2 * SLACK);
  currentLine = firstLine;
  markDone(input);
  holdsRecords = firstIsRecord;
  eventCount = 0;
  room = ((length / SHORT_EVENT_BYTES) as i32) + 2;
  type = allocate(room);
  process = allocate(4 * room);
  f = allocate(4 * room);
  index = allocate(4 * room);
  seconds = allocate(8 * room);
  nanos = allocate(4 * room);
  line = allocate(4 * room);
  keyAt = allocate(4 * room);
  valueAt = allocate(4 * room);
  fieldsAt = allocate(4 * room);
  // No value is spelt with less than a byte, and only one in a MessagePack record brings a name that is not spelt.
  clearTape(2 * length + SLACK);
  store<i32>(fieldsAt, indexOf(top));
  clearAtoms();
  clearNames();
  return input;
}

/** Ends the input early, at a byte that is overwritten. */
export function cutAt(at: usize): void {
  store<u8>(at, 0);
  end = at + 1;
}

export function nextLine(): void {
  currentLine++;
}

export function markDone(at: usize): void {
  done = at;
  doneLine = currentLine;
}

/** Marks the end of the event that began where the scan was last done. */
export function markEventDone(at: usize): void {
  if (at - done > MAX_EVENT_BYTES) eventTooLong();
  markDone(at);
}

export function beginEvent(): void {
  if (eventCount + 1 === room) doubleRoom();
  const row = 4 * eventCount;
  fieldsSeen = 0;
  store<i32>(process + row, ABSENT);
  store<i32>(f + row, ABSENT);
  store<i32>(index + row, -1);
  store<i32>(nanos + row, -1);
  store<i32>(line + row, currentLine);
  store<i32>(keyAt + row, 0);
  store<i32>(valueAt + row, 0);
}

/** Takes the name that is last on the tape, and returns the code to pass to `closeField`. */
export function openField(): i32 {
  const code = codeOf(load<i32>(top - 4));
  if (isTaken(code)) fieldTwice(code);
  fieldsSeen |= 1 << code;
  return code;
}

/** Whether the open event has this field already, and may have only one. */
export function isTaken(code: i32): bool {
  return (fieldsSeen & SINGLE_FIELDS & (1 << code)) !== 0;
}

/** Adds a whole field, whose value is a scalar. If that would take the host, it does nothing and returns false. */
export function fileScalar(code: i32, name: i32, token: i32): bool {
  const row = 4 * eventCount;
  if (code === PROCESS) store<i32>(process + row, token);
  else if (code === F) store<i32>(f + row, token);
  else if (code === INDEX) {
    if (token < 0) return false;
    store<i32>(index + row, token);
  } else if (code === TYPE) {
    if (token >= 0) return false;
    const kind = knownCodeOf(token);
    if (kind < FIRST_TYPE || kind >= FIRST_OF_RECORDS) return false;
    store<u8>(type + eventCount, kind - FIRST_TYPE);
  } else {
    if (code === TIME) return false;
    push(name);
    if (code === VALUE || code === KEY) store<i32>((code === KEY ? keyAt : valueAt) + row, indexOf(top));
    push(token);
  }
  fieldsSeen |= 1 << code;
  return true;
}

/** Adds a whole `time` field. */
export function fileTime(total: u64): void {
  const whole = total / BILLION;
  setTime(whole as i64 as f64, (total - whole * BILLION) as i32);
  fieldsSeen |= 1 << TIME;
}

/** Files the value at `at`. It leaves the tape, with its name, if a column can hold all that it says. */
export function closeField(code: i32, at: usize): void {
  const row = 4 * eventCount;
  const token = load<i32>(at);
  if (code === INDEX) {
    if (token < 0) {
      readIndex(token);
      return;
    }
    store<i32>(index + row, token);
  } else if (code === PROCESS || code === F) {
    if (!isScalar(token)) badField(code, indexOf(at));
    store<i32>((code === F ? f : process) + row, token);
  } else if (code === TYPE) {
    const kind = codeOf(token);
    if (kind < FIRST_TYPE || kind >= FIRST_OF_RECORDS) badField(code, indexOf(at));
    store<u8>(type + eventCount, kind - FIRST_TYPE);
  } else if (code === VALUE || code === KEY) {
    store<i32>((code === KEY ? keyAt : valueAt) + row, indexOf(at));
    return;
  } else if (code !== TIME || !isScalar(token) || !readTime(token)) return;
  setTop(at - 4);
}

/** Closes the `time` field without putting its value on the tape, where each would become an atom. */
export function closeTime(total: u64): void {
  fileTime(total);
  setTop(top - 4);
}

export function setTime(wholeSeconds: f64, rest: i32): void {
  store<f64>(seconds + 8 * eventCount, wholeSeconds);
  store<i32>(nanos + 4 * eventCount, rest);
}

export function setIndex(name: i32): void {
  store<i32>(index + 4 * eventCount, name);
}

export function endEvent(): void {
  const isRecord = fieldsSeen >> FIRST_OF_RECORDS !== 0;
  if (holdsRecords < 0) holdsRecords = isRecord ? 1 : 0;
  if (!(fieldsSeen & (1 << TYPE))) {
    if (!isRecord || !holdsRecords) noType();
    store<u8>(type + eventCount, OK);
  }
  store<i32>(fieldsAt + 4 * ++eventCount, indexOf(top));
}

function doubleRoom(): void {
  type = doubled(type, room);
  process = doubled(process, 4 * room);
  f = doubled(f, 4 * room);
  index = doubled(index, 4 * room);
  seconds = doubled(seconds, 8 * room);
  nanos = doubled(nanos, 4 * room);
  line = doubled(line, 4 * room);
  keyAt = doubled(keyAt, 4 * room);
  valueAt = doubled(valueAt, 4 * room);
  fieldsAt = doubled(fieldsAt, 4 * room);
  room *= 2;
}
