/** Odd inputs that are too rare for a short run of the fuzzer to meet. */

import { Packr } from "msgpackr";
import { expect, test } from "vitest";
import { HistoryBuilder } from "../../histories/builder.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { jepsenLog } from "../../histories/formats/jepsen-log.ts";
import { check } from "../../src/index.ts";
import { eventsOf, read, write } from "../histories/reading.ts";

const packed = (text) => Buffer.from(`\x82\xa4type\xa2ok\xa5value${text}`, "latin1");
const doubled = (depth) => (depth === 0 ? [] : Array(2).fill(doubled(depth - 1)));

test.each([
  ["a MessagePack string in Latin-1", "msgpack", packed("\xa4caf\xe9"), /not UTF-8/],
  [
    "a gigabyte of MessagePack pointers",
    "msgpack",
    new Packr({ useRecords: false, structuredClone: true }).pack({ type: "ok", value: doubled(30) }),
    /extension type 105/,
  ],
  ["Plume in UTF-16", "plume", Buffer.from("\ufeffw(1,5,0,0)\r\n", "utf16le"), /not UTF-8/],
  ["a log in UTF-16", "log", Buffer.from("\ufeff0\t:invoke\t:read\tnil\r\n", "utf16le"), /UTF-8/],
  ["an EDN map left open, with CR line ends", "edn", "{:type :ok :value [\r{:type :ok}\r", /still open/],
])("%s is refused", async (_name, format, input, message) => {
  await expect(read(format, input)).rejects.toMatchObject({
    code: "syntax",
    line: 1,
    message: expect.stringMatching(message),
  });
});

test("U+FFFD that a MessagePack string truly holds is kept", async () => {
  expect(eventsOf(await read("msgpack", packed("\xa3\xef\xbf\xbd")))).toEqual([{ type: "ok", value: "\ufffd" }]);
});

test.each([
  ["jsonl", '{"type":"invoke"}\n\n{"type":"ok"}\n'],
  ["edn", "{:type :invoke} ; a comment\n;; another\n{:type :ok}\n"],
  ["log", "0\t:info\t:read\tnil\t:timeout\nINFO  jepsen.core - Done\n1\t:ok\t:read\t12\n"],
  ["plume", "w(1,5,0,0)\n\nr(1,5,1,1)\n"],
])("%s reads the same with any line ends", async (format, text) => {
  const clean = await read(format, text);
  expect(clean.length).toBe(2);
  for (const chunkBytes of [1, Infinity]) {
    expect(eventsOf(await read(format, text.replaceAll("\n", "\r"), chunkBytes))).toEqual(eventsOf(clean));
    const windows = await read(format, text.replaceAll("\n", "\r\n"), chunkBytes);
    expect([eventsOf(windows), windows.line[1]]).toEqual([eventsOf(clean), 3]);
  }
});

test("a piece of a log that fails on one thread can be scanned again on another", () => {
  const piece = Buffer.from(`0\t:invoke\t:read\tnil\n0\t:ok\t:read\t[\n`);
  const scan = () => jepsenLog.scanner(new HistoryBuilder()).scan(piece);
  for (const _ of [1, 2]) expect(scan).toThrow(expect.objectContaining({ code: "syntax", line: 2 }));
});

test("the text of maps that are keys of maps grows no faster than they do", async () => {
  const history = await read("edn", `{:type :ok :value ${"{".repeat(100)}:a${" 1}".repeat(100)}}`);
  const [{ value }] = eventsOf(history);
  expect(value).toEqual({ [`${"{".repeat(99)}"a"${":1}".repeat(99)}`]: 1 });
  expect((await write("jsonl", history)).length).toBeLessThan(2000);
});

test("a map with a field named toString is only a wrong name for a step", async () => {
  const events = [{ type: "ok", process: 0, f: "read", value: [[{ toString: 1 }, "x", 1]] }];
  await expect(check(events, { model: "long-fork" })).rejects.toMatchObject({ name: "AlibiError", line: 1 });
});

test("JSON beside a history keeps large integers exact, and may not be nested without end", () => {
  expect(parseExactJson('{"a":[-9007199254740993,0.5]}')).toEqual({ a: [-9007199254740993n, 0.5] });
  expect(() => parseExactJson("[".repeat(1e5) + "]".repeat(1e5))).toThrow(/nested more than 256/);
});
