import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { measure, peerCommand } from "../../bench/measure.ts";

const folder = mkdtempSync(join(tmpdir(), "alibi bench $(x) "));
afterAll(() => rmSync(folder, { recursive: true }));

function bench(...args: string[]) {
  const env = { ...process.env, TMPDIR: folder };
  return spawnSync(process.execPath, ["--import", "tsx", "bench/main.ts", "--runs", "1", ...args], {
    env,
    encoding: "utf8",
  });
}

test("a run gives a row for each size, the growth between them, and the peer's answer", { timeout: 60_000 }, () => {
  const peer = `"${process.execPath}" -p "fs.existsSync(process.argv[1])"`;
  const { status, stdout } = bench("counter", "--scale", "0.0001,0.001", "--peer", peer);
  expect(stdout).toMatch(/^counter +jsonl +10 .* valid\n {2}peer 1 .* exit 0: "true"\ncounter +jsonl +100 /m);
  expect(stdout).toMatch(/10\.0x the operations: [\d.]+x the time, [\d.]+x the memory/);
  expect(status).toBe(0);
});

test("a verdict other than the expected one fails the run", { timeout: 60_000 }, () => {
  // Two operations are too few for the bank's bug to show.
  const { status, stdout } = bench("bank", "--scale", "0.00002");
  expect(stdout).toMatch(/WRONG: \w+, expected invalid/);
  expect(status).toBe(1);
});

test("a path stays one word of a peer's command", () => {
  const fields = { file: "/a b/$& {model}'", model: "set" };
  expect(peerCommand(`java -jar 'my peer.jar' --model={model}`, fields)).toEqual([
    "java",
    "-jar",
    "my peer.jar",
    "--model=set",
    fields.file,
  ]);
});

test("a process is stopped at the time limit", async () => {
  const run = await measure([process.execPath, "-e", "setTimeout(() => {}, 30_000)"], 100);
  expect(run).toMatchObject({ timedOut: true, status: "SIGKILL" });
});
