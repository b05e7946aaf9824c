/** Reads JSON objects (RFC 8259), bare or in an array, from bytes straight into columns. */

import { NUMBER } from "../atoms.ts";
import { TIME } from "../builder.ts";
import { MAX_NESTING_DEPTH, nestedTooDeep } from "../limits.ts";
import { addNumber, floatOf } from "../numbers.ts";
import { FALSE, listToken, NULL, TRUE } from "../tokens.ts";
import { JsonTags } from "./json-tags.ts";
import { isDigit, isSpace, TextScanner, Unexpected } from "./text-scanner.ts";

const NEWLINE = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;
/** The bytes of `null`, `true` and `fals`, as little-endian words. */
const NULL_WORD = 0x6c6c756e;
const TRUE_WORD = 0x65757274;
const FALS_WORD = 0x736c6166;
/** No two decimals with up to this many digits are the same `number`. */
const EXACT_DIGITS = 15;
const CACHE_BITS = 10;

const NUMBER_SYNTAX = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

export class JsonScanner extends TextScanner {
  /** For each open list or map: where its token goes on the tape, and the byte that closes the one around it. */
  private readonly open = new Int32Array(2 * MAX_NESTING_DEPTH);
  /** Strings of up to 7 bytes seen lately: two words that hold the bytes and the closing quote, then the token. */
  private readonly shortStrings = new Int32Array(4 << CACHE_BITS);
  private readonly tags = new JsonTags(this.out.atoms);

  protected skipBetweenEvents(start: number): number {
    const at = this.skipSpace(start);
    return this.bytes[at] === COMMA ? this.skipSpace(at + 1) : at;
  }

  protected closerOf(opener: number): number {
    return opener === OPEN_LIST ? CLOSE_LIST : 0;
  }

  protected scanEvent(start: number): number {
    const { bytes, out } = this;
    if (bytes[start] !== OPEN_MAP) throw new Unexpected(start, "an event, which starts with {");
    out.beginEvent(this.line);
    let at = this.skipSpace(start + 1);
    if (bytes[at] !== CLOSE_MAP) {
      for (;;) {
        const code = out.openField(this.scanName(at));
        at = code === TIME ? this.scanTime(this.next) : -1;
        if (at < 0) {
          const valueAt = out.tapeLength;
          at = this.scanValue(this.next);
          out.closeField(code, valueAt);
        }
        if (bytes[at]! <= SPACE) at = this.skipSpace(at);
        if (bytes[at] !== COMMA) break;
        at++;
      }
      if (bytes[at] !== CLOSE_MAP) throw new Unexpected(at, "a comma or }");
    }
    out.endEvent();
    return at + 1;
  }

