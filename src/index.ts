/** The library. docs/library.md describes it. */

import type { Report } from "../checkers/engine/report.ts";
import type { CustomModel, CustomOperation } from "../checkers/models/linearizable/spec/custom.ts";
import { type CheckOptions as NamedOptions, validateOptionTypes } from "../checkers/options.ts";
import type { Shrunk } from "../checkers/shrink.ts";
import type { Verification } from "../checkers/verify.ts";
import type { Event } from "../histories/history.ts";
import { historyOf } from "../histories/objects.ts";
import { asEvents } from "../histories/records.ts";
import { checkFileOn, checkHistoryOn, type HistoryCheck } from "../workers/check.ts";
import { localModel } from "../workers/custom-model.ts";
import { Pool } from "../workers/pool.ts";

export type {
  Anomaly,
  AnomalyContext,
  Coverage,
  Fault,
  FaultEffect,
  Hint,
  Outcomes,
  Report,
  Verdict,
} from "../checkers/engine/report.ts";
export type { CustomModel, CustomOperation } from "../checkers/models/linearizable/spec/custom.ts";
export type { Shrunk } from "../checkers/shrink.ts";
export type { Distribution } from "../checkers/simulation/workload.ts";
export type { Verification } from "../checkers/verify.ts";
export { AlibiError, type ErrorCode } from "../histories/errors.ts";
export type { Event, EventType, Scalar, Value } from "../histories/history.ts";
export { toJson } from "../histories/json.ts";
export type { SimulateOptions } from "./simulator/options.ts";
export { simulate } from "./simulator/simulate.ts";

export interface CheckOptions extends Omit<NamedOptions, "model"> {
  /**
   * The name of a model, your own model, or the `file:` URL of a module whose default export it is. A string is never
   * taken for a path. Without it, the operations tell the model.
   */
  readonly model?: string | CustomModel<unknown, CustomOperation<string, unknown, unknown>> | URL;
}

export interface FileOptions extends CheckOptions {
  /** Such as "edn" or "jsonl.gz". Without it, the extension tells the format. */
  readonly format?: string;
  /** How many threads may help with a large file. With 0, none is started. */
  readonly workers?: number;
}

/** Checks events that are in memory, in real-time order. Bad input rejects with an `AlibiError`. */
export async function check(events: Iterable<Event>, options: CheckOptions = {}): Promise<Report> {
  return checkHistoryOn(new Pool(0), asEvents(historyOf(events)), await checkOf(options));
}

/** Checks a saved history. Bad input rejects with an `AlibiError`. */
export async function checkFile(path: string, { format, workers, ...options }: FileOptions = {}): Promise<Report> {
  const pool = new Pool(workers);
  try {
    return await checkFileOn(pool, { path, format, ...(await checkOf(options)) });
  } finally {
    await pool.close();
  }
}

export interface VerifyOptions {
  /** Your own model, if the check used one. A built-in model is taken from the report. */
  readonly model?: Exclude<CheckOptions["model"], string>;
  /** The budget for each witness that takes a search. */
  readonly maxSteps?: number;
}

/** Re-checks a report's witnesses, or replays a certificate. Bad input rejects with an `AlibiError`. */
export async function verify(
  events: Iterable<Event>,
  report: unknown,
  options: VerifyOptions = {},
): Promise<Verification> {
  const { verifyReport } = await import("../checkers/verify.ts");
  const { model, maxSteps } = options;
  validateOptionTypes({ maxSteps });
  const own = model === undefined ? undefined : (await localModel(model)).entry;
  return verifyReport(asEvents(historyOf(events)), report, { own, maxSteps });
}

export interface ShrinkOptions extends CheckOptions {
  /** The kind of anomaly to keep. The default is the first in the report. */
  readonly type?: string;
}

/** Cuts failing events to a few that show the same violation. */
export async function shrink(events: Iterable<Event>, { type, ...options }: ShrinkOptions = {}): Promise<Shrunk> {
  const { shrinkOn } = await import("../workers/shrink.ts");
  return (await shrinkOn(new Pool(0), asEvents(historyOf(events)), await checkOf(options), type)).shrunk;
}

async function checkOf({ model, ...options }: CheckOptions): Promise<HistoryCheck> {
  if (typeof model === "object" && model !== null) return { options, local: await localModel(model) };
  return { options: { ...options, model } };
}
