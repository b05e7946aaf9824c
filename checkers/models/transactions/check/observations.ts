/**
 * What each read asks of an execution: which versions could have given its answer.
 *
 * A read here is a step, or an absence: a key that a scan covered and did not return. Absences are as many as scans
 * times keys, so they are only numbered, after the steps, and never listed.
 */

import { FAIL } from "../../../../histories/history.ts";
import { NULL } from "../../../../histories/tokens.ts";
import { accumulate, type Groups, groupBy, membersOf } from "../../../graph/groups.ts";
import { matches } from "../spec/predicates.ts";
import { isJudged } from "./repeated-versions.ts";
import { Ranges } from "./scans.ts";
import { FINAL_WRITE, READ, type Scan, type Transactions } from "./transactions.ts";
import { INITIAL, type ListOrders, OPEN, type Versions } from "./versions.ts";

export class Observations {
  readonly versions: Versions;
  readonly txns: Transactions;
  /** By transaction, whether it may have taken effect, and have to. */
  readonly takesPart: Uint8Array;
  /** By step, whether it is a read that is judged, and is not of its own transaction's write. */
  readonly isExternal: Uint8Array;
  /** By key, the final writes of those that take part. */
  readonly writesOfKey: Groups;
  /** The scans that are judged. Those of `t` run from `firstScan[t]` up to `firstScan[t + 1]`. */
  readonly scans: readonly Scan[];
  readonly firstScan: Int32Array;
  /** By step, a number that is equal for a read and each write that it may have seen. */
  private readonly value: Int32Array;
  private readonly initialValue: Int32Array;
  private knownRanges: Ranges | undefined;

  constructor(versions: Versions) {
    const { txns, lists, source, committed } = versions;
    const { key, role, owner, values, valueAt } = txns;
    this.versions = versions;
    this.txns = txns;
    this.takesPart = versions.isPlain
      ? committed
      : committed.map((_, txn) => Number(txns.operations.outcome[txn] !== FAIL));
    this.isExternal = new Uint8Array(key.length);
    this.value = new Int32Array(key.length);
    const written = new Int32Array(key.length).fill(-1);
    for (let step = 0; step < key.length; step++) {
      const version = source[step]!;
      this.value[step] = !lists
        ? values.identity(valueAt[step]!)
        : role[step] === READ
          ? lastOfOthers(txns, lists, step)
          : step;
      if (role[step]! >= FINAL_WRITE && this.takesPart[owner[step]!]) written[step] = key[step]!;
      if (role[step] !== READ) continue;
      const isOthers = version === INITIAL || version === OPEN || (version >= 0 && owner[version] !== owner[step]);
      this.isExternal[step] = Number(isOthers || lists !== undefined);
    }
    this.writesOfKey = groupBy(written, txns.keyAt.length);
    this.initialValue = new Int32Array(txns.keyAt.length).fill(lists ? INITIAL : NULL);
    for (const [row, { identity }] of txns.initial) this.initialValue[row] = identity;
    this.scans = txns.scans.filter(({ txn }) => isJudged(txns, txn));
    this.firstScan = new Int32Array(txns.count + 1);
    for (const { txn } of this.scans) this.firstScan[txn + 1]!++;
    accumulate(this.firstScan);
  }

  /** Over the keys that may ever have a row. */
  get ranges(): Ranges {
    const { starts } = this.writesOfKey;
    const { keyAt, initial } = this.txns;
    this.knownRanges ??= new Ranges(
      this.txns,
      [...keyAt.keys()].filter((key) => starts[key]! < starts[key + 1]! || initial.has(key)),
    );
    return this.knownRanges;
  }

  /** `scan` is a place in `scans`. */
  absence(scan: number, key: number): number {
    return this.value.length + scan * this.initialValue.length + key;
  }

  scanOf(read: number): Scan | undefined {
    const { length } = this.value;
    return read < length ? undefined : this.scans[Math.floor((read - length) / this.initialValue.length)];
  }

  keyOf(read: number): number {
    const { length } = this.value;
    return read < length ? this.txns.key[read]! : (read - length) % this.initialValue.length;
  }

  txnOf(read: number): number {
    return this.scanOf(read)?.txn ?? this.txns.owner[read]!;
  }

  /** Whether the read would have had its answer from this write of its key, or from `INITIAL`. */
  accepts(read: number, version: number): boolean {
    const { value, txns } = this;
    if (read < value.length) return value[read] === (version < 0 ? this.initialValue[txns.key[read]!] : value[version]);
    const held = version < 0 ? txns.initial.get(this.keyOf(read))?.value : txns.values.decode(txns.valueAt[version]!);
    return !matches(this.scanOf(read)!.predicate, held ?? null);
  }

  /** The one version that an external read of a step can have seen, or `OPEN`. */
  soleSource(read: number): number {
    if (read >= this.value.length || this.txns.role[read] !== READ) return OPEN;
    return this.versions.lists ? this.value[read]! : this.versions.source[read]!;
  }

  /** The writes that the read may have seen. `INITIAL` is not among them. `among` may narrow the key's writes. */
  candidates(read: number, among?: Iterable<number>): number[] {
    const sole = this.soleSource(read);
    if (sole !== OPEN) return sole < 0 ? [] : [sole];
    const reader = this.txnOf(read);
    const found: number[] = [];
    for (const write of among ?? membersOf(this.writesOfKey, this.keyOf(read))) {
      if (this.accepts(read, write) && this.txns.owner[write] !== reader) found.push(write);
    }
    return found;
  }

  /** What `candidates` costs. */
  writeCount(read: number): number {
    const { starts } = this.writesOfKey;
    return this.soleSource(read) === OPEN ? starts[this.keyOf(read) + 1]! - starts[this.keyOf(read)]! : 1;
  }
}

/** The last append in a list that another transaction of the history made. */
function lastOfOthers({ key, owner }: Transactions, { starts, appends, place }: ListOrders, read: number): number {
  for (let at = starts[key[read]!]! + place[read]! - 1; at >= starts[key[read]!]!; at--) {
    if (appends[at]! >= 0 && owner[appends[at]!] !== owner[read]) return appends[at]!;
  }
  return INITIAL;
}
