/** Times whole processes. No shell is involved. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export interface Measurement {
  readonly seconds: number;
  /** NaN where it is not known. */
  readonly cpuSeconds: number;
  readonly peakMb: number;
  readonly timedOut: boolean;
  /** The exit status, or the signal that ended it. */
  readonly status: number | string;
  /** The start of its standard output. */
  readonly output: string;
}

const USAGE_HOOK = fileURLToPath(new URL("usage.cjs", import.meta.url));
const SAMPLE_MILLIS = 50;
const MAX_OUTPUT_LENGTH = 1 << 24;

export function measureNode(args: readonly string[], limitMillis: number): Promise<Measurement> {
  return measure([process.execPath, "--require", USAGE_HOOK, ...args], limitMillis);
}

export async function measure([program, ...args]: readonly string[], limitMillis: number): Promise<Measurement> {
  const started = performance.now();
  // In a group of its own, so that the limit also ends whatever a wrapper script started.
  const child = spawn(program!, args, { stdio: ["ignore", "pipe", "ignore", "pipe"], detached: true });
  await once(child, "spawn");
  let output = "";
  let usageText = "";
  let sampledKb = 0;
  let timedOut = false;
  child.stdout!.setEncoding("utf8").on("data", (text: string) => {
    if (output.length < MAX_OUTPUT_LENGTH) output += text;
  });
  child.stdio[3]!.on("data", (text: Buffer) => {
    usageText += text;
  });

  const stop = (): void => {
    try {
      process.kill(-child.pid!, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  };
  const limit = setTimeout(() => {
    timedOut = true;
    stop();
  }, limitMillis);
  const sampler = setInterval(() => {
    sampledKb = Math.max(sampledKb, peakKb(child.pid!));
  }, SAMPLE_MILLIS);
  process.once("exit", stop);
  const [code, signal] = (await once(child, "close")) as [number | null, string];
  const seconds = (performance.now() - started) / 1000;
  process.off("exit", stop);
  clearTimeout(limit);
  clearInterval(sampler);

  const usage = args.includes(USAGE_HOOK) && usageText ? (JSON.parse(usageText) as NodeJS.ResourceUsage) : undefined;
  const cpuSeconds = usage ? (usage.userCPUTime + usage.systemCPUTime) / 1e6 : Number.NaN;
  const peakMb = (usage?.maxRSS ?? (sampledKb || Number.NaN)) / 1024;
  return { seconds, cpuSeconds, peakMb, timedOut, status: code ?? signal, output };
}

/** The peak resident memory of a process and its descendants, where Linux's /proc tells it; otherwise 0. */
function peakKb(pid: number): number {
  try {
    const own = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return children.reduce((sum, child) => sum + peakKb(Number(child)), own);
  } catch {
    return 0;
  }
}

/**
 * The words of a peer's command, with `{name}` replaced. It is split first, so a path with spaces or shell syntax
 * stays one word. Quotes group words. A command that does not place `{file}` gets it last.
 */
export function peerCommand(template: string, fields: { readonly [name: string]: string }): string[] {
  const words = (template.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );
  if (!template.includes("{file}")) words.push("{file}");
  return words.map((word) => word.replace(/\{(file|model|level)\}/g, (_, name: string) => fields[name] ?? ""));
}

export function median(numbers: readonly number[]): number {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1]!;
}
