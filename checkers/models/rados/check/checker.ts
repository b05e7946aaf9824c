/** The RADOS checker: the linearizability engine on the RADOS model, and a warning for errors that it cannot judge. */

import { eventName, FAIL } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Judgement } from "../../../engine/model.ts";
import { type LinearizableChecker, linearizableChecker } from "../../linearizable/check/checker.ts";
import type { RadosOp } from "../spec/operation.ts";
import { errorOf, parseOperation } from "../spec/parse.ts";
import { radosSpec } from "../spec/spec.ts";
import type { RadosState } from "../spec/state.ts";

const NAMED_ERRORS = 5;
/** After these, a write may still take effect. */
const DOUBTFUL_ERROR = /TIMEDOUT|TIMEOUT|TIMED.OUT|ESHUTDOWN|EINTR|ECONN|ENOTCONN/;

const engine = linearizableChecker(() => radosSpec);
const sharding = engine.sharding!;

export const radosChecker: LinearizableChecker<RadosState, RadosOp> = {
  ...engine,
  check: (input) => withUnjudgedErrors(input, engine.check(input)),
  sharding: { ...sharding, join: (input, results) => withUnjudgedErrors(input, sharding.join(input, results)) },
};

function withUnjudgedErrors(input: CheckInput, judgement: Judgement): Judgement {
  const errors = [...unjudgedErrors(input)];
  const named = errors.slice(0, NAMED_ERRORS).map(([error, { count, first }]) => {
    const what = `${count} operation${count === 1 ? "" : "s"} failed with ${error ? brief(error) : "no error code"}`;
    const advice = DOUBTFUL_ERROR.test(error)
      ? "but such a write can still apply, so record it as info"
      : "and nothing else about them was checked";
    const event = eventName(input.history, first);
    return `${what} (first at event ${event}), which the model cannot judge; they are taken to have changed nothing, ${advice}`;
  });
  if (errors.length > named.length) named.push(`${errors.length - named.length} more error codes could not be judged`);
  const count = errors.reduce((sum, [, each]) => sum + each.count, 0);
  return {
    ...judgement,
    warnings: [...(judgement.warnings ?? []), ...named],
    coverage: { ...judgement.coverage, unjudgedErrors: count },
  };
}

/** By error, in order of first use. */
function unjudgedErrors({ history, values, operations }: CheckInput): Map<string, { count: number; first: number }> {
  const errors = new Map<string, { count: number; first: number }>();
  for (let operation = 0; operation < operations.count; operation++) {
    if (operations.outcome[operation] !== FAIL) continue;
    const call = operations.call[operation]!;
    const completion = operations.completion[operation]!;
    const at = history.valueAt[call]!;
    const f = values.name(history.f[call]!);
    if (parseOperation({ values, f, outcome: FAIL, call, completion, argumentAt: at, resultAt: at })) continue;
    const error = errorOf(values, completion);
    const { count = 0, first = completion } = errors.get(error) ?? {};
    errors.set(error, { count: count + 1, first });
  }
  return errors;
}
