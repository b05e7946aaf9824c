/** Reads the tokens of a history: as JavaScript values, as names, and as identities to compare. */

import { type Atoms, atomText, NUMBER, TEXT } from "./atoms.ts";
import { type History, plainName, type Scalar, type Value } from "./history.ts";
import { toJson } from "./json.ts";
import { after, compoundToken, FALSE, FIRST_FREE_ATOM, isList, isScalar, payloadOf, TRUE } from "./tokens.ts";

/** The scalar that a token stands for. `ABSENT` reads as null. */
export function scalarOf(atoms: Atoms, token: number): Scalar {
  if (token >= 0) return token;
  const id = payloadOf(token);
  if (id < FIRST_FREE_ATOM) return token === TRUE ? true : token === FALSE ? false : null;
  const text = atomText(atoms, id);
  if (atoms.kinds[id] === TEXT) return text;
  if (atoms.kinds[id] !== NUMBER) return JSON.parse(text) as string;
  const number = Number(text);
  return Number.isSafeInteger(number) || !/^-?\d+$/.test(text) ? number : BigInt(text);
}

/**
 * Text that is equal for two values exactly when they are equal by type and content. `known` may give the text of the
 * list at a position, which then need not be gone through again.
 */
export function canonicalText(
  tape: Int32Array,
  atoms: Atoms,
  at: number,
  known?: (at: number) => string | undefined,
): string {
  const token = tape[at]!;
  if (isScalar(token)) {
    const scalar = scalarOf(atoms, token);
    return typeof scalar === "string" ? JSON.stringify(scalar) : String(scalar);
  }
  if (payloadOf(token) === 0) return isList(token) ? "[]" : "{}";
  const given = known?.(at);
  if (given !== undefined) return given;
  const items: string[] = [];
  for (let item = at + 1, end = after(tape, at); item < end; item = after(tape, item)) {
    const text = canonicalText(tape, atoms, item, known);
    if (isList(token)) items.push(text);
    else {
      item = after(tape, item);
      items.push(`${text}:${canonicalText(tape, atoms, item, known)}`);
    }
  }
  return isList(token) ? `[${items.join(",")}]` : `{${items.sort().join(",")}}`;
}

/** Where the items of the list at `at` start; for a map, its keys and values in turn. */
export function itemsAt(tape: Int32Array, at: number): number[] {
  const items: number[] = [];
  for (let item = at + 1, end = after(tape, at); item < end; item = after(tape, item)) items.push(item);
  return items;
}

/** V8 keeps one copy of each property name and literal, and compares two of those by their addresses alone. */
function canonical(name: string): string {
  return Object.keys({ [name]: 0 })[0]!;
}

const MAX_CACHE_SLOTS = 1 << 12;

export class Values {
  readonly history: History;
  /** Direct-mapped, so that names and hot keys are decoded once while memory stays bounded. */
  private readonly cachedTokens: Int32Array;
  private readonly cachedScalars: Scalar[];
  private readonly cachedNames: (string | undefined)[];
  private readonly compounds = new Map<string, number>();

  constructor(history: History) {
    this.history = history;
    // A merge may hold thousands of small batches at once.
    const slots = Math.min(MAX_CACHE_SLOTS, 2 ** Math.ceil(Math.log2(history.atoms.count)));
    this.cachedTokens = new Int32Array(slots);
    this.cachedScalars = new Array(slots).fill(null);
    this.cachedNames = new Array(slots).fill(undefined);
  }

  scalar(token: number): Scalar {
    return token >= 0 ? token : this.cachedScalars[this.cacheSlot(token)]!;
  }

  /** The token's string as `plainName` spells it, or "" if it is not a string. */
  name(token: number): string {
    if (token >= 0 || !isScalar(token)) return "";
    const slot = this.cacheSlot(token);
    const scalar = this.cachedScalars[slot];
    this.cachedNames[slot] ??= typeof scalar === "string" ? canonical(plainName(scalar)) : "";
    return this.cachedNames[slot];
  }

  /** The value at a position on the tape. A map key that is not a string becomes its text. */
  decode(at: number): Value {
    const { tape } = this.history;
    const token = tape[at]!;
    if (isScalar(token)) return this.scalar(token);
    if (payloadOf(token) === 0) return isList(token) ? [] : {};
    const items: Value[] = [];
    const entries: [string, Value][] = [];
    for (let item = at + 1, end = after(tape, at); item < end; item = after(tape, item)) {
      if (isList(token)) items.push(this.decode(item));
      else {
        const key = this.keyText(item);
        item = after(tape, item);
        entries.push([key, this.decode(item)]);
      }
    }
    return isList(token) ? items : Object.fromEntries(entries);
  }

  /** A map's key as a string. Keys inside it are left unquoted, or its escapes would double with each level. */
  keyText(at: number): string {
    const { tape, atoms } = this.history;
    if (!isScalar(tape[at]!)) return canonicalText(tape, atoms, at);
    const key = this.scalar(tape[at]!);
    return typeof key === "string" ? key : toJson(key);
  }

  /**
   * A number that is equal for two values exactly when they are equal by type and content. For a scalar it is the
   * token. For a list or map it has a meaning only within this `Values`.
   */
  identity(at: number): number {
    const { tape, atoms } = this.history;
    const token = tape[at]!;
    if (isScalar(token)) return token;
    const text = canonicalText(tape, atoms, at);
    if (!this.compounds.has(text)) this.compounds.set(text, compoundToken(this.compounds.size));
    return this.compounds.get(text)!;
  }

  equal(a: number, b: number): boolean {
    const { tape, atoms } = this.history;
    if (tape[a] !== tape[b]) return false;
    const span = after(tape, a) - a;
    let same = 1;
    while (same < span && tape[a + same] === tape[b + same]) same++;
    // Equal maps may list their keys in different orders.
    return same === span || canonicalText(tape, atoms, a) === canonicalText(tape, atoms, b);
  }

  /** Where a field with no column of its own, such as `error`, is on the tape; 0 if the event lacks it. */
  fieldAt(event: number, name: string): number {
    const { tape, fieldsAt } = this.history;
    for (let at = fieldsAt[event]!; at < fieldsAt[event + 1]!; at = after(tape, at + 1)) {
      if (this.name(tape[at]!) === name) return at + 1;
    }
    return 0;
  }

  private cacheSlot(token: number): number {
    const slot = payloadOf(token) & (this.cachedTokens.length - 1);
    if (this.cachedTokens[slot] !== token) {
      this.cachedTokens[slot] = token;
      this.cachedScalars[slot] = scalarOf(this.history.atoms, token);
      this.cachedNames[slot] = undefined;
    }
    return slot;
  }
}
