/** A RADOS violation as plain data: the `detail` of a witness. The text of the explanation is made from it. */

import type { LinearizabilityWitness } from "../../linearizable/spec/witness.ts";
import type { Cell } from "./cells.ts";
import type { Ending } from "./operation.ts";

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
  readonly snap?: string | number;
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

/** A violation that a short search found may have none. */
export function diffIn({ detail }: LinearizabilityWitness): RadosDiff | undefined {
  return detail as RadosDiff | undefined;
}

/** The part of the object that is wrong. A wrong size or version comes along with most other faults. */
export function variantOf(witness: LinearizabilityWitness): string {
  const diff = diffIn(witness);
  if (!diff) return "";
  const first = diff.differences.find(({ part }) => part !== "version") ?? diff.differences[0];
  if (!first) return diff.ending ? "ending" : "answer";
  const { part, kind, expected } = first;
  if (part !== "omap" && part !== "xattr") return part === "size" ? "data" : part;
  // A lost write leaves a key missing or stale, as it was before, and a guard can trip over either bug.
  return `${part}-${expected === null ? "extra" : kind === "wrong" ? "wrong" : "lost"}`;
}
