/**
 * When each compaction takes effect. Nothing but a refusal ever needs one, and every past read is better off without, so
 * each is put off until an answer forces it. Where that could be any of several, the lowest asks least of the rest.
 */

import { countWhile } from "../../../graph/sorted.ts";
import { Fault } from "../spec/fault.ts";
import { atOf, type Base, type Call, Impasse } from "./call.ts";

export interface Compaction {
  readonly call: Call;
  readonly at: number;
  /** The call by whose end it has taken effect. */
  readonly forcedBy: Call;
}

/** `calls` are the compactions, and the reads that were refused as compacted. The result rises in time and revision. */
export function scheduleCompactions(base: Base, calls: readonly Call[]): Compaction[] | Impasse {
  const requests = calls.filter(({ op }) => op.writes).sort((a, b) => atOf(a) - atOf(b) || b.end - a.end);
  const acknowledged = new Set(requests.filter(({ end }) => end >= 0).map(atOf));
  const scheduled: Compaction[] = [];
  let level = base.compacted;
  const stuck = (call: Call, why: string, rival?: Call): Impasse =>
    new Impasse(
      { call, fault: new Fault("compaction", () => why), rival },
      call.start > base.time && base.compacted < 0,
    );
  const done = new Set<Call>();
  for (const call of calls.filter(({ end }) => end >= 0).sort((a, b) => a.end - b.end)) {
    const least = atOf(call) + Number(call.op.f === "range");
    if (least <= level) {
      if (!call.op.writes || done.has(call)) continue;
      return stuck(call, `the store was compacted at revision ${level} already`, scheduled.at(-1)?.forcedBy);
    }
    for (let i = countWhile(requests, (request) => atOf(request) <= level); level < least; i++) {
      const request = requests[i];
      if (!request) return stuck(call, "nothing had compacted the store that far");
      const at = atOf(request);
      const isDue = request.end >= 0 || (at >= least && !acknowledged.has(at) && request.start < call.end);
      if (!isDue || at <= level) continue;
      if (request.start > call.end)
        return stuck(request, `the store was compacted at revision ${at} or later already`, call);
      scheduled.push({ call: request, at, forcedBy: call });
      done.add(request);
      level = at;
    }
    if (call.op.writes && !done.has(call))
      return stuck(call, "another compaction has that revision", scheduled.at(-1)!.call);
  }
  return scheduled;
}
