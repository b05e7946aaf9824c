/** The last check of a sealed run: the end of its live check where that can give the report, or else a whole one. */

import type { Report } from "../../checkers/engine/report.ts";
import { WINDOW_SIZES } from "../../checkers/engine/window-sizes.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { messageOf } from "../../histories/errors.ts";
import type { RunCheck } from "../../workers/queue/executor.ts";
import type { Context } from "./context.ts";
import { type CheckOutcome, outcomeOf, outcomeOfFailure } from "./outcomes.ts";
import type { Watch } from "./watch.ts";
import type { Extent } from "./work/feed.ts";

export interface SealedRun {
  readonly extent: Extent;
  readonly bytes: number;
  /** The name of its download. */
  readonly file: string;
  readonly options: CheckOptions;
  readonly watch: Watch | undefined;
  /** Aborted once it is deleted. */
  readonly removed: AbortSignal;
}

export interface Conclusion {
  readonly outcome: CheckOutcome;
  /** Of the download, if it could be read. */
  readonly hash: string | null;
}

/** It gives nothing for a deleted run, nor if the service's own end cut the check short: a restart runs it again. */
export async function lastCheck(context: Context, run: SealedRun): Promise<Conclusion | undefined> {
  const { settings, scheduler, metrics, draining, stopped } = context;
  const { extent, file, options, removed } = run;
  const { events } = extent;
  const stopTimer = metrics.checkSeconds.startTimer();
  const live = await run.watch?.finish(extent);
  // A short run is no burden to an executor, whose workers may have been chosen for the last word.
  const isForExecutor = settings.executor !== undefined && events <= WINDOW_SIZES.short;
  const checking = async (): Promise<Report> =>
    (isForExecutor ? undefined : live?.report) ??
    settings.executor?.check(forWorkers(context, run)) ??
    scheduler.once("checkStored", { extent, options }, { events, signal: removed });
  let crashed = false;
  const [outcome, hash] = await Promise.all([
    checking().then(
      (report) => outcomeOf(file, report),
      (error) => {
        crashed = true;
        return outcomeOfFailure(file, options, events, error);
      },
    ),
    live?.hash ?? hashOf(context, run),
  ]);
  if (stopped.aborted || (draining.aborted && (crashed || hash === null)) || removed.aborted) return undefined;
  stopTimer();
  return { outcome, hash };
}

function forWorkers(
  { scheduler: { once }, stopped }: Context,
  { extent, bytes, options, removed }: SealedRun,
): RunCheck {
  const signal = AbortSignal.any([removed, stopped]);
  const { run, events } = extent;
  const asked = { extent, bytes, options };
  return {
    run,
    options,
    signal,
    split: (count) => once("split", { ...asked, count }, { events, signal }),
    join: (count, results) => once("join", { ...asked, count, results }, { events, signal }),
  };
}

async function hashOf({ scheduler, log }: Context, { extent, removed }: SealedRun): Promise<string | null> {
  try {
    // It holds one part of the run at a time.
    return await scheduler.once("hash", extent, { events: 0, signal: removed });
  } catch (error) {
    if (!removed.aborted) log(`run ${extent.run} could not be hashed: ${messageOf(error)}`);
    return null;
  }
}
