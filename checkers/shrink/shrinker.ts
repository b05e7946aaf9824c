/** What a model gives the shrinker, and where shrinking starts if its keys are independent. */

import { eventName } from "../../histories/history.ts";
import type { CheckInput } from "../engine/input.ts";
import { eachKey, type KeyRule, splitByKey } from "../engine/keys.ts";
import type { Anomaly } from "../engine/report.ts";
import { gapOf, idOf, type Op, opAt, type Placed } from "./op.ts";
import type { Part, ShrinkStep } from "./step.ts";

export interface Shrinker {
  readonly steps: readonly ShrinkStep[];
  /** Sound parts of the history, smallest first. Shrinking starts from the first that shows the violation. */
  seeds(anomaly: Anomaly): Iterable<Seed>;
  /** Whether an anomaly of a smaller history, of the same type, is the original. Sound steps only make it real. */
  sameReason(original: Anomaly, found: Anomaly): boolean;
  /** The parts that the anomaly names, besides its operations. Keeping just those is tried first. */
  suspects?(anomaly: Anomaly): readonly Part[];
  /** Whether it is plain, with no try, that these operations show the anomaly and no part of them does. */
  isLeast?(ops: readonly Op[], anomaly: Anomaly): boolean;
}

export interface Seed {
  readonly ops: readonly Op[];
  readonly gap: readonly Placed[];
}

/** Each key is judged alone. And a legal order, cut at some moment, is a legal order of the history until then. */
export function* seedsOnKey(
  input: CheckInput,
  anomaly: Anomaly,
  appliesToEveryKey?: KeyRule["appliesToEveryKey"],
): Generator<Seed> {
  const { history, values, operations } = input;
  const keys = [...eachKey(values, splitByKey(input, appliesToEveryKey))].filter(
    ({ key }) => idOf(key) === idOf(anomaly.key),
  );
  const members = [...new Set(keys.flatMap((key) => [...key.members]))].sort((a, b) => a - b);
  const ends = members.map((id) => operations.completion[id]!);
  const at = ends.find((end) => end >= 0 && eventName(history, end) === anomaly.at);
  for (const limit of at === undefined ? [Infinity] : [at, Infinity]) {
    const begun = members.filter((id) => operations.call[id]! <= limit);
    yield { ops: begun.map((id) => opAt(input, id, limit)), gap: gapOf(input, limit) };
  }
}
