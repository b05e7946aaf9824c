/** What the registry knows of a model, and what its checker is given and gives back. */

import type { History, Value } from "../histories/history.ts";
import type { Operations } from "../histories/operations.ts";
import type { Values } from "../histories/values.ts";
import type { Activity } from "./activity.ts";
import type { CheckOptions } from "./options.ts";
import type { Report } from "./report.ts";

/** One operation, as far as it is known, for telling which model a history belongs to. */
export interface SampledOperation {
  /** In lower case; "" if there is none. */
  readonly f: string;
  readonly value: Value;
  readonly ok: boolean;
}

export interface ModelEntry {
  readonly name: string;
  readonly aliases?: readonly string[];
  /** One line for `--help`. */
  readonly summary: string;
  /** The options that bear on this model, besides `consistencyModels`. Any other is refused. */
  readonly options: readonly (keyof CheckOptions)[];
  /** Whether the operation could be one of this model's. */
  recognises(operation: SampledOperation): boolean;
  /**
   * Whether an operation with this `f` can be invoked with the value or, where there is no invocation, answer with it.
   * It tells `[key, value]` pairs from other values.
   */
  takes?(f: string, value: Value, isAnswer: boolean): boolean;
  /** Some anomalies rest on what never happens, so a run in real-time order may be invalid only until it goes on. */
  readonly restsOnEnding?: boolean;
  /** Models that are chosen instead of this one where the operations fit both. */
  readonly yieldsTo?: readonly string[];
  /** Loads the checker, which start-up should not pay for. */
  load(): Promise<Checker>;
}

export interface Checker {
  /** Throws a usage error for options that make no sense. It runs before a history is read. */
  validate(options: CheckOptions): void;
  check(input: CheckInput): Judgement;
  /** How many writes there were, and how many a read bore out, where the judgement's own coverage does not say. */
  readBack?(input: CheckInput, own: NonNullable<Judgement["coverage"]>): { writes: Value; writesRead: Value };
  /** Where the model was only guessed, and the history is invalid: throws if that is likelier to be a wrong guess. */
  confirmGuess?(input: CheckInput): void;
  /** The same check in parts, for a pool to run side by side. */
  readonly sharding?: Sharding;
}

/** Shards and their results are plain data. The judgement is that of `check`, however the work was split. */
export interface Sharding {
  /** At most `count` shards. */
  split(input: CheckInput, count: number): readonly unknown[];
  check(input: CheckInput, shard: unknown): unknown;
  /** The results come in the order of their shards. */
  join(input: CheckInput, results: readonly unknown[]): Judgement;
}

export interface CheckInput {
  readonly history: History;
  readonly values: Values;
  readonly operations: Operations;
  readonly options: CheckOptions;
  /** Names the stage that is starting. It has no effect on the result. */
  readonly progress: (stage: string) => void;
}

/**
 * A checker's part of the report. It must not call anything an anomaly that an operation lost in a gap could explain.
 * It need not mind that a gap, or a run that tested nothing, is no pass: `buildReport` sees to that.
 */
export interface Judgement
  extends Pick<
    Report,
    "consistencyModels" | "verdict" | "reason" | "anomalyTypes" | "anomalies" | "anomalyCounts" | "levels"
  > {
  readonly warnings?: readonly string[];
  readonly coverage?: { readonly [measure: string]: Value };
  readonly activity: Activity;
}
