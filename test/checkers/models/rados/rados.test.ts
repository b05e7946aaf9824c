import { describe, expect, test } from "vitest";
import { checkHistory } from "../../../../checkers/check.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { checkFile } from "../../../../src/index.ts";

/** One operation after another. A row is the steps with their results, or the fields of a completion. */
function eventsOf(rows) {
  return rows.flatMap((row, process) => {
    const { f = "op", value, snap, snapc, error, ...rest } = Array.isArray(row) ? { value: row } : row;
    const call = { process, f, ...(f === "op" && { key: "obj" }), snap, snapc };
    const asked = f === "op" ? value.map((step) => (step.length === 3 ? [step[0], step[1], null] : step)) : value;
    return [
      { ...call, type: "invoke", value: asked },
      { ...call, type: error ? "fail" : "ok", value, error, ...rest },
    ];
  });
}

const checkEvents = (events) => checkHistory(historyOf(events), { model: "rados" });
const check = (...rows) => checkEvents(eventsOf(rows));
const fails = (error, ...value) => ({ error, value });
const timesOut = (...value) => ({ type: "info", value });
const versioned = (version, ...value) => ({ version, value });
const snapshot = (name) => ({ f: "snap-create", value: name });
const within = (snapc, ...value) => ({ snapc, value });
const inTurn = (sent, acked, client = "a") => ({ pipeline: { client, sent, acked }, value: [["append", "x"]] });
const copy = [
  ["copy-from", { from: "src", version: 3, data: "d", xattrs: {}, omap: { z: "9" }, header: "h" }],
  ["create"],
];
const set = (entries) => ["omap-set", entries];
const lists = (entries, paging = {}, more = false) => ["omap-get", paging, { entries: Object.entries(entries), more }];
const reads = (text, range = {}) => ["read", range, text];
const keysUpTo = (count) => Array.from({ length: count }, (_, i) => `k${10_000 + i}`);
const many = set(Object.fromEntries(keysUpTo(1100).map((key) => [key, ""])));

