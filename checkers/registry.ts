/** The models. Every way into Alibi takes them from here. */

import { AlibiError } from "../histories/errors.ts";
import { OK, plainName } from "../histories/history.ts";
import { brief } from "../histories/json.ts";
import { errorAt, type Operations, resultOf } from "../histories/operations.ts";
import type { Values } from "../histories/values.ts";
import { INVARIANT_MODELS } from "./invariants/entries.ts";
import { TRANSACTION_MODELS } from "./isolation/entries.ts";
import { LINEARIZABLE_MODELS } from "./linearizable/entries.ts";
import type { ModelEntry, SampledOperation } from "./model.ts";
import type { CheckOptions } from "./options.ts";
import { RADOS } from "./rados/entry.ts";

/** Where a history fits several, as one of reads alone does, the user must choose. */
export const MODELS: readonly ModelEntry[] = [
  ...TRANSACTION_MODELS,
  ...LINEARIZABLE_MODELS,
  ...INVARIANT_MODELS,
  RADOS,
];

export const SAMPLED_OPERATIONS = 200;

export function modelNamed(name: string): ModelEntry {
  const plain = plainName(name);
  const model = MODELS.find((entry) => entry.name === plain || entry.aliases?.includes(plain));
  if (model) return model;
  throw new AlibiError("usage", `there is no model ${brief(name)}; the models are ${namesOf(MODELS, ", ")}`);
}

/** The one model that the operations fit. */
export function recogniseModel(values: Values, operations: Operations): ModelEntry {
  if (operations.count === 0)
    throw new AlibiError("usage", "the history has no operations, so there is nothing to check");
  let candidates = MODELS;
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
  const best = preferred(candidates);
  if (best.length === 1) return best[0]!;
  throw new AlibiError("usage", `the operations fit ${namesOf(best, " and ")}; choose one with --model`);
}

/** Refuses a history that is plainly of another model, and names that one. Checkers find the odd bad operation. */
export function requireModelFits(model: ModelEntry, values: Values, operations: Operations): void {
  const count = Math.min(operations.count, SAMPLED_OPERATIONS);
  const samples = Array.from({ length: count }, (_, operation) => sampleOf(values, operations, operation));
  const misfit = samples.findIndex((sample) => !model.recognises(sample));
  if (misfit < 0) return;
  const others = MODELS.filter((other) => samples.every((sample) => other.recognises(sample)));
  if (others.length === 0) return;
  const message = `${describe(samples[misfit]!)} is not a ${model.name} operation; try --model ${namesOf(preferred(others), " or ")}`;
  throw errorAt(values.history, operations.call[misfit]!, "wrong-model", message);
}

function preferred(fitting: readonly ModelEntry[]): ModelEntry[] {
  return fitting.filter(({ yieldsTo }) => !fitting.some(({ name }) => yieldsTo?.includes(name)));
}

function sampleOf(values: Values, operations: Operations, operation: number): SampledOperation {
  const { f, valueAt } = values.history;
  return {
    f: values.name(f[operations.call[operation]!]!),
    value: values.decode(valueAt[resultOf(operations, operation)]!),
    ok: operations.outcome[operation] === OK,
  };
}

function describe({ f, value }: SampledOperation): string {
  return f ? `${brief(f)} with the value ${brief(value)}` : brief(value);
}

function namesOf(models: readonly ModelEntry[], separator: string): string {
  return models.map((model) => model.name).join(separator);
}

/** Whether a run in real-time order can be invalid at one length and not at a greater one. */
export function mayRecover({ model, percentile, minAcknowledged, maxRecovery }: CheckOptions): boolean {
  return Boolean(modelNamed(model!).restsOnEnding) || (percentile ?? minAcknowledged ?? maxRecovery) !== undefined;
}
