/** One run: its batches, its verdict and its end. What it shows of its batches is always what is on disk. */

import { EventEmitter } from "node:events";
import AsyncLock from "async-lock";
import { mayRecover } from "../../checkers/check.ts";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { moving } from "../../workers/calls.ts";
import { type Conduct, outcomeOfRun, type RunOutcome } from "../contracts/outcome.ts";
import type { OpenCalls, RunRecord, StoredRun, StreamRecord } from "../store/records.ts";
import { jsonOf, type KeptReport, keptReport } from "../store/reports.ts";
import {
  type Admission,
  admit,
  admitHeartbeat,
  type Heartbeat,
  horizonOf,
  markedDigest,
  requireNext,
  requireOpen,
  type Streams,
} from "./admission.ts";
import type { Now } from "./clocks.ts";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import { type Conclusion, lastCheck } from "./last-check.ts";
import { outcomeOf, standingProof } from "./outcomes.ts";
import { MAX_OPEN_CALLS } from "./settings.ts";
import { Watch } from "./watch.ts";
import type { Body } from "./work/body.ts";
import type { Extent } from "./work/feed.ts";
import { parseOptions } from "./work/options.ts";

export interface Append {
  /** "" for a plain append. */
  readonly stream: string;
  /** Without it, the batch is the stream's next. */
  readonly seq: number | undefined;
  readonly last: boolean;
  readonly clockError: bigint;
  readonly body: Body;
}

interface Waiting {
  readonly decide: (run: RunRecord, streams: Streams, now: Now) => Admission | undefined;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** No stream can have this name. */
const WHOLE_RUN = "/";

/** Emits "change" whenever what it shows may have changed. */
export class Run extends EventEmitter<{ change: [] }> {
  record: RunRecord;
  conduct: Conduct | undefined;
  streams: ReadonlyMap<string, StreamRecord>;
  /** The final report, or the one that proved the run invalid. */
  report: KeptReport | undefined;
  /** Why it is no longer checked live. */
  problem: string | undefined;
  /** It has a state or a verdict that the disk had no room for. */
  unsaved = false;
  readonly options: CheckOptions;
  private readonly context: Context;
  private readonly openCalls: Map<string, OpenCalls>;
  private readonly lock = new AsyncLock({ maxPending: Infinity });
  private readonly waiting: Waiting[] = [];
  private readonly removal = new AbortController();
  private watch: Watch | undefined;
  /** On the monotonic clock. A restart sets it afresh, since nobody could be heard while the service was down. */
  private heardAt = performance.now();
  /** How far a heartbeat can take a stream. Only a batch moves it, so an idle run comes to rest. */
  private horizon: bigint;

  constructor(context: Context, { run, conduct, streams, openCalls, report }: StoredRun) {
    super();
    this.setMaxListeners(0);
    this.context = context;
    this.record = run;
    this.conduct = conduct;
    this.streams = new Map(streams.map((stream) => [stream.name, stream]));
    this.openCalls = openCalls;
    this.report = report;
    this.horizon = horizonOf(streams, run.maxClockError);
    this.options = parseOptions(run.options);
  }

  get id(): string {
    return this.record.id;
  }

  /** The name of its download, which its reports give as their file. */
  get file(): string {
    return `${this.id}.jsonl`;
  }

  /** Aborted once it is deleted. */
  get removed(): AbortSignal {
    return this.removal.signal;
  }

  get deleted(): boolean {
    return this.removed.aborted;
  }

  get outcome(): RunOutcome {
    return outcomeOfRun({ verdict: this.record.verdict }, this.conduct);
  }

  get checked(): number {
    const { state, events } = this.record;
    return state === "sealed" ? events : Math.min(events, this.watch?.checked ?? 0);
  }

  /** Takes up the checks that the last server left unfinished. */
  resume(): void {
    if (this.record.state === "judging") void this.judge();
    else if (this.record.state === "open" && this.record.events > 0) this.checkLive();
  }

