/**
 * Re-checks a report or a certificate against its history. docs/verify.md says what is tested.
 *
 * It trusts the readers, the tables of levels and the models, and nothing that a checker inferred or searched for.
 * It can miss an anomaly that a report leaves out: only a certificate proves a `valid`.
 */

import { HistoryBuilder } from "../histories/builder.ts";
import { AlibiError } from "../histories/errors.ts";
import { FAIL, type History, INFO, OK } from "../histories/history.ts";
import { brief, isRecord } from "../histories/json.ts";
import { addEvent, GAP } from "../histories/objects.ts";
import { prepareCheck } from "./check.ts";
import { whyUntested } from "./engine/activity.ts";
import type { PreparedCheck } from "./engine/model.ts";
import { Anomalies, type Report } from "./engine/report.ts";
import { withServiceLevels } from "./engine/service-levels.ts";
import { provesInvalid } from "./live.ts";
import type { Model } from "./models/model.ts";
import type { CheckOptions } from "./options.ts";
import { MODELS } from "./registry.ts";
import type { Verifier } from "./verify/claims.ts";
import { type Claim, Doubt, demand, type Fields, fieldsOf, listOf, Refusal, Source } from "./verify/claims.ts";
import { SERVICE_LEVELS } from "./verify/service-levels.ts";

export interface Verification {
  /** `unknown` if nothing was refused, but something could not be confirmed, as when a budget is spent or there is no witness. */
  readonly verdict: "verified" | "refused" | "unknown";
  /** How many witnesses, or orders of a certificate, were confirmed. A report with no anomaly has none. */
  readonly confirmed: number;
  readonly reason?: string;
}

export interface VerifySettings {
  /** The user's own model. A report names its model, but can never have one loaded. */
  readonly own?: Model;
  readonly maxSteps?: number;
}

const VERDICTS: readonly unknown[] = ["valid", "invalid", "unknown"];
const NOTHING_TO_VERIFY = "it has no witness to re-check; only check --certificate proves a history valid";
/** With these errors the history is readable, but the report's model or options do not fit it. */
const MISFITS = ["usage", "wrong-model"];

/** Throws an `AlibiError` for what is no report at all, or names a model that is not at hand. */
export function requireReport(report: unknown, own: Model | undefined): asserts report is Fields {
  if (!isRecord(report) || typeof report.model !== "string" || !VERDICTS.includes(report.verdict)) {
    throw new AlibiError("unreadable", "this is no report with a model and a verdict, as `alibi check --json` prints");
  }
  if (own || MODELS.some(({ name }) => name === report.model)) return;
  throw new AlibiError("usage", `the model ${brief(report.model)} is not built in; give its file with --model`);
}

export async function verifyReport(
  history: History,
  report: unknown,
  settings: VerifySettings = {},
): Promise<Verification> {
  requireReport(report, settings.own);
  const events = isRecord(report.coverage) ? report.coverage.events : undefined;
  const mayBeLive = report.verdict === "invalid" && Number.isInteger(events) && Number(events) > 0;
  if (mayBeLive && Number(events) < history.length) {
    return verifyAgainst(prefixOf(history, Number(events)), report, settings, true);
  }
  const result = await verifyAgainst(history, report, settings, false);
  if (result.verdict !== "refused" || !mayBeLive || events !== history.length) return result;
  const asLive = await verifyAgainst(prefixOf(history, history.length), report, settings, true);
  return asLive.verdict === "refused" ? result : asLive;
}

/** A live report is of the events so far. A gap then stands for the rest, as it does in a live check. */
function prefixOf(history: History, length: number): History {
  const prefix = new HistoryBuilder();
  prefix.append({ ...history, length }, 1);
  addEvent(prefix, GAP, history.line[length - 1]! + 1);
  return prefix.snapshot();
}

