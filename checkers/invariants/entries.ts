/** The invariants, as the registry sees them. */

import { plainName, type Value } from "../../histories/history.ts";
import { KEYED_OPTIONS } from "../linearizable/entries.ts";
import type { ModelEntry, SampledOperation } from "../model.ts";

const isInteger = (value: Value): boolean => typeof value === "bigint" || Number.isInteger(value);

export const INVARIANT_MODELS: readonly ModelEntry[] = [
  {
    name: "set",
    summary: "a final read holds every acknowledged add, and nothing that was not added",
    options: ["independent"],
    recognises: isSetOperation,
    takes: takesElements,
    restsOnEnding: true,
    load: async () => (await import("./sets.ts")).set,
  },
  {
    name: "set-full",
    summary: "a set that is read throughout: lost, stale and never-read elements",
    options: ["independent", "anomalies"],
    recognises: isSetOperation,
    takes: takesElements,
    restsOnEnding: true,
    load: async () => (await import("./sets.ts")).setFull,
  },
  {
    name: "counter",
    summary: "each read lies between the acknowledged and the attempted adds; or, on request, linearizable",
    options: KEYED_OPTIONS,
    recognises: orPair(({ f, value }) => (f === "add" && isInteger(value)) || (f === "read" && isInteger(value ?? 0))),
    takes: (_, value) => isInteger(value ?? 0),
    load: async () => (await import("./counter.ts")).counter,
  },
  {
    name: "bank",
    summary: "transfers keep the total of the balances, and none is negative",
    options: ["independent", "allowNegativeBalances", "totalAmount", "maxTransfer"],
    recognises: orPair(({ f, value }) => f === "transfer" || (f === "read" && isBalances(value))),
    takes: (f, value, isAnswer) =>
      f === "transfer"
        ? typeof value === "object" && !Array.isArray(value ?? [])
        : isAnswer
          ? isBalances(value)
          : value === null,
    restsOnEnding: true,
    load: async () => (await import("./bank.ts")).bank,
  },
  {
    name: "long-fork",
    summary: "reads of keys that are written once agree on the order of the writes",
    options: ["independent", "groupSize"],
    recognises: orPair(({ f, value }) =>
      f === "read" ? hasOnly("r", value ?? []) : f === "write" && hasOnly("w", value),
    ),
    takes: (f, value) => (f === "read" ? hasOnly("r", value ?? []) : hasOnly("w", value)),
    load: async () => (await import("./long-fork.ts")).longFork,
  },
  {
    name: "total-queue",
    summary: "what goes into a queue comes out, in any order",
    options: ["independent", "anomalies"],
    recognises: ({ f }) => f === "enqueue" || f === "dequeue" || f === "drain",
    takes: takesElements,
    restsOnEnding: true,
    load: async () => (await import("./total-queue.ts")).totalQueue,
  },
  {
    name: "unique-ids",
    summary: "no id is generated twice",
    options: ["independent"],
    recognises: ({ f }) => f === "generate",
    takes: (_, value, isAnswer) => isAnswer || value === null,
    load: async () => (await import("./unique-ids.ts")).uniqueIds,
  },
];

/** With `--independent`, the value is the second of a pair. */
function orPair(recognises: ModelEntry["recognises"]): ModelEntry["recognises"] {
  return (operation) => {
    const { value } = operation;
    return (
      recognises(operation) ||
      (Array.isArray(value) && value.length === 2 && recognises({ ...operation, value: value[1] }))
    );
  };
}

function takesElements(f: string, value: Value, isAnswer: boolean): boolean {
  return f === "add" || f === "enqueue" || value === null || (isAnswer && (f === "dequeue" || Array.isArray(value)));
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
