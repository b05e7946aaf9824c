import { isUtf8 } from "node:buffer";
import fc from "fast-check";
import { expect, test } from "vitest";
import { AlibiError } from "../../histories/errors.ts";
import { jsonLines } from "../../histories/formats/json.ts";
import { HistoryReader } from "../../histories/io/reader.ts";
import { toJson } from "../../histories/json.ts";
import { GAP, historyOf } from "../../histories/objects.ts";
import { eventsOf, read, write } from "./reading.ts";

// Integers past 2^53 stay exact here and not in JSON.parse, and -0 is 0, so those have tests of their own.
const number = fc
  .oneof(fc.nat(), fc.maxSafeInteger(), fc.double({ min: -1e15, max: 1e15, noNaN: true }))
  .map((n) => n + 0);
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary" }),
  fc.constantFrom('a"', '\\"', "__proto__", "type", "\\"),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(number, text, fc.boolean(), fc.constant(null)),
    fc.array(tie("value"), { maxLength: 5 }),
    fc.dictionary(text, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
const event = fc
  .record(
    {
      type: fc.constantFrom("invoke", "ok", "fail", "info"),
      process: fc.oneof(fc.nat(), text),
      index: fc.integer(),
      time: fc.oneof(fc.maxSafeInteger(), text),
      f: text,
      key: value,
      value,
      "an extra field": value,
    },
    { requiredKeys: ["type"], noNullPrototype: true },
  )
  .chain((fields) => fc.shuffledSubarray(Object.entries(fields), { minLength: Object.keys(fields).length }))
  .map(Object.fromEntries);
const events = fc.array(event, { minLength: 1, maxLength: 5 });

/** JSON with random space between its tokens. */
function spaced(json, spaces) {
  let next = 0;
  return json.replace(/"(?:[^"\\]|\\.)*"|[[\]{},:]/g, (token) => token + spaces[next++ % spaces.length]);
}
const spaces = fc.array(fc.constantFrom("", "", " ", "\t", "\r\n", "  "), { minLength: 1, maxLength: 7 });

