/** What a check does when it is told nothing: no alarm over a shape or a gap, and no pass for a run that tested nothing. */

import { describe, expect, test } from "vitest";
import { startLiveCheck } from "../../checkers/live/live.ts";
import { GAP, historyOf } from "../../histories/objects.ts";
import { check, shrink, verify } from "../../src/index.ts";

/** `0 write 1; 0 ok 1`: a process and its `f` or its outcome, then the value. */
function story(text: string) {
  const open = new Map();
  return text.split("; ").map((line) => {
    if (line === "gap") return GAP;
    const [, process, word, json = "null"] = /^(\d+) ([\w-]+)(?: (.*))?$/.exec(line)!;
    const [type, f = open.get(process)] = /^(ok|fail|info)/.test(word) ? word.split("-") : ["invoke", word];
    open.set(process, f);
    return { process: Number(process), type, f, value: JSON.parse(json) };
  });
}

/** `write 1, read >1, cas [1,2] fail`: operations one after another. After `>` comes the answer. */
function serial(text: string) {
  const lines = text.split(", ").map((op) => {
    const [, f, asked = "null", answer = asked, type = "ok"] =
      /^(\S+)(?: ([^ >fi]\S*))?(?: >(\S+))?(?: (fail|info))?$/.exec(op)!;
    return f === "gap" ? f : `0 ${f} ${asked}; 0 ${type} ${answer}`;
  });
  return story(lines.join("; "));
}

const outcomeOf = (events, options) =>
  check(events, options).then(
    ({ verdict }) => verdict,
    ({ code }) => code,
  );

describe("[key, value] pairs", () => {
  test.each([
    ["register", 'write ["a",1], write ["b",2], read ["a",null] >["a",1]', '["a",2]'],
    ["cas-register", "write [0,1], write [1,5], cas [0,[1,2]], read [0,null] >[0,2]", "[0,1]"],
    ["kv", 'put [0,"x"], put [1,"y"], get [0,null] >[0,"x"]', '[0,"y"]'],
    ["mutex", "acquire [0,null], acquire [1,null]", undefined],
    ["fifo-queue", "enqueue [0,1], enqueue [1,2], dequeue [1,null] >[1,2]", "[1,1]"],
    [
      "multi-register",
      'txn [0,[["w","x",1]]], txn [1,[["r","x",null]]], txn [0,[["r","x",null]]] >[0,[["r","x",1]]]',
      '[0,[["r","x",2]]]',
    ],
    ["set", "add [0,5], read [0,null] >[0,[5]]", "[0,[]]"],
    ["set-full", "add [0,5], read [0,null] >[0,[5]]", "[0,[]]"],
    ["counter", "add [0,1], add [1,1], read [0,null] >[0,1]", "[0,2]"],
    ["total-queue", "enqueue [0,1], drain [0,null] >[0,[1]]", "[0,[]]"],
    ["unique-ids", "generate [0,null] >[0,1], generate [1,null] >[1,1]", undefined],
  ])("are recognised for %s", async (model, text, wrong) => {
    const events = serial(text);
    const report = await check(events, { model });
    expect(report.verdict).toBe("valid");
    expect(report).toEqual(await check(events, { model, independent: true }));
    if (!wrong) return;
    const broken = events.with(-1, { ...events.at(-1), value: JSON.parse(wrong) });
    expect((await verify(broken, await check(broken, { model }))).verdict).toBe("verified");
    expect((await check((await shrink(broken, { model })).events, { model })).verdict).toBe("invalid");
  });

  test("are told by a bank's read alone, and refused beside a key", async () => {
    const events = serial('read [1,null] >[1,{"a":2}]');
    expect(await outcomeOf(events, { model: "bank", totalAmount: 2 })).toBe("valid");
    expect(
      await outcomeOf(
        events.map((event) => ({ ...event, key: 1 })),
        { model: "register" },
      ),
    ).toBe("bad-operation");
  });

  test("stay pairs when shrinking drops the operation that told them", async () => {
    const events = serial("generate [1,null] info, generate >[0,0], generate >[0,0]").filter(
      ({ type }) => type !== "invoke",
    );
    expect((await shrink(events)).anomaly).toMatchObject({ type: "duplicate-id", key: 0 });
  });

  test("a register may hold lists of two", async () => {
    expect(await outcomeOf(serial("write [1,5], write [2,6], read >[2,6]"))).toBe("valid");
    expect(await outcomeOf(serial("write [1,5], write [2,6], read >[1,5]"))).toBe("invalid");
  });

  test("where only a guess at them would make an alarm, the report asks", async () => {
    const events = serial("write [1,5], write [2,6], read >[1,5]").filter(({ type }) => type === "ok");
    expect(await check(events)).toMatchObject({
      verdict: "unknown",
      anomalies: [],
      reason: expect.stringMatching(/--no-independent/),
    });
    expect(await outcomeOf(events, { independent: false })).toBe("invalid");
  });

  test.each(["write 1, read [0,null] >[0,1]", "read [0,null] >[0,null], write 1"])(
    "%s mixes them with other values",
    async (text) => {
      await expect(check(serial(text), { model: "register" })).rejects.toMatchObject({
        code: "bad-operation",
        line: 3,
      });
    },
  );

  test("a live check waits until they can be told", async () => {
    const live = await startLiveCheck({ model: "register" });
    const events = serial("write [0,1], write [1,2], read [0,null] >[0,1], read [1,null] >[1,1]");
    const reports = events.map((event) => live.push(historyOf([event])));
    expect(reports.findIndex(Boolean)).toBe(7);
    expect(reports[7]).toMatchObject({ options: { independent: true }, anomalies: [{ key: 1, at: 7 }] });
  });
});

