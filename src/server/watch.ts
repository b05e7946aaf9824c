/**
 * The live checking of one open run. It follows the store at its own pace, so it holds no backlog, and resuming after
 * a restart is only starting again from the first batch.
 */

import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import type { Context } from "./context.ts";
import type { Cursor } from "./followers.ts";
import type { Extent } from "./work/feed.ts";

export interface Watched {
  readonly options: CheckOptions;
  /** The part of the run whose order is settled. */
  settled(): Extent;
  proved(report: Report, by: Extent): Promise<void>;
  /** Live checking has stopped for good. */
  failed(problem: string): void;
  progressed(): void;
}

/** A check this far behind slows the run's writers, each batch by at most the second figure, so a verdict stays prompt. */
const MAX_LAG_MILLIS = 300;
const MAX_DELAY_MILLIS = 500;
/** A smaller recheck ends sooner than a process could be replaced. */
const MIN_EVENTS_WORTH_ABORTING = 100_000;

export class Watch {
  /** How many events have been checked. */
  checked = 0;
  private readonly context: Context;
  private readonly run: Watched;
  private readonly abandoned = new AbortController();
  private stopped = false;
  private cursor: Cursor | undefined;
  private cursorIsMerged = false;
  private following: Promise<void> | undefined;
  /** When the oldest batch came that the check has not begun on, and the same for those that it is working on. */
  private dueSince: number | undefined;
  private workingSince: number | undefined;
  private recheckingEvents = 0;

  constructor(context: Context, run: Watched) {
    this.context = context;
    this.run = run;
  }

  get busy(): boolean {
    return this.following !== undefined;
  }

  /** Says that more of the run may be settled. */
  notify(): void {
    this.dueSince ??= performance.now();
    this.following ??= this.follow().finally(() => {
      this.following = undefined;
      if (this.dueSince !== undefined && !this.stopped) this.notify();
    });
  }

  /** Resolves once the check is near enough for another batch. */
  async pace(): Promise<void> {
    const deadline = performance.now() + MAX_DELAY_MILLIS;
    const isBehind = (now: number): boolean => now - (this.workingSince ?? now) > MAX_LAG_MILLIS && now < deadline;
    while (!this.stopped && isBehind(performance.now())) await sleep(5);
  }

  /** Frees the check's memory. The next batch starts it again from the first. */
  rest(): void {
    this.cursor?.close();
    this.cursor = undefined;
  }

  stop(): void {
    this.stopped = true;
    if (!this.following) this.rest();
    if (this.recheckingEvents >= MIN_EVENTS_WORTH_ABORTING) this.abandoned.abort();
  }

  private async follow(): Promise<void> {
    while (this.dueSince !== undefined && !this.stopped) {
      [this.workingSince, this.dueSince] = [this.dueSince, undefined];
      try {
        await this.advance(this.run.settled());
      } catch (error) {
        if (this.cursor?.isBystander()) this.dueSince ??= performance.now();
        else this.fail(error);
        this.rest();
      }
    }
    this.workingSince = undefined;
    if (this.stopped) this.rest();
  }

  private async advance(extent: Extent): Promise<void> {
    // A second stream changes the names and the order of what has been checked.
    if (extent.several !== this.cursorIsMerged) {
      this.rest();
      this.checked = 0;
    }
    this.cursorIsMerged = extent.several;
    for (let more = true; more && !this.stopped; ) {
      const options = this.cursor ? undefined : this.run.options;
      this.cursor ??= this.context.checkers.open();
      const advance = await this.cursor.advance(extent, options);
      this.checked = Math.max(this.checked, advance.checked);
      this.run.progressed();
      if (advance.report) return this.run.proved(advance.report, extent);
      if (advance.needsRechecks) this.context.rechecks.request(this.recheck);
      more = advance.more;
    }
  }

  private readonly recheck = async (): Promise<void> => {
    if (this.stopped) return;
    const extent = this.run.settled();
    if (extent.events === 0) return;
    this.recheckingEvents = extent.events;
    try {
      const { checks } = this.context;
      const { checked, proof } = await checks.ofOpen({ extent, options: this.run.options }, this.abandoned.signal);
      this.recheckingEvents = 0;
      this.checked = Math.max(this.checked, checked);
      this.run.progressed();
      if (proof) await this.run.proved(proof, extent);
    } catch (error) {
      this.fail(error);
    }
  };

  private fail(error: unknown): void {
    if (this.stopped || this.context.draining.aborted) return;
    this.stop();
    const where = error instanceof AlibiError && error.line ? `line ${error.line} of the history: ` : "";
    this.run.failed(`live checking has stopped: ${where}${messageOf(error)}`);
  }
}
