/**
 * Does one piece of long work in a process of its own. That process loads a subject's module afresh, so it tests the
 * latest build. It cannot write to our standard output, and it tidies up even if we are killed.
 */

import type { ArgumentOf, ResultOf } from "../../../workers/calls.ts";
import { Child } from "../../../workers/child.ts";
import { Booking } from "../../chaos/cluster/booking.ts";
import { identify, killFamilies, type ProcessId } from "../../chaos/cluster/processes.ts";
import { heeding } from "../../chaos/common/waits.ts";
import { runnerEnvironment } from "../../environment.ts";
import type { JobApi } from "./job-process.ts";

export type JobName = Exclude<keyof JobApi, "stop">;
export type JobInput<Name extends JobName> = ArgumentOf<JobApi, Name>;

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
): Promise<ResultOf<JobApi, Name>> {
  signal.throwIfAborted();
  const child = new Child<JobApi>("src/agent/jobs/job-process", {
    env: runnerEnvironment(),
    stdio: ["ignore", process.stderr, process.stderr, "ipc"],
    detached: true,
    epitaph: (ending) => `the job's process ended with ${ending}`,
  });
  const { pid } = child.process;
  const id = pid === undefined ? undefined : identify(pid);
  if (id) booking?.record([id]);
  child.process.on("message", (message) => {
    const { line, started } = message as { line?: string; started?: ProcessId };
    if (started) booking?.record([started]);
    if (line !== undefined) log?.(line);
  });
  const kill = (): void => void killFamilies(id ? [id] : []).finally(() => child.kill());
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    child.call("stop", undefined).catch(() => {});
    timer = setTimeout(kill, HISTORY_JOBS.includes(name) ? 0 : TIDY_MILLIS);
  };

  try {
    return await heeding(signal, stop, () => child.call(name, input));
  } finally {
    clearTimeout(timer);
    // It has answered, so it owns nothing now but a cluster that was left up on purpose.
    const hasCrashed = !child.alive;
    await child.kill();
    if (hasCrashed && !HISTORY_JOBS.includes(name)) await Booking.sweep();
  }
}
