import { describe, expect, test } from "vitest";
import { OPTIONS } from "../../../../checkers/options.ts";
import { check } from "../../../../src/index.ts";
import { CHECKERS, inputOf, story } from "./harness.ts";
import { SPECS, simulate } from "./oracle.ts";

const outcomeOf = async (text, options) => {
  const { verdict, anomalies } = await check(story(text), options);
  return anomalies[0]?.at ?? verdict;
};

test.each([
  ["a read may miss a write in flight", "0 write 1; 1 read; 1 ok null; 0 ok", "valid"],
  ["a read must see a finished write, and null is no wildcard", "0 write 1; 0 ok; 1 read; 1 ok null", 3],
  ["a write once seen stays visible", "0 write 1; 1 read; 1 ok 1; 1 read; 1 ok null", 4],
  ["a timed-out write may land late", "0 write 1; 0 info; 1 read; 1 ok null; 1 read; 1 ok 1", "valid"],
  ["but only once", "0 write 1; 0 info; 1 read; 1 ok 1; 1 write 2; 1 ok; 1 read; 1 ok 1", 7],
  ["a failure ends the prefix that needed its effect", "0 write 1; 1 read; 1 ok 1; 0 fail", 3],
  ["a failed cas says nothing of the value", "0 write 1; 0 ok; 0 cas [1,2]; 0 fail; 0 read; 0 ok 1", "valid"],
  ["but one that did not match does", "0 write 1; 0 ok; 0 cas [1,2]; 0 mismatch; 0 read; 0 ok 1", 3],
  ["a mismatch may see a write in flight", "0 write 1; 0 ok; 1 write 3; 0 cas [1,2]; 0 mismatch; 1 ok", "valid"],
  ["and then that has happened", "0 write 1; 0 ok; 1 write 3; 0 cas [1,2]; 0 mismatch; 0 read; 0 ok 1", 6],
  ["mismatches alone test nothing", "0 cas [1,2]; 0 mismatch", "unknown"],
  ["1 is not the string 1", '0 write 1; 0 ok; 0 read; 0 ok "1"', 3],
  ["maps are equal in any order", '0 write {"a":1,"b":2}; 0 ok; 0 read; 0 ok {"b":2,"a":1}', "valid"],
  ["keys are independent", "0 write@x 1; 0 ok; 0 read@y; 0 ok null", "valid"],
  ["a missing operation could explain what follows a gap", "0 write 1; 0 ok; gap; 0 read; 0 ok 2", "unknown"],
  ["but not what comes before it", "0 write 1; 0 ok; 0 read; 0 ok 2; gap", 3],
  ["timeouts alone test nothing", "0 write 1; 0 info", "unknown"],
])("%s", async (_, text, outcome) => {
  expect(await outcomeOf(text, { model: "cas-register" })).toBe(outcome);
});

test.each([
  ["register", 0, "0 read; 0 ok 0"],
  ["register", [1, "a"], '0 read; 0 ok [1,"a"]'],
  ["multi-register", { x: 0 }, '0 txn [["read","x",null]]; 0 ok [["read","x",0]]'],
  ["kv", "a", '0 append "b"; 0 ok; 0 get; 0 ok "ab"'],
  ["mutex", "held", "0 release; 0 ok"],
  ["fifo-queue", [1, 2], "0 dequeue; 0 ok 1; 0 dequeue; 0 ok 2"],
])("%s starts from --initial", async (model, initial, text) => {
  expect(await outcomeOf(text, { model, initial })).toBe("valid");
  expect(await outcomeOf(text, { model })).toBeTypeOf("number");
});

test("--initial is JSON or a bare word, and is never guessed at", () => {
  const { parse } = OPTIONS.initial.type;
  expect(["0", '"0"', "held", "nil", "[1]", "9007199254740993"].map(parse)).toEqual([
    0,
    "0",
    "held",
    null,
    [1],
    9007199254740993n,
  ]);
  expect(["[9007199254740993]", "007", "-010", "00"].map(parse)).toEqual([[9007199254740993n], 7, -10, 0]);
  expect(() => parse("{x:0}")).toThrow("--initial must be JSON");
});

