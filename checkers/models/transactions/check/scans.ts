/** Which keys a scan covers, and the faults that a scan shows by itself. A row that it returns is a read like any other. */

import type { Value } from "../../../../histories/history.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { compareKeys, covers, matches } from "../spec/predicates.ts";
import { RowIndex } from "./row-index.ts";
import { READ, type Scan, type Transactions } from "./transactions.ts";

/** The scans of a transaction, in order. */
export function scansOf({ scans }: Transactions, txn: number): readonly Scan[] {
  const first = countWhile(scans, (scan) => scan.txn < txn);
  let end = first;
  while (scans[end]?.txn === txn) end++;
  return scans.slice(first, end);
}

export class Ranges {
  private readonly txns: Transactions;
  private readonly names: Value[];
  private readonly objects: Int32Array;
  /** The keys that were given, in the order of their names. */
  private readonly sorted: Int32Array;
  /** By key, the last scan that was focused on and has a row or an own write for it. */
  private readonly told: (Scan | undefined)[];

  constructor(txns: Transactions, keys: Iterable<number>) {
    const { values, keyAt, objectAt } = txns;
    const names = Array.from(keyAt, (at) => values.decode(at));
    this.txns = txns;
    this.names = names;
    this.objects = objectAt.map((at) => values.identity(at));
    this.sorted = Int32Array.from(keys).sort((a, b) => compareKeys(names[a]!, names[b]!) || a - b);
    this.told = new Array(names.length).fill(undefined);
  }

  /** Of the keys that were given, those in its range. They may be of any object. */
  within({ predicate }: Pick<Scan, "predicate">): Int32Array {
    if (predicate.kind !== "key-range") return this.sorted;
    const placeOf = (bound: Value): number =>
      countWhile(this.sorted, (key) => compareKeys(this.names[key]!, bound) < 0);
    const { from, to } = predicate;
    return this.sorted.subarray(from === null ? 0 : placeOf(from), to === null ? undefined : placeOf(to));
  }

  covers(scan: Pick<Scan, "predicate" | "object">, key: number): boolean {
    return this.objects[key] === scan.object && covers(scan.predicate, this.names[key]!);
  }

  /** It must come before `omits` is asked of this scan. */
  focus(scan: Scan): void {
    const { firstStep, key, role } = this.txns;
    for (let step = firstStep[scan.txn]!; step < scan.endRow; step++) {
      if (step >= scan.firstRow || role[step] !== READ) this.told[key[step]!] = scan;
    }
  }

  /** Whether the scan says, of what others left in the key, that it does not match. */
  omits(scan: Scan, key: number): boolean {
    return this.told[key] !== scan && this.covers(scan, key);
  }
}

/** `key` is a key's number, and `write` a step. */
export type ScanFault = { readonly scan: Scan; readonly key: number } & (
  | { readonly type: "predicate-mismatch"; readonly row: number; readonly isTwice: boolean }
  | { readonly type: "missed-own-write"; readonly write: number }
  | { readonly type: "predicate-read-miss" }
);

/** `mayBeEmpty` tells whether some version that the scan could have seen of a key with an initial row fails to match. */
export function* scanFaults(
  txns: Transactions,
  mayBeEmpty: (scan: Scan, key: number) => boolean,
): Generator<ScanFault> {
  const { scans, firstStep, key, role, values, valueAt, initial } = txns;
  if (scans.length === 0) return;
  const ranges = new Ranges(txns, initial.keys());
  const index = new RowIndex(scans);
  for (const row of ranges.within({ predicate: { kind: "true" } })) index.set(row, initial.get(row)!.value, true);
  const returnedBy = new Int32Array(txns.keyAt.length).fill(-1);
  for (const [number, scan] of scans.entries()) {
    const fits = (step: number): boolean =>
      ranges.covers(scan, key[step]!) && matches(scan.predicate, values.decode(valueAt[step]!));
    for (let row = scan.firstRow; row < scan.endRow; row++) {
      const isTwice = returnedBy[key[row]!] === number;
      if (isTwice || !fits(row)) yield { type: "predicate-mismatch", scan, key: key[row]!, row, isTwice };
      returnedBy[key[row]!] = number;
    }
    for (let write = scan.firstRow - 1; write >= firstStep[scan.txn]!; write--) {
      if (role[write] === READ || returnedBy[key[write]!] === number) continue;
      returnedBy[key[write]!] = number;
      if (fits(write)) yield { type: "missed-own-write", scan, key: key[write]!, write };
    }
    for (const row of index.matching(scan.predicate) ?? ranges.within(scan)) {
      if (returnedBy[row] === number || !ranges.covers(scan, row)) continue;
      if (!matches(scan.predicate, initial.get(row)!.value) || mayBeEmpty(scan, row)) continue;
      yield { type: "predicate-read-miss", scan, key: row };
    }
  }
}
