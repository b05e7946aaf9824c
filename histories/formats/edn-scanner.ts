/**
 * Reads EDN maps, bare or in a vector or list, from bytes straight into columns. It takes what Clojure prints, which
 * is a little more than EDN: records, ratios, hexadecimal integers, regular expressions and namespaced maps.
 *
 * Notation is reduced to the value it stands for. A keyword, symbol or character is a string, a tagged value is the
 * value under the tag, and a set is a sorted list.
 */

import { TIME } from "../builder.ts";
import { MAX_NESTING_DEPTH, MAX_NUMBER_LENGTH, nestedTooDeep, numberTooLong } from "../limits.ts";
import { addNumber, decimalOf, type ExactNumber, floatOf, ratioOf } from "../numbers.ts";
import { after, FALSE, isScalar, listToken, mapToken, NULL, TRUE } from "../tokens.ts";
import { canonicalText, itemsAt, scalarOf } from "../values.ts";
import { PADDING_BYTES } from "./format.ts";
import { isDigit, isSpace, TextScanner, Unexpected } from "./text-scanner.ts";

const NEWLINE = 0x0a;
const RETURN = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const HASH = 0x23;
const OPEN_LIST = 0x28;
const CLOSE_LIST = 0x29;
const COMMA = 0x2c;
const COLON = 0x3a;
const SEMICOLON = 0x3b;
const OPEN_VECTOR = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_VECTOR = 0x5d;
const UNDERSCORE = 0x5f;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;

/** Each key of a namespaced map gets a copy. */
const MAX_NAMESPACE_BYTES = 256;

const ENDS_WORD = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte <= SPACE || '",;()[]{}'.includes(String.fromCharCode(byte))),
);
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", '"': '"', "\\": "\\" };
const CHARACTERS = new Map(
  Object.entries({ newline: "\n", return: "\r", space: " ", tab: "\t", backspace: "\b", formfeed: "\f" }),
);
const CONSTANTS = new Map(Object.entries({ "##Inf": Infinity, "##-Inf": -Infinity, "##NaN": Number.NaN }));

export class EdnScanner extends TextScanner {
  /** By position, the sets inside the value in hand. A set around them needs their text to sort its own items. */
  private readonly setTexts = new Map<number, string>();

  protected skipBetweenEvents(start: number): number {
    return this.skip(start, 0);
  }

  protected closerOf(opener: number): number {
    return opener === OPEN_VECTOR ? CLOSE_VECTOR : opener === OPEN_LIST ? CLOSE_LIST : 0;
  }

  /** A comment on the last line needs no line end. */
  override finish(rest: Buffer): boolean {
    const { line } = this;
    this.aimAt(Buffer.concat([rest, Buffer.from("\n")], rest.length + 1 + PADDING_BYTES), rest.length + 1);
    let skipped = 0;
    try {
      skipped = this.skip(0, 0);
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
    }
    this.line = line;
    return super.finish(rest.subarray(skipped));
  }

  protected scanEvent(start: number): number {
    const { bytes, out } = this;
    out.beginEvent(this.line);
    let at = bytes[start] === HASH ? this.skip(this.wordEnd(start + 1), 0) : start;
    if (bytes[at] !== OPEN_MAP) throw new Unexpected(at, "an event, which starts with {");
    for (at = this.skip(at + 1, 0); bytes[at] !== CLOSE_MAP; at = this.skip(at, 0)) {
      const nameAt = out.tapeLength;
      const valueStart = this.skip(this.scanValue(at, 0), 0);
      if (!isScalar(out.tape[nameAt]!)) throw new Unexpected(at, "a keyword that names a field");
      // The name may be only the first half of one.
      if (valueStart >= this.end) throw new Unexpected(valueStart, "a value");
      out.tapeLength = nameAt;
      const code = out.openField(out.tape[nameAt]!);
      at = code === TIME ? this.scanTime(valueStart) : -1;
      if (at >= 0) continue;
      at = this.scanValue(valueStart, 0);
      out.closeField(code, nameAt + 1);
    }
    out.endEvent();
    return at + 1;
  }

