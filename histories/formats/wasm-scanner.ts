/**
 * Runs one of the scanners in assembly/, which the build compiles to WebAssembly. Each scan copies its bytes into the
 * scanner's memory and appends the events that it finds there to the history. Nothing stays there between two scans,
 * so a thread needs one instance for each format.
 *
 * What a scanner imports is a method of the same name here or in a subclass. assembly/host.ts has their contracts.
 */

import { readFileSync } from "node:fs";
import { openingOf } from "../atoms.ts";
import type { HistoryBuilder } from "../builder.ts";
import { copyInto } from "../columns.ts";
import { DateReader } from "../dates.ts";
import { AlibiError, notUtf8 } from "../errors.ts";
import { badField, codeOfName, fieldTwice, indexSpeltBy, isIntegerToken, noType } from "../field-names.ts";
import {
  eventTooLong,
  MAX_EVENT_BYTES,
  MAX_NESTING_DEPTH,
  MAX_NUMBER_LENGTH,
  nestedTooDeep,
  numberTooLong,
} from "../limits.ts";
import { type ExactNumber, tokensOfNumber } from "../numbers.ts";
import type { Scanner } from "./format.ts";
import { Scanned, type ScannerExports } from "./scanned.ts";

type Syntax = "json" | "edn" | "msgpack";
type Import = (...numbers: number[]) => unknown;

/** The part of the standard that is used here. Node's types leave it out. */
declare const WebAssembly: {
  Module: { new (code: Uint8Array): object; imports(module: object): { module: string; name: string }[] };
  Instance: new (module: object, imports: object) => { exports: ScannerExports };
};

const LIMITS: Record<string, number> = { MAX_EVENT_BYTES, MAX_NESTING_DEPTH, MAX_NUMBER_LENGTH };
/** Memory cannot shrink, so an instance that a very long event has grown past this is let go. */
const MAX_KEPT_BYTES = 64 << 20;

class Instance {
  readonly wasm: ScannerExports;
  readonly scanned: Scanned;
  /** The scanner whose scan is running. */
  host: object | undefined;

  constructor(syntax: Syntax) {
    const module = new WebAssembly.Module(readFileSync(new URL(`./${syntax}.wasm`, import.meta.url)));
    const imports: Record<string, Record<string, number | Import>> = {};
    for (const { module: file, name } of WebAssembly.Module.imports(module)) {
      const call: Import = (...numbers) => (this.host as Record<string, Import>)[name]!(...numbers);
      imports[file] = { ...imports[file], [name]: LIMITS[name] ?? call };
    }
    this.wasm = new WebAssembly.Instance(module, imports).exports;
    this.scanned = new Scanned(this.wasm);
  }
}

const instances = new Map<Syntax, Instance>();

export abstract class WasmScanner<Exports extends ScannerExports> implements Scanner {
  line = 1;
  state = 0;
  protected readonly out: HistoryBuilder;
  // These are of the scan in hand. The bytes start at the address `input`.
  protected wasm!: Exports;
  protected scanned!: Scanned;
  protected bytes!: Buffer;
  protected input = 0;
  private dates = new DateReader();
  private readonly syntax: Syntax;

  constructor(syntax: Syntax, out: HistoryBuilder) {
    this.syntax = syntax;
    this.out = out;
  }

  abstract finish(rest: Buffer): boolean;
  /** Brings `line` and `state` up to date, and returns how many bytes it is done with. */
  protected abstract scanInput(): number;
  protected abstract addRareValue(start: number, stop: number): void;

  scan(bytes: Buffer): number {
    try {
      this.open(bytes);
      const done = this.scanInput();
      if (this.wasm.eventCount.value > 0) this.out.append(this.scanned.snapshot(), 1);
      return done;
    } finally {
      const instance = instances.get(this.syntax);
      if (instance) instance.host = undefined;
      if (instance && instance.wasm.memory.buffer.byteLength > MAX_KEPT_BYTES) instances.delete(this.syntax);
    }
  }

  protected open(bytes: Buffer): void {
    const { out, syntax } = this;
    const instance = instances.get(syntax) ?? new Instance(syntax);
    instances.set(syntax, instance);
    instance.host = this;
    [this.wasm, this.scanned, this.bytes, this.dates] = [
      instance.wasm as Exports,
      instance.scanned,
      bytes,
      new DateReader(),
    ];
    this.input = this.wasm.open(bytes.length, this.line, out.length === 0 ? -1 : Number(out.isRecord(0)));
    copyInto<Uint8Array>(new Uint8Array(this.wasm.memory.buffer), this.input, bytes);
    // With the history's own tokens for the commonest atoms, appending is a plain copy.
    this.scanned.atoms.startWith(openingOf(out.atoms));
  }

  protected get currentLine(): number {
    return this.wasm.currentLine.value;
  }

  /** How many of the bytes are whole events, or lie between them. */
  protected get done(): number {
    return this.wasm.done.value - this.input;
  }

  protected bytesAt(start: number, stop: number): Buffer {
    return this.bytes.subarray(start - this.input, stop - this.input);
  }

  protected addNumber(number: ExactNumber): void {
    for (const token of tokensOfNumber(this.scanned.atoms, number)) this.wasm.push(token);
  }

  protected codeOfName(token: number): number {
    return codeOfName(this.scanned.atoms, token);
  }

  protected readIndex(token: number): void {
    this.wasm.setIndex(indexSpeltBy(this.scanned.atoms, token));
  }

  protected readTime(token: number): boolean {
    const { atoms } = this.scanned;
    const time = this.dates.read(atoms, token);
    if (time) this.wasm.setTime(time.seconds, time.nanos);
    return time !== undefined && isIntegerToken(atoms, token);
  }

  protected notUtf8(): never {
    throw notUtf8(this.currentLine);
  }

  protected eventTooLong(): never {
    throw eventTooLong(this.wasm.doneLine.value);
  }

  protected nestedTooDeep(): never {
    throw nestedTooDeep(this.currentLine);
  }

  protected numberTooLong(): never {
    throw numberTooLong(this.currentLine);
  }

  protected outOfMemory(): never {
    throw new AlibiError(
      "limit",
      "there is not enough memory to read the event that starts here",
      this.wasm.doneLine.value,
    );
  }

  protected fieldTwice(code: number): never {
    throw fieldTwice(this.scanned.snapshot(), code);
  }

  protected badField(code: number, at: number): never {
    throw badField(this.scanned.snapshot(), code, at);
  }

  protected noType(): never {
    throw noType(this.scanned.snapshot());
  }
}
