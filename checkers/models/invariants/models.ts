/** Jepsen's workloads that have one invariant each. The flags of their options are elle-cli's. */

import { plainName, type Value } from "../../../histories/history.ts";
import { isInteger } from "../../../histories/integers.ts";
import { isRecord } from "../../../histories/json.ts";
import type { SampledOperation } from "../../engine/model.ts";
import { COUNT, SWITCH } from "../../engine/option-types.ts";
import { type CommonOptions, sharedOptions } from "../../engine/options.ts";
import { orPaired } from "../../engine/pairs.ts";
import type { Watch } from "../../engine/stream.ts";
import { builtIn } from "../linearizable/models.ts";
import { type Model, named, ONE_LEVEL } from "../model.ts";
import type { InvariantChecker } from "./check/invariant.ts";
import { BANK, COUNTER, G_SET, PN_COUNTER, SEQUENTIAL, SET } from "./simulation/store.ts";
import type { BankOptions, LongForkOptions } from "./spec/options.ts";
import { INVARIANT_WITNESSES } from "./witnesses.ts";

type Name =
  | "set"
  | "set-full"
  | "g-set"
  | "counter"
  | "pn-counter"
  | "bank"
  | "long-fork"
  | "total-queue"
  | "unique-ids"
  | "sequential";

function invariant(name: Name) {
  return {
    name,
    options: sharedOptions("independent"),
    levels: ONE_LEVEL,
    witnesses: INVARIANT_WITNESSES,
    async watcher(): Promise<Watch> {
      const { InvariantWatcher } = await import("./stream/watcher.ts");
      return (checker, options, sizes) => new InvariantWatcher((checker as InvariantChecker).invariant, options, sizes);
    },
    async verifier(source) {
      const { verifyInvariant } = await import("./verify/verifier.ts");
      return { anomaly: (claim) => verifyInvariant(source, name, claim) };
    },
    shrinker: async (input) => (await import("./shrink/shrinker.ts")).invariantShrinker(input, name),
  } satisfies Partial<Model>;
}

export const set: Model<"set"> = {
  ...invariant("set"),
  summary: "a final read holds every acknowledged add, and nothing that was not added",
  recognises: isSetOperation,
  takes: takesElements,
  anomalyTypes: ["lost-element", "unexpected-element"],
  restsOnEnding: true,
  checker: async () => (await import("./check/sets.ts")).set,
  simulation: SET,
};

export const setFull: typeof set = {
  ...set,
  ...invariant("set-full"),
  summary: "a set that is read throughout: lost, stale and never-read elements",
  options: sharedOptions("anomalies", "independent"),
  anomalyTypes: [...set.anomalyTypes, "stale-element", "duplicate-element"],
  checker: async () => (await import("./check/sets.ts")).setFull,
};

export const gSet: Model<"g-set"> = {
  ...invariant("g-set"),
  summary: "a set whose reads may lag, until those marked final?",
  recognises: isSetOperation,
  hasFinalReads: true,
  yieldsTo: ["set"],
  takes: takesElements,
  anomalyTypes: set.anomalyTypes,
  checker: async () => (await import("./check/sets.ts")).growOnlySet,
  simulation: G_SET,
};

export const broadcast: typeof gSet = {
  ...gSet,
  name: "broadcast",
  summary: "the same, where adding is called broadcast",
  recognises: (operation) => operation.f === "broadcast" || (operation.f === "read" && isSetOperation(operation)),
  yieldsTo: ["set", "g-set"],
};

const [bounds, search] = [invariant("counter"), builtIn("counter")];
const asksForLevel = ({ consistencyModels }: CommonOptions): boolean => Boolean(consistencyModels?.length);

/** It checks bounds, unless a level is asked for. That takes a search. */
export const counter: Model<"counter"> = {
  name: "counter",
  summary: "each read lies between the acknowledged and the attempted adds; or, on request, linearizable",
  options: search.options,
  levels: { ...ONE_LEVEL, implies: (names, others) => Boolean(names?.length) || !others?.length },
  recognises: orPaired(({ f, value }) => (f === "add" && isInteger(value)) || (f === "read" && isInteger(value ?? 0))),
  takes: (_, value) => isInteger(value ?? 0),
  anomalyTypes: ["counter-too-low", "counter-too-high", ...search.anomalyTypes],
  witnesses: { ...bounds.witnesses, ...search.witnesses },
  checker: async (options) => (asksForLevel(options) ? search.checker() : (await import("./check/counter.ts")).counter),
  watcher: (options) => (asksForLevel(options) ? search : bounds).watcher(),
  verifier: (source) => (asksForLevel(source.input.options) ? search : bounds).verifier(source),
  shrinker: (input) => (asksForLevel(input.options) ? search : bounds).shrinker(input),
  simulation: COUNTER,
};

