/**
 * A check in steps that different machines can take. Each has the same history, and splitting is deterministic, so a
 * shard is named by its number and never has to travel.
 */

import { prepareCheck } from "../../checkers/check.ts";
import { buildReport } from "../../checkers/engine/check.ts";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError } from "../../histories/errors.ts";
import type { History } from "../../histories/history.ts";
import { type Failure, failureOf } from "../calls.ts";
import { MIN_SHARDED_OPERATIONS } from "../check.ts";

export type Step =
  /** Checks the whole history, or else says how many shards it has. */
  | { readonly kind: "start"; readonly maxShards: number }
  | { readonly kind: "shard"; readonly maxShards: number; readonly shard: number }
  | { readonly kind: "join"; readonly results: readonly unknown[] };

export interface StepTask {
  readonly history: History;
  readonly options: CheckOptions;
  readonly step: Step;
}

/** It has the one field that its step gives. */
export interface StepResult {
  readonly report?: Report;
  readonly shards?: number;
  readonly ofShard?: unknown;
  /** The history or the options are at fault, so every worker would say the same. */
  readonly failure?: Failure;
}

export async function takeStep({ history, options, step }: StepTask): Promise<StepResult> {
  try {
    const prepared = await prepareCheck(history, options);
    const { checker, input } = prepared;
    const { sharding } = checker;
    if (step.kind === "join") return { report: buildReport(prepared, sharding!.join(input, step.results)) };
    const shards =
      input.operations.count < MIN_SHARDED_OPERATIONS ? [] : (sharding?.split(input, step.maxShards) ?? []);
    if (step.kind === "shard") return { ofShard: sharding!.check(input, shards[step.shard]) };
    return shards.length > 1 ? { shards: shards.length } : { report: buildReport(prepared, checker.check(input)) };
  } catch (error) {
    if (error instanceof AlibiError) return { failure: failureOf(error) };
    throw error;
  }
}
