import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { checkFile } from "../../src/index.ts";
import { beforeEffect, DefiniteFailure, Mismatch, openRecorder } from "../../src/recorder/index.ts";
import { linesOf, temporaryFolder } from "./rig.ts";

async function record(options = {}) {
  const file = join(temporaryFolder(), "h.jsonl");
  const recorder = await openRecorder({ file, ...options });
  const events = () => linesOf(readFileSync(file, "utf8")).map(({ time: _, ...event }) => event);
  return { recorder, client: recorder.client(), file, events };
}

const WRITE = { f: "write", key: "x", value: 1 };
const coded = (code: string | number, field = "code") => Object.assign(new Error("no"), { [field]: code });
const throwing = (error: unknown) => () => Promise.reject(error);

test("the invocation is saved before the action starts, and the completion is timed after it ends", async () => {
  const { client, file, events } = await record();
  let during = 0n;
  await client.call(WRITE, () => {
    expect(events()).toEqual([{ process: 0, type: "invoke", ...WRITE }]);
    during = process.hrtime.bigint();
  });
  const [before, after] = readFileSync(file, "utf8").match(/(?<="time":)\d+/g)!;
  expect(BigInt(before) < during && during < BigInt(after!)).toBe(true);
  expect(events()[1]).toEqual({ process: 0, type: "ok", ...WRITE });
});

test.each([
  ["an unclassified error", throwing(coded("ECONNRESET")), "info", "ECONNRESET"],
  ["a thrown string", throwing("lost"), "info", "lost"],
  ["a thrown undefined", throwing(undefined), "info", "undefined"],
  ["a listed code", throwing(coded("40001")), "fail", "40001"],
  ["a listed errno", throwing(coded(1213, "errno")), "fail", "no"],
  ["a Mismatch", throwing(new Mismatch()), "fail", "mismatch"],
  ["a DefiniteFailure", throwing(new DefiniteFailure("ENOENT")), "fail", "ENOENT"],
  ["an error before the effect", () => beforeEffect(throwing(coded("ECONNRESET"))), "fail", "no effect: ECONNRESET"],
  ["an error after that", () => beforeEffect(() => {}).then(throwing(coded("ECONNRESET"))), "info", "ECONNRESET"],
])("%s", async (_name, action, type, error) => {
  const { client, events } = await record({ failOn: ["40001", 1213] });
  expect((await client.call(WRITE, action)).type).toBe(type);
  expect(events()[1]).toMatchObject({ process: 0, type, ...WRITE, error });
  expect(client.process).toBe(type === "info" ? 1 : 0);
});

const dial = () => once(connect(join(temporaryFolder(), "missing.sock")), "connect");

test.each([
  ["a missing socket before the effect", () => beforeEffect(dial), "valid"],
  ["a missing socket whose code is listed", dial, "valid"],
  [
    "a missing socket as a cause",
    () => dial().catch((cause) => throwing(new DefiniteFailure("", { cause }))()),
    "valid",
  ],
  ["a missing keyring before the effect", () => beforeEffect(throwing(new Error("ENOENT"))), "valid"],
  ["the store's own ENOENT", throwing(coded("ENOENT")), "invalid"],
])("RADOS judges only the store's answer: %s", async (_name, action, verdict) => {
  const { recorder, client, file, events } = await record({ failOn: ["ENOENT"] });
  const stat = { f: "op", key: "o", value: [["stat", null, null]] };
  await client.call({ f: "op", key: "o", value: [["write-full", "abc"]] }, () => {});
  await client.call(stat, () => [["stat", null, { size: 3 }]]);
  await client.call(stat, action);
  await recorder.close();
  expect(events()[5]).toMatchObject({ type: "fail", error: verdict === "valid" ? "no effect: ENOENT" : "ENOENT" });
  expect(await checkFile(file, { model: "rados" })).toMatchObject({ verdict });
});

test("a timeout is info whatever failOn says, and a write that lands later is no anomaly", async () => {
  const { recorder, client, file, events } = await record({ failOn: () => true });
  const other = recorder.client();
  let signal: AbortSignal | undefined;
  let land: () => void;
  const late = new Promise<void>((resolve) => (land = resolve));
  const action = (attempt: { signal: AbortSignal }) => {
    signal = attempt.signal;
    return late;
  };
  expect(await client.call(WRITE, action, { timeoutMs: 5 })).toMatchObject({ type: "info" });
  expect(signal?.aborted).toBe(true);
  await client.call({ f: "read", key: "x" }, () => null);
  land();
  await late;
  await other.call({ f: "read", key: "x" }, () => 1);
  await recorder.close();
  expect(events().map(({ process }) => process)).toEqual([0, 0, 2, 2, 1, 1]);
  expect(await checkFile(file)).toMatchObject({ verdict: "valid" });
});

test("values, notes, nodes and faults are recorded as they were", async () => {
  const { recorder, file } = await record();
  await recorder.fault({ f: "kill", value: { target: "n1" } });
  await recorder.client({ node: "n2" }).call({ f: "read" }, ({ note }) => {
    note({ version: 2n ** 63n });
    return [new Set([1]), new Map([[0, 13]]), Buffer.from("é\n"), Buffer.of(255), undefined];
  });
  expect(readFileSync(file, "utf8").replaceAll(/"time":\d+,/g, "")).toBe(
    `{"process":"nemesis","type":"info","f":"kill","value":{"target":"n1"}}
{"process":1,"type":"invoke","f":"read","node":"n2","value":null}
{"process":1,"type":"ok","f":"read","node":"n2","value":[[1],{"0":13},"é\\n",{"hex":"ff"},null],"version":9223372036854775808}
`,
  );
});

