/**
 * The two values that JSON has no spelling for. NaN is written `{"#number":"NaN"}`, and a map with a key that is no
 * string as `{"#map":[[key,value],…]}`.
 */

import type { Atoms, Interner } from "./atoms.ts";
import { NUMBER_TAG } from "./numbers.ts";
import { after, isList, isScalar, mapToken } from "./tokens.ts";
import { itemsAt, scalarOf } from "./values.ts";

export const MAP_TAG = "#map";
export const NAN_TEXT = "NaN";

/** Interning may replace the tape. */
interface Writing {
  readonly atoms: Atoms & Interner;
  readonly tape: Int32Array;
}

/** Closes the map at `head`, whose entries end at `top`, and returns where the value that it stands for ends. */
export function closeTaggedMap(out: Writing, head: number, top: number): number {
  const { tape, atoms } = out;
  const holds = (at: number, text: string): boolean => isScalar(tape[at]!) && scalarOf(atoms, tape[at]!) === text;
  tape[head] = mapToken(top - head - 1);
  if (top <= head + 2 || after(tape, head + 2) !== top) return top;
  if (holds(head + 1, NUMBER_TAG) && holds(head + 2, NAN_TEXT)) {
    const nan = atoms.number(Number.NaN);
    out.tape[head] = nan;
    return head + 1;
  }
  if (!holds(head + 1, MAP_TAG) || !isList(tape[head + 2]!)) return top;
  const pairs = itemsAt(tape, head + 2);
  if (!pairs.every((at) => isList(tape[at]!) && itemsAt(tape, at).length === 2)) return top;
  let end = head + 1;
  for (const pair of pairs) {
    const stop = after(tape, pair);
    tape.copyWithin(end, pair + 1, stop);
    end += stop - pair - 1;
  }
  tape[head] = mapToken(end - head - 1);
  return end;
}
