/**
 * A sequential specification, which the search and the re-checker share. It is pure and knows nothing of either: it
 * reads one operation from its events, and says what that operation does to one state.
 */

import type { FAIL, INFO, OK, Scalar, Value } from "../../../../histories/history.ts";
import type { Values } from "../../../../histories/values.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { LinearizabilityWitness } from "./witness.ts";

/** The operation cannot have had its recorded outcome in this state. */
export const ILLEGAL: unique symbol = Symbol.for("alibi.illegal");

/** Several states may follow. Put the likeliest first. */
export class OneOf<State> {
  readonly states: readonly State[];

  constructor(states: readonly State[]) {
    this.states = states;
  }
}

export type Next<State> = State | OneOf<State> | typeof ILLEGAL;

export function statesOf<State>(next: Next<State>): readonly State[] {
  if (next === ILLEGAL) return [];
  return next instanceof OneOf ? next.states : [next];
}

/** A sequential specification. States are never changed, so large ones should share their structure. */
export interface Machine<State, Op> {
  readonly initial: State;
  /** Return `state` itself where nothing changes. */
  step(state: State, op: Op): Next<State>;
  /** A 32-bit integer, the same for equal states. It is asked for at most steps, so keep it in a large state. */
  hash(state: State): number;
  /** Exact. It is asked only of distinct objects whose hashes match. */
  equal(a: State, b: State): boolean;

  // The rest only makes the search faster. Each is a promise: a false one can cause a wrong verdict.

  /**
   * The operation changes the real object in no state. It is then taken as soon as `step` returns the same state.
   * `step` may still return another, to note what the read revealed, such as a version.
   */
  isReadOnly?(op: Op): boolean;
  /** The operation is legal in every state, and always leaves the same one, as a register's write does. */
  overwrites?(op: Op): boolean;
  /**
   * The one state that the operation leaves wherever it is legal, as a write or a whole read does; else undefined.
   * With it, a violation can be proved from the last few operations alone, starting in any state.
   */
  stateAfter?(op: Op): State | undefined;
  /** Equal for operations that `step` cannot tell apart, which the search then counts instead of permuting. */
  identify?(op: Op): string | number | undefined;
  /** Of two operations that have one, the lower goes first in every legal order, as with versions that writes report. */
  rank?(op: Op): number | undefined;
  /** What keeps the operation from being legal in the state. This alone may be a guess: it only orders the search. */
  shortfall?(state: State, op: Op): Shortfall<Op>;
}

export interface Shortfall<Op> {
  /** How much is wrong: 0 if the operation is legal. */
  readonly size: number;
  /** Whether another operation could put some of it right. */
  isMendedBy(other: Op): boolean;
  /** Whether another operation could have made some of it wrong. */
  isSpoiltBy(other: Op): boolean;
}

/** One operation as it was recorded. The object is reused: do not keep it. */
export interface Recorded {
  readonly values: Values;
  /** As `plainName` spells it. */
  readonly f: string;
  /**
   * `INFO` also stands for an operation that is still open in the prefix being checked, so one operation may be parsed
   * more than once, and with different outcomes.
   */
  readonly outcome: typeof OK | typeof FAIL | typeof INFO;
  /** The invocation, or the completion where there is none. */
  readonly call: number;
  /** -1 where the outcome is `INFO`. */
  readonly completion: number;
  /** Where the value of `call` is on the tape, without the key of `--independent`. */
  readonly argumentAt: number;
  /** The same for the completion of an `OK`; otherwise `argumentAt`. */
  readonly resultAt: number;
}

/** A parsed operation. Events are positions: `eventName` gives the numbers that reports show. */
export interface Call<Op> {
  readonly op: Op;
  /** Its number in `Operations`. */
  readonly operation: number;
  readonly outcome: Recorded["outcome"];
  readonly start: number;
  /** The completion, or -1 where the outcome is `INFO`. */
  readonly end: number;
}

/** A key's operations, in order of `start`. With `since`, only those that have no outcome, or end from that event on. */
export type Calls<Op> = (since?: number) => Iterable<Call<Op>>;

/** The event that a report names the call by. */
export function eventOf({ start, end }: Call<unknown>): number {
  return end < 0 ? start : end;
}

/** Throws a usage error for options that the model cannot take. */
export type SpecFor<State = unknown, Op = unknown> = (options: CommonOptions) => Spec<State, Op>;

export interface Spec<State, Op> extends Machine<State, Op> {
  /**
   * Reads an operation, and throws an `AlibiError` (`errorAt`, `mismatchedCompletion`) if it is malformed or its `ok`
   * does not match its invocation. It returns undefined for one that neither changes nor observes anything.
   *
   * - `OK`: it happened once between its events, with this result.
   * - `FAIL`: undefined, unless the error is an observation. Then `step` checks it as it would a read.
   * - `INFO`: the effect alone, with no result to check; undefined for a read. `step` must give every state that any
   *   outcome could have left, and may call it illegal where it would have no effect. That it may never happen, or
   *   happen late, is the engine's business.
   */
  parse(recorded: Recorded): Op | undefined;
  /** Whether the answer of an acknowledged operation tells anything of the state. That of a blind write does not. */
  observes(op: Op): boolean;
  /** Whether the operation counts as a write, where `isReadOnly` cannot tell. It bears only on what a run tested. */
  changes?(op: Op): boolean;
  /** Whether an operation with this `f` and no key is part of every key's history, as a pool snapshot is. */
  appliesToEveryKey?(f: string): boolean;

