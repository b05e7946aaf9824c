/** The RADOS checker: the linearizability engine on the RADOS model, and a warning for errors that it cannot judge. */

import { eventName, FAIL } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Census } from "../../../engine/model.ts";
import { type LinearizableChecker, linearizableChecker } from "../../linearizable/check/checker.ts";
import type { RadosOp } from "../spec/operation.ts";
import { errorOf, parseOperation } from "../spec/parse.ts";
import { radosSpec } from "../spec/spec.ts";
import type { RadosState } from "../spec/state.ts";

const NAMED_ERRORS = 5;
/** After these, a write may still take effect. */
const DOUBTFUL_ERROR = /TIMEDOUT|TIMEOUT|TIMED.OUT|ESHUTDOWN|EINTR|ECONN|ENOTCONN/;

export const radosChecker: LinearizableChecker<RadosState, RadosOp> = {
  ...linearizableChecker(() => radosSpec),
  census: () => new UnjudgedErrors(),
};

class UnjudgedErrors implements Census {
  /** By error: how many, and the one that began first, by that position and by the name of its completion. */
  private readonly errors = new Map<string, { count: number; began: number; first: number }>();

  add({ history, values, operations }: CheckInput, ended: ArrayLike<number>, positions: Int32Array): void {
    for (let i = 0; i < ended.length; i++) {
      const operation = ended[i]!;
      if (operations.outcome[operation] !== FAIL) continue;
      const call = operations.call[operation]!;
      const completion = operations.completion[operation]!;
      const at = history.valueAt[call]!;
      const f = values.name(history.f[call]!);
      if (parseOperation({ values, f, outcome: FAIL, call, completion, argumentAt: at, resultAt: at })) continue;
      const error = errorOf(values, completion);
      const known = this.errors.get(error);
      const own = { began: positions[call]!, first: eventName(history, completion) };
      this.errors.set(error, { ...(known && known.began < own.began ? known : own), count: (known?.count ?? 0) + 1 });
    }
  }

  result(): ReturnType<Census["result"]> {
    const errors = [...this.errors].sort(([, a], [, b]) => a.began - b.began);
    const warnings = errors.slice(0, NAMED_ERRORS).map(([error, { count, first }]) => {
      const what = `${count} operation${count === 1 ? "" : "s"} failed with ${error ? brief(error) : "no error code"}`;
      const advice = DOUBTFUL_ERROR.test(error)
        ? "but such a write can still apply, so record it as info"
        : "and nothing else about them was checked";
      return `${what} (first at event ${first}), which the model cannot judge; they are taken to have changed nothing, ${advice}`;
    });
    const more = errors.length - warnings.length;
    if (more > 0) warnings.push(`${more} more error codes could not be judged`);
    return { warnings, coverage: { unjudgedErrors: errors.reduce((sum, [, { count }]) => sum + count, 0) } };
  }
}
