/**
 * A signature names a kind of bug, so that one bug seen many times, in one run or in many, is one finding. It is made
 * of the checker's own words alone: nothing in it comes from the history. Users keep signatures, so they must not
 * change between releases.
 */

import type { LinearizabilityWitness } from "../linearizable/explain.ts";
import type { RadosDiff } from "../rados/witness.ts";
import type { Anomaly } from "../report.ts";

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
  const parts = differences.map(({ part }) => (part === "size" ? "data" : part));
  return parts.find((part) => part !== "version") ?? parts[0] ?? (ending ? "ending" : "answer");
}
