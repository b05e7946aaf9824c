/** The rows that the retired transactions have left, as scans see them. It takes as much memory as the table has rows. */

import { fingerprintAt } from "../../../../histories/fingerprints.ts";
import type { Value } from "../../../../histories/history.ts";
import { type Integer, isInteger } from "../../../../histories/integers.ts";
import { addTo } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Transactions } from "../check/transactions.ts";
import { compareKeys, covers, type Predicate, remainderOf } from "../spec/predicates.ts";

interface RetiredRow {
  /** The fingerprint of its events' `key` field. */
  readonly object: number;
  readonly key: Value;
  readonly value: Value;
}

type Range = Extract<Predicate, { kind: "key-range" }>;

export class RetiredRows {
  /** By the key's number in the run. */
  private readonly rows = new Map<number, RetiredRow>();

  valueOf(number: number): Value | undefined {
    return this.rows.get(number)?.value;
  }

  write(number: number, { values, key, keyAt, objectAt, valueAt }: Transactions, step: number): void {
    const value = values.decode(valueAt[step]!);
    const object = fingerprintAt(values, objectAt[key[step]!]!);
    if (value === null) this.rows.delete(number);
    else this.rows.set(number, { object, key: values.decode(keyAt[key[step]!]!), value });
  }

  /** A row whose key the window never names was there throughout, and no scan returned it. So none may match it. */
  isAnyMissed({ scans, settled, values, history, operations }: Transactions, numbers: Int32Array): boolean {
    const predicatesOf = new Map<number, Predicate[]>();
    for (const { txn, predicate } of scans) {
      const object = fingerprintAt(values, history.keyAt[operations.call[txn]!]!);
      if (!settled?.has(txn)) addTo(predicatesOf, object, predicate);
    }
    if (predicatesOf.size === 0) return false;
    const tests = new Map([...predicatesOf].map(([object, predicates]) => [object, anyOf(predicates)]));
    const named = new Set(numbers);
    for (const [number, row] of this.rows) if (!named.has(number) && tests.get(row.object)?.(row)) return true;
    return false;
  }
}

/** One test for many predicates, which does not go through them all. */
function anyOf(predicates: readonly Predicate[]): (row: RetiredRow) => boolean {
  const equal = new Set<Value>();
  const remainders = new Map<Integer, Set<Integer>>();
  const ranges: Range[] = [];
  for (const predicate of predicates) {
    if (predicate.kind === "=") equal.add(predicate.value);
    else if (predicate.kind === "key-range") ranges.push(predicate);
    else if (predicate.kind === "true") return () => true;
    else remainders.set(predicate.modulus, (remainders.get(predicate.modulus) ?? new Set()).add(predicate.remainder));
  }
  ranges.sort((a, b) =>
    a.from === null || b.from === null
      ? Number(b.from === null) - Number(a.from === null)
      : compareKeys(a.from, b.from),
  );
  // A range that ends no later than one before it adds nothing, so of those left, the last to begin reaches furthest.
  const wider: Range[] = [];
  for (const range of ranges) {
    const end = wider.at(-1)?.to;
    if (end === undefined || (end !== null && (range.to === null || compareKeys(range.to, end) > 0))) wider.push(range);
  }
  const moduli = [...remainders];
  return ({ key, value }) => {
    const range = wider[countWhile(wider, ({ from }) => from === null || compareKeys(from, key) <= 0) - 1];
    if ((range !== undefined && covers(range, key)) || equal.has(value)) return true;
    return isInteger(value) && moduli.some(([modulus, asked]) => asked.has(remainderOf(value, modulus)));
  };
}
