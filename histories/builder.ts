/**
 * Writes a History. A reader calls `beginEvent`; then for each field `openField`, puts the value on the tape, and
 * calls `closeField`; then `endEvent`. An event that is begun again before it ends leaves no trace.
 */

import { AtomTable, NUMBER, openingOf } from "./atoms.ts";
import { copyInto, sharedColumn, withRoom } from "./columns.ts";
import { DateReader } from "./dates.ts";
import { AlibiError } from "./errors.ts";
import { type History, plainName, TYPE_NAMES } from "./history.ts";
import { brief } from "./json.ts";
import { MAX_COLUMN_LENGTH } from "./limits.ts";
import { ABSENT, atomToken, FIRST_FREE_ATOM, isAtom, isScalar, NULL, payloadOf } from "./tokens.ts";
import { scalarOf, Values } from "./values.ts";

/** The names that mean something here. A name's code is its position in this list; 0 is any other name. */
const KNOWN_NAMES = ["", "type", "process", "f", "index", "time", "key", "value", ...TYPE_NAMES];
const TYPE = 1;
const PROCESS = 2;
const F = 3;
const INDEX = 4;
export const TIME = 5;
const KEY = 6;
const VALUE = 7;
const FIRST_TYPE = 8;
const NOT_LOOKED_UP = 255;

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
    if (this.fieldsSeen & (1 << code)) throw this.badEvent(`the event has two "${KNOWN_NAMES[code]}" fields`);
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
        const type = this.codeOf(token) - FIRST_TYPE;
        if (type < 0) throw this.badEvent(`the type is ${this.quote(at)}, but must be invoke, ok, fail or info`);
        this.type[event] = type;
        break;
      }
      case PROCESS:
      case F:
        if (!isScalar(token)) {
          throw this.badEvent(`"${KNOWN_NAMES[code]}" is ${this.quote(at)}, but must be a number or a string`);
        }
        (code === F ? this.f : this.process)[event] = token;
        break;
      case INDEX:
        if (token < 0) {
          this.readOddIndex(token);
          return;
        }
        this.index[event] = token;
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
    if (!(this.fieldsSeen & (1 << TYPE))) throw this.badEvent('the event has no "type": invoke, ok, fail or info');
    this.fieldsAt[++this.length] = this.tapeLength;
  }

  /** Appends the events of another history from `from` up to `to`, with all its atoms. Its line 1 is `firstLine` here. */
  append(other: History, firstLine: number, from = 0, to = other.length): void {
    const renamed = this.atoms.adopt(other.atoms);
    const firstRenamed = renamed.findIndex((token, id) => token !== atomToken(id));

    const [first, last] = [this.length, this.length + to - from];
    const [start, end] = [other.fieldsAt[from]!, other.fieldsAt[to]!];
    const shift = this.fieldsAt[first]! - start;
    this.reserveEvents(to - from);
    this.reserveTape(end - start);
    copyInto(this.tape, start + shift, other.tape.subarray(start, end));
    for (const column of ["type", "process", "f", "index", "seconds", "nanos"] as const) {
      copyInto(this[column], first, other[column].subarray(from, to));
    }
    if (firstRenamed >= 0) {
      rename(this.tape.subarray(start + shift, end + shift), renamed, firstRenamed);
      rename(this.process.subarray(first, last), renamed, firstRenamed);
      rename(this.f.subarray(first, last), renamed, firstRenamed);
    }
    copyShifted(other.line, from, to, this.line, first - from, firstLine - 1);
    copyShifted(other.keyAt, from, to, this.keyAt, first - from, shift);
    copyShifted(other.valueAt, from, to, this.valueAt, first - from, shift);
    copyShifted(other.fieldsAt, from + 1, to + 1, this.fieldsAt, first - from, shift);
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

  badEvent(message: string): AlibiError {
    return new AlibiError("bad-event", message, this.line[this.length]);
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
    const name = scalarOf(this.atoms, token);
    this.nameCodes[id] = typeof name === "string" ? Math.max(0, KNOWN_NAMES.indexOf(plainName(name))) : 0;
    return this.nameCodes[id];
  }

  /** Digits in a string count as an index. Anything else, such as Jepsen's -1 for none, is an ordinary field. */
  private readOddIndex(token: number): void {
    const value = isScalar(token) ? scalarOf(this.atoms, token) : null;
    if (typeof value === "string" && /^\d{1,9}$/.test(value)) this.index[this.length] = Number(value);
  }

  /** Returns whether the columns now say all that the field did. A date or a fraction keeps its spelling on the tape. */
  private readTime(token: number): boolean {
    const time = this.dates.read(this.atoms, token);
    if (!time) return false;
    this.seconds[this.length] = time.seconds;
    this.nanos[this.length] = time.nanos;
    if (token < 0 && this.atoms.kinds[payloadOf(token)] !== NUMBER) return false;
    const value = scalarOf(this.atoms, token);
    return typeof value === "bigint" || Number.isInteger(value);
  }

  private quote(at: number): string {
    return brief(new Values(this.snapshot()).decode(at));
  }
}

function rename(tokens: Int32Array, renamed: Int32Array, firstRenamed: number): void {
  const highest = atomToken(firstRenamed);
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at]!;
    if (token <= highest && isAtom(token)) tokens[at] = renamed[payloadOf(token)]!;
  }
}

/** Copies positions, moving each by `by`. A 0 means "none" and stays. */
function copyShifted(from: Int32Array, start: number, end: number, to: Int32Array, shift: number, by: number) {
  for (let at = start; at < end; at++) to[at + shift] = from[at] === 0 ? 0 : from[at]! + by;
}
