/** An `invalid` report keeps what would have made it `unknown`, since a chaos run may be excused its anomalies. */

import { expect, test } from "vitest";
import { check } from "../../../src/index.ts";

const op = (f, asked, answer = asked, { type = "ok", process = 0, ...fields } = {}) => [
  { process, type: "invoke", f, value: asked, ...fields },
  { process, type, f, value: answer, ...fields },
];
const read = (answer, fields) => op("read", null, answer, fields);
const send = (key, value, offset) => op("send", [["send", key, value]], [["send", key, [offset, value]]]);
const poll = (records) => op("poll", [["poll"]], [["poll", records]], { process: 1 });
const completions = (ops) => ops.map(([, completion]) => completion);
const GAP = { process: "recorder", type: "info", f: "gap" };
const WRITTEN = [op("write", 1), read(1)];

test.each([
  ["a gap", "cas-register", {}, [op("write", 1), read(1), GAP], [read(2)], "operations may be missing"],
  ["a shortfall", "cas-register", { require: { ok: 9 } }, WRITTEN, [read(2)], "less than --require asks"],
  ["no write", "cas-register", {}, [op("write", 1, 1, { type: "fail" }), read(null)], [read(2)], "nothing was tested"],
  ["a service level", "cas-register", { maxLatency: "1s" }, WRITTEN, [read(2)], "time"],
  [
    "a set that was never read",
    "set",
    {},
    [op("add", 1, 1, { key: "a" }), op("add", 1, 1, { key: "b" }), read([1], { key: "b" })],
    [read([7], { key: "b" })],
    "the set was never read",
  ],
  [
    "a queue that was not drained",
    "total-queue",
    {},
    [op("enqueue", 1), op("enqueue", 2), op("dequeue", null, 1)],
    [op("dequeue", null, 7)],
    "may still be queued",
  ],
  [
    "a message that nobody polled",
    "log",
    {},
    [send("a", 1, 0), send("b", 1, 0), poll({ a: [[0, 1]] })],
    [poll({ c: [[0, 7]] })],
    "went unseen by any poll",
  ],
  [
    "a read of a repeated value",
    "register",
    { consistencyModels: ["causal"] },
    [op("write", 1), op("write", 2), op("write", 1), read(2, { process: 1 }), read(1, { process: 1 })],
    [read(7, { process: 2 })],
    "several writes have the value",
  ],
])("%s is a doubt beside an anomaly", async (_what, model, options, doubtful, wrong, words) => {
  const doubt = expect.stringContaining(words);
  const alone = await check(doubtful.flat(), { model, ...options });
  expect([alone.verdict, alone.reason, alone.doubt]).toEqual(["unknown", doubt, undefined]);
  const both = await check([...wrong, ...doubtful].flat(), { model, ...options });
  expect([both.verdict, both.reason, both.doubt]).toEqual(["invalid", undefined, doubt]);
});

test("a breached service level keeps the doubt of the model", async () => {
  const events = completions([...WRITTEN, op("write", 2, 2, { type: "fail" })]);
  const report = await check(events, { model: "cas-register", minAcknowledged: 1 });
  expect(report).toMatchObject({
    anomalyTypes: ["low-availability"],
    doubt: expect.stringContaining("no invocations"),
  });
});

test.each([
  ["cas-register", [...WRITTEN, read(2)]],
  ["set", [op("add", 1), op("add", 2), read([1])]],
  ["log", [send("a", 1, 0), send("a", 2, 1), send("a", 3, 2), poll({ a: [[0, 1]] }), poll({ a: [[2, 3]] })]],
])("an anomaly of the %s model is itself no doubt", async (model, ops) => {
  const report = await check(ops.flat(), { model });
  expect([report.verdict, "doubt" in report]).toEqual(["invalid", false]);
});
