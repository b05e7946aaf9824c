import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LIST_APPEND, RW_REGISTER } from "../../../../checkers/models/transactions/simulation/store.ts";
import { GAP } from "../../../../histories/objects.ts";
import { check, simulate, verify } from "../../../../src/index.ts";
import { certified, expectForgeriesRefused, expectRefused, only, runs, verified } from "../../verify/harness.ts";
import { DEFINED_LEVELS, holds } from "./definitions.ts";
import { smallHistories } from "./small-histories.ts";

const ORDERED_LEVELS = DEFINED_LEVELS.filter((level) => /^(?!per-key|parallel).*(serializable|snapshot)/.test(level));

/** `w:x:1 r:y:null | …` are transactions that all overlap. */
function overlapping(text) {
  const txns = text.split(" | ").map((txn) =>
    txn.split(" ").map((step) => {
      const [f, key, value] = step.split(":");
      return [f, key, JSON.parse(value)];
    }),
  );
  return ["invoke", "ok"].flatMap((type) => txns.map((value, process) => ({ process, type, f: "txn", value })));
}

function asCore({ witness, ...anomaly }) {
  const pairsIn = ({ forced = [], cases = [] }) =>
    [...forced, ...cases.slice(0, 1)].map(({ order }) => order).concat(cases.flatMap(pairsIn));
  return { ...anomaly, witness: { kind: "core", pairs: pairsIn(witness) } };
}

describe.each([
  ["list-append", "append", LIST_APPEND],
  ["rw-register", "w", RW_REGISTER],
] as const)("%s", { timeout: 120_000 }, (model, write, store) => {
  test("every genuine witness and certificate is accepted, and no forged one", async () => {
    const met = new Map();
    const property = fc.asyncProperty(smallHistories(write, 7), fc.nat(40), async ({ events: whole }, pick) => {
      const bySession = whole.filter(({ type }) => type !== "invoke").sort((a, b) => a.process - b.process);
      const events =
        [bySession, bySession, whole.toSpliced(pick, 1, GAP), whole.toSpliced(pick + 6, 1, GAP)][pick % 12] ?? whole;
      for (const level of DEFINED_LEVELS) {
        const options = { model, consistencyModels: [level] };
        const report = await verified(events, options).catch((error) => {
          // Without its completion, an invocation may be paired with a later one that does not match.
          fc.pre(error.code !== "mismatched-completion");
          throw error;
        });
        if (report.verdict === "valid" && ORDERED_LEVELS.includes(level)) await certified(events, options, report);
        for (const anomaly of report.anomalies) {
          const name = `${anomaly.witness.kind} ${anomaly.type}`;
          met.set(name, (met.get(name) ?? 0) + 1);
          if (met.get(name) === 1) await expectForgeriesRefused(events, report, anomaly);
          if (!/^refutation (G2|concurrent)/.test(name)) continue;
          expect(await verify(events, only(report, asCore(anomaly)))).toMatchObject({ verdict: "verified" });
        }
      }
    });
    await fc.assert(property, runs(50));
    expect(met.size).toBeGreaterThan(10);
  });

  test("no witness is accepted at a level that holds, and no order at a level that does not", async () => {
    const property = fc.asyncProperty(smallHistories(write, 6), async ({ txns, events }) => {
      const strict = await check(events, { model, anomalies: ["fractured-read", "causality-violation"] });
      const names = events.flatMap(({ type }, name) => (type === "ok" ? name : []));
      for (const level of DEFINED_LEVELS) {
        const base = { model, consistencyModels: [level], options: {} };
        if (!holds(level, txns)) {
          const snapshots = names.map((_, place) => Math.max(0, place - (level.length % 2)));
          await expectRefused(events, { ...base, verdict: "valid", certificate: [{ level, order: names, snapshots }] });
          continue;
        }
        for (const anomaly of strict.anomalies) {
          for (const type of [
            anomaly.type,
            "G0",
            "G1c",
            "G1b",
            "G-single-item",
            "concurrent-writers",
            "fractured-read",
          ]) {
            await expectRefused(events, only({ ...base, verdict: "invalid" }, { ...anomaly, type }));
          }
        }
        if (!/^(snapshot-isolation|serializable)$/.test(level)) continue;
        const type = level === "serializable" ? "G2-item" : "concurrent-writers";
        await expectRefused(
          events,
          only({ ...base, verdict: "invalid" }, { type, ops: names, witness: { kind: "core", pairs: [] } }),
        );
      }
    });
    await fc.assert(property, runs(20));
  });

  test("the simulator's histories are verified, whatever its isolation or bug", async () => {
    const shape = { model, ops: 200, keys: 4, timeouts: 0.03 };
    for (const isolation of store.isolations) {
      const events = [...simulate({ ...shape, isolation })];
      for (const level of ["causal", "snapshot-isolation", "strict-serializable", isolation].filter(
        (l) => l !== "none",
      )) {
        const options = { model, consistencyModels: [level] };
        const report = await verified(events, options);
        if (report.verdict === "valid" && ORDERED_LEVELS.includes(level)) await certified(events, options, report);
      }
    }
    for (const bug of Object.keys(store.bugs)) {
      expect((await verified([...simulate({ ...shape, bug, bugRate: 0.3 })], { model })).verdict).toBe("invalid");
    }
  });
});

