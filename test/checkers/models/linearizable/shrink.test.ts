import { expect, test } from "vitest";
import { shrink } from "../../../../src/index.ts";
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
