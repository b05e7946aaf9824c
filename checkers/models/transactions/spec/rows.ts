/** The rows that a scan returns, or that an `init` starts with: a map, or a list of `[key, value]` pairs. */

import { AtomTable } from "../../../../histories/atoms.ts";
import { historyWith, OK } from "../../../../histories/history.ts";
import { MAX_NUMBER_LENGTH } from "../../../../histories/limits.ts";
import { type Operations, resultOf } from "../../../../histories/operations.ts";
import { after, isAtom, isList, isMap, NULL, payloadOf } from "../../../../histories/tokens.ts";
import { itemsAt, Values } from "../../../../histories/values.ts";

const INTEGER = /^(0|-?[1-9]\d*)$/;

/** Where each key and its value are, in turn; or nothing if these are not rows. Null is none. */
export function rowsAt(tape: Int32Array, at: number): number[] | undefined {
  if (tape[at] === NULL) return [];
  if (isMap(tape[at]!)) return itemsAt(tape, at);
  if (!isList(tape[at]!)) return undefined;
  const cells: number[] = [];
  for (const row of itemsAt(tape, at)) {
    const pair = isList(tape[row]!) ? itemsAt(tape, row) : [];
    if (pair.length !== 2) return undefined;
    cells.push(pair[0]!, pair[1]!);
  }
  return cells;
}

export function isInit(values: Values, { call }: Operations, operation: number): boolean {
  return values.name(values.history.f[call[operation]!]!) === "init";
}

/** Whether the history starts with an `init` that ends before anything else begins. Its rows are then the initial state. */
export function hasOpening(values: Values, operations: Operations): boolean {
  const { count, outcome, call, completion } = operations;
  return count > 0 && isInit(values, operations, 0) && outcome[0] === OK && (count === 1 || completion[0]! < call[1]!);
}

export function spellsInteger(values: Values, token: number): boolean {
  const scalar = isAtom(token) ? values.scalar(token) : null;
  return typeof scalar === "string" && scalar.length <= MAX_NUMBER_LENGTH && INTEGER.test(scalar);
}

/** Where maps of rows have keys such as "5", and whether there is such a key anywhere else. */
export function speltKeys(values: Values, operations: Operations): { inMaps: number[]; isElsewhere: boolean } {
  const { history } = values;
  const { tape } = history;
  const inMaps: number[] = [];
  const elsewhere = new Set<number>();
  const noteRows = (at: number): void => {
    for (const [i, cell] of (rowsAt(tape, at) ?? []).entries()) {
      if (i % 2 === 1) continue;
      if (!isMap(tape[at]!)) elsewhere.add(tape[cell]!);
      else if (spellsInteger(values, tape[cell]!)) inMaps.push(cell);
    }
  };
  for (let operation = 0; operation < operations.count; operation++) {
    const at = history.valueAt[resultOf(operations, operation)]!;
    if (isInit(values, operations, operation)) noteRows(history.valueAt[operations.call[operation]!]!);
    else {
      for (let step = at + 1, end = isList(tape[at]!) ? after(tape, at) : 0; step < end; step = after(tape, step)) {
        if (!isList(tape[step]!) || payloadOf(tape[step]!) < 2) continue;
        if (values.name(tape[step + 1]!) === "rp") noteRows(itemsAt(tape, step)[2] ?? 0);
        else if (isAtom(tape[step + 2]!)) elsewhere.add(tape[step + 2]!);
      }
    }
  }
  return { inMaps, isElsewhere: [...elsewhere].some((token) => spellsInteger(values, token)) };
}

/**
 * JSON can give a map only strings for keys. So in a map of rows "5" is the key 5, unless the history has such strings
 * for keys elsewhere too. Returns the values with those keys replaced.
 */
export function withIntegerKeys(values: Values, operations: Operations): Values {
  const { history } = values;
  const { tape } = history;
  const { inMaps, isElsewhere } = speltKeys(values, operations);
  if (inMaps.length === 0 || isElsewhere) return values;

  // A negative or large key may have no token yet.
  const atoms = new AtomTable();
  atoms.adopt(history.atoms);
  const patched = tape.slice(0, history.fieldsAt[history.length]);
  for (const cell of inMaps) {
    const text = values.scalar(tape[cell]!) as string;
    patched[cell] = atoms.number(Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text));
  }
  return new Values(historyWith(history, { tape: patched, atoms: atoms.snapshot() }));
}