describe("each rule allows one answer and refuses its twin", () => {
  const abc = [set({ a: "1", b: "2", c: "3" })];
  const digits = [["write-full", "0123456789"]];
  const cmp = (op, value) => ["cmpxattr", { name: "x", op, value }];
  test.each([
    ["a missing object gives ENOENT", [], fails("ENOENT", ["stat", {}, null]), [["stat", {}, { size: 0 }]]],
    ["truncate does not create", [[["truncate", 3]]], fails("ENOENT", ["assert-exists"]), [["assert-exists"]]],
    [
      "a failed step undoes the rest",
      [abc, fails("EEXIST", ["omap-clear"], ["create", { exclusive: true }])],
      [lists({ a: "1", b: "2", c: "3" })],
      [lists({})],
    ],
    [
      "the first error wins",
      [abc],
      fails("ECANCELED", cmp("eq", "?"), ["create", { exclusive: true }]),
      fails("EEXIST", cmp("eq", "?"), ["create", { exclusive: true }]),
    ],
    ["cmpxattr puts the given value first", [[["setxattr", { x: "m" }]]], [cmp("gt", "z")], [cmp("gt", "a")]],
    [
      "a guard sees the old value",
      [[["setxattr", { x: "m" }]]],
      [["setxattr", { x: "n" }], cmp("eq", "m")],
      [["setxattr", { x: "n" }], cmp("eq", "n")],
    ],
    [
      "keys sort by their bytes",
      [[set({ "😀": "", "～": "" })]],
      [lists({ "～": "", "😀": "" })],
      [lists({ "😀": "", "～": "" })],
    ],
    [
      "more is exact",
      [abc],
      [lists({ b: "2" }, { after: "a", max: 1 }, true)],
      [lists({ b: "2" }, { after: "a", max: 1 })],
    ],
    ["the empty key is never listed", [[set({ "": "1" })]], [lists({})], [lists({ "": "1" })]],
    [
      "a page may end at the cap, and not before",
      [[many]],
      [["omap-get-keys", {}, { keys: keysUpTo(1024), more: true }]],
      [["omap-get-keys", {}, { keys: keysUpTo(1023), more: true }]],
    ],
    [
      "omap-clear drops the header",
      [[["omap-set-header", "h"]], [["omap-clear"]]],
      [["omap-get-header", {}, ""]],
      [["omap-get-header", {}, "h"]],
    ],
    [
      "zero truncates at the end",
      [digits, [["zero", { off: 8, len: 2 }]]],
      [reads("01234567")],
      [reads("01234567\0\0")],
    ],
    ["offsets count bytes", [[["write-full", "éa"]]], [reads("a", { off: 2 })], [reads("", { off: 2 })]],
    [
      "a cut character reads as U+FFFD",
      [[["write-full", "éa"]]],
      [reads("\ufffda", { off: 1 })],
      [reads("\ufffdb", { off: 1 })],
    ],
    [
      "a huge hole is zeros",
      [[["write", { off: 2 ** 45, data: "x" }]]],
      [reads("\0x", { off: 2 ** 45 - 1, len: 2n ** 64n - 1n })],
      [reads("")],
    ],
    [
      "a huge object has its size",
      [digits, [["truncate", 2 ** 50]], [["append", "!"]]],
      [["stat", {}, { size: 2 ** 50 + 1 }]],
      [["stat", {}, { size: 2 ** 50 }]],
    ],
    [
      "a read in a write sees old data and the new size",
      [digits],
      [["append", "!"], ["stat", {}, { size: 11 }], lists({})],
      [
        ["append", "!"],
        ["stat", {}, { size: 10 }],
      ],
    ],
    [
      "a read in a write may return nothing",
      [abc],
      [set({ a: "9" }), ["omap-get", {}, null]],
      [set({ a: "9" }), ["omap-get-by-keys", ["a"], { a: "9" }]],
    ],
    [
      "each acknowledged write raises the version, though it reports none",
      [[["create"]], [set({ a: "1" })]],
      versioned(2, reads("")),
      versioned(1, reads("")),
    ],
    [
      "versions rise across a removal",
      [versioned(5, ["create"]), versioned(7, ["remove"])],
      versioned(9, ["create"]),
      versioned(7, ["create"]),
    ],
    [
      "a timed-out write raises the version",
      [versioned(5, ["create"]), timesOut(set({ a: "1" }))],
      versioned(6, lists({ a: "1" })),
      versioned(5, lists({ a: "1" })),
    ],
    ["a timed-out write applies once", [timesOut(["append", "x"])], [reads("x")], [reads("xx")]],
    [
      "a snapshot is frozen",
      [abc, snapshot("s"), [["remove"]]],
      { snap: "s", value: [lists({ a: "1", b: "2", c: "3" })] },
      { snap: "s", ...fails("ENOENT", lists({})) },
    ],
    [
      "a rollback revives",
      [digits, snapshot("s"), [["remove"]], [["rollback", "s"]]],
      [reads("0123456789")],
      fails("ENOENT", reads(null)),
    ],
    [
      "a self-managed snapshot follows the object until a write names it",
      [digits, [["write-full", "new"]]],
      { snap: 4, value: [reads("new")] },
      { snap: 4, value: [reads("0123456789")] },
    ],
    [
      "the first write to name it freezes it, also against writes with an older context",
      [digits, within([4], ["write-full", "new"]), [["write-full", "late"]]],
      { snap: 4, value: [reads("0123456789")] },
      { snap: 4, value: [reads("late")] },
    ],
    [
      "a write that changes nothing freezes nothing",
      [digits, within([4], ["zero", { off: 20, len: 1 }]), [["write-full", "late"]]],
      { snap: 4, value: [reads("late")] },
      { snap: 4, value: [reads("0123456789")] },
    ],
    [
      "an object that left no clone forgets its snapshots",
      [within([4], ["write-full", "first"]), within([4], ["remove"]), [["write-full", "late"]]],
      { snap: 4, value: [reads("late")] },
      { snap: 4, value: [reads("first")] },
    ],
    [
      "a rollback to before the object removes it",
      [within([4], ["write-full", "new"]), within([4], ["rollback", 4])],
      fails("ENOENT", reads(null)),
      [reads("new")],
    ],
    [
      "a copy replaces every part",
      [abc, copy],
      [lists({ z: "9" }), ["omap-get-header", {}, "h"], reads("d")],
      [lists({ a: "1", b: "2", c: "3", z: "9" })],
    ],
    ["a copy may fail for its source's sake", [abc], fails("ERANGE", ...copy), fails("EEXIST", ...copy)],
    ["a pipeline is applied in order", [inTurn(2, 1)], inTurn(1, 2, "b"), inTurn(1, 2)],
    ["a pipeline is acknowledged in order", [inTurn(1, 2)], inTurn(2, 3), inTurn(2, 1)],
    ["a snapshot's name is taken", [snapshot("s")], { ...snapshot("s"), error: "EEXIST" }, snapshot("s")],
    [
      "a range misses only new keys",
      [abc, [set({ b: "9", bb: "9" }), ["omap-rm-range", { from: "b", to: "c" }]]],
      [lists({ a: "1", bb: "9", c: "3" })],
      [lists({ a: "1", b: "9", c: "3" })],
    ],
    [
      "a range may also remove them",
      [abc, [set({ bb: "9" }), ["omap-rm-range", { from: "b", to: "c" }]]],
      [lists({ a: "1", c: "3" })],
      [lists({ a: "1" })],
    ],
    [
      "cmpxattr may pass on a tombstone",
      [abc, snapshot("s"), [["remove"]]],
      [cmp("eq", ""), ["create"]],
      [["assert-exists"], ["create"]],
    ],
  ])("%s", async (_rule, before, legal, illegal) => {
    expect((await check(...before, legal)).anomalies).toEqual([]);
    expect((await check(...before, illegal)).anomalies[0]?.at).toBe(2 * before.length + 1);
  });
});