test.each([
  ["register", "write 1, write 2, read >[1,2]"],
  ["rw-register", 'txn [["w",0,1]], txn [["r",0,null]] >[["r",0,[1]]]'],
])("a guess at %s is withdrawn where reads return collections", async (model, text) => {
  expect([await outcomeOf(serial(text)), await outcomeOf(serial(text), { model })]).toEqual(["wrong-model", "invalid"]);
});

test.each([
  [
    "list-append",
    '0 txn [["append",0,1]]; 1 txn [["r",0,null]]; 1 ok [["r",0,[1]]]; gap; 0 fail [["append",1,2]]',
    "unknown",
  ],
  ["list-append", '0 txn [["append",0,1]]; 1 txn [["r",0,null]]; 1 ok [["r",0,[1]]]; gap; 0 fail', "unknown"],
  [
    "list-append",
    '0 txn [["append",0,1]]; 1 txn [["r",0,null]]; 1 ok [["r",0,[1]]]; gap; 0 fail [["append",0,1]]',
    "invalid",
  ],
  [
    "list-append",
    'gap; 0 txn [["append",0,1]]; 0 ok [["append",0,2]]; 1 txn [["r",0,null]]; 1 ok [["r",0,[]]]',
    "unknown",
  ],
  ["list-append", 'gap; 0 txn [["append",0,1]]; 0 ok [["append",0,1]]; 1 txn [["r",0]]; 1 ok [["r",0,[]]]', "invalid"],
  ["set", "0 add 1; 1 read; 1 ok [1]; gap; 0 fail 2", "unknown"],
  ["set", "0 add 1; 1 read; 1 ok [1]; gap; 0 fail 1", "unknown"],
  ["counter", "0 add 1; 1 read; 1 ok 1; gap; 0 fail 1", "unknown"],
  ["register", "0 write 1; gap; 0 ok-read 1", "unknown"],
  ["register", "0 write 1; gap; 0 ok 2", "unknown"],
  ["cas-register", '0 write 1; gap; 1 info-cas "timed-out"', "unknown"],
])("after a gap, a completion must show whose it is: %s, %s", async (model, text, verdict) => {
  expect(await outcomeOf(story(text), { model })).toBe(verdict);
});

