/** Where a command's work runs, by the size of its file. This imports little, so that a thread can start before the rest loads. */

import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { getHeapStatistics } from "node:v8";
import type * as Threads from "node:worker_threads";
import { threadEntry } from "../../workers/entry.ts";
import { AMPLE_HEAP_BYTES, LONG_CHECK, type Tuning, tuningFor } from "../../workers/tuning.ts";

/** A file this many times smaller than the heap cannot fill it, and starting a thread would be a good part of its check. */
const HEAP_PER_BYTE = 64;
const GZIP_RATIO = 16;

export interface HeapPlan {
  /** A small heap gets none. */
  readonly tuning: Tuning | undefined;
  readonly needsThread: boolean;
}

export interface WorkThread {
  readonly tuning: Tuning | undefined;
  readonly worker: Threads.Worker;
  readonly gone: Promise<Error>;
  /** Where it asks the main thread for help, which only an ample heap can give. */
  readonly help: Threads.MessagePort | undefined;
}

let spare: WorkThread | undefined;

/** Without a file, the length is not known. */
export function planFor(file: string | undefined): HeapPlan {
  const heapBytes = getHeapStatistics().heap_size_limit;
  const bytes = file === undefined ? Infinity : bytesOf(file);
  const tuning = heapBytes < AMPLE_HEAP_BYTES ? undefined : tuningFor(bytes);
  return { tuning, needsThread: !tuning || heapBytes < HEAP_PER_BYTE * bytes };
}

/** Starts a thread for the first of the command's words that names a large file. A wrong guess costs only that. */
export function startThreadEarly(words: readonly string[]): void {
  const plan = words
    .filter((word) => existsSync(word) && statSync(word).isFile())
    .map(planFor)
    .find(({ tuning, needsThread }) => tuning && needsThread);
  spare = plan && startThread(plan.tuning);
  spare?.worker.unref();
}

export function takeThread(tuning: Tuning | undefined): WorkThread {
  if (!spare || spare.tuning !== tuning) return startThread(tuning);
  const thread = spare;
  spare = undefined;
  thread.worker.ref();
  return thread;
}

function startThread(tuning: Tuning | undefined): WorkThread {
  // A small check never loads it.
  const { MessageChannel, Worker } = createRequire(import.meta.url)("node:worker_threads") as typeof Threads;
  const { filename, execArgv } = threadEntry("src/cli/work-thread");
  const channel = tuning && new MessageChannel();
  const worker = new Worker(new URL(filename), {
    execArgv,
    resourceLimits: tuning?.limits,
    workerData: channel && { port: channel.port2, fits: tuning !== LONG_CHECK, flags: tuning.flags },
    transferList: channel ? [channel.port2] : [],
  });
  const gone = once(worker, "exit").then(
    () => new Error("its thread ended early"),
    (error: Error) => error,
  );
  return { tuning, worker, gone, help: channel?.port1 };
}

/** About how long the history is, and infinite where that is not known. */
function bytesOf(file: string): number {
  if (!existsSync(file)) return 0;
  const stats = statSync(file);
  return stats.isFile() ? stats.size * (/\.gz$/i.test(file) ? GZIP_RATIO : 1) : Infinity;
}
