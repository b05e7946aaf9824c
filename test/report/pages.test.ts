import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkHistory } from "../../checkers/check.ts";
import { jsonLines } from "../../histories/formats/json.ts";
import { parseHistory } from "../../histories/io/reader.ts";
import { drawFile, filesPage } from "../../src/report/html/files.ts";
import { markup } from "../../src/report/markup.ts";
import { linesOf, newFolder } from "../server/harness.ts";
import { HOSTILE, inTurn, noWriteOrder, removedKeyReturns, ring, staleRead } from "./histories.ts";

/** The characters that XML 1.0 allows. */
const XML_TEXT = /^[\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u;

async function pageOf(events, options = {}, file = "history.jsonl") {
  const history = parseHistory(jsonLines, Buffer.from(linesOf(events)));
  const html = filesPage([drawFile({ file, report: await checkHistory(history, options) }, history)]);
  const body = /<main>(.*)<\/main>/s.exec(html)[1];
  expect(body).not.toMatch(/NaN|undefined|Infinity|(width|height)="-/);
  return body;
}

const decoded = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const tagsOf = (html) => html.match(/<\/?\w+/g);

test("whatever is filled into markup holds no syntax, and nothing that XML forbids", () => {
  const unit = fc.oneof(fc.constantFrom(...HOSTILE), fc.nat(0xffff).map(String.fromCharCode));
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const { source } = markup`${text}`;
      expect(source).toMatch(XML_TEXT);
      expect(source.replace(/&#\d+;/g, "")).not.toMatch(/[<>&"'\p{Cc}\p{Bidi_Control}]/u);
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(decoded(markup`${["<é>", [false, "😀\n"], 0, "\u0000"]}`.source)).toBe("<é>😀\n0\\u0000");
});

test.each([
  ["a stale read", staleRead],
  ["a cycle", (text) => ring(3, text)],
  ["a refutation", noWriteOrder],
  ["an omap diff", removedKeyReturns],
])("hostile text adds no element to the page of %s", async (_, historyOf) => {
  // RADOS takes only whole characters.
  const text = historyOf === removedKeyReturns ? HOSTILE.toWellFormed() : HOSTILE;
  const [hostile, tame] = [await pageOf(historyOf(text), {}, HOSTILE), await pageOf(historyOf("x".repeat(100)))];
  expect(hostile).toContain("&#60;/title&#62;");
  expect(hostile).toMatch(XML_TEXT);
  expect(tagsOf(hostile)).toEqual(tagsOf(tame));
});

test("a cycle marks the two steps behind each arrow in its colour", async () => {
  const page = decoded(await pageOf(ring(2)));
  const steps = [...page.matchAll(/class="step hue(\d)"[^>]*>([^<]*)/g)].map(([, hue, text]) => `${hue} ${text}`);
  expect(steps.sort()).toEqual([
    '0 append "k" to key "k1"',
    '0 read key "k1" → null',
    '1 append "k" to key "k0"',
    '1 read key "k0" → null',
  ]);
  expect(page).toContain('T2 read key "k1" and did not yet see the "k" that T3 wrote.');
});

test("a long cycle keeps its ends, and says how much is left out", async () => {
  const page = await pageOf(ring(500));
  expect(page).toContain("489 more transactions");
  expect(page).toContain("T999 must come before T500");
  expect(page.length).toBeLessThan(500_000);
});

test("a refutation draws a cycle for each case", async () => {
  const events = [
    ...["invoke", "ok"].flatMap((type) =>
      ["a", "b"].map((own, process) => ({
        process,
        type,
        f: "txn",
        value: [
          ["r", own === "a" ? "b" : "a", null],
          ["w", own, 1],
          ["w", "x", process],
        ],
      })),
    ),
  ];
  const page = decoded(await pageOf(events, { consistencyModels: ["snapshot-isolation"] }));
  expect(page).toContain("Case 1 of 2");
  expect(page).toContain("Case 2 of 2");
  expect(page.match(/class="cycle"/g)).toHaveLength(2);
});

test("an anomaly shows its context and hints, and the run its faults", async () => {
  const [write, , kill] = staleRead();
  const events = inTurn(write, { ...write, type: "fail", error: "timeout" }, kill, {
    process: 1,
    f: "read",
    key: "a",
    node: "b",
    value: "a",
  });
  const page = decoded(await pageOf(events));
  expect(page).toContain("Check the recording.");
  expect(page).toContain("<dd>kill a (from event 2 on)</dd>");
  expect(page).toContain("<dd>a, b</dd>");
  expect(page).toMatch(/Signature <code>register:/);
  expect(page).toMatch(/<th>kill a<\/th><td[^>]*>from event 2 on<\/td><td[^>]*>1 ok, 0 failed, 0 unknown</);
});

test("operations are found by index, or by position where operations share an index", async () => {
  const page = await pageOf(staleRead().map((event, i) => ({ ...event, index: 1000 + 2 * i })));
  expect(decoded(page)).toMatch(/op ok at-fault[^>]*><title>read → "a"\nprocess 1, events 1016 to 1018/);
  expect(await pageOf(staleRead().map((event) => ({ ...event, index: 7 })))).toContain("process 1, events 8 to 9");
});

test.each([
  ["no times", ({ time, ...event }) => event],
  ["one time", (event) => ({ ...event, time: 5 })],
  ["a missing time", (event, i) => (i === 3 ? { ...event, time: undefined } : event)],
])("a history with %s is drawn by position", async (_, change) => {
  const page = await pageOf(staleRead().map(change));
  expect(page).toContain("Outcomes, by position in the history");
  expect(page).toContain("at-fault");
  expect(page).not.toContain("Latency");
});

test("times that run backwards, open operations and an empty run draw no nonsense", async () => {
  expect(await pageOf(staleRead().map((event, i) => ({ ...event, time: 1e9 - i })))).toContain("at-fault");
  const open = [0, 1].map((process) => ({ process, type: "invoke", f: "write", value: 1, time: process }));
  expect(await pageOf(open)).toContain("neither passes nor fails");
  expect(await pageOf([], { model: "register" })).toContain("0 operations");
});

test("the charts put a slow, thin stretch where it was", async () => {
  // 400 writes of 1 ms fill the first half, and 4 of 100 ms the second.
  const startOf = (i) => 1e6 * Math.min(i, 400) + 1e8 * Math.max(0, i - 400);
  const events = Array.from({ length: 404 }, (_, value) => [
    { process: 0, type: "invoke", f: "write", value, time: startOf(value) },
    { process: 0, type: "ok", f: "write", value, time: startOf(value + 1) },
  ]).flat();
  const page = await pageOf(events, { model: "register" });
  const level = (label) => Number(new RegExp(`y2="([\\d.]+)"/><text[^>]*>${label}<`).exec(page)[1]);
  const points = [.../curve p50" d="([^"]*)/.exec(page)[1].matchAll(/([\d.]+) ([\d.]+)/g)];
  for (const [, x, y] of points) if (Math.abs(x - 500) > 20) expect(Number(y)).toBe(level(x < 500 ? "1 ms" : "100 ms"));
  const tops = [.../bars ok" d="([^"]*)/.exec(page)[1].matchAll(/V([\d.]+)h/g)].map(([, y]) => Number(y));
  expect(Math.abs(tops[5] - level("1,000"))).toBeLessThan(6);
});

test("the page does not grow with the history, its faults or its values", async () => {
  const stretch = (count) =>
    Array.from({ length: count }, (_, i) => [
      { process: i % 50, f: "add", value: i },
      { process: "nemesis", type: "info", f: i % 2 ? "start" : "kill", value: { target: "n1" } },
    ]).flat();
  const lossy = (count) => {
    const value = Array.from({ length: count - 1 }, (_, i) => i + 1);
    return pageOf(inTurn(...stretch(count), { process: 0, f: "read", asked: null, value }), { model: "set" });
  };
  const [small, large] = [await lossy(1000), await lossy(6000)];
  expect(large).toContain("lacks 0");
  expect(large.length).toBeLessThan(1.25 * small.length);
});

function inFolder(files) {
  const cwd = newFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const check = (...args) => spawnSync(process.execPath, [resolve("dist/cli.js"), "check", ...args], { cwd });
  return { cwd, check, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

const SOUND = linesOf(["write", "read"].flatMap((f) => ["invoke", "ok"].map((type) => ({ type, f, value: 1 }))));

test("each file gets a section and a test case, whatever became of it", () => {
  const odd = 'a"<b>&\u001b.jsonl';
  const { check, read } = inFolder({
    "valid.jsonl": SOUND,
    [odd]: linesOf(staleRead(HOSTILE)),
    "unknown.jsonl": linesOf(staleRead().slice(0, 1)),
    "broken.jsonl": `${linesOf(staleRead().slice(0, 1))}{]\n{}\n`,
  });
  const files = ["valid.jsonl", odd, "unknown.jsonl", "broken.jsonl", "absent.jsonl"];
  const { status, stdout } = check("--json", "--html", "out/page.html", "--junit", "out/junit.xml", ...files);
  expect(status).toBe(2);
  expect(String(stdout)).toBe(String(check("--json", ...files).stdout));

  const verdicts = [...read("out/page.html").matchAll(/<h1><span class="badge (\w+)/g)].map(([, verdict]) => verdict);
  expect(verdicts).toEqual(["valid", "invalid", "unknown", "error", "error"]);
  expect(read("out/page.html")).toContain("Line 2: ");

  const xml = read("out/junit.xml");
  expect(xml).toMatch(XML_TEXT);
  expect(xml).toContain('<testsuite name="alibi" tests="5" failures="1" errors="3" skipped="0">');
  const cases = [...xml.matchAll(/<testcase classname="alibi" name="([^"<]*)">\s*<([\w-]+)[^<>]*>([^<>]*)<\/\2>\s*</g)];
  expect(cases.map(([, name, element]) => [decoded(name), element])).toEqual([
    ["valid.jsonl", "system-out"],
    ['a"<b>&\\u001b.jsonl', "failure"],
    ["unknown.jsonl", "error"],
    ["broken.jsonl", "error"],
    ["absent.jsonl", "error"],
  ]);
  expect(decoded(cases[1][3])).toContain("No order of the operations");
});

test("with --expect, a test case passes when the anomaly is found, and fails when it is not", () => {
  const { check, read } = inFolder({ "bug.jsonl": linesOf(staleRead()), "ok.jsonl": SOUND });
  expect(check("--expect", "nonlinearizable", "--junit", "junit.xml", "bug.jsonl", "ok.jsonl").status).toBe(1);
  const xml = read("junit.xml");
  expect(xml).toContain('tests="2" failures="1" errors="0"');
  expect(xml).toMatch(/"bug.jsonl">\s*<system-out>/);
  expect(xml).toMatch(/"ok.jsonl">\s*<failure type="invalid" message="expected, but not found: nonlinearizable">/);
});

test("a page never overwrites a history, and one that cannot be written is an error", () => {
  const text = linesOf(staleRead());
  const { cwd, check, read } = inFolder({ "a.jsonl": text, "b.jsonl": text });
  symlinkSync("a.jsonl", join(cwd, "link.html"));
  for (const flags of [
    ["--html", "b.jsonl"],
    ["--junit", "link.html"],
    ["--html", "same", "--junit", "./same"],
  ]) {
    const { status, stderr } = check(...flags, "a.jsonl");
    expect([status, String(stderr)]).toEqual([2, expect.stringContaining("[usage]")]);
  }
  expect([read("a.jsonl"), read("b.jsonl"), existsSync(join(cwd, "same"))]).toEqual([text, text, false]);

  const { status, stdout, stderr } = check("--html", "b.jsonl/page.html", "a.jsonl");
  expect(status).toBe(2);
  expect(String(stdout)).toContain("INVALID");
  expect(String(stderr)).toContain("[unwritable]");
});
