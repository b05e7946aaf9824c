/** A bound on the time from the healing of the last fault to the first success of an operation that began after it. */

import { eventName, INVOKE, nanosBetween, OK } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { readNemesis } from "./faults.ts";
import type { CheckInput } from "./input.ts";
import { lastTimedEvent } from "./latency.ts";
import type { ServiceLevelResult } from "./model.ts";
import { durationText } from "./service-level-options.ts";

export function judgeRecovery(input: CheckInput, limit: number): ServiceLevelResult {
  const { history, operations } = input;
  const { count, call, completion, outcome, gap } = operations;
  const heal = lastHeal(input);
  if (typeof heal === "string") return { doubt: `recovery cannot be judged: ${heal}` };

  const sinceHeal = (event: number): number => nanosBetween(history, heal, event);
  let untimed = history.nanos[heal]! < 0 || !operations.hasRealTime;
  let success = -1;
  /** An operation that shows the system unavailable in time: one begun after the heal, or stuck throughout. */
  let attempt = -1;
  for (let operation = 0; operation < count; operation++) {
    const [start, end] = [call[operation]!, completion[operation]!];
    if (history.type[start] !== INVOKE || (end >= 0 && end < heal)) continue;
    if (history.nanos[start]! < 0 || (end >= 0 && !(sinceHeal(end) >= 0))) untimed = true;
    else if (start > heal && outcome[operation] === OK && (success < 0 || end < success)) success = end;
    const tried = start > heal ? sinceHeal(start) <= limit : end < 0 || sinceHeal(end) > limit;
    if (tried && attempt < 0) attempt = start;
  }

  const recoveryNanos = success < 0 ? null : sinceHeal(success);
  const coverage = recoveryNanos === null ? undefined : { recoveryNanos };
  if (recoveryNanos !== null && recoveryNanos <= limit) return { coverage };
  const unproved = (why: string): ServiceLevelResult => ({ doubt: `recovery cannot be judged: ${why}`, coverage });
  if (untimed) return unproved("invocations or times are missing, or the times run backwards");
  if (gap >= 0) return unproved("a missing operation may have succeeded in time");
  const [healed, bound] = [eventName(history, heal), durationText(limit)];
  if (!(sinceHeal(lastTimedEvent(history, history.length)) > limit)) {
    return unproved(`the history ends within ${bound} of the heal at event ${healed}`);
  }
  if (attempt < 0) return unproved(`no client tried within ${bound} of the heal at event ${healed}`);

  const tried = eventName(history, attempt);
  const succeeded = success < 0 ? null : eventName(history, success);
  const explanation = [
    `The last fault was healed at event ${healed}, so a new operation had to succeed within ${bound}.`,
    `Clients were trying, as event ${tried} shows.`,
    recoveryNanos === null
      ? "No operation that began after the heal was ever acknowledged."
      : `The first success is event ${succeeded}, ${durationText(recoveryNanos)} after the heal.`,
  ].join("\n");
  const witness = { kind: "recovery", limitNanos: limit, heal: healed, attempt: tried, success: succeeded };
  const ops = [healed, tried, ...(succeeded === null ? [] : [succeeded])];
  return { anomaly: { type: "slow-recovery", ops, explanation, witness }, coverage };
}

/** The event that leaves no fault in force, if it is the last of the nemesis; otherwise, why there is none. */
export function lastHeal({ history, values, operations }: CheckInput): number | string {
  const { intervals, last, healing } = readNemesis(values, operations);
  if (last < 0) return "the history has no fault";
  const unhealed = intervals.find(({ end }) => end < 0);
  if (unhealed) return `the fault ${brief(unhealed.f)} is never healed`;
  if (healing && history.type[last] !== INVOKE) return last;
  const f = brief(values.scalar(history.f[last]!));
  return `the last event of the nemesis, ${f}, is not a finished heal, resume, restart, start or stop`;
}
