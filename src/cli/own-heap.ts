/**
 * Runs a command's work where running out of memory is an error to report. On the main thread V8 would abort the
 * process, with a status that scripts do not expect; on another it ends only that thread.
 */

import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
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
  const heapBytes = getHeapStatistics().heap_size_limit;
  if (isSmall(task.file) && heapBytes >= AMPLE_HEAP_BYTES) return WORK[name](task as never) as never;

  // V8 would let garbage grow to three times what is live, which in a streaming check is a quarter of all memory.
  setFlagsFromString("--heap-growing-percent=40");
  // A window's typed arrays count against the old generation until a scavenge frees them. With less room than this,
  // every few windows start a full collection.
  setFlagsFromString("--initial-old-space-size=64");
  // What a window parses lives just long enough for V8 to allocate its like in the old generation from then on.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const [{ Worker }, { Caller }] = await Promise.all([import("node:worker_threads"), import("../../workers/calls.ts")]);
  const { filename, execArgv } = threadEntry("src/cli/work-thread");
  // Twice the default. A search's recent states survive each scavenge, so half as many cost half as much.
  const resourceLimits = { maxYoungGenerationSizeMb: 96 };
  const thread = new Worker(new URL(filename), { execArgv, resourceLimits });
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

function isSmall(file: string): boolean {
  if (file === STANDARD_STREAM || !existsSync(file)) return file !== STANDARD_STREAM;
  const stats = statSync(file);
  return stats.isFile() && stats.size <= (/\.gz$/i.test(file) ? SMALL_FILE_BYTES / 16 : SMALL_FILE_BYTES);
}
