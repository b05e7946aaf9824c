import { describe, expect, test } from "vitest";
import { check, type Event, simulate } from "../../../../src/index.ts";
import { sequence } from "./histories.ts";

const TRANSFER = 'transfer:{"from":0,"to":1,"amount":9}';
const group = (x: unknown, y: unknown, second = 1) =>
  `read:${JSON.stringify([
    ["r", 0, x],
    ["r", second, y],
  ])}`;

/** The last column is a verdict, or the one anomaly that is found. */
const CASES: Record<string, [rule: string, history: string, outcome: string, options?: object][]> = {
  set: [
    ["a timed-out add may or may not land", "add:1? add:2? read:[2]", "valid"],
    ["only the last read must be whole", "add:1 read:[] read:[1]", "valid"],
    ["and each that is marked final", "add:1 final:[] final:[1]", "lost-element"],
    ["which no gap excuses", "add:1 final:[] gap", "lost-element"],
    ["an acknowledged add is lost", "add:1 read:[1] read", "lost-element"],
    ["a failed add did not happen", "add:1! read:[1]", "unexpected-element"],
    ["unless it was tried again", "add:1! add:1 read:[1]", "valid"],
    ["values compare by type", 'add:1? read:["1"]', "unexpected-element"],
    ["no read", "add:1", "unknown"],
    ["no final read", "read:[] add:1", "unknown"],
    ["a gap may hide an add", "gap read:[1]", "unknown"],
    ["but not from an earlier read", "read:[1] gap", "unexpected-element"],
    ["a gap may hide the final read", "add:1 read:[] gap", "unknown"],
    ["wherever it lies", "add:1 gap read:[]", "unknown"],
    ["an element that was seen must stay", "add:1? add:2 read:[1,2] read:[2]", "lost-element"],
    ["keys are separate sets", "a/add:1 b/add:2 a/read:[1] b/read:[2]", "valid"],
    ["each must be read", "a/add:1 b/add:2 a/read:[1]", "unknown"],
  ],
  "set-full": [
    ["a stale read is allowed", "add:1 read:[] read:[1]", "valid"],
    ["unless it is marked final", "add:1 final:[] final:[1]", "lost-element"],
    ["or is forbidden", "add:1 read:[] read:[1]", "stale-element", { anomalies: ["stale-element"] }],
    ["an element that was seen must stay", "add:1? read:[1] read:[]", "lost-element"],
    ["an element may be added too late to be read", "add:1 read:[1] add:2", "valid"],
    ["but not every one", "read:[] add:1", "unknown"],
    ["a set holds an element once", "add:1 read:[1,1]", "duplicate-element"],
    ["a later add excuses no earlier copy", "add:1 read:[1,1] add:1 read:[1,1]", "duplicate-element"],
    ["an earlier one does", "add:1 add:1 read:[1,1]", "valid"],
    ["a gap may hide a later read", "add:1 gap read:[]", "unknown"],
  ],
  counter: [
    ["an unwritten counter is 0", "read add:1 read:1", "valid"],
    ["a failed add does not count", "add:2 add:5! read:7", "counter-too-high"],
    ["it may start elsewhere", "add:1 read:1", "counter-too-low", { initial: 5 }],
    ["bounds pass a sum that no adds make", "add:4? add:10? read:7", "valid"],
    ["a search does not", "add:4? add:10? read:7", "nonlinearizable", { consistencyModels: ["linearizable"] }],
    ["a gap may hide an add", "add:2 gap read:7", "unknown"],
    ["of either sign", "add:2 gap read:1", "unknown"],
    ["but not from an earlier read", "add:2 read:1 gap", "counter-too-low"],
    ["sums past 2^53 are exact", "add:9007199254740991 add:2 read:9007199254740992", "counter-too-low"],
  ],
  bank: [
    ["the first read gives the total", `read:{"0":9,"1":0} ${TRANSFER} read:{"0":9,"1":9}`, "wrong-total"],
    ["a list of balances will do", `read:[9,0] ${TRANSFER} read:[0,9]`, "valid"],
    ["one read alone tests nothing", "read:[9,0]", "unknown"],
    ["unless the total is given", "read:[9,0]", "wrong-total", { totalAmount: 10 }],
    ["no read", TRANSFER, "unknown"],
    ["an overdraft", "read:[9,0] read:[10,-1]", "negative-value"],
    ["an allowed overdraft", `read:[9,0] ${TRANSFER} read:[10,-1]`, "valid", { allowNegativeBalances: true }],
    ["a missing balance, even in the first read", "read:[null,1] read:[9,1] read:[8,2]", "nil-balance"],
    ["an account from nowhere", 'read:{"a":9} read:{"a":9,"b":0}', "unexpected-key"],
    ["but a missing transfer may name it", 'read:{"a":9} read:{"a":9,"b":0} gap', "unknown"],
    ["an account vanishes with its money", 'read:{"a":5,"b":5} read:{"a":10}', "changed-balance"],
    ["an empty one may", 'read:{"a":9,"b":0} read:{"a":9}', "valid"],
    ["money moves before any transfer", `read:{"0":9,"1":0} read:{"0":0,"1":9} ${TRANSFER}`, "changed-balance"],
    ["or by one that failed", `read:{"0":9,"1":0} ${TRANSFER}! read:{"0":0,"1":9}`, "changed-balance"],
    ["a list need not start at account 0", 'read:[9,0,1] transfer:{"from":1,"to":2,"amount":9} read:[0,9,1]', "valid"],
    ["or with none recorded at all", "read:[9,0] read:[0,9]", "unknown"],
    ["no transfer ever shows", `read:[9,0] ${TRANSFER} read:[9,0]`, "unknown"],
    ["a gap explains no total", "read:[9,0] gap read:[9,1]", "wrong-total"],
  ],
  "long-fork": [
    ["a write that failed is read", `write:[["w",0,1]]! write:[["w",1,1]] ${group(1, 1)}`, "unknown"],
    [
      "reads that agree",
      `write:[["w",0,1]] write:[["w",1,1]] ${group(1, null)} ${group(1, 1)} ${group(null, null)}`,
      "valid",
    ],
    ["reads that fork", `${group(1, null)} ${group(null, 1)}`, "long-fork"],
    ["a key written twice", `write:[["w",0,1]] write:[["w",0,1]] ${group(1, null)}`, "unknown"],
    ["a key with two values", `${group(1, null)} ${group(2, null)}`, "unknown"],
    ["groups that overlap", `${group(1, null)} ${group(null, 1, 2)}`, "unknown"],
    ["no read", 'write:[["w",0,1]]', "unknown"],
  ],
  "total-queue": [
    ["order does not matter", "enqueue:1 enqueue:2 dequeue:2 drain:[1]", "valid"],
    ["an element is lost", "enqueue:1 enqueue:2 drain:[1]", "lost-element"],
    ["an empty dequeue shows it too", 'enqueue:1 dequeue:"empty"!', "lost-element"],
    ["with no drain it may still be queued", "enqueue:1 enqueue:2 dequeue:1", "unknown"],
    ["a timed-out dequeue may have taken one", "enqueue:1 dequeue? drain:[]", "unknown"],
    ["but not two", "enqueue:1 enqueue:2 dequeue? drain:[]", "lost-element"],
    [
      "a later enqueue excuses no earlier copy",
      "enqueue:1 dequeue:1 dequeue:1 enqueue:1",
      "duplicate-element",
      { anomalies: ["duplicate-element"] },
    ],
    ["a redelivery is allowed", "enqueue:1 dequeue:1 drain:[1]", "valid"],
  ],
  "unique-ids": [["a gap explains no duplicate", "generate:1 gap generate:1", "duplicate-id"]],
};

