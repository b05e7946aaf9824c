/**
 * Writes a History, from other histories or an event at a time. For that, call `beginEvent`; then for each field
 * `openField`, put the value on the tape, and call `closeField`; then `endEvent`.
 */

import { AtomTable, openingOf, type Renaming } from "./atoms.ts";
import { copyInto, sharedColumn, withRoom } from "./columns.ts";
import { DateReader } from "./dates.ts";
import {
  F,
  FIRST_OF_RECORDS,
  FIRST_TYPE,
  INDEX,
  KEY,
  NOT_LOOKED_UP,
  PROCESS,
  TIME,
  TYPE,
  VALUE,
} from "./field-codes.ts";
import { badField, codeOfName, fieldTwice, indexSpeltBy, isIntegerToken, noType } from "./field-names.ts";
import { type History, OK } from "./history.ts";
import { MAX_COLUMN_LENGTH } from "./limits.ts";
import { ABSENT, after, atomToken, FIRST_FREE_ATOM, isAtom, isScalar, NULL, payloadOf } from "./tokens.ts";

export class HistoryBuilder {
  length = 0;
  type: Uint8Array;
  process: Int32Array;
  f: Int32Array;
  index: Int32Array;
  seconds: Float64Array;
  nanos: Int32Array;
  line: Int32Array;
  keyAt: Int32Array;
  valueAt: Int32Array;
  fieldsAt: Int32Array;
  tape: Int32Array;
  tapeLength = 1;
  readonly atoms: AtomTable;
  private readonly dates = new DateReader();
  /** By atom id, the name's code. */
  private nameCodes = new Uint8Array(0);
  /** A bit for each known field that the open event has. */
  private fieldsSeen = 0;

  /** Takes over the memory of `spent`, which must not be used again. */
  constructor(spent?: History) {
    this.type = spent?.type ?? sharedColumn(Uint8Array, 1);
    this.process = spent?.process ?? sharedColumn(Int32Array, 1);
    this.f = spent?.f ?? sharedColumn(Int32Array, 1);
    this.index = spent?.index ?? sharedColumn(Int32Array, 1);
    this.seconds = spent?.seconds ?? sharedColumn(Float64Array, 1);
    this.nanos = spent?.nanos ?? sharedColumn(Int32Array, 1);
    this.line = spent?.line ?? sharedColumn(Int32Array, 1);
    this.keyAt = spent?.keyAt ?? sharedColumn(Int32Array, 1);
    this.valueAt = spent?.valueAt ?? sharedColumn(Int32Array, 1);
    this.fieldsAt = spent?.fieldsAt ?? sharedColumn(Int32Array, 1);
    this.tape = spent?.tape ?? sharedColumn(Int32Array, 1024);
    this.atoms = new AtomTable(spent?.atoms);
    this.tape[0] = NULL;
    this.fieldsAt[0] = 1;
    this.reserveEvents(256);
  }

  snapshot(): History {
    const { length, type, process, f, index, seconds, nanos, line, keyAt, valueAt, fieldsAt, tape } = this;
    const atoms = this.atoms.snapshot();
    return { length, type, process, f, index, seconds, nanos, line, keyAt, valueAt, fieldsAt, tape, atoms };
  }

  /**
   * An empty builder in which the commonest atoms have the same tokens, so that appending between the two is a plain
   * copy. It takes over the memory of `spent`.
   */
  successor(spent?: History): HistoryBuilder {
    // `spent` may be this builder's own memory. Each atom is then written over itself.
    const opening = openingOf(this.atoms);
    const next = new HistoryBuilder(spent);
    next.atoms.adopt(opening);
    return next;
  }

  /** Makes room for this many more events. */
  reserveEvents(count: number): void {
    const used = this.length + 1;
    const needed = used + count;
    this.type = withRoom(this.type, used, needed);
    this.process = withRoom(this.process, used, needed);
    this.f = withRoom(this.f, used, needed);
    this.index = withRoom(this.index, used, needed);
    this.seconds = withRoom(this.seconds, used, needed);
    this.nanos = withRoom(this.nanos, used, needed);
    this.line = withRoom(this.line, used, needed);
    this.keyAt = withRoom(this.keyAt, used, needed);
    this.valueAt = withRoom(this.valueAt, used, needed);
    this.fieldsAt = withRoom(this.fieldsAt, used, needed);
  }

