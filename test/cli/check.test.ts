import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { afterAll, expect, test, vi } from "vitest";
import { ProgressLine } from "../../src/cli/progress.ts";

const folder = mkdtempSync(join(tmpdir(), "alibi-cli-"));
afterAll(() => rmSync(folder, { recursive: true }));

const alibi = (args, input?) => spawnSync(process.execPath, ["dist/cli.js", ...args], { encoding: "utf8", input });
const saved = (name, text) => {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
};
const SKEW = "histories/samples/write-skew.jsonl";
const POSTGRES = "histories/samples/postgres-repeatable-read.jsonl.gz";
const skew = readFileSync(SKEW, "utf8");

test("each file gets a line of JSON, and the worst sets the status", () => {
  const valid = saved("valid.jsonl", '{"type":"ok","value":[["append",1,1],["r",1,[1]]]}\n');
  const torn = saved("torn.jsonl", '{"type":"ok","value":[["append",1,1]]}\n{"ty');
  const missing = join(folder, "missing.jsonl");
  const all = alibi(["check", "--json", valid, missing, SKEW, torn]);
  expect(
    all.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { file: valid, verdict: "valid" },
    { file: missing, verdict: "error", error: { code: "unreadable" } },
    { file: SKEW, verdict: "invalid", anomalyTypes: ["G2-item"] },
    { file: torn, verdict: "unknown", reason: expect.stringContaining("missing") },
  ]);
  const statuses = [[torn, SKEW], [valid, torn], [valid]].map((files) => alibi(["check", ...files]).status);
  expect([all.status, all.stderr, ...statuses]).toEqual([2, "", 1, 3, 0]);
});

test("PostgreSQL's repeatable read is snapshot isolation, with lists and with registers", () => {
  const run = alibi(["check", "--all-levels", POSTGRES, "histories/samples/postgres-registers.jsonl.gz"]);
  expect(run.stdout.match(/^(strong-snapshot-isolation +valid|serializable +invalid)$/gm)).toHaveLength(4);
});

test("an error names the file, the line and the cause, with no stack", () => {
  const file = saved("broken.jsonl", skew.replace('"ok"', '"done"'));
  expect(alibi(["check", file])).toMatchObject({
    status: 2,
    stdout: "",
    stderr: `${file}:3: the type is "done", but must be invoke, ok, fail or info [bad-event]\n`,
  });
});

test.each([
  [["--no-such-flag"], /^alibi: unknown option '--no-such-flag' \[usage\]\n$/],
  [["--model", "lists"], /list-append/],
  [["-c", "serialisable"], /no level/],
  [["--max-steps", "many"], /whole number/],
  [["--workers", "-1"], /whole number/],
  [["--format", "csv"], /no format/],
  [["--version-order", "no-such-file.json"], /cannot read/],
])("%s is a usage error", (flags, message) => {
  expect(alibi(["check", ...flags, SKEW])).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test("elle-cli's flags work, and standard input does", () => {
  const out = join(folder, "reports");
  const flags = [
    "-m",
    "list-append",
    "-f",
    "json",
    "-c",
    "",
    "-a",
    "G2",
    "-v",
    "json",
    "-s",
    "1000",
    "-p",
    "svg",
    "-d",
    out,
  ];
  const run = alibi(["check", ...flags, "-"], skew);
  expect(JSON.parse(run.stdout)).toMatchObject({ file: "-", verdict: "invalid", options: { anomalies: ["G2"] } });
  expect(readFileSync(join(out, "stdin.report.json"), "utf8")).toBe(run.stdout);
});

test("a version order is read from its file", () => {
  const order = saved("order.json", '\ufeff{"x": [2, 1]}');
  const events = ["1", "2"].map((value) => `{"process":0,"type":"ok","value":[["w","x",${value}]]}`).join("\n");
  expect(alibi(["check", "--version-order", order, "-"], events).stdout).toContain("set aside");
});

test("text from a history cannot drive the terminal", () => {
  const { stdout } = alibi(["check", "-"], skew.replaceAll('"x"', '"\\u001b[2J\u009b\u202e\\nHolds"'));
  expect(stdout).toContain(String.raw`"\u001b[2J\u009b\u202e\nHolds"`);
});

test("convert goes round every format and loses nothing", () => {
  const event =
    '{"index":0,"time":1798214400000000001,"process":"é","type":"info","f":"kill","value":{"a":[9007199254740993,"1",1.5]},"node":null}\n';
  const text = `${event}{"type":"ok","time":"2026-12-25T10:00:00+01:00"}\n${skew}`;
  const files = ["a.jsonl", "b.edn.gz", "c.msgpack", "d.JSON"].map((name) => join(folder, name));
  writeFileSync(files[0], text);
  for (let i = 1; i < files.length; i++)
    expect(alibi(["convert", files[i - 1], files[i]])).toMatchObject({ status: 0, stderr: "" });
  expect(alibi(["convert", files[3]]).stdout).toBe(text);
});

test("convert refuses what a format cannot hold, and leaves no half file", () => {
  const lone = alibi(["convert", "--to", "msgpack", "-"], '{"type":"ok","value":"\\ud800"}');
  expect([lone.status, lone.stderr]).toEqual([2, expect.stringContaining("lone surrogate")]);
  const out = join(folder, "never.edn");
  expect(alibi(["convert", "-", out], `${skew}nonsense\n${skew}`).status).toBe(2);
  expect([existsSync(out), readdirSync(folder).filter((name) => name.endsWith(".part"))]).toEqual([false, []]);
});

test("progress shows only on a terminal, and only once a check is slow", () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const drawn = [true, false].map((isTTY) => {
    const terminal = Object.assign(new PassThrough({ encoding: "utf8" }), { isTTY, columns: 80 });
    const line = new ProgressLine("big.jsonl", terminal);
    line.show("too soon");
    vi.advanceTimersByTime(1000);
    line.show("reading", 0.5);
    line.clear();
    return terminal.read();
  });
  vi.useRealTimers();
  expect(drawn).toEqual(["\r\u001b[Kreading (50%): big.jsonl\r\u001b[K", null]);
});
