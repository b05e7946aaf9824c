/** Simulated histories, written once and kept in the temporary folder. */

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { flagOf } from "../checkers/engine/option-types.ts";
import type { SimulateOptions } from "../src/simulator/options.ts";
import { SPELLINGS, type Spelling } from "./spellings.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const CLI = join(ROOT, "dist/cli.js");
export const CACHE = join(tmpdir(), "alibi-benchmark");

/** A changed simulator, workload or store must not be served its old files, so their source is part of the names. */
const source = [...sourcesIn("src/simulator"), ...sourcesIn("checkers").filter((path) => path.includes("simulation"))]
  .map((path) => readFileSync(join(ROOT, path), "utf8"))
  .join();
const spellings = readFileSync(new URL("spellings.ts", import.meta.url));

function sourcesIn(folder: string): string[] {
  const names = readdirSync(join(ROOT, folder), { recursive: true }) as string[];
  return names
    .filter((name) => name.endsWith(".ts"))
    .sort()
    .map((name) => join(folder, name));
}

export function historyFile(options: SimulateOptions, format: string): string {
  const flags = Object.entries(options).map(([name, value]) => flagOf(name) + (value === true ? "" : `=${value}`));
  const digest = createHash("sha256").update(source).update(flags.join()).digest("hex").slice(0, 12);
  const file = join(CACHE, `${options.model}-${options.ops}-${digest}.${format}`);
  if (existsSync(file)) return file;
  mkdirSync(CACHE, { recursive: true });
  execFileSync(process.execPath, [CLI, "simulate", ...flags, "--out", file], { stdio: "pipe" });
  return file;
}

/** A history of JSON Lines, written another way. Any other format is converted from that. */
export async function respeltFile(lines: string, name: string, format: string): Promise<string> {
  const digest = createHash("sha256").update(spellings).digest("hex").slice(0, 6);
  const stem = `${lines.replace(/\.jsonl$/, "")}-${name}-${digest}`;
  const [json, file] = [`${stem}.jsonl`, `${stem}.${format}`];
  if (!existsSync(json)) {
    await pipeline(respelt(lines, SPELLINGS[name]!), createWriteStream(`${json}.part`));
    renameSync(`${json}.part`, json);
  }
  if (!existsSync(file)) execFileSync(process.execPath, [CLI, "convert", json, file], { stdio: "pipe" });
  return file;
}

async function* respelt(lines: string, { text, frame = ["", "\n", "\n"] }: Spelling): AsyncGenerator<string> {
  const [head, separator, tail] = frame;
  let position = 0;
  for await (const line of createInterface({ input: createReadStream(lines) })) {
    yield (position === 0 ? head : separator) + text(JSON.parse(line), position++);
  }
  yield tail;
}
