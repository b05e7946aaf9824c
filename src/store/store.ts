/** The store, as the event loop sees it: every call goes to its thread. */

import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { Caller, moving } from "../../workers/calls.ts";
import { threadEntry } from "../../workers/pool.ts";
import type { StoreApi, StoreSettings } from "./store-thread.ts";

export class Store extends Caller<StoreApi> {
  private readonly thread: Worker;

  private constructor(thread: Worker) {
    super(thread);
    this.thread = thread;
  }

  /** Creates the folder and the store in it where there is none. Refuses a folder that another server holds. */
  static async open({ folder, minFreeBytes }: StoreSettings): Promise<Store> {
    const { filename, execArgv } = threadEntry("src/store/store-thread");
    const store = new Store(new Worker(new URL(filename), { execArgv, workerData: { folder, minFreeBytes } }));
    try {
      await store.call("open", undefined);
    } catch (error) {
      await store.thread.terminate();
      throw error;
    }
    return store;
  }

  /** A port on which another thread can read batches, without the event loop. That thread closes it. */
  readingPort(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    // If the store is gone, the reader finds its port closed.
    this.call("connect", moving({ port: port1 }, port1)).catch(() => port1.close());
    return port2;
  }

  async close(): Promise<void> {
    if (this.alive) await this.call("close", undefined);
    await this.thread.terminate();
  }
}