test("the scanner reads what JSON.parse does, in any field order, spacing and chunking", async () => {
  await fc.assert(
    fc.asyncProperty(
      events,
      spaces,
      fc.boolean(),
      fc.integer({ min: 1, max: 200 }),
      async (list, gaps, inArray, chunk) => {
        const lines = list.map((one) => spaced(JSON.stringify(one), gaps));
        const input = inArray ? `[${lines.join(",\n")}]` : lines.join("\n");
        expect(eventsOf(await read("jsonl", input, chunk))).toEqual(lines.map((line) => JSON.parse(line)));
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test("a line with one byte changed is accepted only if JSON.parse accepts it", async () => {
  const last = '\n{"type":"ok"}';
  await fc.assert(
    fc.asyncProperty(value, fc.nat(), fc.constantFrom("", ...'"\\,:[]{}0-.eE nx\t'), async (item, at, byte) => {
      const characters = [...JSON.stringify(item)];
      characters[at % characters.length] = byte;
      const line = `{"type":"ok","value":[${characters.join("")}]}`;
      const ours = await read("jsonl", line + last).catch((error) => error);
      try {
        JSON.parse(line);
      } catch {
        return void expect(ours).toBeInstanceOf(AlibiError);
      }
      expect(ours.length).toBe(2);
    }),
    { seed: 2, numRuns: 3000 },
  );
});

test("a field that comes where it did in the last event is read as if it had not", async () => {
  const digits = [
    "0",
    "7",
    "07",
    "-7",
    "7.5",
    "7e1",
    "9999999",
    "12345678",
    "2147483648",
    "1".repeat(19),
    "2".repeat(20),
  ];
  const words = [
    "ok",
    "OK",
    ":fail",
    "call",
    "",
    "7",
    "2026-01-01T00:00:00Z",
    "a\\n",
    "é",
    "x".repeat(15),
    "x".repeat(16),
  ];
  const spelling = fc.constantFrom(...digits, ...words.map((word) => `"${word}"`), "null", "[7]", "");
  const name = fc.constantFrom("index", "time", "process", "type", "f", "key", "value", "node", "Index", "F");
  const outcomeOf = (text) => read("jsonl", text).then(eventsOf, ({ code, line }) => ({ code, line }));
  const usual = { time: "5", type: '"ok"' };
  const field = fc.tuple(name, fc.oneof(fc.constant(undefined), spelling));
  await fc.assert(
    fc.asyncProperty(fc.array(field, { minLength: 1, maxLength: 4 }), async (fields) => {
      const lineOf = (pairs, comma) =>
        `{${pairs.map(([key, text]) => `"${key}":${text ?? usual[key] ?? 1}`).join(comma)}}\n`;
      const all = [...fields, ...(fields.some(([key]) => key === "type") ? [] : [["type"]]), ["last"]];
      const first = [...new Map(all.map(([key]) => [key.toLowerCase(), [key]])).values()];
      // A space before each comma keeps the scanner off its short way.
      const [tight, spaced] = [",", " ,"].map((comma) => lineOf(first, comma) + lineOf(all, comma).repeat(2));
      expect(await outcomeOf(tight)).toEqual(await outcomeOf(spaced));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test.each(["jsonl", "edn"])("%s reads escapes of any UTF-16 as JSON.parse does", async (format) => {
  const unit = fc.oneof(fc.nat(0xffff), fc.nat(0x7ff), fc.integer({ min: 0xd800, max: 0xdfff }));
  await fc.assert(
    fc.asyncProperty(fc.array(unit, { maxLength: 12 }), fc.string(), async (units, plain) => {
      const escapes = units.map((code) => `\\u${code.toString(16).padStart(4, "0")}`).join("");
      const literal = `${JSON.stringify(plain).slice(0, -1)}${escapes}"`;
      const line = format === "edn" ? `{:type :ok :value ${literal}}` : `{"type":"ok","value":${literal}}`;
      expect(eventsOf(await read(format, line))[0].value).toBe(JSON.parse(literal));
    }),
    { seed: 4, numRuns: 1000 },
  );
});

test("a string is taken exactly if it is UTF-8", async () => {
  const edges = [0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xdf, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5];
  await fc.assert(
    fc.asyncProperty(fc.nat(20), fc.array(fc.constantFrom(...edges), { maxLength: 4 }), async (before, bytes) => {
      const parts = [`{"type":"ok","value":"${"a".repeat(before)}`, bytes, '"}\n'];
      const ours = await read("jsonl", Buffer.concat(parts.map((part) => Buffer.from(part)))).catch((error) => error);
      expect(ours instanceof AlibiError).toBe(!isUtf8(Buffer.from(bytes)));
    }),
    { seed: 5, numRuns: 4000 },
  );
});

test.each(["jsonl", "edn", "msgpack"])("%s keeps every value while the scanner's memory grows", async (format) => {
  const many = Array.from({ length: 60_000 }, (_, i) => [`text ${i}`, i + 1e-7, { 1: NaN }]);
  const list = [{ type: "ok", value: many }, ...Array.from({ length: 50_000 }, () => ({ type: "ok" }))];
  const got = eventsOf(await read(format, await write(format, historyOf(list))));
  expect(toJson(got) === toJson(list)).toBe(true);
});

test.each(["jsonl", "json", "edn", "msgpack"])(
  "%s gives back what was written, however it is chunked",
  async (format) => {
    await fc.assert(
      fc.asyncProperty(events, fc.integer({ min: 1, max: 200 }), async (list, chunk) => {
        expect(eventsOf(await read(format, await write(format, historyOf(list)), chunk))).toEqual(list);
      }),
      { seed: 3, numRuns: 300 },
    );
  },
);

test.each(["jsonl", "json", "edn", "msgpack"])(
  "%s cut at any byte is its whole events, then a gap if torn",
  async (format) => {
    const list = [
      { index: 0, time: 12, process: "é", type: "invoke", f: "txn", value: [["r", 'a"\n', null], true, -1.5e-7] },
      { index: 1, process: 10, type: "ok", value: { k: [123456789012, false] } },
    ];
    const bytes = await write(format, historyOf(list));
    let gaps = 0;
    for (let length = 0; length <= bytes.length; length++) {
      const got = eventsOf(await read(format, bytes.subarray(0, length)));
      const torn = got.at(-1)?.f === "gap";
      expect(got).toEqual([...list.slice(0, got.length - Number(torn)), ...(torn ? [GAP] : [])]);
      gaps += Number(torn);
    }
    // All but the cuts that fall between events: before, between and after the two, with or without a line end.
    expect(bytes.length + 1 - gaps).toBe({ jsonl: 5, json: 3, edn: 5, msgpack: 3 }[format]);
  },
);

test.each(["jsonl", "edn", "msgpack"])("%s keeps large integers and times exact", async (format) => {
  const list = [
    { time: 1798214400000000001n, type: "ok", value: [2n ** 53n + 1n, -(2n ** 63n), 10n ** 30n, 2 ** 31, Infinity] },
  ];
  expect(eventsOf(await read(format, await write(format, historyOf(list))))).toEqual(list);
});

test("one number or string has one token, however it is spelt", async () => {
  const { tape, valueAt } = await read("jsonl", '{"type":"ok","value":[1,1.0,0,-0,3e9,3000000000,"é","\\u00e9","1"]}');
  const [one, oneAgain, zero, minusZero, large, largeAgain, plain, escaped, digit] = tape.subarray(valueAt[0] + 1);
  expect([oneAgain, minusZero, largeAgain, escaped]).toEqual([one, zero, large, plain]);
  expect(digit).not.toBe(one);
});

test("lone surrogates stay distinct", async () => {
  const line = '{"type":"ok","value":["\\ud800","\\ud801"]}';
  expect(eventsOf(await read("jsonl", line))).toEqual([JSON.parse(line)]);
});

test.each([0.9, 1, 1.1, 2.5, 3, 5])("a chunk of whole lines of %s MiB each is added whole", (mebibytes) => {
  const line = `{"process":0,"type":"invoke","f":"write","value":"${"a".repeat(mebibytes * 2 ** 20)}"}\n`;
  const reader = new HistoryReader(jsonLines);
  for (const lines of [1, 2]) reader.push(Buffer.from(line.repeat(lines)));
  expect([reader.out.length, reader.settled]).toEqual([3, true]);
});
