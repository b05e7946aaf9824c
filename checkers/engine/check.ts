/** What ends every check: a checker's judgement becomes a report, and perhaps a certificate. */

import { AlibiError } from "../../histories/errors.ts";
import { eventName } from "../../histories/history.ts";
import { whyUntested } from "./activity.ts";
import { withContext } from "./context.ts";
import { measure } from "./coverage.ts";
import { shortfall, weaknesses } from "./demands.ts";
import { expectations } from "./expected.ts";
import { faultIntervals } from "./faults.ts";
import type { CheckInput } from "./input.ts";
import type { Certificate, Checker, Judgement, PreparedCheck } from "./model.ts";
import { reportedOptions } from "./options.ts";
import { Anomalies, type Report, type Verdict } from "./report.ts";
import { firstUnreadableTime, withServiceLevels } from "./service-levels.ts";
import { withShape } from "./shape.ts";

/** The judgement, unless it blames the store for what may be a wrong guess at the model or at the shape of values. */
export function withoutGuesses({ checker, input, shape, isGuessed }: PreparedCheck, judgement: Judgement): Judgement {
  if (judgement.verdict !== "invalid") return judgement;
  if (shape === "either" && !failsAsPairs(checker, input)) {
    return {
      ...judgement,
      verdict: "unknown",
      reason:
        "every value may be a [key, value] pair, and that decides the verdict; pass --independent or --no-independent",
      ...new Anomalies().summary(),
      levels: Object.fromEntries(Object.keys(judgement.levels).map((level) => [level, "unknown"])),
    };
  }
  if (isGuessed) checker.confirmGuess?.(input);
  return judgement;
}

function failsAsPairs(checker: Checker, input: CheckInput): boolean {
  try {
    return checker.check({ ...input, options: withShape(input.options, "pairs") }).verdict === "invalid";
  } catch (error) {
    if (error instanceof AlibiError) return true;
    throw error;
  }
}

export function buildReport(prepared: PreparedCheck, found: Judgement): Report {
  const { model, checker, input } = prepared;
  const ofModel = withoutGuesses(prepared, found);
  const judgement = withServiceLevels(input, ofModel);
  const { require, expect } = input.options;
  const faults = faultIntervals(input.values, input.operations);
  const measures = measure(checker, input, faults, judgement.coverage);
  const { coverage } = measures;
  const anomalies = withContext(judgement.anomalies, prepared, ofModel);
  const doubts = [reasonToDoubt(input, judgement), shortfall(require, measures)];
  const doubt = doubts.filter(Boolean).join("; ");
  const doubted = (verdict: Verdict): Verdict => (doubt && verdict === "valid" ? "unknown" : verdict);
  const verdict = doubted(judgement.verdict);
  return {
    model: model.name,
    consistencyModels: judgement.consistencyModels,
    verdict,
    ...(verdict === "unknown" && { reason: [judgement.reason, doubt].filter(Boolean).join("; ") }),
    options: reportedOptions(model.options, input.options),
    anomalyTypes: judgement.anomalyTypes,
    anomalies,
    anomalyCounts: judgement.anomalyCounts,
    levels: Object.fromEntries(Object.entries(judgement.levels).map(([level, held]) => [level, doubted(held)])),
    ...(expect && { expected: expectations(model, expect, anomalies) }),
    warnings: [
      ...(doubt && verdict === "invalid" ? [doubt] : []),
      ...recordingWarnings(prepared),
      ...(judgement.warnings ?? []),
      ...(verdict === "invalid" ? [] : weaknesses(measures)),
    ],
    coverage,
  };
}

/** Why finding nothing wrong would still be no pass. */
function reasonToDoubt({ history, operations }: CheckInput, { activity }: Judgement): string | undefined {
  if (operations.gap >= 0) {
    const from = eventName(history, operations.gap);
    return `operations may be missing from event ${from} on: the recorder reported a gap there, or the file is cut short`;
  }
  const why = whyUntested(activity, operations);
  return why && `${why}, so nothing was tested`;
}

function recordingWarnings({ input: { values }, sharedIndex }: PreparedCheck): string[] {
  const { length, index } = values.history;
  const warnings: string[] = [];
  if (sharedIndex !== undefined) {
    warnings.push(`several operations have the index ${sharedIndex}, so each event is named by its position, from 0`);
  }
  for (let event = 1; event < length; event++) {
    if (index[event]! < 0 || index[event]! > index[event - 1]!) continue;
    warnings.push(`index ${index[event]} follows index ${index[event - 1]}; the order in the file is the one checked`);
    break;
  }
  const untimed = firstUnreadableTime(values);
  if (untimed >= 0) {
    warnings.push(`the time of event ${eventName(values.history, untimed)} is neither nanoseconds nor an ISO date`);
  }
  return warnings;
}

/** Gives nothing unless the check's report says `valid`. It takes a second search, which no other check pays for. */
export function certify({ model, checker, input }: PreparedCheck, report: Report): Certificate | undefined {
  if (!checker.certify) {
    throw new AlibiError("usage", `--certificate does not apply to the ${model.name} model, which has no order`);
  }
  const certificate = checker.certify(input, report);
  if (certificate || report.verdict !== "valid") return certificate;
  throw new AlibiError("limit", "the history is valid, but the search for its certificate gave up; raise --max-steps");
}
