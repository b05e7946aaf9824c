/** Writes events as JSON. The common values go from the tape to the output as bytes, with no string between. */

import { NUMBER, TEXT } from "../atoms.ts";
import { type History, TYPE_NAMES } from "../history.ts";
import { toJson } from "../json.ts";
import { MAP_TAG, NAN_TEXT } from "../json-tags.ts";
import { NUMBER_TAG } from "../numbers.ts";
import { joinNanos } from "../time.ts";
import { ABSENT, after, FIRST_FREE_ATOM, isAtom, isList, isScalar, payloadOf } from "../tokens.ts";
import { itemsAt, Values } from "../values.ts";
import type { Writer } from "./format.ts";

const QUOTE = 0x22;
const HASH = 0x23;
const COMMA = 0x2c;
const ZERO = 0x30;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;
const NANOS_DIGITS = 9;
const TYPE_FIELDS = TYPE_NAMES.map((name) => `"type":"${name}"`);
/** Enough for any one number or name of a field. */
const SPARE_BYTES = 64;

export class JsonWriter implements Writer {
  readonly head: string;
  readonly tail: string;
  private readonly inArray: boolean;
  private separator = "\n";
  private bytes = Buffer.alloc(0);
  private length = 0;

  constructor(inArray: boolean) {
    this.inArray = inArray;
    this.head = inArray ? "[" : "";
    this.tail = inArray ? "\n]\n" : "";
  }

  /** The result has a buffer to itself, so it can be moved to another thread. */
  write(events: History): Uint8Array {
    const values = new Values(events);
    [this.bytes, this.length] = [Buffer.allocUnsafeSlow(100 * events.length + 4 * events.fieldsAt[events.length]!), 0];
    for (let event = 0; event < events.length; event++) {
      if (this.inArray) this.ascii(this.separator);
      this.event(values, event);
      if (!this.inArray) this.ascii("\n");
      this.separator = ",\n";
    }
    return new Uint8Array(this.bytes.buffer, 0, this.length);
  }

  /** The fields come in the order in which `visitFields` gives them. */
  private event(values: Values, event: number): void {
    const { index, seconds, nanos, process, type, f, keyAt, valueAt, fieldsAt, tape } = values.history;
    this.ascii("{");
    if (index[event]! >= 0 && !values.fieldAt(event, "index")) {
      this.ascii('"index":');
      this.digits(index[event]!, 1);
      this.ascii(",");
    }
    if (nanos[event]! >= 0 && !values.fieldAt(event, "time")) {
      this.ascii('"time":');
      if (seconds[event]! < 0 || seconds[event]! >= 2 ** 31)
        this.ascii(String(joinNanos(seconds[event]!, nanos[event]!)));
      else {
        if (seconds[event]! > 0) this.digits(seconds[event]! | 0, 1);
        this.digits(nanos[event]!, seconds[event]! > 0 ? NANOS_DIGITS : 1);
      }
      this.ascii(",");
    }
    if (process[event] !== ABSENT) {
      this.ascii('"process":');
      this.columnValue(values, process[event]!);
      this.ascii(",");
    }
    this.ascii(TYPE_FIELDS[type[event]!]!);
    if (f[event] !== ABSENT) {
      this.ascii(',"f":');
      this.columnValue(values, f[event]!);
    }
    for (let at = fieldsAt[event]! + 1; at < fieldsAt[event + 1]!; at = after(tape, at) + 1) {
      if (at === valueAt[event] || at === keyAt[event]) this.ascii(at === keyAt[event] ? ',"key":' : ',"value":');
      else {
        this.ascii(",");
        if (!this.copiesText(values, tape[at - 1]!)) this.text(JSON.stringify(String(values.scalar(tape[at - 1]!))));
        this.ascii(":");
      }
      this.value(values, at);
    }
    this.ascii("}");
  }

  private columnValue(values: Values, token: number): void {
    if (token >= 0) this.digits(token, 1);
    else if (!this.copiesText(values, token)) this.text(toJson(values.scalar(token)));
  }

