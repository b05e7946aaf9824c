/** The checks on a recorded operation that the built-in models share, and how they speak of one. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { eventName, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, mismatchedCompletion } from "../../../../histories/operations.ts";
import type { Values } from "../../../../histories/values.ts";
import type { Call, Recorded, Spec } from "./spec.ts";
import { MISMATCH } from "./witness.ts";

/** An `ok` may leave its value out, but not change it. */
export function requireSameValue({ values, outcome, call, completion, argumentAt, resultAt }: Recorded): void {
  if (outcome !== OK || resultAt === 0 || values.equal(argumentAt, resultAt)) return;
  const how = `the value was ${brief(values.decode(argumentAt))} and is now ${brief(values.decode(resultAt))}`;
  throw mismatchedCompletion(values.history, call, completion, how);
}

export function badArgument({ values, f, call, argumentAt }: Recorded, wanted: string): AlibiError {
  const message = `the value of ${f} must be ${wanted}, not ${brief(values.decode(argumentAt))}`;
  return errorAt(values.history, call, "bad-operation", message);
}

export function badResult({ values, f, completion, resultAt }: Recorded, wanted: string): AlibiError {
  const message = `the result of ${f} must be ${wanted}, not ${brief(values.decode(resultAt))}`;
  return errorAt(values.history, completion, "bad-operation", message);
}

export function unknownOperation({ values, f, call }: Recorded, model: string, known: string): AlibiError {
  return errorAt(values.history, call, "bad-operation", `the ${model} model has ${known}, but no ${brief(f)}`);
}

/** Such as `write 3 (process 1, events 4 to 7)`. */
export function mention<Op>(model: Pick<Spec<unknown, Op>, "describe">, values: Values, call: Call<Op>): string {
  const { history } = values;
  const process = values.scalar(history.process[call.start]!);
  const start = eventName(history, call.start);
  const when =
    call.end < 0 ? `from event ${start}, no outcome by then` : `events ${start} to ${eventName(history, call.end)}`;
  return `${model.describe(call.op)} (${process === null ? "" : `process ${brief(process)}, `}${when})`;
}

export function saysMismatch(values: Values, completion: number): boolean {
  return values.name(values.history.tape[values.fieldAt(completion, "error")]!) === MISMATCH;
}
