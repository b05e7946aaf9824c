/** Tells a history's model from its operations. Where it fits several, as one of reads alone does, the user must choose. */

import { AlibiError } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";
import { errorAt, type Operations, resultOf } from "../../histories/operations.ts";
import type { Values } from "../../histories/values.ts";
import { FINAL, isMarked } from "./marks.ts";
import type { ModelCore, SampledOperation } from "./model.ts";

export const SAMPLED_OPERATIONS = 200;

/** The one model that the operations fit. */
export function recogniseModel<Model extends ModelCore>(
  models: readonly Model[],
  values: Values,
  operations: Operations,
): Model {
  if (operations.count === 0)
    throw new AlibiError("usage", "the history has no operations, so there is nothing to check");
  let candidates = models;
  let settled = false;
  const seen = new Set<number>();
  for (let operation = 0; operation < operations.count && candidates.length > 1; operation++) {
    // Once one model is preferred, only a new kind of operation, such as a first cas, is worth a look.
    const f = values.history.f[operations.call[operation]!]!;
    if (settled && seen.has(f)) continue;
    seen.add(f);
    const sample = sampleOf(values, operations, operation);
    const fitting = candidates.filter((model) => model.recognises(sample));
    if (fitting.length === 0) {
      const others =
        operation === 0 ? "any model" : `the models that fit those before it (${namesOf(candidates, ", ")})`;
      const message = `${describe(sample)} is not an operation of ${others}; name one with --model`;
      throw errorAt(values.history, operations.call[operation]!, "wrong-model", message);
    }
    candidates = fitting;
    settled = operation >= SAMPLED_OPERATIONS && preferred(candidates).length === 1;
  }
  const claimants = claimantsAmong(candidates, values, operations);
  const best = preferred(claimants.length > 0 ? claimants : candidates);
  if (best.length === 1) return best[0]!;
  throw new AlibiError("usage", `the operations fit ${namesOf(best, " and ")}; choose one with --model`);
}

/** Those of the models that a read marked `final?`, near the end, points to. */
export function claimantsAmong<Model extends ModelCore>(
  models: readonly Model[],
  values: Values,
  operations: Operations,
): Model[] {
  const count = Math.min(operations.count, SAMPLED_OPERATIONS);
  const finals = Array.from({ length: count }, (_, i) => operations.count - 1 - i).filter((operation) =>
    isMarked({ values, operations }, operation, FINAL),
  );
  const samples = finals.map((operation) => sampleOf(values, operations, operation));
  return models.filter((model) => model.hasFinalReads && samples.some((sample) => model.recognises(sample)));
}

/** Refuses a history that is plainly of another model, and names that one. Checkers find the odd bad operation. */
export function requireModelFits(
  model: ModelCore,
  models: readonly ModelCore[],
  values: Values,
  operations: Operations,
): void {
  const count = Math.min(operations.count, SAMPLED_OPERATIONS);
  const samples: SampledOperation[] = [];
  // The service asks this of every batch, and a few operations mostly rule out all the other models.
  let others = models.filter((other) => other !== model);
  while (samples.length < count && others.length > 0) {
    const sample = sampleOf(values, operations, samples.length);
    samples.push(sample);
    others = others.filter((other) => other.recognises(sample));
  }
  if (others.length === 0) return;
  // The answer to an open call may yet replace an odd value.
  const mayYetFit = ({ f }: SampledOperation, operation: number): boolean =>
    operations.completion[operation]! < 0 && model.recognises({ f, value: null });
  const misfit = samples.findIndex((sample, operation) => !model.recognises(sample) && !mayYetFit(sample, operation));
  if (misfit < 0) return;
  const message = `${describe(samples[misfit]!)} is not a ${model.name} operation; try --model ${namesOf(preferred(others), " or ")}`;
  throw errorAt(values.history, operations.call[misfit]!, "wrong-model", message);
}

function preferred<Model extends ModelCore>(fitting: readonly Model[]): Model[] {
  return fitting.filter(({ yieldsTo }) => !fitting.some(({ name }) => yieldsTo?.includes(name)));
}

function sampleOf(values: Values, operations: Operations, operation: number): SampledOperation {
  const { f, valueAt } = values.history;
  return {
    f: values.name(f[operations.call[operation]!]!),
    value: values.decode(valueAt[resultOf(operations, operation)]!),
  };
}

function describe({ f, value }: SampledOperation): string {
  return f ? `${brief(f)} with the value ${brief(value)}` : brief(value);
}

function namesOf(models: readonly ModelCore[], separator: string): string {
  return models.map((model) => model.name).join(separator);
}
