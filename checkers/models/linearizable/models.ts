/** The registry's entries for the models that are checked for linearizability. */

import { plainName, type Value } from "../../../histories/history.ts";
import type { ModelEntry, SampledOperation } from "../../engine/model.ts";

/** The options that bear on every such model. */
export const KEYED_OPTIONS: ModelEntry["options"] = ["initial", "independent", "maxSteps"];

const oneOf =
  (...names: string[]) =>
  ({ f }: SampledOperation): boolean =>
    names.includes(f);

export const LINEARIZABLE_MODELS: readonly ModelEntry[] = [
  {
    name: "register",
    summary: "read and write of one value a key; linearizable",
    options: KEYED_OPTIONS,
    recognises: oneOf("read", "write"),
    takes: registerTakes,
    load: async () => (await import("./spec/register.ts")).registerChecker,
  },
  {
    name: "cas-register",
    summary: "read, write and cas [expected, new]; linearizable",
    options: KEYED_OPTIONS,
    recognises: oneOf("read", "write", "cas"),
    takes: registerTakes,
    yieldsTo: ["register"],
    load: async () => (await import("./spec/register.ts")).casRegisterChecker,
  },
  {
    name: "multi-register",
    summary: "txn of reads and writes of several registers, whose values may repeat; linearizable",
    options: KEYED_OPTIONS,
    // With --independent, the steps are the second of a pair.
    recognises: ({ f, value }) =>
      (f === "txn" || f === "") &&
      Array.isArray(value) &&
      (isAccesses(value) || (value.length === 2 && isAccesses(value[1]))),
    takes: (_, value) => isAccesses(value),
    yieldsTo: ["rw-register", "list-append"],
    load: async () => (await import("./spec/multi-register.ts")).multiRegisterChecker,
  },
  {
    name: "kv",
    summary: "get, put and append on strings; linearizable",
    options: KEYED_OPTIONS,
    recognises: oneOf("get", "put", "append"),
    takes: (f, value) => typeof value === "string" || (f === "get" && value === null),
    load: async () => (await import("./spec/kv.ts")).kvChecker,
  },
  {
    name: "mutex",
    summary: "acquire and release of a lock; linearizable",
    options: KEYED_OPTIONS,
    recognises: oneOf("acquire", "release"),
    // A lock's value is ignored, so only one with nothing beside its key is surely a pair.
    takes: (_, value) => value === null,
    load: async () => (await import("./spec/mutex.ts")).mutexChecker,
  },
  {
    name: "fifo-queue",
    aliases: ["queue"],
    summary: "enqueue and dequeue, first in, first out; linearizable",
    options: KEYED_OPTIONS,
    recognises: oneOf("enqueue", "dequeue"),
    takes: (f, value, isAnswer) => f === "enqueue" || isAnswer || value === null,
    load: async () => (await import("./spec/queue.ts")).queueChecker,
  },
];

/** A `cas` from a scalar to a list of two is far likelier to be a key and its pair. */
function registerTakes(f: string, value: Value, isAnswer: boolean): boolean {
  if (f !== "cas") return f === "write" || isAnswer || value === null;
  return Array.isArray(value) && value.length === 2 && (typeof value[0] === "object" || !Array.isArray(value[1]));
}

function isAccesses(value: Value): boolean {
  const isAccess = (step: Value): boolean =>
    Array.isArray(step) && typeof step[0] === "string" && ["read", "write", "r", "w"].includes(plainName(step[0]));
  return Array.isArray(value) && value.every(isAccess);
}
