/** Re-checks a missed service level by counting again. The bounds are those of the report's options. */

import { eventName, INVOKE, nanosBetween, OK } from "../../histories/history.ts";
import { spansGap } from "../../histories/operations.ts";
import { lastHeal } from "../engine/recovery.ts";
import { parseDuration } from "../engine/service-level-options.ts";
import { type Claim, demand, demandFacts, demandKind, demandOps, type Source } from "./claims.ts";

/** By type of anomaly. */
export const SERVICE_LEVELS = new Map([
  ["high-latency", verifyLatency],
  ["low-availability", verifyAvailability],
  ["slow-recovery", verifyRecovery],
]);

function allOperations({ input }: Source): number[] {
  return Array.from({ length: input.operations.count }, (_, operation) => operation);
}

/** The last event before any gap that has a time, or -1. */
function lastTimed({ input: { history, operations } }: Source): number {
  return history.nanos.subarray(0, operations.gap < 0 ? history.length : operations.gap).findLastIndex((n) => n >= 0);
}

function verifyLatency(source: Source, claim: Claim): void {
  demandKind(claim, "latency");
  const { history, operations, options } = source.input;
  const { count, call, completion, gap } = operations;
  const { maxLatency, percentile = 100 } = options;
  demand(maxLatency !== undefined, "no --max-latency was asked for");
  const limitNanos = parseDuration(maxLatency);
  const end = lastTimed(source);
  // An operation that never ends has lasted at least as long as the record.
  const isSlow = (operation: number): boolean => {
    const until = completion[operation]! < 0 || spansGap(operations, operation) ? end : completion[operation]!;
    return until > call[operation]! && nanosBetween(history, call[operation]!, until) > limitNanos;
  };
  const slow = allOperations(source).filter(isSlow).length;
  const allowed = count - Math.ceil(Number(((percentile * count) / 100).toPrecision(14)));
  demandFacts(claim.witness, { limitNanos, percentile, operations: count, slow, allowed });
  demand(slow > allowed, "no more operations were slow than may be");
  demand(gap < 0 || percentile === 100, "operations that are missing in the gap may have been quick");
  const example = source.operationWith(claim.ops[0]);
  demand(isSlow(example), `the operation of event ${claim.ops[0]} was not slow`);
  demandOps(claim, [source.invocationOf(example), source.nameOf(example)]);
}

function verifyAvailability(source: Source, claim: Claim): void {
  demandKind(claim, "availability");
  const { count, outcome, completion, gap } = source.input.operations;
  const least = source.input.options.minAcknowledged;
  demand(least !== undefined, "no --min-acknowledged was asked for");
  const others = allOperations(source).filter((operation) => outcome[operation] !== OK);
  const acknowledged = count - others.length;
  demandFacts(claim.witness, { operations: count, acknowledged, least });
  demand(acknowledged / count < least, "enough operations were acknowledged");
  const isFinal = gap < 0 || (least === 1 && others.some((operation) => completion[operation]! >= 0));
  demand(isFinal, "what is missing in the gap may make up the share");
  for (const name of claim.ops) demand(outcome[source.operationNamed(name)] !== OK, `event ${name} is an ok`);
}

function verifyRecovery(source: Source, claim: Claim): void {
  demandKind(claim, "recovery");
  const { history, operations, options } = source.input;
  const { call, completion, outcome, gap } = operations;
  demand(options.maxRecovery !== undefined, "no --max-recovery was asked for");
  demand(gap < 0, "an operation that is missing in the gap may have succeeded in time");
  const limitNanos = parseDuration(options.maxRecovery);
  const heal = lastHeal(source.input);
  demand(typeof heal === "number", String(heal));
  const isLate = (event: number): boolean => nanosBetween(history, heal, event) > limitNanos;
  const successes = allOperations(source)
    .filter((operation) => call[operation]! > heal && outcome[operation] === OK)
    .map((operation) => completion[operation]!)
    .sort((a, b) => a - b);
  const success = successes.length === 0 ? null : eventName(history, successes[0]!);
  demandFacts(claim.witness, { limitNanos, heal: eventName(history, heal), success });
  demand(successes.every(isLate), "an operation may have succeeded in time");
  demand(isLate(lastTimed(source)), "the history ends before the time is up");

  const attempt = source.operationInvokedAt(claim.witness.attempt);
  const [start, end] = [call[attempt]!, completion[attempt]!];
  const tried = start > heal ? nanosBetween(history, heal, start) <= limitNanos : end < 0 || isLate(end);
  demand(history.type[start] === INVOKE && tried, `event ${claim.witness.attempt} shows no client trying in time`);
  demandOps(claim, [eventName(history, heal), source.invocationOf(attempt), ...(success === null ? [] : [success])]);
}
