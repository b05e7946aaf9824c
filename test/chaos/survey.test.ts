import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { survey } from "../../src/chaos/review/survey.ts";
import { linesOf, newFolder } from "../server/harness.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

function heapBytes() {
  collect();
  return process.memoryUsage().heapUsed;
}

test("the faults of a long history do not keep its operations in memory", async () => {
  const write = { process: 0, f: "write", key: "x", value: "v".repeat(25_000) };
  const kill = { process: "nemesis", type: "info", f: "kill", value: { target: "n1" } };
  const file = join(newFolder(), "history.jsonl");
  const round = linesOf([{ ...write, type: "invoke" }, { ...write, type: "ok" }, kill]);
  for (let rounds = 0; rounds < 400; rounds++) appendFileSync(file, round);
  const report = { model: "register", verdict: "valid", anomalies: [], coverage: { operations: 400 } };
  const before = heapBytes();
  const surveyed = await survey(file, report, [], 2000);
  expect(heapBytes() - before).toBeLessThan(5e6);
  expect([surveyed.nemesis.length, surveyed.served.calls[0].ok]).toEqual([400, 400]);
});
