/**
 * Numbers that neither an integer nor a double can hold. Each is the map `{"#number": text}`, with one text for each
 * number, so it compares exactly and every format can spell it.
 */

import type { Interner } from "./atoms.ts";
import { numberTooLong } from "./limits.ts";
import { mapToken } from "./tokens.ts";

export const NUMBER_TAG = "#number";

/** A string is the text of a number that is neither a double nor an integer. */
export type ExactNumber = number | bigint | string;

/** The number is `digits` times ten to the `exponent`. Its digits have any sign, and no zero at either end. */
interface Decimal {
  readonly digits: string;
  readonly exponent: number;
}

/** JSON has no infinity, so it is written as this, which parsers read as one. */
const INFINITY = "1e999";
const MAX_PRECISION = 100;
/** Reducing a ratio takes time in the square of its length. */
const MAX_RATIO_LENGTH = 1000;

/** One that has to be a map takes three. */
export function tokensOfNumber(atoms: Interner, number: ExactNumber): number[] {
  return typeof number === "string"
    ? [mapToken(2), atoms.string(NUMBER_TAG), atoms.string(number)]
    : [atoms.number(number)];
}

/** A number with a point or an exponent. It is a double if it can be the printing of one, and is otherwise exact. */
export function floatOf(word: string, line: number): ExactNumber {
  const double = Number(word);
  if (word === INFINITY || word === `-${INFINITY}`) return double;
  const decimal = parse(word);
  const { length } = decimal.digits.replace("-", "");
  const isPrinted =
    length > 0 &&
    length <= MAX_PRECISION &&
    [String(double), double.toPrecision(length)].some((text) => isSame(decimal, text));
  return isPrinted ? double : decimalOf(word, line);
}

/** A decimal that means just what it says. It equals the double whose shortest spelling it is. */
export function decimalOf(word: string, line: number): ExactNumber {
  const decimal = parse(word);
  const { digits, exponent } = decimal;
  if (digits === "") return 0;
  if (!Number.isSafeInteger(exponent)) throw numberTooLong(line);
  const double = Number(word);
  if (exponent >= 0 && Number.isFinite(double)) return BigInt(digits) * 10n ** BigInt(exponent);
  if (isSame(decimal, String(double))) return double;
  const [, sign, figures] = /^(-?)(\d+)$/.exec(digits)!;
  const whole = figures!.length + exponent;
  if (exponent >= 0 || whole < 0) return `${digits}e${exponent}`;
  return `${sign}${figures!.slice(0, whole) || "0"}.${figures!.slice(whole)}`;
}

/** `below` is positive. */
export function ratioOf(above: bigint, below: bigint, line: number): ExactNumber {
  if (`${above}/${below}`.length > MAX_RATIO_LENGTH) throw numberTooLong(line, MAX_RATIO_LENGTH);
  let divisor = below;
  for (let rest = above < 0n ? -above : above; rest > 0n; ) [divisor, rest] = [rest, divisor % rest];
  const [top, bottom] = [above / divisor, below / divisor];
  // If any power of ten is a multiple of the bottom, this one is.
  const places = bottom.toString(2).length;
  const scale = 10n ** BigInt(places);
  return scale % bottom === 0n ? decimalOf(`${(top * scale) / bottom}e-${places}`, line) : `${top}/${bottom}`;
}

function parse(word: string): Decimal {
  const [, sign, whole = "", fraction = "", power = "0"] = /^([+-]?)(\d+)\.?(\d*)(?:e(.+))?$/i.exec(word) ?? [];
  const figures = (whole + fraction).replace(/^0+/, "");
  let { length } = figures;
  while (figures[length - 1] === "0") length--;
  const exponent = Number(power) - fraction.length + figures.length - length;
  return { digits: length === 0 ? "" : `${sign === "-" ? "-" : ""}${figures.slice(0, length)}`, exponent };
}

function isSame({ digits, exponent }: Decimal, word: string): boolean {
  const other = parse(word);
  return other.digits === digits && other.exponent === exponent;
}
