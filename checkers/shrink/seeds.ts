/** For each model, where shrinking starts and which steps it may take. */

import { eventName, type Value } from "../../histories/history.ts";
import type { PreparedCheck } from "../check.ts";
import { keyValue, membersOf, splitByKey } from "../engine/keys.ts";
import type { Anomaly } from "../engine/report.ts";
import {
  BANK_STEPS,
  counterSteps,
  LONG_FORK_STEPS,
  MUTEX_STEPS,
  UNIQUE_ID_STEPS,
} from "../models/invariants/shrink/steps.ts";
import type { LinearizableChecker } from "../models/linearizable/check/checker.ts";
import { queueSteps, SET_STEPS } from "../models/linearizable/shrink/collections.ts";
import { kvSteps, MULTI_REGISTER_STEPS, REGISTER_STEPS } from "../models/linearizable/shrink/registers.ts";
import { CallReader } from "../models/linearizable/spec/key-history.ts";
import { RADOS_STEPS } from "../models/rados/shrink/shrinker.ts";
import { transactionSeeds, transactionSteps } from "../models/transactions/shrink/shrinker.ts";
import { MODELS } from "../registry.ts";
import { gapOf, idOf, listOf, type Op, opAt, type Placed } from "./op.ts";
import { dropping, type Step } from "./step.ts";

export interface Seed {
  readonly ops: readonly Op[];
  readonly gap: readonly Placed[];
}

const DATA_TYPES = new Map([
  ["list-append", "list"],
  ["rw-register", "register"],
] as const) as ReadonlyMap<string, "list" | "register">;

/** Sound parts of the history, smallest first. Shrinking starts from the first that shows the violation. */
export function* seedsOf(prepared: PreparedCheck, anomaly: Anomaly): Generator<Seed> {
  const { model, input } = prepared;
  const dataType = MODELS.includes(model) ? DATA_TYPES.get(model.name) : undefined;
  if (dataType) {
    for (const ops of transactionSeeds(input, dataType, anomaly)) yield { ops, gap: gapOf(input) };
    return;
  }
  // Each key is judged alone. And a legal order, cut at some moment, is a legal order of the history until then.
  const { history, operations } = input;
  const members = operationsOn(prepared, anomaly.key);
  const ends = members.map((id) => operations.completion[id]!);
  const at = ends.find((end) => end >= 0 && eventName(history, end) === anomaly.at);
  for (const limit of at === undefined ? [Infinity] : [at, Infinity]) {
    const begun = members.filter((id) => operations.call[id]! <= limit);
    yield { ops: begun.map((id) => opAt(input, id, limit)), gap: gapOf(input, limit) };
  }
}

function operationsOn({ checker, input }: PreparedCheck, key: Value | undefined): number[] {
  const model = (checker as Partial<LinearizableChecker>).modelFor?.(input);
  const keys = splitByKey(input.values, input.operations, {
    independent: input.options.independent ?? false,
    appliesToEveryKey: (f) => model?.appliesToEveryKey?.(f) ?? false,
  });
  const places = [...keys.keyAt.keys()].filter((i) => idOf(keyValue(input.values, keys.keyAt[i]!)) === idOf(key));
  return [...new Set(places.flatMap((place) => [...membersOf(keys, place)]))].sort((a, b) => a - b);
}

export function stepsFor(prepared: PreparedCheck): readonly Step[] {
  const { model, input } = prepared;
  const { initial, consistencyModels = [] } = input.options;
  switch (MODELS.includes(model) ? model.name : "") {
    case "list-append":
    case "rw-register":
      return transactionSteps(DATA_TYPES.get(model.name)!);
    case "register":
    case "cas-register":
      return REGISTER_STEPS;
    case "multi-register":
      return MULTI_REGISTER_STEPS;
    case "kv":
      return kvSteps((initial ?? "") as string);
    case "mutex":
      return MUTEX_STEPS;
    case "fifo-queue":
    case "total-queue":
      return queueSteps(listOf(initial));
    case "set":
    case "set-full":
      return SET_STEPS;
    case "counter":
      return counterSteps(consistencyModels.length > 0);
    case "bank":
      return BANK_STEPS;
    case "long-fork":
      return LONG_FORK_STEPS;
    case "unique-ids":
      return UNIQUE_ID_STEPS;
    case "rados":
      return RADOS_STEPS;
    default:
      return [withoutIdleOperations(prepared)];
  }
}

/** All that is known of a user's own model is which operations it ignores, and which it says change nothing. */
function withoutIdleOperations({ checker, input }: PreparedCheck): Step {
  const model = (checker as LinearizableChecker).modelFor(input);
  const reader = new CallReader(model, input.values, input.operations, input.options.independent ?? false);
  return (ops) =>
    dropping(ops, ({ id, invocation, completion }) => {
      const call = reader.read(id, (completion ?? invocation)!.at);
      return !call || (model.isReadOnly?.(call.op) ?? false);
    });
}
