/** Histories with one record for each operation. */

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { check, checkFile } from "../../src/index.ts";

const write = (call, end, rest) => ({ process: 0, f: "write", value: 1, call, return: end, ...rest });
const read = (value, call, end) => ({ process: 1, f: "read", value, call, return: end });
const options = { model: "register" };

test.each([
  ["a read after a write must see it", [read(null, 6, 7), write(1, 5)], "invalid"],
  ["but intervals are closed", [read(null, 5, 7), write(1, 5)], "valid"],
  ["with no return, a write may happen late", [write(1), read(null, 6, 7), read(1, 8, 9)], "valid"],
  ["but not early", [write(8), read(1, 6, 7)], "invalid"],
  ["a type is kept", [write(1, 2, { type: "fail" }), read(1, 6, 7)], "invalid"],
  ["a client's operations may touch", [write(1, 5), { ...read(null, 5, 7), process: 0 }], "valid"],
  [
    "times may be dates",
    [read(null, "2026-01-01T00:00:02Z", "2026-01-01T00:00:03Z"), write(0, "2026-01-01T00:00:01Z")],
    "invalid",
  ],
  ["and are exact", [read(null, 2n ** 60n + 1n, 2n ** 61n), write(0, 2n ** 60n)], "invalid"],
])("%s", async (_rule, records, verdict) => {
  expect((await check(records, options)).verdict).toBe(verdict);
});

test.each([
  [[write(5, 1)], /before its "call"/],
  [[write(1, "soon")], /neither nanoseconds nor/],
  [[write(1, 2), { process: 1, type: "invoke", f: "read" }], /one record for each operation/],
])("bad records %# are refused", async (records, message) => {
  await expect(check(records, options)).rejects.toThrow(message);
});

test("a record with no process is a session of its own", async () => {
  const unnamed = (record) => ({ ...record, process: undefined });
  const verdictOf = async (...records) => (await check(records, { consistencyModels: ["sequential"] })).verdict;
  expect(await verdictOf(unnamed(write(1, 2)), unnamed(read(null, 3, 4)))).toBe("valid");
  expect(await verdictOf(write(1, 2), { ...read(null, 3, 4), process: 0 })).toBe("invalid");
  expect(await verdictOf(write(1, 5), unnamed(read(1, 3, 4)))).toBe("valid");
});

test("Porcupine's fields go to a custom model", async () => {
  const model = {
    name: "doubler",
    initial: 0,
    step: (state, { type, value, result }) =>
      type === "info" || result === state + 2 * value ? [state + 2 * value] : [],
  };
  const records = (Output) => [
    { ClientId: 1, Input: 2, Call: 3, Output, Return: 4 },
    { ClientId: 0, Input: 1, Call: 1, Output: 2, Return: 2 },
  ];
  expect((await check(records(6), { model })).verdict).toBe("valid");
  expect((await check(records(4), { model })).verdict).toBe("invalid");
});

test("the files of a folder are one history, and an error names its file", async () => {
  const folder = mkdtempSync(join(tmpdir(), "alibi-records-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "a.jsonl"), `${JSON.stringify(read(null, 6, 7))}\r\n`);
  writeFileSync(join(folder, "b.edn"), "{:process 0, :f :write, :value 1, :call 1, :return 5}\n");
  expect((await checkFile(folder, options)).verdict).toBe("invalid");
  writeFileSync(join(folder, "c.jsonl"), '{"process":2,"type":"invoke","f":"read"}\n');
  await expect(checkFile(folder, options)).rejects.toThrow(/in c\.jsonl/);
});
