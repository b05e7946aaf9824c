/**
 * The service's side of the queue. Redis is not trusted to keep anything: the service knows which tasks it is waiting
 * for, and queues again any that Redis no longer has. That is why it polls, and does not rely on BullMQ's events.
 */

import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type JobsOptions, Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError } from "../../histories/errors.ts";
import { toJson } from "../../histories/json.ts";
import { errorOf } from "../calls.ts";
import { CannotUnpack, type QueuedReply, type QueuedTask, unpackReply } from "./tasks.ts";
import { connect, type Log, QUEUE_NAME, troubleLog } from "./wire.ts";

/** Keys differ in difficulty, so a worker gets several shards. */
const SHARDS_PER_WORKER = 4;
const MAX_SHARDS = 256;
const FIRST_POLL_MS = 10;
const MAX_POLL_MS = 250;
const RETRY_MS = 1000;
const KEPT = { age: 3600 };
/** A thread that crashed may do better on another worker. What a killed service leaves behind expires. */
const JOB_OPTIONS: JobsOptions = { attempts: 3, removeOnComplete: KEPT, removeOnFail: KEPT };

export interface RunCheck {
  /** The run is sealed, so `GET /v1/runs/ID/history` gives exactly what is to be checked. */
  readonly run: string;
  /** They name a model of the registry. */
  readonly options: CheckOptions;
  /** Aborted when the run is deleted or the service stops. After a restart the same run is asked for again. */
  readonly signal: AbortSignal;
  /** The packed events of at most so many shards, or of none, and the options to check each with. */
  split(count: number): Promise<{ readonly options: CheckOptions; readonly shards: readonly string[] }>;
  /** Nothing if only the check of the whole can tell. */
  join(count: number, results: readonly unknown[]): Promise<Report | undefined>;
}

export class QueueExecutor {
  private readonly redis: Redis;
  private readonly queue: Queue<string, string>;
  private readonly log: Log;
  private readonly tell: (error: unknown) => void;

  constructor(address: string, log: Log) {
    this.redis = connect(address);
    this.log = log;
    this.tell = troubleLog(this.redis, log);
    this.queue = new Queue<string, string>(QUEUE_NAME, { connection: this.redis }).on("error", this.tell);
  }

  /**
   * Resolves with the report that `alibi check` gives on the download, or rejects with its `AlibiError`.
   * Any other rejection is a crash, and makes the verdict `unknown`.
   */
  async check(check: RunCheck): Promise<Report> {
    const { signal } = check;
    signal.throwIfAborted();
    const ended = new AbortController();
    const over = AbortSignal.any([signal, ended.signal]);
    setMaxListeners(0, over);
    const ids: string[] = [];
    try {
      // A command waits for as long as Redis is away, which must not hold up a service that is stopping.
      return await new Promise((resolve, reject) => {
        over.addEventListener("abort", () => reject(over.reason));
        this.inTasks({ ...check, signal: over }, ids).then(resolve, reject);
      });
    } finally {
      ended.abort();
      for (const id of ids) this.queue.remove(id).catch(() => {});
    }
  }

  /** The service has aborted every check by then. */
  async close(): Promise<void> {
    // Commands that are cut off now are no news.
    this.queue.off("error", this.tell).on("error", () => {});
    this.redis.disconnect();
  }

  private async inTasks({ run, options, signal, split, join }: RunCheck, ids: string[]): Promise<Report> {
    // Some hosts forbid CLIENT LIST. The count bears only on speed.
    const workers = await this.queue.getWorkersCount().catch(() => undefined);
    if (workers === 0) this.log(`queue: run ${run} waits for a worker on ${QUEUE_NAME}`);
    const count = Math.min(SHARDS_PER_WORKER * Math.max(workers ?? 0, 2), MAX_SHARDS);
    const ask = (task: QueuedTask): Promise<QueuedReply> => {
      // The same after a restart of the service, so that finished tasks are not done again.
      const name = toJson([run, options, task.shard && [count, task.shard.number]]);
      const id = `task-${createHash("sha256").update(name).digest("hex").slice(0, 32)}`;
      ids.push(id);
      return this.answerTo(id, task, signal);
    };
    const parts = await split(count);
    const replies = await Promise.all(
      parts.shards.map((events, number) => ask({ run, options: parts.options, shard: { number, events } })),
    );
    // An error's lines are those of the whole run, so it is left to that check.
    const areAnswered = replies.length > 0 && replies.every((reply) => "ofShard" in reply);
    const joined =
      areAnswered &&
      (await join(
        count,
        replies.map(({ ofShard }) => ofShard),
      ).catch(unlessBadInput));
    if (joined) return joined;
    const { report, failure } = await ask({ run, options });
    if (failure) throw errorOf(failure);
    return report!;
  }

  private async answerTo(id: string, task: QueuedTask, signal: AbortSignal): Promise<QueuedReply> {
    for (let pause = FIRST_POLL_MS; ; pause = Math.min(2 * pause, MAX_POLL_MS)) {
      signal.throwIfAborted();
      const ending = await this.poll(id, task).catch((error: unknown) => {
        if (error instanceof CannotUnpack) return error;
        if (!signal.aborted) this.tell(error);
        pause = RETRY_MS;
        return undefined;
      });
      if (ending instanceof Error) throw ending;
      if (ending) return ending;
      await sleep(pause, undefined, { signal });
    }
  }

  /** Gives how the task ended, if it has. What it throws is trouble with the queue or a worker, which may pass. */
  private async poll(id: string, task: QueuedTask): Promise<QueuedReply | Error | undefined> {
    const { queue } = this;
    const state = await queue.getJobState(id);
    if (state === "unknown") await queue.add("check", toJson(task), { ...JOB_OPTIONS, jobId: id });
    if (state !== "completed" && state !== "failed") return undefined;
    const job = await queue.getJob(id);
    if (!job?.finishedOn) return undefined;
    if (state === "failed") return new Error(`no worker could finish the check: ${job.failedReason}`);
    const answer = unpackReply(job.returnvalue);
    if (answer.declined === undefined) return answer;
    await job.remove();
    throw new Error(`a worker cannot get run ${task.run}: ${answer.declined}`);
  }
}

function unlessBadInput(error: unknown): undefined {
  if (!(error instanceof AlibiError)) throw error;
}
