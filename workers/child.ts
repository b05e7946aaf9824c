/** A child process that answers calls: both its ends. */

import { type ChildProcess, type ForkOptions, fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { answerCalls, Caller, type Channel, type Methods } from "./calls.ts";
import { threadEntry } from "./entry.ts";

export interface ChildSettings extends ForkOptions {
  /** The child finds them in `process.argv`, from 2 on. */
  readonly args?: readonly string[];
  /** Says why the process is gone, given how it ended, such as "SIGKILL" or "status 1". */
  readonly epitaph: (ending: string) => string;
}

export class Child<Api extends Methods<Api>> extends Caller<Api> {
  readonly process: ChildProcess;

  /** `entry` is the source file that calls `answerParent`, from the project's root. */
  constructor(entry: string, { args = [], epitaph, ...options }: ChildSettings) {
    const { filename, execArgv } = threadEntry(entry);
    const child = fork(fileURLToPath(filename), [...args, String(process.pid)], {
      serialization: "advanced",
      ...options,
      execArgv: [...execArgv, ...(options.execArgv ?? [])],
    });
    const gone = new Promise<Error>((resolve) => {
      child
        .on("error", resolve)
        .on("close", (status, signal) => resolve(new Error(epitaph(signal ?? `status ${status}`))));
    });
    super(channelOf(child), gone);
    this.process = child;
  }

  async kill(): Promise<void> {
    this.process.kill("SIGKILL");
    await this.gone;
  }
}

export function answerParent<Api extends Methods<Api>>(api: Api): void {
  answerCalls(channelOf(process), api);
}

/** The parent hears it on `child.process`. */
export function tellParent(message: object): void {
  channelOf(process).postMessage(message, []);
}

/** A check never yields, so another thread must notice that the parent has been killed. */
export function dieWithParent(): void {
  const parent = Number(process.argv.at(-1));
  const watch = `setInterval(() => process.ppid === ${parent} || process.kill(process.pid, "SIGKILL"), 250)`;
  new Worker(watch, { eval: true, execArgv: [] }).unref();
}

function channelOf(peer: ChildProcess | NodeJS.Process): Channel {
  return {
    // A message that cannot be sent means that one side is ending, which settles the call.
    postMessage: (message) => void (peer as ChildProcess).send?.(message, () => {}),
    on: (event, listener) => peer.on(event, listener),
  };
}
