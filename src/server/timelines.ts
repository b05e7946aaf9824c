/** The timelines that people are looking at. A process holds each run's history while they do, and cuts slices of it. */

import AsyncLock from "async-lock";
import { LRUCache } from "lru-cache";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import type { Run } from "./run.ts";
import type { Job } from "./scheduler.ts";
import type { CheckApi } from "./work/check-process.ts";
import type { TimelineAnswer, TimelineQuestion } from "./work/timeline.ts";

const MAX_HELD = 4;
const IDLE_MILLIS = 120_000;
const MAX_WAITING = 64;

export class Timelines {
  private readonly context: Context;
  /** Both are by run. */
  private readonly jobs = new LRUCache<string, Job<CheckApi>>({
    max: MAX_HELD,
    ttl: IDLE_MILLIS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (job) => job.close(),
  });
  private readonly lock = new AsyncLock({ maxPending: Infinity });
  private waiting = 0;

  constructor(context: Context) {
    this.context = context;
  }

  async ask(run: Run, question: TimelineQuestion): Promise<TimelineAnswer> {
    if (this.waiting >= MAX_WAITING) throw new Refusal("busy", `${MAX_WAITING} requests for timelines are waiting`);
    this.waiting++;
    try {
      return await this.lock.acquire(run.id, () => {
        if (!this.jobs.has(run.id)) this.jobs.set(run.id, this.context.scheduler.open());
        const job = this.jobs.get(run.id)!;
        const isFinal = run.record.state === "sealed";
        const extent = isFinal ? run.extent() : run.upToFrontier();
        const asked = { id: job.id, extent, isFinal, model: run.options.model!, question };
        return job.call("timeline", asked, { events: extent.events, signal: run.removed });
      });
    } catch (error) {
      run.requirePresent();
      throw error;
    } finally {
      this.waiting--;
    }
  }
}
