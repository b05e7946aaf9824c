/**
 * The streaming check of lists and registers. It proves the run window by window for as long as it can. From the first
 * window that has no order, it seeks anomalies in each, and leaves the rest to a review.
 *
 * A part of a run shows an anomaly only if the run is plain. Where values repeat or rows come and go, what was left out
 * may explain any read. Such a run is proved in the same way, and is checked whole if that fails.
 */

import { operationsWith } from "../../../../histories/operations.ts";
import { SAW_WRITE } from "../../../engine/activity.ts";
import { inputOf } from "../../../engine/input.ts";
import type { Judgement, Proof } from "../../../engine/model.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import type { Ending, Watcher } from "../../../engine/stream.ts";
import { groupBy } from "../../../graph/groups.ts";
import { Changes } from "../check/changes.ts";
import { readTransactions, type Transactions, writesBefore } from "../check/transactions.ts";
import { DATA_ORDER, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { defaultLevel, exactLevel, levelsNamed } from "../spec/levels.ts";
import type { RegisterOptions } from "../spec/options.ts";
import { speltKeys } from "../spec/rows.ts";
import { Hindsight } from "./hindsight.ts";
import { judgePart } from "./part.ts";
import { Prover } from "./prover.ts";
import { Repeats } from "./repeats.ts";
import { RetiredRows } from "./retired-rows.ts";
import { Doubt, Review, type Subject } from "./review.ts";
import { Summaries } from "./summaries.ts";
import { windowBudget } from "./window-order.ts";

const SNAPSHOTS = exactLevel("snapshot-isolation", REAL_TIME_ORDER);
const REPEATABLE_READ = exactLevel("repeatable-read", DATA_ORDER);

/** What earlier passes have taught. */
interface Lessons {
  readonly hindsight?: Hindsight;
  readonly valuesFall?: boolean;
  readonly isNotPlain?: boolean;
  readonly hasScans?: boolean;
}

export class TransactionWatcher implements Watcher {
  private readonly subject: Subject;
  private readonly lessons: Lessons;
  private readonly summaries = new Summaries();
  private readonly repeats: Repeats;
  private readonly doubt = new Doubt(this.summaries.keys);
  private readonly counts = { reads: 0, writes: 0 };
  /** The types of anomaly that some window has shown. */
  private readonly found = new Set<string>();
  /** Undefined once the proof has failed. */
  private prover: Prover | undefined;
  /** No proof could stand for the check that was asked for. */
  private isBeyondProof: boolean;
  private mayMiss = false;
  /** The coverage, once the run is known not to be plain. */
  private changes: Changes | undefined;
  private hasScans = false;
  /** It found the run not to be plain, or to have scans, only after it had let events go. */
  private learntLate = false;
  /** Some window took the key "5" of a map of rows for 5; and some window had such a string for a key elsewhere. */
  private hasRespelt = false;
  private hasSpeltElsewhere = false;

  constructor(subject: Subject, lessons: Lessons = {}) {
    const { maxSteps, versionOrder, commitTimeField }: RegisterOptions = subject.options;
    this.subject = subject;
    this.lessons = lessons;
    this.repeats = new Repeats(lessons.valuesFall ? Infinity : subject.sizes.short / 16);
    this.prover = new Prover(this.summaries, subject.sizes, allowsSnapshots(subject.options), lessons.hindsight);
    this.isBeyondProof = (maxSteps ?? versionOrder ?? commitTimeField) !== undefined;
    if (lessons.isNotPlain) this.changes = new Changes();
  }

  get needsWhole(): boolean {
    return this.isBeyondProof;
  }

  get needsRechecks(): boolean {
    return this.mayMiss;
  }

  judge(events: RecentEvents): Proof | undefined {
    const { summaries, doubt, found } = this;
    const { values, operations } = events;
    const txns = readTransactions(values, operations, this.subject.dataType);
    const numbers = summaries.numbersOf(txns);
    this.count(events, txns);
    const isPlain = this.staysPlain(events, txns, numbers);
    if (this.prover) this.prover.isPlain = isPlain;
    this.mayMiss ||= operations.gap >= 0;
    // A run with rows is not plain, and the pass that decides it knows that from its start.
    if (this.changes) {
      if (txns.values !== values) this.hasRespelt = true;
      else this.hasSpeltElsewhere ||= speltKeys(values, operations).isElsewhere;
    }
    const isMisspelt = this.hasRespelt && this.hasSpeltElsewhere;
    if (isMisspelt || (!operations.hasRealTime && operations.count > 0))
      [this.prover, this.isBeyondProof] = [undefined, true];

    const failure = this.prover?.prove(events, txns, numbers);
    if (this.prover && !failure) return undefined;
    this.prover = undefined;
    if (!isPlain && !events.isWhole) {
      this.mayMiss = true;
      return undefined;
    }
    if (failure) doubt.addFailure(events, txns, failure);
    const judgement = this.seek(events, txns, this.subject.options);
    this.mayMiss ||= !events.isWhole || judgement.verdict === "unknown";
    if (judgement.verdict === "invalid") {
      if (judgement.anomalyTypes.some((type) => !found.has(type))) doubt.addWindow(events);
      for (const type of judgement.anomalyTypes) found.add(type);
      return judgement;
    }
    // A store that keeps the level asked for, but none that can be proved here, may legally read any old state.
    const provable = {
      consistencyModels: [allowsSnapshots(this.subject.options) ? SNAPSHOTS.name : defaultLevel(true)],
    };
    if (failure && this.seek(events, txns, provable).verdict === "invalid") this.isBeyondProof = true;
    return undefined;
  }

  trim(events: RecentEvents): void {
    const { margin } = this.subject.sizes;
    if (!events.isDueForTrim(margin)) return;
    const { count, completion } = events.operations;
    const recent = events.startOfLast(margin);
    events.trim(
      this.prover?.retire(events) ?? new Uint8Array(count).map((_, txn) => Number(completion[txn]! >= recent)),
    );
  }

  finish(events: RecentEvents): Ending | Watcher | undefined {
    const { values, operations } = events;
    const { subject, lessons, summaries } = this;
    const { changes, hasScans } = this;
    const isInDoubt = this.repeats.isInDoubt && !changes;
    const learnt = { valuesFall: lessons.valuesFall || isInDoubt, isNotPlain: changes !== undefined, hasScans };
    // A first pass has no hindsight, and any later one knows all this from its start.
    if (isInDoubt || this.learntLate) return new TransactionWatcher(subject, learnt);
    if (!this.prover) {
      const hindsight = lessons.hindsight ? undefined : new Hindsight(subject.sizes.margin / 2);
      if (changes && !hindsight) return undefined;
      const retry = (): Watcher => new TransactionWatcher(subject, { ...learnt, hindsight });
      return new Review(subject, changes ? undefined : this.doubt, hindsight, retry);
    }
    if (changes) {
      const txns = readTransactions(values, operations, subject.dataType);
      const open = [...operations.completion.subarray(0, operations.count).keys()].filter(
        (txn) => operations.completion[txn]! < 0,
      );
      changes.add(txns, open, summaries.numbersOf(txns), summaries.keys.size);
    }
    if (summaries.keys.size > 0) this.prover.retire(events, Infinity);
    const counts = changes?.counts ?? { ...this.counts, writesRead: summaries.writesRead };
    if (counts.writesRead === 0) return undefined;
    // A history with no transaction keeps every level too, so its check says which of them a report lists.
    const sound = subject.checker.check(inputOf(values, { ...operations, count: 0 }, subject.options));
    const coverage = { keys: summaries.keys.size, ...counts };
    return { judgement: { ...sound, warnings: [], coverage, activity: SAW_WRITE } };
  }

  /** Takes in the batch's writes, and tells whether the run is still known to be plain. */
  private staysPlain(events: RecentEvents, txns: Transactions, numbers: Int32Array): boolean {
    const { summaries, repeats, lessons } = this;
    const keyCount = summaries.keys.size;
    if (!this.changes) repeats.add(txns, events.firstNew, numbers, keyCount);
    if (txns.dataType === "list") {
      // The check of the whole history refuses it.
      this.isBeyondProof ||= repeats.isFound;
      this.mayMiss ||= repeats.isFound || repeats.isInDoubt;
      return true;
    }
    if (!this.changes && (txns.hasRows || repeats.isFound)) {
      this.changes = new Changes();
      this.learntLate = !events.isWhole;
      const { count, completion } = txns.operations;
      const earlier = groupBy(
        completion.subarray(0, count).map((end) => (end < events.firstEvent ? end : -1)),
        events.firstEvent,
      );
      this.changes.add(txns, earlier.members, numbers, keyCount);
    }
    this.changes?.add(txns, events.completed, numbers, keyCount);
    if (!this.hasScans && (lessons.hasScans || txns.scans.length > 0)) {
      this.hasScans = true;
      summaries.rows = new RetiredRows();
      if (!events.isWhole) [this.prover, this.learntLate] = [undefined, true];
    }
    return !this.changes && !repeats.isInDoubt;
  }

  private seek({ values, operations, isWhole }: RecentEvents, txns: Transactions, options: RegisterOptions): Judgement {
    const gap = !isWhole ? 0 : operations.gap < 0 ? values.history.length : operations.gap;
    const maxSteps = Math.min(options.maxSteps ?? Infinity, windowBudget(txns));
    return judgePart(
      this.subject.checker,
      inputOf(values, operationsWith(operations, { gap }), { ...options, maxSteps }),
    );
  }

  /** A write counts as it begins, and a read once it is answered. */
  private count({ firstNew, firstEvent }: RecentEvents, txns: Transactions): void {
    const { reads, owner } = txns;
    const { completion } = txns.operations;
    let answered = 0;
    for (let i = 0; i < reads.length; i++) answered += Number(completion[owner[reads[i]!]!]! >= firstEvent);
    this.counts.reads += answered;
    this.counts.writes += txns.writes.length - writesBefore(txns, firstNew);
  }
}

function allowsSnapshots({
  consistencyModels = [defaultLevel(true)],
  anomalies = [],
  allLevels,
}: RegisterOptions): boolean {
  // A level that is not exact is judged by the exact ones just above it, and its report lists those.
  const asksNoMore = levelsNamed(consistencyModels).every(
    (level) => SNAPSHOTS.implies.has(level) && (level.family || !REPEATABLE_READ.implies.has(level)),
  );
  return asksNoMore && anomalies.length === 0 && !allLevels;
}
