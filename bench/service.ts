/** Benchmarks of `alibi serve`, as a process of its own on loopback. docs/benchmark.md describes them. */

import type { Event } from "../histories/history.ts";
import { historyFile } from "./histories.ts";
import { measureNode } from "./measure.ts";
import { BATCH_EVENTS, batchesOf, LIMIT_MILLIS, secondsSince, withServer } from "./server.ts";
import type { Shape } from "./shapes.ts";

export interface ServicePlan {
  readonly scale: number;
  readonly seed: number;
  readonly baseline: string;
}

const STREAMS = 64;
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
