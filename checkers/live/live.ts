/**
 * Checks a run while it is still going, batch by batch.
 *
 * A live `invalid` is never taken back, so it is given only where the offline check of every well-formed continuation
 * is invalid too. That is what the offline check says of the events so far followed by `GAP`, which is also how to
 * check a run periodically where there is no live check, or where it asks for that.
 */

import type { History } from "../../histories/history.ts";
import { validateOptions } from "../check.ts";
import type { CheckOptions } from "../options.ts";
import { modelNamed } from "../registry.ts";
import type { Report } from "../report.ts";

/** Pure and synchronous. Its state cannot be saved or sent to another thread: to resume, push the run again. */
export interface LiveCheck {
  /**
   * Takes the run's next events, in the order checked. The batch has its own atoms and tape, and may be overwritten
   * once this returns. Its `line` column is ignored: an event's line is its position in the run, from 1, and an event
   * with no `index` is named by its position in the run, from 0.
   *
   * Returns a report, whose verdict is `invalid`, once the run is proved so. It has the anomaly's explanation and
   * witness, but may show less than the offline report, which sees the whole history.
   *
   * Throws the `AlibiError` with which the offline check would refuse these events. Either ends the check: later
   * calls return the same report or throw the same error, and do no work.
   */
  push(batch: History): Report | undefined;
  /**
   * Whether the offline check could prove the run invalid where `push` does not, so that it should be run
   * periodically as well. Read it after each push: it may turn true, as when a search spends its budget.
   */
  readonly needsRechecks: boolean;
}

/** By the model's name. Loaded on demand, like the checkers. */
const STARTERS: Readonly<Record<string, (options: CheckOptions) => Promise<LiveCheck>>> = {};

/** Undefined if no model is named, or it has no incremental checker. Bad options get the offline check's error. */
export async function startLiveCheck(options: CheckOptions): Promise<LiveCheck | undefined> {
  await validateOptions(options);
  return options.model === undefined ? undefined : STARTERS[modelNamed(options.model).name]?.(options);
}
