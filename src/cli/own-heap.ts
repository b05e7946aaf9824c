/**
 * Runs a command's work where running out of memory is an error to report. On the main thread V8 would abort the
 * process, with a status that scripts do not expect; on another it ends only that thread.
 */

import { setFlagsFromString } from "node:v8";
import { AlibiError } from "../../histories/errors.ts";
import { STANDARD_STREAM } from "../../histories/formats/formats.ts";
import { answerCalls, Caller } from "../../workers/calls.ts";
import { TASKS } from "../../workers/tasks.ts";
import { planFor, takeThread } from "./heap-plan.ts";
import { isModelPath } from "./own-model.ts";
import { WORK, type Work } from "./work.ts";

/** `file` is the history that the work reads. A `model` of the user's own may take any amount, however short that is. */
export async function inOwnHeap<Name extends keyof Work>(
  name: Name,
  task: Parameters<Work[Name]>[0] & { readonly file: string },
  model: string | undefined,
): Promise<Awaited<ReturnType<Work[Name]>>> {
  const { tuning, needsThread } = planFor(task.file === STANDARD_STREAM ? undefined : task.file);
  if (!needsThread && !isModelPath(model)) {
    tuning?.flags.forEach(setFlagsFromString);
    return WORK[name](task as never) as never;
  }

  const { worker, gone, help } = takeThread(tuning);
  // This thread has nothing else to do, and the tasks that it gets cannot fill an ample heap.
  if (help) answerCalls(help, TASKS);
  const caller = new Caller<Work>(worker, gone);
  try {
    return await caller.call(name, task);
  } catch (error) {
    if (caller.alive || ((await gone) as NodeJS.ErrnoException).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    const cure = "raise it with NODE_OPTIONS=--max-old-space-size=MEGABYTES";
    throw new AlibiError("internal", `there is not enough memory in Node's heap; ${cure}`);
  } finally {
    await worker.terminate();
  }
}
