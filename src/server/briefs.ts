/** Briefs. Unless its run has done so, a history is shrunk when its brief is first read or the run is deleted. */

import AsyncLock from "async-lock";
import { messageOf } from "../../histories/errors.ts";
import type { Excerpt, Finding, FindingDetail } from "../contracts/findings.ts";
import { briefOf, ownExcerpt } from "../report/brief.ts";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import type { Run } from "./run.ts";

const MAX_SHRUNK_EVENTS = 2_000_000;
/** For shrinking, and again for quoting the history where that fails. */
const MAX_MILLIS = 20_000;
const MAX_WAITING = 64;
const NOTHING: Excerpt = { kind: "none", total: 0, events: [], faults: [] };

export class Briefs {
  private readonly context: Context;
  private readonly findRun: (id: string) => Promise<Run | undefined>;
  /** By finding, so that one is made only once however many ask. */
  private readonly lock = new AsyncLock({ maxPending: Infinity });
  private waiting = 0;

  constructor(context: Context, findRun: Briefs["findRun"]) {
    this.context = context;
    this.findRun = findRun;
  }

  /** `left` is aborted when the client has gone. */
  async of(finding: FindingDetail, left: AbortSignal): Promise<string> {
    const exhibit = (await this.context.store.call("exhibit", finding.id))!;
    const run = await this.findRun(exhibit.run);
    const ready = ownExcerpt(exhibit) ?? exhibit.excerpt;
    if (ready || !run) return briefOf(finding, exhibit, ready ?? NOTHING, run !== undefined);
    if (this.waiting >= MAX_WAITING) throw new Refusal("busy", `${MAX_WAITING} briefs are waiting to be made`);
    this.waiting++;
    const excerpt = await this.excerpt(finding, run, AbortSignal.any([left, run.removed])).finally(
      () => this.waiting--,
    );
    return briefOf(finding, exhibit, excerpt, !run.deleted);
  }

  async preserve(run: Run): Promise<void> {
    const { store } = this.context;
    for (const id of await store.call("exhibitedIn", run.id)) {
      await this.excerpt((await store.call("finding", id))!, run, run.removed, true);
    }
  }

  private excerpt(
    { id, kind, signature }: Finding,
    run: Run,
    signal: AbortSignal,
    isLastChance = false,
  ): Promise<Excerpt> {
    const { store, scheduler, stopped, log } = this.context;
    return this.lock.acquire(id, async () => {
      const exhibit = (await store.call("exhibit", id))!;
      if (exhibit.run !== run.id) return NOTHING;
      const ready = ownExcerpt(exhibit) ?? exhibit.excerpt;
      if (ready) return ready;
      const { isOpen, options } = run;
      const extent = run.settled();
      const terms = { events: extent.events, signal, maxMillis: MAX_MILLIS };
      const make = (shrink?: string): Promise<Excerpt | undefined> =>
        scheduler.once("excerpt", { extent, options, isOpen, shrink, ops: exhibit.ops }, terms).catch((error) => {
          stopped.throwIfAborted();
          if (signal.aborted) return undefined;
          return void log(
            `run ${run.id} could not be ${shrink ? "shrunk" : "quoted"} for a brief: ${messageOf(error)}`,
          );
        });
      const canShrink = kind === "anomaly" && extent.events <= MAX_SHRUNK_EVENTS;
      const excerpt = (canShrink ? await make(signature) : undefined) ?? (await make());
      // More events may yet make a better one. And a full disk must not keep a run from being deleted.
      if (excerpt && (excerpt.explanation !== undefined || !isOpen || isLastChance)) {
        await store.call("putExcerpt", { id, run: run.id, excerpt }).catch(() => {});
      }
      return excerpt ?? NOTHING;
    });
  }
}
