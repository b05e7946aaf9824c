/**
 * Checks a run while it is still going, batch by batch.
 *
 * A live `invalid` is never taken back, so it is given only where the offline check of every well-formed continuation
 * is invalid too. Where there is no live check, or it asks for rechecks, the offline check can stand in: give it the
 * events so far followed by `GAP`, and ask `provesInvalid` of its report.
 */

import type { History } from "../histories/history.ts";
import { openStream, validateOptions } from "./check.ts";
import type { Report } from "./engine/report.ts";
import { SERVICE_LEVEL_TYPES } from "./engine/service-levels.ts";
import { WINDOW_SIZES } from "./engine/window-sizes.ts";
import type { Model } from "./models/model.ts";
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
   * witness, but only the final report counts every anomaly. If the report has a warning, its explanation was made
   * from recent events alone, and the check of the run so far would give a fuller one.
   *
   * Throws the `AlibiError` with which the offline check would refuse these events, and then does so at every call.
   */
  push(batch: History): Report | undefined;
  /**
   * Whether the offline check could prove the run invalid where `push` does not, so that it should be run
   * periodically as well. Read it after each push: it may change, as when a search spends its budget.
   */
  readonly needsRechecks: boolean;
  /** Ends the run. It gives the report that the offline check would, unless that takes another look at the events. */
  finish(): Report | undefined;
}

/** Undefined if no model is named, or it has no streaming check. Bad options get the offline check's error. */
export async function startLiveCheck(options: CheckOptions, sizes = WINDOW_SIZES): Promise<LiveCheck | undefined> {
  await validateOptions(options);
  if (options.model === undefined) return undefined;
  const stream = await openStream(modelNamed(options.model), options, { isGuessed: false, isLive: true, sizes });
  if (!stream) return undefined;
  let proof: Report | undefined;
  return {
    push(batch) {
      if (!proof) stream.push(batch);
      proof ??= stream.judgeNow();
      return proof;
    },
    get needsRechecks() {
      return stream.needsRechecks;
    },
    finish() {
      const ending = proof ? undefined : stream.finish();
      return ending && "verdict" in ending ? ending : undefined;
    },
  };
}

/**
 * Whether the offline report on an unfinished run, which ended in `GAP`, stands whatever comes next. Not every
 * `invalid` does: at read uncommitted, for one, a write cycle goes away if one of its open transactions fails.
 */
export function provesInvalid(report: Report, model: Model = modelNamed(report.model)): boolean {
  const stands = (type: string): boolean =>
    SERVICE_LEVEL_TYPES.includes(type) || (model.isMonotone?.(type, report) ?? true);
  return report.verdict === "invalid" && report.anomalyTypes.some(stands);
}
