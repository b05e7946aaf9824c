/** The way into a check: finds the model and its checker, and decides whether the history is held or streamed. */

import { AlibiError } from "../histories/errors.ts";
import { type History, historyWith } from "../histories/history.ts";
import type { Taker } from "../histories/io/reader.ts";
import { pairAndName } from "../histories/names.ts";
import { type Operations, operationsWith, pairOperations } from "../histories/operations.ts";
import { Values } from "../histories/values.ts";
import { buildReport } from "./engine/check.ts";
import { validateExpected } from "./engine/expected.ts";
import { type CheckInput, inputOf } from "./engine/input.ts";
import type { Checker, PreparedCheck } from "./engine/model.ts";
import { flagOf, optionsIn } from "./engine/option-types.ts";
import { recogniseModel, requireModelFits } from "./engine/recognise.ts";
import type { Report } from "./engine/report.ts";
import { validateServiceLevels } from "./engine/service-levels.ts";
import { ShapeFinder, withShape } from "./engine/shape.ts";
import type { Opening, Stream } from "./engine/stream.ts";
import { stretchOf, WINDOW_SIZES, type WindowSizes, weightBoundOf } from "./engine/window-sizes.ts";
import type { Model } from "./models/model.ts";
import { type CheckOptions, MODEL_OPTIONS, validateOptionTypes } from "./options.ts";
import { MODELS, modelNamed } from "./registry.ts";

/** Reads a history from its start, and gives the events that `take` has not taken. It may be called again. */
export type Reading = (take?: Taker) => Promise<History>;

/** Multiples of a short history. Their difference allows for a first part that is unlike the rest. */
const SEEMS_LONG = 1.5;
const SURELY_LONG = 1.25;
const MISJUDGED = Symbol("misjudged");

export interface CheckSettings {
  /** A model that is not in the registry. It takes the place of `options.model`. */
  readonly own?: Model;
  readonly sizes?: WindowSizes;
  /** The history is known to fit in memory, so it is held if its keys can then be checked on several threads. */
  readonly fits?: boolean;
}

/** Checks a history on this thread. */
export async function checkReading(
  read: Reading,
  options: CheckOptions,
  settings: CheckSettings = {},
): Promise<Report> {
  const outcome = await streamOrHold(read, options, settings);
  if ("verdict" in outcome) return outcome;
  const prepared = await prepareCheck(outcome, options, undefined, settings.own);
  return buildReport(prepared, prepared.checker.check(prepared.input));
}

/**
 * Every check comes through here. A long history streams where its model can, and this gives its report. Any other is
 * given back in memory, to be checked whole.
 */
export async function streamOrHold(
  read: Reading,
  options: CheckOptions,
  settings: CheckSettings = {},
): Promise<Report | History> {
  try {
    return await streamIfLong(read, options, settings);
  } catch (error) {
    if (error !== MISJUDGED) throw error;
    return streamIfLong((take) => read(take && ((events) => take(events))), options, settings);
  }
}

/**
 * A history whose first part foretells that it is long streams from there, and is not gathered first. That must change
 * no report, so it throws `MISJUDGED` if the stream ends, or gives up, about where it would otherwise have opened.
 */
