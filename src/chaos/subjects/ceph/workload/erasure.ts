/** Keeps a workload clear of defects of Ceph 16's erasure-coded pools. docs/ceph.md describes them. */

import type { RadosCall, ReadStep, WriteStep } from "../../../../../checkers/models/rados/simulation/workload.ts";
import type { Value } from "../../../../../histories/history.ts";
import type { CephCall } from "../client/calls.ts";
import type { RadosAnswer } from "../client/operate.ts";

/** A `zero` that reaches the end truncates. */
const TRUNCATING = ["write-full", "truncate", "zero"];
const WRITING = ["write", "append"];

/**
 * An operation that truncates, and changes the data in another step too, can abort the OSD or zero bytes. So the first
 * change to the data stays, and decides which others may.
 */
export function withLoneTruncates(call: RadosCall): RadosCall {
  const steps = call.value as readonly WriteStep[];
  const first = steps.find(([name]) => TRUNCATING.includes(name) || WRITING.includes(name));
  if (!first) return call;
  const barred = WRITING.includes(first[0]) ? TRUNCATING : [...TRUNCATING, ...WRITING];
  return { ...call, value: steps.filter((step) => step === first || !barred.includes(step[0])) };
}

/**
 * A read that an OSD starts again after peering keeps the length that the object had the first time. So this asks for the
 * size too, and reads once more if the two disagree. The second answer stands, whatever it is.
 */
export async function rereading(call: CephCall, send: (call: CephCall) => Promise<RadosAnswer>): Promise<RadosAnswer> {
  if (!call.value.some(([name]) => name === "read")) return send(call);
  const answer = await send({ ...call, value: [["stat", {}, null], ...(call.value as readonly ReadStep[])] });
  if ("error" in answer) return answer;
  const [stat, ...value] = answer.value as readonly (readonly [string, { off?: number; len?: number }, Value])[];
  const { size } = stat![2] as { size: number };
  const isMiscut = value.some(
    ([name, range, data]) =>
      name === "read" &&
      Buffer.byteLength(data as string) !== Math.max(0, Math.min(range.len ?? size, size - (range.off ?? 0))),
  );
  return isMiscut ? send(call) : { ...answer, value };
}
