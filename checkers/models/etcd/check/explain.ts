/** Puts a violation into words. */

import { brief } from "../../../../histories/json.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { type LinearizabilityWitness, NONLINEARIZABLE } from "../../linearizable/spec/witness.ts";
import { takenSteps } from "../spec/operation.ts";
import { etcdSpec } from "../spec/spec.ts";
import type { Call, Misfit } from "./call.ts";

export interface Violation {
  /** The call that ends the prefix. One that failed is given as the effect that it lacked. */
  readonly last: Call;
  readonly hasFailed: boolean;
  readonly misfit: Misfit;
  /** If the prefix is not known to be the shortest: the name of the first event that may end one. */
  readonly earliest: number | undefined;
}

function say({ op, process, startName, endName }: Call): string {
  return `${etcdSpec.describe(op)} (${process === null ? "" : `process ${brief(process)}, `}events ${startName} to ${endName})`;
}

/** `calls` are those of the prefix. */
export function describeViolation(
  { last, hasFailed, misfit, earliest }: Violation,
  calls: readonly Call[],
): Anomaly<LinearizabilityWitness> {
  const { call, fault, rival } = misfit;
  const at = last.endName;
  const writer = rival ? undefined : lastWriter(misfit, calls);
  const lines = [`No order of the operations explains ${say(call)}.`];
  lines.push(`In the order of the revisions, ${fault.why()}.`);
  if (rival)
    lines.push(
      rival.end < call.start ? `${say(rival)} had finished before it began.` : `It contradicts ${say(rival)}.`,
    );
  if (writer) lines.push(`The key's last acknowledged write by then is ${say(writer)}.`);
  if (hasFailed)
    lines.push(
      `It needs the effect of ${say(last)}, which failed. If it only timed out, record it as info, not as fail.`,
    );
  else if (earliest === undefined && ![call, rival, writer].some((each) => each?.end === last.end)) {
    lines.push(`It could be explained until the outcome of ${say(last)} was known.`);
  }
  if (earliest !== undefined) {
    lines.push(
      `The search gave up before it found the first fault, so the first bad event is one from ${earliest} to ${at}.`,
    );
  }
  const named = [call, rival, writer, last].flatMap((each) => each?.endName ?? []);
  return {
    type: NONLINEARIZABLE,
    at,
    ops: [...new Set(named)].sort((a, b) => a - b),
    explanation: lines.join("\n"),
    witness: {
      kind: "linearizability",
      at,
      shortest: earliest === undefined,
      ...(earliest !== undefined && { earliest }),
      stuck: at,
      states: [],
      allStates: false,
      open: [],
      detail: { cause: fault.cause },
    },
  };
}

function lastWriter({ call, fault }: Misfit, calls: readonly Call[]): Call | undefined {
  const latest = fault.revision ?? ((call.op.f === "range" && call.op.at) || call.op.revision);
  let writer: Call | undefined;
  for (const other of calls) {
    const { op } = other;
    if (other === call || op.revision > latest || op.revision <= (writer?.op.revision ?? 0)) continue;
    if (
      takenSteps(op).some(
        (step) => step.f !== "range" && step.key === fault.key && !(step.f === "delete" && !step.deleted),
      )
    )
      writer = other;
  }
  return writer;
}
