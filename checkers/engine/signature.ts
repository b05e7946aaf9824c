/**
 * A signature names a kind of bug, so that one bug seen many times, in one run or in many, is one finding. It is made
 * of the checker's own words alone: nothing in it comes from the history. Users keep signatures, so they must not
 * change between releases.
 */

import type { LinearizabilityWitness } from "../models/linearizable/check/explain.ts";
import type { RadosDiff } from "../models/rados/spec/witness.ts";
import type { Anomaly } from "./report.ts";

export function signatureOf(model: string, anomaly: Anomaly): string {
  return [model, anomaly.type, variantOf(anomaly)].filter(Boolean).join(":");
}

/**
 * What tells bugs of one type apart, or "". Only `nonlinearizable` is so wide as to need it. A cycle's length and shape
 * are left out on purpose: they vary with the workload's luck, while the bug stays the same.
 */
export function variantOf({ witness }: Anomaly): string {
  const detail = (witness as LinearizabilityWitness).detail as
    | RadosDiff
    | { kind?: never; cause?: unknown }
    | undefined;
  if (detail?.kind === "rados-diff") return radosVariant(detail);
  return typeof detail?.cause === "string" ? detail.cause : "";
}

/** The part of the object that is wrong. A wrong size or version comes along with most other faults. */
function radosVariant({ differences, ending }: RadosDiff): string {
  const first = differences.find(({ part }) => part !== "version") ?? differences[0];
  if (!first) return ending ? "ending" : "answer";
  const { part, kind, expected } = first;
  if (part !== "omap" && part !== "xattr") return part === "size" ? "data" : part;
  // A lost write leaves a key missing or stale, as it was before, and a guard can trip over either bug.
  return `${part}-${expected === null ? "extra" : kind === "wrong" ? "wrong" : "lost"}`;
}
