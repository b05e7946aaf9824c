/** Long work, which goes on between calls, so that no call need outlast a client's timeout. */

import { setTimeout as sleep } from "node:timers/promises";
import { AlibiError } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { clipped, MAX_LINE_LENGTH, type ToolAnswer } from "../answers.ts";
import type { JobControl } from "../jobs/job.ts";

/** Runs at once would disturb each other's timing, and a history may take much memory. */
const MAX_RUNNING = { cluster: 1, history: 4 };
const MAX_REMEMBERED = 100;
const MAX_LOG_LINES = 3;

type Kind = keyof typeof MAX_RUNNING;
type Work = (control: JobControl) => Promise<ToolAnswer>;

interface Job {
  readonly kind: Kind;
  readonly stopping: AbortController;
  readonly startedAt: number;
  readonly log: string[];
  readonly answer: Promise<ToolAnswer>;
  /** It never rejects. */
  readonly ended: Promise<void>;
  running: boolean;
}

export class Jobs {
  private readonly jobs = new Map<string, Job>();
  private count = 0;
  private closed = false;

  /** Starts the work, and waits for it. If that call is cancelled, nobody learns of the job, so it stops. */
  async begin(kind: Kind, seconds: number, signal: AbortSignal, work: Work): Promise<ToolAnswer> {
    const id = this.start(kind, work);
    return this.wait(id, seconds, signal).finally(() => signal.aborted && this.stop(id));
  }

  private start(kind: Kind, work: Work): string {
    if (this.closed) throw new AlibiError("refused", "the server is stopping");
    const rivals = [...this.jobs].filter(([, job]) => job.running && job.kind === kind).map(([id]) => id);
    if (rivals.length >= MAX_RUNNING[kind]) {
      throw new AlibiError("refused", `still running: ${rivals.join(", ")}; use wait_for_job or stop_job first`);
    }
    const [stopping, log] = [new AbortController(), [] as string[]];
    const note = (line: string): void => {
      if (log.push(clipped(line, MAX_LINE_LENGTH)) > MAX_LOG_LINES) log.shift();
    };
    const answer = work({ signal: stopping.signal, log: note }).catch((error: unknown) => {
      if (stopping.signal.aborted) return {};
      throw error;
    });
    const end = (): void => {
      job.running = false;
    };
    const ended = answer.then(end, end);
    const job: Job = { kind, stopping, startedAt: performance.now(), log, answer, ended, running: true };
    const id = `job-${++this.count}`;
    this.jobs.set(id, job);
    const oldest = [...this.jobs].find(([, { running }]) => !running);
    if (oldest && this.jobs.size > MAX_REMEMBERED) this.jobs.delete(oldest[0]);
    return id;
  }

  /** Its answer, or how far it has come when the time is up. */
  async wait(id: string, seconds: number, signal: AbortSignal): Promise<ToolAnswer> {
    const job = this.get(id);
    await Promise.race([job.ended, sleep(1000 * seconds, undefined, { signal, ref: false })]);
    if (!job.running)
      return { job: id, state: job.stopping.signal.aborted ? "stopped" : "done", ...(await job.answer) };
    return {
      job: id,
      state: "running",
      seconds: Math.round((performance.now() - job.startedAt) / 1000),
      next: "call wait_for_job",
      untrusted: { log: job.log },
    };
  }

  stop(id: string): void {
    const job = this.get(id);
    if (job.running) job.stopping.abort();
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const id of this.jobs.keys()) this.stop(id);
    await Promise.all([...this.jobs.values()].map(({ ended }) => ended));
  }

  private get(id: string): Job {
    const job = this.jobs.get(id);
    if (job) return job;
    throw new AlibiError("usage", `there is no job ${brief(id)}`);
  }
}
