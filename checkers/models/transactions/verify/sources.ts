/** Which versions a read of a register may have seen, given what the case at hand takes for granted. */

import { FAIL } from "../../../../histories/history.ts";
import { demand } from "../../../verify/claims.ts";
import { matches } from "../spec/predicates.ts";
import type { Transactions, TxnStep } from "./transactions.ts";

/** A write, or null for the key as it started. */
export type Version = TxnStep | null;

export class Sources {
  /** By read, the version that it is supposed to have seen. */
  readonly supposed = new Map<TxnStep, Version>();
  /** By unanswered delete, whether it is supposed to have found a row. */
  readonly found = new Map<TxnStep, boolean>();
  private readonly txns: Transactions;

  constructor(txns: Transactions) {
    this.txns = txns;
  }

  /** Whether the read would have had its answer from this version. */
  accepts(read: TxnStep, version: Version): boolean {
    const { values } = this.txns;
    const at = (version ?? this.txns.factsOf(read).opening)?.valueAt ?? 0;
    return read.predicate ? !matches(read.predicate, values.decode(at)) : values.equal(read.valueAt, at);
  }

  /** Its transaction's last write of the key before it. */
  ownWrite(read: TxnStep): TxnStep | undefined {
    return read.txn.steps.findLast(({ isRead, key, index }) => !isRead && key === read.key && index < read.index);
  }

  /** Every version that the start or another transaction may have left, and that gives the read's answer. */
  candidates(read: TxnStep): Version[] {
    const { txns } = this;
    const { gap, hasRealTime, completion } = txns.source.input.operations;
    const isBeforeGap = gap < 0 || txns.isPlain || (hasRealTime && completion[read.txn.operation]! < gap);
    demand(isBeforeGap, `a transaction that is missing in the gap may have written what T${read.txn.name} read`);
    const writes = txns
      .factsOf(read)
      .writes.filter((write) => this.accepts(read, write) && write.txn !== read.txn && this.isLeft(write));
    return this.accepts(read, null) ? [null, ...writes] : writes;
  }

  /** Those that a report on a run in progress had to reckon with. */
  candidatesSoFar(read: TxnStep): Version[] {
    return this.candidates(read).filter((version) => !this.cameLater(read, version));
  }

  /** Whether the report was made before this was written, and real time keeps that from mattering. */
  cameLater(read: TxnStep, version: Version): boolean {
    return this.txns.ignoresLater && version !== null && this.txns.precedesInTime(read.txn, version.txn);
  }

  /** The version that the read must have seen, if there is one. */
  of(read: TxnStep): Version | undefined {
    if (this.supposed.has(read)) return this.supposed.get(read);
    const own = this.ownWrite(read);
    if (own && this.accepts(read, own)) return own;
    const all = this.candidates(read);
    const left = all.length > 1 ? this.candidatesSoFar(read) : all;
    if (left.length > 0) return left.length === 1 ? left[0] : undefined;
    // It should have been seen by nobody, but if it is the only write of the value, it was.
    const writes = this.txns.factsOf(read).writes.filter((write) => this.accepts(read, write));
    return writes.length === 1 && all.length === 0 ? writes[0] : undefined;
  }

  /** Whether the step is sure to write, if its transaction takes effect. */
  isWrite(step: TxnStep): boolean {
    return !this.txns.isUnsureDelete(step) || this.found.get(step) === true;
  }

  private isLeft(write: TxnStep): boolean {
    return write.txn.outcome !== FAIL && this.found.get(write) !== false && this.txns.isFinal(write);
  }
}
