import { describe, expect, test } from "vitest";
import { PATIENCE_NANOS, type Settings, type Simulation } from "../../checkers/simulation/simulation.ts";
import { keyChooser } from "../../checkers/simulation/workload.ts";
import { historyOf } from "../../histories/objects.ts";
import { pairOperations } from "../../histories/operations.ts";
import { Values } from "../../histories/values.ts";
import { type SimulateOptions, simulate } from "../../src/index.ts";
import { SIMULATIONS } from "../../src/simulator/models.ts";
import { Random } from "../../src/simulator/random.ts";
import { Scheduler } from "../../src/simulator/scheduler.ts";

const run = (options: SimulateOptions) => [...simulate(options)];
const stepsOf = (options: SimulateOptions) =>
  run(options).flatMap(({ type, value }) => (type === "invoke" ? (value as [string, number, number][]) : []));

describe.each(SIMULATIONS.map(({ name }) => name))("%s", (model) => {
  test("the seed fixes the history", () => {
    const events = simulate({ model, ops: 100, seed: 7 });
    expect([...events]).toEqual([...events]);
    expect([...events]).not.toEqual(run({ model, ops: 100, seed: 8 }));
  });

  test("events pair up, time runs forward, and a process ends with its timeout", () => {
    const events = run({ model, ops: 300, timeouts: 0.1 });
    const { count, completion } = pairOperations(new Values(historyOf(events)));
    expect(count).toBeGreaterThanOrEqual(300);
    expect(completion.subarray(0, count)).not.toContain(-1);
    const times = events.map(({ time }) => time as number);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
    const timeouts = events.filter(({ type, process }) => type === "info" && process !== "nemesis");
    expect(timeouts.length).toBeGreaterThan(10);
    for (const info of timeouts) expect(events.findLast(({ process }) => process === info.process)).toBe(info);
  });
});

test("an operation that times out takes effect before its info, after it, or never", () => {
  const events = run({ model: "set", ops: 600, timeouts: 0.1, reads: 0.5 });
  const reads = events.filter(({ type, f }) => type === "ok" && f === "read");
  const fates = events
    .filter(({ type, f }) => type === "info" && f === "add")
    .map((info) => {
      const first = reads.find(({ value }) => (value as unknown[]).includes(info.value));
      if (!first) return "never";
      return (first.time as number) > (info.time as number) + PATIENCE_NANOS / 4 ? "after" : "before";
    });
  expect(new Set(fates)).toEqual(new Set(["before", "after", "never"]));
});

test("a client gives up on a stalled store, whose work goes on", () => {
  const served: number[] = [];
  const model: Simulation = {
    ...SIMULATIONS[0]!,
    workload: () => ({ next: () => ({ f: "ping", value: null }) }),
    store: (world) => ({
      *perform() {
        yield 1.5 * PATIENCE_NANOS;
        served.push(world.now());
        return { type: "ok" };
      },
    }),
  };
  const events = [...new Scheduler(model, { seed: 1, ops: 2, clients: 1, timeouts: 0 } as Settings).events()];
  expect(events.map(({ process, type }) => `${process} ${type}`).join()).toBe("0 invoke,0 info,1 invoke,1 info");
  expect(served).toHaveLength(1);
  expect(served[0]).toBeGreaterThan(events[1]!.time as number);
});

test("keys rotate, and no value is written twice to one", () => {
  const writes = stepsOf({ keys: 3, writesPerKey: 5, ops: 200 }).filter(([f]) => f === "append");
  expect(new Set(writes.map(String)).size).toBe(writes.length);
  expect(Math.max(...writes.map(([, , value]) => value))).toBe(5);
  expect(new Set(stepsOf({ keys: 3, writesPerKey: 0, ops: 200 }).map(([, key]) => key))).toEqual(new Set([0, 1, 2]));
});

test.each([
  ["uniform", 0.2],
  ["hotspot", 0.8],
  ["zipf", 0.694],
] as const)("%s gives the first fifth of 100 keys a share of %d", (distribution, share) => {
  const draws = Array.from({ length: 20_000 }, keyChooser(new Random(1), { keys: 100, distribution }));
  expect(draws.filter((key) => key < 20).length / draws.length).toBeCloseTo(share, 1);
  expect(new Set(draws).size).toBe(100);
});

test("by session, each client commits its share, and nothing tells the order between sessions", () => {
  const shape = { ops: 40, clients: 4, minLength: 6, timeouts: 0, isolation: "snapshot-isolation" };
  const events = run({ model: "rw-register", bySession: true, ...shape });
  const committed = events.filter(({ type }) => type === "ok");
  expect(committed.map(({ process }) => process)).toEqual([0, 1, 2, 3].flatMap((process) => Array(10).fill(process)));
  expect(committed.every(({ value }) => (value as unknown[]).length === 6)).toBe(true);
  expect(events.some((event) => event.type === "invoke" || "time" in event || "index" in event)).toBe(false);
});

test("a bug waits for its turn", () => {
  const events = run({ model: "rw-register", ops: 200, bug: "garbage-read", bugRate: 1, bugAfter: 150 });
  const first = events.findIndex(({ value }) => (value as number[][]).some((step) => step[2] === -1));
  expect(first).toBeGreaterThan(280);
  expect(first).toBeLessThan(330);
});

test.each([
  [{ model: "queue" }, /no model "queue"; it has list-append/],
  [{ isolation: "constructor" }, /no isolation "constructor"/],
  [{ model: "rw-register", bug: "duplicate-append" }, /no bug "duplicate-append"; it has aborted-read/],
  [{ values: 3 }, /--values does not apply to the list-append workload/],
  [{ clients: 0 }, /--clients must be a whole number from 1/],
  [{ timeouts: 2 }, /--timeouts must be a share/],
  [{ minLength: 5, maxLength: 2 }, /--min-length is above/],
  [{ bugRate: 0.5 }, /need a --bug/],
  [{ model: "bank", keys: 1 }, /at least two accounts/],
  [{ op: 5 }, /no option "op"/],
])("%j is refused at once", (options, message) => {
  expect(() => simulate(options)).toThrow(message);
});
