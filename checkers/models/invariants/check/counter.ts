/**
 * Jepsen's `counter`: a read counts every add that was acknowledged before it began, and at most
 * those attempted before it ended. Unlike Jepsen's, it takes negative adds. It does not ask whether some set of adds
 * has exactly the sum that was read, nor whether reads agree with each other.
 *
 * In Maelstrom's `pn-counter`, a read may lag without limit unless it is marked `final?`. One that is must be such a sum.
 */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { type Integer, plus } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { NULL } from "../../../../histories/tokens.ts";
import type { Checker } from "../../../engine/model.ts";
import { counter as counterSpec } from "../../linearizable/spec/counter.ts";
import type { Findings, InvariantEvidence } from "./findings.ts";
import { type Carried, type Invariant, invariantChecker } from "./invariant.ts";
import type { Subject } from "./subject.ts";
import { SubsetSums } from "./sums.ts";

/** Sums of the positive and of the negative adds. */
interface Sums {
  readonly up: Integer;
  readonly down: Integer;
}

const NOTHING: Sums = { up: 0, down: 0 };

/** Of the acknowledged adds that were dropped. */
interface Past extends Sums {
  readonly wasSettled?: boolean;
}

function counterChecker(name: string, lags: boolean): Checker {
  const judgeWith: Invariant["judge"] = (subject, findings, carried) =>
    judge(subject, findings, pastOf(subject, carried), lags);
  return invariantChecker({ name, writes: ["add"], reads: ["read"], measures: ["reads"], judge: judgeWith, needs });
}

export const pnCounter = counterChecker("pn-counter", true);

export const counter: Checker = {
  ...counterChecker("counter", false),
  validate(options) {
    counterSpec(options);
    if (options.maxSteps === undefined) return;
    throw new AlibiError("usage", "--max-steps applies to a counter only with --consistency-models linearizable");
  },
};

function pastOf(subject: Subject, carried: Carried): Past {
  return (carried.get(subject.identity) as Past | undefined) ?? NOTHING;
}

/** The acknowledged adds are carried as their sums. One that timed out may take effect at any time. */
function needs(subject: Subject, old: readonly number[], carried: Carried): number[] {
  const past = pastOf(subject, carried);
  let { wasSettled } = past;
  let sums: Sums = past;
  for (const operation of old) {
    if (subject.outcome(operation) !== OK) continue;
    if (subject.f(operation) === "add")
      sums = including(sums, subject.integerAt(operation, subject.echoedAt(operation)));
    else wasSettled ||= subject.isFinal(operation);
  }
  carried.set(subject.identity, { ...sums, wasSettled });
  return old.filter((operation) => subject.f(operation) === "add" && subject.outcome(operation) === INFO);
}

