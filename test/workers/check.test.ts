import { afterAll, expect, test } from "vitest";
import { MIN_SHARDED_OPERATIONS } from "../../checkers/engine/shards.ts";
import { toJson } from "../../histories/json.ts";
import { historyOf } from "../../histories/objects.ts";
import { checkHistoryOn } from "../../workers/check.ts";
import { localModel } from "../../workers/custom-model.ts";
import { Pool } from "../../workers/pool.ts";
import { SPECS, simulate } from "../checkers/models/linearizable/oracle.ts";

const pool = new Pool(2);
afterAll(() => pool.close());

const shape = { operations: MIN_SHARDED_OPERATIONS, clients: 20, values: 4, timeouts: 0.002, faults: 0.0005, keys: 40 };
const events = simulate(SPECS["cas-register"], 1, shape);

async function bothWays(history, check) {
  const stages = new Set();
  const outcomeOn = (on) =>
    checkHistoryOn(on, history, { ...check, progress: (stage) => stages.add(stage) }).catch(({ code, line }) => ({
      code,
      line,
    }));
  const [inline, sharded] = [await outcomeOn(new Pool(0)), await outcomeOn(pool)];
  expect(stages).toContain("checking keys");
  expect(toJson(sharded)).toBe(toJson(inline));
  return inline;
}

test("the report is the same on the pool as on one thread", { timeout: 60_000 }, async () => {
  const report = await bothWays(historyOf(events), { options: {} });
  expect(report.anomalyCounts.nonlinearizable).toBeGreaterThan(report.anomalies.length);
  expect(report.anomalies.map(({ at }) => at)).toEqual(report.anomalies.map(({ at }) => at).sort((a, b) => a - b));
});

test("so is its coverage, which a pool that has started counts meanwhile", { timeout: 60_000 }, async () => {
  const nemesis = (f) => ({ process: "nemesis", type: "info", f });
  const struck = events.toSpliced(9000, 0, nemesis("stop-partition")).toSpliced(5000, 0, nemesis("start-partition"));
  await checkHistoryOn(pool, historyOf(events), { options: {} });
  const { coverage } = await bothWays(historyOf(struck), { options: {} });
  expect(coverage).toMatchObject({ faultsInjected: 1, operations: MIN_SHARDED_OPERATIONS });
});

test("so is the error, which is the first in the file", { timeout: 60_000 }, async () => {
  const bad = [39, 0, 17].map((key) => ({ process: `extra ${key}`, type: "invoke", f: "cas", key, value: 1 }));
  const error = await bothWays(historyOf([...events, ...bad]), { options: {} });
  expect(error).toEqual({ code: "bad-operation", line: events.length + 1 });
});

test("also where counting the coverage meets only a later one", { timeout: 60_000 }, async () => {
  const operation = (key, value, end) => ["invoke", end].map((type) => ({ process: 0, type, f: "op", key, value }));
  const sound = Array.from({ length: MIN_SHARDED_OPERATIONS }, (_, i) => operation(i % 40, [["remove"]], "fail"));
  const all = [operation(0, 7, "fail"), operation(1, 7, "ok"), ...sound].flat();
  const error = await bothWays(historyOf(all), { options: { model: "rados" } });
  expect(error).toEqual({ code: "bad-operation", line: 1 });
});

test("a user's module runs on the pool too", { timeout: 60_000 }, async () => {
  const local = await localModel(new URL("../checkers/models/linearizable/fixtures/stack.mjs", import.meta.url));
  const calls = Array.from({ length: MIN_SHARDED_OPERATIONS }, (_, i) => ({
    process: 0,
    key: (i >> 1) % 9,
    f: i % 2 ? "pop" : "push",
    value: i === 999 ? 0 : 1,
  }));
  const history = historyOf(
    calls.flatMap((call) => [
      { ...call, type: "invoke" },
      { ...call, type: "ok" },
    ]),
  );
  expect(await bothWays(history, { options: {}, local })).toMatchObject({ model: "stack", anomalies: [{ at: 1999 }] });
});
