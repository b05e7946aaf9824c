import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Codec } from "../../histories/formats/format.ts";
import { jepsenLog } from "../../histories/formats/jepsen-log.ts";
import { jsonLines } from "../../histories/formats/json.ts";
import { plume } from "../../histories/formats/plume.ts";
import { HistoryReader } from "../../histories/io/reader.ts";
import { GAP } from "../../histories/objects.ts";

function read(codec: Codec, text: string, chunkBytes = Infinity) {
  const reader = new HistoryReader(codec);
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkBytes) reader.push(bytes.subarray(at, at + chunkBytes));
  const lines = String(Buffer.from(jsonLines.writer!().write(reader.finish()))).split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

const refusal = (code: string, line: number) => expect.objectContaining({ code, line });

describe("Jepsen's text log", () => {
  const CAS = { process: 3, type: "info", f: "cas", value: [1, "é"], error: "timeout" };
  const FIRST = "INFO  jepsen.util - 0\t:invoke\t:read\tnil\n";

  test.each([
    ["INFO  jepsen.util - ", {}],
    ["", {}],
    ["\ufeff", {}],
    ["INFO [2017-03-30 15:28:18,441] jepsen worker 4 - jepsen.util ", { time: "2017-03-30 15:28:18,441" }],
    ["2024-05-06 07:08:09,010{GMT}\tINFO\t[jepsen worker 3] jepsen.print: ", { time: "2024-05-06 07:08:09,010" }],
  ])("reads the prefix %j, with tabs or spaces and either line end", (prefix, fields) => {
    for (const space of ["\t", " ", "   "]) {
      for (const end of ["\n", "\r\n", ""]) {
        const line = ["3", ":info", ":cas", '[1 "é"]', ":timeout"].join(space);
        expect(read(jepsenLog, prefix + line + end)).toEqual([{ ...CAS, ...fields }]);
      }
    }
  });

  test("passes over other lines, in chunks of any size", () => {
    const log = [
      "INFO  jepsen.core - Running test with 5 nodes; [unbalanced",
      "INFO  jepsen.util - :nemesis\t:info\t:start\t[:isolated {:n1 #{:n2}}]",
      "INFO  jepsen.util - Waiting for n1",
      "",
      "WARN  jepsen.core - Process 3 crashed",
      "\tat clojure.lang.AFn.run(AFn.java:22)",
      'INFO  jepsen.util - 3\t:fail\t:read\t:timed-out\tindeterminate: "no route',
      " :op {:process 0, :type :ok, :f :read, :value 1},",
      "Everything looks good! ヽ(‘ー`)ノ",
    ].join("\n");
    for (const chunkBytes of [1, 7, Infinity]) {
      expect(read(jepsenLog, log, chunkBytes)).toEqual([
        { process: "nemesis", type: "info", f: "start", value: ["isolated", { n1: ["n2"] }] },
        { process: 3, type: "fail", f: "read", value: "timed-out", error: 'indeterminate: "no route' },
      ]);
    }
  });

  test.each([
    "INFO  jepsen.util - 0\t:okay\t:read\t1",
    "INFO  jepsen.util - 0\t:ok\t:read",
    "INFO  jepsen.util - 0",
    "INFO  jepsen.util - :ok\t:read\t1",
    "INFO  jepsen.util - 0\t:ok\t:read\t[1 2",
    'INFO  jepsen.util - 0\t:ok\t:read\t"1',
    "INFO  jepsen.util - 0 :ok :read 1 2]",
    "INFO  jepsen.utl - 0\t:ok\t:read\t1",
    "INFO  jepsen.util - 0\t:info\t:read\tnil\tINFO  jepsen.util - 1\t:ok\t:read\t1",
    "0\t:okay\t:read\t1",
  ])("refuses the mangled line %j", (line) => {
    expect(() => read(jepsenLog, `${FIRST}${line}\n${FIRST}`)).toThrow(refusal("syntax", 2));
  });

  test("refuses a file with no operation", () => {
    expect(() => read(jepsenLog, '{"type":"ok"}\nstarting up\n')).toThrow(/no line is an operation/);
  });

  test.each(["[10 20]", "1234", '"text"'])(
    "a last line that is cut anywhere before the end of %s is a gap",
    (value) => {
      const line = `INFO  jepsen.util - 0\t:ok\t:read\t${value}`;
      for (let length = 1; length < line.length; length++) {
        expect(read(jepsenLog, FIRST + line.slice(0, length)).slice(1)).toEqual([GAP]);
      }
    },
  );
});

describe("Plume's format", () => {
  const shown = (text: string) =>
    read(plume, text).map(({ process, type, value }) => `${process} ${type} ${JSON.stringify(value)}`);

  test("0 is the initial state, and transaction -1 is aborted", () => {
    expect(shown("w(1,0,0,0)\nw(2,0,0,0)\nr(1,0,0,1)\nw(1,5,0,1)\nw(2,6,1,-1)\nr(1,5,1,2)\nw(2,7,1,-1)\n")).toEqual([
      "0 ok []",
      '0 ok [["r",1,null],["w",1,5]]',
      '1 fail [["w",2,6]]',
      '1 ok [["r",1,5]]',
      '1 fail [["w",2,7]]',
    ]);
  });

  test("takes a byte order mark, capitals, spaces, blank lines and no last line end", () => {
    expect(shown("\ufeffW(1, 5, 0, 0)\r\n\r\n R( 1,5,0,0 )")).toEqual(['0 ok [["w",1,5],["r",1,5]]']);
  });

  test("gathers the lines of each transaction, however they are interleaved and chunked", () => {
    const line = fc.tuple(
      fc.constantFrom("r", "w"),
      fc.nat(3),
      fc.integer({ min: 1, max: 2 ** 40 }),
      fc.nat(2),
      fc.nat(3),
    );
    fc.assert(
      fc.property(fc.array(line, { maxLength: 30 }), fc.integer({ min: 1, max: 99 }), (lines, chunkBytes) => {
        const expected = new Map();
        for (const [f, key, value, process, txn] of lines) {
          const id = `${process} ${txn}`;
          if (!expected.has(id)) expected.set(id, { process, type: "ok", f: "txn", txn, value: [] });
          expected.get(id).value.push([f, key, value]);
        }
        const text = lines.map(([f, ...fields]) => `${f}(${fields})\n`).join("");
        expect(read(plume, text, chunkBytes)).toEqual([...expected.values()]);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test("a torn last line is a gap", () => {
    expect(read(plume, "w(1,5,0,0)\nr(1,5,0,1").at(-1)).toEqual(GAP);
  });

  test.each([
    ["r(1,5,0)", "syntax"],
    ["x(1,5,0,1)", "syntax"],
    ["r(1,a,0,1)", "syntax"],
    ["w(1,0,0,1)", "duplicate-write"],
  ])("refuses %s", (line, code) => {
    expect(() => read(plume, `w(1,5,0,0)\n${line}\n`)).toThrow(refusal(code, 2));
  });
});
