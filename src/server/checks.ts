/** Whole checks on this machine, each in a process that runs one at a time. */

import { reportedOptions } from "../../checkers/check.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { modelNamed } from "../../checkers/registry.ts";
import type { Report } from "../../checkers/report.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { toJson } from "../../histories/json.ts";
import type { Excerpt } from "../contracts/findings.ts";
import type { RunVerdict } from "../contracts/runs.ts";
import { type Child, MIN_EVENTS_WORTH_A_RESTART } from "./child.ts";
import { Refusal } from "./errors.ts";
import { MAX_QUEUED_CHECKS } from "./settings.ts";
import type { Body } from "./work/body.ts";
import type { StoredCheck } from "./work/check-process.ts";
import type { StoredDrawing } from "./work/draw.ts";
import type { StoredExcerpt } from "./work/excerpt.ts";

/** How a check ended, with the line that `alibi check --json` would print. */
export interface Outcome {
  readonly verdict: Exclude<RunVerdict, "pending">;
  readonly json: string;
}

export class Checks {
  private readonly start: () => Child;
  private readonly most: number;
  private readonly busy = new Set<Child>();
  private idle: Child[] = [];
  /** Each is called when there is a process for it. */
  private readonly queue: (() => void)[] = [];
  private running = 0;
  private closed = false;

  constructor(start: () => Child, most: number) {
    this.start = start;
    this.most = most;
  }

  /** Running or queued. */
  get count(): number {
    return this.running + this.queue.length;
  }

  ofBody(body: Body, options: CheckOptions, signal: AbortSignal): Promise<Report> {
    if (this.queue.length >= MAX_QUEUED_CHECKS) throw new Refusal("busy", `${MAX_QUEUED_CHECKS} checks are waiting`);
    const check = (child: Child): Promise<Report> => child.call("checkBody", { body, options });
    return this.run(check, ({ coverage }) => coverage.events, signal);
  }

  ofSealed(check: StoredCheck, signal: AbortSignal): Promise<Report> {
    return this.run(
      (child) => child.call("checkStored", check),
      () => check.extent.events,
      signal,
    );
  }

  ofOpen(check: StoredCheck, signal: AbortSignal): Promise<{ checked: number; proof?: Report }> {
    return this.run(
      (child) => child.call("recheck", check),
      () => check.extent.events,
      signal,
    );
  }

  /** A run's report and charts, as HTML. It holds the history as a check does, so it takes a check's place. */
  draw(drawing: StoredDrawing, signal: AbortSignal): Promise<string> {
    return this.run(
      (child) => child.call("draw", drawing),
      () => drawing.extent.events,
      signal,
    );
  }

  /** The part of a run that a brief shows. The time that it waits for a process does not count. */
  excerpt(asked: StoredExcerpt, maxMillis: number, signal: AbortSignal): Promise<Excerpt> {
    const inTime = (child: Child): Promise<Excerpt> => {
      const timer = setTimeout(() => void child.kill(), maxMillis);
      return child.call("excerpt", asked).finally(() => clearTimeout(timer));
    };
    return this.run(inTime, () => asked.extent.events, signal);
  }

  /** Starts a process now if there is none, so that the next check does not wait for that. */
  warm(): void {
    if (this.idle.length + this.running === 0 && !this.closed) this.idle.push(this.start());
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.idle, ...this.busy].map((child) => child.kill()));
  }

  /** Aborting kills the process, since a check never yields. */
  private async run<T>(
    check: (child: Child) => Promise<T>,
    eventsOf: (result: T) => number,
    signal: AbortSignal,
  ): Promise<T> {
    if (this.running < this.most) this.running++;
    else await new Promise<void>((resolve) => this.queue.push(resolve));
    let child: Child | undefined;
    let keep = false;
    const kill = (): void => void child?.kill();
    try {
      signal.throwIfAborted();
      if (this.closed) throw new Error("the service is stopping");
      this.idle = this.idle.filter(({ alive }) => alive);
      child = this.idle.pop() ?? this.start();
      this.busy.add(child);
      signal.addEventListener("abort", kill);
      const result = await check(child);
      keep = eventsOf(result) < MIN_EVENTS_WORTH_A_RESTART;
      return result;
    } catch (error) {
      keep = error instanceof AlibiError && error.code !== "limit";
      throw error;
    } finally {
      signal.removeEventListener("abort", kill);
      if (child) this.busy.delete(child);
      if (child && keep && !signal.aborted) this.idle.push(child);
      else kill();
      const next = this.queue.shift();
      if (next) next();
      else this.running--;
    }
  }
}

export function outcomeOf(file: string, report: Report): Outcome {
  return { verdict: report.verdict, json: toJson({ file, ...report }) };
}

/** Bad input is an error. A crash says nothing of the history, so it is `unknown`. */
export function outcomeOfFailure(file: string, options: CheckOptions, events: number, thrown: unknown): Outcome {
  if (thrown instanceof AlibiError) {
    const error = { code: thrown.code, message: thrown.message, line: thrown.line };
    return { verdict: "error", json: toJson({ file, verdict: "error", error }) };
  }
  return outcomeOf(file, {
    model: options.model === undefined ? "unknown" : modelNamed(options.model).name,
    consistencyModels: options.consistencyModels ?? [],
    verdict: "unknown",
    reason: `the check did not finish: ${messageOf(thrown)}; try the history with alibi check`,
    options: reportedOptions(options),
    anomalyTypes: [],
    anomalies: [],
    anomalyCounts: {},
    levels: {},
    warnings: [],
    coverage: { events, operations: 0, ok: 0, fail: 0, info: 0, faults: 0 },
  });
}
