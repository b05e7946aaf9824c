/** What the linearizable models' shrinkers share, and the steps of each. */

import type { CheckInput } from "../../../engine/input.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { idOf, listOf } from "../../../shrink/op.ts";
import { type Shrinker, seedsOnKey } from "../../../shrink/shrinker.ts";
import { dropping, type ShrinkStep } from "../../../shrink/step.ts";
import { CallReader } from "../spec/key-history.ts";
import type { Spec } from "../spec/spec.ts";
import { causeOf, type LinearizabilityWitness } from "../spec/witness.ts";
import { queueSteps } from "./collections.ts";
import { kvSteps, MULTI_REGISTER_STEPS, REGISTER_STEPS } from "./registers.ts";
import { counterSteps, mutexSteps } from "./totals.ts";

export const STEPS = {
  register: () => REGISTER_STEPS,
  casRegister: () => REGISTER_STEPS,
  multiRegister: () => MULTI_REGISTER_STEPS,
  kv: ({ initial = "" }) => kvSteps(initial as string),
  mutex: ({ initial }) => mutexSteps(initial === "held"),
  fifoQueue: ({ initial }) => queueSteps(listOf(initial)),
  counter: () => counterSteps(true),
} satisfies Record<string, (options: CommonOptions) => readonly ShrinkStep[]>;

export function keyShrinker(input: CheckInput, steps: readonly ShrinkStep[]): Shrinker {
  return { steps, seeds: (anomaly) => seedsOnKey(input, anomaly), sameReason: sameImpasse(sameCause) };
}

/** The same operation must be stuck on the same key, and `sameDetail` must hold too. */
export function sameImpasse(
  sameDetail: (was: LinearizabilityWitness, is: LinearizabilityWitness) => boolean,
): Shrinker["sameReason"] {
  return (original, found) => {
    if (idOf(found.key) !== idOf(original.key)) return false;
    const [was, is] = [original.witness, found.witness] as [LinearizabilityWitness, LinearizabilityWitness];
    if (was.kind !== "linearizability") return true;
    return (!was.shortest || (is.at === was.at && is.stuck === was.stuck)) && sameDetail(was, is);
  };
}

/** With less going on, a cause may become plain. It must not become that nothing wrote the value. */
function sameCause(was: LinearizabilityWitness, is: LinearizabilityWitness): boolean {
  return causeOf(was) ? causeOf(is) === causeOf(was) : causeOf(is) !== "unwritten";
}

/** All that is known of a user's own model is which operations it ignores, and which it says change nothing. */
export function withoutIdleOperations(input: CheckInput, model: Spec<unknown, unknown>): ShrinkStep {
  const reader = new CallReader(model, input.values, input.operations, input.options.independent);
  return (ops) =>
    dropping(ops, ({ id, invocation, completion }) => {
      const call = reader.read(id, (completion ?? invocation)!.at);
      return !call || (model.isReadOnly?.(call.op) ?? false);
    });
}
