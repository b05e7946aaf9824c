/**
 * The live checking of one open run. It follows the store at its own pace, so it holds no backlog, and resuming after
 * a restart is only starting again from the first batch.
 */

import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../../checkers/engine/report.ts";
import { WINDOW_SIZES } from "../../checkers/engine/window-sizes.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import type { Context } from "./context.ts";
import type { Job } from "./scheduler.ts";
import type { CheckApi, Finish } from "./work/check-process.ts";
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
/** A run's rechecks take at most this share of one core. */
const RECHECK_SHARE = 0.25;
const MIN_REST_MILLIS = 100;

export class Watch {
  /** How many events have been checked. */
  checked = 0;
  private readonly context: Context;
  private readonly run: Watched;
  private readonly abandoned = new AbortController();
  private readonly sealed = new AbortController();
  private job: Job<CheckApi> | undefined;
  private jobIsMerged = false;
  private hasLiveCheck = true;
  private following: Promise<void> | undefined;
  /** When the oldest batch came that the check has not begun on, and the same for those that it is working on. */
  private dueSince: number | undefined;
  private workingSince: number | undefined;
  /** Each lets a batch go that waits for the check to catch up. */
  private readonly paced = new Set<() => void>();
  private isRecheckDue = false;
  private isRechecking = false;
  /** It has needed a recheck, so the seal will need one too. */
  private isInDoubt = false;

  constructor(context: Context, run: Watched) {
    this.context = context;
    this.run = run;
  }

  get busy(): boolean {
    return this.following !== undefined;
  }

  private get stopped(): boolean {
    return this.abandoned.signal.aborted;
  }

  private get isBehind(): boolean {
    return !this.stopped && performance.now() - (this.workingSince ?? Infinity) > MAX_LAG_MILLIS;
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
    if (!this.isBehind) return;
    await new Promise<void>((resolve) => {
      const release = (): void => {
        clearTimeout(timer);
        this.paced.delete(release);
        resolve();
      };
      const timer = setTimeout(release, MAX_DELAY_MILLIS);
      this.paced.add(release);
    });
  }

  /** Takes the check to the end of the sealed run, and ends it. It gives nothing if it has stopped, or cannot finish. */
  async finish(extent: Extent): Promise<Finish | undefined> {
    this.sealed.abort();
    if (this.isInDoubt) this.stop();
    // A short run that is this far behind is a hard one, which the check of the whole does better.
    const patience = extent.events <= WINDOW_SIZES.short ? setTimeout(() => this.stop(), MAX_LAG_MILLIS) : undefined;
    try {
      while (this.following && !this.stopped) await this.following;
      const { job } = this;
      if (!job || this.stopped || extent.several !== this.jobIsMerged) return undefined;
      const [asked, terms] = [{ id: job.id, extent, options: this.run.options }, { events: extent.events }];
      let advance = await job.call("advance", asked, terms);
      while (advance?.more && !advance.report) advance = await job.call("advance", asked, terms);
      if (!advance || advance.report) return undefined;
      return await job.call("finish", { id: job.id, checked: advance.checked }, terms);
    } catch {
      // The check from the store meets the same trouble, and reports it.
      return undefined;
    } finally {
      clearTimeout(patience);
      this.stop();
    }
  }

  /** Frees the check's memory. The next batch starts it again from the first. */
  rest(): void {
    this.job?.close();
    this.job = undefined;
  }

  stop(): void {
    this.abandoned.abort();
    this.rest();
  }

  private async follow(): Promise<void> {
    while (this.dueSince !== undefined && !this.stopped) {
      [this.workingSince, this.dueSince] = [this.dueSince, undefined];
      this.releasePaced();
      await this.advance(this.run.settled()).catch((error) => this.fail(error));
    }
    this.workingSince = undefined;
    this.releasePaced();
  }

  private releasePaced(): void {
    if (!this.isBehind) for (const release of this.paced) release();
  }

  private async advance(extent: Extent): Promise<void> {
    // A second stream changes the names and the order of what has been checked.
    if (extent.several !== this.jobIsMerged) {
      this.rest();
      [this.checked, this.isInDoubt] = [0, false];
    }
    this.jobIsMerged = extent.several;
    while (this.hasLiveCheck && !this.stopped) {
      this.job ??= this.context.scheduler.open();
      const asked = { id: this.job.id, extent, options: this.run.options };
      const advance = await this.job.call("advance", asked, { events: extent.events });
      if (!advance) break;
      if (advance.report) await this.run.proved(advance.report, extent);
      if (advance.needsRechecks && !advance.report) void this.recheck();
      else this.note(advance.checked);
      if (advance.report || !advance.more) return;
    }
    this.hasLiveCheck = false;
    this.rest();
    void this.recheck();
  }

  /** Asking again before the next one has begun adds nothing. */
  private async recheck(): Promise<void> {
    this.isRecheckDue = true;
    this.isInDoubt = true;
    if (this.sealed.signal.aborted) this.stop();
    if (this.isRechecking) return;
    this.isRechecking = true;
    const signal = AbortSignal.any([this.abandoned.signal, this.sealed.signal]);
    const { options } = this.run;
    try {
      while (this.isRecheckDue && !signal.aborted) {
        this.isRecheckDue = false;
        const [extent, started] = [this.run.settled(), performance.now()];
        const { events } = extent;
        if (events === 0) continue;
        const { checked, proof } = await this.context.scheduler.once(
          "recheck",
          { extent, options },
          { events, signal },
        );
        if (proof) await this.run.proved(proof, extent);
        this.note(checked);
        const rest = (performance.now() - started) * (1 / RECHECK_SHARE - 1);
        await sleep(Math.max(MIN_REST_MILLIS, rest), undefined, { signal, ref: false });
      }
    } catch (error) {
      if (!signal.aborted) this.fail(error);
    }
    this.isRechecking = false;
  }

  private note(checked: number): void {
    this.checked = Math.max(this.checked, checked);
    this.run.progressed();
  }

  private fail(error: unknown): void {
    if (this.stopped || this.context.draining.aborted) return;
    this.stop();
    const where = error instanceof AlibiError && error.line ? `line ${error.line} of the history: ` : "";
    this.run.failed(`live checking has stopped: ${where}${messageOf(error)}`);
  }
}
