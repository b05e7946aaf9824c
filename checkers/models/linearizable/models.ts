/** The models that are checked for linearizability, and what any other that is so checked builds on. */

import { plainName, type Value } from "../../../histories/history.ts";
import type { CheckInput } from "../../engine/input.ts";
import { sharedOptions } from "../../engine/options.ts";
import { orPaired } from "../../engine/pairs.ts";
import type { Watch } from "../../engine/stream.ts";
import type { Source } from "../../verify/claims.ts";
import { type Model, named, ONE_LEVEL } from "../model.ts";
import type { LinearizableChecker } from "./check/checker.ts";
import { CAS_REGISTER } from "./simulation/store.ts";
import type { CustomModel } from "./spec/custom.ts";
import type { SpecFor } from "./spec/spec.ts";
import { NONLINEARIZABLE } from "./spec/witness.ts";
import { LINEARIZABILITY } from "./witnesses.ts";

type BuiltIn = keyof typeof import("./spec/specs.ts");

/** What follows from a specification and its checker. */
export function linearizable(
  specFor: () => Promise<SpecFor>,
  checker: () => Promise<LinearizableChecker>,
  variants: readonly string[] = [],
  name?: BuiltIn,
) {
  return {
    levels: ONE_LEVEL,
    anomalyTypes: [NONLINEARIZABLE, ...variants.map((variant) => `${NONLINEARIZABLE}:${variant}`)],
    witnesses: { linearizability: LINEARIZABILITY, "session-order": {} },
    checker,
    async watcher(): Promise<Watch> {
      const { KeyWatcher } = await import("./stream/watcher.ts");
      return (loaded, options, sizes) => new KeyWatcher(loaded as LinearizableChecker, options, sizes);
    },
    async verifier(source: Source) {
      const { linearizabilityVerifier } = await import("./verify/verifier.ts");
      return linearizabilityVerifier(source, (await specFor())(source.input.options), name);
    },
  };
}

export function builtIn(name: BuiltIn, variants?: readonly string[]) {
  const specFor = async (): Promise<SpecFor> => (await import("./spec/specs.ts"))[name];
  return {
    ...linearizable(specFor, async () => (await import("./check/checkers.ts"))[name], variants, name),
    options: sharedOptions("maxSteps", "initial", "independent"),
    async shrinker(input: CheckInput) {
      const { keyShrinker, STEPS } = await import("./shrink/shrinker.ts");
      return keyShrinker(input, STEPS[name](input.options));
    },
  };
}

const unmasker: Model["unmasker"] = async (input) => (await import("./unmask.ts")).registerUnmasker(input);

export const register: Model<never> = {
  ...builtIn("register", ["stale", "unwritten"]),
  unmasker,
  name: "register",
  summary: "read and write of one value a key; linearizable",
  recognises: named("read", "write"),
  takes: registerTakes,
};

export const casRegister: Model<"cas-register"> = {
  ...builtIn("casRegister", ["stale", "unwritten"]),
  unmasker,
  name: "cas-register",
  summary: "read, write and cas [expected, new]; linearizable",
  recognises: named("read", "write", "cas"),
  takes: registerTakes,
  yieldsTo: ["register"],
  simulation: CAS_REGISTER,
};

export const multiRegister: Model<never> = {
  ...builtIn("multiRegister"),
  name: "multi-register",
  summary: "txn of reads and writes of several registers, whose values may repeat; linearizable",
  recognises: orPaired(({ f, value }) => (f === "txn" || f === "") && isAccesses(value)),
  takes: (_, value) => isAccesses(value),
  yieldsTo: ["rw-register", "list-append"],
};

export const kv: Model<never> = {
  ...builtIn("kv"),
  name: "kv",
  summary: "get, put and append on strings; linearizable",
  recognises: named("get", "put", "append"),
  takes: (f, value) => typeof value === "string" || (f === "get" && value === null),
};

export const mutex: Model<never> = {
  ...builtIn("mutex"),
  name: "mutex",
  summary: "acquire and release of a lock; linearizable",
  recognises: named("acquire", "release"),
  // A lock's value is ignored, so only one with nothing beside its key is surely a pair.
  takes: (_, value) => value === null,
};

export const fifoQueue: Model<never> = {
  ...builtIn("fifoQueue", ["duplicate", "skipped", "unwritten"]),
  name: "fifo-queue",
  aliases: ["queue"],
  summary: "enqueue and dequeue, first in, first out; linearizable",
  recognises: named("enqueue", "dequeue"),
  takes: (f, value, isAnswer) => f === "enqueue" || isAnswer || value === null,
};

/** A user's own model. It is in no registry. */
export function customModel(custom: CustomModel): Model {
  const specFor = async (): Promise<SpecFor> => {
    const spec = (await import("./spec/custom.ts")).customSpec(custom);
    return () => spec;
  };
  return {
    ...linearizable(specFor, async () => (await import("./check/checker.ts")).linearizableChecker(await specFor())),
    name: custom.name,
    summary: "a user's own model",
    options: sharedOptions("maxSteps", "independent"),
    recognises: () => true,
    async shrinker(input) {
      const { keyShrinker, withoutIdleOperations } = await import("./shrink/shrinker.ts");
      return keyShrinker(input, [withoutIdleOperations(input, (await specFor())(input.options))]);
    },
  };
}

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
