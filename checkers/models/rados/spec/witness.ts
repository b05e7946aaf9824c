/** A RADOS violation as plain data: the `detail` of a witness. The text of the explanation is made from it. */

import { eventName, type History } from "../../../../histories/history.ts";
import type { Call } from "../../linearizable/spec/spec.ts";
import type { Blame, Lineage } from "./blame.ts";
import { textOf } from "./bytes.ts";
import { type Cell, type Content, SHOWN_BYTES } from "./cells.ts";
import type { Ending, RadosOp } from "./operation.ts";

/** Null is absence, and true is presence with no value to show. Strings are cut at 256 bytes. */
export type Shown = string | number | true | null;

/** Events are named as in the rest of a report: an operation by its completion, or its invocation if it timed out. */
export type RadosDifference = {
  /**
   * - `extra`, `missing`: it should not, or should, have been there.
   * - `stale`: it held this earlier. `wrong`: it did not.
   * - `guard`: a guard passed or failed as it could not have. There is no `observed`.
   */
  readonly kind: "extra" | "missing" | "stale" | "wrong" | "guard";
  readonly part: Cell["part"];
  /** For `omap`, `xattr` and `snapshot`. */
  readonly key?: string;
  /** For `data`. */
  readonly off?: number;
  readonly len?: number;
  /** Which step of the operation, from 0. */
  readonly step: number;
  readonly expected: Shown;
  /** The version had to be `expected` or higher. */
  readonly atLeast?: true;
  readonly observed?: Shown;
  /** The operation that wrote what was observed. */
  readonly source?: number;
  /** With no `source`, an operation that would have written it, but failed. */
  readonly failedSource?: number;
  /** The operation that made it what was expected. */
  readonly cause?: number;
  /** The acknowledged operation that the answer contradicts: `cause`, or if that timed out, one that bore it out. */
  readonly contradicts?: number;
  /** The last read that saw what was expected. */
  readonly confirmedBy?: number;
};

export type RadosDiff = {
  readonly kind: "rados-diff";
  /** The snapshot that the operation addressed. */
  readonly snap?: string;
  /** Present where the operation ended as it could not have. */
  readonly ending?: { readonly observed: Ending; readonly expected: readonly Ending[] };
  /** How many keys a wrong answer held, and how many it had to. */
  readonly counts?: { readonly part: "omap" | "xattr"; readonly observed: number; readonly expected: number };
  readonly differences: readonly RadosDifference[];
  /** How many more differences there are. */
  readonly omitted: number;
  /** Faults of the answer that are no difference in content, such as keys out of order. */
  readonly remarks: readonly string[];
  /** The whole answer was right after the event `from`, or from the start if that is null, and until `until`. */
  readonly stateAsOf?: { readonly from: number | null; readonly until: number };
};

export function eventOf({ start, end }: Call<RadosOp>): number {
  return end < 0 ? start : end;
}

export function witnessOf(history: History, op: RadosOp, { diff, lineages, past }: Blame): RadosDiff {
  const named = (call: Call<RadosOp>): number => eventName(history, eventOf(call));
  const differences = lineages.map((lineage): RadosDifference => {
    const { difference, source, failedSource, cause, contradicts, confirmedBy } = lineage;
    const { cell, step, expected, observed } = difference;
    return {
      kind: kindOf(lineage),
      ...("key" in cell ? { part: cell.part, key: textOf(cell.key) } : cell),
      step,
      expected: shown(expected),
      ...(cell.part === "version" && diff.versionIsBound && { atLeast: true }),
      ...(observed !== undefined && { observed: shown(observed) }),
      ...(source && observed !== null && { source: named(source) }),
      ...(failedSource && { failedSource: named(failedSource) }),
      ...(cause && { cause: named(cause) }),
      ...(contradicts && { contradicts: named(contradicts) }),
      ...(confirmedBy && { confirmedBy: named(confirmedBy) }),
    };
  });
  return {
    kind: "rados-diff",
    ...(op.f === "op" && op.snap !== undefined && { snap: textOf(op.snap) }),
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

function shown(content: Content): Shown {
  return typeof content === "string" ? textOf(content.slice(0, SHOWN_BYTES)) : content;
}
