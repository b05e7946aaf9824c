/**
 * The streaming check of an invariant. It runs the one check on a window, and drops the operations that have been judged
 * for good and that no later one depends on. Dropping must change nothing that the check says but its counts, which are
 * carried along. If it does, or if there is an anomaly to report, the history is checked whole.
 */

import { chained, fingerprintAt } from "../../../../histories/fingerprints.ts";
import { OK, type Value } from "../../../../histories/history.ts";
import { toJson } from "../../../../histories/json.ts";
import { operationsWith } from "../../../../histories/operations.ts";
import { hasTested, SAW_WRITE } from "../../../engine/activity.ts";
import { type CheckInput, inputOf } from "../../../engine/input.ts";
import type { Judgement, Proof } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import type { Ending, Watcher } from "../../../engine/stream.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import { Numbering } from "../../../graph/numbering.ts";
import { type Carried, type Invariant, judgeInvariant } from "../check/invariant.ts";
import { type Subject, subjectsOf } from "../check/subject.ts";

/** A live batch pays for the check of a window that is this many times its size, or this many margins. */
const AFFORDABLE = 32;

export class InvariantWatcher implements Watcher {
  needsRechecks = false;
  needsWhole = false;
  private readonly invariant: Invariant;
  private readonly options: CommonOptions;
  private readonly sizes: WindowSizes;
  private readonly carried: Carried = new Map();
  /** The elements whose operations have all been dropped. */
  private readonly spent = new Numbering();
  private readonly droppedCounts: Record<string, number> = {};
  private hasDropped = false;
  /** The window no longer stands for the run. */
  private isLost = false;

  constructor(invariant: Invariant, options: CommonOptions, sizes: WindowSizes) {
    this.invariant = invariant;
    this.options = options;
    this.sizes = sizes;
  }

  judge(events: RecentEvents, isLive: boolean): Proof | undefined {
    const { values, operations, completed, firstNew } = events;
    const input = inputOf(values, operations, this.options);
    if (this.spent.size > 0) this.seekSpent(input, events);
    const { history } = values;
    const isAffordable = events.weight <= AFFORDABLE * (events.batchWeight + this.sizes.margin);
    this.needsWhole ||= this.isLost || (!operations.hasRealTime && operations.count > 0);
    if (!isLive) return undefined;
    if (this.isLost || !isAffordable) {
      // An anomaly always comes with the answer to a read, or with a write that fails.
      const mayProve = (operation: number): boolean =>
        operations.outcome[operation] !== OK ||
        this.invariant.reads.includes(values.name(history.f[operations.call[operation]!]!));
      this.needsRechecks = this.isLost || operations.gap >= 0 || completed.some(mayProve);
      return undefined;
    }
    this.needsRechecks = operations.gap >= 0;
    if (firstNew === operations.count && completed.length === 0) return undefined;
    const judgement = this.check({
      ...input,
      operations: operationsWith(operations, { gap: operations.gap < 0 ? history.length : operations.gap }),
    });
    return judgement.verdict === "invalid" ? { ...judgement, warnings: [] } : undefined;
  }

  trim(events: RecentEvents): void {
    if (!events.isDueForTrim(this.sizes.margin)) return;
    const { count, hasRealTime } = events.operations;
    const kept = new Uint8Array(count);
    if (this.isLost) return void events.trim(kept);
    const before = this.check(inputOf(events.values, events.operations, this.options));
    const mayDrop = hasRealTime && before.anomalies.length === 0 && (this.hasDropped || hasTested(before.activity));
    if (!mayDrop) return void events.trim(kept.fill(1));
    const recent = events.startOfLast(this.sizes.margin);
    for (const subject of subjectsOf(inputOf(events.values, events.operations, this.options)))
      this.choose(subject, recent, kept);
    events.trim(kept);
    this.hasDropped = true;
    const after = this.check(inputOf(events.values, events.operations, this.options));
    this.isLost = remarksOf(after) !== remarksOf(before);
    for (const [measure, all] of Object.entries(before.coverage!)) {
      this.droppedCounts[measure] = (this.droppedCounts[measure] ?? 0) + Number(all) - Number(after.coverage![measure]);
    }
  }

