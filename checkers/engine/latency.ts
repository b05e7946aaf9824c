/** A bound on latency at a percentile, by nearest rank. An operation lasts until its completion, of whatever type. */

import { eventName, type History, nanosBetween } from "../../histories/history.ts";
import { lastEventOf, spansGap } from "../../histories/operations.ts";
import type { CheckInput } from "./input.ts";
import type { ServiceLevelResult } from "./model.ts";
import { durationText } from "./service-level-options.ts";

export function judgeLatency(
  { history, operations }: CheckInput,
  limit: number,
  percentile: number,
): ServiceLevelResult {
  const { count, call, completion, gap } = operations;
  // An operation that never ends has lasted at least until the record does, or until the gap that may hide its end.
  const end = lastTimedEvent(history, gap < 0 ? history.length : gap);
  const durations = new Float64Array(count);
  let slow = 0;
  let unmeasured = 0;
  let slowest = 0;
  for (let operation = 0; operation < count; operation++) {
    const open = completion[operation]! < 0 || spansGap(operations, operation);
    const until = open ? Math.max(end, call[operation]!) : completion[operation]!;
    const nanos = until === call[operation] ? Number.NaN : nanosBetween(history, call[operation]!, until);
    if (nanos > limit) slow++;
    else if (open || !(nanos >= 0)) unmeasured++;
    if (nanos > 0) durations[operation] = nanos;
    if (nanos > durations[slowest]!) slowest = operation;
  }

  // The product may be a hair above the whole number that it stands for.
  const rank = Math.ceil(Number(((percentile * count) / 100).toPrecision(14)));
  const allowed = count - rank;
  const longest = durations[slowest]!;
  const reached = durations.sort()[rank - 1]!;
  const coverage = count > 0 && unmeasured === 0 ? { latencyNanos: reached } : undefined;
  if (slow + unmeasured <= allowed) return { coverage };
  if (slow <= allowed) {
    const cause = "an invocation, a completion or a time is missing, or the times run backwards";
    return { doubt: `the latency of ${unmeasured} of ${count} operations is not known: ${cause}` };
  }
  if (gap >= 0 && percentile < 100) {
    return { doubt: "too many operations were slow, but missing ones could bring the percentile down", coverage };
  }

  const ops = [...new Set([call[slowest]!, lastEventOf(operations, slowest)])].map((event) =>
    eventName(history, event),
  );
  const allowance = percentile < 100 ? `Percentile ${percentile} allows ${allowed}` : "None may";
  const explanation = [
    `${slow} of ${count} operations took longer than ${durationText(limit)}. ${allowance}.`,
    ...(percentile < 100 && coverage ? [`At that percentile the latency is ${durationText(reached)}.`] : []),
    `The slowest began at event ${ops[0]} and ${ops.length > 1 ? "took" : "was still open after"} ${durationText(longest)}.`,
  ].join("\n");
  const witness = { kind: "latency", limitNanos: limit, percentile, operations: count, slow, allowed };
  return { anomaly: { type: "high-latency", ops, explanation, witness }, coverage };
}

/** The last event before `end` that has a time, or -1. */
export function lastTimedEvent({ nanos }: History, end: number): number {
  return nanos.subarray(0, end).findLastIndex((part) => part >= 0);
}
