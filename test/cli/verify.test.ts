import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";

const folder = mkdtempSync(join(tmpdir(), "alibi-verify-"));
afterAll(() => rmSync(folder, { recursive: true }));

const SKEW = "histories/samples/write-skew.jsonl";
const SLOW = { timeout: 120_000 };
const alibi = (...args) => spawnSync(process.execPath, ["dist/cli.js", ...args], { encoding: "utf8" });
const saved = (name, text) => {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
};
const register = (written, read) =>
  [
    ["invoke", "write", written],
    ["ok", "write", written],
    ["invoke", "read", null],
    ["ok", "read", read],
  ]
    .map(([type, f, value]) => `{"process":0,"type":"${type}","f":"${f}","key":9007199254740993,"value":${value}}\n`)
    .join("");

test("the status tells a witness that holds from a forged one, a spent budget and bad input", SLOW, () => {
  const history = saved("big.jsonl", register("9007199254740993", "9007199254740992"));
  const report = alibi("check", "--json", history).stdout;
  const path = saved("big.json", report);
  expect(alibi("verify", history, path)).toMatchObject({ status: 0, stdout: `${path}: VERIFIED: its witness holds\n` });
  expect(alibi("verify", "--max-steps", "1", history, path).status).toBe(3);
  const rounded = saved("rounded.json", report.replace('"key":9007199254740993', '"key":9007199254740992'));
  const refused = alibi("verify", "--json", history, rounded);
  expect([refused.status, JSON.parse(refused.stdout).reason]).toEqual([1, expect.stringMatching(/has no key/)]);
  expect(alibi("verify", history, saved("torn.json", report.slice(0, 50)))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/torn.json: .*\[unreadable\]/),
  });
});

test("a history whose extension tells no format is still read", SLOW, () => {
  const history = saved("run.txt", "w(1,1,0,0)\nr(1,2,1,1)\n");
  const report = saved("run.json", alibi("check", "--json", "--format", "plume", history).stdout);
  expect(alibi("verify", history, report).stdout).toContain("VERIFIED");
});

test("a certificate is replayed, and gives way to the next check's report", SLOW, () => {
  const path = join(folder, "certificate.json");
  expect(alibi("check", "-c", "snapshot-isolation", "--certificate", path, SKEW).status).toBe(0);
  expect(alibi("verify", SKEW, path)).toMatchObject({ status: 0, stdout: expect.stringContaining("replays") });
  expect(alibi("check", "-c", "serializable", "--certificate", path, SKEW).status).toBe(1);
  expect(JSON.parse(readFileSync(path, "utf8"))).not.toHaveProperty("certificate");
  expect(alibi("check", "-c", "causal", "--certificate", path, SKEW).stderr).toMatch(/not causal-cerone \[usage\]/);
});

test("a certificate never replaces the history", () => {
  const text = register(1, 1);
  const history = saved("precious.json", text);
  expect(alibi("check", "--certificate", history, history).stderr).toMatch(/looks like a history.*\[usage\]/);
  expect(readFileSync(history, "utf8")).toBe(text);
});

test("a report cannot have a module loaded, but --model can", SLOW, () => {
  const marker = join(folder, "loaded");
  const model = saved(
    "model.mjs",
    `import { writeFileSync } from "node:fs";
     writeFileSync(${JSON.stringify(marker)}, "");
     export default { name: "cell", initial: null, step: (s, op) => (op.f === "write" ? [op.value] : op.result === s ? [s] : []) };`,
  );
  const history = saved("cell.jsonl", register(1, 2));
  const report = alibi("check", "--json", "--model", model, history).stdout;
  rmSync(marker);
  const naming = saved("naming.json", report.replace('"model":"cell"', `"model":${JSON.stringify(model)}`));
  expect(alibi("verify", history, naming)).toMatchObject({ status: 2, stderr: expect.stringContaining("--model") });
  expect(existsSync(marker)).toBe(false);
  expect(alibi("verify", "--model", model, history, saved("cell.json", report)).status).toBe(0);
});