  /** Makes room for this many more tokens. A typed array drops a write past its end, so readers call this first. */
  reserveTape(count: number): void {
    this.tape = withRoom(this.tape, this.tapeLength, this.tapeLength + count);
  }

  /** Makes room for a history this many times as long. Growing copies, and room that is never written costs nothing. */
  reserveTimes(times: number): void {
    this.reserveEvents(Math.min(Math.ceil(1.5 * times * this.length), MAX_COLUMN_LENGTH >> 3));
    this.reserveTape(Math.min(Math.ceil(2 * times * this.tapeLength), MAX_COLUMN_LENGTH >> 1));
  }

  beginEvent(line: number): void {
    const event = this.length;
    if (event + 2 > this.type.length) this.reserveEvents(1);
    this.tapeLength = this.fieldsAt[event]!;
    this.fieldsSeen = 0;
    this.process[event] = ABSENT;
    this.f[event] = ABSENT;
    this.index[event] = -1;
    this.nanos[event] = -1;
    this.line[event] = line;
    this.keyAt[event] = 0;
    this.valueAt[event] = 0;
  }

  /** Puts the field's name on the tape, and returns the code to pass to `closeField`. */
  openField(name: number): number {
    this.tape[this.tapeLength++] = name;
    const code = this.codeOf(name);
    if (code === 0 || code >= FIRST_TYPE) return 0;
    if (this.fieldsSeen & (1 << code)) throw fieldTwice(this, code);
    this.fieldsSeen |= 1 << code;
    return code;
  }

  /** Files the value that starts at `at`. It leaves the tape if a column can hold all that it says. */
  closeField(code: number, at: number): void {
    const event = this.length;
    const token = this.tape[at]!;
    switch (code) {
      case VALUE:
        this.valueAt[event] = at;
        return;
      case KEY:
        this.keyAt[event] = at;
        return;
      case TYPE: {
        const kind = this.codeOf(token);
        if (kind < FIRST_TYPE || kind >= FIRST_OF_RECORDS) throw badField(this, code, at);
        this.type[event] = kind - FIRST_TYPE;
        break;
      }
      case PROCESS:
      case F:
        if (!isScalar(token)) throw badField(this, code, at);
        (code === F ? this.f : this.process)[event] = token;
        break;
      case INDEX:
        this.index[event] = token < 0 ? indexSpeltBy(this.atoms, token) : token;
        if (token < 0) return;
        break;
      case TIME:
        if (!isScalar(token) || !this.readTime(token)) return;
        break;
      default:
        return;
    }
    this.tapeLength = at - 1;
  }

  /** Closes the `time` field without putting its value on the tape. */
  closeTime(seconds: number, nanos: number): void {
    this.seconds[this.length] = seconds;
    this.nanos[this.length] = nanos;
    this.tapeLength--;
  }

  endEvent(): void {
    this.fieldsAt[this.length + 1] = this.tapeLength;
    if (!(this.fieldsSeen & (1 << TYPE))) {
      if (!this.isRecord(this.length) || !this.isRecord(0)) throw noType(this);
      this.type[this.length] = OK;
    }
    this.length++;
  }

  /** Appends the events of another history from `from` up to `to`, with all its atoms. Its line 1 is `firstLine` here. */
  append(other: History, firstLine: number, from = 0, to = other.length): void {
    const renamed = this.atoms.adopt(other.atoms);

    const [first, last] = [this.length, this.length + to - from];
    const [start, end] = [other.fieldsAt[from]!, other.fieldsAt[to]!];
    const shift = this.fieldsAt[first]! - start;
    this.reserveEvents(to - from);
    this.reserveTape(end - start);
    copyInto(this.tape, start + shift, other.tape.subarray(start, end));
    for (const column of ["type", "process", "f", "index", "seconds", "nanos"] as const) {
      copyInto(this[column], first, other[column].subarray(from, to));
    }
    if (renamed) {
      rename(this.tape.subarray(start + shift, end + shift), renamed);
      rename(this.process.subarray(first, last), renamed);
      rename(this.f.subarray(first, last), renamed);
    }
    copyShifted(this.line, first, other.line.subarray(from, to), firstLine - 1);
    copyShifted(this.keyAt, first, other.keyAt.subarray(from, to), shift);
    copyShifted(this.valueAt, first, other.valueAt.subarray(from, to), shift);
    copyShifted(this.fieldsAt, first + 1, other.fieldsAt.subarray(from + 1, to + 1), shift);
    this.length = last;
    this.tapeLength = end + shift;
  }

