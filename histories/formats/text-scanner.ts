/** What the hosts of the JSON and EDN scanners share: the sequence of events, and telling torn from broken. */

import { isUtf8 } from "node:buffer";
import { AlibiError } from "../errors.ts";
import type { ScannerExports } from "./scanned.ts";
import { WasmScanner } from "./wasm-scanner.ts";

export interface TextExports extends ScannerExports {
  scanEvents(start: number, stop: number): number;
}

/** Thrown inside a scanner. It is not yet an error, since the rest of the event may be still to come. */
export class Unexpected {
  readonly at: number;
  readonly expected: string;

  constructor(at: number, expected: string) {
    this.at = at;
    this.expected = expected;
  }
}

const NEWLINE = 0x0a;

/** `state` is the byte that will close the array of events, or 0 outside one. */
export abstract class TextScanner<Exports extends TextExports> extends WasmScanner<Exports> {
  /** The byte that closes an array of events that `opener` opens, or 0 if it opens none. */
  protected abstract closerOf(opener: number): number;
  /** What a string in quotes stands for, if its escapes are valid. */
  protected abstract unescaped(literal: string): string | undefined;

  finish(rest: Buffer): boolean {
    const text = rest.toString().trimEnd();
    if (/[\r\n]/.test(text.trimStart())) {
      throw new AlibiError("syntax", "the event that starts here is still open at the end of the file", this.line);
    }
    return text !== "" || this.state !== 0;
  }

  protected scanInput(): number {
    const { bytes, wasm, input } = this;
    // An unfinished last line waits for the next call, so that an error can quote it.
    const stop = bytes.lastIndexOf(NEWLINE) + 1 || bytes.length;
    try {
      let at = wasm.scanEvents(input, input + stop) - input;
      while (at < stop) at = wasm.scanEvents(input + this.scanOther(at), input + stop) - input;
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
      if (!isBlank(bytes.subarray(error.at))) throw this.syntaxError(error, this.done, wasm.doneLine.value);
    }
    this.line = wasm.doneLine.value;
    return this.done;
  }

  protected unexpected(at: number, expected: number): never {
    throw new Unexpected(at - this.input, this.scanned.literalAt(expected));
  }

  protected rareString(quote: number, closingQuote: number): number {
    const literal = this.bytesAt(quote, closingQuote + 1);
    if (!isUtf8(literal)) this.notUtf8();
    const text = this.unescaped(literal.toString());
    if (text === undefined) throw new Unexpected(quote - this.input, "a string with valid escapes");
    return this.scanned.atoms.string(text);
  }

  /** A bare word that means nothing. At the end of the input it may be half of one that does. */
  protected badWord(start: number, stop: number): never {
    throw new Unexpected((isBlank(this.bytesAt(stop, Infinity)) ? stop : start) - this.input, "a value");
  }

  /** Passes what may stand between events besides space. */
  private scanOther(start: number): number {
    const { bytes } = this;
    const byte = bytes[start]!;
    if (this.state !== 0 && byte === this.state) this.state = 0;
    else if (this.state === 0 && this.closerOf(byte) !== 0) this.state = this.closerOf(byte);
    else if (byte !== 0xef) throw new Unexpected(start, "an event, which starts with {");
    // A byte order mark, which joined files have in the middle too.
    else if (bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf) return start + 3;
    else throw new Unexpected(start + 3 > bytes.length ? bytes.length : start, "an event");
    return start + 1;
  }

  private syntaxError({ at, expected }: Unexpected, eventStart: number, eventLine: number): AlibiError {
    const { bytes } = this;
    const byte = bytes[at]!;
    if (byte === 0 || byte >= 0xfe || (byte === 0x1f && bytes[at + 1] === 0x8b)) {
      const cure = byte === 0x1f ? "gzip data needs .gz after the file's name or format" : "save the file as UTF-8";
      return new AlibiError("syntax", `this is not UTF-8 text; ${cure}`, this.currentLine);
    }
    // With an event a line, one that is left open is noticed only on a later line, which is not the one to mend.
    const secondLine = bytes.indexOf(NEWLINE, eventStart) + 1;
    if (secondLine > 0 && secondLine <= at && bytes[eventStart] === this.firstByteFrom(secondLine)) {
      return new AlibiError("syntax", "the event is not closed before the next one starts", eventLine);
    }
    const found = bytes.toString("utf8", at, at + 24).split(/[\r\n]/)[0];
    const what = found ? JSON.stringify(found) : "the end of the line";
    return new AlibiError("syntax", `expected ${expected}, but found ${what}`, this.currentLine);
  }

  private firstByteFrom(start: number): number | undefined {
    return this.bytes.subarray(start).find((byte) => byte > 0x20);
  }
}

function isBlank(bytes: Uint8Array): boolean {
  return bytes.every((byte) => byte === 0x20 || byte === NEWLINE || byte === 0x0d || byte === 0x09);
}
