/**
 * Proves a run strictly serializable, a window at a time, which proves every weaker level too.
 *
 * Each window gets a serial order, which starts from what the retired transactions left. The start of that order is then
 * retired. So the retired ones, in the order retired, are a serial order of the run, and it keeps real time: whatever is
 * not in a window ends after all that is retired began. Retiring is a guess, which a later read may not fit. That makes
 * the proof fail, as an anomaly does, and never makes it wrong.
 *
 * Where snapshot isolation is enough, the proof goes on at that from the first window that needs it. The order is then
 * one of begins and commits, and a transaction may have its begin retired and not its commit.
 */

import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { operationsWith } from "../../../../histories/operations.ts";
import { NULL } from "../../../../histories/tokens.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import { finalWriteOf, READ, type Transactions, transactionsWith } from "../check/transactions.ts";
import { type Hindsight, withReads } from "./hindsight.ts";
import type { Summaries } from "./summaries.ts";
import { windowOrder } from "./window-order.ts";

/** What is known of a window that has no order. */
export interface Failure {
  /** The window as it starts from the retired state. */
  readonly rebased: Transactions;
  readonly misfits: readonly number[];
  /** The positions of the invocations of later reads that were taken into account. */
  readonly lateReaders: readonly number[];
}

/** The latest of the transactions that timed out unseen are kept, since they may yet take effect. */
const KEPT_TIMEOUTS = 1024;

export class Prover {
  private readonly summaries: Summaries;
  private readonly sizes: WindowSizes;
  private readonly hindsight: Hindsight | undefined;
  private readonly allowsSnapshots: boolean;
  /** Whether the run is known to have no repeated value, scan or delete so far. */
  isPlain = true;
  private snapshots = false;
  private latest: { txns: Transactions; numbers: Int32Array; order: Int32Array } | undefined;
  /** The positions of the invocations of those that read from a snapshot that is retired. */
  private readonly begun = new Set<number>();
  /** The positions of the invocations that were retired while still open. */
  private readonly retiredOpen = new Set<number>();

  constructor(summaries: Summaries, sizes: WindowSizes, allowsSnapshots: boolean, hindsight: Hindsight | undefined) {
    this.allowsSnapshots = allowsSnapshots;
    this.summaries = summaries;
    this.sizes = sizes;
    this.hindsight = hindsight;
  }

  /** `numbers` are those of the window's keys in the summaries. */
  prove(events: RecentEvents, given: Transactions, numbers: Int32Array): Failure | undefined {
    const { summaries } = this;
    const { txns, misfits: all } = this.isPlain
      ? summaries.rebase(given, numbers)
      : { txns: summaries.withInitial(given, numbers), misfits: [] };
    const { count, outcome: recorded } = txns.operations;
    const outcome = recorded.slice(0, count);
    const retiredOpen = among(events, this.retiredOpen);
    const hasOutlived = retiredOpen.some((txn) => outcome[txn] !== INFO);
    for (const txn of retiredOpen) outcome[txn] = FAIL;
    const begun = among(events, this.begun);
    const misfits = all.filter((read) => !begun.includes(txns.owner[read]!));
    const settled = new Set(begun);
    if (this.isPlain) for (const txn of begun) forgetSnapshot(txns, txn);
    // No gap excuses a read here.
    const rebased = transactionsWith(txns, {
      settled,
      operations: operationsWith(txns.operations, { outcome, gap: -1 }),
    });
    const reads =
      this.hindsight?.foresee(events, rebased, (key) => summaries.length[numbers[key]!]!, this.isPlain) ?? [];
    const failure = { rebased, misfits, lateReaders: reads.map(({ reader }) => reader) };
    if (misfits.length > 0 || hasOutlived || summaries.rows?.isAnyMissed(rebased, numbers)) return failure;
    const foreseen = withReads(rebased, reads);
    let order = windowOrder(foreseen, this.snapshots, begun);
    if (!order && this.allowsSnapshots && !this.snapshots)
      [this.snapshots, order] = [true, windowOrder(foreseen, true, begun)];
    if (!order) return failure;
    if (reads.length > 0) order = order.filter((move) => Math.max(move, ~move) < count);
    this.latest = { txns: rebased, numbers, order };
    return undefined;
  }

  /** Retires the start of the latest order, and returns which transactions must be kept. */
  retire(events: RecentEvents, cut = this.cutOf(events)): Uint8Array {
    const { txns, numbers, order } = this.latest!;
    const { count, call, completion, outcome } = txns.operations;
    const { summaries, snapshots, begun } = this;
    const kept = new Uint8Array(count);
    const isOrdered = new Uint8Array(count);
    let isRetiring = true;
    for (let place = 0; place < order.length; place++) {
      const move = order[place]!;
      const txn = move < 0 ? ~move : move;
      isRetiring &&= call[txn]! < cut;
      isOrdered[txn] = 1;
      kept[txn] = Number(!isRetiring);
      if (!isRetiring) continue;
      const position = events.positions[call[txn]!]!;
      if (move >= 0 || !begun.has(position)) summaries.retire(txns, numbers, move, snapshots);
      if (move < 0 && outcome[txn] === OK) begun.add(position);
      else if (snapshots) begun.delete(position);
      if (move >= 0 && completion[txn]! < 0) this.retiredOpen.add(position);
    }
    for (let txn = count - 1, timeouts = 0; txn >= 0; txn--) {
      if (isOrdered[txn]) continue;
      if (call[txn]! >= cut || (outcome[txn] === INFO && timeouts++ < KEPT_TIMEOUTS)) kept[txn] = 1;
    }
    return kept;
  }

  /**
   * The event before which every transaction that began had ended a margin before any open one began. One that stays
   * open for as long as a short history lasts is taken to have timed out.
   */
  private cutOf({ operations: { count, call, completion }, positions, paired, values }: RecentEvents): number {
    const { margin, short } = this.sizes;
    const isAwaited = (txn: number): boolean => completion[txn]! < 0 && paired - positions[call[txn]!]! < short / 2;
    let txn = 0;
    while (txn < count && !isAwaited(txn)) txn++;
    const horizon = (txn < count ? call[txn]! : values.history.length) - margin;
    for (txn = 0; txn < count && call[txn]! < horizon; txn++) if (completion[txn]! >= horizon) return call[txn]!;
    return horizon;
  }
}

/** The window's transactions whose invocations are at these positions. */
function among({ operations: { count, call }, positions }: RecentEvents, wanted: ReadonlySet<number>): number[] {
  const txns: number[] = [];
  for (let txn = 0; txns.length < wanted.size && txn < count; txn++)
    if (wanted.has(positions[call[txn]!]!)) txns.push(txn);
  return txns;
}

/** Its reads have been judged. They now read the state that the window starts from, as its own keys still are. */
function forgetSnapshot(txns: Transactions, txn: number): void {
  for (let step = txns.firstStep[txn]!; step < txns.firstStep[txn + 1]!; step++) {
    if (txns.role[step] === READ && finalWriteOf(txns, txn, txns.key[step]!) < 0) {
      txns.valueAt[step] = 0;
      txns.token[step] = NULL;
    }
  }
}
