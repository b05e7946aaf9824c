/** Times in seconds, as Python's `time.time()` gives them, must not pass for nanoseconds. */

import { expect, test } from "vitest";
import { check } from "../../src/index.ts";

const staleRead = (timeOf) => [
  { process: 0, type: "invoke", f: "write", value: 1, time: timeOf(1) },
  { process: 0, type: "ok", f: "write", value: 1, time: timeOf(2) },
  { process: 1, type: "invoke", f: "read", value: null, time: timeOf(3) },
  { process: 1, type: "ok", f: "read", value: null, time: timeOf(4) },
];
const inSeconds = staleRead((tenths) => 1_700_000_000 + tenths / 10);
const inNanos = staleRead((tenths) => tenths * 1e8);
const asRecords = (events) =>
  [0, 2].map((at) => ({ ...events[at + 1], call: events[at].time, return: events[at + 1].time }));

test.each([
  ["records", (events) => check(asRecords(events), { model: "register" })],
  [
    "a bound on latency",
    (events) => check(events.with(3, { ...events[3], value: 1 }), { model: "register", maxLatency: "1ms" }),
  ],
])("with %s, a fraction is refused", async (_case, judge) => {
  expect((await judge(inNanos)).verdict).toBe("invalid");
  await expect(judge(inSeconds)).rejects.toMatchObject({
    line: 1,
    message: expect.stringMatching(/whole nanoseconds/),
  });
});

test("a bound on staleness is left unknown", async () => {
  const options = { model: "register", maxStaleness: "1ms" };
  expect((await check(inNanos, options)).verdict).toBe("invalid");
  expect(await check(inSeconds, options)).toMatchObject({
    verdict: "unknown",
    reason: expect.stringMatching(/fraction/),
  });
});

test("where the order in the file is all that counts, it does no harm", async () => {
  expect((await check(inSeconds, { model: "register" })).verdict).toBe("invalid");
});
