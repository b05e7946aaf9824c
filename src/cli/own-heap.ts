/**
 * Runs a command's work where running out of memory is an error to report. On the main thread V8 would abort the
 * process, with a status that scripts do not expect; on another it ends only that thread.
 */

import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { FITTING_BYTES } from "../../checkers/check.ts";
import { AlibiError } from "../../histories/errors.ts";
import { STANDARD_STREAM } from "../../histories/formats/formats.ts";
import { answerCalls, Caller } from "../../workers/calls.ts";
import { threadEntry } from "../../workers/entry.ts";
import { TASKS } from "../../workers/tasks.ts";
import { AMPLE_HEAP_BYTES, LONG_CHECK, SHORT_CHECK } from "../../workers/tuning.ts";
import { isModelPath } from "./own-model.ts";
import { WORK, type Work } from "./work.ts";

/** A file this many times smaller than the heap cannot fill it, and starting a thread would be a good part of its check. */
const HEAP_PER_BYTE = 64;
const GZIP_RATIO = 16;

/** `file` is the history that the work reads. A `model` of the user's own may take any amount, however short that is. */
export async function inOwnHeap<Name extends keyof Work>(
  name: Name,
  task: Parameters<Work[Name]>[0] & { readonly file: string },
  model: string | undefined,
): Promise<Awaited<ReturnType<Work[Name]>>> {
  const heapBytes = getHeapStatistics().heap_size_limit;
  const bytes = bytesOf(task.file);
  const tuning = heapBytes < AMPLE_HEAP_BYTES ? undefined : bytes > FITTING_BYTES ? LONG_CHECK : SHORT_CHECK;
  const tune = (): void => tuning?.flags.forEach(setFlagsFromString);
  if (tuning && heapBytes >= HEAP_PER_BYTE * bytes && !isModelPath(model)) {
    tune();
    return WORK[name](task as never) as never;
  }

  const { MessageChannel, Worker } = await import("node:worker_threads");
  const { filename, execArgv } = threadEntry("src/cli/work-thread");
  // This thread has nothing else to do, and the tasks that it gets cannot fill an ample heap.
  const help = tuning && new MessageChannel();
  if (help) answerCalls(help.port1, TASKS);
  const thread = new Worker(new URL(filename), {
    execArgv,
    resourceLimits: tuning?.limits,
    workerData: help && { port: help.port2, fits: bytes <= FITTING_BYTES },
    transferList: help ? [help.port2] : [],
  });
  thread.once("online", tune);
  const gone = once(thread, "exit").then(
    () => new Error("its thread ended early"),
    (error: Error) => error,
  );
  const caller = new Caller<Work>(thread, gone);
  try {
    return await caller.call(name, task);
  } catch (error) {
    if (caller.alive || ((await gone) as NodeJS.ErrnoException).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    const cure = "raise it with NODE_OPTIONS=--max-old-space-size=MEGABYTES";
    throw new AlibiError("internal", `there is not enough memory in Node's heap; ${cure}`);
  } finally {
    await thread.terminate();
  }
}

/** About how long the history is, and infinite where that is not known. */
function bytesOf(file: string): number {
  if (file === STANDARD_STREAM) return Infinity;
  if (!existsSync(file)) return 0;
  const stats = statSync(file);
  return stats.isFile() ? stats.size * (/\.gz$/i.test(file) ? GZIP_RATIO : 1) : Infinity;
}
