/** What is left of a RADOS operation whose answer was wrong. */

import type { CheckInput } from "../../engine/input.ts";
import { fieldOf, nameOf, type Op, stepsOf, withCompletion, withSteps } from "../../shrink/op.ts";
import { keyUnmasker } from "../linearizable/unmask.ts";
import type { Unmasker } from "../model.ts";
import { STEP_KINDS, type StepName } from "./spec/operation.ts";
import { radosSpec } from "./spec/spec.ts";

export function radosUnmasker(whole: CheckInput): Unmasker {
  return keyUnmasker(whole, effectOf, radosSpec.appliesToEveryKey);
}

/** One thing goes at a time: first the guards and reads, and then what the answer says of the order of the writes. */
function effectOf(op: Op): Op | undefined {
  if (op.f !== "op") return op;
  if (stepsOf(op).length === 0) return undefined;
  const [blind] = withSteps(op, (step) => {
    if (STEP_KINDS[nameOf(step) as StepName] !== "mutation") return undefined;
    return nameOf(step) === "create" && fieldOf(step[1], "exclusive") ? ["create", { exclusive: false }] : step;
  });
  if (blind !== op) return blind;
  const { version, pipeline } = op.completion!.event;
  return (version ?? pipeline) === undefined ? op : withCompletion(op, { version: undefined, pipeline: undefined });
}
