/**
 * Leaves writes out soundly. Take an execution that explains a history at some level, and leave a read out, or a write
 * and every read that may have seen it. Each read that is left still gets its value from the same writes, in the same
 * order, and no order between transactions is new. So the execution explains what is left, at the same level.
 */

import type { Value } from "../../../../histories/history.ts";
import { addTo } from "../../../graph/groups.ts";
import { idOf, listOf, nameOf, type Op } from "../../../shrink/op.ts";
import type { DataType } from "../check/transactions.ts";
import { covers, matches, predicateOf } from "../spec/predicates.ts";
import { keyOf, mapSteps, objectOf, type Step, stepsIn, writtenBy } from "./steps.ts";

export interface Terms {
  readonly dataType: DataType;
  /** The level lets no read see a write that began after it ended, or one that was overwritten before it began. */
  readonly seesLatest: boolean;
}

interface Write {
  readonly op: Op;
  readonly key: Value;
  readonly value: Value;
}

/** The writes that go, and those that stay, by `keyOf`. */
interface Writes {
  readonly gone: Map<string, Write[]>;
  readonly kept: Map<string, Write[]>;
}

type Choice = (op: Op, step: Step, place: number) => boolean;

export function withoutSteps(ops: readonly Op[], isGone: Choice, terms: Terms): Op[] {
  const gone = writesOf(ops, isGone);
  const kept = writesOf(ops, (...step) => !isGone(...step));
  const left = ops.flatMap((op) => mapSteps(op, (step, place) => (isGone(op, step, place) ? undefined : step)));
  return unseeing(left, { gone, kept }, terms);
}

/** `others` must have each transaction that is left out and that wrote what one of `ops` may have seen, of a key that they name. */
export function withoutOthers(ops: readonly Op[], others: readonly Op[], terms: Terms): Op[] {
  return unseeing(ops, { gone: writesOf(others), kept: writesOf(ops) }, terms);
}

function writesOf(ops: readonly Op[], isChosen: Choice = () => true): Map<string, Write[]> {
  const writes = new Map<string, Write[]>();
  for (const op of ops) {
    for (const [place, step] of stepsIn(op).entries()) {
      const value = writtenBy(op, step);
      if (value === undefined || !isChosen(op, step, place)) continue;
      addTo(writes, keyOf(op, step), { op, key: step[1]!, value });
    }
  }
  return writes;
}

function unseeing(ops: readonly Op[], writes: Writes, terms: Terms): Op[] {
  const { gone, kept } = writes;
  const goneValues = new Map([...gone].map(([key, all]) => [key, new Set(all.map(({ value }) => idOf(value)))]));
  /** Whether a write that goes may be the one that the reader saw in the key. */
  const mayHaveSeen = (reader: Op, key: string, fits: (value: Value) => boolean): boolean => {
    const suspects = gone.get(key)?.filter(({ value }) => fits(value)) ?? [];
    if (!terms.seesLatest || suspects.length === 0) return suspects.length > 0;
    const all = [...gone.get(key)!, ...(kept.get(key) ?? [])];
    const overwritten = all.reduce(
      (last, { op }) => (op.until < reader.from ? Math.max(last, op.from) : last),
      -Infinity,
    );
    const isPossible = ({ op }: Write): boolean => op.from < reader.until && op.until > overwritten;
    // A read keeps at least one write of its value, so that it does not turn into another anomaly.
    return suspects.some(isPossible) || !(fits(null) || kept.get(key)?.some(({ value }) => fits(value)));
  };
  const sawGone = (op: Op, step: Step, value: Value): boolean =>
    goneValues.get(keyOf(op, step))?.has(idOf(value)) === true &&
    (terms.dataType === "list" || mayHaveSeen(op, keyOf(op, step), (other) => idOf(other) === idOf(value)));

  /** A row can be dropped from a scan, or stay out of it, where nothing that stays could match in its place. */
  const scanned = (op: Op, step: Step): Step | undefined => {
    const predicate = predicateOf(step[1]!)!;
    const mayMatch = (key: string): boolean => kept.get(key)?.some(({ value }) => matches(predicate, value)) === true;
    const rows = listOf(step[2]).map((row): Step => ["r", ...listOf(row)]);
    const lost = rows.filter((row) => sawGone(op, row, row[2]!));
    if (lost.some((row) => mayMatch(keyOf(op, row)))) return undefined;
    const returned = new Set(rows.map((row) => keyOf(op, row)));
    for (const [key, [write]] of gone) {
      const isOmitted = !returned.has(key) && objectOf(write!.op) === objectOf(op) && covers(predicate, write!.key);
      if (isOmitted && mayMatch(key) && mayHaveSeen(op, key, (value) => !matches(predicate, value))) return undefined;
    }
    return lost.length === 0
      ? step
      : [step[0]!, step[1]!, rows.filter((row) => !lost.includes(row)).map((row) => row.slice(1))];
  };

  const left = ops.flatMap((op) =>
    mapSteps(op, (step) => {
      const [name, key, value = null] = step;
      if (op.outcome !== "ok" || writtenBy(op, step) !== undefined) return step;
      if (nameOf(step) === "rp") return scanned(op, step);
      // What a register's write replaced is unknown, so its read is dropped.
      if (terms.dataType === "register")
        return sawGone(op, step, nameOf(step) === "delete" ? null : value) ? undefined : step;
      const elements = listOf(value).filter((element) => !sawGone(op, step, element));
      return elements.length === listOf(value).length ? step : [name!, key!, elements];
    }),
  );
  // An unanswered delete may have read another's, and would have to write without it. So it goes too, as a write.
  const isUnsure: Choice = (op, step) =>
    op.outcome === "info" && nameOf(step) === "delete" && goneValues.get(keyOf(op, step))?.has(idOf(null)) === true;
  return left.some((op) => stepsIn(op).some((step, place) => isUnsure(op, step, place)))
    ? withoutSteps(left, isUnsure, terms)
    : left;
}