test("--independent reads [key, value] pairs", async () => {
  const text =
    "0 write [1,5]; 0 ok [1,5]; 0 cas [1,[5,6]]; 0 ok [1,[5,6]]; 0 read [2,null]; 0 ok [2,null]; 0 read [1,null]; 0 ok [1,5]";
  expect((await check(story(text), { independent: true })).anomalies).toMatchObject([{ key: 1, at: 7 }]);
});

test.each([
  ["0 write 1; 0 ok 2", { model: "register" }, "mismatched-completion", 2],
  ["0 read; 0 ok 7; 0 cas 3; 0 fail", { model: "cas-register" }, "bad-operation", 3],
  ["0 write 1; 0 ok; gap; 0 cas 1", { model: "cas-register" }, "bad-operation", 4],
  [
    '0 txn [["read","x",null],["write","y",1]]; 0 ok [["read","x",1]]',
    { model: "multi-register" },
    "mismatched-completion",
    2,
  ],
  ["0 append 1; 0 ok", { model: "kv" }, "bad-operation", 1],
  ["0 enqueue null; 0 ok", { model: "fifo-queue" }, "bad-operation", 1],
  ["0 write 1; 0 ok", { independent: true }, "bad-operation", 1],
  ["0 read [1,null]; 0 ok [2,3]", { model: "register", independent: true }, "mismatched-completion", 2],
  ["0 cas [1,2]; 0 ok", { model: "register" }, "wrong-model", 1],
  ["0 write 1; 0 ok", { consistencyModels: ["snapshot-isolation"] }, "usage", undefined],
  ["0 get; 0 ok", { model: "kv", initial: 1 }, "usage", undefined],
])("%s is refused with %j", async (text, options, code, line) => {
  await expect(check(story(text), options)).rejects.toMatchObject({ code, line });
});

describe("without a model's name", () => {
  test.each([
    ["0 write 1; 0 ok; 0 read; 0 ok 1", "register"],
    ["0 write 1; 0 ok; 0 cas [1,2]; 0 ok", "cas-register"],
    ['0 put "a"; 0 ok', "kv"],
    ["0 acquire; 0 ok", "mutex"],
  ])("%s is a %s", async (text, model) => {
    expect((await check(story(text))).model).toBe(model);
  });

  test("a late first cas still makes a cas-register", async () => {
    expect((await check(story(`${"0 write 1; 0 ok; ".repeat(500)}0 cas [1,2]; 0 ok`))).model).toBe("cas-register");
  });

  test("a queue may be of either kind", async () => {
    await expect(check(story("0 enqueue 1; 0 ok"))).rejects.toThrow("fifo-queue and total-queue");
  });
});