async function verifyAgainst(
  history: History,
  report: Fields,
  { own, maxSteps }: VerifySettings,
  isLive: boolean,
): Promise<Verification> {
  let confirmed = 0;
  let subject = "";
  let doubt: string | undefined;
  try {
    demand(!own || own.name === report.model, `it is for the model ${brief(report.model)}, not ${brief(own?.name)}`);
    const { model, consistencyModels } = report;
    // What was expected bears on no witness, and the history has been read.
    const { expect: _, format: _format, ...given } = fieldsOf(report.options ?? {}, "options");
    const options = { ...given, model, consistencyModels } as CheckOptions;
    const coverage = fieldsOf(report.coverage ?? {}, "coverage");
    const prepared = await prepareCheck(history, options, undefined, own);
    const source = new Source(prepared.input, isLive, maxSteps);
    const verifier = await prepared.model.verifier(source);
    demandSameCounts(source, isLive ? { ...coverage, events: history.length } : coverage);
    const levels = fieldsOf(report.levels ?? {}, "levels");
    const parts = claimsOf(report).map((claim, i) => ({
      name: `anomaly ${i + 1} (${brief(claim.type)})`,
      count: 1,
      verify: () => (SERVICE_LEVELS.get(claim.type) ?? (() => verifier.anomaly(claim, levels)))(source, claim),
    }));
    if (report.certificate !== undefined) {
      const proofs = listOf(report.certificate, "a certificate").map((proof) => fieldsOf(proof, "an order"));
      demand(report.verdict === "valid" && proofs.length > 0, "a certificate must hold an order, and say valid");
      demand(prepared.input.operations.gap < 0, "the history has a gap, so no order proves it valid");
      parts.push({
        name: "the certificate",
        count: proofs.length,
        verify: () => verifyCertificate(prepared, verifier, proofs),
      });
    }
    const isFinal = !isLive || provesInvalid({ ...report, options: given } as unknown as Report, prepared.model);
    demand(isFinal, `it is for the first ${coverage.events} events, and later ones could explain its anomalies`);
    if (parts.length === 0) doubt = NOTHING_TO_VERIFY;
    for (const { name, count, verify } of parts) {
      subject = `${name}: `;
      try {
        source.inSomeReading(verify);
        confirmed += count;
      } catch (error) {
        if (!(error instanceof Doubt)) throw error;
        doubt ??= subject + error.message;
      }
    }
  } catch (error) {
    if (!(error instanceof Refusal || (error instanceof AlibiError && MISFITS.includes(error.code)))) throw error;
    return { verdict: "refused", confirmed, reason: subject + error.message };
  }
  return doubt ? { verdict: "unknown", confirmed, reason: doubt } : { verdict: "verified", confirmed };
}

/** The orders prove the level. A `valid` also says that something was tested, and that the service levels were met. */
function verifyCertificate({ model, input }: PreparedCheck, verifier: Verifier, proofs: readonly Fields[]): void {
  demand(verifier.certificate, `the ${model.name} model has no certificates`);
  const activity = verifier.certificate(proofs);
  const { count, outcome, hasRealTime, sessionCount } = input.operations;
  const why = whyUntested(activity, outcome.subarray(0, count).includes(OK), hasRealTime || sessionCount === 1);
  demand(!why, `${why}, so nothing was tested`);
  const passed = {
    consistencyModels: [],
    verdict: "valid",
    ...new Anomalies().summary(),
    levels: {},
    activity,
  } as const;
  demand(withServiceLevels(input, passed).verdict === "valid", "the history does not meet the report's service levels");
}

function demandSameCounts({ input: { history, operations } }: Source, coverage: Fields): void {
  const { count, outcome } = operations;
  const ending = (type: number): number => outcome.subarray(0, count).filter((each) => each === type).length;
  const counts = { events: history.length, operations: count, ok: ending(OK), fail: ending(FAIL), info: ending(INFO) };
  for (const [name, actual] of Object.entries(counts)) {
    const stated = coverage[name] ?? actual;
    demand(stated === actual, `it is for another history: it counts ${brief(stated)} ${name}, and this has ${actual}`);
  }
}

/** The anomalies, which must agree with the verdict and with the list of types. */
function claimsOf(report: Fields): Claim[] {
  const claims = listOf(report.anomalies ?? [], "anomalies").map((anomaly): Claim => {
    const fields = fieldsOf(anomaly, "an anomaly");
    const { type } = fields;
    demand(typeof type === "string", "an anomaly has no type");
    return { ...fields, type, ops: listOf(fields.ops, "ops"), witness: fieldsOf(fields.witness, "a witness") };
  });
  const types = listOf(report.anomalyTypes ?? [], "anomalyTypes");
  const shown = new Set<unknown>(claims.map(({ type }) => type));
  for (const type of [...types, ...Object.keys(fieldsOf(report.anomalyCounts ?? {}, "anomalyCounts"))]) {
    demand(shown.has(type), `it lists ${brief(type)}, but has no witness of it`);
  }
  for (const type of shown) demand(types.includes(type), `its anomalyTypes leave out ${brief(type)}`);
  if (report.verdict === "invalid") demand(claims.length > 0, "it says invalid, but has no witness");
  else demand(claims.length === 0, `it says ${report.verdict}, but has anomalies`);
  return claims;
}
