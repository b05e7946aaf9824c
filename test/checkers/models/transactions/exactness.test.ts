import assert from "node:assert/strict";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { check } from "../../../../src/index.ts";
import { DEFINED_LEVELS, holds } from "./definitions.ts";
import { smallHistories } from "./small-histories.ts";

const settings = { seed: Number(process.env.SEED ?? 20), numRuns: Number(process.env.RUNS ?? 300), endOnFailure: true };

describe.each([
  ["list-append", "append"],
  ["rw-register", "w"],
] as const)("%s", (model, write) => {
  test("every level's verdict is that of an exhaustive search, asked alone or with all the others", async () => {
    const outcomes = new Set();
    await fc.assert(
      fc.asyncProperty(smallHistories(write, 6), async ({ txns, events }) => {
        const all = await check(events, { model, allLevels: true });
        const isTested = !/nothing was tested/.test([all.reason, ...all.warnings].join());
        const verdictOf = (level) => {
          if (!holds(level, txns)) return "invalid";
          // Where reads disagree on a list's order, there is no one order for read uncommitted to judge.
          const mayBeOpen = level.endsWith("uncommitted") && all.anomalyTypes.includes("incompatible-order");
          return isTested && !(mayBeOpen && all.levels[level] === "unknown") ? "valid" : "unknown";
        };
        const expected = Object.fromEntries(DEFINED_LEVELS.map((level) => [level, verdictOf(level)]));
        expect(all.levels).toMatchObject(expected);
        for (const level of DEFINED_LEVELS) {
          const report = await check(events, { model, consistencyModels: [level] });
          assert.equal(report.verdict, expected[level], level);
          // Whatever else the report says must be true too.
          for (const [other, verdict] of Object.entries(report.levels))
            assert.equal(verdict, expected[other] ?? verdict, `${other}, asked for ${level}`);
          if (report.verdict !== "unknown") outcomes.add(`${level} ${report.verdict}`);
        }
      }),
      settings,
    );
    expect(outcomes.size).toBe(2 * DEFINED_LEVELS.length);
  });

  test("completions alone give the same verdicts, wherever real time does not matter", async () => {
    await fc.assert(
      fc.asyncProperty(smallHistories(write, 7), async ({ events }) => {
        const bySession = events.filter(({ type }) => type !== "invoke").sort((a, b) => a.process - b.process);
        const [whole, bare] = [
          await check(events, { model, allLevels: true }),
          await check(bySession, { model, allLevels: true }),
        ];
        for (const level of DEFINED_LEVELS) {
          if (/^(strict|per-key|strong-(?!session))/.test(level)) expect(bare.levels[level]).not.toBe("valid");
          // Only real time shows that every read came before the first write.
          else if (!/before the first write/.test([whole.reason, ...whole.warnings].join())) {
            expect([level, bare.levels[level]]).toEqual([level, whole.levels[level]]);
          }
        }
      }),
      { ...settings, numRuns: settings.numRuns / 2 },
    );
  });

  test("a valid history that loses operations after a gap raises no alarm", async () => {
    await fc.assert(
      fc.asyncProperty(smallHistories(write, 7), fc.nat(), async ({ txns, events }, pick) => {
        const lost = txns[pick % txns.length];
        const gap = { process: "recorder", type: "info", f: "gap" };
        const damaged = events.flatMap((event) =>
          event.time === lost.start ? [gap] : event.time === lost.end ? [] : [event],
        );
        const [whole, after] = [
          await check(events, { model, allLevels: true }),
          await check(damaged, { model, allLevels: true }),
        ];
        for (const [level, verdict] of Object.entries(after.levels)) {
          // Where reads disagree on a list's order, there is no one order for read uncommitted to judge.
          if (level.endsWith("uncommitted") && whole.anomalyTypes.includes("incompatible-order")) continue;
          expect([level, verdict]).toEqual([
            level,
            whole.levels[level] === "valid" || verdict === "valid" ? "unknown" : verdict,
          ]);
        }
      }),
      { ...settings, numRuns: settings.numRuns / 2 },
    );
  });
});
