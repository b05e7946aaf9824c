/** The download of a run that is still open. */

import { expect, test } from "vitest";
import { register, serve } from "./harness.ts";

const server = await serve();

const txn = (process, type, ...value) => ({ process, type, f: "txn", value });
const offline = async (run, query) =>
  (await server.send("POST", `/v1/check?${query}`, await run.history())).body.verdict;
const operationsOf = async (run) => (await run.events()).filter(({ f }) => f !== "gap");

test.each(["stream=b", ""])("is not invalid for want of what the stream %j has yet to send", async (lagging) => {
  const run = await server.create("register");
  await run.add([], "stream=a");
  await run.add(register("w1@0-1"), lagging);
  await run.add(register("r1@2-3 r2@20-30"), "stream=a&last=true");
  expect([await offline(run, "model=register"), (await operationsOf(run)).length]).toEqual(["unknown", 6]);
  await run.add(register("w2@10-15"), `${lagging}&last=true`);
  expect([await offline(run, "model=register"), (await run.events()).length]).toEqual(["valid", 8]);
  expect((await run.sealAndCompare(["-m", "register"])).verdict).toBe("valid");
});

test("still shows what was proved before the slowest stream's last event", async () => {
  const run = await server.create("register");
  await run.add([], "stream=a");
  await run.add(register("w1@0-1 r1@8-9"), "stream=b");
  await run.add(register("r_@2-3 r1@20-30"), "stream=a");
  expect([(await run.status(60)).verdict, await offline(run, "model=register")]).toEqual(["invalid", "invalid"]);
});

test.each([
  ["completions only", undefined, ["ok"]],
  ["a level without real time", ["serializable"], ["invoke", "ok"]],
])("of a lone stream with %s allows for a write that comes after its read", async (_how, consistencyModels, types) => {
  const run = await server.create("list-append", { consistencyModels });
  const query = `model=list-append${consistencyModels ? `&consistency-models=${consistencyModels}` : ""}`;
  const events = (process, step) => types.map((type) => txn(process, type, step));
  await run.add([...events(0, ["append", 1, 1]), ...events(0, ["r", 1, [1, 2]])]);
  expect([await offline(run, query), (await operationsOf(run)).length]).toEqual(["unknown", 2 * types.length]);
  await run.add(events(1, ["append", 1, 2]));
  expect([(await run.seal()).body.verdict, await offline(run, query)]).toEqual(["valid", "valid"]);
});

test("of a lone stream allows for the final read that a set has yet to get", async () => {
  const run = await server.create("set");
  const op = (f, value) => ["invoke", "ok"].map((type) => ({ process: 0, type, f, value }));
  await run.add([...op("add", 1), ...op("read", [])], "stream=a");
  expect(await offline(run, "model=set")).toBe("unknown");
  await run.add(op("read", [1]), "stream=a&last=true");
  expect([(await run.seal()).body.verdict, await offline(run, "model=set")]).toEqual(["valid", "valid"]);
});
