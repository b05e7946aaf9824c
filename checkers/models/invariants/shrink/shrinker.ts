/** Shrinks the invariants' histories. The counter and the queue share their steps with the linearizable ones. */

import type { Value } from "../../../../histories/history.ts";
import { type Integer, plus } from "../../../../histories/integers.ts";
import { isRecord } from "../../../../histories/json.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { addTo } from "../../../graph/groups.ts";
import { fieldOf, idOf, listOf, type Op, stepsOf } from "../../../shrink/op.ts";
import { type Shrinker, seedsOnKey } from "../../../shrink/shrinker.ts";
import { dropping, droppingUnneeded, type ShrinkStep, withoutObservers } from "../../../shrink/step.ts";
import { queueSteps, withoutElements } from "../../linearizable/shrink/collections.ts";
import { counterSteps } from "../../linearizable/shrink/totals.ts";
import { accountOf } from "../spec/witness.ts";

/** Each read is judged alone, against the first whole one and the first transfer that names each account. */
const BANK_STEPS: readonly ShrinkStep[] = [
  (ops) => {
    const balancesOf = ({ result }: Op): [string, Value][] =>
      Object.entries(isRecord(result) ? result : listOf(result));
    const isWhole = (read: Op): boolean =>
      balancesOf(read).length > 0 && balancesOf(read).every(([, balance]) => balance !== null);
    const reads = ops.filter(({ f, outcome }) => f === "read" && outcome === "ok");
    const baseline = reads.toSorted((a, b) => a.completion!.at - b.completion!.at).find(isWhole) ?? reads[0];
    const firsts = [baseline, reads.find(isWhole), reads[0]];
    const known = new Set(baseline && balancesOf(baseline).map(([account]) => account));
    const namesNewAccount = (accounts: Set<string>, { argument }: Op): boolean => {
      const { size } = accounts;
      for (const side of ["from", "to"]) {
        accounts.add(accountOf(fieldOf(argument, side) ?? null));
      }
      return accounts.size > size;
    };
    const totalOf = (read: Op): Integer =>
      balancesOf(read).reduce<Integer>((sum, [, n]) => plus(sum, (n ?? 0) as Integer), 0);
    // Only a read with the right total is asked what changed its balances.
    const explains = reads.some((read) => read !== baseline && totalOf(read) === totalOf(baseline!));
    const moved = new Set<string>();
    const isNeeded = (op: Op): boolean => {
      const [isNew, isFirst] = [namesNewAccount(known, op), op.outcome !== "fail" && namesNewAccount(moved, op)];
      return isNew || (explains && isFirst);
    };
    return dropping(ops, (op) => (op.f === "read" ? !firsts.includes(op) : !isNeeded(op)));
  },
];

/** A fork is between two reads, whatever else there is. The writes that they saw stay, for the reader's sake. */
const LONG_FORK_STEPS: readonly ShrinkStep[] = [
  (ops) => {
    const writers = new Map<string, Op[]>();
    for (const op of ops) {
      if (op.f === "write") for (const step of listOf(op.argument)) addTo(writers, idOf(listOf(step).slice(1)), op);
    }
    return droppingUnneeded(ops, (op) =>
      op.f === "read" ? stepsOf(op).flatMap((step) => writers.get(idOf(step.slice(1))) ?? []) : [],
    );
  },
];

/** Ids that all differ still do when some are left out, and each read of `sequential` is judged alone. */
const ANY_CAN_GO: readonly ShrinkStep[] = [(ops) => dropping(ops, () => true)];

/** Any read can go but the last to begin and the last to end. Without those, a stale read would pass for a loss. */
const withoutReads: ShrinkStep = (ops) => {
  const reads = ops.filter(({ f, outcome }) => f === "read" && outcome === "ok");
  const last = (position: (op: Op) => number): Op | undefined =>
    reads.reduce<Op | undefined>((a, b) => (a && position(a) > position(b) ? a : b), undefined);
  const finals = [last(({ from }) => from), last(({ completion }) => completion!.at), reads.at(-1)];
  return dropping(ops, (op) => (op.f === "read" ? !finals.includes(op) : op.outcome === "fail"));
};

const SET_STEPS: readonly ShrinkStep[] = [withoutReads, withoutElements([])];

const STEPS = {
  set: SET_STEPS,
  "set-full": SET_STEPS,
  "g-set": [withoutObservers, withoutElements([])],
  counter: counterSteps(false),
  "pn-counter": counterSteps(true),
  sequential: ANY_CAN_GO,
  bank: BANK_STEPS,
  "long-fork": LONG_FORK_STEPS,
  "total-queue": queueSteps([]),
  "unique-ids": ANY_CAN_GO,
};
/** The fields of a witness that say what it is about. */
const SUBJECTS = ["kind", "read", "element", "account", "id", "emptied", "keys"];

export function invariantShrinker(input: CheckInput, name: keyof typeof STEPS): Shrinker {
  const subjectOf = ({ key, witness }: Anomaly): string =>
    idOf([key ?? null, ...SUBJECTS.map((field) => fieldOf(witness as Value, field) ?? null)]);
  return {
    steps: STEPS[name],
    seeds: (anomaly) => seedsOnKey(input, anomaly),
    sameReason: (original, found) => subjectOf(original) === subjectOf(found),
    suspects: ({ witness }) => ("element" in witness ? [idOf(witness.element as Value)] : []),
  };
}
