/** The simulator and the checkers were written apart, so each tests the other. */

import { describe, expect, test } from "vitest";
import { check, simulate } from "../../src/index.ts";

const SEEDS = [1, 2, 3];

describe.each([5, 0])("cas-register with --values %d", (values) => {
  const model = "cas-register";
  const shape = { model, values, ops: 500, keys: 2, timeouts: 0.01 };

  test("is linearizable", async () => {
    for (const seed of SEEDS) expect((await check(simulate({ ...shape, seed }), { model })).verdict).toBe("valid");
  });

  test.each(["stale-read", "lost-write"])("is not, with the bug %s", async (bug) => {
    for (const seed of SEEDS) {
      const report = await check(simulate({ ...shape, seed, bug, bugRate: 0.3 }), { model });
      expect(report.anomalyTypes).toEqual(["nonlinearizable"]);
    }
  });
});
