/** The orders that prove a `valid`. Finding them is a second search, which only a check that asks for them pays for. */

import { AlibiError } from "../../histories/errors.ts";
import type { Value } from "../../histories/history.ts";
import type { PreparedCheck } from "../check.ts";
import type { LinearizableChecker } from "../models/linearizable/check/checker.ts";
import type { Report } from "./report.ts";

/** docs/verify.md describes the fields. */
export type Certificate = readonly {
  readonly key?: Value;
  readonly level?: string;
  readonly order: readonly number[];
  readonly snapshots?: readonly number[];
}[];

/** The checker, if the check is one of linearizability. A counter's is that only where a level is asked for. */
export async function linearizableOf({
  model,
  checker,
  input,
}: PreparedCheck): Promise<LinearizableChecker | undefined> {
  if ("modelFor" in checker) return checker as LinearizableChecker;
  if (model.name !== "counter" || !input.options.consistencyModels?.length) return undefined;
  return (await import("../models/linearizable/spec/counter.ts")).counterChecker as LinearizableChecker;
}

/** Gives nothing unless the check's report says `valid`. It is a usage error if no order can prove what was asked. */
export async function certify(prepared: PreparedCheck, report: Report): Promise<Certificate | undefined> {
  const { model, input } = prepared;
  const isValid = report.verdict === "valid";
  const linearizable = await linearizableOf(prepared);
  if (linearizable) {
    if (!isValid) return undefined;
    const orders = linearizable.orders(input);
    return orders.length === report.coverage.keys ? orders : overBudget();
  }
  if (model.name !== "list-append" && model.name !== "rw-register") {
    throw new AlibiError("usage", `--certificate does not apply to the ${model.name} model, which has no order`);
  }
  if (input.options.anomalies?.length) throw new AlibiError("usage", "--certificate proves levels, not --anomalies");
  const { commitOrders, levelsToProve } = await import("../models/transactions/check/commit-orders.ts");
  const levels = levelsToProve(report.consistencyModels);
  if (!isValid) return undefined;
  return commitOrders(input, model.name === "list-append" ? "list" : "register", levels) ?? overBudget();
}

function overBudget(): never {
  throw new AlibiError("limit", "the history is valid, but the search for its certificate gave up; raise --max-steps");
}
