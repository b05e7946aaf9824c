/** Simulated histories, written once and kept in the temporary folder. */

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { flagOf } from "../checkers/options.ts";
import type { SimulateOptions } from "../src/simulator/options.ts";

export const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
export const CACHE = join(tmpdir(), "alibi-benchmark");

/** A changed simulator must not be served its old files, so its source is part of their names. */
const simulator = fileURLToPath(new URL("../src/simulator", import.meta.url));
const source = (readdirSync(simulator, { recursive: true }) as string[])
  .filter((name) => name.endsWith(".ts"))
  .sort()
  .map((name) => readFileSync(join(simulator, name), "utf8"))
  .join();

export function historyFile(options: SimulateOptions, format: string): string {
  const flags = Object.entries(options).map(([name, value]) => flagOf(name) + (value === true ? "" : `=${value}`));
  const digest = createHash("sha256").update(source).update(flags.join()).digest("hex").slice(0, 12);
  const file = join(CACHE, `${options.model}-${options.ops}-${digest}.${format}`);
  if (existsSync(file)) return file;
  mkdirSync(CACHE, { recursive: true });
  execFileSync(process.execPath, [CLI, "simulate", ...flags, "--out", file], { stdio: "pipe" });
  return file;
}
