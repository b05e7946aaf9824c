/** The steps that every check shares: choose the model, pair the events, and turn a judgement into a report. */

import { AlibiError } from "../histories/errors.ts";
import { eventName, type History } from "../histories/history.ts";
import { pairAndName } from "../histories/names.ts";
import { whyUntested } from "./engine/activity.ts";
import { withContext } from "./engine/anomalies.ts";
import { measure } from "./engine/coverage.ts";
import { CONTEXT_OPTIONS } from "./engine/demand-options.ts";
import { shortfall, weaknesses } from "./engine/demands.ts";
import { expectations, validateExpected } from "./engine/expected.ts";
import { faultIntervals } from "./engine/faults.ts";
import type { Checker, CheckInput, Judgement, ModelEntry } from "./engine/model.ts";
import { type Shape, ShapeFinder, withShape } from "./engine/pairs.ts";
import { Anomalies, type Report, type Verdict } from "./engine/report.ts";
import { SERVICE_LEVEL_OPTIONS } from "./engine/service-level-options.ts";
import { firstUnreadableTime, validateServiceLevels, withServiceLevels } from "./engine/service-levels.ts";
import { type CheckOptions, flagOf, givenOptions, OPTIONS, validateOptionTypes } from "./options.ts";
import { modelNamed, recogniseModel, requireModelFits } from "./registry.ts";

const FOR_EVERY_MODEL = { ...SERVICE_LEVEL_OPTIONS, ...CONTEXT_OPTIONS };

export interface PreparedCheck {
  readonly model: ModelEntry;
  readonly checker: Checker;
  readonly input: CheckInput;
  readonly shape: Shape;
  /** The operations told the model. */
  readonly isGuessed: boolean;
  readonly sharedIndex: number | undefined;
}

/** Checks a history on this thread. */
export async function checkHistory(
  history: History,
  options: CheckOptions = {},
  progress?: CheckInput["progress"],
): Promise<Report> {
  const prepared = await prepareCheck(history, options, progress);
  return buildReport(prepared, prepared.checker.check(prepared.input));
}

/** Refuses what can be refused without a history, so that a typing mistake does not wait for a long read. */
export async function validateOptions(options: CheckOptions, own?: ModelEntry): Promise<void> {
  validateOptionTypes(options);
  validateExpected(options.expect, own);
  const model = own ?? (options.model === undefined ? undefined : modelNamed(options.model));
  if (model) await loadChecker(model, options);
}

/** `own` is a model that is not in the registry. It takes the place of `options.model`. */
export async function prepareCheck(
  given: History,
  options: CheckOptions,
  progress: CheckInput["progress"] = () => {},
  own?: ModelEntry,
): Promise<PreparedCheck> {
  validateOptionTypes(options);
  validateExpected(options.expect, own);
  progress("pairing events");
  const { history, values, operations, sharedIndex } = pairAndName(given);
  const isGuessed = !own && options.model === undefined;
  const model = own ?? (isGuessed ? recogniseModel(values, operations) : modelNamed(options.model!));
  requireModelFits(model, values, operations);
  const checker = await loadChecker(model, options);
  const shape = new ShapeFinder(model, options).advance(values, operations);
  const input = { history, values, operations, options: withShape(options, shape), progress };
  return { model, checker, input, shape, isGuessed, sharedIndex };
}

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
  const anomalies = withContext(judgement.anomalies, { model: model.name, checker, input, faults, ofModel });
  const doubts = [reasonToDoubt(input, judgement), shortfall(require, measures)];
  const doubt = doubts.filter(Boolean).join("; ");
  const doubted = (verdict: Verdict): Verdict => (doubt && verdict === "valid" ? "unknown" : verdict);
  const verdict = doubted(judgement.verdict);
  return {
    model: model.name,
    consistencyModels: judgement.consistencyModels,
    verdict,
    ...(verdict === "unknown" && { reason: [judgement.reason, doubt].filter(Boolean).join("; ") }),
    options: reportedOptions(input.options),
    anomalyTypes: judgement.anomalyTypes,
    anomalies,
    anomalyCounts: judgement.anomalyCounts,
    levels: Object.fromEntries(Object.entries(judgement.levels).map(([level, held]) => [level, doubted(held)])),
    ...(expect && { expected: expectations(expect, anomalies) }),
    warnings: [
      ...(doubt && verdict === "invalid" ? [doubt] : []),
      ...recordingWarnings(prepared),
      ...(judgement.warnings ?? []),
      ...(verdict === "invalid" ? [] : weaknesses(measures)),
    ],
    coverage,
  };
}

export function reportedOptions(options: CheckOptions): Report["options"] {
  return Object.fromEntries(ownOptions(options).filter(([name]) => !OPTIONS[name].type.inFile));
}

async function loadChecker(model: ModelEntry, options: CheckOptions): Promise<Checker> {
  const [stranger] =
    ownOptions(options).find(([name]) => !model.options.includes(name) && !(name in FOR_EVERY_MODEL)) ?? [];
  if (stranger) throw new AlibiError("usage", `${flagOf(stranger)} does not apply to the ${model.name} model`);
  validateServiceLevels(options);
  const checker = await model.load();
  checker.validate(options);
  return checker;
}

function ownOptions(options: CheckOptions): ReturnType<typeof givenOptions> {
  return givenOptions(options).filter(([name]) => name !== "model" && name !== "consistencyModels");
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
