/**
 * What clients went through during and after each fault, set against the calm before the first. A fault that nobody
 * noticed may have missed its target, or the system may have hidden it well; a history cannot tell which.
 */

import { HistoryBuilder } from "../../histories/builder.ts";
import { eventName, FAIL, type History, INFO, nanosBetween, OK } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";
import { Values } from "../../histories/values.ts";
import { countWhile } from "../graph/sorted.ts";
import { readNemesis, reportedFault } from "./faults.ts";
import type { CheckInput } from "./input.ts";
import type { FaultEffect, Outcomes } from "./report.ts";
import { strikesOf } from "./strikes.ts";

/** How many standard deviations above the calm rate a count of errors must be, to be more than chance. */
const DEVIATIONS = 3;
/** Throughput has dropped if it is this many times lower, and an operation has stalled if it is this much longer. */
const SLOWDOWN = 2;
/** With fewer successes due, a lull may be chance. */
const MIN_EXPECTED_SUCCESSES = 10;
/** A row has the stalled operations, then the outcomes, where `OK`, `FAIL` and `INFO` point, then the `ok` that began. */
const STALLED = 0;
const BEGUN_OK = 4;
const ROW = 5;

/** The operations that ended between two events. `nanos` is NaN without times. */
interface Period extends Outcomes {
  readonly stalled: number;
  readonly nanos: number;
}

/** Counts the operations between each two events of the nemesis, as a run goes by. */
export class FaultPeriods {
  /** The marks: the run's first event, those of the nemesis, and in the end the run's last. */
  private readonly marks = new HistoryBuilder();
  /** The positions of the events of the nemesis. */
  private readonly positions: number[] = [];
  /** For each mark, a row that counts the operations since the one before. */
  private readonly rows: number[] = new Array(2 * ROW).fill(0);
  private calmUntil = Infinity;
  /** In events, which needs no clock: a stalled operation is overtaken by many others. */
  private longestInCalm = 0;

  /** Of the events of the nemesis. */
  get count(): number {
    return this.positions.length;
  }

  /** Takes the faults among the events from `first` on. */
  mark({ history, operations }: CheckInput, first: number, positions: Int32Array): void {
    if (this.marks.length === 0 && history.length > 0) this.copy(history, [0]);
    const faults = operations.faults.slice(countBefore(operations.faults, first));
    if (faults.length === 0) return;
    this.copy(history, faults);
    for (const event of faults) {
      this.positions.push(positions[event]!);
      this.rows.push(...new Array(ROW).fill(0));
    }
    const fault = this.calmUntil === Infinity ? this.nemesis().intervals[0] : undefined;
    if (fault) this.calmUntil = this.positions[fault.start - 1]!;
  }

  /** An operation that never ended is counted where it began. */
  add({ call, completion, outcome }: Operations, ended: ArrayLike<number>, positions: Int32Array): void {
    const { rows, calmUntil, positions: faults } = this;
    let longest = this.longestInCalm;
    for (let i = 0; i < ended.length; i++) {
      const end = completion[ended[i]!]!;
      if (end < 0 || positions[end]! >= calmUntil) continue;
      longest = Math.max(longest, positions[end]! - positions[call[ended[i]!]!]!);
    }
    this.longestInCalm = longest;
    const latest = faults.at(-1) ?? -1;
    for (let i = 0; i < ended.length; i++) {
      const operation = ended[i]!;
      const start = positions[call[operation]!]!;
      const end = completion[operation]! < 0 ? start : positions[completion[operation]!]!;
      const row = ROW * (1 + (end > latest ? faults.length : countBefore(faults, end)));
      rows[row + outcome[operation]!]!++;
      if (longest > 0 && end - start > SLOWDOWN * longest) rows[row + STALLED]!++;
      if (outcome[operation] === OK)
        rows[(start > latest ? row : ROW * (1 + countBefore(faults, start))) + BEGUN_OK]!++;
    }
  }

  /** The history ends as the run does. */
  end(history: History): void {
    if (this.count > 0) this.copy(history, [history.length - 1]);
  }

  effects(): { byFault: FaultEffect[]; okAfterFaults: number } {
    const { values, events, intervals, last: lastFault } = this.nemesis();
    const { history } = values;
    const faults = strikesOf(values, events, intervals);
    const last = history.length - 1;
    const sums = [...this.rows];
    for (let at = ROW; at < sums.length; at++) sums[at]! += sums[at - ROW]!;
    const count = (from: number, to: number, column: number): number =>
      sums[ROW * to + column]! - sums[ROW * from + column]!;
    const between = (from: number, to: number): Period => {
      const [ok, fail, info, stalled] = [OK, FAIL, INFO, STALLED].map((column) => count(from, to, column));
      return { ok: ok!, fail: fail!, info: info!, stalled: stalled!, nanos: nanosBetween(history, from, to) };
    };
    const starts = faults.map(({ start }) => start);
    const calm = between(0, starts[0] ?? 0);
    const byFault = faults.map((fault) => {
      const end = fault.end < 0 ? last : fault.end;
      const next = starts[countWhile(starts, (start) => start <= end)];
      const [during, after] = [between(fault.start, end), between(end, next ?? last)];
      // A run winds down at its end, and that is no effect of its last fault.
      const visible =
        fault.felt ?? (differs(during, calm) || differs(next === undefined ? { ...after, nanos: 0 } : after, calm));
      return { ...reportedFault(history, fault), during: outcomesOf(during), after: outcomesOf(after), visible };
    });
    return { byFault, okAfterFaults: intervals.length > 0 ? count(lastFault, last, BEGUN_OK) : 0 };
  }

  private nemesis() {
    const values = new Values(this.marks.snapshot());
    const events = this.positions.map((_, i) => i + 1);
    return { values, events, ...readNemesis(values, { faults: events }) };
  }

  private copy(history: History, events: readonly number[]): void {
    const { marks } = this;
    const first = marks.length;
    marks.appendOnly(history, events);
    for (const [i, event] of events.entries()) marks.index[first + i] = eventName(history, event);
  }
}

/** Apart from its loop, where a closure would cost an allocation for each operation. */
function countBefore(events: readonly number[], event: number): number {
  return countWhile(events, (each) => each < event);
}

function differs(period: Period, calm: Period): boolean {
  const scale = (period.ok + period.fail + period.info) / Math.max(1, calm.ok + calm.fail + calm.info);
  const isRaised = (outcome: keyof Outcomes): boolean => {
    const expected = scale * calm[outcome];
    return period[outcome] > expected + DEVIATIONS * Math.sqrt(expected * (1 + scale));
  };
  const due = calm.nanos > 0 ? (calm.ok * period.nanos) / calm.nanos : 0;
  const isSlow = due >= MIN_EXPECTED_SUCCESSES && SLOWDOWN * period.ok < due;
  return isRaised("fail") || isRaised("info") || isSlow || period.stalled > 0;
}

function outcomesOf({ ok, fail, info }: Outcomes): Outcomes {
  return { ok, fail, info };
}