  /** Puts the value at `start` on the tape, and returns where it ends. */
  protected scanValue(start: number, depth: number): number {
    const byte = this.bytes[start]!;
    if (byte === OPEN_VECTOR || byte === OPEN_LIST) return this.scanItems(start, this.closerOf(byte), false, depth);
    if (byte === OPEN_MAP) return this.scanItems(start, CLOSE_MAP, true, depth);
    if (byte === HASH && this.bytes[start + 1] !== HASH) return this.scanTagged(start, depth);
    if (byte === QUOTE) this.add(this.scanString(start, false));
    else this.scanWord(start);
    return this.next;
  }

  private add(token: number): void {
    this.out.tape[this.out.tapeLength++] = token;
  }

  /** `namespace` is that of a map's keys. */
  private scanItems(opener: number, closer: number, isMap: boolean, depth: number, namespace?: string): number {
    if (depth >= MAX_NESTING_DEPTH) throw nestedTooDeep(this.line);
    const { bytes, out } = this;
    const head = out.tapeLength++;
    if (this.setTexts.size > 0) this.forgetSets(head, depth);
    let count = 0;
    let at = this.skip(opener + 1, depth);
    for (; bytes[at] !== closer; count++) {
      const byte = bytes[at]!;
      if (byte === CLOSE_MAP || byte === CLOSE_VECTOR || byte === CLOSE_LIST) {
        throw new Unexpected(at, String.fromCharCode(closer));
      }
      const stop = this.scanValue(at, depth + 1);
      if (namespace !== undefined && count % 2 === 0) this.qualify(at, stop, namespace);
      at = this.skip(stop, depth);
    }
    if (isMap && count % 2 === 1) throw new Unexpected(at, "a value for the map's last key");
    const span = out.tapeLength - head - 1;
    out.tape[head] = isMap ? mapToken(span) : listToken(span);
    return at + 1;
  }