describe("the diff", () => {
  const told = async (...rows) => (await check(...rows)).anomalies[0];

  test("names the keys that came back, and the removal", async () => {
    const { model, anomalies } = await checkFile("histories/samples/rados-removed-keys-return.jsonl");
    expect(model).toBe("rados");
    expect(anomalies[0].explanation).toMatchInlineSnapshot(`
      "The read of object "bucket-index" at event 11 returned 20 omap keys where there should have been 16.

      Against the closest state that was possible:
        extra    omap key "key03" = "v3" (written at event 1), but event 5 removed it
        extra    omap key "key07" = "v7" (written at event 1), but event 5 removed it
        extra    omap key "key11" = "v11" (written at event 1), but event 5 removed it
        extra    omap key "key18" = "v18" (written at event 1), but event 5 removed it

      The answer is out of date: this was the state as of event 1, until event 5 changed it.
      Event 7 still read this correctly.

      These operations have no legal order, whichever others took effect:
        event 1 by process 0, ok, version 1: omap-set {"key00":"v0","key01":"v1","key02": … :"v17","key18":"v18","key19":"v19"}
        event 5 by process 0, ok, version 2: omap-rm ["key03","key07","key11","key18"]
        event 7 by process 2, ok, version 2: omap-get
        event 11 by process 2, ok, version 2: omap-get"
    `);
  });

  test("has extra, missing and stale keys as data", async () => {
    const { witness, ops } = await told(
      [set({ a: "1", b: "1" })],
      [["omap-rm", ["a"]]],
      [set({ b: "2" })],
      [set({ c: "3" })],
      [lists({ b: "2", c: "3" })],
      [lists({ a: "1", b: "1" })],
    );
    expect(witness.detail.differences).toMatchObject([
      {
        kind: "extra",
        part: "omap",
        key: "a",
        observed: "1",
        expected: null,
        source: 1,
        contradicts: 3,
        confirmedBy: 9,
      },
      { kind: "stale", part: "omap", key: "b", observed: "1", expected: "2", source: 1, contradicts: 5 },
      { kind: "missing", part: "omap", key: "c", observed: null, expected: "3", contradicts: 7 },
    ]);
    expect(witness.detail.stateAsOf).toEqual({ from: 1, until: 3 });
    expect(ops).toEqual([1, 3, 5, 7, 9, 11]);
  });

  test.each([
    [
      [[["write-full", "aaaabbbbcccc"]], [["write", { off: 4, data: "XXXX" }]], [reads("aaaabbbbcccc")]],
      /stale +bytes 4 to 7 = "bbbb" \(written at event 1\), but event 3 made it "XXXX".*this was the state as of event 1/s,
    ],
    [
      [[["setxattr", { x: "1" }]], fails("ENODATA", ["getxattr", "x", null])],
      /failed with ENODATA, but should have succeeded.*missing +xattr "x", but event 1 set it to "1"/s,
    ],
    [
      [[["create"]], [["remove"]], [["stat", {}, { size: 0 }]]],
      /extra +object \(created at event 1\), but event 3 removed it/,
    ],
    [
      [[set({ a: "1" })], [["omap-cmp", { key: "a", op: "eq", value: "2" }]]],
      /step 1 tests omap key "a", but event 1 set it to "1"/,
    ],
    [
      [[set({ a: "1" })], timesOut(["omap-rm", ["a"]]), [lists({})], [lists({ a: "1" })]],
      /event 2 removed it \(it had no answer; event 5 agrees\)/,
    ],
    [[[["create"]], fails("EIO", set({ a: "1" })), [lists({ a: "1" })]], /from event 3, which failed/],
    [[[["create"]], [lists({ a: "1" })]], /which no one had written there/],
    [
      [
        [
          ["omap-set", { a: "1" }],
          ["omap-rm", ["a"]],
        ],
        [lists({ a: "1" })],
      ],
      /"a" = "1" \(written at event 1\), but a later step of that operation removed it/,
    ],
    [
      [
        [
          ["omap-set", { a: "1" }],
          ["omap-set", { a: "2" }],
        ],
        [lists({ a: "1" })],
      ],
      /"a" = "1" \(written at event 1\), but a later step of that operation set it to "2"/,
    ],
    [[[set({ a: "1", b: "2" })], [lists({ b: "2", a: "1" })]], /order of their bytes/],
    [
      [[["append", "a"]], snapshot("s"), [["append", "b"]], { snap: "s", value: [reads("ab")] }],
      /rados_wait_for_latest_osdmap/,
    ],
    [[[many], [lists({})]], /returned 0 omap keys where there should have been 1100.*and 1088 more/s],
  ])("says why: %#", async (rows, words) => {
    expect((await told(...rows)).explanation).toMatch(words);
  });

  test("leaves out what a write in flight accounts for", async () => {
    const doubts = Array.from({ length: 40 }, (_, i) => timesOut(set({ [`t${i}`]: "1" })));
    const seen = Object.fromEntries(["a", ...doubts.map((_, i) => `t${i}`)].sort().map((key) => [key, "1"]));
    const { witness } = await told([set({ a: "1" })], [["omap-rm", ["a"]]], ...doubts, [lists(seen)]);
    expect(witness.detail.differences).toMatchObject([{ key: "a", contradicts: 3 }]);
  });

  test("is found among many timed-out writes, which no search could try in every order", async () => {
    const doubts = Array.from({ length: 60 }, (_, i) => timesOut(set({ [`t${i}`]: "1" })));
    const { at, witness } = await told([set({ a: "1" })], ...doubts, [["omap-rm", ["a"]]], [lists({ a: "1" })]);
    expect(at).toBe(125);
    expect(witness.detail.differences).toMatchObject([{ key: "a", contradicts: 123 }]);
  });
});

