/** What reads reveal about versions, for lists and registers alike. A version is the step that wrote it. */

import { FAIL, OK } from "../../../../histories/history.ts";
import type { Anomalies } from "../../../engine/report.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { describeRead, describeScan, type ReadFault } from "./explain-reads.ts";
import type { ScanFault } from "./scans.ts";
import { FINAL_WRITE, identityOf, READ, type Transactions } from "./transactions.ts";

/** The version before any write: null, or the empty list. */
export const INITIAL = -1;
/** No write in the history made what was read. */
export const UNWRITTEN = -2;
/** Several versions have the value that was read. */
export const OPEN = -3;
/** Where values repeat: the read was reported as it is, or a gap leaves it unknown who wrote it. */
export const UNJUDGED = -4;

export interface Versions {
  readonly txns: Transactions;
  /** No value is written twice to a key, and there is no scan, delete or `init`. */
  readonly isPlain: boolean;
  /** By read, the version that it saw. For a list, that is the append of its last element. */
  readonly source: Int32Array;
  /**
   * By transaction, whether it took effect: it is `ok`, or it is `info` and a read was traced to it. In a plain history
   * any other `info` is taken to have had no effect, since leaving it out never makes that harder to explain.
   */
  readonly committed: Uint8Array;
  /** In a plain history: how many steps are reads, and how many writes some read shows. */
  readonly counts: { readonly reads: number; readonly writesRead: number };
  readonly lists: ListOrders | undefined;
  /** For registers, by version: a transaction that read it and also wrote the key, and so overwrote it; or -1. */
  readonly overwriter: Int32Array | undefined;
}

/** A list shows the order of its appends, as far as its longest read goes. */
export interface ListOrders {
  /** By key, its longest read, or -1. */
  readonly longestRead: Int32Array;
  /** The appends of key `k` that its longest read shows fill `appends` from `starts[k]` up to `starts[k + 1]`. */
  readonly starts: Int32Array;
  /** `UNWRITTEN` stands for an element that nobody appended. */
  readonly appends: Int32Array;
  /** By append, its place in that order. By read, how many elements of that order it saw. Otherwise -1. */
  readonly place: Int32Array;
  /** By key, whether every read is a prefix of one order. Only then must an unread append come after it. */
  readonly agreed: Uint8Array;
  /** The appends that each other read shows, in its order. -1 ends a read. */
  readonly strays: Int32Array;
}

/** Follows reads to the writes that made them, and reports the faults that need no graph. */
export class ReadTracer {
  readonly txns: Transactions;
  readonly source: Int32Array;
  readonly committed: Uint8Array;
  readonly counts = { reads: 0, writesRead: 0 };
  private readonly isRead: Uint8Array;
  private readonly anomalies: Pick<Anomalies, "add">;
  /** By version of `updatedKey`, the first read that an update was based on. */
  private readonly updates = new IntMap();
  private readonly updatesOfUnwritten = new IntMap();
  private updatedKey = -1;

  constructor(txns: Transactions, anomalies: Pick<Anomalies, "add">) {
    this.txns = txns;
    this.anomalies = anomalies;
    this.source = new Int32Array(txns.key.length);
    this.isRead = new Uint8Array(txns.key.length);
    this.committed = new Uint8Array(txns.count);
    for (let txn = 0; txn < txns.count; txn++) this.committed[txn] = Number(txns.operations.outcome[txn] === OK);
  }

  report(fault: ReadFault): void {
    const { gap, hasRealTime, completion } = this.txns.operations;
    // An operation lost in a gap may have written the value, unless the read ended before the gap began.
    const excused = gap >= 0 && !(hasRealTime && completion[this.txns.owner[fault.read]!]! < gap);
    if (fault.type === "garbage-read" && excused) return;
    this.anomalies.add(fault.type, () => describeRead(this.txns, fault));
  }

  reportScan(fault: ScanFault): void {
    this.anomalies.add(fault.type, () => describeScan(this.txns, fault));
  }

  /** Notes that a write was read, and returns whether its transaction had failed. */
  observe(write: number): boolean {
    const txn = this.txns.owner[write]!;
    const failed = this.txns.operations.outcome[txn] === FAIL;
    if (!failed) this.committed[txn] = 1;
    this.counts.writesRead += 1 - this.isRead[write]!;
    this.isRead[write] = 1;
    return failed;
  }

  trace(read: number, write: number): void {
    const { owner, role } = this.txns;
    this.source[read] = write;
    this.counts.reads++;
    if (write >= 0 && role[write] !== FINAL_WRITE && owner[write] !== owner[read]) {
      this.report({ type: "G1b", read, write });
    }
  }

  /** A read of a register must agree with its transaction's previous step on the key. */
  requireSameRegisters(): void {
    const { txns } = this;
    const { revisits, role } = txns;
    const { members } = txns.stepsOfKey;
    for (let i = 0; i < revisits.length; i += 2) {
      for (let at = revisits[i]! + 1; at < revisits[i + 1]!; at++) {
        if (role[members[at]!] !== READ) continue;
        const value = identityOf(txns, members[at]!);
        if (identityOf(txns, members[at - 1]!) !== value) this.reportChangedRegister(at, value);
      }
    }
  }

  private reportChangedRegister(at: number, value: number): void {
    const { values, valueAt, stepsOfKey } = this.txns;
    this.report({ type: "internal", read: stepsOfKey.members[at]!, since: [stepsOfKey.members[at - 1]!] });
    this.requireOwnWrite(at, (own) => values.identity(valueAt[own]!) === value);
  }

  /** `at` is the place of an `internal` read among its key's steps. `endsWith` tells whether it shows a write as the latest. */
  requireOwnWrite(at: number, endsWith: (write: number) => boolean): void {
    const { owner, role, key, stepsOfKey } = this.txns;
    const { starts, members } = stepsOfKey;
    const read = members[at]!;
    for (let before = at - 1; before >= starts[key[read]!]! && owner[members[before]!] === owner[read]; before--) {
      const write = members[before]!;
      if (role[write] === READ) continue;
      if (!endsWith(write)) this.report({ type: "missed-own-write", read, write });
      return;
    }
  }

  /**
   * Finds transactions that each began with the same value of a key, then wrote the key. It must be given each of
   * `revisits` in turn: the key's steps from `first` up to `end`.
   */
  findLostUpdate(first: number, end: number): void {
    const { owner, key, role, stepsOfKey, values, valueAt } = this.txns;
    const { members } = stepsOfKey;
    const { updates, updatesOfUnwritten } = this;
    const read = members[first]!;
    if (role[read] !== READ) return;
    const version = this.source[read]!;
    if (version < UNWRITTEN || (version >= 0 && owner[version] === owner[read])) return;
    let at = end - 1;
    while (at > first && role[members[at]!] !== FINAL_WRITE) at--;
    if (at === first) return;
    if (key[read] !== this.updatedKey) {
      this.updatedKey = key[read]!;
      updates.clear(0);
      if (updatesOfUnwritten.size > 0) updatesOfUnwritten.clear(0);
    }
    const other =
      version === UNWRITTEN
        ? updatesOfUnwritten.claim(values.identity(valueAt[read]!), read)
        : updates.claim(version, read);
    if (other !== read && this.sawSame(read, other)) this.report({ type: "lost-update", read, other });
  }

  /** Whether two reads of one version saw the same value. */
  protected sawSame(_read: number, _other: number): boolean {
    return true;
  }
}
