import { expect, test } from "vitest";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { check, simulate } from "../../../../src/index.ts";
import { follow } from "../../live/harness.ts";
import { runs, verified } from "../../verify/harness.ts";
import { logHistory, OFFSETS } from "./histories.ts";

const options = { model: "log" };

const op = (process, f, asked, answer = asked, type = "ok", marks = {}) => [
  { process, type: "invoke", f, value: asked },
  { process, type, f, value: answer, ...marks },
];
const send = (process, value, offset, type) =>
  op(process, "send", [["send", "k", value]], [["send", "k", [offset, value]]], type);
const poll = (process, records, marks) => op(process, "poll", [["poll"]], [["poll", { k: records }]], "ok", marks);
const BIG = 2n ** 62n;
const [a, b, c] = ["a", "b", "c"].map((value, offset) => [offset, value]);
const sends = [send(0, "a", 0), send(0, "b", 1), send(0, "c", 2)];
const subscribe = op(1, "subscribe", ["k"]);
const exchange = (process, own, other) =>
  op(
    process,
    "txn",
    [["send", "k", own[1]], ["poll"]],
    [
      ["send", "k", own],
      ["poll", { k: [other] }],
    ],
  );
const [first, second] = [exchange(0, a, b), exchange(1, b, a)];

test.each([
  [
    "offsets may have gaps, and be huge",
    [
      send(0, "a", 3),
      send(0, "b", BIG),
      poll(1, [
        [3, "a"],
        [BIG, "b"],
      ]),
    ],
    {},
    "valid",
  ],
  ["a message that no poll reached proves nothing", [...sends, poll(1, [a])], {}, "unknown"],
  ["unless that poll is final", [...sends, poll(1, [a], { "final?": true })], {}, "lost-write"],
  ["a consumer may not skip", [...sends, poll(1, [a]), poll(1, [c]), poll(2, [b])], {}, "poll-skip"],
  ["but under a subscription", [...sends, subscribe, poll(1, [a]), poll(1, [c]), poll(2, [b])], {}, "valid"],
  ["and even then not within a poll", [...sends, subscribe, poll(1, [a, c]), poll(2, [b])], {}, "int-poll-skip"],
  ["nor go back", [...sends, poll(1, [a, b, c]), poll(1, [c])], {}, "nonmonotonic-poll"],
  ["unless it may be moved", [...sends, poll(1, [a, b, c]), poll(1, [c])], { allowRebalances: true }, "valid"],
  [
    "a rebalance of what is no key moves nothing",
    [...sends, poll(1, [a, b, c]), poll(1, [c], { "rebalance-log": [{ keys: [{ toString: 1 }] }] })],
    {},
    "nonmonotonic-poll",
  ],
  ["a message has one offset", [sends[0], poll(1, [a, [1, "a"]])], {}, "duplicate"],
  ["unless retries may repeat it", [sends[0], poll(1, [a, [1, "a"]])], { allowDuplicates: true }, "valid"],
  ["a failed send stays unseen", [send(0, "a", 0, "fail"), poll(1, [a])], {}, "G1a"],
  ["but at read uncommitted", [send(0, "a", 0, "fail"), poll(1, [a])], { allowAbortedReads: true }, "valid"],
  ["a transaction does not poll its own send", [exchange(0, a, a)], {}, "precommitted-read"],
  ["nor two each other's", [first[0], second[0], first[1], second[1]], {}, "G1c"],
])("%s", async (_rule, events, flags, expected) => {
  const report = await verified(events.flat(), { model: "kafka", ...flags });
  expect(report.anomalyTypes[0] ?? report.verdict).toBe(expected);
});

test.each([
  [[send(0, "a", 0), send(1, "a", 1)], "duplicate-write"],
  [[send(0, "a", "zero")], "bad-operation"],
  [[poll(0, [["a"]])], "bad-operation"],
  [[poll(0, []).map((event) => ({ ...event, key: ["k"] }))], "bad-operation"],
  [[op(0, "send", [["send", "k", "a"]], [["send", "k", [0, "b"]]])], "mismatched-completion"],
])("bad input %# is refused", async (events, code) => {
  await expect(check(events.flat(), options)).rejects.toMatchObject({ code });
});

