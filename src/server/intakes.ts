/**
 * Hands batches to the threads that read them. Those that come while the threads are busy go together, so they come
 * back together, and share one commit and one turn of the live check as well.
 */

import { AlibiError } from "../../histories/errors.ts";
import { errorOf, moving } from "../../workers/calls.ts";
import { Pool } from "../../workers/pool.ts";
import type { Body } from "./work/body.ts";
import type { Intake, IntakeTask } from "./work/intake.ts";
import type { IntakeApi } from "./work/intake-thread.ts";

interface Waiting {
  readonly task: IntakeTask;
  /** The most room that it can take of a group. */
  readonly bytes: number;
  readonly resolve: (intake: Intake) => void;
  readonly reject: (error: unknown) => void;
}

const SETTINGS = { entry: "src/server/work/intake-thread", tasksPerThread: 1, idleMillis: 60_000 };
/** Little enough that the store writes one group while the next is read. */
const GROUP_BYTES = 1 << 20;
/** No deflated data expands more. */
const MAX_DEFLATE_RATIO = 1032;
/** About what a thread takes to start and compile, and so the least that is worth waiting for a busy one. */
const PATIENCE_MILLIS = 250;

export class Intakes {
  private readonly pool: Pool<IntakeApi>;
  private readonly waiting: Waiting[] = [];
  /** The groups in hand, and those of them that are not yet overdue. */
  private running = 0;
  private prompt = 0;

  constructor(maxThreads: number) {
    this.pool = new Pool(maxThreads, SETTINGS);
  }

  vetOptions(options: string): Promise<{ keepsSessions: boolean }> {
    return this.pool.call("vetOptions", options);
  }

  /** Like `takeIn`, it may take the body's bytes away. */
  digestOf(body: Body): Promise<string> {
    return this.pool.call("digestOf", moving(body, body.bytes));
  }

  takeIn(task: IntakeTask): Promise<Intake> {
    return new Promise((resolve, reject) => {
      const { bytes, gzip } = task.body;
      this.waiting.push({ task, bytes: bytes.length * (gzip ? MAX_DEFLATE_RATIO : 1), resolve, reject });
      this.dispatch();
    });
  }

  close(): Promise<void> {
    for (const { reject } of this.waiting.splice(0)) reject(new Error("the service is stopping"));
    return this.pool.close();
  }

  /** Storing and checking need the other half of the cores, so those only keep a slow batch from holding up the rest. */
  private dispatch(): void {
    const { threads } = this.pool;
    while (this.waiting.length > 0 && this.running < threads && 2 * this.prompt < threads)
      void this.read(this.nextGroup());
  }

  private nextGroup(): Waiting[] {
    let bytes = 0;
    const end = this.waiting.findIndex((next) => {
      bytes += next.bytes;
      return bytes > GROUP_BYTES;
    });
    return this.waiting.splice(0, end < 0 ? this.waiting.length : Math.max(1, end));
  }

  private async read(group: readonly Waiting[]): Promise<void> {
    let isOverdue = false;
    const patience = setTimeout(() => {
      isOverdue = true;
      this.prompt--;
      this.dispatch();
    }, PATIENCE_MILLIS);
    this.running++;
    this.prompt++;
    try {
      await this.answer(group);
    } catch (error) {
      this.fail(group, error as NodeJS.ErrnoException);
    }
    clearTimeout(patience);
    this.running--;
    if (!isOverdue) this.prompt--;
    this.dispatch();
  }

  private async answer(group: readonly Waiting[]): Promise<void> {
    const tasks = group.map(({ task }) => task);
    // The bytes of several are copied, since they may be needed again.
    const replies = await this.pool.call("takeInEach", tasks.length > 1 ? tasks : moving(tasks, tasks[0]!.body.bytes));
    for (const [at, { result, failure }] of replies.entries()) {
      if (failure) group[at]!.reject(errorOf(failure));
      else group[at]!.resolve(result as Intake);
    }
  }

  /** Where a group has filled a thread's heap, only reading each alone shows which is to blame. */
  private fail(group: readonly Waiting[], error: NodeJS.ErrnoException): void {
    if (error.code !== "ERR_WORKER_OUT_OF_MEMORY") for (const { reject } of group) reject(error);
    else if (group.length > 1) this.waiting.unshift(...group.map((one) => ({ ...one, bytes: Infinity })));
    else {
      // A 500 would have the client send the same batch again.
      const message = "reading the batch takes more memory than the service has; send smaller values";
      group[0]!.reject(new AlibiError("limit", message));
    }
  }
}
