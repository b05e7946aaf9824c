/** The drawn reports of runs. However many people watch a run, it is drawn once at a time, with a rest in between. */

import AsyncLock from "async-lock";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../histories/errors.ts";
import { markup } from "../report/markup.ts";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import type { Run } from "./run.ts";

export interface Drawing {
  readonly html: string;
  readonly isFinal: boolean;
}

interface Kept extends Drawing {
  /** What it shows, as `versionOf` names it. Undefined if it failed. */
  readonly version: string | undefined;
  /** Until then, on the monotonic clock, more events alone do not have it drawn again. */
  readonly restsUntil: number;
}

const MAX_KEPT = 32;
const MAX_WAITING = 16;
/** A run is read whole each time, so its charts are renewed less often as it grows. */
const REST_MILLIS_AN_EVENT = 0.02;
const MIN_REST_AFTER_FAILURE_MILLIS = 10_000;

export class Drawings {
  private readonly context: Context;
  /** Both are by run. */
  private readonly kept = new LRUCache<string, Kept>({ max: MAX_KEPT });
  private readonly lock = new AsyncLock({ maxPending: Infinity });
  private waiting = 0;

  constructor(context: Context) {
    this.context = context;
  }

  /** `left` is aborted when the client has gone. */
  of(run: Run, left: AbortSignal): Promise<Drawing> {
    return this.lock.acquire(run.id, async () => {
      const kept = this.kept.get(run.id);
      const mayLag = run.report === undefined || kept?.version === undefined;
      if (kept && (kept.version === versionOf(run) || (mayLag && performance.now() < kept.restsUntil))) return kept;
      if (this.waiting >= MAX_WAITING) throw new Refusal("busy", `${MAX_WAITING} runs are waiting to be drawn`);
      const signal = AbortSignal.any([left, run.removed]);
      this.waiting++;
      const drawing = await this.draw(run, signal).finally(() => this.waiting--);
      if (!signal.aborted) this.kept.set(run.id, drawing);
      return drawing;
    });
  }

  private async draw(run: Run, signal: AbortSignal): Promise<Kept> {
    const { report, record } = run;
    const [version, isFinal] = [versionOf(run), record.state === "sealed"];
    const rest = (): number => performance.now() + REST_MILLIS_AN_EVENT * record.events;
    // Past the frontier, a stream that is behind could still change the merged order.
    const extent = isFinal ? run.extent() : run.upToFrontier();
    try {
      const html = await this.context.scheduler.once("draw", { extent, report }, { events: extent.events, signal });
      return { html, isFinal, version, restsUntil: rest() };
    } catch (error) {
      const html = markup`<p class="warning">The run could not be drawn: ${messageOf(error)}</p>`.source;
      return { html, isFinal: false, version: undefined, restsUntil: rest() + MIN_REST_AFTER_FAILURE_MILLIS };
    }
  }
}

/** A proof is drawn once, so that it holds still under its reader while events go on arriving. */
function versionOf({ record: { state, batches }, report }: Run): string {
  if (state === "sealed") return "final";
  return report === undefined ? `${batches} batches` : "proof";
}
