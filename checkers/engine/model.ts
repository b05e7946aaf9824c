/** What the engine asks of a model, and what its checker gives back. models/model.ts has the rest of a model. */

import type { Value } from "../../histories/history.ts";
import type { NamedHistory } from "../../histories/names.ts";
import type { Activity } from "./activity.ts";
import type { Drawing } from "./drawing.ts";
import type { CheckInput } from "./input.ts";
import type { Keys } from "./keys.ts";
import type { OptionTable } from "./option-types.ts";
import type { CommonOptions } from "./options.ts";
import type { Anomaly, Report } from "./report.ts";
import type { Scene } from "./scene.ts";

/** One operation, as far as it is known, for telling which model a history belongs to. */
export interface SampledOperation {
  /** In lower case; "" if there is none. */
  readonly f: string;
  readonly value: Value;
}

export interface ModelCore {
  readonly name: string;
  /** The options that bear on this model, besides `consistencyModels` and `RUN_OPTIONS`. Any other is refused. */
  readonly options: OptionTable;
  /** Whether the operation could be one of this model's. */
  recognises(operation: SampledOperation): boolean;
  /**
   * Whether an operation with this `f` can be invoked with the value or, where there is no invocation, answer with it.
   * It tells `[key, value]` pairs from other values.
   */
  takes?(f: string, value: Value, isAnswer: boolean): boolean;
  /** Models that are chosen instead of this one where the operations fit both. */
  readonly yieldsTo?: readonly string[];
  /** A read that is marked `final?` shows that this model is meant, and not one that it yields to. */
  readonly hasFinalReads?: boolean;
  /** Each `type` that it reports, and each `type:variant`. Users keep these in signatures, so they never change. */
  readonly anomalyTypes: readonly string[];
  /** Names that are never reported, but that `--expect` takes for several types that are. */
  readonly anomalyFamilies?: { readonly names: readonly string[]; has(family: string, type: string): boolean };
  /** By `kind`, each witness that it gives. */
  readonly witnesses: { readonly [kind: string]: WitnessKind };
}

/** What can be told of an anomaly from one kind of witness. Each has a plain default, which uses only its `ops`. */
export interface WitnessKind<Witness extends object = object> {
  /** What tells bugs of one type apart, or "". It must not vary with the workload's luck. */
  variant?(witness: Witness): string;
  /** The positions of the last good observation and the first bad one. */
  window?(anomaly: Anomaly<Witness>, scene: Scene): Stretch | undefined;
  /** The failed operations whose effect might account for it. */
  suspects?(anomaly: Anomaly<Witness>, scene: Scene): number[];
  /** If it has the marks of one operation applied twice: which, by name, and what those marks are. */
  retry?(
    anomaly: Anomaly<Witness>,
    scene: Scene,
  ): { readonly ops: readonly number[]; readonly sign: string } | undefined;
  /** The keys that it touches, besides the anomaly's own. */
  keys?(witness: Witness): Value[];
  draw?(anomaly: Anomaly<Witness>): Drawing;
}

export type Stretch = readonly [from: number, to: number];

/** The anomalies of service levels are no model's, and get the defaults. */
export function kindOf({ witnesses }: ModelCore, { witness }: Anomaly): WitnessKind {
  return witnesses[(witness as { kind: string }).kind] ?? {};
}

/** Names a kind of bug, so that it is one finding however often it is seen. Nothing in it comes from the history. */
export function signatureOf(model: ModelCore, anomaly: Anomaly): string {
  return [model.name, anomaly.type, kindOf(model, anomaly).variant?.(anomaly.witness)].filter(Boolean).join(":");
}

export interface Checker {
  /** Throws a usage error for options that make no sense. It runs before a history is read. */
  validate(options: CommonOptions): void;
  check(input: CheckInput): Judgement;
  /**
   * Throws for any operation of a batch that `check` would refuse. Without it, `check` is given the batch with a gap at
   * its start, where it must read every operation and has nothing to judge.
   */
  validateBatch?(input: CheckInput): void;
  /** The orders that prove a `valid`, else undefined, as when a budget is spent. It throws if no order can prove what was asked. */
  certify?(input: CheckInput, report: Report): Certificate | undefined;
  /** Counts of its own, which need no judgement. */
  census?(): Census;
  /** Where the model was only guessed, and the history is invalid: throws if that is likelier to be a wrong guess. */
  confirmGuess?(input: CheckInput): void;
  /** The same check in parts, for threads or machines to run side by side. */
  readonly sharding?: Sharding;
}

/** Results are plain data that JSON can spell. The judgement is that of the checker's `check`, however it was split. */
export interface Sharding {
  /**
   * Only if its keys are always independent. A history that fits in memory is then worth holding for the threads.
   * It may decide some keys at once. It then leaves them out, and `decided` is their result.
   */
  keysOf?(input: CheckInput): { readonly keys: Keys; readonly decided: unknown };
  /** At most `count` shards, each its operations in ascending order. With fewer than two, the history is checked whole. */
  split(input: CheckInput, count: number): readonly Int32Array[];
  /** Checks a history of one shard's events, or else some of the keys of the whole. */
  check(input: CheckInput, keys?: Keys): unknown;
  /** The result from a history of one shard's events, given where those are in the whole. */
  relocate(result: unknown, positions: Int32Array): unknown;
  /** The results come in the order of their shards. It gives nothing if only the check of the whole can tell. */
  join(input: CheckInput, results: readonly unknown[]): Judgement | undefined;
}

export interface Census {
  /** Is given each operation once, when it has completed or the run has ended. `positions` are the events' in the run. */
  add(input: CheckInput, ended: ArrayLike<number>, positions: Int32Array): void;
  result(): Pick<Judgement, "coverage" | "warnings">;
}

/**
 * A checker's part of the report. It must not call anything an anomaly that an operation lost in a gap could explain.
 * It need not mind that a gap, or a run that tested nothing, is no pass: `buildReport` sees to that.
 */
export interface Judgement
  extends Pick<Report, "consistencyModels" | "verdict" | "anomalyTypes" | "anomalies" | "anomalyCounts" | "levels"> {
  /** What it could not decide. It is given beside anomalies too, since a run may be excused those. */
  readonly reason?: string;
  readonly warnings?: readonly string[];
  readonly coverage?: { readonly [measure: string]: Value };
  readonly activity: Activity;
}

/** That the events so far are invalid. */
export type Proof = Omit<Judgement, "activity">;

/** docs/verify.md describes the fields. */
export type Certificate = readonly {
  readonly key?: Value;
  readonly level?: string;
  readonly order: readonly number[];
  readonly snapshots?: readonly number[];
}[];

/** What the judge of one service level says. With neither an anomaly nor a doubt, the level is met. */
export interface ServiceLevelResult {
  readonly anomaly?: Anomaly;
  /** Why the history cannot tell. */
  readonly doubt?: string;
  readonly coverage?: Judgement["coverage"];
}

/** Whether the values are `[key, value]` pairs, as far as the operations have told. */
export type Shape = "pairs" | "plain" | "either";

export interface PreparedCheck<Model extends ModelCore = ModelCore>
  extends Pick<NamedHistory, "sharedIndex" | "areNamesAscending"> {
  readonly model: Model;
  readonly checker: Checker;
  readonly input: CheckInput;
  readonly shape: Shape;
  /** The operations told the model. */
  readonly isGuessed: boolean;
}