describe("a refutation", () => {
  const events = overlapping("w:x:1 w:y:1 | w:x:2 w:y:2 | r:x:1 r:y:2");
  const options = { model: "rw-register", consistencyModels: ["serializable"] };

  test("must have both cases, and may use only what each supposes", async () => {
    const report = await verified(events, options);
    const [anomaly] = report.anomalies;
    const [one, other] = anomaly.witness.cases;
    const withCases = (...cases) => only(report, { ...anomaly, witness: { ...anomaly.witness, cases } });
    await expectRefused(events, withCases(one), /leaves a case out/);
    await expectRefused(events, withCases(one, one), /leaves a case out/);
    await expectRefused(events, withCases(one, { ...other, cycle: one.cycle }), /supposed|nothing shows/);
    await expectRefused(events, withCases(one, { ...other, cycle: other.cycle.slice(1) }), /does not close/);
  });

  test("is unknown as a core if the budget is spent, and refused if its pairs can be ordered", async () => {
    const report = await verified(events, options);
    const core = { ...asCore(report.anomalies[0]), type: "G2-item" };
    expect(await verify(events, only(report, core))).toMatchObject({ verdict: "verified" });
    expect(await verify(events, only(report, core), { maxSteps: 10 })).toMatchObject({ verdict: "unknown" });
    await expectRefused(events, only(report, { ...core, witness: { kind: "core", pairs: [] } }), /can be ordered/);
  });
});

test("a value that nobody wrote is no anomaly if a gap could hide its write", async () => {
  const events = overlapping("r:x:7").map((event, i) => ({ ...event, index: 10 + i }));
  const { coverage: _, ...report } = await verified(events, { model: "rw-register" });
  await expectRefused(events.toSpliced(1, 0, GAP), report, /gap/);
  expect((await verify([...events, GAP], { ...report, levels: {} })).verdict).toBe("verified");
  await expectRefused([...events, GAP], { ...report, levels: {}, consistencyModels: ["serializable"] }, /forbids/);
});

test("a certificate must be whole, and of the level that it claims", async () => {
  const events = overlapping("r:x:null w:y:1 | r:y:null w:x:1");
  const options = { model: "rw-register", consistencyModels: ["snapshot-isolation"] };
  const file = await certified(events, options, await verified(events, options));
  const [proof] = file.certificate;
  const altered = (change) => ({ ...file, certificate: [{ ...proof, ...change }] });
  await expectRefused(events, { ...file, consistencyModels: ["serializable"] }, /no order in it proves/);
  await expectRefused(events, altered({ level: "serializable" }), /would read something else/);
  await expectRefused(events, altered({ order: [2], snapshots: [0] }), /T3 is in the order 0 times/);
  await expectRefused(events, altered({ order: [2, 3, 3], snapshots: [0, 0, 0] }), /2 times/);
  await expectRefused(events, altered({ snapshots: [1, 0] }), /cannot have seen/);
  await expectRefused(overlapping("r:x:null w:x:1 | r:x:null w:x:2"), file, /after its snapshot/);
  await expectRefused([...events, GAP], { ...file, coverage: {} }, /gap/);
});