describe.each(Object.entries(CASES))("%s", (model, cases) => {
  test.for(cases)("%s", async ([, text, outcome, options]) => {
    const { verdict, anomalyTypes } = await check(sequence(text), { model, ...options });
    expect(verdict === "invalid" ? anomalyTypes.join() : verdict).toBe(outcome);
  });

  test("--independent pairs mean what keys do", async () => {
    for (const [, text, , options] of cases) {
      const keyed = sequence(text).map((event) => (event.f === "gap" ? event : { ...event, key: event.key ?? "k" }));
      const paired = keyed.map(({ key, ...event }) => (key ? { ...event, value: [key, event.value] } : event) as Event);
      const report = await check(paired, { model, ...options, independent: true });
      expect({ ...report, options: {} }).toEqual({ ...(await check(keyed, { model, ...options })), options: {} });
    }
  });
});

test("an anomaly names its key and events, in words and as data", async () => {
  const { anomalies } = await check(sequence('a/add:"x" b/read:[] a/read:[]'), { model: "set" });
  expect(anomalies).toEqual([
    {
      type: "lost-element",
      key: "a",
      ops: [1, 5],
      explanation: [
        'On key "a":',
        'The add of "x" was acknowledged at event 1.',
        "The read at event 5 began after that, and lacks it, though nothing removes an element.",
        "No later read is recorded.",
      ].join("\n"),
      witness: { kind: "missing-element", element: "x", known: 1, read: 5 },
      count: 1,
      signature: "set:lost-element",
      context: { window: { from: 1, to: 5 }, nodes: [], faults: [] },
      hints: [],
    },
  ]);
});

