/** Shrinks list-append and rw-register histories, by leaving out transactions, keys and steps. */

import { eventName, type Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { itemsAt } from "../../../../histories/values.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { membersOf } from "../../../graph/groups.ts";
import { fieldOf, gapOf, idOf, isList, nameOf, type Op } from "../../../shrink/op.ts";
import type { Shrinker } from "../../../shrink/shrinker.ts";
import type { ShrinkStep } from "../../../shrink/step.ts";
import { Ranges, scansOf } from "../check/scans.ts";
import { type DataType, READ, readHistory, type Transactions, UNSURE_DELETE } from "../check/transactions.ts";
import { REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { defaultLevel, exactLevel, levelsNamed, strongestOf } from "../spec/levels.ts";
import type { CycleWitness } from "../spec/witness.ts";
import { hasMaps, keyOf, operationAt, type Step, stepsIn } from "./steps.ts";
import { type Terms, withoutOthers, withoutSteps } from "./unseeing.ts";

export function transactionShrinker(given: CheckInput, dataType: DataType): Shrinker {
  const txns = readHistory(given.values, given.operations, dataType);
  const input = { ...given, values: txns.values, history: txns.history };
  return {
    steps: transactionSteps(dataType, input),
    *seeds(anomaly) {
      for (const ops of transactionSeeds(input, txns, anomaly)) yield { ops, gap: gapOf(input) };
    },
    /** It is about none but the original's transactions and keys. */
    sameReason(original, found) {
      const [was, is] = [original.witness as Value, found.witness as Value];
      const actors = valuesNamed(is, fieldOf(is, "kind") === "read" ? ["op"] : ["from", "to"]);
      const keys = new Set(valuesNamed(was, ["key"]).map(idOf));
      const cast = new Set<Value>(original.ops);
      return actors.every((actor) => cast.has(actor)) && valuesNamed(is, ["key"]).every((key) => keys.has(idOf(key)));
    },
    suspects(anomaly) {
      const keys = new Set(valuesNamed(anomaly.witness as Value, ["key"]).map(idOf));
      return castOf(input, anomaly).flatMap((txn) => {
        const op = operationAt(input, txn);
        return stepsIn(op).flatMap((step) => (keys.has(idOf(step[1])) ? keyOf(op, step) : []));
      });
    },
    isLeast: isBareRing,
  };
}

/**
 * Whether the operations are a cycle of dependencies and nothing more: each has one step on the key that it shares with
 * the one before, and one on that of the one after. Whatever goes then leaves no ring. To try each would take as many
 * checks as the cycle is long.
 */
function isBareRing(ops: readonly Op[], { witness }: Anomaly): boolean {
  const { kind, cycle } = witness as CycleWitness;
  if (kind !== "cycle" || cycle.length !== ops.length) return false;
  const keys = new Set(cycle.map((edge) => (edge.type === "wr" || edge.type === "rw" ? idOf(edge.key) : undefined)));
  const isPair = (steps: readonly Step[]): boolean =>
    steps.length === 2 && steps.every((step) => nameOf(step) !== "rp" && keys.has(idOf(step[1])));
  return !keys.has(undefined) && keys.size === ops.length && ops.every((op) => isPair(stepsIn(op)));
}

/** The transactions that the anomaly names. */
function castOf({ history, operations }: CheckInput, { ops }: Anomaly): number[] {
  const names = new Set(ops);
  const cast: number[] = [];
  for (let txn = 0; txn < operations.count; txn++) {
    if (names.has(eventName(history, lastEventOf(operations, txn)))) cast.push(txn);
  }
  return cast;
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

function transactionSteps(dataType: DataType, input: CheckInput): ShrinkStep[] {
  const cut =
    (partOf: (op: Op, step: readonly Value[], place: number) => number | string): ShrinkStep =>
    (given) => {
      const ops = given.map((op) => (hasMaps(op) ? operationAt(input, op.id) : op));
      return {
        parts: [...new Set(ops.flatMap((op) => stepsIn(op).map((step, place) => partOf(op, step, place))))],
        without: (parts) =>
          withoutSteps(ops, (op, step, place) => parts.has(partOf(op, step, place)), termsOf(input, dataType)),
      };
    };
  return [
    cut((op) => op.id),
    cut((op, step) => keyOf(op, step)),
    // The length is in the name, so that a name never comes to mean another step.
    cut((op, _, place) => `${op.id} step ${place} of ${stepsIn(op).length}`),
  ];
}

function termsOf({ options, operations }: CheckInput, dataType: DataType): Terms {
  const { consistencyModels = [defaultLevel(operations.hasRealTime)], anomalies = [] } = options;
  const snapshots = exactLevel("snapshot-isolation", REAL_TIME_ORDER);
  const levels = strongestOf(levelsNamed(consistencyModels));
  return { dataType, seesLatest: anomalies.length === 0 && levels.every(({ implies }) => implies.has(snapshots)) };
}

/**
 * Ever larger parts of the history to start from: the witness's transactions; those and the writers of what they
 * read; every transaction on their keys; and all. Only the last needs the whole history as objects.
 */
function* transactionSeeds(input: CheckInput, txns: Transactions, anomaly: Anomaly): Generator<readonly Op[]> {
  const { operations } = input;
  const { dataType } = txns;
  const cast = castOf(input, anomaly);
  const opsOf = (part: Iterable<number>): Op[] => [...part].sort((a, b) => a - b).map((txn) => operationAt(input, txn));
  const alone = (part: Iterable<number>): readonly Op[] => {
    const kept = new Set(txns.opening < 0 ? part : [txns.opening, ...part]);
    const others = opsOf(rivals(txns, kept));
    return withoutOthers(opsOf(kept), others, termsOf(input, dataType));
  };
  yield alone(cast);
  yield alone(neighbours(txns, cast, true));
  yield alone(neighbours(txns, cast, false));
  yield opsOf(Array.from({ length: operations.count }, (_, txn) => txn));
}

/** The transactions outside the part whose writes it may have seen. */
function rivals(txns: Transactions, part: ReadonlySet<number>): Set<number> {
  const found = neighbours(txns, [...part], true);
  for (const txn of part) found.delete(txn);
  return found;
}

function neighbours(txns: Transactions, cast: readonly number[], onlySources: boolean): Set<number> {
  const { firstStep, key, role, valueAt, owner, stepsOfKey, values, history } = txns;
  const seenByKey = new Map<number, Set<number>>();
  const scanned = new Set<number>();
  const ranges = txns.scans.length > 0 ? new Ranges(txns, txns.keyAt.keys()) : undefined;
  for (const txn of cast) {
    for (const scan of scansOf(txns, txn)) {
      for (const covered of ranges!.within(scan)) scanned.add(covered);
    }
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      const seen = seenByKey.get(key[step]!) ?? new Set();
      seenByKey.set(key[step]!, seen);
      if (role[step] !== READ && role[step] !== UNSURE_DELETE) continue;
      const shown = txns.dataType === "list" ? itemsAt(history.tape, valueAt[step]!) : [valueAt[step]!];
      for (const at of shown) seen.add(values.identity(at));
    }
  }
  const found = new Set(cast);
  for (const [shared, seen] of seenByKey) {
    for (const step of membersOf(stepsOfKey, shared)) {
      const isSource = role[step] !== READ && (scanned.has(shared) || seen.has(values.identity(valueAt[step]!)));
      if (isSource || !onlySources) found.add(owner[step]!);
    }
  }
  return found;
}
