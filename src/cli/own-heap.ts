/**
 * Runs a command's work where running out of memory is an error to report. On the main thread V8 would abort the
 * process, with a status that scripts do not expect; on another it ends only that thread.
 */

import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import type { ResourceLimits } from "node:worker_threads";
import { AlibiError } from "../../histories/errors.ts";
import { STANDARD_STREAM } from "../../histories/formats/formats.ts";
import { threadEntry } from "../../workers/entry.ts";
import { WORK, type Work } from "./work.ts";

/** A file this small cannot fill a heap this large, and starting a thread would be a good part of its check. */
const SMALL_FILE_BYTES = 24 << 20;
const AMPLE_HEAP_BYTES = 2 ** 31;

/** `file` is the history that the work reads. */
export async function inOwnHeap<Name extends keyof Work>(
  name: Name,
  task: Parameters<Work[Name]>[0] & { readonly file: string },
): Promise<Awaited<ReturnType<Work[Name]>>> {
  const isAmple = getHeapStatistics().heap_size_limit >= AMPLE_HEAP_BYTES;
  if (isSmall(task.file) && isAmple) return WORK[name](task as never) as never;

  const [{ Worker }, { Caller }] = await Promise.all([import("node:worker_threads"), import("../../workers/calls.ts")]);
  const { filename, execArgv } = threadEntry("src/cli/work-thread");
  // In a small heap, a large young generation can overrun the old in one scavenge, and then V8 aborts after all.
  const thread = new Worker(new URL(filename), { execArgv, resourceLimits: isAmple ? tuneCollector() : {} });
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

/** Sets V8's flags for the threads that start from now on, and gives the limits that go with them. */
function tuneCollector(): ResourceLimits {
  // V8 would let garbage grow to three times what is live, which in a streaming check is a quarter of all memory.
  setFlagsFromString("--heap-growing-percent=40");
  // A window's typed arrays count against the old generation until a scavenge frees them. With less room than this,
  // every few windows start a full collection.
  setFlagsFromString("--initial-old-space-size=64");
  // In a young generation that starts small, what the first windows parse survives, and V8 then allocates its like in
  // the old one.
  setFlagsFromString("--min-semi-space-size=32");
  // Twice the default. A search's recent states survive each scavenge, so half as many cost half as much.
  return { maxYoungGenerationSizeMb: 96 };
}

function isSmall(file: string): boolean {
  if (file === STANDARD_STREAM || !existsSync(file)) return file !== STANDARD_STREAM;
  const stats = statSync(file);
  return stats.isFile() && stats.size <= (/\.gz$/i.test(file) ? SMALL_FILE_BYTES / 16 : SMALL_FILE_BYTES);
}
