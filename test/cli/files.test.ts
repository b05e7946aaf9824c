/** What commands do to the files around them. */

import { spawnSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";

const CLI = resolve("dist/cli.js");
const skew = readFileSync("histories/samples/write-skew.jsonl", "utf8");
const LOG = "0\t:invoke\t:write\t1\n0\t:ok\t:write\t1\n0\t:invoke\t:read\tnil\n0\t:ok\t:read\t2\n";

let cwd: string;
beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), "alibi-files-"));
  writeFileSync(join(cwd, "h.jsonl"), skew);
});
afterEach(() => rmSync(cwd, { recursive: true }));

const alibi = (line, settings = {}) =>
  spawnSync(process.execPath, [CLI, ...line.split(" ")], { cwd, encoding: "utf8", ...settings });
const text = (name) => readFileSync(join(cwd, name), "utf8");

test.each([
  ["a.jsonl", "check -c snapshot-isolation --certificate a.jsonl h.jsonl"],
  ["a.out", "check -f jsonl --certificate a.out h.jsonl"],
  ["a.json", "check --html a.json h.jsonl"],
  ["a.jsonl", "check --junit a.jsonl h.jsonl"],
  ["h.jsonl.report.json", "check -d . h.jsonl"],
  ["a.jsonl", "shrink h.jsonl --out a.jsonl"],
  ["a.jsonl", "shrink h.jsonl --out s.jsonl --test a.jsonl"],
  ["a.jsonl", "convert h.jsonl a.jsonl"],
  ["a.jsonl", "simulate -m bank --ops 5 -o a.jsonl"],
])("the history %s outlives %s", (name, line) => {
  const precious = '{"type":"ok","f":"read","value":7}\n';
  writeFileSync(join(cwd, name), precious);
  expect(alibi(line)).toMatchObject({ status: 2, stderr: expect.stringMatching(/history.*\[usage\]/) });
  expect([text(name), readdirSync(cwd).sort()]).toEqual([precious, [name, "h.jsonl"].sort()]);
});

test.each([
  "check -c snapshot-isolation -d out --certificate c.json --html p.html --junit j.txt h.jsonl",
  "shrink h.jsonl --out s.jsonl --test",
  "convert h.jsonl c.edn.gz",
])("%s can be run again", (line) => {
  expect([alibi(line).status, alibi(line).status]).toEqual([0, 0]);
});

test.each([LOG, "; a comment\n{:type :ok}", "w(1,1,0,0)\n", "\x81\xa4type\xa2ok"])(
  "%j is a history under any name",
  (history) => {
    writeFileSync(join(cwd, "run1"), history, "latin1");
    expect(alibi("check --html run1 h.jsonl").stderr).toContain("looks like a history");
  },
);

test("a model's own output is whole when it runs on a thread", () => {
  const model =
    'export default { name: "loud", initial: 0, step() { for (let i = 0; i < 50; i++) console.error(i); return [0]; } };';
  writeFileSync(join(cwd, "loud.mjs"), model);
  expect(alibi("check -m ./loud.mjs -", { input: skew }).stderr).toBe(alibi("check -m ./loud.mjs h.jsonl").stderr);
});

test("a write that fails leaves the earlier page whole", () => {
  writeFileSync(join(cwd, "p.html"), "earlier");
  const line = `ulimit -f 4; exec "$0" "$1" check h.jsonl --html p.html`;
  const { status, stderr } = spawnSync("sh", ["-c", line, process.execPath, CLI], { cwd, encoding: "utf8" });
  expect([status, stderr]).toEqual([2, expect.stringContaining("[unwritable]")]);
  expect([text("p.html"), readdirSync(cwd).sort()]).toEqual(["earlier", ["h.jsonl", "p.html"]]);
});

test("a Jepsen store's folder stands for its history", () => {
  mkdirSync(join(cwd, "store"));
  expect(alibi("check store").stderr).toMatch(/has no history.edn.*\[unreadable\]/);
  writeFileSync(join(cwd, "store/history.txt"), LOG);
  writeFileSync(join(cwd, "r.json"), alibi("check --json store").stdout);
  expect(
    ["check store/history.txt", "verify store r.json", "shrink store --out s.jsonl", "convert store"].map(
      (line) => alibi(line).status,
    ),
  ).toEqual([1, 0, 0, 0]);
  writeFileSync(join(cwd, "store/history.edn"), "{:type :ok :value [[:append 1 1] [:r 1 [1]]]}\n");
  expect([alibi("check store").status, alibi("check -f log store").status]).toEqual([0, 1]);
});