  /** Resolves once the batch is on disk, with its `seq` and whether it was there already. */
  append({ stream, seq: asked, last, clockError, body }: Append): Promise<{ seq: number; repeated: boolean }> {
    return this.lock.acquire(stream, async () => {
      const known = this.streams.get(stream);
      const expectedSeq = known?.nextSeq ?? 0;
      const seq = asked ?? expectedSeq;
      this.requirePresent();
      if (seq < expectedSeq && (await this.isRepeat(stream, seq, last, body))) return { seq, repeated: true };
      requireOpen(this.record);
      requireNext(stream, known, seq);

      const openCalls = this.openCalls.get(stream) ?? new Map();
      const task = { body, options: this.record.options, openCalls, afterGap: known?.hasGap ?? false };
      const intake = await this.context.intakes.takeIn(task);
      let open = openCalls.size;
      for (const [process, line] of intake.openCalls) open += Number(line !== null) - Number(openCalls.has(process));
      if (open > MAX_OPEN_CALLS) {
        throw new Refusal(
          "limit",
          `a stream may have ${MAX_OPEN_CALLS} operations open; end each timeout with an info`,
        );
      }

      await this.watch?.pace();
      const offer = { stream, last, clockError, intake };
      await this.commit((run, streams, now) => admit(run, streams, offer, this.context.settings.maxStreams, now));
      for (const [process, line] of intake.openCalls) {
        if (line === null) openCalls.delete(process);
        else openCalls.set(process, line);
      }
      this.openCalls.set(stream, openCalls);
      return { seq, repeated: false };
    });
  }

  /** It is no sign of progress, so it neither puts off a stall nor ends one. */
  heartbeat(beat: Heartbeat): Promise<void> {
    return this.commit((run, streams, now) => admitHeartbeat(run, streams, beat, this.horizon, now));
  }

  /** `account` is JSON. */
  async takeAccount(account: string): Promise<void> {
    this.conduct = await this.context.store.call("putAccount", { run: this.id, account });
    this.emit("change");
  }

  /** Resolves once the seal is on disk. The verdict follows. */
  seal(): Promise<void> {
    return this.lock.acquire(WHOLE_RUN, async () => {
      this.requirePresent();
      if (!this.isOpen) return;
      await this.save({ ...this.record, state: "judging", updatedAt: Date.now() });
      this.emit("change");
      void this.judge();
    });
  }

  delete(): Promise<void> {
    return this.lock.acquire(WHOLE_RUN, async () => {
      await this.context.store.call("delete", this.id);
      this.removal.abort();
      this.watch?.stop();
      this.emit("change");
    });
  }

  /** Everything acknowledged, with a gap wherever a stream has lost, or has yet to send, what may explain the rest. */
  extent(): Extent {
    const { id, batches, events, soloBatches, keepsSessions, hasRealTime } = this.record;
    const several = this.streams.size > 1;
    // For most models, what a lone stream in real-time order has shown stays true.
    const mayLag = several || keepsSessions || hasRealTime === false || mayRecover(this.options);
    const cutShort = [...this.streams.values()].filter(
      ({ name, ended }) => !ended && (this.isOpen ? mayLag : name !== ""),
    );
    return { run: id, batches, events, several, soloBatches, keepsSessions, cutShort };
  }

  /** The part whose order is final. Past the frontier, a stream that is behind could still change it. */
  settled(): Extent {
    return this.isOpen ? this.upToFrontier() : this.extent();
  }

  upToFrontier(): Extent {
    return { ...this.extent(), before: this.record.frontier, cutShort: [] };
  }

  /** Notices silence, and tries again to save what the disk refused. */
  async tend(): Promise<void> {
    const isSilent = (): boolean =>
      this.record.state === "open" && performance.now() - this.heardAt >= this.record.stallMillis;
    if (this.record.state === "stalled" && !this.watch?.busy) this.watch?.rest();
    // A stalled run's checks are not resumed after a restart, so they must have caught up first.
    if (this.lock.isBusy() || !(this.unsaved || (isSilent() && !this.watch?.busy))) return;
    await this.lock.acquire(WHOLE_RUN, async () => {
      if (isSilent()) this.context.log(`run ${this.id} has stalled`);
      await this.announce(isSilent() ? { state: "stalled" } : {}, this.report);
    });
  }

  get isOpen(): boolean {
    return this.record.state === "open" || this.record.state === "stalled";
  }

  requirePresent(): void {
    if (this.deleted) throw new Refusal("not-found", "the run has been deleted");
  }

  private async isRepeat(stream: string, seq: number, last: boolean, body: Body): Promise<boolean> {
    const [stored, sent] = await Promise.all([
      this.context.store.call("digest", { run: this.id, stream, seq }),
      this.context.intakes.digestOf(body),
    ]);
    return stored === markedDigest(sent, last);
  }

