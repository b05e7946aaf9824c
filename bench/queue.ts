/** What each of a queue's workers gets and does, as workers are added. It needs `redis-server`. */

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Event, Value } from "../histories/history.ts";
import { toJson } from "../histories/json.ts";
import { simulate } from "../src/simulator/simulate.ts";
import { CACHE, CLI, historyFile } from "./histories.ts";
import { BATCH_EVENTS, batchesOf, cpuSecondsOf, LIMIT_MILLIS, withServer } from "./server.ts";
import type { ServicePlan } from "./service.ts";

const WORKER_COUNTS = [1, 2, 4];
const TENANTS = 32;

export const QUEUE_SHAPES: Readonly<Record<string, (plan: ServicePlan) => Promise<boolean>>> = {
  async "queue-omap"({ scale, seed }) {
    const shape = { model: "rados", ops: Math.ceil(200_000 * scale), keys: 64, clients: 128, seed };
    const batches: Buffer[] = [];
    for await (const batch of batchesOf(historyFile(shape, "jsonl"))) batches.push(batch);
    return withEachCount("queue-omap", shape.model, batches);
  },
  "queue-tenants": (plan) => withEachCount("queue-tenants", "rw-register", tenantBatches(plan)),
};

/** Stores that share no key, side by side in time. */
function tenantBatches({ scale, seed }: ServicePlan): Buffer[] {
  const events = Array.from({ length: TENANTS }, (_, tenant) => {
    const own = simulate({
      model: "rw-register",
      ops: Math.ceil((200_000 * scale) / TENANTS),
      seed: seed * TENANTS + tenant,
    });
    return Array.from(own, ({ process, type, f, time, value }): Event => {
      const steps = (value as Value[][]).map(([name, key, written]) => [name!, `${tenant}/${key}`, written!]);
      return { process: `${tenant}/${process}`, type, f, time, value: steps };
    });
  });
  const lines = events
    .flat()
    .sort((a, b) => Number(a.time) - Number(b.time))
    .map((event) => `${toJson(event)}\n`);
  const batches: Buffer[] = [];
  for (let at = 0; at < lines.length; at += BATCH_EVENTS)
    batches.push(Buffer.from(lines.slice(at, at + BATCH_EVENTS).join("")));
  return batches;
}

async function withEachCount(name: string, model: string, batches: readonly Buffer[]): Promise<boolean> {
  let isRight = true;
  for (const count of WORKER_COUNTS) {
    const children: ChildProcess[] = [];
    const stop = (): void => {
      for (const child of children) child.kill("SIGKILL");
    };
    process.once("exit", stop);
    try {
      isRight &&= await measure(name, model, batches, count, children);
    } finally {
      process.off("exit", stop);
      stop();
    }
  }
  return isRight;
}

async function measure(
  name: string,
  model: string,
  batches: readonly Buffer[],
  count: number,
  children: ChildProcess[],
): Promise<boolean> {
  const start = async (program: string, args: readonly string[]): Promise<ChildProcess> => {
    const child = spawn(program, args, {
      stdio: ["ignore", "pipe", "pipe"],
      timeout: LIMIT_MILLIS,
      killSignal: "SIGKILL",
    });
    children.push(child);
    await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    return child;
  };
  const port = await freePort();
  await start("redis-server", ["--port", String(port), "--bind", "127.0.0.1", "--save", "", "--dir", CACHE]);
  const flags = ["--queue", `redis://127.0.0.1:${port}`];
  return withServer(
    model,
    async (server) => {
      await server.stream("s", 0, batches);
      const workers = await Promise.all(
        Array.from({ length: count }, async () => {
          const child = await start(process.execPath, [CLI, "worker", ...flags, "--server", server.url]);
          const worker = { pid: child.pid!, idle: cpuSecondsOf([child.pid!]), log: "" };
          child.stderr!.on("data", (text) => (worker.log += text));
          return worker;
        }),
      );
      const { verdict, events } = await server.seal();
      const bytes = workers.map(({ log }) =>
        [...log.matchAll(/(\d+) bytes/g)].reduce((sum, [, size]) => sum + Number(size), 0),
      );
      const seconds = workers.map(({ pid, idle }) => cpuSecondsOf([pid]) - idle);
      const most = `${(Math.max(...bytes) / 1e6).toFixed(1)} MB and ${Math.max(...seconds).toFixed(2)} s of CPU`;
      console.log(
        `${name}: ${events} events on ${count} worker${count === 1 ? "" : "s"}, each at most ${most}; ${verdict}`,
      );
      return verdict === "valid" && workers.every(({ log }) => !log.includes(": whole"));
    },
    flags,
  );
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
