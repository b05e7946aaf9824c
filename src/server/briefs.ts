/** Briefs. A history is shrunk when its brief is first read, or just before its run is deleted, and then kept. */

import { messageOf } from "../../histories/errors.ts";
import type { Excerpt, Finding, FindingDetail } from "../contracts/findings.ts";
import { briefOf } from "../report/brief.ts";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import type { Run } from "./run.ts";
import { Turns } from "./turns.ts";

const MAX_SHRUNK_EVENTS = 2_000_000;
/** For shrinking, and again for quoting the history where that fails. */
const MAX_MILLIS = 20_000;
const MAX_WAITING = 64;
const NOTHING: Excerpt = { kind: "none", total: 0, events: [], faults: [] };

export class Briefs {
  private readonly context: Context;
  private readonly findRun: (id: string) => Promise<Run | undefined>;
  /** However many ask, briefs take one process at most. */
  private readonly turns = new Turns();
  private waiting = 0;

  constructor(context: Context, findRun: Briefs["findRun"]) {
    this.context = context;
    this.findRun = findRun;
  }

  async of(finding: FindingDetail): Promise<string> {
    const exhibit = (await this.context.store.call("exhibit", finding.id))!;
    const run = await this.findRun(exhibit.run);
    if (exhibit.excerpt || !run) return briefOf(finding, exhibit, exhibit.excerpt ?? NOTHING, run !== undefined);
    if (this.waiting >= MAX_WAITING) throw new Refusal("busy", `${MAX_WAITING} briefs are waiting to be made`);
    this.waiting++;
    const excerpt = await this.excerpt(finding, run, false).finally(() => this.waiting--);
    return briefOf(finding, exhibit, excerpt, !run.deleted);
  }

  async preserve(run: Run): Promise<void> {
    const { store } = this.context;
    for (const id of await store.call("exhibitedIn", run.id)) {
      await this.excerpt((await store.call("finding", id))!, run, true);
    }
  }

  private excerpt({ id, kind, signature }: Finding, run: Run, isLastChance: boolean): Promise<Excerpt> {
    const { store, checks, stopped, log } = this.context;
    return this.turns.take("", async () => {
      const exhibit = (await store.call("exhibit", id))!;
      if (exhibit.run !== run.id) return NOTHING;
      if (exhibit.excerpt) return exhibit.excerpt;
      const { isOpen, options } = run;
      const extent = run.settled();
      const make = (shrink?: string): Promise<Excerpt | undefined> =>
        checks.excerpt({ extent, options, isOpen, shrink, ops: exhibit.ops }, MAX_MILLIS, stopped).catch((error) => {
          stopped.throwIfAborted();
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
