/**
 * What clients went through during and after each fault, set against the calm before the first. A fault that nobody
 * noticed may have missed its target, or the system may have hidden it well; a history cannot tell which.
 */

import { FAIL, INFO, nanosBetween, OK } from "../../histories/history.ts";
import { countWhile } from "../graph/sorted.ts";
import { type FaultInterval, reportedFault } from "./faults.ts";
import type { CheckInput } from "./input.ts";
import type { FaultEffect, Outcomes } from "./report.ts";
import { strikesOf } from "./strikes.ts";

/** How many standard deviations above the calm rate a count of errors must be, to be more than chance. */
const DEVIATIONS = 3;
/** Throughput has dropped if it is this many times lower, and an operation has stalled if it is this much longer. */
const SLOWDOWN = 2;
/** With fewer successes due, a lull may be chance. */
const MIN_EXPECTED_SUCCESSES = 10;
/** A row of tallies has the stalled operations first, and then the outcomes, where `OK`, `FAIL` and `INFO` point. */
const STALLED = 0;
const ROW = 4;

/** The operations that ended between two events. `nanos` is NaN without times. */
interface Period extends Outcomes {
  readonly stalled: number;
  readonly nanos: number;
}

export function faultEffects(input: CheckInput, intervals: readonly FaultInterval[]): FaultEffect[] {
  const { history, values, operations } = input;
  const faults = strikesOf(values, operations.faults, intervals);
  if (faults.length === 0) return [];
  const last = history.length - 1;
  const marks = [0, ...operations.faults, last];
  const tallies = talliesAt(input, marks, faults[0]!.start);
  const rowOf = new Map(marks.map((event, mark) => [event, ROW * mark]));
  const between = (from: number, to: number): Period => {
    const count = (column: number): number => tallies[rowOf.get(to)! + column]! - tallies[rowOf.get(from)! + column]!;
    const nanos = nanosBetween(history, from, to);
    return { ok: count(OK), fail: count(FAIL), info: count(INFO), stalled: count(STALLED), nanos };
  };
  const calm = between(0, faults[0]!.start);
  const starts = faults.map(({ start }) => start);
  return faults.map((fault) => {
    const end = fault.end < 0 ? last : fault.end;
    const next = starts[countWhile(starts, (start) => start <= end)];
    const [during, after] = [between(fault.start, end), between(end, next ?? last)];
    // A run winds down at its end, and that is no effect of its last fault.
    const visible =
      fault.felt ?? (differs(during, calm) || differs(next === undefined ? { ...after, nanos: 0 } : after, calm));
    return { ...reportedFault(history, fault), during: outcomesOf(during), after: outcomesOf(after), visible };
  });
}

/** For each mark, a row that counts the operations that ended up to it. The first mark's row is zeros. */
function talliesAt({ operations }: CheckInput, marks: readonly number[], firstFault: number): Int32Array {
  const { count, call, completion, outcome } = operations;
  const tallies = new Int32Array(ROW * marks.length);
  /** In events, which needs no clock: a stalled operation is overtaken by many others. */
  let longestInCalm = 0;
  for (let operation = 0; operation < count && call[operation]! < firstFault; operation++) {
    const end = completion[operation]!;
    if (end < firstFault) longestInCalm = Math.max(longestInCalm, end - call[operation]!);
  }
  for (let operation = 0, next = 1; operation < count; operation++) {
    const start = call[operation]!;
    // One that never ended is counted where it began.
    const end = Math.max(start, completion[operation]!);
    while (marks[next]! < start) next++;
    const row = ROW * (end <= marks[next]! ? next : countBefore(marks, end));
    tallies[row + outcome[operation]!]!++;
    if (longestInCalm > 0 && end - start > SLOWDOWN * longestInCalm) tallies[row + STALLED]!++;
  }
  for (let at = ROW; at < tallies.length; at++) tallies[at]! += tallies[at - ROW]!;
  return tallies;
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
