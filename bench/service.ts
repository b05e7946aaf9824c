/** Benchmarks of `alibi serve`, as a process of its own on loopback. docs/operating.md describes them. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Event } from "../histories/history.ts";
import { runPath, Service } from "../src/client/service.ts";
import type { RunStatus } from "../src/contracts/status.ts";
import { CACHE, CLI, historyFile } from "./histories.ts";
import { measureNode } from "./measure.ts";
import type { Shape } from "./shapes.ts";

export interface ServicePlan {
  readonly scale: number;
  readonly seed: number;
  readonly baseline: string;
}

const BATCH_EVENTS = 5000;
const STREAMS = 64;
const LIMIT_MILLIS = 20 * 60_000;
const HEALTH_MILLIS = 50;
/** Linux counts CPU time in these. */
const TICKS_A_SECOND = 100;
/** Stands for the three digits of a round. */
const ROUND = "###";

/** A history that is sent `rounds` times. Each time, what `keys` matches is renamed. */
interface Repeated {
  readonly history: Shape["history"];
  readonly rounds: number;
  readonly keys: RegExp;
  readonly rename: (key: string) => string;
}

const LONG_APPEND: Repeated = {
  history: { model: "list-append", ops: 300_000, clients: 20, keys: 20 },
  rounds: 10,
  keys: /(?<="(?:r|append)",)\d+/g,
  rename: (key) => `1${ROUND}${key.padStart(5, "0")}`,
};
const LONG_OMAP: Repeated = {
  history: { model: "rados", ops: 100_000, keys: 16, clients: 32 },
  rounds: 5,
  keys: /(?<="key":")obj/g,
  rename: () => ROUND,
};

/** Each prints its figures, and returns whether the verdict was right. */
export const SERVICE_SHAPES: Readonly<Record<string, (plan: ServicePlan) => Promise<boolean>>> = {
  "service-append": (plan) => againstBaseline("service-append", plan, 1),
  "service-streams": (plan) => againstBaseline("service-streams", plan, STREAMS),
  "service-long": (plan) => longRun("service-long", LONG_APPEND, plan),
  "service-omap": (plan) => longRun("service-omap", LONG_OMAP, plan),
  "service-verdict": promptness,
};

function appendFile({ scale, seed }: ServicePlan, clients = 20): string {
  return historyFile({ model: "list-append", ops: Math.ceil(300_000 * scale), clients, keys: 20, seed }, "jsonl");
}

async function againstBaseline(name: string, plan: ServicePlan, streamCount: number): Promise<boolean> {
  const file = appendFile(plan, streamCount === 1 ? 20 : streamCount);
  const streams: Buffer[][] = Array.from({ length: streamCount }, () => []);
  if (streamCount === 1) for await (const batch of batchesOf(file)) streams[0]!.push(batch);
  else {
    const lines: string[][] = streams.map(() => []);
    for await (const batch of batchesOf(file)) {
      for (const line of batch.toString().split(/(?<=\n)/)) lines[JSON.parse(line).process % streamCount]!.push(line);
    }
    for (const [i, own] of lines.entries()) {
      while (own.length > 0) streams[i]!.push(Buffer.from(own.splice(0, BATCH_EVENTS / 10).join("")));
    }
  }
  const baseline = await measureNode([plan.baseline, file], LIMIT_MILLIS);
  return withServer("list-append", async (server) => {
    const [started, cpuBefore] = [performance.now(), server.cpuSeconds()];
    for (const i of streams.keys()) await server.append(`s${i}`, 0, "");
    await Promise.all(streams.map((batches, i) => server.stream(`s${i}`, 1, batches)));
    const stored = secondsSince(started);
    const { verdict, events } = await server.seal();
    const [seconds, cpu] = [secondsSince(started), server.cpuSeconds() - cpuBefore];
    const ratios = `${(seconds / baseline.seconds).toFixed(2)}x the time, ${(cpu / baseline.cpuSeconds).toFixed(2)}x the CPU`;
    const times = `stored in ${stored.toFixed(2)} s, judged at ${seconds.toFixed(2)} s`;
    console.log(
      `${name}: ${events} events in ${streamCount} streams, ${times}: ${ratios}; ${server.health()}; ${verdict}`,
    );
    return verdict === "valid";
  });
}

/** Simulating takes far longer than checking, so one history is sent again and again, each time on new keys. */
async function longRun(name: string, repeated: Repeated, { scale, seed }: ServicePlan): Promise<boolean> {
  const rounds = Math.ceil(repeated.rounds * scale);
  const batches: { bytes: Buffer; places: number[] }[] = [];
  for await (const batch of batchesOf(historyFile({ ...repeated.history, seed }, "jsonl"))) {
    const text = batch
      .toString("latin1")
      .replace(/"index":\d+,/g, "")
      .replace(repeated.keys, repeated.rename);
    const places = [...text.matchAll(new RegExp(ROUND, "g"))].map(({ index }) => index);
    batches.push({ bytes: Buffer.from(text, "latin1"), places });
  }
  return withServer(repeated.history.model, async (server) => {
    const started = performance.now();
    let seq = 0;
    for (let round = 1; round <= rounds; round++) {
      const digits = Buffer.from(String(round).padStart(ROUND.length, "0"));
      for (const { bytes, places } of batches) {
        for (const at of places) bytes.set(digits, at);
        await server.append("long", seq++, bytes);
      }
      if (round % Math.ceil(rounds / 10) !== 0) continue;
      const { events, checked } = await server.status();
      console.log(`  ${events} events, ${checked} checked, ${secondsSince(started).toFixed(1)} s: ${server.memory()}`);
    }
    await server.stream("long", seq, []);
    const stored = secondsSince(started);
    // The seal ends the checker's process, and its figures go with it.
    const memory = server.memory();
    const { verdict, events } = await server.seal();
    const sealing = secondsSince(started) - stored;
    const times = `stored in ${stored.toFixed(1)} s, sealed in ${sealing.toFixed(2)} s (${(sealing / stored).toFixed(3)}x)`;
    console.log(`${name}: ${events} events ${times}; ${memory}; ${server.health()}; ${verdict}`);
    return verdict === "valid";
  });
}

/** A large healthy run is sent at full speed, and then a batch with a stale read. */
async function promptness(plan: ServicePlan): Promise<boolean> {
  const registers = {
    model: "cas-register",
    ops: Math.ceil(300_000 * plan.scale),
    keys: 100,
    clients: 100,
    seed: plan.seed,
  };
  const call = (operation: Partial<Event>): Event[] =>
    (["invoke", "ok"] as const).map((type) => ({ ...operation, process: "planted", type }));
  const steps = [
    ["append", "planted", 1],
    ["r", "planted", []],
    ["r", "planted", [1]],
  ];
  const cases: [string, string, Event[]][] = [
    ["list-append", appendFile(plan), steps.flatMap((step) => call({ f: "txn", value: [step] }))],
    [
      registers.model,
      historyFile(registers, "jsonl"),
      ["write", "read"].flatMap((f) => call({ f, key: "planted", value: f === "write" ? 1 : null })),
    ],
  ];
  let right = true;
  for (const [model, file, proof] of cases) {
    const wasCaught = await withServer(model, async (server) => {
      let seq = 0;
      for await (const batch of batchesOf(file)) await server.append("s", seq++, batch);
      const before = await server.status();
      const started = performance.now();
      await server.append("s", seq, JSON.stringify(proof));
      const { verdict } = await server.status(25);
      const millis = Math.round(performance.now() - started);
      console.log(
        `service-verdict: ${model}, ${before.events} events: ${verdict} ${millis} ms after the proof was sent`,
      );
      return before.verdict === "pending" && verdict === "invalid";
    });
    right &&= wasCaught;
  }
  return right;
}

class Server {
  readonly latencies: number[] = [];
  private readonly service: Service;
  private readonly run: string;
  private readonly pid: number;

  constructor(service: Service, run: string, pid: number) {
    this.service = service;
    this.run = runPath(run);
    this.pid = pid;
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
    return this.service.json({ method: "GET", path: `${this.run}?wait=${waitSeconds}` });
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
    const ticks = [this.pid, ...this.children()].flatMap((pid) =>
      proc(`${pid}/stat`).split(") ").at(-1)!.split(" ").slice(11, 15),
    );
    return ticks.length === 0 ? Number.NaN : ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_A_SECOND;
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
async function withServer(model: string, work: (server: Server) => Promise<boolean>): Promise<boolean> {
  const folder = mkdtempSync(join(CACHE, "store-"));
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--data", folder], {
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
    const body = JSON.stringify({ model });
    const { id } = await service.json<RunStatus>({ method: "POST", path: "/v1/runs", type: "application/json", body });
    const server = new Server(service, id, child.pid!);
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
    await service.text({ method: "GET", path: "/v1/health" });
    latencies.push(performance.now() - started);
    await sleep(HEALTH_MILLIS);
  }
}

async function* batchesOf(file: string): AsyncGenerator<Buffer> {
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

function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

function secondsSince(started: number): number {
  return (performance.now() - started) / 1000;
}
