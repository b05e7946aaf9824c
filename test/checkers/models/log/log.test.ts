import { expect, test } from "vitest";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { historyOf } from "../../../../histories/objects.ts";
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

const upTo = (length) => [...Array(length).keys()];
const own = (number) => [number, number];

test("a live check keeps up with a chain of polls through ever more transactions that hang", async () => {
  const live = await startLiveCheck(options);
  const events = upTo(20_000).flatMap((i) => {
    const [hung] = exchange(i + 1, own(2 * i), own(0));
    const records = i === 0 ? [own(0)] : [own(2 * i - 1), own(2 * i)];
    const [call, end] = exchange(0, own(2 * i + 1), own(0));
    end.value[1][1].k = records;
    return [hung, call, end];
  });
  expect(live.push(historyOf([...events, ...poll(0, [own(39_999)])]))).toBeUndefined();
  expect(live.finish().verdict).toBe("valid");
});

test.each([
  ["send", (i) => send(i + 1, i, i)],
  ["also poll", (i) => exchange(i + 1, own(i), own(i))],
])("a cycle is found among thousands of transactions that %s, are polled and never end", async (_, hung) => {
  const length = 2000;
  const [call, end] = exchange(-1, own(length), own(2 * length));
  const chain = upTo(length).map((i) => exchange(0, own(length + i + 1), own(length + i)));
  const seen = op(
    0,
    "txn",
    [["send", "j", 0], ["poll"]],
    [
      ["send", "j", own(0)],
      ["poll", { k: upTo(length).map(own) }],
    ],
  );
  chain[0][1].value[1][1].j = [own(0)];
  const events = [call, ...upTo(length).map((i) => hung(i)[0]), ...seen, ...chain.flat(), end];
  const { anomalyCounts, anomalies } = await check(events, options);
  expect([anomalyCounts, anomalies[0].witness.cycle.length]).toEqual([{ G1c: 1 }, length + 1]);
});

test.each([
  ["last to first", (i) => 1499 - i],
  ["in strides", (i) => (i * 617) % 1500],
])("sends with no offsets that are polled %s are held to their order", async (_, nth) => {
  const sent = upTo(1500).flatMap((i) => send(0, i, null));
  const polled = (offsetOf) => upTo(1500).flatMap((i) => poll(i + 1, [[offsetOf(nth(i)), nth(i)]]));
  expect((await check([...sent, ...polled((value) => value)], options)).verdict).toBe("valid");
  const { anomalies } = await verified([...sent, ...polled((value) => (value === 700 ? 1500 : value))], options);
  expect(anomalies.map(({ type, witness }) => [type, witness.earlier.seen.value])).toEqual([
    ["nonmonotonic-send", 700],
  ]);
});

test("every skip is counted when the skipped messages come to light later", async () => {
  const timedOut = upTo(4000).flatMap((i) => send(i + 2, i, null, "info"));
  const [even, odd] = [0, 1].map((rest) => upTo(2000).map((i) => own(2 * i + rest)));
  const { anomalyCounts } = await verified([...timedOut, ...poll(0, even), ...poll(1, odd)], options);
  expect(anomalyCounts).toEqual({ "int-poll-skip": 2 * 1999 });
});

test("thousands of messages at one offset are each counted once", async () => {
  const records = upTo(3000).map((i) => [-1, i]);
  const events = [...upTo(3000).flatMap((i) => send(0, i, i)), ...poll(1, records), ...poll(2, records)];
  expect((await check(events, options)).anomalyCounts).toMatchObject({ duplicate: 3000, "inconsistent-offsets": 2999 });
});

test("a loss among thousands of sends that timed out is confirmed", async () => {
  const timedOut = upTo(2000).flatMap((i) => send(i + 2, i, i, "info"));
  const events = [...timedOut, ...poll(0, upTo(2000).map(own)), ...poll(1, [own(0)], { "final?": true })];
  expect((await verified(events, options)).anomalyCounts).toEqual({ "lost-write": 1999 });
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
