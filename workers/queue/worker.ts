/**
 * A worker's side of the queue. It takes one task at a time, on a thread of its own: BullMQ renews a task's lock from
 * the event loop, and hands the task to another worker once the lock has run out.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { type Job, UnrecoverableError, WaitingError, Worker } from "bullmq";
import type { Redis } from "ioredis";
import { AlibiError } from "../../histories/errors.ts";
import type { History } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { failureOf } from "../calls.ts";
import { Pool } from "../pool.ts";
import { CannotUnpack, type QueuedReply, type QueuedTask, unpackEvents, unpackTask } from "./tasks.ts";
import { connect, type Log, QUEUE_NAME, troubleLog } from "./wire.ts";

/** The service's runs. Each function throws an `AlibiError` that says why it cannot be had. */
export interface Runs {
  download(run: string, signal: AbortSignal): Promise<History>;
  confirm(run: string, signal: AbortSignal): Promise<unknown>;
}

const LOCK_MS = 10_000;
const STALL_CHECK_MS = 2000;
/** A task that takes its worker down, as by using up the machine's memory, must not do so for ever. */
const MAX_STALLS = 10;
const RETRY_MS = 1000;
const CONFIRM_MS = 2000;
/** The next task most likely comes within this time. */
const KEEP_THREAD_MS = 60_000;
const MAX_CLOSE_MS = 2000;

export class QueueWorker {
  private readonly redis: Redis;
  private readonly worker: Worker<string, string>;
  private readonly runs: Runs;
  private readonly log: Log;
  private readonly pool = new Pool(1);
  private readonly stop = new AbortController();
  private forgetting: NodeJS.Timeout | undefined;

  constructor(address: string, runs: Runs, log: Log, onReady: () => void) {
    this.redis = connect(address);
    this.runs = runs;
    this.log = log;
    this.worker = new Worker<string, string>(QUEUE_NAME, (job, token) => this.take(job, token), {
      connection: this.redis,
      lockDuration: LOCK_MS,
      stalledInterval: STALL_CHECK_MS,
      maxStalledCount: MAX_STALLS,
      runRetryDelay: RETRY_MS,
    }).on("error", troubleLog(this.redis, log));
    this.worker.once("ready", onReady);
  }

  /** Hands back the task in hand. If Redis is away, its lock runs out instead, and sockets may be left open. */
  async close(): Promise<void> {
    this.stop.abort();
    clearTimeout(this.forgetting);
    await Promise.race([Promise.all([this.worker.close(), this.pool.close()]), sleep(MAX_CLOSE_MS)]);
    this.redis.disconnect();
  }

  private async take(job: Job<string, string>, token: string | undefined): Promise<string> {
    clearTimeout(this.forgetting);
    try {
      return toJson(await this.answer(unpackTask(job.data)));
    } catch (error) {
      if (error instanceof CannotUnpack) {
        this.log(error.message);
        throw new UnrecoverableError(error.message);
      }
      if (!this.stop.signal.aborted) throw error;
      await job.moveToWait(token);
      throw new WaitingError();
    } finally {
      this.forgetting = setTimeout(() => this.forget(), KEEP_THREAD_MS).unref();
    }
  }

  private async answer({ run, options, shard }: QueuedTask): Promise<QueuedReply> {
    const { pool } = this;
    const { signal } = this.stop;
    const ended = new AbortController();
    this.log(`run ${run}: ${shard ? `shard ${shard.number}, ${shard.events.length} bytes` : "whole"}`);
    try {
      const history = shard ? unpackEvents(shard.events) : await this.runs.download(run, signal);
      signal.throwIfAborted();
      const answering = shard
        ? pool.call("checkShard", { model: String(options.model), history, options }).then((ofShard) => ({ ofShard }))
        : pool.call("checkWhole", { history, options }).then((report) => ({ report }));
      return await Promise.race([answering, this.untilDeleted(run, ended.signal)]);
    } catch (error) {
      if (signal.aborted || !(error instanceof AlibiError)) throw error;
      this.log(`run ${run}: ${error.message}`);
      const isRemote = error.code === "unreachable" || error.code === "refused";
      return isRemote ? { declined: error.message } : { failure: failureOf(error) };
    } finally {
      ended.abort();
    }
  }

  /** BullMQ cannot take back a task that has begun, so the worker asks whether its run is still there. */
  private async untilDeleted(run: string, signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(CONFIRM_MS, undefined, { signal });
      try {
        await this.runs.confirm(run, signal);
      } catch (error) {
        if (signal.aborted || !(error instanceof AlibiError && error.code === "refused")) continue;
        this.forget();
        throw error;
      }
    }
  }

  /** An idle thread would never collect its last history, so it goes. */
  private forget(): void {
    this.pool.close().catch(() => {});
  }
}
