/** The work that can be sent to another thread. A task and its result are plain data. */

import type { ModelEntry } from "../checkers/model.ts";
import type { CheckOptions } from "../checkers/options.ts";
import type { Atoms } from "../histories/atoms.ts";
import { HistoryBuilder } from "../histories/builder.ts";
import { AlibiError } from "../histories/errors.ts";
import { FORMATS, type FormatName } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import type { Operations } from "../histories/operations.ts";
import { HistoryReader } from "../histories/reader.ts";
import { Values } from "../histories/values.ts";
import type { StepResult, StepTask } from "./queue/steps.ts";

export interface ReadTask {
  readonly format: FormatName;
  readonly bytes: Uint8Array;
  /** The scanner's state at the first byte. */
  readonly state: number;
  /** Atoms to intern first. Those that a piece shares with the whole keep their tokens, so joining is a plain copy. */
  readonly common: Atoms;
  /** An earlier result whose memory may be used again. */
  readonly spent: History | undefined;
}

export interface Piece {
  readonly history: History;
  readonly newlines: number;
  /** The scanner's state after the last byte. */
  readonly state: number;
}

/** Reads part of a file. It gives nothing unless that part is a run of whole, well-formed events. */
async function read({ format, bytes, state, common, spent }: ReadTask): Promise<Piece | undefined> {
  const reader = new HistoryReader(await FORMATS[format].load(), new HistoryBuilder(spent));
  reader.out.atoms.adopt(common);
  reader.scanner.state = state;
  try {
    reader.push(bytes);
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
  if (!reader.settled || reader.out.length === 0) return undefined;
  return { history: reader.out.snapshot(), newlines: reader.scanner.line - 1, state: reader.scanner.state };
}

export interface CheckTask {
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

async function checkShard(model: ModelEntry, { history, operations, options, shard }: CheckTask): Promise<unknown> {
  const { sharding } = await model.load();
  return sharding!.check({ history, values: new Values(history), operations, options, progress() {} }, shard);
}

/** A step of a check that came through the queue. */
async function step(task: StepTask): Promise<StepResult> {
  return (await import("./queue/steps.ts")).takeStep(task);
}

export const TASKS = { read, check, checkLocal, step };

export type TaskKind = keyof typeof TASKS;
export type TaskOf<Kind extends TaskKind> = Parameters<(typeof TASKS)[Kind]>[0];
export type ResultOf<Kind extends TaskKind> = Awaited<ReturnType<(typeof TASKS)[Kind]>>;
