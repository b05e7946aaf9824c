/** `npm run bench`. docs/benchmark.md describes it. */

import { statSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import type { Report } from "../checkers/engine/report.ts";
import { messageOf } from "../histories/errors.ts";
import { encodingOf } from "../histories/formats/formats.ts";
import { brief } from "../histories/json.ts";
import { countFlag } from "../src/cli/flags.ts";
import { parseMillis } from "../src/units.ts";
import { CACHE, CLI, historyFile, respeltFile } from "./histories.ts";
import { type Measurement, measure, measureNode, median, peerCommand } from "./measure.ts";
import { QUEUE_SHAPES } from "./queue.ts";
import { SERVICE_SHAPES } from "./service.ts";
import { SHAPES, type Shape, scaled } from "./shapes.ts";
import { SPELLINGS } from "./spellings.ts";
import { TRACKING_SHAPES } from "./tracking.ts";

interface Plan {
  readonly names: readonly string[];
  readonly scales: readonly number[] | undefined;
  readonly formats: readonly string[] | undefined;
  readonly peers: readonly string[];
  readonly runs: number;
  readonly seed: number;
  readonly limitMillis: number;
}

interface Result {
  readonly ops: number;
  readonly seconds: number;
  readonly peakMb: number;
  readonly right: boolean;
}

const BASELINE = fileURLToPath(new URL("baseline.mjs", import.meta.url));
const EMPTY = fileURLToPath(new URL("empty.mjs", import.meta.url));
const STARTUP = "startup";
const STARTUP_RUNS = 11;
const SERVER_SHAPES = { ...SERVICE_SHAPES, ...QUEUE_SHAPES, ...TRACKING_SHAPES };
const NAMES = [STARTUP, ...Object.keys(SHAPES), ...Object.keys(SERVER_SHAPES)];
const HEADINGS = ["shape", "format", "ops", "file MB", "seconds", "ops/s", "time x", "CPU x", "peak MB", "verdict"];
const WIDTHS = [29, 8, 9, 7, 7, 9, 6, 6, 7];
const USAGE = `npm run bench -- [SHAPE...] [--scale 1,10] [--format jsonl,edn] [--runs 3] [--seed 1]
                 [--peer "COMMAND {file}"]... [--time-limit 60s]
A name also selects the shapes that start with it and a hyphen, unless it is a shape itself:
  ${NAMES.join("\n  ")}`;

/** Undefined if the user asked for help. */
function readPlan(): Plan | undefined {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      scale: { type: "string" },
      format: { type: "string" },
      peer: { type: "string", multiple: true, default: [] },
      runs: { type: "string", default: "3" },
      seed: { type: "string", default: "1" },
      "time-limit": { type: "string", default: "60s" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (flags.help) return undefined;
  const names = positionals.flatMap((word) => {
    const matches = NAMES.includes(word) ? [word] : NAMES.filter((name) => name.startsWith(`${word}-`));
    if (matches.length === 0) throw new Error(`there is no shape ${brief(word)}; the shapes are ${NAMES.join(", ")}`);
    return matches;
  });
  const scales = flags.scale?.split(",").map(Number);
  if (scales?.some((scale) => !(scale > 0))) throw new Error("--scale must be positive numbers, such as 1,10");
  const formats = flags.format?.split(",").map((name) => {
    const { format, gzip } = encodingOf("", name.trim());
    return gzip ? `${format}.gz` : format;
  });
  const limitMillis = parseMillis(flags["time-limit"]);
  if (!(limitMillis > 0 && limitMillis < 2 ** 31)) throw new Error("--time-limit must be a time, such as 60s");
  if (flags.peer.some((peer) => peer.trim() === "")) throw new Error("--peer needs a command");
  const [runs, seed] = [countFlag("--runs", 1)(flags.runs), countFlag("--seed")(flags.seed)];
  return { names: names.length > 0 ? names : NAMES, scales, formats, peers: flags.peer, runs, seed, limitMillis };
}

/** Returns whether every verdict was right. */
async function runShape(name: string, shape: Shape, plan: Plan): Promise<boolean> {
  let right = true;
  for (const format of plan.formats ?? shape.formats ?? ["jsonl"]) {
    const results: Result[] = [];
    for (const scale of plan.scales ?? shape.scales ?? [1])
      results.push(await runCase(name, shape, format, scale, plan));
    right &&= results.every((result) => result.right);
    const [first, last] = [results[0]!, results.at(-1)!];
    if (first === last || !first.right || !last.right) continue;
    const growth = (measure: "ops" | "seconds" | "peakMb"): string => fixed(last[measure] / first[measure], 1);
    console.log(`  ${growth("ops")}x the operations: ${growth("seconds")}x the time, ${growth("peakMb")}x the memory`);
  }
  return right;
}

async function runCase(name: string, shape: Shape, format: string, scale: number, plan: Plan): Promise<Result> {
  const history = { ...scaled(shape, scale), seed: plan.seed };
  const { model, ops } = history;
  const plain = historyFile(history, "jsonl");
  const { spelling } = shape;
  const file = spelling ? await respeltFile(plain, spelling, format) : historyFile(history, format);
  const lines = spelling && !SPELLINGS[spelling]!.frame ? await respeltFile(plain, spelling, "jsonl") : plain;
  const check = [CLI, "check", "--json", "--model", model, ...(shape.level ? ["-c", shape.level] : []), file];
  // The two take turns, so that a change in the machine's load falls on both.
  const baselines: Measurement[] = [];
  const checks: Measurement[] = [];
  while (checks.length < plan.runs && !checks.at(-1)?.timedOut) {
    baselines.push(await measureNode([BASELINE, lines], plan.limitMillis));
    checks.push(await measureNode(check, plan.limitMillis));
  }

  const baselined = baselines.every(({ status }) => status === 0);
  const ratio = (measure: "seconds" | "cpuSeconds"): number =>
    baselined ? median(checks.map((run, i) => run[measure] / baselines[i]![measure])) : Number.NaN;
  const seconds = median(checks.map((run) => run.seconds));
  const peakMb = Math.max(...checks.map((run) => run.peakMb));
  const wrong = checks.map(verdictOf).find((verdict) => verdict !== shape.verdict);
  const verdict = wrong === undefined ? shape.verdict : `WRONG: ${wrong}, expected ${shape.verdict}`;
  const size = [String(ops), fixed(statSync(file).size / 2 ** 20, 1)];
  const speed = [fixed(seconds, 2), fixed(ops / seconds, 0), fixed(ratio("seconds"), 2), fixed(ratio("cpuSeconds"), 2)];
  printRow([name, format, ...size, ...speed, fixed(peakMb, 0), verdict]);

  const baseline = baselined ? median(baselines.map((run) => run.seconds)) : Number.NaN;
  for (const [i, template] of plan.peers.entries()) {
    const level = shape.level ?? levelOf(checks[0]!);
    const peer = await measure(peerCommand(template, { file, model, level }), plan.limitMillis);
    const said = brief(peer.output.trim().split("\n").at(-1), 60);
    const outcome = peer.timedOut
      ? "no answer in time"
      : `${fixed(peer.seconds / seconds, 1)}x ours, exit ${peer.status}: ${said}`;
    const rate = peer.timedOut ? ["-", "-"] : [fixed(ops / peer.seconds, 0), fixed(peer.seconds / baseline, 2)];
    printRow([`  peer ${i + 1}`, "", "", "", fixed(peer.seconds, 2), ...rate, "-", fixed(peer.peakMb, 0), outcome]);
  }
  return { ops, seconds, peakMb, right: wrong === undefined };
}

/** Times `--version` and a tiny check against a script that does nothing. */
async function runStartup({ limitMillis, seed }: Plan): Promise<boolean> {
  const tiny = historyFile({ model: "list-append", ops: 10, seed }, "jsonl");
  let right = true;
  for (const [label, ...args] of [
    ["--version", "--version"],
    ["check", "check", "--model", "list-append", tiny],
  ]) {
    const pairs: [Measurement, Measurement][] = [];
    while (pairs.length < STARTUP_RUNS) {
      pairs.push([await measureNode([EMPTY], limitMillis), await measureNode([CLI, ...args], limitMillis)]);
    }
    const ratios = (["seconds", "cpuSeconds"] as const).map((measure) =>
      fixed(median(pairs.map(([empty, ours]) => ours[measure] / empty[measure])), 2),
    );
    const failure = pairs.find(([, ours]) => ours.status !== 0)?.[1];
    right &&= !failure;
    const seconds = fixed(median(pairs.map(([, ours]) => ours.seconds)), 2);
    const outcome = failure ? `WRONG: exit ${failure.status}` : "against an empty script";
    printRow([`${STARTUP} ${label}`, "", "", "", seconds, "", ...ratios, fixed(pairs[0]![1].peakMb, 0), outcome]);
  }
  return right;
}

async function runService(name: string, { scales = [1], seed }: Plan): Promise<boolean> {
  let right = true;
  for (const scale of scales) right = (await SERVER_SHAPES[name]!({ scale, seed, baseline: BASELINE })) && right;
  return right;
}

function reportOf({ output }: Measurement): Partial<Report> & { error?: { message: string } } {
  return output.endsWith("}\n") ? JSON.parse(output) : {};
}

function verdictOf(run: Measurement): string {
  if (run.timedOut) return "no answer in time";
  const { verdict, error } = reportOf(run);
  return error?.message ?? verdict ?? `exit ${run.status}`;
}

function levelOf(run: Measurement): string {
  return reportOf(run).consistencyModels?.join() ?? "";
}

function fixed(number: number, digits: number): string {
  return Number.isNaN(number) ? "-" : number.toFixed(digits);
}

function printRow(cells: readonly string[]): void {
  console.log(cells.map((cell, i) => (i < 2 ? cell.padEnd(WIDTHS[i]!) : cell.padStart(WIDTHS[i] ?? 0))).join("  "));
}

// Timed processes are in groups of their own, and are stopped by an exit handler.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));

try {
  const plan = readPlan();
  if (!plan) console.log(USAGE);
  else {
    console.log(
      `Node ${process.versions.node} on ${availableParallelism()} cores (${cpus()[0]?.model}); files in ${CACHE}`,
    );
    console.log("x: as a multiple of JSON.parse on each line of the same history, as JSON Lines\n");
    printRow(HEADINGS);
    for (const name of plan.names) {
      const shape = SHAPES[name];
      const right = await (name === STARTUP
        ? runStartup(plan)
        : shape
          ? runShape(name, shape, plan)
          : runService(name, plan));
      if (!right) process.exitCode = 1;
    }
  }
} catch (error) {
  console.error(`bench: ${messageOf(error)}`);
  process.exitCode = 2;
}
