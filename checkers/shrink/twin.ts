/**
 * The nearest history that passes, as a control for one that fails. It is made up, so its edits need not be sound:
 * each is simply checked.
 */

import type { Value } from "../../histories/history.ts";
import { brief, isRecord } from "../../histories/json.ts";
import type { Anomaly, Verdict } from "../engine/report.ts";
import { idOf, isList, namesOf, type Op, rewritten, withCompletion } from "./op.ts";

export interface Edit {
  readonly ops: readonly Op[];
  /** Such as `event 7 answers []`. */
  readonly change: string;
}

const MAX_ANSWERS_PER_OPERATION = 400;
const MAX_EDITED_OPERATIONS = 8;

/** The first edit that is `valid`. Where none is, as when too little is left to test anything, the first `unknown`. */
export async function twinOf(
  ops: readonly Op[],
  anomaly: Anomaly,
  verdictOf: (ops: readonly Op[]) => Promise<Verdict | undefined>,
): Promise<(Edit & { readonly verdict: Verdict }) | undefined> {
  let undecided: Edit | undefined;
  for (const edit of editsOf(ops, anomaly)) {
    const verdict = await verdictOf(edit.ops);
    if (verdict === "valid") return { ...edit, verdict };
    if (verdict === "unknown") undecided ??= edit;
  }
  return undecided && { ...undecided, verdict: "unknown" };
}

/** Nearest first: one failure succeeds; one answer differs; one operation times out; ever more of them do. */
function* editsOf(ops: readonly Op[], anomaly: Anomaly): Generator<Edit> {
  const latestFirst = ops
    .filter(({ outcome }) => outcome !== "info")
    .sort((a, b) => b.completion!.at - a.completion!.at);
  const isNamed = (op: Op): boolean => namesOf(op).some((name) => anomaly.ops.includes(name));
  const suspects = [...latestFirst.filter(isNamed), ...latestFirst.filter((op) => !isNamed(op))];
  suspects.length = Math.min(suspects.length, MAX_EDITED_OPERATIONS);
  const edit = (op: Op, edited: Op, how: string): Edit => ({
    ops: ops.map((other) => (other === op ? edited : other)),
    change: `event ${namesOf(op).at(-1)} ${how}`,
  });

  for (const op of suspects.filter(({ outcome }) => outcome === "fail")) {
    const { value } = (op.invocation ?? op.completion)!.event;
    yield edit(op, withCompletion(op, { type: "ok", value, error: undefined }), "succeeds");
  }
  const said = [...suspects.flatMap(({ argument, result }) => [argument, result]), ...Object.values(anomaly.witness)];
  const pool = [...new Map([null, ...said.flatMap(piecesOf)].map((value) => [idOf(value), value])).values()];
  for (const op of suspects.filter(({ outcome }) => outcome === "ok")) {
    let left = Math.ceil(MAX_ANSWERS_PER_OPERATION / Math.ceil(ops.length / 20));
    for (const result of variantsOf(op.result, op.invocation ? op.argument : null, pool)) {
      if (left-- === 0) break;
      yield edit(op, rewritten(op, op.argument, result), `answers ${brief(result)}`);
    }
  }
  const timedOut = (op: Op): Op => {
    const { value } = (op.invocation ?? op.completion)!.event;
    return withCompletion(op, { type: "info", value, version: undefined });
  };
  for (const op of suspects) yield edit(op, timedOut(op), "times out");
  for (let count = 2; count < 2 * latestFirst.length; count = Math.ceil(count * 1.3)) {
    const late = new Set(latestFirst.slice(0, count));
    const change = `the last ${late.size} operations to end time out`;
    yield { ops: ops.map((op) => (late.has(op) ? timedOut(op) : op)), change };
  }
}

/** The value and all that is within it. A map's entries count as pairs too. */
function piecesOf(value: Value | undefined): Value[] {
  if (value === undefined) return [];
  const inner = isList(value) ? value : isRecord(value) ? Object.entries(value) : [];
  return [value, ...inner.flatMap(piecesOf)];
}

/** The answer with one change, made from what the history holds. What only repeats the question is left alone. */
function* variantsOf(answer: Value, asked: Value | undefined, pool: readonly Value[]): Generator<Value> {
  if (answer !== null && idOf(answer) === idOf(asked)) return;
  if (isList(answer) && isList(asked)) {
    for (const [i, item] of answer.entries()) for (const v of variantsOf(item, asked[i], pool)) yield answer.with(i, v);
    return;
  }
  if (isList(answer)) {
    for (const i of answer.keys()) yield answer.toSpliced(i, 1);
    for (const value of pool) if (answer.length === 0 || kindOf(value) === kindOf(answer[0]!)) yield [...answer, value];
    for (const [i, item] of answer.entries())
      for (const v of variantsOf(item, undefined, pool)) yield answer.with(i, v);
  } else if (isRecord(answer)) {
    const entries = Object.entries(answer);
    for (const [i, [key, item]] of entries.entries()) {
      yield Object.fromEntries(entries.toSpliced(i, 1));
      for (const v of variantsOf(item, undefined, pool)) yield Object.fromEntries(entries.with(i, [key, v]));
    }
  }
  yield* pool.filter((value) => idOf(value) !== idOf(answer) && (answer === null || kindOf(value) === kindOf(answer)));
  if (answer === null) yield* pool.filter((value) => kindOf(value) === "number").map((value) => [value]);
  else yield null;
}

function kindOf(value: Value): string {
  return value === null ? "null" : isList(value) ? "list" : typeof value;
}
