/** Runs the examples of the manual's pages on chaos runs. */

import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { prepare } from "../../src/chaos/plan/prepare.ts";
import { scenarioOf } from "../../src/chaos/plan/scenarios.ts";
import { codeOf } from "../docs/pages.ts";
import { alibi, newFolder } from "../server/harness.ts";

test("the last line is as the manual shows it", async () => {
  const { stdout } = await alibi(["run", "simulated-stale-omap"], { cwd: newFolder() });
  expect(stdout.trim().split("\n").at(-1).replace(/\/.*/, "…\n")).toBe(codeOf("chaos.md", "text")[0]);
});

test.each(codeOf("chaos.md", "yaml").map((code, i) => [i + 1, code]))("scenario %i is sound", async (_, code) => {
  const { plan } = await prepare(scenarioOf({ name: "example", ...parse(code) }));
  if (plan.subject.attach) return expect(plan.faults.commands.kill.heal).toContain("start");
  const cwd = newFolder();
  writeFileSync(join(cwd, "example.yaml"), code);
  expect((await alibi(["run", "example.yaml", "--duration", "4s"], { cwd })).status).toBe(0);
});

test.each(codeOf("schedules.md", "yaml").map((code, i) => [i + 1, code]))("schedule %i is sound", async (_, code) => {
  expect((await prepare(scenarioOf({ name: "example", ...parse(code) }))).faults.length).toBeGreaterThan(0);
});

test("the scenario with disk faults is sound", async () => {
  const { tracking } = await prepare(scenarioOf(parse(codeOf("disk-faults.md", "yaml")[0])));
  expect(tracking).toEqual({ disk: true, clock: true, undo: true, volatile: [/\.lock$/] });
});

test.runIf(process.platform === "linux")("the subject and the library do what the manual says", async () => {
  const cwd = newFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(process.cwd(), join(cwd, "node_modules/alibi-checker"));
  const files = new Map(codeOf("subjects.md", "js", "yaml").map((code) => [/^\S+ (\S+)/.exec(code)[1], code]));
  for (const [name, code] of files) writeFileSync(join(cwd, name), code);
  expect(JSON.parse((await alibi(["run", "tally.yaml", "--json"], { cwd })).stdout).anomalyTypes).toEqual([
    "counter-too-low",
  ]);
  const promised = [...files.get("library.mjs").matchAll(/; \/\/ (.*)/g)].map(([, line]) => `${line}\n`).join("");
  expect(execFileSync(process.execPath, ["library.mjs"], { cwd, encoding: "utf8" })).toBe(promised);
});
