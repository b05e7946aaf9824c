/** A pool of threads for the service's stateless work. A thread that dies fails its one task and is replaced. */

import { Piscina } from "piscina";
import { errorOf, transfersOf } from "../../workers/calls.ts";
import { threadEntry } from "../../workers/pool.ts";
import type { ServiceTasks, TaskAnswer } from "./threads/task-thread.ts";

const IDLE_MILLIS = 60_000;

export class TaskPool {
  private readonly piscina: Piscina;

  constructor(threads: number, heapBytes: number) {
    this.piscina = new Piscina({
      ...threadEntry("src/server/threads/task-thread"),
      // With no minimum, a thread that cannot load would leave its task pending for ever.
      minThreads: 1,
      maxThreads: threads,
      idleTimeout: IDLE_MILLIS,
      // An idle thread must still run its timers and see its ports close.
      atomics: "disabled",
      resourceLimits: { maxOldGenerationSizeMb: heapBytes / 2 ** 20 },
    });
    // An idle thread's death costs nothing, but an error that nobody hears would end the process.
    this.piscina.on("error", () => {});
  }

  get queued(): number {
    return this.piscina.queueSize;
  }

  /** Aborting ends the thread, since a check never yields. */
  async run<Name extends keyof ServiceTasks>(
    name: Name,
    task: Parameters<ServiceTasks[Name]>[0],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<ServiceTasks[Name]>>> {
    const transferList = transfersOf(task) as never;
    const { result, failure }: TaskAnswer = await this.piscina.run({ name, task }, { transferList, signal });
    if (failure) throw errorOf(failure);
    return result as Awaited<ReturnType<ServiceTasks[Name]>>;
  }

  close(): Promise<void> {
    return this.piscina.destroy();
  }
}