function judge(subject: Subject, findings: Findings, past: Past, lags: boolean): void {
  const { history, operations, options } = subject.input;
  const initial = (options.initial ?? 0) as Integer;
  const { call, completion, hasRealTime } = operations;
  const amountOf = (add: number): Integer => subject.integerAt(add, subject.echoedAt(add));
  let total = NOTHING;
  for (const add of subject.operations) {
    if (subject.f(add) === "add" && subject.outcome(add) !== FAIL) total = including(total, amountOf(add));
  }

  let acknowledged: Sums = past;
  let attempted = acknowledged;
  /** For each open read, the sums that were acknowledged when it began. */
  const openReads = new Map<number, Sums>();
  /** The adds that have begun, less those that no read still to end can doubt. */
  let recent: number[] = [];
  const sums = new SubsetSums();
  let reads = 0;
  let { wasSettled } = past;
  for (const event of subject.events) {
    const operation = subject.operationOf[event]!;
    const outcome = subject.outcome(operation);
    if (outcome === FAIL) continue;
    if (subject.f(operation) === "add") {
      const amount = amountOf(operation);
      if (event === call[operation]) attempted = including(attempted, amount);
      if (event === call[operation] && lags) recent.push(operation);
      if (event === completion[operation] && outcome === OK) acknowledged = including(acknowledged, amount);
      continue;
    }
    if (outcome !== OK) continue;
    if (event !== completion[operation]) {
      openReads.set(operation, acknowledged);
      continue;
    }

    reads++;
    const isFinal = lags && subject.isFinal(operation);
    wasSettled ||= isFinal;
    const sure = hasRealTime && (isFinal || !lags) ? (openReads.get(operation) ?? NOTHING) : NOTHING;
    const possible = hasRealTime ? attempted : total;
    openReads.delete(operation);
    const lower = plus(initial, plus(sure.up, possible.down));
    const upper = plus(initial, plus(possible.up, sure.down));
    const at = subject.resultAt(operation);
    const value = history.tape[at] === NULL ? 0 : subject.integerAt(operation, at);
    findings.activity.wrote ||= value !== initial;
    const tooLow = value < lower;
    // A missing add may be of any size, and of either sign.
    if (subject.maySeeMissing(operation)) continue;
    if (tooLow || value > upper) {
      findings.anomaly(tooLow ? "counter-too-low" : "counter-too-high", () =>
        outOfBounds(subject.name(operation), { value, lower, upper }, tooLow, { initial, sure, possible }),
      );
    } else if (isFinal && hasRealTime) {
      const isSureFor = (read: number) => (add: number) => subject.outcome(add) === OK && subject.precedes(add, read);
      const [oldest = operation] = openReads.keys();
      const [isSure, isSureForAll] = [isSureFor(operation), isSureFor(Math.min(oldest, operation))];
      recent = recent.filter((add) => !isSureForAll(add));
      const uncertain = recent.filter((add) => !isSure(add));
      judgeSum(subject, findings, operation, value, plus(initial, plus(sure.up, sure.down)), uncertain, sums);
    }
  }

  findings.count("reads", reads);
  if (reads > 0 && !hasRealTime) findings.doubt("without invocations, nothing shows which reads came after which adds");
  else if (reads > 0 && lags && !wasSettled) findings.doubt("no read is marked final?, and any other may lag");
}

/** `certain` is what the adds that were acknowledged before the read began come to. */
function judgeSum(
  subject: Subject,
  findings: Findings,
  operation: number,
  value: Integer,
  certain: Integer,
  uncertain: number[],
  sums: SubsetSums,
): void {
  const endOf = (add: number): number => lastEventOf(subject.input.operations, add);
  const amounts = uncertain
    .sort((a, b) => endOf(a) - endOf(b))
    .map((add) => subject.integerAt(add, subject.echoedAt(add)));
  const fits = sums.isSumOfSome(plus(value, -certain), amounts);
  if (fits === undefined) findings.doubt("too many adds are in doubt to tell whether a final read is a sum of some");
  if (fits !== false) return;
  findings.anomaly("impossible-sum", () => {
    const read = subject.name(operation);
    const lines = [
      `The final read at event ${read} returned ${value}.`,
      `The adds that were acknowledged before it began bring the counter to ${certain}.`,
      `No choice among those that may have counted too makes up the difference: ${brief(amounts, 200)}.`,
    ];
    return { ops: [read], lines, witness: { kind: "counter-sum", read, value, certain } };
  });
}

function including({ up, down }: Sums, amount: Integer): Sums {
  return amount < 0 ? { up, down: plus(down, amount) } : { up: plus(up, amount), down };
}

function outOfBounds(
  read: number,
  range: { value: Integer; lower: Integer; upper: Integer },
  tooLow: boolean,
  { initial, sure, possible }: { initial: Integer; sure: Sums; possible: Sums },
): InvariantEvidence {
  const [surely, possibly] = ["were acknowledged before it began", "began before it ended, and did not fail,"];
  const down = tooLow ? possible.down : sure.down;
  const lines = [
    `The read at event ${read} returned ${range.value}.`,
    ...(initial === 0 ? [] : [`The counter started at ${initial}.`]),
    `The increments that ${tooLow ? surely : possibly} come to ${tooLow ? sure.up : possible.up}.`,
    ...(down < 0 ? [`The decrements that ${tooLow ? possibly : surely} come to ${down}.`] : []),
    tooLow ? `So it must be at least ${range.lower}.` : `So it can be at most ${range.upper}.`,
  ];
  return { ops: [read], lines, witness: { kind: "counter-bounds", read, ...range } };
}