test.each([
  ["a number past 2^53", [2 ** 63, 9223372036854776000n], "[9223372036854775808,9223372036854776000]"],
  ["the infinities", [Infinity, -Infinity, "Infinity"], '[1e999,-1e999,"Infinity"]'],
  ["a set, in any order,", [new Set([10, "a", 9n]), new Set(["a", 9, 10])], '[[9,10,"a"],[9,10,"a"]]'],
  ["a field that is undefined", [{ a: undefined }, { a: null }], '[{},{"a":null}]'],
])("%s has its one exact spelling", async (_name, value, text) => {
  const { client, file } = await record();
  await client.call({ f: "write", value }, () => {});
  expect(readFileSync(file, "utf8")).toContain(`"value":${text}}`);
});

test.each([
  ["NaN", "NaN", Number.NaN, /NaN/],
  ["an invalid date", null, new Date("never"), /invalid date/],
  ["an ArrayBuffer", {}, new ArrayBuffer(1), /none of its content \(ArrayBuffer/],
  ["an iterator", {}, new Set([1]).values(), /none of its content/],
  ["an integer key after its text", { 1: "a" }, new Map([[1, "a"]]), /would compare equal/],
  ["a key's text after the integer", new Map([[1n, "a"]]), { 1: "a" }, /would compare equal/],
  ["a key of another type", { true: "a" }, new Map([[true, "a"]]), /text or integers/],
  [
    "two keys with one spelling",
    { k: 2 },
    new Map<unknown, number>([
      ["k", 1],
      [Buffer.from("k"), 2],
    ]),
    /both spelt "k"/,
  ],
  ["bytes after their spelling", { hex: "ff" }, Buffer.of(255), /would compare equal/],
])("a read of %s is refused, and does not pass for what was written", async (_name, written, read, message) => {
  const { recorder, client, events } = await record();
  await client.call({ f: "write", value: written }, () => {});
  await expect(recorder.client().call({ f: "read" }, () => read)).rejects.toThrow(message);
  expect(events().map(({ type }) => type)).toEqual(["invoke", "ok", "invoke", "info"]);
});

test.each([
  ["a transaction that returns nothing", () => {}, /must return its steps/],
  ["reads filled in but not returned", (steps: unknown[][]) => void steps[0]!.splice(2, 1, [1]), /must return/],
  ["a read that was not awaited", () => [["r", "x", Promise.resolve([1])]], /await it/],
])("%s is info, and an error", async (_name, action, message) => {
  const { client, events } = await record();
  const value = [["r", "x", null]];
  await expect(client.call({ f: "txn", value }, () => action(value))).rejects.toThrow(message);
  expect(events()[1]).toMatchObject({ type: "info", value: [["r", "x", null]] });
});

test("calls that would make a false history are refused, and leave no event", async () => {
  const { recorder, client, events } = await record();
  await expect(client.call(WRITE, Promise.resolve() as never)).rejects.toThrow(/as a function/);
  await expect(client.call({ ...WRITE, time: 5 }, () => {})).rejects.toThrow(/"time" is the recorder's/);
  const open = client.call(WRITE, () => sleep(20));
  await expect(client.call(WRITE, () => {})).rejects.toThrow(/one operation at a time/);
  await recorder.close();
  await open;
  await expect(client.call(WRITE, () => expect.unreachable())).rejects.toThrow(/closed/);
  expect(events()).toEqual([{ process: 0, type: "invoke", ...WRITE }]);
});

test("clients that never wait for I/O still let timers run", async () => {
  const { client } = await record();
  const signal = AbortSignal.timeout(30);
  let calls = 0;
  for (; !signal.aborted && calls < 200_000; calls++) await client.call(WRITE, () => {});
  expect(signal.aborted).toBe(true);
});

test.each([
  [{}, /a file, a server or both/],
  [{ file: "h.edn" }, /must end in .jsonl/],
  [{ file: "h.jsonl", timeout: 5 }, /no option "timeout"/],
  [{ file: "h.jsonl", timeoutMs: 0 }, /above 0/],
  [{ file: "h.jsonl", failOn: "40001" }, /list of error codes/],
  [{ file: "h.jsonl", failOn: [undefined] }, /list of error codes/],
  [{ server: "localhost:7411", run: "r" }, /must be a URL/],
  [{ server: "http://127.0.0.1:1" }, /give "run"/],
])("%j is a usage error", async (options, message) => {
  await expect(openRecorder(options as never)).rejects.toMatchObject({
    code: "usage",
    message: expect.stringMatching(message),
  });
});

test("the built entry loads no package and no checker", () => {
  const files = new Set(["dist/recorder.js"]);
  let code = "";
  for (const file of files) {
    const text = readFileSync(file, "utf8");
    for (const [, name] of text.matchAll(/(?:from|import) '(\.[^']+)'/g)) files.add(join(dirname(file), name!));
    code += text;
  }
  const imported = [...code.matchAll(/(?:from |import[ (])'([^.'][^']*)'/g)].map(([, name]) => name!);
  expect([imported, code]).toEqual([expect.arrayContaining(["node:http"]), expect.stringContaining("// src/client/")]);
  expect(imported.filter((name) => !isBuiltin(name))).toEqual([]);
  expect(code).not.toMatch(/^\/\/ (checkers|workers|src\/server)\//m);
});
