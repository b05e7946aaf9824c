/** What a report and a page tell of a RADOS violation. */

import { brief } from "../../../histories/json.ts";
import type { Caption, DiffRow } from "../../engine/drawing.ts";
import type { WitnessKind } from "../../engine/model.ts";
import type { LinearizabilityWitness } from "../linearizable/spec/witness.ts";
import { LINEARIZABILITY } from "../linearizable/witnesses.ts";
import { diffIn, type RadosDifference, variantOf } from "./spec/witness.ts";

const KINDS: Record<RadosDifference["kind"], string> = {
  extra: "should not be there",
  missing: "is missing",
  stale: "is out of date",
  wrong: "is wrong",
  guard: "contradicts a guard",
};

export const RADOS_LINEARIZABILITY: WitnessKind<LinearizabilityWitness> = {
  variant: variantOf,
  window: LINEARIZABILITY.window,

  /** An error is an answer. To doubt the very answer that is wrong would remove any anomaly. */
  suspects(anomaly, scene) {
    const sources = diffIn(anomaly.witness)?.differences.flatMap((row) => row.failedSource ?? []);
    return sources ? scene.failures(sources) : LINEARIZABILITY.suspects(anomaly, scene);
  },

  draw(anomaly) {
    const plain = LINEARIZABILITY.draw(anomaly);
    const diff = diffIn(anomaly.witness);
    if (!diff) return plain;
    const { differences, ending, omitted, remarks, stateAsOf } = diff;
    const isUndone = ({ kind, key, cause }: RadosDifference): boolean =>
      kind === "extra" && key !== undefined && cause !== undefined;
    const captions = differences.flatMap(({ source, cause, expected, confirmedBy }): Caption[] => [
      [cause, `${source === cause ? "written and " : ""}${expected === null ? "removed" : "changed"} at ${cause}`],
      [source, `written at ${source}`],
      [confirmedBy, `read correctly at ${confirmedBy}`],
    ]);
    const notes = [...(omitted > 0 ? [`There are ${omitted} more differences.`] : []), ...remarks];
    return {
      ...plain,
      title:
        differences.length > 0 && differences.every(isUndone) ? "removed keys came back" : stateAsOf && "stale read",
      lead: anomaly.explanation.split("\n")[0],
      figure: { outcome: ending, rows: differences.map(rowOf), notes },
      captions: [...plain.captions, ...captions],
    };
  },
};

function rowOf(difference: RadosDifference): DiffRow {
  const { kind, part, key, off, len, expected, atLeast, observed } = difference;
  const where = key !== undefined ? ` ${brief(key)}` : off !== undefined ? `, ${len} bytes at ${off}` : "";
  return { part, where, verdict: KINDS[kind], expected, isLowerBound: atLeast, observed, past: story(difference) };
}

function story({ expected, source, failedSource, cause, confirmedBy }: RadosDifference): string {
  const told = (event: number | undefined, what: string): string[] =>
    event === undefined ? [] : [`${what} at ${event}`];
  return [
    ...told(source, "written"),
    ...told(failedSource, "written only by a failed operation"),
    ...told(cause, expected === null ? "removed" : source === undefined ? "set as expected" : "replaced"),
    ...told(confirmedBy, "read correctly"),
  ].join(", ");
}
