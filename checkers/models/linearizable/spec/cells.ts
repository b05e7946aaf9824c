/** Values in a form that `===` compares, and their hashes. */

import type { Scalar, Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { isScalar } from "../../../../histories/tokens.ts";
import { canonicalText, Values } from "../../../../histories/values.ts";

/** A scalar stands for itself. Anything else is `MARK` and its canonical text. */
export type Cell = Scalar;

const MARK = "\0";

export function cellAt(values: Values, at: number): Cell {
  const { tape, atoms } = values.history;
  const token = tape[at]!;
  if (token >= 0) return token;
  if (isScalar(token)) {
    const scalar = values.scalar(token);
    if (typeof scalar === "string" ? !scalar.startsWith(MARK) : !Number.isNaN(scalar)) return scalar;
  }
  return MARK + canonicalText(tape, atoms, at);
}

export function cellOf(value: Value): Cell {
  const history = historyOf([{ type: "ok", value }]);
  return cellAt(new Values(history), history.valueAt[0]!);
}

/** For reports only: a value that JSON cannot spell is given as text. */
export function showCell(cell: Cell): Value {
  if (typeof cell !== "string" || !cell.startsWith(MARK)) return cell;
  const text = cell.slice(MARK.length);
  try {
    return /\d{16}/.test(text) ? text : (JSON.parse(text) as Value);
  } catch {
    return text;
  }
}

export function quoteCell(cell: Cell): string {
  return brief(showCell(cell));
}

/** Text that is equal for two cells exactly when they are. */
export function spellCell(cell: Cell): string {
  return typeof cell === "string" ? JSON.stringify(cell) : String(cell);
}

export const HASH_BASE = 0x01000193;

/** A polynomial in `HASH_BASE`, so that the hash of a longer text follows from that of its beginning. */
export function hashText(text: string, from = 0): number {
  let hash = from;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, HASH_BASE) + text.charCodeAt(i)) | 0;
  return hash;
}

export function hashCell(cell: Cell): number {
  if (cell === null) return -1;
  return typeof cell === "number" && (cell | 0) === cell ? cell : hashText(String(cell));
}

/** Spreads nearby numbers apart, so that sums of them rarely collide. */
export function scramble(hash: number): number {
  const mixed = Math.imul(hash ^ (hash >>> 15) ^ 0x5bd1e995, 0x2c1b3c6d);
  return Math.imul(mixed ^ (mixed >>> 13), 0x297a2d39) ^ (mixed >>> 16);
}
