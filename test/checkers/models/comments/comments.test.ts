import fc from "fast-check";
import { expect, test } from "vitest";
import { startLiveCheck } from "../../../../checkers/live.ts";
import { historyOf } from "../../../../histories/objects.ts";
import { check, shrink, simulate, verify } from "../../../../src/index.ts";
import { reportBody } from "../../../../src/report/html/report.ts";
import { follow } from "../../live/harness.ts";
import { expectForgeriesRefused, runs, verified } from "../../verify/harness.ts";
import { eventsOf, sequence } from "../invariants/histories.ts";
import { story } from "../linearizable/harness.ts";
import { commentOps } from "./histories.ts";

const options = { model: "comments" };

test.each([
  ["a read may be stale", sequence("write:1 write:2 read:[1] read:[1,2]"), "valid"],
  ["but not see the later write alone", sequence("write:1 write:2 read:[2]"), "causal-reverse"],
  ["unless the writes overlap", story("0 write 1; 1 write 2; 0 ok; 1 ok; 2 read; 2 ok [2]"), "valid"],
  ["or the first timed out", sequence("write:1? write:2 read:[2]"), "valid"],
  ["a write that is seen while open counts", story("0 write 1; 0 ok; 1 write 2; 2 read; 2 ok [2]"), "causal-reverse"],
  ["so does one after the read began", story("2 read; 0 write 1; 0 ok; 0 write 2; 0 ok; 2 ok [2]"), "causal-reverse"],
  ["a repeated element makes up for no other", sequence("write:1 write:2 write:3 read:[1,1,3]"), "causal-reverse"],
  ["keys are apart", sequence("a/write:1 b/write:2 b/read:[2]"), "valid"],
  [
    "pairs are recognised",
    story('0 write ["k",1]; 0 ok; 0 write ["k",2]; 0 ok; 0 read ["k",null]; 0 ok ["k",[2]]'),
    "causal-reverse",
  ],
  ["an element needs a write", sequence("write:1 read:[1,2] write:2"), "unexpected-element"],
  ["which does not fail, even later", story("0 write 1; 1 read; 1 ok [1]; 0 fail"), "unexpected-element"],
  ["a gap may hide the write", sequence("write:1 gap read:[1,2]"), "unknown"],
  ["blind writes test nothing", sequence("write:1 write:2"), "unknown"],
  [
    "completions have no real time",
    sequence("write:1 write:2 read:[2]").filter(({ type }) => type === "ok"),
    "unknown",
  ],
])("%s", async (_rule, events, expected) => {
  const report = await verified(events, { model: "causal-reverse" });
  expect(report.anomalyTypes[0] ?? report.verdict).toBe(expected);
  for (const anomaly of report.anomalies) await expectForgeriesRefused(events, report, anomaly);
});

test.each([
  [sequence("write:1! write:1"), "duplicate-write"],
  [sequence("write:1 read:[[1]] add:1"), "bad-operation"],
  [sequence("write add:1"), "bad-operation"],
  [sequence("write:1 read:1 add:1"), "bad-operation"],
  [story("0 write 1; 0 ok 2"), "mismatched-completion"],
])("bad input %# is refused", async (events, code) => {
  await expect(check(events, options)).rejects.toMatchObject({ code });
});

/** Whether the writes that may have happened can take effect one by one, in real-time order, and pass through this set. */
function isReachable(writes, read, applied = []) {
  if (applied.length === read.value.length) return true;
  const left = writes.filter((write) => !applied.includes(write));
  return left.some(
    (next) =>
      read.value.includes(next.value) &&
      next.start <= read.end &&
      !left.some(({ type, end }) => type === "ok" && end < next.start) &&
      isReachable(writes, read, [...applied, next]),
  );
}

test("the verdict is that of an exhaustive search, offline and live", async () => {
  const found = new Set();
  const property = fc.asyncProperty(fc.noBias(commentOps), async (ops) => {
    const writes = ops.filter(({ f, type }) => f === "write" && type !== "fail");
    const holds = ops.every((op) => op.f !== "read" || op.type !== "ok" || isReachable(writes, op));
    const events = eventsOf(ops);
    const { verdict, anomalyTypes } = await verified(events, options);
    expect(verdict !== "invalid").toBe(holds);
    expect(follow(await startLiveCheck(options), events, () => 2).report === undefined).toBe(holds);
    found.add(anomalyTypes[0] ?? verdict);
  });
  await fc.assert(property, runs(600));
  expect(found).toEqual(new Set(["valid", "unknown", "causal-reverse", "unexpected-element"]));
});

test("a late write, long into a run, is caught at the event that proves it, drawn and shrunk", async () => {
  const events = [...simulate({ ...options, ops: 1500, bug: "late-write", bugAfter: 1000, timeouts: 0.02 })];
  const report = await check(events, options);
  const [{ witness }] = report.anomalies;
  expect(witness.read).toBeGreaterThan(2000);

  const live = await startLiveCheck(options);
  expect(events.findIndex((event) => live.push(historyOf([event])))).toBe(witness.read);
  const proof = live.push(historyOf([]));
  expect([proof.anomalies[0].witness, live.needsRechecks]).toEqual([witness, false]);
  expect((await verify(events, proof)).verdict).toBe("verified");

  expect(reportBody(report, historyOf(events)).source).toContain(
    `event ${witness.read} must come before event ${witness.acknowledged}`,
  );
  const shrunk = await shrink(events, options);
  expect([shrunk.report.coverage.operations, shrunk.anomaly.witness]).toEqual([3, witness]);
});
