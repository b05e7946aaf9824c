/**
 * Shrinks list-append and rw-register histories. Take an execution that explains a history at some level, and leave a
 * read out, or a write and every sight of it. Each read that is left still gets its value from the same writes, in the
 * same order, and no order between transactions is new. So the execution explains what is left, at the same level.
 */

import { eventName, type Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { itemsAt } from "../../../../histories/values.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { fieldOf, gapOf, idOf, isList, listOf, nameOf, type Op, opAt, stepsOf, withSteps } from "../../../shrink/op.ts";
import type { Shrinker } from "../../../shrink/shrinker.ts";
import type { ShrinkStep } from "../../../shrink/step.ts";
import { type DataType, READ, readTransactions, type Transactions } from "../check/transactions.ts";
import type { ReadWitness } from "../spec/witness.ts";

export function transactionShrinker(input: CheckInput, dataType: DataType): Shrinker {
  return {
    steps: transactionSteps(dataType),
    *seeds(anomaly) {
      for (const ops of transactionSeeds(input, dataType, anomaly)) yield { ops, gap: gapOf(input) };
    },
    /** It is about none but the original's transactions and keys. */
    sameReason(original, found) {
      const [was, is] = [original.witness as Value, found.witness as Value];
      const actors = valuesNamed(is, fieldOf(is, "kind") === "read" ? ["op"] : ["from", "to"]);
      const keys = new Set(valuesNamed(was, ["key"]).map(idOf));
      return (
        actors.every((actor) => original.ops.includes(actor as number)) &&
        valuesNamed(is, ["key"]).every((key) => keys.has(idOf(key)))
      );
    },
  };
}

/** The values of the fields with these names, at any depth of a witness. */
function valuesNamed(value: Value, fields: readonly string[]): Value[] {
  if (isList(value)) return value.flatMap((item) => valuesNamed(item, fields));
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([name, item]) => {
    if (fields.includes(name)) return [item];
    return name === "value" || name === "key" ? [] : valuesNamed(item, fields);
  });
}

function transactionSteps(dataType: DataType): ShrinkStep[] {
  const cut =
    (partOf: (op: Op, step: readonly Value[], place: number) => number | string): ShrinkStep =>
    (ops) => ({
      parts: [...new Set(ops.flatMap((op) => stepsOf(op).map((step, place) => partOf(op, step, place))))],
      without(parts) {
        const isGone = (op: Op, step: readonly Value[], place: number): boolean => parts.has(partOf(op, step, place));
        const gone = new Set(ops.flatMap((op) => writesOf(op, (step, place) => isGone(op, step, place))));
        const left = ops.flatMap((op) => withSteps(op, (step, place) => (isGone(op, step, place) ? undefined : step)));
        return unseeing(left, dataType, (write) => gone.has(write));
      },
    });
  return [
    cut((op) => op.id),
    cut((op, step) => keyOf(op, step)),
    // The length is in the name, so that a name never comes to mean another step.
    cut((op, _, place) => `${op.id} step ${place} of ${listOf(op.argument).length}`),
  ];
}

/**
 * Ever larger parts of the history to start from: the witness's transactions; those and the writers of what they
 * read; every transaction on their keys; and all. Only the last needs the whole history as objects.
 */
function* transactionSeeds(input: CheckInput, dataType: DataType, anomaly: Anomaly): Generator<readonly Op[]> {
  const { history, operations } = input;
  const names = new Set(anomaly.ops);
  const cast: number[] = [];
  for (let txn = 0; txn < operations.count; txn++) {
    if (names.has(eventName(history, lastEventOf(operations, txn)))) cast.push(txn);
  }
  const { value: garbage, key } = anomaly.witness as ReadWitness;
  const alone = (txns: Iterable<number>): readonly Op[] => {
    const ops = [...txns].sort((a, b) => a - b).map((txn) => opAt(input, txn));
    const written = new Set(ops.flatMap((op) => writesOf(op)));
    // What nobody wrote has no writer to stay with, and is the very thing to show.
    if (anomaly.type === "garbage-read") for (const op of ops) written.add(writeOf(op, ["", key], garbage));
    return unseeing(ops, dataType, (write) => !written.has(write));
  };
  yield alone(cast);
  const txns = readTransactions(input.values, operations, dataType);
  yield alone(neighbours(txns, cast, true));
  yield alone(neighbours(txns, cast, false));
  yield Array.from({ length: operations.count }, (_, txn) => opAt(input, txn));
}

function neighbours(txns: Transactions, cast: readonly number[], onlySources: boolean): Set<number> {
  const { firstStep, key, role, valueAt, owner, stepsOfKey, values, history } = txns;
  const seenByKey = new Map<number, Set<number>>();
  for (const txn of cast) {
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      const seen = seenByKey.get(key[step]!) ?? new Set();
      seenByKey.set(key[step]!, seen);
      if (role[step] !== READ) continue;
      const shown = txns.dataType === "list" ? itemsAt(history.tape, valueAt[step]!) : [valueAt[step]!];
      for (const at of shown) seen.add(values.identity(at));
    }
  }
  const found = new Set(cast);
  for (const [shared, seen] of seenByKey) {
    for (const step of stepsOfKey.members.subarray(stepsOfKey.starts[shared], stepsOfKey.starts[shared + 1])) {
      if (!onlySources || (role[step] !== READ && seen.has(values.identity(valueAt[step]!)))) found.add(owner[step]!);
    }
  }
  return found;
}

/** Takes writes out of the lists that show them. A register's read of one is dropped, as what it replaced is unknown. */
function unseeing(ops: readonly Op[], dataType: DataType, isGone: (write: string) => boolean): Op[] {
  return ops.flatMap((op) =>
    withSteps(op, (step) => {
      const [name, key, value = null] = step;
      if (nameOf(step) !== "r" || value === null || op.outcome !== "ok") return step;
      if (dataType === "register") return isGone(writeOf(op, step, value)) ? undefined : step;
      const left = listOf(value).filter((element) => !isGone(writeOf(op, step, element)));
      return left.length === listOf(value).length ? step : [name!, key!, left];
    }),
  );
}

function writesOf(op: Op, isChosen: (step: readonly Value[], place: number) => boolean = () => true): string[] {
  return stepsOf(op).flatMap((step, place) =>
    nameOf(step) !== "r" && isChosen(step, place) ? [writeOf(op, step, step[2])] : [],
  );
}

function writeOf(op: Op, step: readonly Value[], value: Value | undefined): string {
  return `${keyOf(op, step)} ${idOf(value)}`;
}

function keyOf(op: Op, step: readonly Value[]): string {
  return `${idOf((op.invocation ?? op.completion)!.event.key)} ${idOf(step[1])}`;
}
