/**
 * Reads MessagePack maps, bare or in an array, from bytes straight into columns. Its "lines" are its events.
 *
 * A general decoder makes some values that differ equal: it cuts timestamps to milliseconds, mends bytes that are not
 * UTF-8, and drops the data of extension 0. Here a value is kept exactly, or refused.
 */

import { isUtf8 } from "node:buffer";
import { TEXT } from "../atoms.ts";
import { type HistoryBuilder, TIME } from "../builder.ts";
import { AlibiError } from "../errors.ts";
import {
  eventTooLong,
  MAX_EVENT_BYTES,
  MAX_NESTING_DEPTH,
  MAX_NUMBER_BITS,
  nestedTooDeep,
  numberTooLong,
} from "../limits.ts";
import { FALSE, listToken, mapToken, NULL, TRUE } from "../tokens.ts";
import { scalarOf } from "../values.ts";
import type { Scanner } from "./format.ts";

/** The specification's one extension, and those that msgpackr writes by default or for `bigint`. */
const TIMESTAMP = 0xff;
const UNDEFINED = 0;
const BIG_INTEGER = 0x42;
const RECORD = 0x72;
/** Once a record has been defined, a byte from here to 0x7f begins another with the same fields. */
const FIRST_RECORD = 0x40;

/** Thrown where the input ends inside an event. */
const UNFINISHED = Symbol("unfinished");
const NOT_A_COLLECTION = -1;

/** By id, the names of each record's fields. */
type Records = readonly (readonly string[] | undefined)[];

/** `state` is the number of events that the enclosing array still owes. */
export class MsgpackScanner implements Scanner {
  line = 1;
  state = 0;
  /** A definition replaces the table, so an unfinished event's can be taken back. */
  definitions: Records = [];
  private readonly out: HistoryBuilder;
  private readonly nameTokens = new WeakMap<readonly string[], number[]>();
  private bytes: Buffer = Buffer.alloc(0);
  private at = 0;
  private end = 0;

  constructor(out: HistoryBuilder) {
    this.out = out;
  }

  scan(bytes: Buffer, end: number): number {
    [this.bytes, this.at, this.end] = [bytes, 0, end];
    // No value is spelt with less than a byte, and only the value in a record brings a name that is not spelt.
    this.out.reserveTape(2 * end + 1);
    while (this.at < end) {
      const { at: start, definitions } = this;
      try {
        const count = this.state === 0 ? this.listHeader() : NOT_A_COLLECTION;
        if (count >= 0) this.state = count;
        else this.scanEvent();
      } catch (error) {
        if (error !== UNFINISHED) throw error;
        this.definitions = definitions;
        return start;
      }
    }
    return end;
  }

  finish(rest: Buffer): boolean {
    return rest.length > 0 || this.state > 0;
  }

  private scanEvent(): void {
    const { out, at: start } = this;
    out.beginEvent(this.line);
    const names = this.recordHeader();
    const count = names?.length ?? this.mapHeader();
    if (count < 0) throw out.badEvent("an event must be a map with fields such as type, process, f and value");
    for (let field = 0; field < count; field++) {
      const name = names?.[field] ?? this.scalar();
      if (this.skipsUndefined()) continue;
      const code = out.openField(name);
      if (code === TIME && this.scanTime()) continue;
      const valueAt = out.tapeLength;
      this.scanValue(0);
      out.closeField(code, valueAt);
    }
    if (this.at - start > MAX_EVENT_BYTES) throw eventTooLong(this.line);
    out.endEvent();
    this.line++;
    if (this.state > 0) this.state--;
  }

  /** Nanoseconds go straight to their columns, or else each would become an atom. */
  private scanTime(): boolean {
    const start = this.at;
    const nanos = this.number(this.bytes[this.take(1)]!);
    if (typeof nanos === "number" && nanos >= 0 && Number.isSafeInteger(nanos)) {
      this.out.closeTime((nanos - (nanos % 1e9)) / 1e9, nanos % 1e9);
      return true;
    }
    this.at = start;
    return false;
  }

  private scanValue(depth: number): void {
    const { out } = this;
    const head = out.tapeLength++;
    const items = this.listHeader();
    const names = items < 0 ? this.recordHeader() : undefined;
    const entries = items < 0 ? (names?.length ?? this.mapHeader()) : NOT_A_COLLECTION;
    if (items < 0 && entries < 0) {
      out.tape[head] = this.scalar();
      return;
    }
    if (depth === MAX_NESTING_DEPTH) throw nestedTooDeep(this.line);
    for (let item = 0; item < items; item++) this.scanValue(depth + 1);
    for (let entry = 0; entry < entries; entry++) {
      const keyAt = out.tapeLength;
      if (names) out.tape[out.tapeLength++] = names[entry]!;
      else this.scanValue(depth + 1);
      if (this.skipsUndefined()) out.tapeLength = keyAt;
      else this.scanValue(depth + 1);
    }
    out.tape[head] = (items < 0 ? mapToken : listToken)(out.tapeLength - head - 1);
  }

  private listHeader(): number {
    return this.header(0x90, 0xdc);
  }

  private mapHeader(): number {
    return this.header(0x80, 0xde);
  }

  /** Reads a count that is in the low half of the byte `fixed`, or in the 2 or 4 bytes after `wide` or the next. */
  private header(fixed: number, wide: number): number {
    const byte = this.bytes[this.take(1)]!;
    if ((byte & 0xf0) === fixed) return byte - fixed;
    if ((byte & 0xfe) === wide) return this.unsigned(byte === wide ? 2 : 4);
    this.at--;
    return NOT_A_COLLECTION;
  }

