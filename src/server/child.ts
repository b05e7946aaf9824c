/**
 * A process that reads the store and checks what it holds.
 *
 * A thread would not do. Node ends a thread that reaches its heap limit by small steps, but where one large allocation
 * takes it there, as when a `Map` doubles, it aborts the whole process. And no thread's limit binds typed arrays.
 */

import { type ChildProcess, fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Caller } from "../../workers/calls.ts";
import { threadEntry } from "../../workers/entry.ts";
import { childEnvironment } from "../environment.ts";
import type { ChildApi } from "./work/check-process.ts";

/** A process that has held this many events is replaced, which is the one sure way to give its memory back. */
export const MIN_EVENTS_WORTH_A_RESTART = 200_000;

export class Child extends Caller<ChildApi> {
  /** The cursor whose live check ran last, so that a crash can be laid at the right run's door. */
  lastCursor = 0;
  private readonly process: ChildProcess;

  constructor(folder: string, heapBytes: number) {
    const { filename, execArgv } = threadEntry("src/server/work/check-process");
    const child = fork(fileURLToPath(filename), [folder, String(process.pid)], {
      execArgv: [...execArgv, `--max-old-space-size=${Math.ceil(heapBytes / 2 ** 20)}`],
      env: childEnvironment(),
      serialization: "advanced",
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    // A message that cannot be sent means that the process is ending, which settles the call.
    const postMessage = (message: object): void => void child.send?.(message, () => {});
    super({ postMessage, on: (event, listener) => child.on(event, listener) }, endOf(child));
    this.process = child;
    child.stdout?.on("data", (bytes: Buffer) => {
      this.lastCursor = Number(bytes.toString().trimEnd().split("\n").at(-1));
    });
  }

  /** It holds nothing that must be saved. */
  async kill(): Promise<void> {
    this.process.kill("SIGKILL");
    await this.gone;
  }
}

function endOf(child: ChildProcess): Promise<Error> {
  let outOfMemory = false;
  child.stderr?.on("data", (bytes: Buffer) => {
    outOfMemory ||= /out of memory|allocation failed/i.test(bytes.toString());
    if (process.env.ALIBI_DEBUG) process.stderr.write(bytes);
  });
  return new Promise((resolve) => {
    child.on("error", resolve).on("close", (status, signal) => {
      if (outOfMemory) resolve(new Error("it ran out of memory, which --check-heap limits"));
      else if (signal === "SIGKILL") resolve(new Error("its process was killed, as happens when memory runs out"));
      else resolve(new Error(`its process crashed with ${signal ?? `status ${status}`}`));
    });
  });
}
