/** One object of a history, such as the set under one key, as an invariant reads it. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { fingerprintAt } from "../../../../histories/fingerprints.ts";
import { eventName, FAIL, INFO, OK, type Value } from "../../../../histories/history.ts";
import { type Integer, isInteger } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import {
  errorAt,
  lastEventOf,
  mismatchedCompletion,
  ownersOf,
  resultOf,
  spansGap,
  startOf,
} from "../../../../histories/operations.ts";
import { isList, isScalar, NULL } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { type CheckInput, operationName } from "../../../engine/input.ts";
import { keyValue, numberKeys } from "../../../engine/keys.ts";
import { FINAL, isMarked } from "../../../engine/marks.ts";
import { unpairedAt } from "../../../engine/pairs.ts";
import { groupBy, membersOf } from "../../../graph/groups.ts";
import { canonicalName } from "../spec/witness.ts";

/** The objects of a history, in the order of their first operations. */
export function* subjectsOf(input: CheckInput): Generator<Subject> {
  const { history, operations } = input;
  const { keyAt, keyOf } = numberKeys(input);
  const operationOf = ownersOf(operations, history.length);
  const events = groupBy(
    operationOf.map((operation) => (operation < 0 ? -1 : keyOf[operation]!)),
    keyAt.length,
  );
  for (const [key, at] of keyAt.entries()) yield new Subject(input, at, membersOf(events, key), operationOf);
}

export class Subject {
  readonly input: CheckInput;
  /** Undefined if its operations have no key. */
  readonly key: Value | undefined;
  /** Its events, in the order of the history. */
  readonly events: Int32Array;
  /** By event. */
  readonly operationOf: Int32Array;
  /** Its operations, in the order of their last events. */
  readonly operations: number[] = [];
  private readonly keyAt: number;

  constructor(input: CheckInput, keyAt: number, events: Int32Array, operationOf: Int32Array) {
    this.input = input;
    this.key = keyValue(input.values, keyAt);
    this.keyAt = keyAt;
    this.events = events;
    this.operationOf = operationOf;
    for (const event of events) {
      const operation = operationOf[event]!;
      if (event === lastEventOf(input.operations, operation)) this.operations.push(operation);
    }
  }

  /** It is the same in every window of a run. */
  get identity(): number {
    return fingerprintAt(this.input.values, this.keyAt);
  }

  f(operation: number): string {
    return canonicalName(operationName(this.input, operation));
  }

  isFinal(operation: number): boolean {
    return isMarked(this.input, operation, FINAL);
  }

  /** A `fail` across a gap may be that of a retry, after a success that is missing. */
  outcome(operation: number): number {
    const { operations } = this.input;
    const outcome = operations.outcome[operation]!;
    return outcome === FAIL && spansGap(operations, operation) ? INFO : outcome;
  }

  /** Those with this `f` that ended in `ok`, in that order. */
  acknowledged(f: string): number[] {
    return this.operations.filter((operation) => this.outcome(operation) === OK && this.f(operation) === f);
  }

  /** The number by which a report names the operation. */
  name(operation: number): number {
    return eventName(this.input.history, lastEventOf(this.input.operations, operation));
  }

  start(operation: number): number {
    return startOf(this.input.history, this.input.operations, operation);
  }

  /** Whether `earlier` is known to have ended before `later` began. Without real time, only a session shows that. */
  precedes(earlier: number, later: number): boolean {
    const { completion, hasRealTime, session } = this.input.operations;
    if (!hasRealTime) return session[earlier] === session[later] && earlier < later;
    return completion[earlier]! >= 0 && completion[earlier]! < this.start(later);
  }

  /** Whether an operation that is missing from the history could have taken effect before this one ended. */
  maySeeMissing(operation: number): boolean {
    const { gap, hasRealTime, completion } = this.input.operations;
    return gap >= 0 && (!hasRealTime || completion[operation]! > gap);
  }

  /** Where the event's value is on the tape, without the key of `--independent`. */
  valueAt(event: number): number {
    return unpairedAt(this.input.history, event, this.input.options.independent);
  }

  /** Where the value that was asked for is on the tape. */
  argumentAt(operation: number): number {
    return this.valueAt(this.input.operations.call[operation]!);
  }

  /** Where the value of its `ok` is on the tape; with no `ok`, its argument. */
  resultAt(operation: number): number {
    return this.valueAt(resultOf(this.input.operations, operation));
  }

  /** `argumentAt`, for an operation whose `ok` may only repeat its value or leave it out. */
  echoedAt(operation: number): number {
    const { history, values } = this.input;
    const asked = this.argumentAt(operation);
    const answered = this.resultAt(operation);
    if (history.tape[answered] === NULL || values.equal(asked, answered)) return asked;
    throw this.mismatch(operation);
  }

  /** Where the items of the list at `at` are. Null is an empty list. */
  itemsAt(operation: number, at: number): number[] {
    const { tape } = this.input.history;
    if (tape[at] === NULL || isList(tape[at]!)) return itemsAt(tape, at);
    throw this.malformed(operation, at, "a list");
  }

  integerAt(operation: number, at: number): Integer {
    const token = this.input.history.tape[at]!;
    const value = isScalar(token) ? this.input.values.scalar(token) : null;
    if (isInteger(value)) return value;
    throw this.malformed(operation, at, "an integer");
  }

  malformed(operation: number, at: number, expected: string): AlibiError {
    const { history, values, operations } = this.input;
    const message = `this ${this.f(operation)} has ${brief(values.decode(at))} where it needs ${expected}`;
    const result = resultOf(operations, operation);
    const inResult = at === 0 ? history.valueAt[result] === 0 : at >= history.fieldsAt[result]!;
    return errorAt(history, inResult ? result : operations.call[operation]!, "bad-operation", message);
  }

  mismatch(operation: number): AlibiError {
    const { history, values, operations } = this.input;
    const [asked, answered] = [this.argumentAt(operation), this.resultAt(operation)].map((at) =>
      brief(values.decode(at)),
    );
    const how = `the value was ${asked} and is now ${answered}`;
    return mismatchedCompletion(history, operations.call[operation]!, operations.completion[operation]!, how);
  }
}
