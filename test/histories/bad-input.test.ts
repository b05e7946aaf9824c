import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { sharedColumn, withRoom } from "../../histories/columns.ts";
import { openSource, streamSource } from "../../histories/io/source.ts";
import { MAX_EVENT_BYTES, MAX_HISTORY_BYTES, MAX_NESTING_DEPTH, MAX_NUMBER_LENGTH } from "../../histories/limits.ts";
import { parseTime } from "../../histories/time.ts";
import { check } from "../../src/index.ts";
import { read } from "./reading.ts";

const OK = '{"type":"ok"}\n';

test.each([
  ["a missing brace", "jsonl", `${OK}{"type":"ok"\n${OK}${OK}`, "syntax", 2, /not closed/],
  ["a missing bracket", "jsonl", `${OK}\r\n{"type":"ok","value":[1,\n${OK}${OK}`, "syntax", 3, /not closed/],
  ["a slip in indented JSON", "json", '[\n {\n  "type": "ok",\n  "f": txn\n }\n]', "syntax", 4, /"txn"/],
  ["a line of other text", "jsonl", `${OK}starting up\n${OK}`, "syntax", 2, /expected an event/],
  ["Latin-1", "jsonl", Buffer.from(`${OK}{"type":"ok","f":"café"}\n`, "latin1"), "syntax", 2, /UTF-8/],
  ["UTF-16", "jsonl", Buffer.from(OK, "utf16le"), "syntax", 1, /UTF-8/],
  ["gzip with no .gz", "jsonl", gzipSync(OK), "syntax", 1, /\.gz/],
  ["an unknown type", "jsonl", `${OK}{"type":"done"}`, "bad-event", 2, /"done"/],
  ["no type", "edn", "{:type :ok}\n{:f :txn}", "bad-event", 2, /no "type"/],
  ["two types", "jsonl", '{"type":"ok","Type":"fail"}', "bad-event", 1, /two "type"/],
  ["an EDN map left open", "edn", "{:type :ok :value [\n{:type :ok}\n{:type :ok}\n", "syntax", 1, /still open/],
  ["an EDN key with no value", "edn", "{:type :ok :value {:a}}\n{:type :ok}", "syntax", 1, /last key/],
  ["MessagePack that is no map", "msgpack", Buffer.from([7]), "bad-event", 1, /must be a map/],
])("%s is refused", async (_name, format, input, code, line, message) => {
  for (const chunk of [3, Infinity]) {
    await expect(read(format, input, chunk)).rejects.toMatchObject({
      code,
      line,
      message: expect.stringMatching(message),
    });
  }
});

test.each(["jsonl", "edn", "msgpack"])("%s takes nesting up to the limit, and no more", async (format) => {
  const nested = (depth) =>
    ({
      jsonl: `{"type":"ok","value":${"[".repeat(depth)}${"]".repeat(depth)}}`,
      edn: `{:type :ok :value ${"[".repeat(depth)}${"]".repeat(depth)}}`,
      msgpack: Buffer.from(`\x82\xa4type\xa2ok\xa5value${"\x91".repeat(depth - 1)}\x90`, "latin1"),
    })[format];
  expect((await read(format, nested(MAX_NESTING_DEPTH))).length).toBe(1);
  for (const depth of [MAX_NESTING_DEPTH + 1, 1_000_000])
    await expect(read(format, nested(depth))).rejects.toMatchObject({ code: "limit" });
});

test.each([
  ["jsonl", (digits) => `{"type":"ok","value":${digits}}`],
  ["edn", (digits) => `{:type :ok :value +${digits.slice(1)}}`],
  ["plume", (digits) => `w(1,${digits},0,0)`],
])("%s takes a number up to the limit, and no longer", async (format, spell) => {
  expect((await read(format, spell("7".repeat(MAX_NUMBER_LENGTH)))).length).toBe(1);
  await expect(read(format, spell("7".repeat(MAX_NUMBER_LENGTH + 1)))).rejects.toMatchObject({
    code: "limit",
    line: 1,
  });
});

test("so does the library", async () => {
  const write = (value) => check([{ type: "invoke", f: "write", value }]);
  expect((await write(10n ** BigInt(MAX_NUMBER_LENGTH) - 1n)).model).toBe("register");
  await expect(write(10n ** BigInt(MAX_NUMBER_LENGTH + 1))).rejects.toMatchObject({ code: "limit", line: 1 });
});

test.each([
  ["an endless event", '{"type":"ok","value":"', "a"],
  ["endless space", "", " "],
])("%s is refused at the limit", async (_name, start, filler) => {
  const input = Buffer.concat([Buffer.from(OK + start), Buffer.alloc(MAX_EVENT_BYTES + (2 << 20), filler)]);
  await expect(read("jsonl", input, 1 << 20)).rejects.toMatchObject({ code: "limit", line: 2 });
});

