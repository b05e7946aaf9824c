/** Threads that keep their place in a run, which a pool's cannot. They start on first use, and again after a crash. */

import { Worker } from "node:worker_threads";
import type { CheckOptions } from "../../checkers/options.ts";
import { Caller, moving } from "../../workers/calls.ts";
import { threadEntry } from "../../workers/pool.ts";
import type { Store } from "../store/store.ts";
import type { Extent } from "./threads/feed.ts";
import type { Advance, FollowApi } from "./threads/follow-thread.ts";

interface Follower {
  readonly worker: Worker;
  readonly calls: Caller<FollowApi>;
  /** The cursor whose check is running, or 0. */
  readonly running: Int32Array;
  cursors: number;
}

/** A place in one run, on one thread. */
export interface Cursor {
  lines(extent: Extent): Promise<Uint8Array | undefined>;
  hash(extent: Extent): Promise<string>;
  /** Only the first call needs the options. */
  advance(extent: Extent, options: CheckOptions | undefined): Promise<Advance>;
  /** Whether its thread has died in another run's check. */
  isBystander(): boolean;
  close(): void;
}

export class Followers {
  private readonly store: Store;
  private readonly maxThreads: number;
  private readonly heapBytes: number;
  private threads: Follower[] = [];
  private lastId = 0;
  private closed = false;

  constructor(store: Store, maxThreads: number, heapBytes: number) {
    this.store = store;
    this.maxThreads = maxThreads;
    this.heapBytes = heapBytes;
  }

  open(): Cursor {
    const thread = this.leastBusy();
    const { calls, running } = thread;
    const id = ++this.lastId;
    const port = this.store.readingPort();
    // If the thread is gone, the next call says so.
    calls.call("open", moving({ id, port }, port)).catch(() => port.close());
    thread.cursors++;
    return {
      lines: (extent) => calls.call("lines", { id, extent }),
      hash: (extent) => calls.call("hash", { id, extent }),
      advance: (extent, options) => calls.call("advance", { id, extent, options }),
      isBystander: () => !calls.alive && ![0, id].includes(Atomics.load(running, 0)),
      close() {
        thread.cursors--;
        calls.call("close", id).catch(() => {});
      },
    };
  }

  /** Ends the threads, which frees all that they hold. Returns whether any had work. */
  async shed(): Promise<boolean> {
    const threads = this.threads.splice(0);
    await Promise.all(threads.map(({ worker }) => worker.terminate()));
    return threads.some(({ cursors }) => cursors > 0);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.shed();
  }

  /** Starts a thread now, so that the first run does not wait for it. */
  warm(): void {
    this.leastBusy();
  }

  /** Starts a thread unless one is idle or there is no room for another. */
  private leastBusy(): Follower {
    if (this.closed) throw new Error("the service is stopping");
    this.threads = this.threads.filter(({ calls }) => calls.alive).sort((a, b) => a.cursors - b.cursors);
    const [first] = this.threads;
    if (first && (first.cursors === 0 || this.threads.length >= this.maxThreads)) return first;
    const { filename, execArgv } = threadEntry("src/server/threads/follow-thread");
    const running = new Int32Array(new SharedArrayBuffer(4));
    const resourceLimits = { maxOldGenerationSizeMb: this.heapBytes / 2 ** 20 };
    const worker = new Worker(new URL(filename), { execArgv, workerData: running, resourceLimits });
    const thread = { worker, calls: new Caller<FollowApi>(worker), running, cursors: 0 };
    this.threads.push(thread);
    return thread;
  }
}
