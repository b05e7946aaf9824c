import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { shrink, simulate } from "../../src/index.ts";

const folder = mkdtempSync(join(tmpdir(), "alibi-shrink-"));
afterAll(() => rmSync(folder, { recursive: true }));

const alibi = (...args) => spawnSync(process.execPath, [resolve("dist/cli.js"), ...args], { encoding: "utf8" });
const inFolder = (name) => join(folder, name);
/** One operation after another, each `[f, argument, result]` as JSON text, with no indexes. */
const saved = (name, ops) => {
  const event = (type, f, value) => `{"process":0,"time":1,"type":"${type}","f":"${f}","value":${value}}\n`;
  const lines = ops.map(([f, argument, result = argument]) => event("invoke", f, argument) + event("ok", f, result));
  writeFileSync(inFolder(name), lines.join(""));
  return inFolder(name);
};

test("a stale read keeps the write that it saw, and events are named by their first positions", () => {
  const writes = [1, 2, 3, 4].map((value) => ["write", value]);
  const file = saved("stale.jsonl", [...writes, ["read", null, 4], ["read", null, 3], ["write", 5]]);
  const { status, stdout, stderr } = alibi("shrink", file, "--out", "-");
  expect([status, stderr.split("\n")[0]]).toEqual([0, "-: 3 of 7 operations"]);
  const indexes = stdout.match(/(?<="index":)\d+/g).map(Number);
  expect(indexes).toEqual([4, 5, 6, 7, 10, 11]);
});

test("removed omap keys that return come down to a set, a removal and a listing of one key", () => {
  const out = inFolder("omap.edn");
  expect(alibi("shrink", "histories/samples/rados-removed-keys-return.jsonl", "--out", out).status).toBe(0);
  const { coverage, anomalies } = JSON.parse(alibi("check", "--json", out).stdout);
  expect(coverage.operations).toBe(3);
  expect(anomalies[0].witness.detail.differences).toMatchObject([{ kind: "extra", key: "key03", source: 1, cause: 5 }]);
});

test.each([
  [[], /is valid, so there is nothing to shrink \[nothing-to-shrink\]/, 1],
  [["--type", "G0"], /no anomaly of the type "G0", only nonlinearizable/, 2],
])("with nothing to shrink, nothing is written (%j)", (flags, message, read) => {
  const file = saved("none.jsonl", [
    ["write", 1],
    ["read", null, read],
  ]);
  const { status, stderr } = alibi("shrink", file, "--out", inFolder("never.jsonl"), ...flags);
  expect(stderr).toMatch(message);
  expect([status, existsSync(inFolder("never.jsonl"))]).toEqual([2, false]);
});

test("the input is never written over", () => {
  const file = saved("precious.jsonl", [["read", null, 2]]);
  const { status, stderr } = alibi("shrink", file, "--out", file);
  expect([status, stderr]).toEqual([2, expect.stringContaining("must be different files")]);
});

test("a path that leads through a file is the user's mistake, and no fault of Alibi's", () => {
  const file = saved("plain.jsonl", [
    ["write", 1],
    ["read", null, 2],
  ]);
  expect(alibi("shrink", file, "--out", join(file, "small.jsonl")).stderr).toMatch(/cannot write .* \[unwritable\]/);
});

test("a missed service level is not shrunk", async () => {
  const events = simulate({ ops: 50, timeouts: 0.3 });
  await expect(shrink(events, { minAcknowledged: 1 })).rejects.toThrow(/only misses service levels/);
});

test("a long run shrinks to the same few transactions every time, and `type` picks the anomaly", async () => {
  const events = [...simulate({ ops: 2000, isolation: "read-committed" })];
  const options = { consistencyModels: ["serializable"], type: "lost-update", require: { ok: 1000 } };
  const shrunk = await shrink(events, options);
  expect([shrunk.anomaly.type, shrunk.report.coverage.operations]).toEqual(["lost-update", 2]);
  expect(shrunk.twin.verdict).toBe("valid");
  expect(await shrink(events, options)).toEqual(shrunk);
});

test("generated tests run and pass, with awkward text as text, and with a custom model", () => {
  const text = JSON.stringify('"`); throw new Error("ran"); /* */ \\ \n \u2028 \u202e \u001b[31m');
  const value = (number) => `{"__proto__":{"text":${text}},"big":900719925474099${number}1}`;
  const awkward = saved("awkward.jsonl", [
    ["write", value(3)],
    ["write", value(4)],
    ["read", null, value(3)],
  ]);
  expect(alibi("shrink", awkward, "--out", inFolder("text.jsonl"), "--test").status).toBe(0);
  const source = readFileSync(inFolder("text.test.ts"), "utf8");
  expect(source).toContain('["__proto__"]');
  expect(source).toContain("90071992547409931n");
  expect(source).toMatch(/^[ -~\n…]*$/);

  const stack = saved("stack.jsonl", [
    ["push", 1],
    ["push", 2],
    ["pop", null, 1],
    ["push", 3],
  ]);
  const model = inFolder("my #1 stack.mjs");
  writeFileSync(model, readFileSync("test/checkers/models/linearizable/fixtures/stack.mjs"));
  const custom = alibi("shrink", stack, "--model", model, "--out", inFolder("custom.jsonl"), "--test");
  expect(custom.stdout).toContain("3 of 4 operations");

  mkdirSync(inFolder("node_modules"));
  symlinkSync(resolve("."), inFolder("node_modules/alibi-checker"));
  symlinkSync(resolve("node_modules/vitest"), inFolder("node_modules/vitest"));
  // Node loads an installed package itself, but vitest would transform one that is linked.
  writeFileSync(
    inFolder("vitest.config.mjs"),
    "export default { test: { testTimeout: 1e5, server: { deps: { external: [/dist|stack/] } } } };",
  );
  const vitest = [resolve("node_modules/vitest/vitest.mjs"), "run", "--reporter=json", "--maxWorkers=1"];
  const { stdout } = spawnSync(process.execPath, vitest, { cwd: folder, encoding: "utf8" });
  expect(JSON.parse(stdout)).toMatchObject({ success: true, numPassedTests: 4, numFailedTests: 0 });
});
