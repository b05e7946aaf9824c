/** Values that differ stay different, in every reader and through every writer. */

import fc from "fast-check";
import { Packr, pack } from "msgpackr";
import { expect, test } from "vitest";
import { FORMATS } from "../../histories/formats/formats.ts";
import { readBatches } from "../../histories/io/reader.ts";
import { historyOf } from "../../histories/objects.ts";
import { canonicalText, itemsAt } from "../../histories/values.ts";
import { eventsOf, read, write } from "./reading.ts";

const textsOf = ({ tape, atoms, valueAt }) => itemsAt(tape, valueAt[0]).map((at) => canonicalText(tape, atoms, at));
const edn = (a, b) => read("edn", `{:type :ok :value [${a} ${b}]}`);

test.each([
  ["0.10000000000000000001M", "0.10000000000000000002M"],
  ["0.10000000000000001M", "0.1M"],
  ["9007199254740993.0M", "9007199254740992.0M"],
  ["1e400M", "1e401M"],
  ["1e400", "2e999"],
  ["1e-400", "0"],
  ["9007199254740993.0", "9007199254740992"],
  ["1e-400M", "0"],
  ["0.10000000000000000001", "0.1"],
  ["1/3", "0.3333333333333333"],
  ["1/3", '"1/3"'],
  ["100000000000000000001/3", "100000000000000000003/3"],
  ["#:a{:x 1}", "#:b{:x 1}"],
  ["#:a{:x 1}", "{:x 1}"],
  ["##NaN", '"NaN"'],
  ["##NaN", '{"#number" "NaN"}'],
  ["{1 :a}", '{"1" :a}'],
  ["{[1 2] {nil 1}}", '{"[1,2]" {"null" 1}}'],
  ["{1 2}", '{"#map" [[1 2]]}'],
])("%s is not %s, in EDN or once converted", async (a, b) => {
  const history = await edn(a, b);
  const texts = textsOf(history);
  expect(texts[0]).not.toBe(texts[1]);
  for (const format of ["jsonl", "json", "edn", "msgpack"]) {
    expect(textsOf(await read(format, await write(format, history))), format).toEqual(texts);
  }
});

test.each([
  ["1.50M", "1.5"],
  ["2.0M", "2"],
  ["9007199254740993.0", "9007199254740993"],
  ["1.0E23", "1e23"],
  ["1e999", "##Inf"],
  ["-0.00M", "0"],
  ["12e20M", "1200000000000000000000N"],
  ["0.100000000000000000010M", "1.0000000000000000001e-1M"],
  ["0.10000000000000001", "0.1"],
  ["0.10000000000000000555", "0.1"],
  ["-2/6", "-1/3"],
  ["6/3", "2"],
  ["1/8", "0.125"],
  ['#:a{:x 1 :b/y 2 :_/z 3 "s" 4 5 6 w {:v 7}}', '{:a/x 1 :b/y 2 :z 3 "s" 4 5 6 a/w {:v 7}}'],
])("%s is %s", async (a, b) => {
  const [first, second] = textsOf(await edn(a, b));
  expect(first).toBe(second);
});

test("the library reads JSON's own spellings, and refuses an object that shows no content", async () => {
  const history = await edn("##NaN", "{1 {nil 2}}");
  expect(textsOf(historyOf([JSON.parse(await write("jsonl", history))]))).toEqual(textsOf(history));
  expect(() => historyOf([{ type: "ok", value: new (class Opaque {})() }])).toThrow("cannot be stored");
});

test("a map with one key twice is not merged on its way to MessagePack", async () => {
  await expect(write("msgpack", await edn("{:a 1 :a 2}", "1"))).rejects.toMatchObject({ code: "unwritable" });
});

test("a coloured operation in a text log is refused, not passed over", async () => {
  const log = "1 :invoke :read nil\n\u001b[31m1 :ok :read 7\u001b[0m\n";
  await expect(read("log", log)).rejects.toMatchObject({ code: "syntax", line: 2 });
});

test("a ratio with no value is refused", async () => {
  await expect(edn("1/0", "1")).rejects.toMatchObject({ code: "syntax" });
});

test("JSON keeps a decimal that no double prints as", async () => {
  const [event] = eventsOf(await read("jsonl", '{"type":"ok","value":[0.10000000000000000001,0.10000000000000001]}'));
  expect(event.value).toEqual([{ "#number": "0.10000000000000000001" }, 0.1]);
});

const packed = (...value: number[]) =>
  Buffer.concat([pack({ type: "ok", value: null }).subarray(0, -1), Buffer.from(value)]);

test.each([
  ["extension 0 with data", [0xd4, 0, 7]],
  ["a longer one", [0xd5, 0, 0, 0]],
  ["an extension of the user's", [0xd4, 5, 0]],
  ["a timestamp of no length that there is", [0xd5, 0xff, 0, 0]],
])("MessagePack's %s is refused", async (_name, value) => {
  await expect(read("msgpack", packed(...value))).rejects.toMatchObject({
    code: "syntax",
    message: expect.stringMatching(/extension type/),
  });
});

test("a MessagePack timestamp keeps its nanoseconds", async () => {
  const dates = [
    [0, 0, 0, 4],
    [0, 0x3d, 9, 0],
  ].map((high) => packed(0xd7, 0xff, ...high, 0, 0, 0, 1));
  expect(eventsOf(await read("msgpack", Buffer.concat(dates))).map(({ value }) => value)).toEqual([
    "1970-01-01T00:00:01.000000001Z",
    "1970-01-01T00:00:01.001Z",
  ]);
});

test.each([{ sequential: true }, { useRecords: false }])(
  "msgpackr's output with %o is read, however it is cut",
  async (settings) => {
    const names = fc.constantFrom(..."abcdefgh");
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(
          fc.integer({ min: -200, max: 200 }),
          fc.maxSafeInteger(),
          fc.string({ unit: "grapheme" }),
          fc.boolean(),
        ),
        fc.constantFrom(null, 1.5, 2n ** 63n, -(2n ** 63n), -(2n ** 70n)),
        fc.array(tie("value")),
        fc.dictionary(names, tie("value"), { noNullPrototype: true }),
      ),
    }));
    const events = fc.sample(value, { seed: 3, numRuns: 600 }).map((value, time) => ({ time, type: "ok", value }));
    const packer = new Packr({ ...settings, useBigIntExtension: true });
    const bytes = Buffer.concat(events.map((event) => Buffer.from(packer.pack({ ...event, error: undefined }))));
    for (const size of [7, 1000]) {
      expect(eventsOf(await read("msgpack", bytes, size))).toEqual(events);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
        bytes.subarray(i * size, (i + 1) * size),
      );
      const streamed = [];
      for await (const batch of readBatches(await FORMATS.msgpack.load(), chunks)) streamed.push(...eventsOf(batch));
      expect(streamed).toEqual(events);
    }
  },
);