  private commit(decide: Waiting["decide"]): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.waiting.push({ decide, resolve, reject }) > 1) return;
      // Those that were read together get here in the same turn of the event loop.
      setImmediate(() => void this.lock.acquire(WHOLE_RUN, () => this.commitWaiting()));
    });
  }

  /** The batches and heartbeats of all streams that have come since the last commit share one. */
  private async commitWaiting(): Promise<void> {
    const { metrics, store } = this.context;
    const streams = new Map(this.streams);
    const taken: (Waiting & Admission)[] = [];
    const now = { date: Date.now(), monotonic: process.hrtime.bigint() };
    let run = this.record;
    for (const waiting of this.waiting.splice(0)) {
      try {
        this.requirePresent();
        const admission = waiting.decide(run, streams, now);
        if (!admission) {
          waiting.resolve();
          continue;
        }
        run = admission.run;
        streams.set(admission.stream.name, admission.stream);
        taken.push({ ...waiting, ...admission });
      } catch (error) {
        waiting.reject(error);
      }
    }
    if (taken.length === 0) return;
    const batches = taken.flatMap(({ batch }) => batch ?? []);
    try {
      const report = this.unsaved && this.report ? jsonOf(this.report) : undefined;
      const change = { run, streams: taken.map(({ stream }) => stream), batches, report };
      await store.call("change", moving(change, ...batches.map(({ lines }) => lines)));
    } catch (error) {
      for (const { reject } of taken) reject(error);
      return;
    }
    metrics.events.inc(run.events - this.record.events);
    metrics.bytes.inc(run.bytes - this.record.bytes);
    [this.record, this.streams, this.unsaved] = [run, streams, false];
    if (batches.length > 0)
      [this.heardAt, this.horizon] = [performance.now(), horizonOf(streams.values(), run.maxClockError)];
    this.checkLive();
    for (const { resolve } of taken) resolve();
    this.emit("change");
  }

  private checkLive(): void {
    if (this.record.verdict !== "pending") return;
    this.watch ??= new Watch(this.context, {
      options: this.options,
      settled: () => this.upToFrontier(),
      proved: (report, by) => this.proved(report, by),
      failed: (problem) => {
        this.problem = problem;
        this.context.log(`run ${this.id}: ${problem}`);
        this.emit("change");
      },
      progressed: () => this.emit("change"),
    });
    this.watch.notify();
  }

  /** What a part of the run leaves in doubt says nothing of the whole. */
  private proved({ doubt: _, ...report }: Report, by: Extent): Promise<void> {
    return this.lock.acquire(WHOLE_RUN, async () => {
      // A second stream may have opened meanwhile, and merging can excuse what one stream's own order does not.
      const isStale = by.several !== this.streams.size > 1;
      if (isStale || !this.isOpen || this.record.verdict !== "pending") return;
      this.watch!.stop();
      this.context.log(`run ${this.id} is invalid: ${report.anomalyTypes.join(", ")}`);
      await this.announce({ verdict: "invalid" }, keptReport(outcomeOf(this.file, report).json));
    });
  }

  private async judge(): Promise<void> {
    const { context, file, options, watch, removed } = this;
    const sealed = { extent: this.extent(), bytes: this.record.bytes, file, options, watch, removed };
    const conclusion = await lastCheck(context, sealed);
    if (conclusion) await this.lock.acquire(WHOLE_RUN, () => this.conclude(conclusion));
  }

  private async conclude({ outcome, hash }: Conclusion): Promise<void> {
    // A proof stands, even if the last check has crashed, spent its budget or met a bad operation further on.
    const stands = this.record.verdict === "invalid" && outcome.verdict !== "invalid";
    const verdict = stands ? "invalid" : outcome.verdict;
    const whole = outcomeOfRun({ verdict }, this.conduct).verdict;
    this.context.metrics.verdicts.inc({ verdict: whole });
    this.context.log(`run ${this.id} is sealed: ${whole}`);
    this.openCalls.clear();
    const json = stands ? standingProof(jsonOf(this.report!)) : outcome.json;
    await this.announce({ state: "sealed", verdict, hash }, keptReport(json));
  }

  /** What follows from the stored batches is shown even if it cannot be saved, since a restart would find it again. */
  private async announce(change: Partial<RunRecord>, report: KeptReport | undefined): Promise<void> {
    if (this.deleted) return;
    const run = { ...this.record, ...change };
    try {
      await this.save(run, report);
    } catch {
      [this.record, this.report, this.unsaved] = [run, report, true];
    }
    this.emit("change");
  }

  private async save(run: RunRecord, report = this.report): Promise<void> {
    this.conduct = await this.context.store.call("change", { run, report: report && jsonOf(report) });
    [this.record, this.report, this.unsaved] = [run, report, false];
  }
}