test("an operation across a gap may be two quick ones", async () => {
  const events = story("0 write 1; gap; 0 ok 1").map((event, i) => ({ ...event, time: i * 1e9 }));
  expect(await outcomeOf(events, { maxLatency: "1500ms" })).toBe("unknown");
});

const OWN = {
  name: "register",
  initial: null,
  step: (state, { f, value, result, type }) =>
    f === "write" ? [value] : type !== "ok" || result === state ? [state] : [],
};
const TRANSFER = 'transfer {"from":0,"to":1,"amount":1}';

describe.each([
  [{ model: "register" }, "write 1", "read", "read >1"],
  [{ model: "register", initial: 1 }, "write 1", "read >1", undefined],
  [{ model: "cas-register" }, "write 1", "read", "cas [1,2]"],
  [{ model: OWN }, "write 1", "read", "read >1"],
  [{ model: { ...OWN, isReadOnly: ({ f }) => f === "read" } }, "write 1", "read", "read >1"],
  [{ model: "multi-register" }, 'txn [["w",0,1]]', 'txn [["r",0,null]]', 'txn [["r",0,1]]'],
  [{ model: "kv" }, 'append "a"', 'get >""', 'get >"a"'],
  [{ model: "fifo-queue" }, "enqueue 1", "dequeue", "dequeue >1"],
  [{ model: "list-append" }, 'txn [["append",0,1]]', 'txn [["r",0,null]]', 'txn [["r",0,[1]]]'],
  [{ model: "rw-register" }, 'txn [["w",0,1]]', 'txn [["r",0,null]]', 'txn [["r",0,1]]'],
  [{ model: "set" }, "add 1", "read >[]", "read >[1]"],
  [{ model: "set-full" }, "add 1", "read >[]", "read >[1]"],
  [{ model: "counter" }, "add 1", "read >0", "read >1"],
  [{ model: "counter", consistencyModels: ["linearizable"] }, "add 1", "read >0", "read >1"],
  [{ model: "total-queue" }, "enqueue 1", "drain >[]", "drain >[1]"],
  [{ model: "long-fork" }, 'write [["w",0,1]]', 'read [["r",0,null]]', 'read [["r",0,1]]'],
  [{ model: "bank", totalAmount: 2 }, TRANSFER, "read >[1,1]", undefined],
  [{ model: "rados" }, 'op [["create"]]', 'op [["stat",{}]] fail', 'op [["stat",{}]] >[["stat",{},{"size":0}]]'],
])("a run that tested nothing is unknown: %j", (options, write, readBefore, readAfter) => {
  const reportOf = (...ops) =>
    check(
      serial(ops.join(", ")).map((event) =>
        event.f === "op" && event.type === "fail" ? { ...event, error: "ENOENT" } : event,
      ),
      options,
    );

  test.each([
    ["no read was acknowledged", [write]],
    ["no write is known to have happened", [`${write} info`, readBefore]],
    ["every read came before the first write", [readBefore, write]],
  ])("%s", async (why, ops) => {
    expect(await reportOf(...ops)).toMatchObject({ verdict: "unknown", reason: expect.stringContaining(why) });
  });

  test.runIf(readAfter)("but a write that timed out and was read is a test", async () => {
    expect((await reportOf(`${write} info`, readAfter)).verdict).toBe("valid");
  });
});

test("a model of the user's own gets no built-in model's coverage by its name", async () => {
  const events = serial("write 1, read >1");
  expect((await check(events, { model: "register" })).coverage.writesRead).toBe(1);
  expect((await check(events, { model: OWN })).coverage).not.toHaveProperty("writesRead");
});

test.each([
  ['dequeue >"empty" fail', "invalid"],
  ["dequeue fail, dequeue >1", "valid"],
])("a queue that holds an element: %s", async (text, verdict) => {
  expect(await outcomeOf(serial(`enqueue 1, ${text}`), { model: "fifo-queue" })).toBe(verdict);
});