  /** Puts the key that was just read in the namespace, if it is a keyword or symbol with none. `_` stands for none. */
  private qualify(start: number, stop: number, namespace: string): void {
    const { tape, tapeLength, atoms } = this.out;
    if (!/^[^"\\#([{+\-\d]|^[+-](?!\d)/.test(this.bytes.toString("latin1", start, Math.min(stop, start + 2)))) return;
    const name = scalarOf(atoms, tape[tapeLength - 1]!);
    if (typeof name !== "string") return;
    tape[tapeLength - 1] = atoms.string(/.\//.test(name) ? name.replace(/^_\//, "") : `${namespace}/${name}`);
  }

  private scanTagged(hash: number, depth: number): number {
    const { bytes, out } = this;
    if (depth >= MAX_NESTING_DEPTH) throw nestedTooDeep(this.line);
    const head = out.tapeLength;
    if (bytes[hash + 1] === OPEN_MAP) {
      const stop = this.scanItems(hash + 1, CLOSE_MAP, false, depth);
      this.sortItems(head, depth);
      return stop;
    }
    // A regular expression is its source, and a var is its name.
    if (bytes[hash + 1] === QUOTE || bytes[hash + 1] === 0x27) {
      if (bytes[hash + 1] === QUOTE) this.add(this.scanString(hash + 1, true));
      else this.scanWord(hash);
      return this.next;
    }
    const tagEnd = this.wordEnd(hash + 1);
    const start = this.skip(tagEnd, depth);
    if (bytes[hash + 1] !== COLON) return this.scanValue(start, depth + 1);
    if (bytes[start] !== OPEN_MAP) throw new Unexpected(start, "a map after its namespace");
    if (tagEnd - hash > MAX_NAMESPACE_BYTES) throw new Unexpected(hash, "a shorter namespace");
    this.requireUtf8(hash, tagEnd);
    return this.scanItems(start, CLOSE_MAP, true, depth, bytes.toString("utf8", hash + 2, tagEnd));
  }

  /** Gives equal sets one spelling: small integers first, in order, then the rest by their text. */
  private sortItems(head: number, depth: number): void {
    const { tape, atoms } = this.out;
    const items = tape.subarray(head + 1, after(tape, head));
    if (items.every((token) => token >= 0)) {
      items.sort();
      return;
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
  }

  /** A value that was discarded or left unfinished may have had a set where this one opens. */
  private forgetSets(head: number, depth: number): void {
    if (depth === 0) this.setTexts.clear();
    else this.setTexts.delete(head);
  }

  private scanString(quote: number, raw: boolean): number {
    const { bytes } = this;
    let at = quote + 1;
    let bits = 0;
    let escaped = false;
    for (let byte = bytes[at]!; byte !== QUOTE; byte = bytes[++at]!) {
      if (at >= this.end) throw new Unexpected(at, "the quote that closes a string");
      if (byte === BACKSLASH) {
        escaped = true;
        byte = bytes[++at]!;
      }
      if (byte === NEWLINE) this.line++;
      bits |= byte;
    }
    this.next = at + 1;
    if (!escaped || raw) return this.textToken(quote + 1, at, bits);
    this.requireUtf8(quote, at);
    const text = bytes.toString("utf8", quote + 1, at).replace(/\\(u[\da-fA-F]{4}|.)/gs, (_, name: string) => {
      const character = name.length > 1 ? characterOf(name) : ESCAPES[name];
      if (character === undefined) throw new Unexpected(quote, "a string with valid escapes");
      return character;
    });
    return this.out.atoms.string(text);
  }

  /** Puts a keyword, number, character, constant or symbol on the tape. */
  private scanWord(start: number): void {
    const { bytes } = this;
    const first = bytes[start]!;
    if (ENDS_WORD[first]) throw new Unexpected(start, "a value");
    let stop = first === BACKSLASH && bytes[start + 1]! > SPACE ? start + 2 : start + 1;
    let bits = first;
    for (; !ENDS_WORD[bytes[stop]!]; stop++) bits |= bytes[stop]!;
    // A word at the end of the input may be only the first half of one.
    if (stop >= this.end) throw new Unexpected(stop, "the rest of the event");
    this.next = stop;
    if (first === COLON && stop > start + 1) this.add(this.textToken(start + 1, stop, bits));
    else if (stop - start === 3 && (this.view.getInt32(start, true) & 0xffffff) === 0x6c696e) this.add(NULL);
    else {
      const integer = this.integerToken(start, stop);
      if (integer === undefined) this.addRareWord(start, stop, bits);
      else this.add(integer);
    }
  }

  private addRareWord(start: number, stop: number, bits: number): void {
    const word = this.bytes.toString("utf8", start, stop);
    if (word.length > MAX_NUMBER_LENGTH && /^\+\d/.test(word)) throw numberTooLong(this.line);
    const number = CONSTANTS.get(word) ?? numberOf(word, this.line);
    if (number === undefined) this.add(this.symbolToken(word, start, stop, bits));
    else addNumber(this.out, number);
  }

  private symbolToken(word: string, start: number, stop: number, bits: number): number {
    if (word === "true") return TRUE;
    if (word === "false") return FALSE;
    const character = word[0] === "\\" ? characterOf(word.slice(1)) : undefined;
    if (character !== undefined) return this.out.atoms.string(character);
    if (/^([+-]?\d|\\|##|:$)/.test(word)) throw this.badWord(start, stop, "a value");
    return this.textToken(start, stop, bits);
  }

  private wordEnd(start: number): number {
    let at = start;
    while (!ENDS_WORD[this.bytes[at]!]) at++;
    return at;
  }

  /** Passes white space, commas, comments and discarded values. */
  protected skip(start: number, depth: number): number {
    const { bytes } = this;
    for (let at = start; ; at++) {
      const byte = bytes[at]!;
      if (byte > SEMICOLON || isDigit(byte) || byte === COLON) return at;
      if (byte === NEWLINE) this.line++;
      else if (byte === SEMICOLON) at = this.commentEnd(at) - 1;
      else if (byte === HASH && bytes[at + 1] === UNDERSCORE) at = this.discard(at + 2, depth + 1) - 1;
      else if (byte !== COMMA && !isSpace(byte)) return at;
    }
  }

  private commentEnd(start: number): number {
    for (let at = start; at < this.end; at++) if (this.bytes[at] === NEWLINE || this.bytes[at] === RETURN) return at;
    throw new Unexpected(this.end, "the end of the comment");
  }

  private discard(start: number, depth: number): number {
    if (depth > MAX_NESTING_DEPTH) throw nestedTooDeep(this.line);
    const kept = this.out.tapeLength;
    const stop = this.scanValue(this.skip(start, depth), depth);
    this.out.tapeLength = kept;
    return stop;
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
