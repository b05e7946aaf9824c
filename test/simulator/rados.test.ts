import { expect, test } from "vitest";
import { checkHistory } from "../../checkers/check.ts";
import { radosWorkload } from "../../checkers/models/rados/simulation/workload.ts";
import { historyOf } from "../../histories/objects.ts";
import { simulate } from "../../src/index.ts";
import { Random } from "../../src/simulator/random.ts";

const SEEDS = [1, 2, 3, 4, 5];
const check = (options) => checkHistory(historyOf(simulate({ model: "rados", ...options })));

test.each(SEEDS)("a healthy pool is valid through kills, restarts and timeouts, with seed %i", async (seed) => {
  const { model, verdict, warnings, coverage } = await check({ seed, ops: 2000, timeouts: 0.01 });
  expect([model, verdict, warnings]).toEqual(["rados", "valid", []]);
  expect(Math.min(coverage.faults, coverage.info, coverage.fail)).toBeGreaterThan(5);
});

test.each(SEEDS)("stale-omap brings removed keys back after a restart, with seed %i", async (seed) => {
  const events = [...simulate({ model: "omap", seed, bug: "stale-omap" })];
  const { anomalies } = await checkHistory(historyOf(events));
  const extra = anomalies.flatMap(({ witness }) => witness.detail.differences).find(({ kind }) => kind === "extra");
  expect(JSON.stringify(events[extra.contradicts].value)).toContain("omap-rm");
  expect(events.find(({ f }) => f === "start").index).toBeLessThan(anomalies[0].at);
});

test("the workload keeps to the parts that a cluster has, and to what is safe on Ceph", () => {
  const settings = { keys: 2, distribution: "uniform", reads: 0.5, maxLength: 8, parts: ["xattrs", "data"] };
  const workload = radosWorkload(new Random(1), settings);
  const calls = [...Array.from({ length: 5000 }, () => workload.next()), ...workload.readBack()];
  const shapes = calls.map(({ value }) => value.map(([name]) => name).join(" "));
  expect(shapes.filter((shape) => /omap|remove.*remove|. (cmpxattr|assert)|getxattr | getxattr$/.test(shape))).toEqual(
    [],
  );
  expect(new Set(shapes.flatMap((shape) => shape.split(" "))).size).toBe(15);
});

test("versions order the writes, so 32 clients on one object take few steps", async () => {
  const events = simulate({ model: "rados", clients: 32, keys: 1 });
  expect((await checkHistory(historyOf(events), { maxSteps: 200_000 })).verdict).toBe("valid");
});