  private value(values: Values, at: number): void {
    const { tape } = values.history;
    const token = tape[at]!;
    if (token >= 0) this.digits(token, 1);
    else if (isScalar(token)) {
      if (this.copiesText(values, token)) return;
      const scalar = values.scalar(token);
      if (scalar === null) this.ascii("null");
      else this.text(toJson(Number.isNaN(scalar) ? { [NUMBER_TAG]: NAN_TEXT } : scalar));
    } else if (isList(token)) this.items(values, at, OPEN_LIST, COMMA, CLOSE_LIST);
    else if (isPlainMap(values, at)) this.items(values, at, OPEN_MAP, COLON, CLOSE_MAP);
    else {
      this.ascii(`{"${MAP_TAG}":[`);
      for (const [place, item] of itemsAt(tape, at).entries()) {
        this.ascii(place === 0 ? "[" : place % 2 === 0 ? ",[" : ",");
        this.value(values, item);
        if (place % 2 === 1) this.ascii("]");
      }
      this.ascii("]}");
    }
  }

  /** `joint` stands before the second item of each two, and a comma before the first. */
  private items(values: Values, at: number, opener: number, joint: number, closer: number): void {
    const { tape } = values.history;
    this.byte(opener);
    for (let item = at + 1, end = after(tape, at), place = 0; item < end; item = after(tape, item), place++) {
      if (place > 0) this.byte(place & 1 ? joint : COMMA);
      this.value(values, item);
    }
    this.byte(closer);
  }

  /** Writes the token if it is a string that needs no escapes. */
  private copiesText({ history }: Values, token: number): boolean {
    const { kinds, starts, bytes: source } = history.atoms;
    const id = payloadOf(token);
    if (!isAtom(token) || id < FIRST_FREE_ATOM || kinds[id] !== TEXT) return false;
    const end = starts[id + 1]!;
    this.reserve(end - starts[id]!);
    const { bytes } = this;
    let to = this.length;
    bytes[to++] = QUOTE;
    for (let from = starts[id]!; from < end; from++) {
      const byte = source[from]!;
      if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH) return false;
      bytes[to++] = byte;
    }
    bytes[to++] = QUOTE;
    this.length = to;
    return true;
  }

  private digits(value: number, least: number): void {
    let count = 1;
    for (let rest = value; rest >= 10 || count < least; rest = (rest / 10) | 0) count++;
    this.reserve(0);
    for (let at = this.length + count - 1, rest = value; at >= this.length; at--, rest = (rest / 10) | 0) {
      this.bytes[at] = ZERO + (rest % 10);
    }
    this.length += count;
  }

  private byte(byte: number): void {
    this.reserve(0);
    this.bytes[this.length++] = byte;
  }

  private ascii(text: string): void {
    this.reserve(0);
    for (let at = 0; at < text.length; at++) this.bytes[this.length++] = text.charCodeAt(at);
  }

  private text(text: string): void {
    this.reserve(3 * text.length);
    this.length += this.bytes.write(text, this.length);
  }

  private reserve(count: number): void {
    if (this.length + count + SPARE_BYTES <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.length + count + SPARE_BYTES));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }
}

/** Its keys are strings, and it does not look like a tagged value, as which it would be read back. */
function isPlainMap(values: Values, at: number): boolean {
  const { tape, atoms } = values.history;
  const end = after(tape, at);
  for (let key = at + 1; key < end; key = after(tape, key + 1)) {
    const id = payloadOf(tape[key]!);
    if (!isAtom(tape[key]!) || id < FIRST_FREE_ATOM || atoms.kinds[id] === NUMBER) return false;
  }
  if (end === at + 1 || after(tape, at + 2) !== end || atoms.bytes[atoms.starts[payloadOf(tape[at + 1]!)]!] !== HASH)
    return true;
  const key = values.scalar(tape[at + 1]!);
  return (
    key !== MAP_TAG && !(key === NUMBER_TAG && isScalar(tape[at + 2]!) && values.scalar(tape[at + 2]!) === NAN_TEXT)
  );
}
