/**
 * The host of assembly/msgpack.ts.
 *
 * A general decoder makes some values that differ equal: it cuts timestamps to milliseconds, mends bytes that are not
 * UTF-8, and drops the data of extension 0. Here a value is kept exactly, or refused.
 */

import type { HistoryBuilder } from "../builder.ts";
import { AlibiError } from "../errors.ts";
import { badEvent, NOT_A_MAP } from "../field-names.ts";
import { MAX_NUMBER_BITS } from "../limits.ts";
import { NULL } from "../tokens.ts";
import { scalarOf } from "../values.ts";
import type { Global, ScannerExports } from "./scanned.ts";
import { WasmScanner } from "./wasm-scanner.ts";

interface MsgpackExports extends ScannerExports {
  readonly owed: Global;
  scanEvents(start: number, owed: number): void;
  forgetRecords(): void;
  defineRecord(id: number, count: number): number;
}

/** The specification's one extension, and those that msgpackr writes by default or for `bigint`. */
const TIMESTAMP = 0xff;
const UNDEFINED = 0;
const BIG_INTEGER = 0x42;

/** Thrown where the input ends inside an event. */
const UNFINISHED = Symbol("unfinished");

/** By id, the names of the fields of each of msgpackr's records. */
type Records = readonly (readonly string[] | undefined)[];

/** `state` is the number of events that the enclosing array still owes. */
export class MsgpackScanner extends WasmScanner<MsgpackExports> {
  definitions: Records | undefined;
  /** Those of the scan in hand, each with where its event starts. An unfinished event's must not last. */
  private learnt: { readonly eventStart: number; readonly id: number; readonly names: readonly string[] }[] = [];

  constructor(out: HistoryBuilder) {
    super("msgpack", out);
  }

  finish(rest: Buffer): boolean {
    return rest.length > 0 || this.state > 0;
  }

  protected scanInput(): number {
    const { wasm } = this;
    wasm.forgetRecords();
    for (const [id, names] of this.definitions?.entries() ?? []) if (names) this.define(id, names);
    this.learnt = [];
    try {
      wasm.scanEvents(this.input, this.state);
    } catch (error) {
      if (error !== UNFINISHED) throw error;
    }
    const definitions = [...(this.definitions ?? [])];
    for (const { eventStart, id, names } of this.learnt) if (eventStart < this.done) definitions[id] = names;
    if (definitions.length > 0) this.definitions = definitions;
    [this.state, this.line] = [wasm.owed.value, wasm.doneLine.value];
    return this.done;
  }

  protected learnRecord(id: number, from: number, to: number): void {
    const { tape, atoms } = this.scanned;
    const names = Array.from(tape.subarray(from, to), (token) => String(scalarOf(atoms, token)));
    this.learnt.push({ eventStart: this.done, id, names });
    this.define(id, names);
  }

  /** A float, or an extension. */
  protected addRareValue(start: number, stop: number): void {
    const bytes = this.bytesAt(start, stop);
    const first = bytes[0]!;
    if (first === 0xca || first === 0xcb) this.addNumber(first === 0xca ? bytes.readFloatBE(1) : bytes.readDoubleBE(1));
    else {
      const typeAt = first >= 0xd4 ? 1 : 1 + (1 << (first - 0xc7));
      this.wasm.push(this.extension(bytes[typeAt]!, bytes.subarray(typeAt + 1)));
    }
  }

  protected unfinished(): never {
    throw UNFINISHED;
  }

  protected notAnEvent(): never {
    throw badEvent(this.scanned.snapshot(), NOT_A_MAP);
  }

  protected malformed(why: number): never {
    throw this.refusal(this.scanned.literalAt(why));
  }

  protected override notUtf8(): never {
    throw this.refusal("a string or binary is not UTF-8 text; record it as hex or base64");
  }

  private define(id: number, names: readonly string[]): void {
    const tokens = names.map((name) => this.scanned.atoms.string(name));
    const at = this.wasm.defineRecord(id, tokens.length);
    new Int32Array(this.wasm.memory.buffer, at).set(tokens);
  }

  private extension(type: number, data: Buffer): number {
    const { atoms } = this.scanned;
    if (type === UNDEFINED && data.length === 1 && data[0] === 0) return NULL;
    if (type === BIG_INTEGER && data.length > 0) {
      if (8 * data.length > MAX_NUMBER_BITS) this.numberTooLong();
      return atoms.number(BigInt.asIntN(8 * data.length, BigInt(`0x${data.toString("hex")}`)));
    }
    const date = type === TIMESTAMP ? dateOf(data) : undefined;
    if (date) return atoms.string(date);
    throw this.refusal(`a value of extension type ${(type << 24) >> 24} cannot be read; record it as a string`);
  }

  private refusal(message: string): AlibiError {
    return new AlibiError("syntax", message, this.currentLine);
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
