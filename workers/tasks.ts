/** The work that can be sent to another thread. A task and its result are plain data. */

import type { Model } from "../checkers/models/model.ts";
import type { CheckOptions } from "../checkers/options.ts";
import type { History } from "../histories/history.ts";
import type { Operations } from "../histories/operations.ts";
import { Values } from "../histories/values.ts";
import { readPiece } from "./piece.ts";
import type { StepResult, StepTask } from "./queue/steps.ts";

interface CheckTask {
  /** A name in the registry. */
  readonly model: string;
  readonly history: History;
  readonly operations: Operations;
  readonly options: CheckOptions;
  /** One of those that the model's `Sharding` gave. */
  readonly shard: unknown;
}

async function check(task: CheckTask): Promise<unknown> {
  const { modelNamed } = await import("../checkers/registry.ts");
  return checkShard(modelNamed(task.model), task);
}

/** The same, where `model` is the URL of a user's module. It runs that code, so it must never be taken from a queue. */
async function checkLocal(task: CheckTask): Promise<unknown> {
  const { localModel } = await import("./custom-model.ts");
  return checkShard((await localModel(new URL(task.model))).entry, task);
}

async function checkShard(model: Model, { history, operations, options, shard }: CheckTask): Promise<unknown> {
  const { sharding } = await model.checker(options);
  return sharding!.check({ history, values: new Values(history), operations, options, progress() {} }, shard);
}

/** A step of a check that came through the queue. */
async function step(task: StepTask): Promise<StepResult> {
  return (await import("./queue/steps.ts")).takeStep(task);
}

export const TASKS = { read: readPiece, check, checkLocal, step };

export type TaskKind = keyof typeof TASKS;
export type TaskOf<Kind extends TaskKind> = Parameters<(typeof TASKS)[Kind]>[0];
export type ResultOf<Kind extends TaskKind> = Awaited<ReturnType<(typeof TASKS)[Kind]>>;
