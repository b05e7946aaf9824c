/** Adds service levels to a model's judgement. They are judged from the history's own times and outcomes. */

import { AlibiError } from "../../histories/errors.ts";
import { firstFractionalTime, WHOLE_NANOSECONDS } from "../../histories/fractional-times.ts";
import { eventName, FAIL, OK } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { errorAt, lastEventOf } from "../../histories/operations.ts";
import { NULL } from "../../histories/tokens.ts";
import type { Values } from "../../histories/values.ts";
import type { CheckInput } from "./input.ts";
import { judgeLatency } from "./latency.ts";
import type { Judgement, ServiceLevelResult } from "./model.ts";
import { judgeRecovery } from "./recovery.ts";
import { parseDuration, type ServiceLevelOptions } from "./service-level-options.ts";

export const SERVICE_LEVEL_TYPES = ["high-latency", "low-availability", "slow-recovery"];
const NAMED_OPERATIONS = 3;

export function validateServiceLevels({ percentile, maxLatency }: ServiceLevelOptions): void {
  if (percentile !== undefined && maxLatency === undefined) {
    throw new AlibiError("usage", "--percentile needs --max-latency");
  }
}

/** The first event, from `from` on, whose `time` is neither null nor readable; or -1. */
export function firstUnreadableTime(values: Values, from = 0): number {
  const { length, nanos, tape } = values.history;
  const first = nanos.subarray(0, length).indexOf(-1, from);
  for (let event = first < 0 ? length : first; event < length; event++) {
    if (nanos[event]! < 0 && tape[values.fieldAt(event, "time")] !== NULL) return event;
  }
  return -1;
}

function requireReadableTimes(values: Values): void {
  const unreadable = firstUnreadableTime(values);
  const event = unreadable < 0 ? firstFractionalTime(values) : unreadable;
  if (event < 0) return;
  const time = brief(values.decode(values.fieldAt(event, "time")));
  const fault = unreadable < 0 ? `has a fraction; ${WHOLE_NANOSECONDS}` : "is neither nanoseconds nor an ISO 8601 date";
  throw errorAt(values.history, event, "bad-event", `a service level needs the time, but ${time} ${fault}`);
}

/** The verdicts of the consistency levels stay as they are. Only the overall one can get worse. */
export function withServiceLevels(input: CheckInput, judgement: Judgement): Judgement {
  const { maxLatency, percentile = 100, minAcknowledged, maxRecovery } = input.options;
  if (maxLatency !== undefined || maxRecovery !== undefined) requireReadableTimes(input.values);
  const findings: ServiceLevelResult[] = [];
  if (maxLatency !== undefined) findings.push(judgeLatency(input, parseDuration(maxLatency), percentile));
  if (minAcknowledged !== undefined) findings.push(judgeAvailability(input, minAcknowledged));
  if (maxRecovery !== undefined) findings.push(judgeRecovery(input, parseDuration(maxRecovery)));
  if (findings.length === 0) return judgement;

  const anomalies = findings.flatMap(({ anomaly }) => anomaly ?? []);
  const doubts = findings.flatMap(({ doubt }) => doubt ?? []);
  const reasons = judgement.verdict === "unknown" && judgement.reason ? [judgement.reason, ...doubts] : doubts;
  const invalid = anomalies.length > 0 || judgement.verdict === "invalid";
  return {
    ...judgement,
    verdict: invalid ? "invalid" : doubts.length > 0 ? "unknown" : judgement.verdict,
    reason: [judgement.reason, ...doubts].filter(Boolean).join("; "),
    anomalyTypes: [...judgement.anomalyTypes, ...anomalies.map(({ type }) => type)],
    anomalies: [...judgement.anomalies, ...anomalies],
    anomalyCounts: { ...judgement.anomalyCounts, ...Object.fromEntries(anomalies.map(({ type }) => [type, 1])) },
    warnings: [...(judgement.warnings ?? []), ...(invalid ? reasons : [])],
    coverage: Object.assign({}, judgement.coverage, ...findings.map(({ coverage }) => coverage)),
  };
}

function judgeAvailability({ history, operations }: CheckInput, least: number): ServiceLevelResult {
  const { count, outcome, completion, gap } = operations;
  const examples: number[] = [];
  let acknowledged = 0;
  let failed = 0;
  let open = 0;
  for (let operation = 0; operation < count; operation++) {
    if (outcome[operation] === OK) acknowledged++;
    else if (examples.length < NAMED_OPERATIONS) examples.push(eventName(history, lastEventOf(operations, operation)));
    if (outcome[operation] === FAIL) failed++;
    if (completion[operation]! < 0) open++;
  }
  if (count === 0 || acknowledged / count >= least) return {};
  // Enough missing successes would make up any share short of the whole.
  if (gap >= 0 && (least < 1 || acknowledged + open === count)) {
    return { doubt: "too few operations were acknowledged, but missing ones could make up the share" };
  }
  const share = Math.floor((1e5 * acknowledged) / count) / 1e3;
  const explanation = [
    `${acknowledged} of ${count} operations were acknowledged, which is ${share}%.`,
    `At least ${Number((100 * least).toPrecision(12))}% must be.`,
    `Of the rest, ${failed} failed and ${count - acknowledged - failed} timed out or never ended.`,
  ].join("\n");
  const witness = { kind: "availability", operations: count, acknowledged, least };
  return { anomaly: { type: "low-availability", ops: examples, explanation, witness } };
}
