/** The library. docs/library.md describes it. */

import { checkHistory } from "../checkers/check.ts";
import type { CheckOptions } from "../checkers/options.ts";
import type { Report } from "../checkers/report.ts";
import type { Event } from "../histories/history.ts";
import { historyOf } from "../histories/objects.ts";
import { checkFileOn } from "../workers/check.ts";
import { Pool } from "../workers/pool.ts";

export type { CheckOptions } from "../checkers/options.ts";
export type { Anomaly, Coverage, Report, Verdict } from "../checkers/report.ts";
export { AlibiError, type ErrorCode } from "../histories/errors.ts";
export type { Event, EventType, Value } from "../histories/history.ts";
export { toJson } from "../histories/json.ts";
export type { SimulateOptions } from "./simulator/options.ts";
export { simulate } from "./simulator/simulate.ts";

export interface FileOptions extends CheckOptions {
  /** Such as "edn" or "jsonl.gz". Without it, the extension tells the format. */
  readonly format?: string;
  /** How many threads may help with a large file. With 0, none is started. */
  readonly workers?: number;
}

/** Checks events that are in memory, in real-time order. Bad input rejects with an `AlibiError`. */
export async function check(events: Iterable<Event>, options: CheckOptions = {}): Promise<Report> {
  return checkHistory(historyOf(events), options);
}

/** Checks a saved history. Bad input rejects with an `AlibiError`. */
export async function checkFile(path: string, { format, workers, ...options }: FileOptions = {}): Promise<Report> {
  const pool = new Pool(workers);
  try {
    return await checkFileOn(pool, { path, format, options });
  } finally {
    await pool.close();
  }
}
