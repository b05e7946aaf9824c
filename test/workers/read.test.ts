import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Packr } from "msgpackr";
import { afterAll, expect, test } from "vitest";
import { checkHistory } from "../../checkers/check.ts";
import { toJson } from "../../histories/json.ts";
import { historyOf } from "../../histories/objects.ts";
import { simulate } from "../../src/index.ts";
import { answerCalls, Caller } from "../../workers/calls.ts";
import { readChunk } from "../../workers/chunk.ts";
import { Pool } from "../../workers/pool.ts";
import { readHistory } from "../../workers/read.ts";
import { eventsOf, write } from "../histories/reading.ts";

const { port1, port2 } = new MessageChannel();
answerCalls(port1, { readChunk });
const volunteer = { takes: () => true, caller: new Caller(port2, new Promise(() => {})) };
const pools = [new Pool(0), new Pool(1), new Pool(1, undefined, volunteer), new Pool(3, undefined, volunteer)];
afterAll(() => Promise.all([port1.close(), ...pools.map((pool) => pool.close())]));

const folder = mkdtempSync(join(tmpdir(), "alibi-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** Reads the bytes as they come from a pipe, and as a file, which must give the same. */
async function readOn(pool, format, bytes, chunkBytes) {
  async function* piped() {
    for (let at = 0; at < bytes.length; at += 700) yield bytes.subarray(at, at + 700);
  }
  writeFileSync(join(folder, "history"), bytes);
  const file = { fd: openSync(join(folder, "history"), "r"), position: 0 };
  async function* saved() {
    for (let start = 0; start < bytes.length; start = file.position) {
      file.position = Math.min(bytes.length, start + 700);
      yield bytes.subarray(start, file.position);
    }
  }
  const outcomes = [];
  for (const source of [{ chunks: piped() }, { chunks: saved(), file }]) {
    const reading = readHistory({ size: bytes.length, ...source }, format, pool, { inlineBytes: 0, chunkBytes });
    outcomes.push(await reading.then((history) => [eventsOf(history), history.line.slice(0, history.length)], String));
    if (!source.file) continue;
    closeSync(file.fd);
    expect(outcomes[1]).toEqual(outcomes[0]);
    return reading;
  }
}

/** Strings make each chunk intern atoms in an order of its own. */
function withStrings(event) {
  const text = (item) => (Array.isArray(item) ? item.map(text) : typeof item === "number" ? `é${item}` : item);
  return { ...event, process: `c${event.process}`, value: text(event.value) };
}

test.each([
  ["list-append", "snapshot-isolation", 200],
  ["list-append", "read-committed", 3100],
  ["list-append", "strict-serializable", 9000],
  ["rw-register", "snapshot-isolation", 5300],
  ["rw-register", "read-committed", 1400],
  ["rw-register", "strict-serializable", 700],
])(
  "the report on %s at %s is byte-identical across formats and worker counts",
  async (model, isolation, chunkBytes) => {
    const history = historyOf([...simulate({ model, isolation, ops: 150, timeouts: 0.05 })].map(withStrings));
    const expected = toJson(await checkHistory(history));
    for (const format of ["jsonl", "json", "edn", "msgpack"]) {
      const bytes = await write(format, history);
      for (const pool of pools)
        expect(toJson(await checkHistory(await readOn(pool, format, bytes, chunkBytes)))).toBe(expected);
    }
  },
);

test.each([
  ["an event a line", "jsonl", (history) => write("jsonl", history)],
  ["one line", "json", (history) => JSON.stringify(eventsOf(history))],
  ["indented events", "json", (history) => JSON.stringify(eventsOf(history), null, 2)],
  ["one line of EDN", "edn", async (history) => `[${String(await write("edn", history)).replaceAll("\n", " ")}]`],
  ["MessagePack", "msgpack", (history) => write("msgpack", history)],
])("the pool really takes part in %s", async (_layout, format, textOf) => {
  const [, pool] = pools;
  const history = historyOf(simulate({ ops: 100 }));
  const parts = [];
  const call = (...task) => pool.call(...task).then((part) => parts.push(part) && part);
  const watched = { threads: 1, call, wantsWork: () => pool.wantsWork() };
  const bytes = Buffer.from(await textOf(history));
  expect(eventsOf(await readOn(watched, format, bytes, 2000))).toEqual(eventsOf(history));
  expect(parts.length).toBeGreaterThan(2);
  expect(parts).not.toContain(undefined);
});

test("events that span lines, errors and torn ends come out as they do on one thread", async () => {
  const events = [...simulate({ ops: 100 })];
  const lines = events.map((event) => JSON.stringify(event));
  const inputs = [
    ["json", JSON.stringify(events, null, 1)],
    ["json", JSON.stringify(events)],
    ["jsonl", lines.join("\r\n\r\n").slice(0, -9)],
    ["jsonl", lines.with(150, lines[150].slice(0, -1)).with(170, "nonsense").join("\n")],
    // Lines that look like events, but are inside a string.
    ["edn", `{:type :info :process :nemesis :value "${"\n{:type :ok}".repeat(900)}"}\n{:type :fail}`],
  ];
  for (const [format, text] of inputs) {
    const outcome = (pool) =>
      readOn(pool, format, Buffer.from(text), 1500).then(
        (history) => [eventsOf(history), history.line.slice(0, history.length)],
        ({ code, line, message }) => [code, line, message],
      );
    expect(await outcome(pools[2])).toEqual(await outcome(pools[0]));
  }
});

test("MessagePack that defines records halfway is read as it is on one thread", async () => {
  const events = [...simulate({ ops: 200 })];
  const [maps, records] = [new Packr({ useRecords: false }), new Packr({ useRecords: true, sequential: true })];
  // Once there are records, the byte of an index from 64 to 127 would start one.
  const renamed = events.map((event, at) => ({ ...event, index: at < 200 ? 200 + at : 64 }));
  const bytes = Buffer.concat(
    renamed.map((event, at) => (at >= 150 && at < 200 ? records : maps).pack(event)).map((one) => Buffer.from(one)),
  );
  const outcome = (pool) => readOn(pool, "msgpack", bytes, 1500).then(eventsOf, String);
  expect(await outcome(pools[2])).toEqual(await outcome(pools[0]));
});
