/** Finds the rows that a predicate on values matches, without going through the table. */

import type { Value } from "../../../../histories/history.ts";
import { type Integer, isInteger } from "../../../../histories/integers.ts";
import { type Predicate, remainderOf } from "../spec/predicates.ts";

/** Each costs every write a little, so only the commonest are kept. */
const MAX_MODULI = 16;
const NO_ROWS: ReadonlySet<number> = new Set();

type Groups = Map<Value, Set<number>>;

export class RowIndex {
  private readonly byValue: Groups | undefined;
  /** By modulus, and then by remainder. */
  private readonly byRemainder: ReadonlyMap<Integer, Groups>;

  /** It keeps only what these scans ask for. */
  constructor(scans: readonly { readonly predicate: Predicate }[]) {
    const uses = new Map<Integer, number>();
    for (const { predicate } of scans) {
      if (predicate.kind === "mod") uses.set(predicate.modulus, (uses.get(predicate.modulus) ?? 0) + 1);
    }
    const commonest = [...uses].sort((a, b) => b[1] - a[1]).slice(0, MAX_MODULI);
    this.byRemainder = new Map(commonest.map(([modulus]) => [modulus, new Map()]));
    this.byValue = scans.some(({ predicate }) => predicate.kind === "=") ? new Map() : undefined;
  }

  get isUsed(): boolean {
    return this.byValue !== undefined || this.byRemainder.size > 0;
  }

  /** Notes that the key holds the value, or that it no longer does. */
  set(key: number, value: Value, isHeld: boolean): void {
    if (this.byValue && typeof value !== "object") file(this.byValue, value, key, isHeld);
    if (!isInteger(value)) return;
    for (const [modulus, groups] of this.byRemainder) file(groups, remainderOf(value, modulus), key, isHeld);
  }

  /** The keys whose values match, in the order in which they came; or nothing if that is not kept. */
  matching(predicate: Predicate): ReadonlySet<number> | undefined {
    if (predicate.kind === "=") return this.byValue && (this.byValue.get(predicate.value) ?? NO_ROWS);
    if (predicate.kind !== "mod") return undefined;
    const groups = this.byRemainder.get(predicate.modulus);
    return groups && (groups.get(predicate.remainder) ?? NO_ROWS);
  }
}

function file(groups: Groups, name: Value, key: number, isHeld: boolean): void {
  const group = groups.get(name);
  if (!isHeld) group?.delete(key);
  else if (group) group.add(key);
  else groups.set(name, new Set([key]));
}
