/** The limits that have no flag, each from just below and just past. */

import { EventEmitter } from "node:events";
import { expect, test } from "vitest";
import { Waiters } from "../../src/server/http/waiters.ts";
import { accountOf, findingsOn, SCENARIO } from "./findings.ts";
import { serve } from "./harness.ts";

const server = await serve();
const { failing, act } = findingsOn(server);
const { id, run } = await failing("limits");

const listOf = (length, item) => Array.from({ length }, (_, at) => item(at));
const start = (fields) => server.post("/v1/runs", { model: "register", ...fields });
const gate = (pre, terms) => server.post("/v1/gates", { pre, post: pre, ...terms });
const tripwire = { name: "crash", signature: "tripwire:simulated:crash", text: "" };

const LIMITS = [
  ["bytes of settings", 2 ** 20, (size) => server.send("POST", "/v1/runs", '{"model":"register"}'.padEnd(size))],
  ["labels", 64, (size) => start({ labels: Object.fromEntries(listOf(size, (at) => [`n${at}`, at])) })],
  [
    "levels of nesting",
    256,
    (size) =>
      start({
        model: "rw-register",
        options: { versionOrder: { x: JSON.parse("[".repeat(size - 3) + "]".repeat(size - 3)) } },
      }),
  ],
  ["runs in a page", 500, (size) => server.send("GET", `/v1/runs?limit=${size}`)],
  ["characters in a note", 4000, (size) => act(id, "notes", { text: "語".repeat(size) })],
  ["seconds of a lease", 86_400, (seconds) => act(id, "claim", { seconds })],
  ["trials", 200, (trials) => gate(SCENARIO, { trials })],
  ["names of anomalies", 256, (size) => gate({ ...SCENARIO, check: { anomalies: listOf(size, () => "G0") } })],
  [
    "tripwires",
    256,
    (size) =>
      server.send(
        "PUT",
        `/v1/runs/${run.id}/account`,
        JSON.stringify(accountOf({ tripwires: listOf(size, () => tripwire) })),
      ),
  ],
  [
    "open operations",
    100_000,
    async (size) =>
      (await server.create("set")).append(
        listOf(size, (process) => ({ type: "invoke", process, f: "add", value: process })),
      ),
  ],
];

test.each(LIMITS)("%s: %i are taken, and one more is refused by that number", async (_what, limit, send) => {
  const past = await send(limit + 1);
  expect([400, 413]).toContain(past.status);
  expect(past.body.error.message).toContain(String(limit));
  const within = await send(limit);
  expect(within.status, within.text).toBeLessThan(300);
});

test("a time of half a million digits is refused", async () => {
  const answer = await gate({ ...SCENARIO, duration: "1".repeat(500_000) });
  expect(answer.body.error.message).toContain("must be a time");
});

test("what is refused before it is a request has the shape of any other error", async () => {
  const { status, body } = await server.send("GET", `/v1/runs?label=${"a".repeat(16 << 10)}`);
  expect([status, body.error.code]).toEqual([431, "usage"]);
});

test("1,024 requests may wait, and another only once they have ended", async () => {
  const [waiters, source] = [new Waiters(), new EventEmitter().setMaxListeners(0)];
  let isDone = false;
  const wait = () => waiters.until({ raw: new EventEmitter() }, source, () => isDone);
  const waiting = listOf(1024, wait);
  expect(wait).toThrow("1024 requests are waiting");
  isDone = true;
  source.emit("change");
  await Promise.all(waiting);
  expect(waiters.count).toBe(0);
});