describe("a violation", () => {
  const anomalyOf = async (text, model) => (await check(story(text), { model })).anomalies[0];

  test("lists every state that was possible, and why each fails", async () => {
    const { witness, explanation } = await anomalyOf('0 put "a"; 0 ok; 1 append "b"; 0 get; 0 ok "ac"', "kv");
    expect(witness).toMatchObject({ kind: "linearizability", at: 4, stuck: 4, allStates: true, open: [2] });
    expect(witness.states.map(({ state }) => state)).toEqual(["a", "ab"]);
    expect(explanation).toContain('it has "b", where the get has "c"');
  });

  test("names the write that replaced a stale value", async () => {
    const { ops, explanation } = await anomalyOf("0 write 1; 0 ok; 0 write 2; 0 ok; 1 read; 1 ok 1", "register");
    expect(ops).toEqual([1, 3, 5]);
    expect(explanation).toContain("gone by the end of write 2 (process 0, events 2 to 3)");
  });

  test.each([
    ["0", "0"],
    ["-2.5", "-2.50"],
    ['"value"', '"v\\u0061lue"'],
    ["true", "true"],
    ["", "null"],
    ['{"a":1,"b":2}', '{"b":2,"a":1}'],
  ])("finds the write of %s for a read of %s, also where that failed", async (written, read) => {
    const stale = await anomalyOf(`0 write ${written}; 0 ok; 0 write 9; 0 ok; 1 read; 1 ok ${read}`, "register");
    expect(stale.explanation).toMatch(/was last written by write .*events 0 to 1/);
    const failed = await anomalyOf(`0 write 9; 0 ok; 0 write ${written}; 0 fail; 1 read; 1 ok ${read}`, "register");
    expect(failed.explanation).toMatch(/legal after write .*events 2 to 3\), but that failed/);
  });

  test.each(["0 write 6; 0 fail; 1 read; 1 ok 6", "0 write 6; 1 read; 1 ok 6; 0 fail"])(
    "points at the failed write in %s",
    async (text) => {
      const { explanation, hints } = await anomalyOf(text, "register");
      expect(explanation).toMatch(/write 6 \(process 0.*failed/);
      expect(hints).toMatchObject([{ kind: "fail-was-info" }]);
    },
  );

  test("names the element that a queue passed over", async () => {
    const { explanation } = await anomalyOf("0 enqueue 1; 0 ok; 0 enqueue 2; 0 ok; 0 dequeue; 0 ok 2", "fifo-queue");
    expect(explanation).toContain("enqueue 1 (process 0, events 0 to 1) finished before enqueue 2");
  });
});

describe("the budget", () => {
  const long = simulate(SPECS["cas-register"], 1, {
    operations: 300,
    clients: 4,
    values: 3,
    timeouts: 0,
    faults: 0,
    keys: 1,
  });

  test("when spent, gives unknown and names the key", async () => {
    expect((await check(long)).verdict).toBe("valid");
    expect(await check(long, { maxSteps: 100 })).toMatchObject({
      verdict: "unknown",
      reason: expect.stringContaining("key 0 spent its 100 steps"),
    });
  });

  test("is each key's own", async () => {
    const other = story("900 write@x 1; 900 ok; 900 write@x 1; 900 ok; 900 read@x; 900 ok 2");
    const report = await check([...long, ...other], { maxSteps: 100 });
    expect(report).toMatchObject({ verdict: "invalid", anomalies: [{ key: "x" }], coverage: { undecidedKeys: 1 } });
  });

  test.each([
    ["cas-register", 5, "9000 write 7; 9000 ok; 9000 read; 9000 ok null"],
    [
      "multi-register",
      0,
      '9000 txn [["write","x",7]]; 9000 ok [["write","x",7]]; 9000 txn [["read","x"]]; 9000 ok [["read","x",null]]',
    ],
    ["kv", 0, '9000 put "x"; 9000 ok; 9000 get; 9000 ok ""'],
    ["counter", 5, "9000 read; 9000 ok -5000"],
  ])("a small one is enough for a %s with dozens of timeouts", async (model, values, stale) => {
    const events = simulate(SPECS[model], 2, { operations: 1500, clients: 3, values, timeouts: 0.04, faults: 0 });
    const judged = (history) => CHECKERS[model].check(inputOf(history, { maxSteps: 2_000_000 }));
    expect(judged(events).verdict).toBe("valid");
    const broken = [...events, ...story(stale)];
    expect(judged(broken).anomalies).toMatchObject([{ at: broken.length - 1, witness: { shortest: true } }]);
  });
});

test("where mismatches need a search that is spent, a later violation still counts", async () => {
  const events = story("0 write 1; 0 ok; 0 cas [1,2]; 0 mismatch; 0 write 2; 0 ok; 0 read; 0 ok 1");
  const { verdict, anomalies } = await check(events, { maxSteps: 1 });
  expect([verdict, anomalies[0].witness.shortest]).toEqual(["invalid", false]);
});
