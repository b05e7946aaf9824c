/**
 * A second pass, after a proof has failed. It gathers an excerpt: the windows in doubt, and the older transactions that
 * their reads bear on. If the excerpt has an anomaly, that is the report. If not, a guess was wrong, and the proof is
 * tried again with hindsight.
 */

import { chained, fingerprintAt } from "../../../../histories/fingerprints.ts";
import { INFO, OK } from "../../../../histories/history.ts";
import { operationsWith } from "../../../../histories/operations.ts";
import { inputOf } from "../../../engine/input.ts";
import type { Checker } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import type { Ending, Watcher } from "../../../engine/stream.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import type { Numbering } from "../../../graph/numbering.ts";
import { type DataType, READ, readTransactions, type Transactions } from "../check/transactions.ts";
import { type Hindsight, shownBy } from "./hindsight.ts";
import { judgePart } from "./part.ts";
import type { Failure } from "./prover.ts";
import { keyNumbers } from "./summaries.ts";

export interface Subject {
  readonly checker: Checker;
  readonly dataType: DataType;
  readonly options: CommonOptions;
  readonly sizes: WindowSizes;
}

const MAX_SUSPECTS = 64;
/** Of a suspect key, the excerpt has this many of the last reads before the failure, and as many writes. */
const LAST_STEPS = 8;
const EXCERPTED =
  "the history is long, so anomalies were sought only where a first pass had failed, and the counts are of those " +
  "parts; --all-levels checks it whole, in memory";

/** What a first pass leaves for the review to gather. Transactions are known by their invocations' positions. */
export class Doubt {
  readonly keys: Numbering;
  readonly txns = new Set<number>();
  /** Those that read what the window could not explain, and the keys of those reads. */
  readonly suspects = new Set<number>();
  readonly suspectKeys = new Set<number>();
  /** The writes to find, each as the fingerprint of its key's number and its value. */
  readonly sought = new Set<number>();
  /** The position at which the proof failed. */
  failedAt = 0;

  constructor(keys: Numbering) {
    this.keys = keys;
  }

  addWindow({ operations: { count, call }, positions }: RecentEvents): void {
    for (let txn = 0; txn < count; txn++) this.txns.add(positions[call[txn]!]!);
  }

  addFailure(events: RecentEvents, txns: Transactions, { rebased, misfits, lateReaders }: Failure): void {
    const { key, role, owner, firstStep, operations } = txns;
    const numbers = keyNumbers(txns, this.keys);
    const printsOf = (from: Transactions, read: number): number[] =>
      shownBy(from, read).map((at) => chained(numbers[key[read]!]!, fingerprintAt(from.values, at)));
    this.failedAt = events.paired;
    this.addWindow(events);
    for (const reader of lateReaders) this.txns.add(reader);
    const written = new Set<number>();
    for (const [step, each] of role.subarray(0, key.length).entries())
      if (each !== READ) written.add(printOf(txns, numbers, step));
    const isMisfit = new Set(misfits);
    for (let read = 0; read < key.length; read++) {
      if (role[read] !== READ) continue;
      // Without its write, a read of a register orders nothing.
      if (txns.dataType === "register") for (const print of printsOf(txns, read)) this.sought.add(print);
      const fits = !isMisfit.has(read) && printsOf(rebased, read).every((print) => written.has(print));
      if (fits || this.suspects.size === MAX_SUSPECTS) continue;
      const txn = owner[read]!;
      this.suspects.add(events.positions[operations.call[txn]!]!);
      this.suspectKeys.add(numbers[key[read]!]!);
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        if (role[step] === READ) for (const print of printsOf(txns, step)) this.sought.add(print);
      }
    }
  }
}

export class Review implements Watcher {
  readonly needsRechecks = false;
  private readonly subject: Subject;
  private readonly doubt: Doubt | undefined;
  private readonly hindsight: Hindsight | undefined;
  private readonly retry: () => Watcher;
  private txns: Transactions | undefined;

  /** Without `doubt` there is no excerpt, and without `hindsight` to collect, no further pass. */
  constructor(subject: Subject, doubt: Doubt | undefined, hindsight: Hindsight | undefined, retry: () => Watcher) {
    this.subject = subject;
    this.doubt = doubt;
    this.hindsight = hindsight;
    this.retry = retry;
  }

  judge(events: RecentEvents): undefined {
    this.txns = readTransactions(events.values, events.operations, this.subject.dataType);
    this.hindsight?.collect(events, this.txns);
  }

  trim(events: RecentEvents): void {
    if (events.isDueForTrim(this.subject.sizes.margin)) events.trim(this.pick(events), true);
  }

  finish(events: RecentEvents): Ending | Watcher | undefined {
    const { checker, options } = this.subject;
    const { doubt } = this;
    const retry = (): Watcher | undefined => (this.hindsight?.isEmpty === false ? this.retry() : undefined);
    if (!doubt) return retry();
    const hasGap = events.operations.gap >= 0;
    if (!hasGap) events.trim(this.pick(events), true);
    const { values, operations: paired, positions } = events;
    // All that the suspects read has its write here, if it has one at all. So they alone can be blamed for a value.
    const outcome = paired.outcome.slice(0, paired.count).map((each, txn) => {
      return each === OK && !doubt.suspects.has(positions[paired.call[txn]!]!) ? INFO : each;
    });
    for (const operations of [
      operationsWith(paired, { gap: 0 }),
      operationsWith(paired, { outcome, gap: hasGap ? paired.gap : values.history.length }),
    ]) {
      const judgement = judgePart(checker, inputOf(values, operations, options));
      if (judgement.verdict !== "invalid") continue;
      if (options.allLevels || options.expect) return undefined;
      return { judgement: { ...judgement, warnings: [EXCERPTED] }, operations };
    }
    return retry();
  }

  private pick({ positions }: RecentEvents): Uint8Array {
    const { doubt } = this;
    const txns = this.txns!;
    if (!doubt) return new Uint8Array(txns.count);
    const { count, firstStep, key, role, operations } = txns;
    const numbers = keyNumbers(txns, doubt.keys);
    const kept = new Uint8Array(count);
    /** For each key of the window: how many of its last reads, and writes, have been kept. */
    const taken = new Uint8Array(2 * numbers.length);
    for (let txn = count - 1; txn >= 0; txn--) {
      const position = positions[operations.call[txn]!]!;
      const isOlder = !doubt.txns.has(position) && position < doubt.failedAt && operations.outcome[txn] === OK;
      if (doubt.txns.has(position)) kept[txn] = 1;
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        const slot = 2 * key[step]! + Number(role[step] !== READ);
        if (role[step] !== READ && doubt.sought.has(printOf(txns, numbers, step))) kept[txn] = 1;
        if (!isOlder || taken[slot] === LAST_STEPS || !doubt.suspectKeys.has(numbers[key[step]!]!)) continue;
        taken[slot]!++;
        kept[txn] = 1;
      }
    }
    return kept;
  }
}

function printOf({ key, values, valueAt }: Transactions, numbers: Int32Array, write: number): number {
  return chained(numbers[key[write]!]!, fingerprintAt(values, valueAt[write]!));
}