async function streamIfLong(
  read: Reading,
  options: CheckOptions,
  { own, sizes = WINDOW_SIZES, fits }: CheckSettings,
): Promise<Report | History> {
  const { short, margin } = sizes;
  let stream: Stream | undefined;
  let [weighed, weight] = [0, 0];
  const isInDoubt = (): boolean => weight <= short && stream!.weight <= SURELY_LONG * short;
  const take = async (events: History, share = 1): Promise<boolean> => {
    if (stream) {
      stream.push(events);
      if (stream.needsWhole && isInDoubt()) throw MISJUDGED;
    } else if (weight <= short) {
      if (share === 1 && weightBoundOf(events) <= short) return false;
      const stretch = stretchOf(events, weighed, short + 1 - weight);
      [weighed, weight] = [stretch.end, weight + stretch.weight];
      if (weight <= short && weight <= Math.max(margin, share * SEEMS_LONG * short)) return false;
      const start = historyWith(events, { length: weighed });
      stream = await streamFor(start, options, { own, sizes, fits });
      if (stream && !own) await rehearse(start, options, sizes);
      stream?.push(events);
      // These events are all still in hand, so they need not be read again.
      if (stream?.needsWhole) stream = undefined;
    }
    return stream !== undefined;
  };
  const readAll = async (): Promise<History | undefined> => {
    const rest = await read(take);
    return (await take(rest)) ? undefined : rest;
  };
  const whole = await readAll();
  if (whole) return whole;
  if (isInDoubt()) throw MISJUDGED;
  // Any further pass is over a history that is known to be long.
  weight = Infinity;
  for (;;) {
    const ending = stream!.finish();
    if (ending && "verdict" in ending) return ending;
    stream = ending;
    if (!stream) return read();
    await readAll();
  }
}

export function checkHistory(history: History, options: CheckOptions = {}, settings?: CheckSettings): Promise<Report> {
  return checkReading(async () => history, options, settings);
}

/** Undefined if the model has no streaming check for these options. Bad options get their error. */
export async function openStream(
  model: Model,
  options: CheckOptions,
  how: Pick<Opening, "isGuessed" | "isLive" | "sizes">,
): Promise<Stream | undefined> {
  const checker = await loadChecker(model, options);
  const watch = await model.watcher?.(options);
  if (!watch) return undefined;
  return new (await import("./engine/stream.ts")).Stream({ model, models: MODELS, checker, options, watch, ...how });
}

/** The check of the whole history says what is wrong with options or with a start that tells no model. */
async function streamFor(
  start: History,
  options: CheckOptions,
  { own, sizes, fits }: CheckSettings & { sizes: WindowSizes },
) {
  try {
    validateWithoutModel(options, own);
    const named = own ?? (options.model === undefined ? undefined : modelNamed(options.model));
    const values = new Values(start);
    const model = named ?? recogniseModel(MODELS, values, pairOperations(values));
    if (fits && (await model.checker(options)).sharding?.keysOf) return undefined;
    return await openStream(model, options, { isGuessed: !named, isLive: false, sizes });
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
}

/**
 * Streams a few tiny windows, and drops the result. In a first window of full size, V8 compiles each loop before it has
 * seen the code after it, and then all over again. That costs a fifth of a second.
 */
async function rehearse(start: History, options: CheckOptions, { short, batch, margin }: WindowSizes): Promise<void> {
  const sizes = { short, batch: Math.ceil(batch / 128), margin: Math.ceil(margin / 8) };
  const stream = await streamFor(start, options, { sizes });
  stream?.push(historyWith(start, { length: Math.min(start.length, batch >> 3) }));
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
  const { history, values, operations, ...naming } = pairAndName(given);
  const isGuessed = !own && options.model === undefined;
  const model = own ?? (isGuessed ? recogniseModel(MODELS, values, operations) : modelNamed(options.model!));
  requireModelFits(model, MODELS, values, operations);
  const checker = await loadChecker(model, options);
  const shape = new ShapeFinder(model, options).advance(values, operations);
  const input = { history, values, operations, options: withShape(options, shape), progress };
  return { model, checker, input, shape, isGuessed, ...naming };
}

/** Gives a function that throws for any operation which the named model's check would refuse, and judges none. */
export async function batchValidator(options: CheckOptions): Promise<(values: Values, operations: Operations) => void> {
  const model = modelNamed(options.model!);
  const checker = await model.checker(options);
  return (values, operations) => {
    requireModelFits(model, MODELS, values, operations);
    const shaped = withShape(options, new ShapeFinder(model, options).advance(values, operations));
    if (checker.validateBatch) checker.validateBatch(inputOf(values, operations, shaped));
    else checker.check(inputOf(values, operationsWith(operations, { gap: 0 }), shaped));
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