  finish({ values, operations }: RecentEvents): Ending | undefined {
    const judgement = this.check(inputOf(values, operations, this.options));
    if (this.isLost || judgement.verdict === "invalid") return undefined;
    const counts = Object.entries(judgement.coverage!).map(([measure, kept]): [string, Value] => {
      return [measure, Number(kept) + (this.droppedCounts[measure] ?? 0)];
    });
    const activity = this.hasDropped ? SAW_WRITE : judgement.activity;
    return { judgement: { ...judgement, coverage: Object.fromEntries(counts), activity } };
  }

  private check(input: CheckInput): Judgement {
    return judgeInvariant(this.invariant, input, this.carried);
  }

  /**
   * Marks the operations of one object that must stay. A read is judged for good once all that began before its end has
   * ended. A write is old once it precedes every read that stays.
   */
  private choose(subject: Subject, recent: number, kept: Uint8Array): void {
    const { invariant } = this;
    const { call, completion, outcome } = subject.input.operations;
    const isRead = (operation: number): boolean => invariant.reads.includes(subject.f(operation));
    let horizon = recent;
    for (const operation of subject.operations)
      if (completion[operation]! < 0) horizon = Math.min(horizon, call[operation]!);
    const isRecent = (operation: number, since: number): boolean =>
      completion[operation]! < 0 || completion[operation]! >= since;
    // The last two answers stay, and any that overlap them, so that the object has still been read.
    const answers = subject.operations.filter(
      (each) => isRead(each) && outcome[each] === OK && !isRecent(each, horizon),
    );
    for (const answer of answers.slice(-2)) horizon = Math.min(horizon, call[answer]!);
    let firstRead = horizon;
    for (const read of subject.operations)
      if (isRead(read) && isRecent(read, horizon)) firstRead = Math.min(firstRead, call[read]!);
    for (const each of subject.operations) kept[each] = Number(isRecent(each, isRead(each) ? horizon : firstRead));
    const old = subject.operations.filter((operation) => !kept[operation]);
    for (const operation of invariant.needs?.(subject, old, this.carried) ?? []) kept[operation] = 1;
    if (invariant.elementsOf) this.keepElementsWhole(subject, kept);
  }

  /** An element's operations stay or go together. */
  private keepElementsWhole(subject: Subject, kept: Uint8Array): void {
    const prints = subject.operations.map((operation) => this.printsOf(subject, operation));
    const staying = new Set<number>();
    for (let size = -1; size < staying.size; ) {
      size = staying.size;
      for (const [i, operation] of subject.operations.entries()) {
        if (prints[i]!.some((print) => staying.has(print))) kept[operation] = 1;
        if (kept[operation]) for (const print of prints[i]!) staying.add(print);
      }
    }
    for (const print of prints.flat()) if (!staying.has(print)) this.spent.add(print);
  }

  private seekSpent(input: CheckInput, { firstEvent }: RecentEvents): void {
    const { call, completion } = input.operations;
    for (const subject of subjectsOf(input)) {
      for (const operation of subject.operations) {
        if (Math.max(call[operation]!, completion[operation]!) < firstEvent) continue;
        this.isLost ||= this.printsOf(subject, operation).some((print) => this.spent.find(print) >= 0);
      }
    }
  }

  private printsOf(subject: Subject, operation: number): number[] {
    const { values } = subject.input;
    const key = subject.identity;
    return this.invariant.elementsOf!(subject, operation).map((at) => chained(key, fingerprintAt(values, at)));
  }
}

function remarksOf({ verdict, reason, warnings }: Judgement): string {
  return toJson([verdict, reason ?? "", warnings ?? []]);
}
