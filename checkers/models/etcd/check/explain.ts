/** Puts a violation into words. */

import { INFO, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { findProof, proofHeading } from "../../linearizable/check/proof.ts";
import { keyCallsOf, Reach } from "../../linearizable/check/reach.ts";
import type { View } from "../../linearizable/spec/spec.ts";
import { type LinearizabilityWitness, NONLINEARIZABLE } from "../../linearizable/spec/witness.ts";
import { type EtcdOp, takenSteps } from "../spec/operation.ts";
import { etcdSpec } from "../spec/spec.ts";
import { keyView, viewsOf } from "../spec/views.ts";
import type { Call, Misfit } from "./call.ts";

export interface Violation {
  /** The call that ends the prefix. One that failed is given as the effect that it lacked. */
  readonly last: Call;
  readonly hasFailed: boolean;
  readonly misfit: Misfit;
  /** If the prefix is not known to be the shortest: the name of the first event that may end one. */
  readonly earliest: number | undefined;
}

/** Every call of the prefix that is still held, with those whose outcome is unknown. */
export interface Held {
  readonly all: readonly Call[];
  readonly isWhole: boolean;
}

function say({ op, process, end, startName, endName }: Call): string {
  const when = end < 0 ? `from event ${startName}, no outcome by then` : `events ${startName} to ${endName}`;
  return `${etcdSpec.describe(op)} (${process === null ? "" : `process ${brief(process)}, `}${when})`;
}

/** `calls` are those of the prefix. */
export function describeViolation(
  { last, hasFailed, misfit, earliest }: Violation,
  calls: readonly Call[],
  held: Held | undefined,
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
  if (hasFailed) lines.push(`It needs the effect of ${say(last)}, which failed.`);
  else if (earliest === undefined && ![call, rival, writer].some((each) => each?.end === last.end)) {
    lines.push(`It could be explained until the outcome of ${say(last)} was known.`);
  }
  if (earliest !== undefined) {
    lines.push(
      `The search gave up before it found the first fault, so the first bad event is one from ${earliest} to ${at}.`,
    );
  }
  const told = [call, rival, writer, last].filter((each) => each !== undefined);
  const proof = held && !rival ? furtherProof(misfit, told, held) : [];
  if (proof.length > 0) lines.push(proofHeading(held!.isWhole), ...proof.map((each) => `  ${say(each)}`));
  const named = [...told, ...proof].map(({ end, startName, endName }) => (end < 0 ? startName : endName));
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

/** A write with no outcome could explain the answer, unless other answers rule that out. Empty if none is needed. */
function furtherProof({ call, fault }: Misfit, told: readonly Call[], { all, isWhole }: Held): Call[] {
  if (all.every(({ end }) => end >= 0)) return [];
  const sorted = all.toSorted((a, b) => a.start - b.start);
  const calls = sorted.map(
    ({ op, start, end }, operation) => ({ op, operation, outcome: end < 0 ? INFO : OK, start, end }) as const,
  );
  const views = [...viewsOf(call.op, []), ...(fault.key === undefined ? [] : [keyView(fault.key) as View<EtcdOp>])];
  const given = new Set(told.map(({ start }) => start));
  const proof = findProof(etcdSpec, new Reach(keyCallsOf(calls), given), views, isWhole) ?? [];
  if (proof.every(({ start }) => given.has(start))) return [];
  return proof.map(({ operation }) => sorted[operation]!).sort((a, b) => a.start - b.start);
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