export const pnCounter: Model<"pn-counter"> = {
  ...invariant("pn-counter"),
  summary: "a counter whose reads may lag, until those marked final?",
  recognises: counter.recognises,
  hasFinalReads: true,
  yieldsTo: ["counter"],
  takes: counter.takes,
  anomalyTypes: ["counter-too-low", "counter-too-high", "impossible-sum"],
  checker: async () => (await import("./check/counter.ts")).pnCounter,
  simulation: PN_COUNTER,
};

export const gCounter: typeof pnCounter = {
  ...pnCounter,
  name: "g-counter",
  summary: "the same, under Maelstrom's name for one that only grows",
  yieldsTo: ["counter", "pn-counter"],
};

export const bank: Model<"bank", BankOptions> = {
  ...invariant("bank"),
  summary: "transfers keep the total of the balances, and none is negative",
  options: {
    ...sharedOptions("independent"),
    allowNegativeBalances: { flags: "-n, --allow-negative-balances", help: "bank: allow overdrafts", type: SWITCH },
    totalAmount: {
      flags: "-o, --total-amount <amount>",
      help: "bank: the sum of the balances (default: the first read's)",
      type: COUNT,
    },
    maxTransfer: { flags: "--max-transfer <amount>", help: "bank: warn of a larger transfer", type: COUNT },
  },
  recognises: orPaired(({ f, value }) => f === "transfer" || (f === "read" && isBalances(value))),
  takes: (f, value, isAnswer) => (f === "transfer" ? isRecord(value) : isAnswer ? isBalances(value) : value === null),
  anomalyTypes: ["wrong-total", "unexpected-key", "nil-balance", "negative-value", "changed-balance"],
  restsOnEnding: true,
  checker: async () => (await import("./check/bank.ts")).bank,
  simulation: BANK,
};

export const longFork: Model<never, LongForkOptions> = {
  ...invariant("long-fork"),
  summary: "reads of keys that are written once agree on the order of the writes",
  options: {
    ...sharedOptions("independent"),
    groupSize: { flags: "-g, --group-size <count>", help: "long-fork: how many keys each read has", type: COUNT },
  },
  recognises: orPaired(({ f, value }) =>
    f === "read" ? hasOnly("r", value ?? []) : f === "write" && hasOnly("w", value),
  ),
  takes: (f, value) => (f === "read" ? hasOnly("r", value ?? []) : hasOnly("w", value)),
  anomalyTypes: ["long-fork"],
  checker: async () => (await import("./check/long-fork.ts")).longFork,
};

export const totalQueue: Model<never> = {
  ...invariant("total-queue"),
  summary: "what goes into a queue comes out, in any order",
  options: sharedOptions("anomalies", "independent"),
  recognises: named("enqueue", "dequeue", "drain"),
  takes: takesElements,
  anomalyTypes: ["lost-element", "unexpected-element", "duplicate-element"],
  restsOnEnding: true,
  checker: async () => (await import("./check/total-queue.ts")).totalQueue,
};

export const uniqueIds: Model<never> = {
  ...invariant("unique-ids"),
  summary: "no id is generated twice",
  recognises: named("generate"),
  takes: (_, value, isAnswer) => isAnswer || value === null,
  anomalyTypes: ["duplicate-id"],
  checker: async () => (await import("./check/unique-ids.ts")).uniqueIds,
};

export const sequential: Model<"sequential"> = {
  ...invariant("sequential"),
  summary: "a read that finds a later part of a key finds the earlier ones",
  options: {},
  recognises: ({ f, value }) => f === "write" || (f === "read" && (!Array.isArray(value) || Array.isArray(value[1]))),
  // Each of its operations could be a register's.
  yieldsTo: ["register"],
  anomalyTypes: ["trailing-nil"],
  checker: async () => (await import("./check/sequential.ts")).sequential,
  simulation: SEQUENTIAL,
};

function takesElements(f: string, value: Value, isAnswer: boolean): boolean {
  return (
    f === "add" ||
    f === "broadcast" ||
    f === "enqueue" ||
    value === null ||
    (isAnswer && (f === "dequeue" || Array.isArray(value)))
  );
}

function isSetOperation({ f, value }: SampledOperation): boolean {
  return f === "add" || (f === "read" && Array.isArray(value ?? []));
}

function isBalances(value: Value): boolean {
  return typeof value === "object" && Object.values(value ?? {}).every((balance) => isInteger(balance ?? 0));
}

function hasOnly(name: string, steps: Value): boolean {
  return (
    Array.isArray(steps) &&
    steps.every((step) => Array.isArray(step) && typeof step[0] === "string" && plainName(step[0]) === name)
  );
}
