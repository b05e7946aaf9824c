/** The thread pool. It starts on first use, so that small histories never pay for it. */

import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import {
  type ArgumentOf,
  type Caller,
  type Methods,
  type ResultOf,
  replyTo,
  resultOf,
  type Task,
  transfersOf,
} from "./calls.ts";
import { threadEntry } from "./entry.ts";
import type { Tasks } from "./tasks.ts";
import { SHORT_CHECK } from "./tuning.ts";

export interface PoolSettings {
  /** The source file whose default export is an `answerTasks`, from the project's root. */
  readonly entry: string;
  readonly tasksPerThread: number;
  /** How many a thread can be handed while the caller is too busy to hand it more, if that is more. */
  readonly queuedPerThread?: number;
  /** With it, all threads but one start on demand, and end after this long with no task. */
  readonly idleMillis?: number;
}

/** A thread has its next tasks at hand while the caller is busy with one of its own. */
const FOR_CHECKS: PoolSettings = { entry: "workers/worker", tasksPerThread: 3, queuedPerThread: 16 };

/** A thread that runs already, and would be idle. It takes its share of some tasks, which may spare starting another. */
export interface Volunteer<Api extends Methods<Api>> {
  takes(task: Task<Api>): boolean;
  readonly caller: Caller<Api>;
}

export class Pool<Api extends Methods<Api> = Tasks> {
  /** Besides the caller's own. With 0, that does all the work. */
  readonly threads: number;
  /** A thread has finished a task, so the next will not wait for it to start. */
  isWarm = false;
  private readonly settings: PoolSettings;
  private piscina: Piscina | undefined;
  private unfinished = 0;
  private readonly volunteer: Volunteer<Api> | undefined;
  private volunteered = 0;

  constructor(threads = availableParallelism() - 1, settings = FOR_CHECKS, volunteer?: Volunteer<Api>) {
    this.threads = threads;
    this.settings = settings;
    this.volunteer = volunteer;
  }

  /** A thread that dies is replaced, and its tasks reject with Node's own error. */
  async call<Name extends keyof Api>(name: Name, argument: ArgumentOf<Api, Name>): Promise<ResultOf<Api, Name>> {
    const isVolunteered =
      Boolean(this.volunteer?.takes({ name, argument })) && this.volunteered * this.threads <= this.unfinished;
    this.unfinished++;
    this.volunteered += Number(isVolunteered);
    try {
      if (isVolunteered) return await this.volunteer!.caller.call(name, argument);
      this.piscina ??= this.start();
      return resultOf(await this.piscina.run({ name, argument }, { transferList: transfersOf(argument) as never }));
    } finally {
      this.unfinished--;
      this.volunteered -= Number(isVolunteered);
      this.isWarm = true;
    }
  }

  /**
   * Whether the threads need more to do. If not, the caller should take the task. Let results come in before asking.
   * No thread is given more than the `tasksAfter` this one, or the caller would run out first and wait for it.
   */
  wantsWork(tasksAfter = Infinity): boolean {
    return this.unfinished < Math.min(this.settings.tasksPerThread, tasksAfter) * this.threads;
  }

  async close(): Promise<void> {
    const { piscina } = this;
    this.piscina = undefined;
    await piscina?.destroy();
  }

  private start(): Piscina {
    const { entry, tasksPerThread, queuedPerThread = tasksPerThread, idleMillis } = this.settings;
    const piscina = new (loadPiscina())({
      ...threadEntry(entry),
      // With no minimum, a thread that cannot load would leave its task pending for ever.
      minThreads: idleMillis ? 1 : this.threads,
      maxThreads: this.threads,
      resourceLimits: SHORT_CHECK.limits,
      idleTimeout: idleMillis ?? 0,
      concurrentTasksPerWorker: queuedPerThread,
    });
    // An idle thread's death costs nothing, but an error that nobody hears would end the process.
    return piscina.on("error", () => {});
  }
}

/** Gives the default export of a pool's entry. */
export function answerTasks<Api extends Methods<Api>>(api: Api): (task: Task<Api>) => Promise<unknown> {
  const { move, valueSymbol, transferableSymbol } = loadPiscina();
  return async (task) => {
    const reply = await replyTo(api, task);
    return move({ [valueSymbol]: reply, [transferableSymbol]: transfersOf(reply.result) } as never);
  };
}

/** An import would take several turns of the event loop, and the caller does a task's work in each. */
function loadPiscina(): typeof Piscina {
  return (createRequire(import.meta.url)("piscina") as typeof import("piscina")).Piscina;
}
