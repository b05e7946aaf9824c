/** What the service and its workers agree on: the connection, the queue's name, and the shape of a job. */

import { deserialize, serialize } from "node:v8";
import { Redis } from "ioredis";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import manifest from "../../package.json" with { type: "json" };
import type { Failure } from "../calls.ts";
import type { CheckStep, StepResult } from "../steps.ts";

/** Another version might split or judge differently, so its workers never see these tasks. */
export const QUEUE_NAME = `alibi-${manifest.version}`;

/** It names a run, and holds no history, path or address. */
export interface QueuedTask {
  readonly run: string;
  readonly options: CheckOptions;
  readonly step: CheckStep;
}

export interface QueuedReply extends StepResult {
  /** The history or the options are at fault, so every worker would say the same. */
  readonly failure?: Failure;
  /** Why the worker could not get the history. That says nothing of the run, so the task is queued again. */
  readonly declined?: string;
}

export type Log = (line: string) => void;

/** BullMQ stores JSON, which has no big integers or typed arrays. This is the copy that a thread would get. */
export function pack(value: QueuedTask | QueuedReply): string {
  return serialize(value).toString("base64");
}

export function unpack<Value extends QueuedTask | QueuedReply>(text: string): Value {
  return deserialize(Buffer.from(text, "base64"));
}

const SILENCE_MS = 30_000;

/** While Redis is away, commands wait, and those that had no answer are sent again. Each of ours may be repeated. */
export function connect(address: string): Redis {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^rediss?:$/.test(url.protocol) || !url.hostname || !/^\/?\d*$/.test(url.pathname) || url.search) {
    // The address is not quoted, since it may hold a password.
    throw new AlibiError("usage", "--queue must be redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss://");
  }
  return new Redis(url.href, {
    maxRetriesPerRequest: null,
    retryStrategy: (attempts) => Math.min(100 * attempts, 1000),
    // A host that vanishes closes no socket.
    socketTimeout: SILENCE_MS,
  });
}

/** Gives a listener for errors that tells each once, and not at every attempt to reconnect. */
export function troubleLog(redis: Redis, log: Log): (error: unknown) => void {
  const told = new Set<string>();
  const tell = (error: unknown): void => {
    const message = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    if (!told.has(message)) log(`queue: ${message}`);
    told.add(message);
  };
  redis.on("error", tell).on("ready", () => {
    if (told.size > 0) log("queue: connected");
    told.clear();
  });
  return tell;
}
