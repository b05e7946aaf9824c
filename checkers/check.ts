/** The way into a check: finds the model and its checker, and pairs the events. */

import { AlibiError } from "../histories/errors.ts";
import type { History } from "../histories/history.ts";
import { pairAndName } from "../histories/names.ts";
import type { Operations } from "../histories/operations.ts";
import type { Values } from "../histories/values.ts";
import { buildReport } from "./engine/check.ts";
import { validateExpected } from "./engine/expected.ts";
import { type CheckInput, inputOf } from "./engine/input.ts";
import type { Checker, PreparedCheck } from "./engine/model.ts";
import { flagOf, optionsIn } from "./engine/option-types.ts";
import { recogniseModel, requireModelFits } from "./engine/recognise.ts";
import type { Report } from "./engine/report.ts";
import { validateServiceLevels } from "./engine/service-levels.ts";
import { ShapeFinder, withShape } from "./engine/shape.ts";
import type { Model } from "./models/model.ts";
import { type CheckOptions, MODEL_OPTIONS, validateOptionTypes } from "./options.ts";
import { MODELS, modelNamed } from "./registry.ts";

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
export async function validateOptions(options: CheckOptions, own?: Model): Promise<void> {
  validateWithoutModel(options, own);
  const model = own ?? (options.model === undefined ? undefined : modelNamed(options.model));
  if (model) await loadChecker(model, options);
}

/** `own` is a model that is not in the registry. It takes the place of `options.model`. */
export async function prepareCheck(
  given: History,
  options: CheckOptions,
  progress: CheckInput["progress"] = () => {},
  own?: Model,
): Promise<PreparedCheck<Model>> {
  validateWithoutModel(options, own);
  progress("pairing events");
  const { history, values, operations, sharedIndex } = pairAndName(given);
  const isGuessed = !own && options.model === undefined;
  const model = own ?? (isGuessed ? recogniseModel(MODELS, values, operations) : modelNamed(options.model!));
  requireModelFits(model, MODELS, values, operations);
  const checker = await loadChecker(model, options);
  const shape = new ShapeFinder(model, options).advance(values, operations);
  const input = { history, values, operations, options: withShape(options, shape), progress };
  return { model, checker, input, shape, isGuessed, sharedIndex };
}

/** Gives a function that throws for any operation which the named model's check would refuse, and judges none. */
export async function batchValidator(options: CheckOptions): Promise<(values: Values, operations: Operations) => void> {
  const model = modelNamed(options.model!);
  const checker = await model.checker(options);
  return (values, operations) => {
    requireModelFits(model, MODELS, values, operations);
    const shaped = withShape(options, new ShapeFinder(model, options).advance(values, operations));
    if (checker.validateBatch) checker.validateBatch(inputOf(values, operations, shaped));
    else checker.check(inputOf(values, { ...operations, gap: 0 }, shaped));
  };
}

/** Whether a run in real-time order can be invalid at one length and not at a greater one. */
export function mayRecover({ model, percentile, minAcknowledged, maxRecovery }: CheckOptions): boolean {
  return Boolean(modelNamed(model!).restsOnEnding) || (percentile ?? minAcknowledged ?? maxRecovery) !== undefined;
}

function validateWithoutModel(options: CheckOptions, own: Model | undefined): void {
  validateOptionTypes(options);
  if (options.expect) validateExpected(options.expect, own ? [...MODELS, own] : MODELS);
}

async function loadChecker(model: Model, options: CheckOptions): Promise<Checker> {
  const [stranger] = optionsIn(MODEL_OPTIONS, options).find(([name]) => !(name in model.options)) ?? [];
  if (stranger) throw new AlibiError("usage", `${flagOf(stranger)} does not apply to the ${model.name} model`);
  validateServiceLevels(options);
  const checker = await model.checker(options);
  checker.validate(options);
  return checker;
}
