/** Reads the steps of a log operation off the tape, and refuses those that are malformed. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { OK } from "../../../../histories/history.ts";
import type { Integer } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, mismatchedCompletion } from "../../../../histories/operations.ts";
import { after, isList, isMap, isScalar, NULL } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import { isPair } from "../../../engine/pairs.ts";

/** Positions are on the tape. */
export type Step =
  | { readonly f: "send"; readonly keyAt: number; readonly valueAt: number; offset?: Integer }
  /** Of the map from keys to messages, or 0. */
  | { readonly f: "poll"; readonly resultAt: number };

const SHAPE = 'a list of ["send", key, value] and ["poll"] steps';

export function stepsOf(values: Values, event: number): Step[] {
  const { tape, valueAt } = values.history;
  if (!isList(tape[valueAt[event]!]!)) throw malformed(values, event, valueAt[event]!, SHAPE);
  return itemsAt(tape, valueAt[event]!).map((at) => {
    const parts = isList(tape[at]!) ? itemsAt(tape, at) : [];
    const f = values.name(tape[parts[0] ?? 0]!);
    if (f === "send" && parts.length === 3 && isScalar(tape[parts[1]!]!))
      return { f, keyAt: parts[1]!, valueAt: parts[2]! };
    if (f !== "poll" || parts.length > 2) throw malformed(values, event, valueAt[event]!, SHAPE);
    const resultAt = tape[parts[1] ?? 0] === NULL ? 0 : parts[1]!;
    if (resultAt > 0 && !isMap(tape[resultAt]!))
      throw malformed(values, event, resultAt, "a map from keys to messages");
    return { f, resultAt };
  });
}

/**
 * The steps of the invocation, with the offsets and messages that the completion gives. One that is no `ok` need not
 * repeat them, and only its offsets count.
 */
export function answeredSteps(values: Values, call: number, completion: number): Step[] {
  const { history } = values;
  const isOk = history.type[completion] === OK;
  const asked = stepsOf(values, call);
  if (!isOk && !isList(history.tape[history.valueAt[completion]!]!)) return asked;
  const answers = stepsOf(values, completion);
  const changed = (how: string): AlibiError => mismatchedCompletion(history, call, completion, how);
  if (isOk && answers.length !== asked.length)
    throw changed(`the number of steps was ${asked.length} and is now ${answers.length}`);
  return asked.map((step, i) => {
    const answer = answers[i];
    if (step.f === "poll" && (answer?.f === "poll" || !isOk)) return isOk ? answer! : { f: "poll", resultAt: 0 };
    if (step.f === "send" && answer?.f === "send" && values.equal(step.keyAt, answer.keyAt)) {
      const at = answer.valueAt;
      // In a history of completions only, the one event has the offset too.
      if (
        isPair(history.tape, at) &&
        (call === completion || values.equal(step.valueAt, after(history.tape, at + 1)))
      ) {
        const offset = history.tape[at + 1] === NULL ? undefined : offsetAt(values, completion, at + 1);
        return { ...step, valueAt: after(history.tape, at + 1), offset };
      }
      if (values.equal(step.valueAt, at)) return step;
    }
    if (isOk) throw changed(`step ${i + 1} is not what was asked`);
    return step;
  });
}

export function offsetAt(values: Values, event: number, at: number): Integer {
  const token = values.history.tape[at]!;
  if (token >= 0) return token;
  const offset = values.decode(at);
  if (typeof offset === "bigint" || Number.isInteger(offset)) return offset as Integer;
  throw malformed(values, event, at, "an offset, which is an integer");
}

export function malformed(values: Values, event: number, at: number, shape: string): AlibiError {
  return errorAt(values.history, event, "bad-operation", `${brief(values.decode(at))} is not ${shape}`);
}
