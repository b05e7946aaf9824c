/** Reads the steps of a log operation off the tape, and refuses those that are malformed. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { OK } from "../../../../histories/history.ts";
import { type Integer, isInteger } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, mismatchedCompletion } from "../../../../histories/operations.ts";
import { after, isList, isMap, isScalar, NULL } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import { isPair } from "../../../engine/pairs.ts";

/** Positions are on the tape. */
export interface Step {
  readonly f: "send" | "poll";
  /** Of a send. */
  readonly keyAt: number;
  valueAt: number;
  offset: Integer | undefined;
  /** Of a poll's map from keys to messages, or 0. */
  resultAt: number;
}

const SHAPE = 'a list of ["send", key, value] and ["poll"] steps';

export function stepsOf(values: Values, event: number): Step[] {
  const { tape } = values.history;
  const list = values.history.valueAt[event]!;
  if (!isList(tape[list]!)) throw malformed(values, event, list, SHAPE);
  const steps: Step[] = [];
  for (let at = list + 1, last = after(tape, list); at < last; at = after(tape, at)) {
    const end = after(tape, at);
    const f = isList(tape[at]!) && end > at + 1 ? values.name(tape[at + 1]!) : "";
    if (f === "send" && end > at + 3 && isScalar(tape[at + 2]!) && after(tape, at + 3) === end) {
      steps.push({ f: "send", keyAt: at + 2, valueAt: at + 3, offset: undefined, resultAt: 0 });
      continue;
    }
    if (f !== "poll" || (end > at + 2 && after(tape, at + 2) < end)) throw malformed(values, event, list, SHAPE);
    const resultAt = end === at + 2 || tape[at + 2] === NULL ? 0 : at + 2;
    if (resultAt > 0 && !isMap(tape[resultAt]!))
      throw malformed(values, event, resultAt, "a map from keys to messages");
    steps.push({ f: "poll", keyAt: 0, valueAt: 0, offset: undefined, resultAt });
  }
  return steps;
}

/**
 * The steps of the invocation, with the offsets and messages that the completion gives. One that is no `ok` need not
 * repeat them, and only its offsets count.
 */
export function answeredSteps(values: Values, call: number, completion: number): Step[] {
  const { history } = values;
  const { tape } = history;
  const isOk = history.type[completion] === OK;
  const steps = stepsOf(values, call);
  if (!isOk && !isList(tape[history.valueAt[completion]!]!)) return steps;
  const answers = stepsOf(values, completion);
  if (isOk && answers.length !== steps.length) {
    throw mismatchedCompletion(
      history,
      call,
      completion,
      `the number of steps was ${steps.length} and is now ${answers.length}`,
    );
  }
  for (let i = 0; i < steps.length; i++) {
    const step = steps[i]!;
    const answer = answers[i];
    if (step.f === "poll" && (answer?.f === "poll" || !isOk)) {
      step.resultAt = isOk ? answer!.resultAt : 0;
      continue;
    }
    if (step.f === "send" && answer?.f === "send" && tape[step.keyAt] === tape[answer.keyAt]) {
      const at = answer.valueAt;
      // In a history of completions only, the one event has the offset too.
      if (isPair(tape, at) && (call === completion || values.equal(step.valueAt, after(tape, at + 1)))) {
        step.offset = tape[at + 1] === NULL ? undefined : offsetAt(values, completion, at + 1);
        step.valueAt = after(tape, at + 1);
        continue;
      }
      if (values.equal(step.valueAt, at)) continue;
    }
    if (isOk) throw mismatchedCompletion(history, call, completion, `step ${i + 1} is not what was asked`);
  }
  return steps;
}

export function offsetAt(values: Values, event: number, at: number): Integer {
  const token = values.history.tape[at]!;
  if (token >= 0) return token;
  const offset = values.decode(at);
  if (isInteger(offset)) return offset;
  throw malformed(values, event, at, "an offset, which is an integer");
}

export function malformed(values: Values, event: number, at: number, shape: string): AlibiError {
  return errorAt(values.history, event, "bad-operation", `${brief(values.decode(at))} is not ${shape}`);
}