test("a longer read that disagrees hides no write cycle", async () => {
  const append = (n) => `txn [["append","x",${n}],["append","y",${n}]]`;
  const text = `${append(1)}, ${append(2)}, txn [["append","y",3]], txn [["r","x",[1,2]],["r","y",[2,1]]], txn [["r","y",[1,2,3]]]`;
  expect(await check(serial(text), { consistencyModels: ["read-uncommitted"] })).toMatchObject({
    verdict: "unknown",
    reason: expect.stringContaining("write cycle"),
  });
});

test("G-SI is Adya's spelling of GSI", async () => {
  const events = serial('txn [["append",0,1],["append",1,1]], txn [["r",0,[1]],["r",1,[]]]');
  const { anomalyTypes } = await check(events, { consistencyModels: [], anomalies: ["G-SI"] });
  expect(anomalyTypes).toEqual(["G-single-item"]);
});

describe("verify", () => {
  test("has nothing to confirm in a report that was edited to valid", async () => {
    const events = serial("write 1, read >2");
    const edited = { ...(await check(events)), verdict: "valid", anomalies: [], anomalyTypes: [], anomalyCounts: {} };
    expect(await verify(events, edited)).toMatchObject({ verdict: "unknown", confirmed: 0 });
  });

  test.each([
    ["write 1", {}, [0], "nothing was tested"],
    ["write 1, read >1", { maxLatency: "1ns" }, [0, 2], "service levels"],
  ])("refuses a certificate for %s with %j, which is not valid", async (text, options, order, why) => {
    const events = serial(text).map((event, i) => ({ ...event, time: 10 * i }));
    const forged = {
      ...(await check(events, { model: "register" })),
      verdict: "valid",
      options,
      certificate: [{ order }],
    };
    expect(await verify(events, forged)).toMatchObject({ verdict: "refused", reason: expect.stringContaining(why) });
  });

  test("refuses the report of a prefix that later events explain", async () => {
    const events = serial('txn [["r",0,[1]]], txn [["append",0,1]]');
    const report = await check(events.slice(0, 2), { model: "list-append", consistencyModels: ["serializable"] });
    expect([report.verdict, (await verify(events, report)).verdict]).toEqual(["invalid", "refused"]);
  });

  test("confirms a RADOS report that rests on a version known only later", async () => {
    const [a, b] = ["a", "b"].map((key) => `[["omap-set",{"${key}":"1"}]]`);
    const read = (result) => `[["omap-get-by-keys",["a"],${result}]]`;
    const events = story(`1 op ${a}; 2 op ${read("null")}; 0 op ${b}; 2 ok ${read("{}")}; 0 ok ${b}; 1 ok ${a}`).map(
      (event, i) => ({ ...event, version: [undefined, undefined, undefined, 2, 2, 1][i] }),
    );
    expect((await verify(events, await check(events))).verdict).toBe("verified");
  });

  test("confirms a report on processes that each count index for themselves", async () => {
    const text = '0 txn [["r",0,null],["append",1,1]]; 1 txn [["r",1,null],["append",0,1]]';
    const events = story(`${text}; ${text.replaceAll("txn", "ok")}`).map((event, i) => ({ ...event, index: i >> 1 }));
    const report = await check(events);
    expect(report).toMatchObject({
      anomalies: [{ ops: [2, 3] }],
      warnings: expect.arrayContaining([expect.stringContaining("by its position")]),
    });
    expect((await verify(events, report)).verdict).toBe("verified");
  });
});

test("operations whose invocations were lost still follow their process's earlier ones", async () => {
  const events = story('0 txn [["append",0,1]]; gap; 1 ok-txn [["r",0,[1]]]; 1 ok-txn [["r",0,[]]]');
  const report = await check(events);
  expect([report.verdict, (await verify(events, report)).verdict]).toEqual(["invalid", "verified"]);
});
