/** An `alibi serve` on loopback for a benchmark, with one run, and what can be measured of it. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createRun } from "../src/client/runs.ts";
import { runPath, Service } from "../src/client/service.ts";
import type { RunStatus } from "../src/contracts/status.ts";
import { CACHE, CLI } from "./histories.ts";

export const BATCH_EVENTS = 5000;
export const LIMIT_MILLIS = 20 * 60_000;
const HEALTH_MILLIS = 50;
/** Linux counts CPU time in these. */
const TICKS_A_SECOND = 100;

export class Server {
  readonly latencies: number[] = [];
  private readonly service: Service;
  private readonly run: string;
  private readonly pid: number;

  constructor(service: Service, run: string, pid: number) {
    this.service = service;
    this.run = runPath(run);
    this.pid = pid;
  }

  get url(): string {
    return this.service.url;
  }

  async append(stream: string, seq: number, body: string | Buffer, last = false): Promise<void> {
    const path = `${this.run}/events?stream=${stream}&seq=${seq}&last=${last}`;
    await this.service.text({ method: "POST", path, type: "application/x-ndjson", body, timeoutMs: 0 });
  }

  /** Sends the batches, and ends the stream. */
  async stream(name: string, firstSeq: number, batches: readonly Buffer[]): Promise<void> {
    for (const [i, batch] of [...batches, ""].entries()) await this.append(name, firstSeq + i, batch, batch === "");
  }

  status(waitSeconds = 0): Promise<RunStatus> {
    return this.service.json({ path: `${this.run}?wait=${waitSeconds}` });
  }

  async seal(): Promise<RunStatus> {
    await this.service.text({ method: "POST", path: `${this.run}/seal`, timeoutMs: 0 });
    return this.status();
  }

  health(): string {
    const sorted = this.latencies.toSorted((a, b) => a - b);
    const at = (share: number): string => (sorted[Math.floor(share * (sorted.length - 1))] ?? 0).toFixed(0);
    return `health in ${at(0.5)} ms, 99% in ${at(0.99)} ms, at worst ${at(1)} ms`;
  }

  /** Of the server and its processes, where Linux's /proc tells it; otherwise NaN. */
  cpuSeconds(): number {
    return cpuSecondsOf([this.pid, ...this.children()]);
  }

  /** The peak is the sum of each process's own. */
  memory(): string {
    const megabytes = (field: string, pids: readonly number[]): number => {
      const sizes = pids.map((pid) => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(proc(`${pid}/status`))?.[1]));
      return Math.round(sizes.reduce((sum, size) => sum + size, 0) / 1024);
    };
    const [server, checkers] = [[this.pid], this.children()];
    const now = `server ${megabytes("VmRSS", server)} MB, checkers ${megabytes("VmRSS", checkers)} MB`;
    return `${now}, peak of all ${megabytes("VmHWM", [...server, ...checkers])} MB`;
  }

  private children(): number[] {
    return proc(`${this.pid}/task/${this.pid}/children`).split(" ").filter(Boolean).map(Number);
  }
}

/** The server's start is not timed, and its health route is asked throughout. */
export async function withServer(
  model: string,
  work: (server: Server) => Promise<boolean>,
  flags: readonly string[] = [],
): Promise<boolean> {
  const folder = mkdtempSync(join(CACHE, "store-"));
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--data", folder, ...flags], {
    stdio: ["ignore", "pipe", "ignore"],
    timeout: LIMIT_MILLIS,
    killSignal: "SIGKILL",
  });
  const stop = (): void => {
    child.kill("SIGKILL");
    rmSync(folder, { recursive: true, force: true });
  };
  process.once("exit", stop);
  try {
    const [line] = await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    const service = new Service(String(line).trim().split(" ").at(-1)!, undefined);
    const server = new Server(service, await createRun(service, { model }, 0), child.pid!);
    void askHealth(service, server.latencies).catch(() => {});
    return await work(server).finally(() => service.close());
  } finally {
    process.off("exit", stop);
    stop();
  }
}

/** Until the server is gone. */
async function askHealth(service: Service, latencies: number[]): Promise<never> {
  for (;;) {
    const started = performance.now();
    await service.text({ path: "/v1/health" });
    latencies.push(performance.now() - started);
    await sleep(HEALTH_MILLIS);
  }
}

export async function* batchesOf(file: string): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let count = 0;
  for await (const chunk of createReadStream(file, { highWaterMark: 1 << 22 }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(0x0a) + 1; end > 0; end = chunk.indexOf(0x0a, end) + 1) {
      if (++count % BATCH_EVENTS !== 0) continue;
      yield Buffer.concat([...parts, chunk.subarray(start, end)]);
      [parts, start] = [[], end];
    }
    parts.push(chunk.subarray(start));
  }
  if (count % BATCH_EVENTS !== 0) yield Buffer.concat(parts);
}

export function cpuSecondsOf(pids: readonly number[]): number {
  const ticks = pids.flatMap((pid) => proc(`${pid}/stat`).split(") ").at(-1)!.split(" ").slice(11, 15));
  return ticks.length === 0 ? Number.NaN : ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_A_SECOND;
}

function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

export function secondsSince(started: number): number {
  return (performance.now() - started) / 1000;
}