test("a file past the limit is refused before any of it is read", () => {
  const folder = mkdtempSync(join(tmpdir(), "alibi-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const sparse = join(folder, "large.jsonl");
  writeFileSync(sparse, OK);
  truncateSync(sparse, MAX_HISTORY_BYTES + 1);
  expect(() => openSource(sparse, false)).toThrow("limit of 16 GiB");
});

test("so is a stream, once it gets there", async () => {
  const chunk = Buffer.allocUnsafeSlow(1 << 24);
  const whole = Array(MAX_HISTORY_BYTES / chunk.length).fill(chunk);
  const drain = (parts) => Readable.from(streamSource(Readable.from(parts), false).chunks).forEach(() => {});
  await drain(whole);
  await expect(drain([...whole, Buffer.of(10)])).rejects.toMatchObject({ code: "limit" });
});

test("a column keeps its entries as it grows, and stops short of 2^31", () => {
  const column = sharedColumn(Uint8Array, 2 ** 24 + 2);
  column.set([1, 2, 3], 2 ** 24 - 1);
  expect([...withRoom(column, column.length, 2 ** 25).subarray(2 ** 24 - 2, 2 ** 24 + 3)]).toEqual([0, 1, 2, 3, 0]);
  expect(() => withRoom(column, 0, 2 ** 31)).toThrow("2^31 values");
});

test("gzip that expands too far is refused, and so is gzip that is cut short", async () => {
  let given = 0;
  const drain = async (parts) => {
    for await (const { length } of streamSource(Readable.from(parts), true).chunks) given += length;
  };
  const member = gzipSync(Buffer.alloc(16 << 20, OK));
  await drain([member]);
  expect(given).toBe(16 << 20);
  await expect(drain(Array(1000).fill(member))).rejects.toMatchObject({ code: "limit" });
  expect(given, "next to none of it is handed on to be read").toBeLessThan(32 << 20);
  await expect(drain([member.subarray(0, 500)])).rejects.toMatchObject({ code: "unreadable" });
});

const txn = (process, type, ...value) => ({ process, type, f: "txn", value });
const append = ["append", "x", 1];

test.each([
  [
    "a completion with no invocation",
    [txn(0, "invoke", append), txn(1, "ok", append)],
    "unpaired-completion",
    2,
    /process 1/,
  ],
  [
    "one before any invocation",
    [txn(1, "ok", append), txn(0, "invoke", append)],
    "unpaired-completion",
    1,
    /process 1/,
  ],
  ["two open invocations", [txn(0, "invoke", append), txn(0, "invoke", append)], "double-invocation", 2, /line 1/],
  [
    "a changed value",
    [txn(0, "invoke", append), txn(0, "ok", ["append", "x", 2])],
    "mismatched-completion",
    2,
    /"x",2/,
  ],
  ["a changed key", [txn(0, "invoke", append), txn(0, "ok", ["append", "y", 1])], "mismatched-completion", 2, /"y"/],
  ["a dropped step", [txn(0, "invoke", append, ["r", "x"]), txn(0, "ok", append)], "mismatched-completion", 2, /was 2/],
  ["an added step", [txn(0, "invoke", append), txn(0, "ok", append, ["r", "x"])], "mismatched-completion", 2, /now 2/],
  [
    "a changed f",
    [txn(0, "invoke", append), { ...txn(0, "ok", append), f: "read" }],
    "mismatched-completion",
    2,
    /"read"/,
  ],
  ["a value appended twice", [txn(0, "fail", append), txn(0, "ok", append)], "duplicate-write", 2, /line 1.*line 2/],
  ["an append with no value", [txn(0, "ok", ["append", "x"])], "bad-operation", 1, /steps/],
  ["a register write", [txn(0, "ok", ["w", "x", 1])], "wrong-model", 1, /rw-register/],
  ["a register read", [txn(0, "ok", append), txn(0, "ok", ["r", "x", 1])], "wrong-model", 2, /rw-register/],
  ["a compare-and-set", [{ process: 0, type: "ok", f: "cas", value: [1, 2] }], "wrong-model", 1, /cas-register/],
])("%s is refused", async (_name, events, code, line, message) => {
  await expect(check(events, { model: "list-append" })).rejects.toMatchObject({
    code,
    line,
    message: expect.stringMatching(message),
  });
});

test.each([
  ["2026-12-25T10:00:00.25Z", 1798192800, 250_000_000],
  ["2026-12-25 11:00:00,000000007+01:00", 1798192800, 7],
  ["2026-12-25t05:00-0500", 1798192800, 0],
  ["2026-12-25T10:00:00", 1798192800, 0],
  ["1798192800000000001", 1798192800, 1],
  ["2026-12-25 11:00:00.5 +0100 CET", 1798192800, 500_000_000],
  ["2026-12-25T11:00+01:00[Europe/Paris]", 1798192800, 0],
  ["2026-12-25 10:00:00 GMT", 1798192800, 0],
  [-1, -1, 999_999_999],
])("the time %s is read", (spelling, seconds, nanos) => {
  expect(parseTime(spelling)).toEqual({ seconds, nanos });
});

test.each(["2026-02-30T10:00:00Z", "2026-12-25 10:00:00 CET", "2026-12-25 10:00 PM"])("%s is no time", (spelling) => {
  expect(parseTime(spelling)).toBeUndefined();
});

test("a time that could be read two ways is not guessed, and is an error where the verdict needs it", async () => {
  const events = [
    {
      type: "ok",
      value: [
        ["append", 1, 1],
        ["r", 1, [1]],
      ],
      time: "01/02/2026 10:00",
    },
  ];
  const report = await check(events);
  expect([report.verdict, report.warnings[0]]).toEqual(["valid", expect.stringMatching(/time of event 0/)]);
  for (const options of [{ maxLatency: "1s" }, { maxRecovery: "1s" }]) {
    await expect(check(events, options)).rejects.toMatchObject({ code: "bad-event", line: 1 });
  }
});
