/** The store, as the event loop sees it: every call goes to its thread. */

// Loaded here too, since an error that stops the thread from starting would lose its code.
import "./sqlite.ts";
import { Worker } from "node:worker_threads";
import { Caller } from "../../workers/calls.ts";
import { threadEntry } from "../../workers/entry.ts";
import type { StoreApi, StoreSettings } from "./store-thread.ts";

export class Store extends Caller<StoreApi> {
  private readonly thread: Worker;

  private constructor(thread: Worker) {
    super(
      thread,
      new Promise((resolve) => thread.on("error", resolve).on("exit", () => resolve(new Error("the store is closed")))),
    );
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

  /** `listener` is called after each commit that has changed a finding. */
  onFindingsChanged(listener: () => void): void {
    this.thread.on("message", ({ findingsChanged }) => findingsChanged && listener());
  }

  async close(): Promise<void> {
    if (this.alive) await this.call("close", undefined);
    await this.thread.terminate();
  }
}
