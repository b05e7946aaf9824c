import { expect, test } from "vitest";
import { check, shrink } from "../../../../src/index.ts";
import { story } from "./harness.ts";
import { SPECS, simulate } from "./oracle.ts";

test.each([0, 0.01])("a busy lock with timeouts of %d shrinks to its last few operations", async (timeouts) => {
  const sound = simulate(SPECS.mutex, 1, { operations: 2000, clients: 10, values: 0, timeouts, faults: 0 });
  // More than the releases that timed out can explain.
  const acquires = story(Array(40).fill("9000 acquire; 9000 ok").join("; "));
  const { report, minimal } = await shrink([...sound, ...acquires], { model: "mutex" });
  expect(minimal).toBe(true);
  expect(report.coverage.operations).toBeLessThanOrEqual(3);
});

test("a violation that takes a long search to prove still shrinks", async () => {
  const model = {
    name: "log",
    initial: "",
    step: (log, { f, value, result }) => (f === "push" ? [`${log}${value}`] : result === log.length ? [log] : []),
    isReadOnly: ({ f }) => f === "length",
    hash: (log) => Number(log),
    equal: (a, b) => a === b,
  };
  const clients = [1, 2, 3, 4, 5, 6, 7, 8];
  const pushes = [...clients.map((client) => `${client} push ${client}`), ...clients.map((client) => `${client} ok`)];
  const events = story([...Array(4).fill("0 length; 0 ok 0"), ...pushes, "0 length; 0 ok 9"].join("; "));
  expect((await check(events, { model, maxSteps: 250_000 })).verdict).toBe("unknown");
  expect((await shrink(events, { model })).report.coverage.operations).toBe(9);
});

test("a lock that is held at first loses its first release with the acquire after it", async () => {
  const events = story("0 release; 0 ok; 1 acquire; 1 ok; 1 release; 1 ok; 2 release; 2 ok");
  const shrunk = await shrink(events, { model: "mutex", initial: "held" });
  expect(shrunk.events.map(({ index }) => index)).toEqual([4, 5, 6, 7]);
});
