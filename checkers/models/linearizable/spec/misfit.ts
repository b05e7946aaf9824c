/** Notices operations that have the names of a register's, and are something else. */

import { OK, plainName, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, resultOf } from "../../../../histories/operations.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { unpairedAt } from "../../../engine/pairs.ts";

/**
 * Throws if every write is of a scalar and a read returns a collection, as in a workload that reads all that was
 * written. `isTransactional` says that each operation is a list of steps.
 */
export function requireRegisters({ history, values, operations, options }: CheckInput, isTransactional: boolean): void {
  const isCollection = (value: Value | undefined): boolean => typeof value === "object" && value !== null;
  const initial = isTransactional ? Object.values(options.initial ?? {}) : [options.initial];
  if (initial.some(isCollection)) return;
  let misfit: { event: number; value: Value } | undefined;
  for (let operation = 0; operation < operations.count; operation++) {
    const event = resultOf(operations, operation);
    const inner = (of: number): Value => values.decode(unpairedAt(history, of, options.independent));
    const f = values.name(history.f[operations.call[operation]!]!);
    const steps = isTransactional
      ? (inner(event) as [string, Value, Value][])
      : [[f, null, inner(f === "read" ? event : operations.call[operation]!)] as const];
    for (const [name, , value] of steps) {
      const isRead = ["r", "read"].includes(plainName(name));
      if (!isRead && isCollection(name === "cas" ? (value as Value[])[1] : value)) return;
      if (isRead && operations.outcome[operation] === OK && isCollection(value)) misfit ??= { event, value };
    }
  }
  if (!misfit) return;
  const message =
    `this read returns ${brief(misfit.value)}, but only single values are written, so these may not be registers; ` +
    "name the model with --model";
  throw errorAt(history, misfit.event, "wrong-model", message);
}
