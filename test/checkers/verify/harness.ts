import { expect } from "vitest";
import { prepareCheck } from "../../../checkers/check.ts";
import { certify } from "../../../checkers/engine/check.ts";
import { validateExpected } from "../../../checkers/engine/expected.ts";
import { MODELS } from "../../../checkers/registry.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import { toJson } from "../../../histories/json.ts";
import { historyOf } from "../../../histories/objects.ts";
import { check, verify } from "../../../src/index.ts";

/** Set PROPERTY_SCALE to run that many times as many cases. */
export const runs = (count) => ({
  seed: 6,
  numRuns: count * Number(process.env.PROPERTY_SCALE ?? 1),
  endOnFailure: true,
});

/** The report as it is read back from a file, once it has been verified. */
export async function verified(events, options) {
  const report = parseExactJson(toJson(await check(events, options)));
  const result = await verify(events, report);
  if (report.verdict !== "invalid")
    expect(result).toMatchObject({ verdict: "unknown", reason: expect.stringMatching(/no witness/) });
  else if (result.verdict !== "verified") expect.fail(`${result.reason}\n${toJson(report.anomalies)}`);
  expect(result.confirmed).toBe(report.anomalies.length);
  // These tests meet every kind of anomaly, so they also keep the names that `--expect` takes complete.
  for (const { type, signature } of report.anomalies) validateExpected([type, signature], MODELS);
  return report;
}

export async function certified(events, options, report) {
  const certificate = certify(await prepareCheck(historyOf(events), options), report);
  const file = { ...report, certificate };
  expect(await verify(events, file)).toEqual({ verdict: "verified", confirmed: certificate.length });
  return file;
}

/** The report with just this anomaly. */
export function only(report, anomaly) {
  return { ...report, anomalyTypes: [anomaly.type], anomalyCounts: { [anomaly.type]: 1 }, anomalies: [anomaly] };
}

export async function expectRefused(events, report, reason = /./) {
  const result = await verify(events, report);
  if (result.verdict !== "refused") expect.fail(`${result.verdict}: ${toJson(report.certificate ?? report.anomalies)}`);
  expect(result.reason).toMatch(reason);
}

/** Each copy of `data` in which one scalar has become one that no history here has. Fields in `spared` stay. */
function* forgeries(data, spared = []) {
  if (typeof data !== "object" || data === null) {
    yield typeof data === "string" ? `${data}?` : 987_654;
    return;
  }
  for (const [name, item] of Object.entries(data)) {
    if (spared.includes(name)) continue;
    for (const forged of forgeries(item, spared)) {
      yield Array.isArray(data) ? data.with(Number(name), forged) : { ...data, [name]: forged };
    }
  }
}

export async function expectForgeriesRefused(events, report, anomaly, spared = []) {
  const { type, key, at, ops, witness } = anomaly;
  const claim = JSON.parse(JSON.stringify({ type, key, at, ops, witness }));
  for (const forged of forgeries(claim, spared)) await expectRefused(events, only(report, forged));
}
