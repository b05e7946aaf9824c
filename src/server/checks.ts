/** Whole checks on this machine's threads. */

import { reportedOptions } from "../../checkers/check.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { modelNamed } from "../../checkers/registry.ts";
import type { Report } from "../../checkers/report.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { toJson } from "../../histories/json.ts";
import { moving } from "../../workers/calls.ts";
import type { RunVerdict } from "../store/records.ts";
import type { Store } from "../store/store.ts";
import { Refusal } from "./errors.ts";
import { MAX_QUEUED_CHECKS } from "./settings.ts";
import { TaskPool } from "./task-pool.ts";
import type { Extent } from "./threads/feed.ts";
import type { Body } from "./threads/intake.ts";
import type { ServiceTasks } from "./threads/task-thread.ts";

/** How a check ended, with the line that `alibi check --json` would print. */
export interface Outcome {
  readonly verdict: Exclude<RunVerdict, "pending">;
  readonly json: string;
}

export class Checks {
  private readonly store: Store;
  private readonly pool: TaskPool;
  private readonly threads: number;
  /** Oldest first, as the pool starts them. */
  private readonly active = new Set<AbortController>();

  constructor(store: Store, threads: number, heapBytes: number) {
    this.store = store;
    this.threads = threads;
    this.pool = new TaskPool(threads, heapBytes);
  }

  get count(): number {
    return this.active.size;
  }

  ofBody(body: Body, options: CheckOptions, signal: AbortSignal): Promise<Report> {
    if (this.pool.queued >= MAX_QUEUED_CHECKS) throw new Refusal("busy", `${MAX_QUEUED_CHECKS} checks are waiting`);
    return this.abortable(signal, (either) =>
      this.pool.run("checkBody", moving({ body, options }, body.bytes), either),
    );
  }

  ofStored<Name extends "checkStored" | "recheck">(
    name: Name,
    extent: Extent,
    options: CheckOptions,
    signal: AbortSignal,
  ): Promise<Awaited<ReturnType<ServiceTasks[Name]>>> {
    return this.abortable(signal, (either) => {
      const port = this.store.readingPort();
      return this.pool.run(name, moving({ port, extent, options }, port), either).finally(() => port.close());
    });
  }

  /** Ends the running check that started last, to free its memory. Returns whether there was one. */
  shed(): boolean {
    const newest = [...this.active].slice(0, this.threads).at(-1);
    newest?.abort("the machine is running out of memory");
    return newest !== undefined;
  }

  close(): Promise<void> {
    return this.pool.close();
  }

  private async abortable<T>(signal: AbortSignal, run: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const own = new AbortController();
    const abort = (): void => own.abort();
    signal.addEventListener("abort", abort);
    this.active.add(own);
    try {
      return await run(own.signal);
    } catch (error) {
      throw typeof own.signal.reason === "string" ? new Error(own.signal.reason) : error;
    } finally {
      this.active.delete(own);
      signal.removeEventListener("abort", abort);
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
