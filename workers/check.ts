/** A whole check: bytes to History to Report, on the pool where that pays. */

import { prepareCheck, validateOptions } from "../checkers/check.ts";
import { buildReport } from "../checkers/engine/check.ts";
import type { Judgement, PreparedCheck } from "../checkers/engine/model.ts";
import type { Report } from "../checkers/engine/report.ts";
import type { CheckOptions } from "../checkers/options.ts";
import { formatOf, STANDARD_STREAM } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { locateHistory, openSource } from "../histories/source.ts";
import type { LocalModel } from "./custom-model.ts";
import type { Pool } from "./pool.ts";
import { readHistory } from "./read.ts";

/** Told the stage of a check and, where it is known, the share of that stage that is done. */
export type Progress = (stage: string, share?: number) => void;

export interface HistoryCheck {
  readonly options: CheckOptions;
  /** A user's own model, in place of `options.model`. */
  readonly local?: LocalModel;
  readonly progress?: Progress;
}

export interface FileCheck extends HistoryCheck {
  readonly path: string;
  readonly format: string | undefined;
  /** Given the history once it is read, for whatever is to be made of it besides the report. */
  readonly onHistory?: (history: History) => void;
}

/** A smaller history is checked before a thread has started and warmed up. */
export const MIN_SHARDED_OPERATIONS = 50_000;
/** Keys differ in difficulty, so a thread gets several shards. */
const SHARDS_PER_THREAD = 16;

export async function checkFileOn(pool: Pool, check: FileCheck): Promise<Report> {
  const { path, format, options, local, progress } = check;
  const saved = locateHistory(path, format);
  await validateOptions(options, local?.entry);
  const source = openSource(saved.path, saved.gzip);
  const onProgress = (bytes: number): void =>
    progress?.(`reading, ${Math.round(bytes / 1e6)} MB`, source.size && bytes / source.size);
  const history = await readHistory(source, saved.format, pool, { onProgress });
  check.onHistory?.(history);
  const report = await checkHistoryOn(pool, history, check);
  // Where the file's name does not tell its format, `verify` must learn it from the report.
  const isTold = path === STANDARD_STREAM || formatOf(saved.path) === saved.format;
  return isTold ? report : { ...report, options: { ...report.options, format: saved.format } };
}

export async function checkHistoryOn(pool: Pool, history: History, check: HistoryCheck): Promise<Report> {
  const prepared = await prepareCheck(history, check.options, check.progress, check.local?.entry);
  return buildReport(prepared, await judgeOn(pool, prepared, check));
}

async function judgeOn(pool: Pool, { model, checker, input }: PreparedCheck, check: HistoryCheck): Promise<Judgement> {
  const { local, progress } = check;
  const { history, operations, options } = input;
  const { sharding } = checker;
  const canTravel = pool.threads > 0 && (!local || local.url !== undefined);
  if (!sharding || !canTravel || operations.count < MIN_SHARDED_OPERATIONS) return checker.check(input);
  const shards = sharding.split(input, (pool.threads + 1) * SHARDS_PER_THREAD);
  if (shards.length === 1) return sharding.join(input, [sharding.check(input, shards[0])]);
  let done = 0;
  const run = async (shard: unknown, onPool: boolean): Promise<unknown> => {
    const task = { model: local?.url ?? model.name, history, operations, options, shard };
    const result = onPool
      ? await pool.run(local ? "checkLocal" : "check", task)
      : sharding.check({ ...input, progress() {} }, shard);
    progress?.("checking keys", ++done / shards.length);
    return result;
  };
  const results: Promise<unknown>[] = [];
  for (const shard of shards) {
    const result = run(shard, await pool.wantsWork(shards.length - results.length - 1));
    // A failure is thrown below, once every shard is under way.
    result.catch(() => {});
    results.push(result);
  }
  return sharding.join(input, await Promise.all(results));
}