test.each([
  ["set-full", "add:1 read:[] read:[1]", {}, /1 of stale-element found/],
  ["bank", `read:[9,0] ${TRANSFER} read:[0,9]`, { maxTransfer: 5 }, /larger than --max-transfer \(event 3\)/],
])("%s warns of %s", async (model, text, options, warning) => {
  const report = await check(sequence(text), { model, ...options });
  expect(report).toMatchObject({ verdict: "valid", warnings: [expect.stringMatching(warning)] });
});

test.each([
  ["set", "read:[] add:1", "unknown"],
  ["set", "read:[1] add:1", "valid"],
  ["set-full", "add:1 read:[]", "unknown"],
  ["counter", "read:1 add:1", "unknown"],
  ["counter", "read:2 add:1", "invalid"],
])("with completions only, the %s %s is %s", async (model, text, verdict) => {
  const events = sequence(text).filter(({ type }) => type !== "invoke");
  expect((await check(events, { model })).verdict).toBe(verdict);
});

test.each([
  ["set", "add:1 remove:1", {}, "bad-operation", 3],
  ["set", 'add:1 read:"1"', {}, "bad-operation", 4],
  ["counter", "add:1 read:1 add:0.5", {}, "bad-operation", 5],
  ["bank", 'transfer:{"from":0}', {}, "bad-operation", 1],
  ["long-fork", group(1, null), { groupSize: 3 }, "bad-operation", 2],
  ["unique-ids", "generate", {}, "bad-operation", 2],
  ["set", "add:1", { consistencyModels: ["serializable"] }, "usage", undefined],
  ["counter", "add:1", { consistencyModels: ["causal"] }, "usage", undefined],
  ["counter", "add:1", { maxSteps: 5 }, "usage", undefined],
  ["set-full", "add:1", { anomalies: ["G1"] }, "usage", undefined],
])("%s refuses %s %j", async (model, text, options, code, line) => {
  await expect(check(sequence(text), { model, ...options })).rejects.toMatchObject({ code, line });
});

test("an ok must repeat its add", async () => {
  const events = sequence("add:1").map((event, value) => ({ ...event, value }));
  await expect(check(events, { model: "set" })).rejects.toMatchObject({ code: "mismatched-completion", line: 2 });
});

test.each([
  ["set", "lost-write", "lost-element"],
  ["set-full", "lost-write", "lost-element"],
  ["counter", "lost-write", "counter-too-low"],
  ["counter", "duplicate-write", "counter-too-high"],
  ["bank", "torn-transfer", "wrong-total"],
  ["bank", "overdraft", "negative-value"],
])("a simulated %s is valid, and with the bug %s has %s", async (model, bug, type) => {
  for (const seed of [1, 2, 3]) {
    const options = { model, seed, ops: 400, timeouts: 0.01, reads: 0.2 };
    expect((await check(simulate(options), { model })).verdict).toBe("valid");
    expect((await check(simulate({ ...options, bug, bugRate: 0.3 }), { model })).anomalyTypes).toEqual([type]);
  }
});

test("an open read's odd value is no sign of another model, though its answer is", async () => {
  const asked = { process: 0, type: "invoke", f: "read", value: 0 };
  expect((await check([asked], { model: "set" })).verdict).toBe("unknown");
  await expect(check([asked, { ...asked, type: "ok" }], { model: "set" })).rejects.toMatchObject({
    code: "wrong-model",
  });
});

test.each([
  ["one that ends without an element may have lost it", "add:1 read:[] read:[1]", "a b a", "unknown"],
  ["one that catches up has not", "add:1 read:[] read:[1] read:[1]", "a b b a", "valid"],
  ["nor is a read among the adds its last word", "add:1 read:[] add:2 read:[1,2]", "a b a a", "valid"],
  ["nor need it hold an add that timed out", "add:1 add:2? read:[1] read:[1,2]", "a a b a", "valid"],
])("of a set's nodes, %s", async (_, history, nodes, verdict) => {
  const events = sequence(history).map((event) => ({ ...event, node: nodes.split(" ")[event.process] }));
  expect((await check(events, { model: "set" })).verdict).toBe(verdict);
});
