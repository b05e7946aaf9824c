/**
 * Does one piece of long work in a process of its own. That process loads a subject's module afresh, so it tests the
 * latest build. It cannot write to our standard output, and it tidies up even if we are killed.
 */

import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Caller } from "../../../workers/calls.ts";
import { threadEntry } from "../../../workers/pool.ts";
import { Booking } from "../../chaos/cluster/booking.ts";
import { identify, killFamilies, type ProcessId } from "../../chaos/cluster/processes.ts";
import { runnerEnvironment } from "../../chaos/secrets/environment.ts";
import type { JobApi } from "./job-process.ts";

export type JobName = Exclude<keyof JobApi, "stop">;
export type JobInput<Name extends JobName> = Parameters<JobApi[Name]>[0];

export interface JobControl {
  /** Work on a cluster then ends early and tidily, and still gives its result. Any other work rejects. */
  readonly signal: AbortSignal;
  readonly log?: (line: string) => void;
  /** Whoever takes this booking next ends the process and its agent, if they have outlived us. */
  readonly booking?: Booking;
}

/** These hold nothing that must be tidied, and never yield to hear a request to stop. */
const HISTORY_JOBS: readonly JobName[] = ["check", "shrink", "operations"];
const TIDY_MILLIS = 60_000;

export async function runJob<Name extends JobName>(
  name: Name,
  input: JobInput<Name>,
  { signal, log, booking }: JobControl,
): Promise<Awaited<ReturnType<JobApi[Name]>>> {
  signal.throwIfAborted();
  const { filename, execArgv } = threadEntry("src/agent/jobs/job-process");
  const child = fork(fileURLToPath(filename), [String(process.pid)], {
    execArgv,
    env: runnerEnvironment(),
    serialization: "advanced",
    stdio: ["ignore", process.stderr, process.stderr, "ipc"],
    detached: true,
  });
  const gone = new Promise<Error>((resolve) => {
    child.on("error", resolve).on("exit", (status, killer) => {
      resolve(new Error(`the job's process ended with ${killer ?? `the status ${status}`}`));
    });
  });
  const id = child.pid === undefined ? undefined : identify(child.pid);
  if (id) booking?.record([id]);
  child.on("message", (message) => {
    const { line, started } = message as { line?: string; started?: ProcessId };
    if (started) booking?.record([started]);
    if (line !== undefined) log?.(line);
  });
  // A message that cannot be sent means that the process is ending, which settles the call.
  const postMessage = (message: object): void => void child.send?.(message, () => {});
  const caller = new Caller<JobApi>({ postMessage, on: (event, listener) => child.on(event, listener) }, gone);
  const kill = (): void => void killFamilies(id ? [id] : []).finally(() => child.kill("SIGKILL"));
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    caller.call("stop", undefined).catch(() => {});
    timer = setTimeout(kill, HISTORY_JOBS.includes(name) ? 0 : TIDY_MILLIS);
  };
  signal.addEventListener("abort", stop);
  try {
    return await caller.call(name, input);
  } finally {
    signal.removeEventListener("abort", stop);
    clearTimeout(timer);
    // It has answered, so it owns nothing now but a cluster that was left up on purpose.
    const hasCrashed = !caller.alive;
    child.kill("SIGKILL");
    await gone;
    if (hasCrashed && !HISTORY_JOBS.includes(name)) await Booking.sweep();
  }
}