test("verify takes a format from the report, and guesses none", () => {
  writeFileSync(join(cwd, "h.out"), skew);
  writeFileSync(join(cwd, "named.json"), alibi("check --json -f jsonl h.out").stdout);
  writeFileSync(join(cwd, "plain.json"), alibi("check --json h.jsonl").stdout);
  expect(alibi("verify h.out named.json").status).toBe(0);
  expect(alibi("verify h.out plain.json").stderr).toContain("does not tell the format");
});

test("a file's name cannot supply a line of the report", () => {
  writeFileSync(join(cwd, "a\nb.jsonl"), skew);
  expect(alibi("check a\nb.jsonl").stdout).toMatch(/^a\\u000ab.jsonl: INVALID/);
  expect(alibi("check c\nd.jsonl").stderr).toMatch(/^c\\u000ad.jsonl: [^\n]*\n$/);
});

test("a check that runs out of memory is an error, and the next file is still checked", () => {
  const greedy =
    'export default { name: "greedy", initial: 0, step(_, { f }) { for (const kept = []; f === "grow"; ) kept.push([kept.length]); return [0]; } };';
  writeFileSync(join(cwd, "greedy.mjs"), greedy);
  writeFileSync(join(cwd, "grow.jsonl"), '{"type":"invoke","f":"grow"}\n{"type":"ok"}\n');
  const env = { ...process.env, NODE_OPTIONS: "--max-old-space-size=48" };
  const { status, stdout } = alibi("check --json -m ./greedy.mjs grow.jsonl h.jsonl", { env });
  expect(status).toBe(2);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { error: { code: "internal", message: expect.stringContaining("not enough memory") } },
    { verdict: "valid" },
  ]);
});

test("a thread that was started for a large file does not outlast a command that never reads it", () => {
  writeFileSync(join(cwd, "large.jsonl"), "");
  truncateSync(join(cwd, "large.jsonl"), 200 << 20);
  expect(alibi("check --no-such-flag large.jsonl")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("unknown option"),
  });
  expect(alibi("check --help large.jsonl").status).toBe(0);
});

test("a large file gets the same report with the main thread's help as on one thread", () => {
  alibi("simulate -m rados --ops 90000 --keys 8 --bug stale-omap --bug-after 88000 -o large.jsonl");
  // With this heap, a file of that size is checked on a thread.
  const env = { ...process.env, NODE_OPTIONS: "--max-old-space-size=2048" };
  expect(statSync(join(cwd, "large.jsonl")).size).toBeGreaterThan(35e6);
  const [helped, alone] = [2, 0].map((count) => alibi(`check --json --workers ${count} h.jsonl large.jsonl`, { env }));
  expect(helped.stdout).toBe(alone.stdout);
  expect(JSON.parse(helped.stdout.split("\n")[1]).verdict).toBe("invalid");
});

test.each([
  ["leaves an error uncaught", 'Promise.reject(new Error("stray"));'],
  ["exits", "process.exit(0);"],
])("a model that %s gives the status of an error", (_what, code) => {
  writeFileSync(join(cwd, "stray.mjs"), `${code} export default { name: "stray", initial: 0, step: () => [0] };`);
  expect(alibi("check -m ./stray.mjs h.jsonl").status).toBe(2);
});

test("an uncaught error does not give the status of invalid", () => {
  writeFileSync(join(cwd, "late.cjs"), 'process.once("beforeExit", () => { throw new Error("late"); });');
  const { status, stderr } = alibi("check h.jsonl", { env: { ...process.env, NODE_OPTIONS: "--require ./late.cjs" } });
  expect([status, stderr]).toEqual([2, expect.stringContaining("Error: late")]);
});

test("a slip in a file of tokens is named without the text around it", () => {
  writeFileSync(join(cwd, "tokens.json"), '{"tokens": [{"token": hunter2hunter2}]}');
  const { status, stderr } = alibi("serve --port 0 --tokens tokens.json");
  expect([status, stderr.includes("cannot read"), stderr.includes("hunter")]).toEqual([2, true, false]);
});
