/** What the rest of Alibi relies on in a model. Every model in the registry must keep it. */

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { batchValidator, prepareCheck } from "../../checkers/check.ts";
import { certify } from "../../checkers/engine/check.ts";
import { provesInvalid, startLiveCheck } from "../../checkers/live.ts";
import { OPTIONS } from "../../checkers/options.ts";
import { MODELS, modelNamed } from "../../checkers/registry.ts";
import { pairAndName } from "../../histories/names.ts";
import { GAP, historyOf } from "../../histories/objects.ts";
import { workload } from "../../src/chaos/index.ts";
import { check, shrink, simulate, verify } from "../../src/index.ts";
import { reportBody } from "../../src/report/html/report.ts";
import { reportText } from "../../src/report/text.ts";
import { expectSameInShards } from "./shards.ts";
import { CASES } from "./shrink/cases.ts";

/** Small histories of the model on both sides of the border, each with its report. */
async function checkedCases(name) {
  const kinds = Object.keys(CASES).filter((kind) => kind.split(" ")[0] === name);
  const cases = kinds.flatMap((kind) =>
    [false, true].flatMap((faulty) => fc.sample(CASES[kind](faulty), { seed: 4, numRuns: 60 })),
  );
  return Promise.all(cases.map(async (one) => ({ ...one, report: await check(one.events, one.options) })));
}

describe.each(MODELS.map((model) => [model.name, model]))("%s", async (name, model) => {
  const cases = await checkedCases(name);
  const invalid = cases.filter(({ report }) => report.verdict === "invalid");

  test("is found by its names, and shares its options' declarations with the other models", () => {
    for (const alias of [name, ...(model.aliases ?? [])]) expect(modelNamed(alias.toUpperCase())).toBe(model);
    for (const other of model.yieldsTo ?? []) expect(modelNamed(other)).not.toBe(model);
    for (const [option, spec] of Object.entries(model.options)) expect(OPTIONS[option]).toBe(spec);
    if (model.takes) expect(model.options).toHaveProperty("independent");
  });

  test("has cases that pass and cases that fail", () => {
    expect(cases.map(({ report }) => report.verdict)).toEqual(expect.arrayContaining(["valid", "invalid"]));
  });

  test("declares each witness, type and variant that it gives", () => {
    for (const { witness, signature } of invalid.flatMap(({ report }) => report.anomalies)) {
      expect(model.witnesses).toHaveProperty([witness.kind]);
      expect(model.anomalyTypes.map((type) => `${name}:${type}`)).toContain(signature);
    }
  });

  test("has its witnesses verified, drawn and shrunk", async () => {
    for (const { events, options, report } of invalid.slice(0, 5)) {
      const [{ type, signature }] = report.anomalies;
      expect(await verify(events, report)).toEqual({ verdict: "verified", confirmed: report.anomalies.length });
      expect(reportText("file", report)).toContain(signature);
      const page = reportBody(report, historyOf(events)).source;
      expect(page.match(/<figure class="proof"/g)).toHaveLength(report.anomalies.length);
      const shrunk = await shrink(events, options);
      expect(shrunk.anomaly.type).toBe(type);
      expect((await verify(shrunk.events, shrunk.report)).verdict).toBe("verified");
    }
  });

  test("takes as a batch what it can check, and refuses an operation that it does not know", async () => {
    const validate = async (events, options) => {
      const { values, operations } = pairAndName(historyOf(events));
      (await batchValidator(options))(values, operations);
    };
    for (const { events, options } of cases) await validate(events, options);
    const stranger = ["invoke", "ok"].map((type) => ({ process: 0, type, f: "levitate", value: 1 }));
    await expect(validate(stranger, { model: name })).rejects.toMatchObject({ code: "bad-operation" });
  });

  test("gives the same judgement in shards, and orders that replay, where it has those", async () => {
    for (const { events, options, report } of cases) {
      const prepared = await prepareCheck(historyOf(events), options);
      const { checker } = prepared;
      expectSameInShards(prepared);
      if (report.verdict !== "valid" || !checker.certify || options.anomalies) continue;
      const certificate = certify(prepared, report);
      expect((await verify(events, { ...report, certificate })).verdict).toBe("verified");
    }
  });

  test("never passes a run that is cut short, and never takes back what a part of it proved", async () => {
    for (const { events, options, report } of cases) {
      const live = await startLiveCheck(options);
      for (const part of [events.slice(0, events.length >> 1), events]) {
        const sofar = await check([...part, GAP], options);
        expect(sofar.verdict).not.toBe("valid");
        if (provesInvalid(sofar)) expect(report.verdict).toBe("invalid");
      }
      if (events.some((event) => live?.push(historyOf([event])))) expect(report.verdict).toBe("invalid");
    }
  });

  test("holds the levels of a report to imply themselves and their strongest", () => {
    for (const { consistencyModels: levels } of cases.map(({ report }) => report)) {
      expect(model.levels.implies(levels, model.levels.strongest(levels))).toBe(true);
      expect(model.levels.implies(model.levels.strongest(levels), levels)).toBe(true);
    }
  });

  const { simulation } = model;
  if (simulation?.name !== name) return;

  test("passes its own simulated store, and catches each of its bugs", async () => {
    for (const bug of [undefined, ...Object.keys(simulation.bugs)]) {
      const run = (ops) => check(simulate({ model: name, ops, bug, bugRate: bug && 0.5 }), { model: name });
      let { verdict } = await run(1000);
      // A bug that waits for a rare moment needs a longer run.
      if (bug && verdict === "valid") ({ verdict } = await run(10_000));
      expect([bug, verdict]).toEqual([bug, bug ? "invalid" : "valid"]);
    }
  });

  test("recognises the calls of its workload in a long run", () => {
    const traffic = workload({ model: name, writesPerKey: 2 });
    const calls = [...Array.from({ length: 100 }, () => traffic.next()), ...traffic.readBack()];
    expect(calls.filter((call) => !model.recognises({ ...call, f: call.f.toLowerCase() }))).toEqual([]);
  });
});
