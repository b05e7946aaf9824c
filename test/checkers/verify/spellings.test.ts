/** Values that differ in a history, and that a report's JSON spells alike or only with care. */

import { describe, expect, test } from "vitest";
import { parseExactJson } from "../../../histories/exact-json.ts";
import { toJson } from "../../../histories/json.ts";
import { check, shrink, verify } from "../../../src/index.ts";
import { certified, expectRefused, verified } from "./harness.ts";

const serial = (ops) =>
  ops.flatMap(([f, value, key]) => [
    { process: 0, type: "invoke", f, key, value: /read|drain|generate/.test(f) ? null : value },
    { process: 0, type: "ok", f, key, value },
  ]);
const ops = (f, ...values) => values.map((value) => [f, value]);
const write = (value, key) => ["write", value, key];
const read = (value, key) => ["read", value, key];
const append = (key, ...values) => values.map((value) => ["append", key, value]);
const saw = (key, value) => ["r", key, value];
const balances = (...entries) => read(new Map(entries));

const TWINS = [
  ["NaN and its name", Number.NaN, "NaN"],
  ["the same in lists", [Number.NaN], ["NaN"]],
  ["map keys 1 and '1'", new Map([[1, 0]]), { 1: 0 }],
  ["a list as a map key and its text", new Map([[[1], 0]]), { "[1]": 0 }],
  ["infinity and its name", Infinity, "Infinity"],
  ["the infinities", Infinity, -Infinity],
  ["neighbours past 2^53", 2n ** 53n, 2n ** 53n + 1n],
  ["a double and an integer past it", 1e21, 10n ** 400n],
  ["lone surrogates", "\ud800", "\ud801"],
];

describe.each(
  TWINS.flatMap(([name, a, b]) => [
    [name, a, b],
    [`${name}, swapped`, b, a],
  ]),
)("%s", (_name, a, b) => {
  test.each([
    ["set", "lost-element", [...ops("add", a, b), read([a])]],
    ["set", "unexpected-element", [["add", a], read([a, b])]],
    ["set-full", "duplicate-element", [...ops("add", a, b), read([a, b, b])]],
    ["total-queue", "lost-element", [...ops("enqueue", a, b), ["drain", [a]]]],
    ["unique-ids", "duplicate-id", ops("generate", a, b, b)],
    ["long-fork", "long-fork", ops("read", [saw(a, 1), saw(b, null)], [saw(b, 1), saw(a, null)])],
    ["bank", "wrong-total", [balances([a, 1], [b, 1]), balances([a, 2], [b, 1])]],
    ["bank", "negative-value", [balances([a, 1], [b, 1]), balances([a, -1], [b, 3])]],
    ["register", "nonlinearizable", [write(1, a), write(1, b), read(1, a), read(2, b)]],
    ["register", "nonlinearizable", [write(a), write(b), read(a)]],
    ["list-append", "garbage-read", ops("txn", append("x", a), [saw("x", [a, b])])],
    ["list-append", "G1b", ops("txn", append("x", a, b, 3), [saw("x", [a, b])])],
    ["list-append", "incompatible-order", ops("txn", append("x", a, b), [saw("x", [b, a])])],
    ["list-append", "G-single-item", ops("txn", [...append(a, 1), ...append(b, 1)], [saw(a, [1]), saw(b, [])])],
  ])("%s: %s is verified", async (model, type, history) => {
    expect((await verified(serial(history), { model })).anomalyTypes).toContain(type);
  });

  test("each has its own order in a certificate", async () => {
    const events = serial([write(1, a), write(2, b), read(2, b)]);
    const file = await certified(events, { model: "register" }, await verified(events, { model: "register" }));
    expect((await verify(events, parseExactJson(toJson(file)))).verdict).toBe("verified");
  });

  test.each([
    ["unique-ids", ops("generate", a, a), ops("generate", a, b)],
    ["set-full", [["add", a], read([a, a])], [["add", a], read([a, b])]],
    ["set", [["add", a], read([])], [["add", a], read([b, a])]],
  ])("%s: one does not stand in for the other", async (model, broken, twin) => {
    await expectRefused(serial(twin), await verified(serial(broken), { model }));
  });
});

test("a big integer at the deepest level of a value comes back from a report", async () => {
  const deep = Array.from({ length: 127 }).reduce((inner) => [inner], 2n ** 64n + 1n);
  expect((await verified(serial([["add", deep], read([])]), { model: "set" })).verdict).toBe("invalid");
});

test("a total may have more digits than any number of a history", async () => {
  const most = 10n ** 100_000n - 1n;
  const report = await verified(serial([read([0, 0]), read([most, most])]), { model: "bank" });
  expect(report.anomalies[0].witness.total === 2n * most).toBe(true);
});

test("a witness with too many readings is unknown", async () => {
  const keys = Array.from({ length: 257 }, (_, n) =>
    [...n.toString(2).padStart(9, "0")].map((bit) => TWINS[0][1 + +bit]),
  );
  const events = (last) => serial([...keys.slice(0, last).map((key) => write(1, key)), read(2, keys[last])]);
  await verified(events(255), { model: "register" });
  const report = await check(events(256), { model: "register" });
  expect(await verify(events(256), report)).toMatchObject({
    verdict: "unknown",
    reason: expect.stringMatching(/256 ways/),
  });
});

test("big integers are read exactly, and text that resembles them is left alone", () => {
  const data = {
    '9007199254740993"\\': ['\\"1e999', 2n ** 60n, -(2n ** 61n) - 1n, Infinity, 0.5, "\\"],
    7: 10n ** 400n,
  };
  expect(parseExactJson(toJson(data))).toEqual(data);
  expect(parseExactJson("[1e21, 9007199254740993.0, 1E-400]")).toEqual([10n ** 21n, 2n ** 53n, 0]);
  expect(typeof parseExactJson("9".repeat(200_000))).toBe("bigint");
  expect(() => parseExactJson("9".repeat(200_001))).toThrow("200000 characters");
});

test("shrinking tells NaN from its name, and says where it cannot tell map keys apart", async () => {
  const lost = ([, a, b]) => shrink(serial([...ops("add", a, b), read([b])]), { model: "set" });
  expect((await lost(TWINS[0])).events.map(({ value }) => value)).toEqual([Number.NaN, Number.NaN, null, []]);
  await expect(lost(TWINS[2])).rejects.toMatchObject({ code: "nothing-to-shrink" });
});

test("a lost NaN was last seen in the last read that held it", async () => {
  const events = serial([["add", Number.NaN], read([Number.NaN]), read([])]);
  expect((await check(events, { model: "set" })).anomalies[0].context.window).toEqual({ from: 3, to: 5 });
});
