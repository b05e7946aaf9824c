/**
 * A check in steps that different threads or machines can take. Each has the same history, and splitting is
 * deterministic, so a shard is named by its number and never has to travel through a queue.
 */

import { setImmediate as nextTurn } from "node:timers/promises";
import { buildReport } from "../checkers/engine/check.ts";
import type { PreparedCheck } from "../checkers/engine/model.ts";
import type { Report } from "../checkers/engine/report.ts";

export type CheckStep =
  /** Checks the whole history, or else says how many shards it has. */
  | { readonly kind: "start"; readonly maxShards: number }
  | { readonly kind: "shard"; readonly maxShards: number; readonly shard: number }
  | { readonly kind: "join"; readonly results: readonly unknown[] };

/** It has the one field that its step gives. */
export interface StepResult {
  readonly report?: Report;
  readonly shards?: number;
  readonly ofShard?: unknown;
}

/** A smaller history is checked before a thread has started and warmed up. */
export const MIN_SHARDED_OPERATIONS = 50_000;

/** Drives a check. `take` chooses where each step is taken. */
export async function checkInSteps(maxShards: number, take: (step: CheckStep) => Promise<StepResult>): Promise<Report> {
  const { report, shards = 0 } = await take({ kind: "start", maxShards });
  if (report) return report;
  const parts: Promise<StepResult>[] = [];
  for (let shard = 0; shard < shards; shard++) {
    // Results come in meanwhile, which tells `take` who is free.
    await nextTurn();
    const part = take({ kind: "shard", maxShards, shard });
    // A failure is thrown below, once every shard is under way.
    part.catch(() => {});
    parts.push(part);
  }
  const results = (await Promise.all(parts)).map(({ ofShard }) => ofShard);
  return (await take({ kind: "join", results })).report!;
}

/** Takes the steps of one check on this thread. */
export class Steps {
  /** Empty until a step has split the history. */
  shards: readonly unknown[] = [];
  private readonly prepared: PreparedCheck;

  constructor(prepared: PreparedCheck) {
    this.prepared = prepared;
  }

  take(step: CheckStep): StepResult {
    const { prepared } = this;
    const { checker, input } = prepared;
    const { sharding } = checker;
    if (step.kind === "join") return { report: buildReport(prepared, sharding!.join(input, step.results)) };
    if (!sharding || step.maxShards === 1 || input.operations.count < MIN_SHARDED_OPERATIONS) {
      return { report: buildReport(prepared, checker.check(input)) };
    }
    if (this.shards.length === 0) this.shards = sharding.split(input, step.maxShards);
    if (step.kind === "shard") return { ofShard: sharding.check({ ...input, progress() {} }, this.shards[step.shard]) };
    if (this.shards.length > 1) return { shards: this.shards.length };
    return this.take({ kind: "join", results: this.shards.map((shard) => sharding.check(input, shard)) });
  }
}
