/**
 * The two values that JSON has no spelling for. NaN is written `{"#number":"NaN"}`, and a map with a key that is no
 * string as `{"#map":[[key,value],…]}`.
 */

import type { AtomTable } from "../atoms.ts";
import { NUMBER_TAG } from "../numbers.ts";
import { after, isList, mapToken } from "../tokens.ts";
import { itemsAt } from "../values.ts";

export const MAP_TAG = "#map";
export const NAN_TEXT = "NaN";

export class JsonTags {
  private readonly atoms: AtomTable;
  private readonly map: number;
  private readonly number: number;
  private readonly nan: number;

  constructor(atoms: AtomTable) {
    this.atoms = atoms;
    this.map = atoms.string(MAP_TAG);
    this.number = atoms.string(NUMBER_TAG);
    this.nan = atoms.string(NAN_TEXT);
  }

  /** Closes the map at `head`, whose entries end at `top`, and returns where the value that it stands for ends. */
  closeMap(tape: Int32Array, head: number, top: number): number {
    tape[head] = mapToken(top - head - 1);
    const tag = tape[head + 1];
    const isTagged = (tag === this.map || tag === this.number) && top > head + 2 && after(tape, head + 2) === top;
    return isTagged ? this.untag(tape, head, top) : top;
  }

  private untag(tape: Int32Array, head: number, top: number): number {
    if (tape[head + 1] === this.number) {
      if (tape[head + 2] !== this.nan) return top;
      tape[head] = this.atoms.number(Number.NaN);
      return head + 1;
    }
    const pairs = itemsAt(tape, head + 2);
    const isPair = (at: number): boolean => isList(tape[at]!) && itemsAt(tape, at).length === 2;
    if (!isList(tape[head + 2]!) || !pairs.every(isPair)) return top;
    let end = head + 1;
    for (const pair of pairs) {
      const stop = after(tape, pair);
      tape.copyWithin(end, pair + 1, stop);
      end += stop - pair - 1;
    }
    tape[head] = mapToken(end - head - 1);
    return end;
  }
}