test("a cycle through a transaction that stays open is found at any length", async () => {
  const record = (number) => [number, number];
  const length = 20_000;
  const [call, end] = exchange(1, record(0), record(length));
  const chain = Array.from({ length }, (_, i) => exchange(0, record(i + 1), record(i)));
  const [{ type, witness }] = (await check([call, ...chain.flat(), end], options)).anomalies;
  expect([type, witness.cycle.map(({ value }) => value)]).toEqual(["G1c", [...Array(length + 1).keys()]]);
});

function operationsOf(events) {
  return events.flatMap((call, start) => {
    if (call.type !== "invoke") return [];
    const end = events.findIndex(({ process }, at) => at > start && process === call.process);
    return {
      ...call,
      ...(end < 0 ? { type: "info" } : events[end]),
      asked: call.value,
      start,
      end: end < 0 ? Infinity : end,
    };
  });
}

/** Each way to give the sends offsets of their own, or none. Those past `OFFSETS` are beyond all that was seen. */
function* logsOf([next, ...rest], log = []) {
  if (!next) return yield log.toSorted((one, other) => one.offset - other.offset);
  if (next.type !== "ok") yield* logsOf(rest, log);
  const offsets = { ok: [next.value[0][2][0]], fail: [], info: [...Array(OFFSETS + 1).keys()] }[next.type];
  for (const offset of offsets) {
    if (!log.some((entry) => entry.offset === offset)) yield* logsOf(rest, [...log, { offset, send: next }]);
  }
}

function explains(log, operations) {
  const isInOrder = ({ send: early }, i) =>
    early.type !== "ok" ||
    !log.slice(0, i).some(({ send }) => send.process === early.process && send.start > early.end);
  const polls = operations.filter(({ f, type }) => f === "poll" && type === "ok");
  const recordsOf = ({ value }) => value[0][1].k;
  const places = new Map();
  return (
    log.every(isInOrder) &&
    polls.every((poll) => {
      let place = places.get(poll.process) ?? 0;
      for (const [offset, value] of recordsOf(poll)) {
        const entry = log[place++];
        if (entry?.offset !== offset || entry.send.asked[0][2] !== value || entry.send.start > poll.end) return false;
      }
      places.set(poll.process, place);
      const wasKnown = ({ offset, send }) =>
        (send.type === "ok" && send.end < poll.start) ||
        polls.some((other) => other.end < poll.start && recordsOf(other).some((record) => record[0] === offset));
      return !poll["final?"] || !log.slice(place).some(wasKnown);
    })
  );
}

test("the verdict is that of a search through every log, offline and live", async () => {
  const found = new Set();
  for (let seed = 0; seed < runs(1000).numRuns; seed++) {
    const events = logHistory(seed, seed % 4 === 0 ? 0 : 0.15);
    const operations = operationsOf(events);
    const logs = [...logsOf(operations.filter(({ f }) => f === "send"))];
    const holds = logs.some((log) => explains(log, operations));
    const { verdict, anomalyTypes } = await verified(events, options);
    expect([seed, verdict !== "invalid"]).toEqual([seed, holds]);
    expect(follow(await startLiveCheck(options), events, () => 3).report === undefined).toBe(holds);
    for (const name of [verdict, ...anomalyTypes]) found.add(name);
  }
  const types = ["garbage-read", "G1a", "inconsistent-offsets", "duplicate", "lost-write", "poll-skip"];
  expect([...found]).toEqual(expect.arrayContaining(["valid", ...types, "nonmonotonic-poll", "nonmonotonic-send"]));
});

test.each([1, 2, 3])("a sound log with timeouts is valid on seed %i, and is recognised", async (seed) => {
  const report = await check(simulate({ ...options, seed, ops: 3000, timeouts: 0.05 }));
  expect([report.model, report.verdict]).toEqual(["log", "valid"]);
});
