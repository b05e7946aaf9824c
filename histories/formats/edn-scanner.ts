/**
 * The host of assembly/edn.ts. Notation is reduced to the value it stands for. A keyword, symbol or character is a
 * string, a tagged value is the value under the tag, and a set is a sorted list.
 */

import { isUtf8 } from "node:buffer";
import type { HistoryBuilder } from "../builder.ts";
import { MAX_NUMBER_LENGTH } from "../limits.ts";
import { decimalOf, type ExactNumber, floatOf, ratioOf } from "../numbers.ts";
import { after } from "../tokens.ts";
import { canonicalText, itemsAt, scalarOf } from "../values.ts";
import { type TextExports, TextScanner, Unexpected } from "./text-scanner.ts";

interface EdnExports extends TextExports {
  skip(at: number, depth: number): number;
  // For Jepsen's text log.
  cutAt(at: number): void;
  nextLine(): void;
  beginEvent(): void;
  scanField(name: number, start: number): number;
  addField(name: number, value: number): void;
  endEvent(): void;
}

const OPEN_LIST = 0x28;
const CLOSE_LIST = 0x29;
const OPEN_VECTOR = 0x5b;
const CLOSE_VECTOR = 0x5d;

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", '"': '"', "\\": "\\" };
const CHARACTERS = new Map(
  Object.entries({ newline: "\n", return: "\r", space: " ", tab: "\t", backspace: "\b", formfeed: "\f" }),
);
const CONSTANTS = new Map(Object.entries({ "##Inf": Infinity, "##-Inf": -Infinity, "##NaN": Number.NaN }));

export class EdnScanner extends TextScanner<EdnExports> {
  /** By position, the sets inside the value in hand. A set around them needs their text to sort its own items. */
  private readonly setTexts = new Map<number, string>();

  constructor(out: HistoryBuilder) {
    super("edn", out);
  }

  /** A comment on the last line needs no line end. */
  override finish(rest: Buffer): boolean {
    this.open(Buffer.concat([rest, Buffer.from("\n")]));
    let skipped = 0;
    try {
      skipped = this.wasm.skip(this.input, 0) - this.input;
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
    }
    return super.finish(rest.subarray(skipped));
  }

  protected override open(bytes: Buffer): void {
    super.open(bytes);
    this.setTexts.clear();
  }

  protected closerOf(opener: number): number {
    return opener === OPEN_VECTOR ? CLOSE_VECTOR : opener === OPEN_LIST ? CLOSE_LIST : 0;
  }

  /** A number that is not plain, a character, a constant or a symbol. */
  protected addRareValue(start: number, stop: number): void {
    const spelling = this.bytesAt(start, stop);
    const word = spelling.toString();
    if (word.length > MAX_NUMBER_LENGTH && /^\+\d/.test(word)) this.numberTooLong();
    const number = CONSTANTS.get(word) ?? numberOf(word, this.currentLine);
    const character = word[0] === "\\" ? characterOf(word.slice(1)) : undefined;
    if (number !== undefined) this.addNumber(number);
    else if (character === undefined && /^([+-]?\d|\\|##|:$)/.test(word)) this.badWord(start, stop);
    else if (character === undefined && !isUtf8(spelling)) this.notUtf8();
    else this.wasm.push(this.scanned.atoms.string(character ?? word));
  }

  protected unescaped(literal: string): string | undefined {
    let isValid = true;
    const text = literal.slice(1, -1).replace(/\\(u[\da-fA-F]{4}|.)/gs, (_, name: string) => {
      const character = name.length > 1 ? characterOf(name) : ESCAPES[name];
      isValid &&= character !== undefined;
      return character ?? "";
    });
    return isValid ? text : undefined;
  }

  /** Puts the key that was just read in the namespace, if it is a keyword or symbol with none. `_` stands for none. */
  protected qualify(start: number, stop: number, namespaceStart: number, namespaceStop: number): void {
    const { scanned } = this;
    if (!/^[^"\\#([{+\-\d]|^[+-](?!\d)/.test(this.bytesAt(start, Math.min(stop, start + 2)).toString("latin1"))) return;
    const name = scalarOf(scanned.atoms, scanned.tape[scanned.tapeLength - 1]!);
    if (typeof name !== "string") return;
    const namespace = this.bytesAt(namespaceStart, namespaceStop).toString();
    const token = scanned.atoms.string(/.\//.test(name) ? name.replace(/^_\//, "") : `${namespace}/${name}`);
    scanned.tape[scanned.tapeLength - 1] = token;
  }

  /** Gives equal sets one spelling: small integers first, in order, then the rest by their text. */
  protected sortSet(head: number, depth: number): boolean {
    const { tape, atoms } = this.scanned;
    const items = tape.subarray(head + 1, after(tape, head));
    if (items.every((token) => token >= 0)) {
      items.sort();
      return this.setTexts.size > 0;
    }
    const takeText = (at: number): string | undefined => {
      const text = this.setTexts.get(at);
      this.setTexts.delete(at);
      return text;
    };
    const sorted = itemsAt(tape, head)
      .map((at) => {
        const text = canonicalText(tape, atoms, at, takeText);
        return { text, order: tape[at]! >= 0 ? text.padStart(11) : text, tokens: tape.slice(at, after(tape, at)) };
      })
      .sort((a, b) => Number(a.order > b.order) - Number(a.order < b.order));
    let at = 0;
    for (const { tokens } of sorted) {
      items.set(tokens, at);
      at += tokens.length;
    }
    if (depth > 0) this.setTexts.set(head, `[${sorted.map(({ text }) => text).join(",")}]`);
    return this.setTexts.size > 0;
  }

  /** A value that was discarded or left unfinished may have had a set where this one opens. */
  protected forgetSets(head: number, depth: number): boolean {
    if (depth === 0) this.setTexts.clear();
    else this.setTexts.delete(head);
    return this.setTexts.size > 0;
  }
}

function numberOf(word: string, line: number): ExactNumber | undefined {
  const [, sign, digits] = /^([+-]?)(\d+|0x[\da-f]+)N?$/i.exec(word) ?? [];
  if (digits) return sign === "-" ? -BigInt(digits) : BigInt(digits);
  if (/^[+-]?\d+(\.\d*)?(e[+-]?\d+)?M?$/i.test(word)) {
    return /M$/i.test(word) ? decimalOf(word.slice(0, -1), line) : floatOf(word, line);
  }
  const [, above, below] = /^([+-]?\d+)\/0*([1-9]\d*)$/.exec(word) ?? [];
  return above ? ratioOf(BigInt(above), BigInt(below!), line) : undefined;
}

function characterOf(name: string): string | undefined {
  if (/^u[\da-fA-F]{4}$/.test(name)) return String.fromCharCode(Number.parseInt(name.slice(1), 16));
  return name.length === 1 ? name : CHARACTERS.get(name);
}
