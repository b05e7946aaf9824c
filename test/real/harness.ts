/** Runs scenarios against real servers through the built command. ALIBI_SEEDS=1,2,3 chooses the seeds. */

import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import type { RunResult } from "../../src/chaos/run/result.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

export const SEEDS = (process.env.ALIBI_SEEDS ?? "1").split(",").map(Number);

/** A folder for one test. It is left behind, with its evidence, if the test fails. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "alibi-real-"));
  onTestFinished(({ task }) => {
    if (task.result?.state !== "fail") rmSync(folder, { recursive: true, force: true });
  });
  return folder;
}

export function alibi(...args: string[]): Promise<{ status: number | null; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args], { maxBuffer: 2 ** 28 }, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    onTestFinished(() => void child.kill("SIGINT"));
  });
}

/** Runs a built-in scenario, or one given as data, and checks that the exit status goes with the verdict. */
export async function run(scenario: string | object, duration: string, seed = 1): Promise<RunResult> {
  const out = scratch();
  const source = typeof scenario === "string" ? scenario : join(out, "scenario.json");
  if (source !== scenario) writeFileSync(source, JSON.stringify({ name: "test", ...(scenario as object) }));
  const flags = ["--duration", duration, "--seed", `${seed}`, "--out", join(out, "runs"), "--json"];
  const { status, stdout, stderr } = await alibi("run", source, ...flags);
  expect([0, 1, 3], stdout + stderr).toContain(status);
  const result: RunResult = JSON.parse(stdout);
  expect(status, result.summary).toBe({ valid: 0, invalid: 1, unknown: 3 }[result.verdict]);
  return result;
}

/** Valid, and not for want of work. */
export function expectValid(result: RunResult): void {
  expect(result, result.summary).toMatchObject({ verdict: "valid", ending: "time-limit", tripwires: [] });
  expect(result.work.reads.ok, result.summary).toBeGreaterThan(0);
  expect(result.work.writes.ok, result.summary).toBeGreaterThan(0);
}

/** Caught by its history, and not by a tripwire. */
export function expectCaught(result: RunResult): void {
  expect(result, result.summary).toMatchObject({ verdict: "invalid", historyVerdict: "invalid", tripwires: [] });
}

export function expectFaultsFelt({ faults }: RunResult): void {
  expect(
    Object.values(faults).some(({ felt }) => felt > 0),
    JSON.stringify(faults),
  ).toBe(true);
}
