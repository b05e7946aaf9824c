/** Transactions as the shrinker holds them: rows are lists of pairs, and the rows of an `init` are its steps. */

import type { Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import { resultOf } from "../../../../histories/operations.ts";
import { isList } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { idOf, listOf, nameOf, type Op, opAt, rewritten, stepsOf, withSteps } from "../../../shrink/op.ts";
import { hasOpening, rowsAt } from "../spec/rows.ts";

export type Step = readonly Value[];

/** A map would lose the types of its keys on the way. */
export function operationAt(input: CheckInput, txn: number): Op {
  const { history, values, operations } = input;
  const { tape, valueAt } = history;
  const op = opAt(input, txn);
  const pairsAt = (at: number): Value => {
    const cells = rowsAt(tape, at)!.map((cell) => values.decode(cell));
    return cells.flatMap((key, i) => (i % 2 === 0 ? [[key, cells[i + 1]!]] : []));
  };
  if (op.f === "init") {
    const rows = pairsAt(valueAt[operations.call[txn]!]!);
    if (txn === 0 && hasOpening(values, operations)) return rewritten(op, rows, rows);
    // It must not come to open a smaller history.
    const steps = listOf(rows).map((row) => ["w", ...listOf(row)]);
    return rewritten(op, steps, steps, "txn");
  }
  const at = valueAt[resultOf(operations, txn)]!;
  if (op.outcome !== "ok" || !isList(tape[at]!) || !stepsOf(op).some((step) => nameOf(step) === "rp")) return op;
  const places = itemsAt(tape, at);
  return withSteps(op, (step, place) =>
    nameOf(step) === "rp" ? [step[0]!, step[1]!, pairsAt(itemsAt(tape, places[place]!)[2] ?? 0)] : step,
  )[0]!;
}

/** Whether it still has rows as they were recorded, which `operationAt` would respell. */
export function hasMaps(op: Op): boolean {
  return op.f === "init"
    ? isRecord(op.argument)
    : stepsOf(op).some((step) => nameOf(step) === "rp" && isRecord(step[2]));
}

export function stepsIn(op: Op): Step[] {
  return op.f === "init" ? listOf(op.argument).map((row) => ["w", ...listOf(row)]) : stepsOf(op);
}

/** An `init` can only lose rows. */
export function mapSteps(op: Op, change: (step: Step, place: number) => Value | undefined): Op[] {
  if (op.f !== "init") return withSteps(op, change);
  const steps = stepsIn(op);
  const rows = listOf(op.argument).filter((_, place) => change(steps[place]!, place) !== undefined);
  return rows.length === 0 ? [] : [rewritten(op, rows, rows)];
}

export function objectOf(op: Op): string {
  return idOf((op.invocation ?? op.completion)!.event.key);
}

export function keyOf(op: Op, step: Step): string {
  return `${objectOf(op)} ${idOf(step[1])}`;
}

/** What the step leaves in its key; nothing if it only reads. */
export function writtenBy(op: Op, step: Step): Value | undefined {
  const name = nameOf(step);
  if (name === "delete") return op.outcome === "ok" && step[2] === false ? undefined : null;
  return name === "r" || name === "rp" ? undefined : (step[2] ?? null);
}
