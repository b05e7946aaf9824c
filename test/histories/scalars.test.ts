import fc from "fast-check";
import { expect, test } from "vitest";
import { AtomTable } from "../../histories/atoms.ts";
import { historyOf } from "../../histories/objects.ts";
import { parseTime } from "../../histories/time.ts";
import { eventsOf, read, write } from "./reading.ts";

const digits = (minLength, maxLength) => fc.string({ unit: fc.constantFrom(..."0001459"), minLength, maxLength });

test("a number has the token of its value, however it is spelt", async () => {
  const whole = digits(1, 13).map((text) => String(Number(text)));
  const fraction = fc.oneof(
    digits(1, 17),
    digits(1, 3).map((text) => `00000${text}`),
  );
  const parts = fc.tuple(fc.constantFrom("", "-"), fc.oneof(whole, fc.constant("0")), fc.option(fraction));
  const words = fc
    .sample(parts, { seed: 1, numRuns: 5000 })
    .map(([sign, a, b]) => `${sign}${a}${b ? `.${b}` : ""}`)
    .filter((word) => word.replace(/^[-0.]+|\./g, "").length <= 15);
  const { tape, valueAt, atoms } = await read("jsonl", `{"type":"ok","value":[${words}]}`);
  const table = new AtomTable();
  table.adopt(atoms);
  expect([...tape.subarray(valueAt[0] + 1).subarray(0, words.length)]).toEqual(
    words.map((word) => table.number(+word)),
  );
});

test.each(["jsonl", "edn", "msgpack"])("%s reads a run of integers whatever ends it", async (format) => {
  const integer = fc.oneof(fc.nat(70), fc.nat(), digits(1, 12).map(Number));
  const item = fc.oneof({ weight: 20, arbitrary: integer }, fc.constantFrom(-1, 0.5, null, "1", [], [7]));
  const lists = fc.sample(
    fc.oneof(...[item, fc.nat(63)].map((each) => fc.array(each, { maxLength: 70, size: "max" }))),
    { seed: 1, numRuns: 500 },
  );
  const events = lists.map((value) => ({ type: "ok", value }));
  for (const chunkBytes of [Infinity, 37])
    expect(eventsOf(await read(format, await write(format, historyOf(events)), chunkBytes))).toEqual(events);
});

test.each(["[1,2,]", "[1,,2]", "[1,02,3]", "[1,2 3]"])("%s is no JSON", async (value) => {
  await expect(read("jsonl", `{"type":"ok","value":${value}}\n`)).rejects.toMatchObject({ line: 1 });
});

test("strings have one token exactly when they are equal", () => {
  const texts = fc.sample(fc.string({ unit: fc.constantFrom(..."ab\0é"), maxLength: 9 }), { seed: 1, numRuns: 5000 });
  const table = new AtomTable();
  const tokens = texts.map((text) => table.string(text));
  expect(tokens.map((token) => tokens.indexOf(token))).toEqual(texts.map((text) => texts.indexOf(text)));
});

test("a time is read alike whatever time came before it", () => {
  const parts = fc.tuple(
    fc.constantFrom("2025-01-31T23:59:", "2025-01-31T23:59:", "2025-01-31T24:00:"),
    fc.constantFrom("00", "00", "07", "59", "60", "5", "x1"),
    fc.constantFrom("", ".", ".5", ",5", ".000001", ".1234567891"),
    fc.constantFrom("Z", "Z", "Z", "", "+01:00", "+02:00", "?"),
  );
  const dates = fc.sample(parts, { seed: 1, numRuns: 5000 }).map((each) => each.join(""));
  const times = [...dates, 0, 999_999_999, 1e9, 2 ** 53 - 1, 2n ** 53n + 1n, -1, 1.5];
  const { seconds, nanos } = historyOf(times.map((time) => ({ type: "ok", time })));
  expect(times.map((_, i) => (nanos[i] < 0 ? undefined : { seconds: seconds[i], nanos: nanos[i] }))).toEqual(
    times.map(parseTime),
  );
});
