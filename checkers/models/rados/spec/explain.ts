/** Tells a RADOS violation as a diff against the closest possible state. */

import { eventName, FAIL, type History, INFO, plainName, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { Values } from "../../../../histories/values.ts";
import { type Call, type Explanation, eventOf, type Violation } from "../../linearizable/spec/spec.ts";
import { type Blame, blame, type Lineage } from "./blame.ts";
import { textOf } from "./bytes.ts";
import { type Content, cellName, SHOWN_BYTES } from "./cells.ts";
import type { Ending, RadosOp } from "./operation.ts";
import { errorOf } from "./parse.ts";
import type { RadosState } from "./state.ts";
import type { RadosDiff, RadosDifference, Shown } from "./witness.ts";

const SHOWN_DIFFERENCES = 12;
const SHOWN_STEPS = 6;
const BARRIER_HINT =
  "A snapshot is in force only once every client has the new map. Record snap-create as ok only after each of\n" +
  "them has called rados_wait_for_latest_osdmap.";

export function explain(violation: Violation<RadosState, RadosOp>): Explanation | undefined {
  const { values, culprit } = violation;
  // Where the culprit's outcome only strands an earlier answer, the engine tells it better.
  const found = violation.stuck.operation === culprit.operation ? blame(violation) : undefined;
  if (!found) return undefined;
  const detail = witnessOf(values.history, culprit.op, found);
  const shown = found.lineages.slice(0, SHOWN_DIFFERENCES);
  const rows = detail.differences.slice(0, SHOWN_DIFFERENCES);
  const hidden = detail.differences.length + detail.omitted - rows.length;
  const confirmed = lastConfirmation(shown);
  const calls = [
    ...shown.flatMap(({ difference, source, failedSource, cause, contradicts }) => [
      difference.observed === null ? undefined : source,
      failedSource,
      cause,
      contradicts,
    ]),
    confirmed,
    found.past?.from,
    found.past?.until,
    culprit,
  ].filter((call) => call !== undefined);

  const lines = [headline(violation, detail), ...detail.remarks];
  if (rows.length > 0) {
    lines.push("", "Against the closest state that was possible:");
    lines.push(...rows.map((row, at) => `  ${row.kind.padEnd(8)} ${story(row, cellName(shown[at]!.difference.cell))}`));
    if (hidden > 0) lines.push(`  and ${hidden} more`);
  }
  const notes = [
    detail.stateAsOf && pastSentence(detail.stateAsOf),
    confirmed && `Event ${eventName(values.history, confirmed.end)} still read this correctly.`,
    shown.some((lineage) => lineage.isFromLater) && BARRIER_HINT,
  ].filter((note) => typeof note === "string");
  if (notes.length > 0) lines.push("", ...notes);
  return { text: lines.join("\n"), events: calls.map(eventOf), detail };
}

function headline({ values, key, at, culprit: { op } }: Violation<RadosState, RadosOp>, detail: RadosDiff): string {
  const { ending, counts, snap } = detail;
  const object = key === undefined ? "the object" : `object ${brief(key)}`;
  const what =
    op.f === "op"
      ? `${op.writes ? "write to" : "read of"} ${object}${snap === undefined ? "" : ` in snapshot ${brief(snap)}`}`
      : op.f;
  const subject = `The ${what} at event ${eventName(values.history, at)}`;
  if (ending) return `${subject} ${ended([ending.observed])}, but should have ${ended(ending.expected)}.`;
  if (counts && counts.observed !== counts.expected) {
    const keys = `${counts.part === "omap" ? "omap key" : "xattr"}${counts.observed === 1 ? "" : "s"}`;
    return `${subject} returned ${counts.observed} ${keys} where there should have been ${counts.expected}.`;
  }
  const content = detail.differences.filter(({ part }) => part !== "version");
  if (content.length === 0 && detail.remarks.length === 0)
    return `${subject} reported a version that it cannot have had.`;
  if (content.length > 0 && content.every(({ kind }) => kind === "stale")) return `${subject} returned stale content.`;
  return `${subject} got an answer that no order of the operations explains.`;
}

function ended(endings: readonly Ending[]): string {
  return endings.map((ending) => (ending === "ok" ? "succeeded" : `failed with ${ending}`)).join(" or ");
}

/** What the answer said of one cell, and then why that cannot be. */
function story(row: RadosDifference, name: string): string {
  const { kind, step, observed, cause, contradicts } = row;
  const valued = observed !== undefined && observed !== null && observed !== true;
  const said = kind === "guard" ? `step ${step + 1} tests ${name}` : valued ? `${name} = ${show(observed)}` : name;
  if (cause === undefined) return `${said}${origin(row, valued)}, but ${standing(row)}`;
  const evidence = contradicts === undefined ? "" : `; event ${contradicts} agrees`;
  const doubt = cause === contradicts ? "" : ` (it had no answer${evidence})`;
  const who = cause === row.source ? "a later step of that operation" : `event ${cause}`;
  return `${said}${origin(row, valued)}, but ${who} ${deed(row)}${doubt}`;
}

function origin({ kind, part, source, failedSource }: RadosDifference, valued: boolean): string {
  if (part === "size" || part === "version") return source === undefined ? "" : ` (as of event ${source})`;
  if (failedSource !== undefined) return ` (from event ${failedSource}, which failed)`;
  if (source === undefined)
    return valued && kind !== "stale" && part !== "data" ? " (which no one had written there)" : "";
  return ` (${part === "object" || part === "snapshot" ? "created" : "written"} at event ${source})`;
}

function deed({ part, expected, atLeast }: RadosDifference): string {
  if (expected === null) return "removed it";
  if (expected === true) return "created it";
  if (part === "version") return atLeast ? `came before, so it must be at least ${expected}` : `made it ${expected}`;
  return `${part === "size" || part === "data" ? "made it" : "set it to"} ${show(expected)}`;
}

function standing({ expected, atLeast }: RadosDifference): string {
  if (expected === null) return "it was not there";
  return expected === true ? "it was there" : `it ${atLeast ? "must be at least" : "was"} ${show(expected)}`;
}

function show(value: Shown): string {
  return brief(value, 40);
}

function pastSentence({ from, until }: NonNullable<RadosDiff["stateAsOf"]>): string {
  const since = from === null ? "at the start" : `as of event ${from}`;
  return `The answer is out of date: this was the state ${since}, until event ${until} changed it.`;
}

/** The last read that was right about every cell, which bounds when the damage was done. */
function lastConfirmation(lineages: readonly Lineage[]): Call<RadosOp> | undefined {
  const last = lineages[0]?.confirmedBy;
  return lineages.every(({ confirmedBy }) => confirmedBy === last) ? last : undefined;
}

export function legend(values: Values, call: Call<RadosOp>): string {
  const { history } = values;
  const { op, outcome, start } = call;
  const process = values.scalar(history.process[start]!);
  const result = outcome === INFO ? "no answer" : outcome === FAIL ? errorOf(values, call.end) || "failed" : "ok";
  const version = op.f === "op" && op.version !== undefined ? `, version ${op.version}` : "";
  const value = values.decode(history.valueAt[start]!);
  const asked = op.f === "op" ? stepsInBrief(value as Value[][]) : `${op.f} ${brief(value)}`;
  return `event ${eventName(history, eventOf(call))}${process === null ? "" : ` by process ${brief(process)}`}, ${result}${version}: ${asked}`;
}

/** Such as `omap-rm ["a"]; stat`. The steps share one line, and so a long argument is cut. */
function stepsInBrief(steps: readonly Value[][]): string {
  const shown = steps.slice(0, SHOWN_STEPS).map(([name, argument = null]) => {
    const text = brief(argument, steps.length > 2 ? 40 : 70);
    return `${plainName(name as string)}${text === "null" || text === "{}" ? "" : ` ${text}`}`;
  });
  return [...shown, ...(steps.length > shown.length ? ["…"] : [])].join("; ");
}

function witnessOf(history: History, op: RadosOp, { diff, lineages, past }: Blame): RadosDiff {
  const named = (call: Call<RadosOp>): number => eventName(history, eventOf(call));
  const differences = lineages.map((lineage): RadosDifference => {
    const { difference, source, failedSource, cause, contradicts, confirmedBy } = lineage;
    const { cell, step, expected, observed } = difference;
    return {
      kind: kindOf(lineage),
      ...("key" in cell ? { part: cell.part, key: textOf(cell.key) } : cell),
      step,
      expected: shownOf(expected),
      ...(cell.part === "version" && diff.versionIsBound && { atLeast: true }),
      ...(observed !== undefined && { observed: shownOf(observed) }),
      ...(source && observed !== null && { source: named(source) }),
      ...(failedSource && { failedSource: named(failedSource) }),
      ...(cause && { cause: named(cause) }),
      ...(contradicts && { contradicts: named(contradicts) }),
      ...(confirmedBy && { confirmedBy: named(confirmedBy) }),
    };
  });
  return {
    kind: "rados-diff",
    ...(op.f === "op" && op.snap !== undefined && { snap: typeof op.snap === "number" ? op.snap : textOf(op.snap) }),
    ...(diff.endings && { ending: { observed: op.ending, expected: diff.endings } }),
    ...(diff.listed && { counts: diff.listed }),
    differences,
    omitted: diff.count - differences.length,
    remarks: diff.remarks,
    ...(past && { stateAsOf: { from: past.from ? named(past.from) : null, until: named(past.until) } }),
  };
}

function kindOf(lineage: Lineage): RadosDifference["kind"] {
  const { expected, observed } = lineage.difference;
  if (observed === undefined) return "guard";
  if (expected === null) return "extra";
  if (observed === null) return "missing";
  return lineage.held && !lineage.isFromLater ? "stale" : "wrong";
}

function shownOf(content: Content): Shown {
  return typeof content === "string" ? textOf(content.slice(0, SHOWN_BYTES)) : content;
}