describe("among many timed-out writes, a violation is proved", () => {
  const doubts = Array.from({ length: 40 }, (_, i) => timesOut(set({ a: `t${i}`, [`t${i}`]: "1" })));
  const firstBad = async (events) => (await checkHistory(historyOf(events), { maxSteps: 200_000 })).anomalies[0]?.at;

  test("by a guard alone", async () => {
    const guard = ["omap-cmp", { key: "a", op: "eq", value: "1" }];
    expect(await firstBad(eventsOf([[set({ a: "1" })], ...doubts, [set({ a: "2" })], [guard]]))).toBe(85);
  });

  test("by the version of a read that overlaps the removal", async () => {
    const rows = [versioned(1, set({ a: "1" })), versioned(50, ["omap-rm", ["a"]]), versioned(50, lists({ a: "1" }))];
    const events = eventsOf([...doubts, ...rows]);
    events.splice(-4, 0, ...events.splice(-2, 1));
    expect(await firstBad(events)).toBe(85);
  });
});

describe("an error that the model cannot judge", () => {
  test.each(["EIO", "EOPNOTSUPP", "ERANGE", -2])("%s is no alarm, and gets a warning", async (error) => {
    const { verdict, warnings, coverage } = await check([["create"]], fails(error, reads(null)), [reads("")]);
    expect([verdict, coverage.unjudgedErrors]).toEqual(["valid", 1]);
    expect(warnings).toEqual([expect.stringContaining(`"${error}" (first at event 3)`)]);
  });

  test("tests nothing, unlike one that it can", async () => {
    expect((await check(fails("EIO", reads(null)))).verdict).toBe("unknown");
    expect((await check(fails("-enoent", reads(null)))).verdict).toBe("valid");
  });

  test("gets advice if it is a timeout", async () => {
    expect((await check([["create"]], fails("ETIMEDOUT", ["remove"]))).warnings[0]).toMatch(/record it as info/);
  });
});

