/** The simulator and the checkers were written apart, so each tests the other. */

import { describe, expect, test } from "vitest";
import { checkHistory } from "../../checkers/check.ts";
import { LIST_APPEND, RW_REGISTER } from "../../checkers/models/transactions/simulation/store.ts";
import { DISTRIBUTIONS } from "../../checkers/simulation/workload.ts";
import { historyOf } from "../../histories/objects.ts";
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

/** Each isolation, with the nearest levels that it does not imply, which it must break. */
const BROKEN_BY: Record<string, string[]> = {
  "strict-serializable": [],
  "strong-session-serializable": ["strong-snapshot-isolation"],
  serializable: ["strong-session-causal", "per-key-strict-serializable"],
  "strong-snapshot-isolation": ["serializable"],
  "strong-session-snapshot-isolation": ["strong-snapshot-isolation", "serializable"],
  "snapshot-isolation": ["strong-session-causal", "serializable"],
  prefix: ["parallel-snapshot-isolation"],
  "parallel-snapshot-isolation": ["prefix"],
  "strong-session-causal": ["snapshot-isolation"],
  causal: ["strong-session-causal", "snapshot-isolation"],
  "read-atomic": ["causal"],
  "read-committed": ["read-atomic"],
  "read-uncommitted": ["read-committed"],
  none: ["read-committed"],
};

const ANOMALY_OF: Record<string, RegExp> = {
  "aborted-read": /^G1a$/,
  "intermediate-read": /^G1b$/,
  "lost-write": /^G-single-item/,
  "stale-read": /^G-single-item-(process|realtime)$/,
  "garbage-read": /^garbage-read$/,
  "invisible-write": /^internal$/,
  "long-fork": /^G-(single|nonadjacent)-item/,
  "missed-conflict": /^(lost-update|incompatible-order)$/,
  phantom: /^G-single(-process|-realtime)?$/,
  "skipped-write": /^G-single-item/,
  "duplicate-append": /^duplicate-elements$/,
  "reordered-appends": /^incompatible-order$/,
};

describe("rw-register with repeated values, scans and deletes", () => {
  const shape = { model: "rw-register", ops: 300, keys: 4, timeouts: 0.02, values: 6, scans: 0.3, deletes: 0.2 };

  test.each(RW_REGISTER.isolations.slice(0, -2))("the %s store keeps its level", async (isolation) => {
    const report = await check(simulate({ ...shape, isolation, seed: 1 }), { consistencyModels: [isolation] });
    expect([report.verdict, report.reason]).toEqual(["valid", undefined]);
  });

  test("keys with thousands of writes take few steps, also from completions alone", async () => {
    const events = [...simulate({ ...shape, ops: 5000, timeouts: 0.002, writesPerKey: 0 })];
    for (const history of [events, events.filter(({ type }) => type !== "invoke")])
      expect((await check(history, { maxSteps: 1e8 })).verdict).toBe("valid");
  });
});

test.each([
  ["long-fork", "prefix", "parallel-snapshot-isolation"],
  ["missed-conflict", "parallel-snapshot-isolation", "prefix"],
  ["stale-read", "per-key-strict-serializable", "serializable"],
  ["phantom", "serializable", "repeatable-read"],
])("the bug %s breaks %s, and not %s", async (bug, broken, kept) => {
  const events = [...simulate({ model: "rw-register", ops: 1500, bug, bugRate: bug === "long-fork" ? 1 : 0.5 })];
  const verdictAt = async (level) => (await check(events, { consistencyModels: [level] })).verdict;
  expect([await verdictAt(broken), await verdictAt(kept)]).toEqual(["invalid", "valid"]);
});

describe.each([LIST_APPEND, RW_REGISTER])("$name", { timeout: 30_000 }, ({ name: model, isolations, bugs }) => {
  const shape = { model, ops: 600, keys: 5, timeouts: 0.02 };

  test.each(isolations)("the %s store keeps its level, and no stronger one", async (isolation) => {
    const stronger = BROKEN_BY[isolation]!;
    // It takes a chain of three transactions to break causality with no fractured read.
    const longer = /^read-atomic|^parallel/.test(isolation) && {
      keys: 10,
      minLength: 3,
      maxLength: 6,
      reads: isolation === "read-atomic" ? 0.5 : 0.85,
    };
    const broken = new Set<string>();
    for (const seed of SEEDS) {
      const history = historyOf(simulate({ ...shape, ...longer, isolation, seed }));
      const verdictAt = async (level: string) =>
        (await checkHistory(history, { model, consistencyModels: [level] })).verdict;
      if (isolation !== "none") expect(await verdictAt(isolation)).toBe("valid");
      for (const level of stronger) if (!broken.has(level) && (await verdictAt(level)) === "invalid") broken.add(level);
    }
    expect(broken).toEqual(new Set(stronger));
  });

  test.each(["serializable", "snapshot-isolation"])(
    "stored by session, strong-session-%s still holds",
    async (name) => {
      const isolation = `strong-session-${name}`;
      for (const [seed, distribution] of DISTRIBUTIONS.entries()) {
        const events = simulate({
          model,
          isolation,
          seed,
          distribution,
          ops: 100,
          keys: 50,
          timeouts: 0.02,
          bySession: true,
        });
        expect((await check(events, { model, consistencyModels: [isolation] })).verdict).toBe("valid");
      }
    },
  );

  test.each(Object.keys(bugs))("the bug %s is found", async (bug) => {
    for (const seed of SEEDS) {
      const bugRate = bug === "missed-conflict" ? 0.9 : 0.1;
      const { anomalyTypes } = await check(simulate({ ...shape, bug, bugRate, seed }), { model });
      expect(anomalyTypes).toContainEqual(expect.stringMatching(ANOMALY_OF[bug]!));
    }
  });
});
