/** Disk and clock faults in whole runs, on a small store that comes as a user's subject. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadScenario, type RunResult, runScenario, scenarioOf } from "../../dist/chaos.js";
import { sharedService } from "../recorder/rig.ts";
import { alibi, expectCaught, expectValid, run, SEEDS, scratch } from "./harness.ts";
import { compile, fixture } from "./tracked.ts";

const theService = sharedService();

function scenario(types: string[], settings = {}, faults = {}) {
  return {
    name: "store",
    subject: { module: fixture("store-subject.mjs"), settings },
    workload: { model: "set", clients: 4, rate: 200, timeout: "1s" },
    faults: { types, quiet: "300ms", hold: "300ms", ...faults },
  };
}

const recordsOf = ({ folder }: RunResult, f: string) =>
  readFileSync(join(folder, "faults.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter((record) => record.f === f)
    .map(({ value }) => value);

test.each(SEEDS)("a store that syncs is valid through every fault, seed %i", async (seed) => {
  const types = ["power-loss", "blackout", "disk-error", "disk-full", "slow-disk", "clock-skew", "pause"];
  const result = await run(scenario(types, {}, { quiet: "100ms" }), "9s", seed);
  expectValid(result);
  expect(Object.keys(result.faults).filter((type) => result.faults[type].injected > 0)).toEqual(types);
  expect(result.coverage.durability).toMatch(/^tested by \d+ power cuts$/);
  expect(recordsOf(result, "stop-disk-full")[0]).toMatchObject({ file: "n1.wal", error: "ENOSPC", exited: true });
  expect(recordsOf(result, "stop-disk-error")[0]).toMatchObject({ file: "n1.wal", error: "EIO", calls: 1 });
});

test("one that never syncs passes kills, and is told that its durability was not tested", async () => {
  const result = await run(scenario(["kill"], { bug: "no-sync" }), "1s");
  expectValid(result);
  expect(result.coverage.durability).toMatch(/^not tested/);
  expect(readFileSync(join(result.folder, "report.txt"), "utf8")).toContain("Durability: not tested");
});

test("a power loss catches it, and the finding says which bytes went", async () => {
  const { url } = await theService();
  const options = { server: url, out: scratch(), durationMs: 1000 };
  const result = await runScenario(scenarioOf(scenario(["power-loss"], { bug: "no-sync", wrapped: true })), options);
  expectCaught(result);
  const [{ file, bytes, ranges }] = recordsOf(result, "start-power-loss")[1].dropped;
  expect([file, ranges[0][1] - ranges[0][0]]).toEqual(["n1.wal", bytes]);
  const { stdout } = await alibi("findings", "brief", result.findings[0].id, "--server", url);
  expect(stdout).toContain(`took back ${bytes.toLocaleString("en")} unsynced bytes of n1.wal`);
  expect(result.coverage.faultsInjected).toBe(result.faults["power-loss"].injected);
});

test.each([
  ["does not sync its directory", ["blackout"], { bug: "no-directory-sync" }, {}],
  ["answers before it syncs", ["power-loss"], { bug: "early-answer" }, {}],
  ["ignores a full disk", ["disk-full"], { onError: "ignore" }, {}],
  ["trusts the wall clock", ["clock-skew"], { bug: "expiry" }, { skew: "1h" }],
])("a store that %s is caught", async (_, types, settings, faults) => {
  expectCaught(await run(scenario(types, settings, faults), "2s"));
});

test("a store that stops serving after an error is started again, but one that crashes is a finding", async () => {
  const result = await run(scenario(["disk-error"], { onError: "refuse" }), "1s");
  expectValid(result);
  expect(recordsOf(result, "kill")[0]).toEqual({ target: "n1", fault: "disk-error", strike: 1 });
  const { tripwires } = await run(scenario(["disk-error"], { onError: "crash" }), "1s");
  expect(tripwires).toMatchObject([{ name: "daemon-exit", text: expect.stringContaining("SIGSEGV") }]);
});

test("a store that maps a file is unknown, unless that file is declared volatile", async () => {
  const settings = { bug: "no-sync", beside: compile("steps", scratch()), steps: ["create map", "mmap map"] };
  expect(await run(scenario(["power-loss"], settings), "1s")).toMatchObject({
    verdict: "unknown",
    reason: expect.stringContaining("n1 writes map through a shared mapping (mmap)"),
  });
  expectCaught(await run(scenario(["power-loss"], settings, { volatile: ["^map$"] }), "1s"));
});

test("a store that cannot do without io_uring is refused", async () => {
  const settings = { beside: compile("steps", scratch()), steps: ["io_uring"] };
  await expect(runScenario(scenarioOf(scenario(["blackout"], settings)), { out: scratch() })).rejects.toMatchObject({
    code: "refused",
    message: expect.stringContaining("n1 asked for io_uring"),
  });
});

test("with no compiler, only a run with these faults is refused", async () => {
  vi.stubEnv("CC", join(scratch(), "cc"));
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(runScenario(loadScenario("redis-blackout"), { out: scratch() })).rejects.toMatchObject({
    code: "not-installed",
    message: expect.stringContaining("C compiler"),
  });
  expectValid(await run(scenario(["kill"]), "1s"));
});
