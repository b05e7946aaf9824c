/** What ends every check: a checker's judgement becomes a report, and perhaps a certificate. */

import { AlibiError } from "../../histories/errors.ts";
import { whyUntested } from "./activity.ts";
import { withContext } from "./context.ts";
import { measure } from "./coverage.ts";
import { shortfall, weaknesses } from "./demands.ts";
import { expectations } from "./expected.ts";
import type { CheckInput } from "./input.ts";
import {
  type Certificate,
  type Checker,
  type Judgement,
  type ModelCore,
  type PreparedCheck,
  type Proof,
  signatureOf,
} from "./model.ts";
import { type CommonOptions, reportedOptions } from "./options.ts";
import { Anomalies, type Anomaly, brokenLevels, type Coverage, type Report, type Verdict } from "./report.ts";
import { withServiceLevels } from "./service-levels.ts";
import { withShape } from "./shape.ts";
import { type Totals, totalsOf } from "./tally.ts";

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

/** `totals` are of the whole run, which the input may be only a part of. A part without the anomalies gives no context. */
export function buildReport(
  prepared: PreparedCheck,
  found: Judgement,
  totals = totalsOf(prepared.checker, prepared.input),
  hasContext = true,
): Report {
  const { model, input } = prepared;
  const ofModel = withoutGuesses(prepared, found);
  const counted = totals.census;
  const judgement = withServiceLevels(input, {
    ...ofModel,
    reason: ofModel.reason || undecidedKeys(ofModel),
    warnings: [...(ofModel.warnings ?? []), ...(counted?.warnings ?? [])],
    coverage: { ...ofModel.coverage, ...counted?.coverage },
  });
  const { require, expect } = input.options;
  const measures = measure(totals, judgement.coverage);
  const { coverage } = measures;
  const anomalies = hasContext ? withContext(judgement.anomalies, prepared, ofModel) : signed(model, judgement);
  const doubts = [reasonToDoubt(input, totals, judgement), shortfall(require, measures)];
  const doubt = doubts.filter(Boolean).join("; ");
  const doubted = (verdict: Verdict): Verdict => (doubt && verdict === "valid" ? "unknown" : verdict);
  const verdict = doubted(judgement.verdict);
  const reason = [judgement.reason, doubt].filter(Boolean).join("; ");
  return {
    model: model.name,
    consistencyModels: judgement.consistencyModels,
    verdict,
    ...(verdict === "unknown" && { reason }),
    ...(verdict === "invalid" && reason && { doubt: reason }),
    options: reportedOptions(model.options, input.options),
    anomalyTypes: judgement.anomalyTypes,
    anomalies,
    anomalyCounts: judgement.anomalyCounts,
    levels: Object.fromEntries(Object.entries(judgement.levels).map(([level, held]) => [level, doubted(held)])),
    ...(expect && { expected: expectations(model, expect, anomalies) }),
    warnings: [
      ...(doubt && verdict === "invalid" ? [doubt] : []),
      ...recordingWarnings(prepared, totals),
      ...(judgement.warnings ?? []),
      ...(verdict === "invalid" ? [] : weaknesses(measures)),
    ],
    coverage,
  };
}

/** The report on a run that goes on. */
export function liveReport(model: ModelCore, options: CommonOptions, proof: Proof, coverage: Coverage): Report {
  const { consistencyModels, anomalyTypes, anomalyCounts, levels } = proof;
  const anomalies = signed(model, proof);
  return {
    model: model.name,
    consistencyModels,
    verdict: "invalid",
    options: reportedOptions(model.options, options),
    anomalyTypes,
    anomalies,
    anomalyCounts,
    levels: brokenLevels(levels),
    ...(options.expect && { expected: expectations(model, options.expect, anomalies) }),
    warnings: proof.warnings ?? [],
    coverage,
  };
}

function signed(model: ModelCore, { anomalies }: Proof): Anomaly[] {
  return anomalies.map((anomaly) => ({ ...anomaly, signature: signatureOf(model, anomaly) }));
}

/** Why finding nothing wrong would still be no pass. */
function reasonToDoubt({ operations }: CheckInput, totals: Totals, { activity }: Judgement): string | undefined {
  if (totals.gap !== undefined) {
    return `operations may be missing from event ${totals.gap} on: the recorder reported a gap there, or the file is cut short`;
  }
  const why = whyUntested(activity, totals.counts.ok > 0, operations.hasRealTime || operations.sessionCount === 1);
  return why && `${why}, so nothing was tested`;
}

/** A stream that has found an anomaly may only count the keys that it left. */
function undecidedKeys({ coverage }: Judgement): string | undefined {
  return coverage?.undecidedKeys ? `the check did not decide ${coverage.undecidedKeys} of the keys` : undefined;
}

function recordingWarnings({ input, sharedIndex, areNamesAscending }: PreparedCheck, { untimed }: Totals): string[] {
  const { length, index } = input.history;
  const warnings: string[] = [];
  if (sharedIndex !== undefined) {
    warnings.push(`several operations have the index ${sharedIndex}, so each event is named by its position, from 0`);
  }
  for (let event = 1; !areNamesAscending && event < length; event++) {
    if (index[event]! < 0 || index[event]! > index[event - 1]!) continue;
    warnings.push(`index ${index[event]} follows index ${index[event - 1]}; the order in the file is the one checked`);
    break;
  }
  if (untimed !== undefined) warnings.push(`the time of event ${untimed} is neither nanoseconds nor an ISO date`);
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
