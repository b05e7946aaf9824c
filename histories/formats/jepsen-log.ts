/**
 * Jepsen's text log. An operation is a line with a process, a type, a function, a value in EDN and perhaps an error,
 * after the logger's prefix or, as in history.txt, on its own. Lines that say anything else are passed over, but one
 * that resembles an operation must be one: to skip it could hide a violation.
 */

import { stripVTControlCharacters } from "node:util";
import { AlibiError } from "../errors.ts";
import { brief } from "../json.ts";
import { EdnScanner } from "./edn-scanner.ts";
import type { Codec } from "./format.ts";
import { LINE_END, wholeLines } from "./lines.ts";
import { Unexpected } from "./text-scanner.ts";

export const jepsenLog: Codec = { resumable: true, scanner: (out) => new LogScanner(out) };

const NEWLINE = 0x0a;

/** The scanner's `state`. */
const BLANK_SO_FAR = 0;
const NO_OPERATION_YET = 1;
const HAS_OPERATIONS = 2;

// These match a line's bytes as Latin-1, so that positions in the text are positions in the buffer.
const MARGIN = /^(?:\xef\xbb\xbf)?\s*/;
const LOGGER = /\bjepsen\.(?:util|print)(?: +-|:)?(?:\s+|$)/i;
const DATE = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?/;
const HEAD = /(\S+)\s+(:(?:invoke|ok|fail|info))\s+(\S+)\s+(?=\S)/iy;
const STARTS_AS_OPERATION = /(?:\d+|:nemesis)(?:\s*$|\s+:)|(?:\S+\s+)?:(?:invoke|ok|fail|info)(?:\s|$)/iy;
const BARE_OPERATION = /(?:\d+|:nemesis)\s+:(?:invoke|ok|fail|info)(?:\s|$)|(?:\d+|:nemesis)\t:/iy;
const HOLDS_OPERATION = /\s(?:\d+|:nemesis)\s+:(?:invoke|ok|fail|info)\s+:/i;

class LogScanner extends EdnScanner {
  /** Where the line in hand ends. */
  private stop = 0;

  protected override scanInput(): number {
    const lines = this.bytes.toString("latin1", 0, wholeLines(this.bytes));
    let start = 0;
    for (const { 0: lineEnd, index: stop } of lines.matchAll(LINE_END)) {
      this.stop = stop;
      this.scanLine(start, lines.slice(start, stop));
      this.wasm.nextLine();
      start = stop + lineEnd.length;
    }
    this.line = this.currentLine;
    return start;
  }

  override finish(rest: Buffer): boolean {
    const torn = this.scanLastLine(rest);
    if (this.state !== NO_OPERATION_YET) return torn;
    const message =
      'no line is an operation, such as "INFO jepsen.util - 0 :invoke :read nil"; is this a Jepsen log, in UTF-8?';
    throw new AlibiError("syntax", message, 1);
  }

  /** Reads a last line that has no line end, and returns whether it may be only the first part of one. */
  private scanLastLine(rest: Buffer): boolean {
    const text = rest.toString("latin1");
    // Nothing shows whether a bare result, such as 1, was going to be 12.
    if (/:ok\s+(?!:write\s|:add\s)\S+\s+(?!nil$|true$|false$)[^\s"[\](){}]+$/i.test(text)) return true;
    const { line } = this;
    const before = this.out.length;
    try {
      this.scan(Buffer.concat([rest, Buffer.of(NEWLINE)]));
    } catch (error) {
      if (error instanceof AlibiError && error.code === "syntax") return true;
      throw error;
    }
    this.line = line;
    const endsInPrefix = /^(?:\d|I(?:N(?:FO?)?)?\b)/.test(text) && !/\bjepsen\.\S{1,200}\s+(?:-\s+)?[a-z]/i.test(text);
    return this.out.length === before && endsInPrefix;
  }

  private scanLine(start: number, text: string): void {
    const margin = MARGIN.exec(text)![0].length;
    if (margin === text.length) return;
    if (this.state === BLANK_SO_FAR) this.state = NO_OPERATION_YET;
    const logger = matchAt(BARE_OPERATION, text, margin) ? undefined : LOGGER.exec(text);
    const at = logger ? logger.index + logger[0].length : margin;
    if (logger === null || !matchAt(STARTS_AS_OPERATION, text, at)) {
      if (HOLDS_OPERATION.test(text))
        throw this.mangled("it does not come from the logger jepsen.util or jepsen.print");
      const plain = text.includes("\u001b") ? stripVTControlCharacters(text) : text;
      if (plain !== text && HOLDS_OPERATION.test(` ${plain}`)) throw this.mangled("it has a terminal's colour codes");
      return;
    }
    if (HOLDS_OPERATION.test(text.slice(0, logger?.index ?? 0))) throw this.mangled("another runs into it");
    const head = matchAt(HEAD, text, at);
    if (!head) throw this.mangled("it lacks a process, a type (:invoke, :ok, :fail or :info), a function or a value");
    try {
      this.addOperation(start, text, head);
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
      const found = this.bytes.toString("utf8", error.at, this.stop).trim();
      throw this.mangled(`expected ${error.expected}, but found ${found ? brief(found, 40) : "the end of the line"}`);
    }
    this.state = HAS_OPERATIONS;
  }

  private addOperation(start: number, text: string, head: RegExpExecArray): void {
    const { wasm, scanned, input } = this;
    // No value can now run on into the next line.
    wasm.cutAt(input + this.stop);
    wasm.beginEvent();
    const date = DATE.exec(text.slice(0, head.index));
    if (date) this.addText("time", date[0]);
    let at = start + head.index;
    for (const name of ["process", "type", "f", "value"]) {
      at = wasm.scanField(scanned.atoms.string(name), input + at) - input;
    }
    const rest = this.bytes.toString("utf8", at, this.stop);
    if (HOLDS_OPERATION.test(rest)) throw this.mangled("another runs into it");
    if (rest.trim() !== "") {
      // Where spaces part the fields, more text after a result is likelier to be a broken value than an error.
      const mayBeError = rest[0] === "\t" || /fail|info/i.test(head[2]!);
      if (!mayBeError) throw new Unexpected(at, "the end of the line");
      this.addText("error", rest.trim().replace(/^:(?=\S+$)/, ""));
    }
    wasm.endEvent();
  }

  private addText(name: string, text: string): void {
    const { atoms } = this.scanned;
    this.wasm.addField(atoms.string(name), atoms.string(text));
  }

  private mangled(why: string): AlibiError {
    return new AlibiError("syntax", `this line looks like an operation, but cannot be read: ${why}`, this.currentLine);
  }
}

function matchAt(sticky: RegExp, text: string, at: number): RegExpExecArray | null {
  sticky.lastIndex = at;
  return sticky.exec(text);
}
