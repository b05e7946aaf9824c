/** Keeps a workload clear of defects of Ceph 16's erasure-coded pools. docs/ceph.md describes them. */

import type { RadosCall, WriteStep } from "../../../../../checkers/models/rados/simulation/workload.ts";
import type { CephCall } from "../client/calls.ts";
import type { RadosAnswer } from "../client/operate.ts";

/** A `zero` that reaches the end truncates. */
const TRUNCATING = ["write-full", "truncate", "zero"];
const WRITING = ["write", "append"];
const MAX_READS = 8;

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
 * A read of data that an OSD starts again after peering keeps parts of its first answer: `PrimaryLogPG::do_read` trims
 * the length in the request itself, and each step's answer is kept there too. That does no harm if the object has not
 * changed meanwhile, so this reads until the version is the one that was seen just before.
 */
export async function rereading(call: CephCall, send: (call: CephCall) => Promise<RadosAnswer>): Promise<RadosAnswer> {
  if (!call.value.some(([name]) => name === "read")) return send(call);
  let before = await send({ ...call, value: [["stat", {}, null]] });
  for (let tries = 0; tries < MAX_READS; tries++) {
    const answer = await send(call);
    if ("error" in answer || ("version" in before && answer.version === before.version)) return answer;
    before = answer;
  }
  throw new Error("the object changed during each read");
}
