/**
 * Checks a run while it is still going, batch by batch.
 *
 * A live `invalid` is never taken back, so it is given only where the offline check of every well-formed continuation
 * is invalid too. Where there is no live check, or it asks for rechecks, the offline check can stand in: give it the
 * events so far followed by `GAP`, and ask `provesInvalid` of its report.
 */

import type { History } from "../histories/history.ts";
import { validateOptions } from "./check.ts";
import { LiveRun, type Watcher } from "./engine/live-run.ts";
import type { ModelEntry } from "./engine/model.ts";
import type { Report } from "./engine/report.ts";
import type { LinearizableChecker } from "./models/linearizable/check/checker.ts";
import { TRANSACTION_MODELS } from "./models/transactions/models.ts";
import { isTransactional, parseType } from "./models/transactions/spec/anomaly-types.ts";
import { levelNamed } from "./models/transactions/spec/levels.ts";
import { isLasting } from "./models/transactions/spec/monotone.ts";
import type { CheckOptions } from "./options.ts";
import { modelNamed } from "./registry.ts";

/** Pure and synchronous. Its state cannot be saved or sent to another thread: to resume, push the run again. */
export interface LiveCheck {
  /**
   * Takes the run's next events, in the order checked. The batch has its own atoms and tape, and may be overwritten
   * once this returns. Its `line` column is ignored: an event's line is its position in the run, from 1, and an event
   * with no `index` is named by its position in the run, from 0.
   *
   * Returns a report, whose verdict is `invalid`, once the run is proved so. It has the anomaly's explanation and
   * witness, but only the offline report counts every anomaly. If the report has a warning, its explanation was made
   * from recent events alone, and the offline check of the run so far would give a fuller one.
   *
   * Throws the `AlibiError` with which the offline check would refuse these events. Either ends the check: later
   * calls return the same report or throw the same error, and do no work.
   */
  push(batch: History): Report | undefined;
  /**
   * Whether the offline check could prove the run invalid where `push` does not, so that it should be run
   * periodically as well. Read it after each push: it may change, as when a search spends its budget.
   */
  readonly needsRechecks: boolean;
}

/** Undefined if no model is named, or it has no incremental checker. Bad options get the offline check's error. */
export async function startLiveCheck(options: CheckOptions): Promise<LiveCheck | undefined> {
  await validateOptions(options);
  if (options.model === undefined) return undefined;
  const model = modelNamed(options.model);
  const watch = await watcherFor(model, options);
  return watch && new LiveRun(model, options, watch);
}

/**
 * Whether the offline report on an unfinished run, which ended in `GAP`, stands whatever comes next. Not every
 * `invalid` does: at read uncommitted, for one, a write cycle goes away if one of its open transactions fails.
 */
export function provesInvalid({ model, verdict, consistencyModels, options, anomalyTypes }: Report): boolean {
  if (verdict !== "invalid" || !TRANSACTION_MODELS.some(({ name }) => name === model)) return verdict === "invalid";
  const levels = consistencyModels.map((name) => levelNamed(name).level);
  const named = ((options.anomalies ?? []) as string[]).map(parseType);
  return anomalyTypes.some((type) => !isTransactional(type) || isLasting(type, levels, named));
}

async function watcherFor(
  model: ModelEntry,
  given: CheckOptions,
): Promise<((options: CheckOptions) => Watcher) | undefined> {
  if (model.name === "list-append") {
    const { ListWatcher } = await import("./models/transactions/live/watcher.ts");
    return (options) => new ListWatcher(options);
  }
  const isLinearizableCounter = model.name === "counter" && Boolean(given.consistencyModels?.length);
  const checker = isLinearizableCounter
    ? (await import("./models/linearizable/spec/counter.ts")).counterChecker
    : await model.load();
  if (!("modelFor" in checker)) return undefined;
  const { KeyWatcher } = await import("./models/linearizable/live/watcher.ts");
  return (options) => new KeyWatcher(checker as LinearizableChecker, options);
}