describe("bad input", () => {
  test.each([
    [[], /at least one step/],
    [["create"], /a step must be/],
    [[["omap-put", {}]], /no step "omap-put"/],
    [[set({ a: 1 })], /omap-set: a value must be a string, not 1/],
    [[set({ a: "\ud800" })], /UTF-8/],
    [[["write", { offset: 1, data: "" }]], /no field "offset"; its fields are off, data/],
    [[["write", { data: "" }]], /off must be a whole number, and is missing/],
    [[copy[0]], /copy-from and then \["create"\]/],
    [[["rollback", 4], ["create"]], /only step/],
    [[["rollback", 0]], /a snapshot id from 1/],
    [[["truncate", -1]], /whole number/],
    [[["zero", { off: 0.5, len: 1 }]], /whole number/],
    [[["cmpxattr", { name: "x", op: "=", value: "" }]], /one of eq/],
  ])("a malformed invocation: %j", async (value, message) => {
    for (const type of ["ok", "fail", "info"]) {
      const events = ["invoke", type].map((each) => ({ type: each, process: 0, f: "op", key: "obj", value }));
      await expect(checkEvents(events)).rejects.toMatchObject({
        code: "bad-operation",
        line: 1,
        message: expect.stringMatching(message),
      });
    }
  });

  test.each([
    [{ value: [["stat", {}, { size: 0 }]] }, "mismatched-completion"],
    [{ value: null }, "mismatched-completion"],
    [{ value: [["stat", {}, { size: 0 }], reads(""), reads("")] }, "mismatched-completion"],
    [{ value: [["stat", {}, { size: 0 }], reads("", { off: 1 })] }, "mismatched-completion"],
    [{ snap: "s" }, "mismatched-completion"],
    [{ value: [["stat", {}, { size: 0 }], reads(null)] }, "bad-operation"],
    [{ value: [["stat", {}, {}], reads("")] }, "bad-operation"],
    [{ version: "7" }, "bad-operation"],
  ])("an ok that does not fit: %j", async (fields, code) => {
    const [invoke, ok] = eventsOf([[["stat", {}, { size: 0 }], reads("")]]);
    await expect(checkEvents([invoke, { ...ok, ...fields }])).rejects.toMatchObject({ code, line: 2 });
  });

  test("a size past the limit is refused only if it was acknowledged", async () => {
    const step = ["truncate", 2n ** 63n];
    await expect(check([step])).rejects.toMatchObject({ code: "limit", line: 2 });
    expect((await check([["create"]], fails("EFBIG", step), [reads("")])).verdict).toBe("valid");
  });
});