  /** Reads the start of one of msgpackr's records, and gives the tokens of its names. */
  private recordHeader(): readonly number[] | undefined {
    const { bytes, at } = this;
    if (bytes[at] === 0xd4 && bytes[at + 1] === RECORD) {
      const id = bytes[this.take(3) + 2]! % FIRST_RECORD;
      const count = this.listHeader();
      if (count < 0) throw this.refusal("this is not MessagePack: a record has no list of names");
      const names: string[] = [];
      while (names.length < count) names.push(String(scalarOf(this.out.atoms, this.scalar())));
      this.definitions = Object.assign([...this.definitions], { [id]: names });
      return this.tokensOf(names);
    }
    const names = bytes[at]! >> 6 === 1 ? this.definitions[bytes[at]! - FIRST_RECORD] : undefined;
    if (names) this.at++;
    return names && this.tokensOf(names);
  }

  private tokensOf(names: readonly string[]): readonly number[] {
    const tokens = this.nameTokens.get(names) ?? names.map((name) => this.out.atoms.string(name));
    this.nameTokens.set(names, tokens);
    return tokens;
  }

  /** As in JSON, a field that is `undefined` is left out. */
  private skipsUndefined(): boolean {
    const { bytes, at } = this;
    const isUndefined = at < this.end && bytes[at] === 0xd4 && bytes[at + 1] === UNDEFINED && bytes[at + 2] === 0;
    if (isUndefined) this.take(3);
    return isUndefined;
  }

  private scalar(): number {
    const byte = this.bytes[this.take(1)]!;
    const number = this.number(byte);
    if (number !== undefined) return this.out.atoms.number(number);
    if (byte >> 5 === 5) return this.text(byte & 0x1f);
    if (byte === 0xc0) return NULL;
    if (byte === 0xc2 || byte === 0xc3) return byte === 0xc2 ? FALSE : TRUE;
    if (byte >= 0xd9 && byte <= 0xdb) return this.text(this.unsigned(1 << (byte - 0xd9)));
    if (byte >= 0xc4 && byte <= 0xc6) return this.text(this.unsigned(1 << (byte - 0xc4)));
    if (byte >= 0xd4 && byte <= 0xd8) return this.extension(1 << (byte - 0xd4));
    if (byte >= 0xc7 && byte <= 0xc9) return this.extension(this.unsigned(1 << (byte - 0xc7)));
    if (byte === 0xc1) throw this.refusal("this is not MessagePack, which never uses the byte 0xc1");
    throw this.refusal("the name of a field must be a string");
  }

  private number(byte: number): number | bigint | undefined {
    const { bytes } = this;
    if (byte < 0x80) return byte;
    if (byte >= 0xe0) return byte - 0x100;
    if (byte < 0xca || byte > 0xd3) return undefined;
    if (byte === 0xca) return bytes.readFloatBE(this.take(4));
    if (byte === 0xcb) return bytes.readDoubleBE(this.take(8));
    const size = 1 << (byte & 3);
    const at = this.take(size);
    const isSigned = byte >= 0xd0;
    if (size < 8) return isSigned ? bytes.readIntBE(at, size) : bytes.readUIntBE(at, size);
    const high = bytes.readUInt32BE(at);
    if (high < 2 ** 21) return high * 2 ** 32 + bytes.readUInt32BE(at + 4);
    return isSigned ? bytes.readBigInt64BE(at) : bytes.readBigUInt64BE(at);
  }

  private text(length: number): number {
    const { bytes, out } = this;
    const start = this.take(length);
    let bits = 0;
    for (let at = start; at < start + length; at++) bits |= bytes[at]!;
    if (bits > 0x7f && !isUtf8(bytes.subarray(start, start + length))) {
      throw this.refusal("a string or binary is not UTF-8 text; record it as hex or base64");
    }
    return out.atoms.intern(TEXT, bytes, start, start + length);
  }

  private extension(length: number): number {
    const start = this.take(1 + length);
    const [type, data] = [this.bytes[start]!, this.bytes.subarray(start + 1, this.at)];
    if (type === UNDEFINED && length === 1 && data[0] === 0) return NULL;
    if (type === BIG_INTEGER && length > 0) {
      if (8 * length > MAX_NUMBER_BITS) throw numberTooLong(this.line);
      return this.out.atoms.number(BigInt.asIntN(8 * length, BigInt(`0x${data.toString("hex")}`)));
    }
    const date = type === TIMESTAMP ? dateOf(data) : undefined;
    if (date) return this.out.atoms.string(date);
    throw this.refusal(`a value of extension type ${(type << 24) >> 24} cannot be read; record it as a string`);
  }

  private unsigned(size: number): number {
    return this.bytes.readUIntBE(this.take(size), size);
  }

  /** Passes this many bytes, and returns where they start. */
  private take(count: number): number {
    if (this.at + count > this.end) throw UNFINISHED;
    this.at += count;
    return this.at - count;
  }

  private refusal(message: string): AlibiError {
    return new AlibiError("syntax", message, this.line);
  }
}

/** As an ISO date, with three digits of a second unless it needs nine. */
function dateOf(data: Buffer): string | undefined {
  if (![4, 8, 12].includes(data.length)) return undefined;
  const first = data.readUInt32BE(0);
  let [seconds, nanos] = [first, 0];
  if (data.length === 8) [seconds, nanos] = [(first & 3) * 2 ** 32 + data.readUInt32BE(4), first >>> 2];
  if (data.length === 12) [seconds, nanos] = [Number(data.readBigInt64BE(4)), first];
  const date = new Date(1000 * seconds);
  if (nanos >= 1e9 || Number.isNaN(date.getTime())) return undefined;
  return date.toISOString().replace(/000Z$/, `${String(nanos).padStart(9, "0").replace(/0{6}$/, "")}Z`);
}