  /** Puts the value at `start` on the tape, and returns where it ends. */
  private scanValue(start: number): number {
    const { bytes, open, out } = this;
    const { tape } = out;
    let top = out.tapeLength;
    let at = start;
    let depth = 0;
    let closer = 0;
    for (;;) {
      let byte = bytes[at]!;
      if (byte <= SPACE) {
        at = this.skipSpace(at);
        byte = bytes[at]!;
      }
      if (isDigit(byte)) {
        const first = at;
        let value = byte - ZERO;
        for (byte = bytes[++at]!; isDigit(byte); byte = bytes[++at]!) value = (value * 10 + byte - ZERO) | 0;
        // The commonest case of all: the next item of a list of small integers.
        const small = at - first === 1 || (at - first < 10 && bytes[first] !== ZERO);
        if (small && byte === COMMA && closer === CLOSE_LIST) {
          tape[top++] = value;
          at++;
          continue;
        }
        if (small && !isWordByte(byte)) tape[top++] = value;
        else if (isLongInteger(at - first) && bytes[first] !== ZERO && !isWordByte(byte)) {
          tape[top++] = out.atoms.intern(NUMBER, bytes, first, at);
        } else {
          top = this.addWord(first, top);
          at = this.next;
        }
      } else if (byte === QUOTE) {
        tape[top++] = this.scanString(at);
        at = this.next;
      } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
        if (depth === MAX_NESTING_DEPTH) throw nestedTooDeep(this.line);
        open[2 * depth] = top++;
        open[2 * depth++ + 1] = closer;
        closer = byte + 2;
        if (bytes[++at]! <= SPACE) at = this.skipSpace(at);
        if (bytes[at] !== closer) {
          if (closer === CLOSE_MAP) {
            tape[top++] = this.scanName(at);
            at = this.next;
          }
          continue;
        }
      } else if (this.view.getInt32(at, true) === NULL_WORD) {
        tape[top++] = NULL;
        at += 4;
      } else {
        top = this.addWord(at, top);
        at = this.next;
      }

      // A value has ended. Close what ends with it, then pass the comma before the next.
      for (;;) {
        if (depth === 0) {
          out.tapeLength = top;
          return at;
        }
        if (bytes[at]! <= SPACE) at = this.skipSpace(at);
        byte = bytes[at++]!;
        if (byte === COMMA) break;
        if (byte !== closer) throw new Unexpected(at - 1, `a comma or ${String.fromCharCode(closer)}`);
        const head = open[2 * --depth]!;
        if (closer === CLOSE_LIST) tape[head] = listToken(top - head - 1);
        else top = this.tags.closeMap(tape, head, top);
        closer = open[2 * depth + 1]!;
      }
      if (closer === CLOSE_MAP) {
        tape[top++] = this.scanName(at);
        at = this.next;
      }
    }
  }

  /** Reads a name and its colon, with the space around them. */
  private scanName(start: number): number {
    const { bytes } = this;
    let at = bytes[start]! <= SPACE ? this.skipSpace(start) : start;
    if (bytes[at] !== QUOTE) throw new Unexpected(at, "a name in double quotes");
    const token = this.scanString(at);
    at = this.next;
    if (bytes[at] !== COLON) {
      at = this.skipSpace(at);
      if (bytes[at] !== COLON) throw new Unexpected(at, "a colon");
    }
    this.next = bytes[at + 1] === SPACE ? at + 2 : at + 1;
    return token;
  }

  /** Most strings are short and come again, so look four bytes at a time for the quote, then in the cache. */
  private scanString(quote: number): number {
    let low = this.view.getInt32(quote + 1, true);
    let high = 0;
    let length = 1;
    let found = quotesIn(low);
    if (found !== 0) low &= found ^ (found - 1);
    else {
      high = this.view.getInt32(quote + 5, true);
      found = quotesIn(high);
      if (found === 0) return this.scanAnyString(quote);
      high &= found ^ (found - 1);
      length = 5;
    }
    const stop = quote + length + 4 - (Math.clz32(found & -found) >> 3);
    const cache = this.shortStrings;
    const slot = (Math.imul(low ^ Math.imul(high, 0x2c1b3c6d), 0x9e3779b1) >>> (32 - CACHE_BITS)) << 2;
    if (cache[slot] === low && cache[slot + 1] === high) {
      this.next = stop;
      return cache[slot + 2]!;
    }
    const token = this.scanAnyString(quote);
    // The first quote may have been an escaped one.
    if (this.next === stop) {
      cache[slot] = low;
      cache[slot + 1] = high;
      cache[slot + 2] = token;
    }
    return token;
  }

  private scanAnyString(quote: number): number {
    const { bytes } = this;
    let at = quote + 1;
    while (isPlainText(this.view.getInt32(at, true))) at += 4;
    let bits = 0;
    let escaped = false;
    for (let byte = bytes[at]!; byte !== QUOTE; byte = bytes[++at]!) {
      if (byte < SPACE) throw new Unexpected(at, "the quote that closes a string");
      if (byte === BACKSLASH && bytes[at + 1]! >= SPACE) {
        escaped = true;
        at++;
      }
      bits |= byte;
    }
    this.next = at + 1;
    if (!escaped) return this.textToken(quote + 1, at, bits);
    this.requireUtf8(quote, at);
    let text: string;
    try {
      text = JSON.parse(bytes.toString("utf8", quote, at + 1)) as string;
    } catch {
      throw new Unexpected(quote, "a string with valid escapes");
    }
    return this.out.atoms.string(text);
  }

  /** Puts `true`, `false` or any number on the tape at `top`, and returns where it ends there. */
  private addWord(start: number, top: number): number {
    const { bytes, out } = this;
    let stop = start;
    while (isWordByte(bytes[stop]!)) stop++;
    this.next = stop;
    const token = this.commonWord(start, stop);
    if (token !== undefined) {
      out.tape[top] = token;
      return top + 1;
    }
    const word = bytes.toString("latin1", start, stop);
    if (!NUMBER_SYNTAX.test(word)) throw this.badWord(start, stop, "a value");
    out.tapeLength = top;
    addNumber(out, floatOf(word, this.line));
    return out.tapeLength;
  }

  private commonWord(start: number, stop: number): number | undefined {
    const integer = this.integerToken(start, stop);
    if (integer !== undefined) return integer;
    const head = this.view.getInt32(start, true);
    if (head === TRUE_WORD && stop === start + 4) return TRUE;
    if (head === FALS_WORD && stop === start + 5 && this.bytes[start + 4] === 0x65) return FALSE;
    return isPrintedDecimal(this.bytes, start, stop)
      ? this.out.atoms.intern(NUMBER, this.bytes, start, stop)
      : undefined;
  }

  private skipSpace(start: number): number {
    const { bytes } = this;
    let at = start;
    for (let byte = bytes[at]!; isSpace(byte); byte = bytes[++at]!) if (byte === NEWLINE) this.line++;
    return at;
  }
}

/** The lowest set bit of the result is the top bit of the first byte of `word` that is a quote. */
function quotesIn(word: number): number {
  const zeroAtQuotes = word ^ 0x22222222;
  return (zeroAtQuotes - 0x01010101) & ~zeroAtQuotes & 0x80808080;
}

/** Whether all four bytes are ASCII, and none is a quote, a backslash or a control character. */
function isPlainText(word: number): boolean {
  // With no top bit set in `word`, one appears in a difference only if some byte is below what is taken from it.
  const borrows = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return ((word | borrows) & 0x80808080) === 0;
}

/** Whether the word is a fraction that JavaScript is sure to print just so, which spares parsing and printing it. */
function isPrintedDecimal(bytes: Uint8Array, start: number, stop: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let point = first;
  while (isDigit(bytes[point]!)) point++;
  let end = point + 1;
  while (isDigit(bytes[end]!)) end++;
  if (point === first || bytes[point] !== POINT || end !== stop || end === point + 1) return false;
  if (bytes[end - 1] === ZERO || end - first > EXACT_DIGITS + 1) return false;
  // Below a millionth, it prints an exponent.
  return bytes[first] !== ZERO || (point === first + 1 && (bytes[point + 1] !== ZERO || end - point <= 7));
}

/** Whether an integer with this many digits is surely an atom, and of the 64 bits or so that identifiers have. */
function isLongInteger(digits: number): boolean {
  return digits > 10 && digits <= 20;
}

/** A letter, a digit, or one of + - and the point. */
function isWordByte(byte: number): boolean {
  return ((byte | 0x20) - 0x61) >>> 0 < 26 || isDigit(byte) || byte === POINT || byte === MINUS || byte === 0x2b;
}