  /** Appends some events of another history, with their lines. Only the atoms that they use are copied. */
  appendOnly(other: History, events: ArrayLike<number>): void {
    const { kinds, starts, bytes, count } = other.atoms;
    const renamed = new Int32Array(count);
    const rename = (token: number): number => {
      const id = payloadOf(token);
      if (!isAtom(token) || id < FIRST_FREE_ATOM) return token;
      if (renamed[id] === 0) renamed[id] = this.atoms.intern(kinds[id]!, bytes, starts[id]!, starts[id + 1]!);
      return renamed[id]!;
    };
    this.reserveEvents(events.length);
    this.tapeLength = this.fieldsAt[this.length]!;
    for (let i = 0; i < events.length; i++) {
      const event = events[i]!;
      const copy = this.length;
      const start = other.fieldsAt[event]!;
      const end = other.fieldsAt[event + 1]!;
      const shift = this.tapeLength - start;
      this.reserveTape(end - start);
      const { tape } = this;
      for (let at = start; at < end; at++) {
        const token = other.tape[at]!;
        tape[at + shift] = token < 0 ? rename(token) : token;
      }
      this.type[copy] = other.type[event]!;
      this.process[copy] = rename(other.process[event]!);
      this.f[copy] = rename(other.f[event]!);
      this.index[copy] = other.index[event]!;
      this.seconds[copy] = other.seconds[event]!;
      this.nanos[copy] = other.nanos[event]!;
      this.line[copy] = other.line[event]!;
      this.keyAt[copy] = other.keyAt[event] === 0 ? 0 : other.keyAt[event]! + shift;
      this.valueAt[copy] = other.valueAt[event] === 0 ? 0 : other.valueAt[event]! + shift;
      this.tapeLength = end + shift;
      this.fieldsAt[++this.length] = this.tapeLength;
    }
  }

  /** A record of a whole operation, or of one of etcd's watches, needs no type. */
  isRecord(event: number): boolean {
    const { tape, fieldsAt } = this;
    for (let at = fieldsAt[event]!; at < fieldsAt[event + 1]!; at = after(tape, at + 1)) {
      if (this.codeOf(tape[at]!) >= FIRST_OF_RECORDS) return true;
    }
    return false;
  }

  private codeOf(token: number): number {
    if (!isAtom(token)) return 0;
    const id = payloadOf(token);
    const code = id < this.nameCodes.length ? this.nameCodes[id]! : NOT_LOOKED_UP;
    return code === NOT_LOOKED_UP ? this.lookUpCode(token) : code;
  }

  private lookUpCode(token: number): number {
    const id = payloadOf(token);
    if (id >= this.nameCodes.length) {
      const codes = new Uint8Array(2 * id + 64).fill(NOT_LOOKED_UP);
      codes.set(this.nameCodes);
      this.nameCodes = codes;
    }
    this.nameCodes[id] = codeOfName(this.atoms, token);
    return this.nameCodes[id];
  }

  /** Returns whether the columns now say all that the field did. */
  private readTime(token: number): boolean {
    const time = this.dates.read(this.atoms, token);
    if (!time) return false;
    this.seconds[this.length] = time.seconds;
    this.nanos[this.length] = time.nanos;
    return isIntegerToken(this.atoms, token);
  }
}

function rename(tokens: Int32Array, { from, tokens: renamed }: Renaming): void {
  const highest = atomToken(from);
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at]!;
    if (token <= highest && isAtom(token)) tokens[at] = renamed[payloadOf(token)]!;
  }
}

/** As `copyInto`, for positions, moving each by `by`. A 0 means "none" and stays. */
function copyShifted(to: Int32Array, at: number, from: Int32Array, by: number): void {
  if (by === 0) copyInto(to, at, from);
  else addEach(from, to.subarray(at), by);
}

function addEach(from: Int32Array, to: Int32Array, by: number): void {
  for (let at = 0; at < from.length; at++) to[at] = from[at]! + (by & -Number(from[at] !== 0));
}
