import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseDuration, SERVICE_LEVEL_OPTIONS } from "../../../checkers/engine/service-level-options.ts";
import { GAP } from "../../../histories/objects.ts";
import { check, type Event } from "../../../src/index.ts";

/** `ok@0-3` is an operation from 0 to 3 ms, `open@2` never ends, `kill:n1@5` is a fault, and `gap@9` a gap. */
function history(text: string): Event[] {
  const events = text.split(" ").flatMap((word, process) => {
    const [, name, target, start, end] = /^([a-z-]+)(?::(\w+))?@(\d+)(?:-(\d+))?$/.exec(word)!;
    const time = Number(start) * 1e6;
    const call = { process, type: "invoke", f: "generate", time };
    if (end) return [call, { ...call, type: name, value: process, time: Number(end) * 1e6 }];
    if (name === "open") return [call];
    if (name === "gap") return [{ ...GAP, time }];
    return [{ process: "nemesis", type: "info", f: name, value: target ? { target } : null, time }];
  });
  return events.sort((a, b) => a.time - b.time) as Event[];
}

const judge = (events: Event[], options: object) => check(events, { model: "unique-ids", ...options });
const untimed = (text: string) => history(text).map(({ time: _, ...event }) => event as Event);

describe("latency", () => {
  test.each([
    ["the bound itself is allowed", "ok@0-10 ok@1-2", 100, "valid"],
    ["one slow operation breaks a maximum", "ok@0-11 ok@1-2", 100, "invalid"],
    ["a percentile spares the slowest", "ok@0-11 ok@1-2", 50, "valid"],
    ["a timeout counts", "info@0-11 ok@1-2", 100, "invalid"],
    ["an operation that hangs is slow", "open@0 ok@10-11", 100, "invalid"],
    ["one that is cut off early may be either", "open@5 ok@10-11", 100, "unknown"],
    ["a gap may hide its end", "open@0 gap@1 ok@10-11", 100, "unknown"],
    ["a gap may hide quick operations", "ok@0-11 gap@12", 50, "unknown"],
    ["but they cannot undo a maximum", "ok@0-11 gap@12", 100, "invalid"],
  ])("%s", async (_rule, text, percentile, verdict) => {
    expect((await judge(history(text), { maxLatency: "10ms", percentile })).verdict).toBe(verdict);
  });

  test("agrees with counting, at any percentile", async () => {
    const durations = fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1, maxLength: 30 });
    const property = fc.asyncProperty(durations, fc.integer({ min: 10, max: 1000 }), async (millis, permille) => {
      const events = history(millis.map((end) => `ok@0-${end}`).join(" "));
      const report = await judge(events, { maxLatency: "10ms", percentile: permille / 10 });
      const meets = (bound: number) => 1000 * millis.filter((end) => end <= bound).length >= permille * millis.length;
      expect(report.verdict).toBe(meets(10) ? "valid" : "invalid");
      expect(report.coverage.latencyNanos).toBe(Math.min(...millis.filter(meets)) * 1e6);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("the explanation gives the count and the slowest", async () => {
    const { anomalies } = await judge(history("ok@0-1 ok@2-40 ok@3-20"), { maxLatency: "10ms", percentile: 50 });
    expect(anomalies[0]!.explanation).toBe(
      "2 of 3 operations took longer than 10 ms. Percentile 50 allows 1.\n" +
        "At that percentile the latency is 17 ms.\nThe slowest began at event 2 and took 38 ms.",
    );
  });
});

test.each([
  ["ok@0-1 ok@0-1 ok@0-1 fail@0-1", 0.75, "valid"],
  ["ok@0-1 ok@0-1 info@0-1 open@0", 0.51, "invalid"],
  ["ok@0-1 fail@0-1 gap@2", 0.75, "unknown"],
  ["ok@0-1 fail@0-1 gap@2", 1, "invalid"],
  ["ok@0-1 open@0 gap@2", 1, "unknown"],
  ["fail@0-1", 0.5, "invalid"],
])("%s against an acknowledged share of %d is %s", async (text, minAcknowledged, verdict) => {
  expect((await judge(history(text), { minAcknowledged })).verdict).toBe(verdict);
});

test.each([
  ["a success in time", "kill@1 start@10 fail@11-12 ok@13-20", "valid"],
  ["a success too late", "kill@1 start@10 fail@11-12 ok@13-21", "invalid"],
  ["no success at all", "ok@0-1 pause@2 resume@10 info@11-30", "invalid"],
  ["a client stuck throughout", "partition@1 ok@2-30 heal@10 ok@31-32", "invalid"],
  ["an answer that was already on its way", "pause@1 ok@2-11 resume@10 info@12-30", "invalid"],
  ["only the last heal counts", "kill@1 start@2 ok@3-30 kill@31 start@32 ok@33-34", "valid"],
  ["Jepsen's start and stop, each logged twice", "start@1 start@2 stop@3 stop@10 ok@11-19", "valid"],
  ["Jepsen's start is a fault", "start@1 stop@2 start@10 ok@11-12", "unknown"],
  ["Jepsen's named faults", "start-partition@1 stop-partition@10 ok@11-30", "invalid"],
  ["a node left down", "kill:a@1 kill:b@2 start:a@10 ok@11-30", "unknown"],
  ["every node back", "kill:a@1 kill:b@2 start:b@3 start:a@10 ok@11-30", "invalid"],
  ["a fault of another kind left in force", "kill@1 pause@2 resume@10 ok@11-30", "unknown"],
  ["a last fault with no known heal", "kill@1 start@2 isolate@10 ok@11-30", "unknown"],
  ["no fault", "ok@0-1", "unknown"],
  ["nobody tried", "kill@1 start@10 ok@30-31", "unknown"],
  ["the history ends too soon", "ok@0-1 kill@2 start@10 fail@11-12", "unknown"],
  ["a gap", "kill@1 start@10 gap@11 ok@13-21", "unknown"],
])("recovery within 10 ms: %s", async (_rule, text, verdict) => {
  expect((await judge(history(text), { maxRecovery: "10ms" })).verdict).toBe(verdict);
});

test.each([{ maxLatency: "1s" }, { maxRecovery: "1s" }])("%j is unknown without times", async (options) => {
  const report = await judge(untimed("kill@1 start@2 ok@3-4"), options);
  expect(report).toMatchObject({ verdict: "unknown", reason: expect.stringContaining("missing"), options });
});

test.each([
  ["250ms", 250e6],
  [" 1.5 S ", 1.5e9],
  ["1m30s", 90e9],
  ["2 seconds", 2e9],
  ["40µs", 40e3],
  ["250", Number.NaN],
  ["1,5s", Number.NaN],
  ["-1s", Number.NaN],
  ["3 fortnights", Number.NaN],
])("the duration %j is %d ns", (text, nanos) => {
  expect(parseDuration(text)).toBe(nanos);
});

test("shares and percentiles are read as people write them", () => {
  const { minAcknowledged, percentile } = SERVICE_LEVEL_OPTIONS;
  expect(["99.9%", ".999"].map(minAcknowledged.type.parse!)).toEqual([0.999, 0.999]);
  expect(["p99.9", "99.9%", "99.9"].map(percentile.type.parse!)).toEqual([99.9, 99.9, 99.9]);
});

test.each([
  [{ maxLatency: "250" }, /with its unit/],
  [{ percentile: 99 }, /needs --max-latency/],
  [{ maxLatency: "1s", percentile: 0.99 }, /from 1 to 100/],
  [{ minAcknowledged: 95 }, /from 0 to 1/],
])("%j is refused", async (options, message) => {
  await expect(judge(history("ok@0-1"), options)).rejects.toThrow(message);
});
