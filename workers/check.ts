/** A whole check: bytes to History to Report, on the pool where that pays. */

import { statSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { prepareCheck, type Reading, streamOrHold, validateOptions } from "../checkers/check.ts";
import { buildReport } from "../checkers/engine/check.ts";
import type { Keys } from "../checkers/engine/keys.ts";
import type { Report } from "../checkers/engine/report.ts";
import { MIN_SHARDED_OPERATIONS, shardsOfKeys } from "../checkers/engine/shards.ts";
import type { CheckOptions } from "../checkers/options.ts";
import { formatOf, STANDARD_STREAM } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { isRereadable, locateHistory } from "../histories/io/locate.ts";
import { openSource } from "../histories/io/source.ts";
import { Spool } from "../histories/io/spool.ts";
import type { LocalModel } from "./custom-model.ts";
import type { Pool } from "./pool.ts";
import { readHistory, readLocated } from "./read.ts";
import { FITTING_BYTES } from "./tuning.ts";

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
  /** Given the history once it is read, for whatever is to be made of it besides the report. It is then held whole. */
  readonly onHistory?: (history: History) => void;
}

/** Keys differ in difficulty, so a thread gets several shards. */
const SHARDS_PER_THREAD = 16;
/** With two cores, V8 keeps the second busy compiling the checker, and would do that again for each thread. */
const MIN_OPERATIONS_FOR_TWO = 400_000;

export async function checkFileOn(pool: Pool, check: FileCheck): Promise<Report> {
  const { path, format, options, local, progress, onHistory } = check;
  const saved = locateHistory(path, format);
  await validateOptions(options, local?.entry);
  const spool = saved.parts || isRereadable(saved.path) ? undefined : new Spool(openSource(saved.path, saved.gzip));
  const fromFile: Reading = (take) => {
    const onProgress = (bytes: number, size: number | undefined): void =>
      progress?.(`reading, ${Math.round(bytes / 1e6)} MB`, size && bytes / size);
    const settings = { onProgress, take };
    return spool ? readHistory(spool.open(), saved.format, pool, settings) : readLocated(saved, pool, settings);
  };
  try {
    const history = onHistory && (await fromFile());
    if (history) onHistory(history);
    const fits = !spool && !saved.gzip && (statSync(saved.path, { throwIfNoEntry: false })?.size ?? 0) <= FITTING_BYTES;
    const report = await checkReadingOn(pool, history ? async () => history : fromFile, check, fits);
    // Where the file's name does not tell its format, `verify` must learn it from the report.
    const isTold = saved.parts || path === STANDARD_STREAM || formatOf(saved.path) === saved.format;
    return isTold ? report : { ...report, options: { ...report.options, format: saved.format } };
  } finally {
    spool?.close();
  }
}

export function checkHistoryOn(pool: Pool, history: History, check: HistoryCheck): Promise<Report> {
  return checkReadingOn(pool, async () => history, check);
}

export async function checkReadingOn(pool: Pool, read: Reading, check: HistoryCheck, fits = false): Promise<Report> {
  const { local, progress } = check;
  const given = await streamOrHold(read, check.options, { own: local?.entry, fits });
  if ("verdict" in given) return given;
  const prepared = await prepareCheck(given, check.options, progress, local?.entry);
  const { checker, input } = prepared;
  const { history, operations, options } = input;
  const least = pool.threads === 1 ? MIN_OPERATIONS_FOR_TWO : MIN_SHARDED_OPERATIONS;
  const canTravel = pool.threads > 0 && (!local || local.url !== undefined);
  if (operations.count < least || !canTravel) return buildReport(prepared, checker.check(input));

  const model = local?.url === undefined ? prepared.model.name : { url: local.url };
  const task = { model, history, operations, options };
  // The check names the first bad operation. If it finds none, the report counts again, and throws what this did.
  const totals = pool.isWarm && !local ? pool.call("countTotals", task).catch(() => undefined) : undefined;
  const { sharding } = checker;
  if (!sharding?.keysOf) return buildReport(prepared, checker.check(input), await totals);

  const { keys, decided } = sharding.keysOf(input);
  const pays = keys.members.length + keys.shared.length >= least;
  const shards = shardsOfKeys(keys, (pool.threads + 1) * SHARDS_PER_THREAD);
  const results = [Promise.resolve(decided)];
  let done = 0;
  const checkShard = async (shard: Keys, isForPool: boolean): Promise<unknown> => {
    const result = isForPool
      ? await pool.call("checkShard", { ...task, keys: shard })
      : sharding.check({ ...input, progress() {} }, shard);
    progress?.("checking keys", ++done / shards.length);
    return result;
  };
  for (const [place, shard] of shards.entries()) {
    // Results come in meanwhile, which tells who is free.
    await nextTurn();
    results.push(checkShard(shard, pays && pool.wantsWork(shards.length - place - 1)));
    // A failure is thrown below, once every shard is under way.
    results.at(-1)!.catch(() => {});
  }
  return buildReport(prepared, sharding.join(input, await Promise.all(results)) ?? checker.check(input), await totals);
}
