/** The built-in scenarios that cut the power of a database. */

import { describe, expect, test } from "vitest";
import { expectCaught, expectFaultsFelt, expectValid, run, SEEDS } from "./harness.ts";

describe.each(["postgres", "redis", "etcd"])("%s", (subject) => {
  test.each(SEEDS)("is valid through blackouts, seed %i", async (seed) => {
    const result = await run(`${subject}-blackout`, "8s", seed);
    expectValid(result);
    expectFaultsFelt(result);
  });

  test.each(SEEDS)("is caught without fsync, seed %i", async (seed) => {
    const result = await run(`${subject}-no-fsync`, "15s", seed);
    expectCaught(result);
    expect(result.losses![0]).toMatch(/unsynced bytes of n\d\//);
  });

  test("survives the errors of its disk, a slow one and a wrong clock", async () => {
    const types = ["disk-error", "disk-full", "slow-disk", "clock-skew"];
    const result = await run(
      { extends: `${subject}-blackout`, faults: { types, quiet: "200ms", hold: "400ms" } },
      "8s",
    );
    expectValid(result);
    expect(result.faults["disk-error"].injected + result.faults["disk-full"].injected).toBeGreaterThan(0);
  });
});
