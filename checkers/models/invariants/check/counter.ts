/**
 * Jepsen's `counter`: a read counts every add that was acknowledged before it began, and at most
 * those attempted before it ended. Unlike Jepsen's, it takes negative adds. It does not ask whether some set of adds
 * has exactly the sum that was read, nor whether reads agree with each other.
 */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { type Integer, plus } from "../../../../histories/integers.ts";
import { NULL } from "../../../../histories/tokens.ts";
import type { Checker } from "../../../engine/model.ts";
import { counter as counterSpec } from "../../linearizable/spec/counter.ts";
import { type Carried, type Findings, type InvariantEvidence, invariantChecker } from "./invariant.ts";
import type { Subject } from "./subject.ts";

/** Sums of the positive and of the negative adds. */
interface Sums {
  readonly up: Integer;
  readonly down: Integer;
}

const NOTHING: Sums = { up: 0, down: 0 };

const bounds = invariantChecker({
  name: "counter",
  writes: ["add"],
  reads: ["read"],
  measures: ["reads"],
  judge,
  needs,
});

export const counter: Checker = {
  ...bounds,
  validate(options) {
    counterSpec(options);
    if (options.maxSteps === undefined) return;
    throw new AlibiError("usage", "--max-steps applies to a counter only with --consistency-models linearizable");
  },
};

/** The acknowledged adds are carried as their sums. One that timed out may take effect at any time. */
function needs(subject: Subject, old: readonly number[], carried: Carried): number[] {
  const adds = old.filter((operation) => subject.f(operation) === "add");
  let sums = (carried.get(subject.identity) as Sums | undefined) ?? NOTHING;
  for (const add of adds) {
    if (subject.outcome(add) === OK) sums = including(sums, subject.integerAt(add, subject.echoedAt(add)));
  }
  carried.set(subject.identity, sums);
  return adds.filter((add) => subject.outcome(add) === INFO);
}

function judge(subject: Subject, findings: Findings, carried: Carried): void {
  const { history, operations, options } = subject.input;
  const initial = (options.initial ?? 0) as Integer;
  const { call, completion, hasRealTime } = operations;
  const amountOf = (add: number): Integer => subject.integerAt(add, subject.echoedAt(add));
  let total = NOTHING;
  for (const add of subject.operations) {
    if (subject.f(add) === "add" && subject.outcome(add) !== FAIL) total = including(total, amountOf(add));
  }

  let acknowledged = (carried.get(subject.identity) as Sums | undefined) ?? NOTHING;
  let attempted = acknowledged;
  /** For each open read, the sums that were acknowledged when it began. */
  const openReads = new Map<number, Sums>();
  let reads = 0;
  for (const event of subject.events) {
    const operation = subject.operationOf[event]!;
    const outcome = subject.outcome(operation);
    if (outcome === FAIL) continue;
    if (subject.f(operation) === "add") {
      const amount = amountOf(operation);
      if (event === call[operation]) attempted = including(attempted, amount);
      if (event === completion[operation] && outcome === OK) acknowledged = including(acknowledged, amount);
      continue;
    }
    if (outcome !== OK) continue;
    if (event !== completion[operation]) {
      openReads.set(operation, acknowledged);
      continue;
    }

    reads++;
    const sure = hasRealTime ? (openReads.get(operation) ?? NOTHING) : NOTHING;
    const possible = hasRealTime ? attempted : total;
    openReads.delete(operation);
    const lower = plus(initial, plus(sure.up, possible.down));
    const upper = plus(initial, plus(possible.up, sure.down));
    const at = subject.resultAt(operation);
    const value = history.tape[at] === NULL ? 0 : subject.integerAt(operation, at);
    findings.activity.wrote ||= value !== initial;
    const tooLow = value < lower;
    // A missing add may be of any size, and of either sign.
    if ((tooLow || value > upper) && !subject.maySeeMissing(operation)) {
      findings.anomaly(tooLow ? "counter-too-low" : "counter-too-high", () =>
        outOfBounds(subject.name(operation), { value, lower, upper }, tooLow, { initial, sure, possible }),
      );
    }
  }

  findings.count("reads", reads);
  if (reads > 0 && !hasRealTime) findings.doubt("without invocations, nothing shows which reads came after which adds");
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