  /** A short phrase, such as `write 3` or `read → 4`. Quote users' text with `brief`. */
  describe(op: Op): string;
  /** The state for a report. Summarise a large one. */
  show(state: State): Value;
  /** Whether a state in a witness may be one that is shown so, if they differ. The checker knew later outcomes too. */
  refines?(claimed: Value, shown: Value): boolean;
  /** Why `step` is illegal here, in a few words. */
  whyIllegal?(state: State, op: Op): string;
  /** The one value that the operation needs, if only an operation that was recorded with it can give or show it. */
  neededBy?(op: Op): Scalar | undefined;
  /** Names the cause, where the model can tell it, in place of the engine's list of the operations nearby. */
  cause?(violation: Violation<State, Op>): Explanation | undefined;
  /** Replaces the engine's own account of a violation. It is called once for each key that has one. */
  explain?(violation: Violation<State, Op>): Explanation | undefined;
  /** An operation's line in the list that ends an explanation, where `describe` says too little. */
  legend?(values: Values, call: Call<Op>): string;

  /** The variant of a witness with that `detail`, if it is not its `cause`. */
  variant?(witness: LinearizabilityWitness): string;
  /**
   * Coarser models in which `stuck` may be just as impossible, best first. `states` are some of those in which it was
   * illegal. To prove a violation in the full model, the search must try every subset of the timed-out writes, which
   * is hopeless past a dozen or so. In a view of one cell, such as an omap key that was read wrongly, few of them count.
   */
  views?(stuck: Op, states: readonly State[]): Iterable<View<Op>>;
  /**
   * Decides a key without a search where it can, and otherwise returns undefined.
   * It is inference, so only a checker adds it.
   */
  decide?(initial: State, calls: Calls<Op>): Decision<Op> | undefined;
  /** The same, leaving out the observations that can keep `decide` from an answer. Only a refusal proves anything. */
  decideLoosely?(initial: State, calls: Calls<Op>): Decision<Op> | undefined;
}

/** Every order that is legal in the model must be legal in the view, once projected. The reverse need not hold. */
export interface View<Op, ViewState = unknown, ViewOp = unknown> {
  /** What the view keeps, as a phrase for the report, such as `omap key "k03"`. */
  readonly name: string;
  readonly machine: Machine<ViewState, ViewOp>;
  /** Undefined for an operation that neither changes nor observes what the view keeps. */
  project(op: Op): ViewOp | undefined;
}

export type Decision<Op> = Accepted<Op> | Refused<Op>;

export interface Accepted<Op> {
  readonly linearizable: true;
  /** With `since`, it may start later, at an operation that overwrites the state and has ended before that event. */
  order(since?: number): Call<Op>[];
  /** How much of the order the calls so far have fixed, if that may be far less than all. */
  settled?(order: readonly Call<Op>[]): number;
}

export interface Refused<Op> {
  readonly linearizable: false;
  /** A guess at the event that ends the shortest bad prefix. A wrong one costs only time. */
  readonly near: number;
  /** Decides the prefix that ends with the event `limit`, and parses only what is open there. */
  decidePrefix?(limit: number, calls: Calls<Op>): Decision<Op> | undefined;
}

/** The shortest prefix of a key's history that cannot be explained. */
export interface Violation<State, Op> {
  readonly values: Values;
  /** Undefined in a history without keys. */
  readonly key: Value | undefined;
  /** The completion that ends the prefix. */
  readonly at: number;
  /**
   * The operation that completes at `at`. If that is a `fail` that observes nothing, the others needed its effect, and
   * `op` is that effect, as parsed for `INFO`.
   */
  readonly culprit: Call<Op>;
  /** The operation that no order gets past. It is the culprit, or an earlier one that the culprit's outcome strands. */
  readonly stuck: Call<Op>;
  /** Distinct states that were possible while `stuck` was open, in which it is illegal: at most a few dozen. */
  readonly states: readonly State[];
  /** Those of the prefix, parsed anew each time. Those still open at `at` are `INFO`. */
  readonly calls: Calls<Op>;
  /** The same, less some that have nothing to do with the value that `neededBy` gives for `stuck`. */
  related(): Iterable<Call<Op>>;
  /** The related operations that failed, each with the effect that it would have had, as parsed for `INFO`. */
  failures(): Iterable<Call<Op>>;
  /**
   * One legal order of the prefix just before `at`, with the state after each operation. The first call searches the key again.
   * The culprit is in it, as `INFO`, only if another operation needed its effect.
   */
  trace(): Iterable<{ readonly call: Call<Op>; readonly state: State }>;
}

export interface Explanation {
  /** The anomaly's type. The default is `nonlinearizable`. */
  readonly type?: string;
  /** Lines of plain text. */
  readonly text: string;
  /** The positions of the events that it names, besides `at`. */
  readonly events: readonly number[];
  /** Their operations and the stuck one are a proof, whichever others took effect, so the engine seeks none. */
  readonly isProof?: boolean;
  /** The same argument as data. It becomes the `detail` of the engine's witness. */
  readonly detail?: Value;
}
