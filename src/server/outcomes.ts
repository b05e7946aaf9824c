/** How a whole check ended, whether with a report, bad input or a crash. */

import { reportedOptions } from "../../checkers/engine/options.ts";
import type { Report } from "../../checkers/engine/report.ts";
import { type CheckOptions, MODEL_OPTIONS } from "../../checkers/options.ts";
import { modelNamed } from "../../checkers/registry.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { toJson } from "../../histories/json.ts";
import type { RunVerdict } from "../contracts/runs.ts";

export interface CheckOutcome {
  readonly verdict: Exclude<RunVerdict, "pending">;
  /** The line that `alibi check --json` would print. */
  readonly json: string;
}

export function outcomeOf(file: string, report: Report): CheckOutcome {
  return { verdict: report.verdict, json: toJson({ file, ...report }) };
}

/** The JSON of a live proof, as the final report of a run whose last check gave none. */
export function standingProof(json: string): string {
  const doubt = "the last check did not finish, so only a part of the history was judged";
  return toJson({ ...(parseExactJson(json) as object), doubt });
}

/** Bad input is an error. A crash says nothing of the history, so it is `unknown`. */
export function outcomeOfFailure(file: string, options: CheckOptions, events: number, thrown: unknown): CheckOutcome {
  if (thrown instanceof AlibiError) {
    const error = { code: thrown.code, message: thrown.message, line: thrown.line };
    return { verdict: "error", json: toJson({ file, verdict: "error", error }) };
  }
  return outcomeOf(file, {
    model: options.model === undefined ? "unknown" : modelNamed(options.model).name,
    consistencyModels: options.consistencyModels ?? [],
    verdict: "unknown",
    reason: `the check did not finish: ${messageOf(thrown)}; try the history with alibi check`,
    options: reportedOptions(MODEL_OPTIONS, options),
    anomalyTypes: [],
    anomalies: [],
    anomalyCounts: {},
    levels: {},
    warnings: [],
    coverage: { events, operations: 0, ok: 0, fail: 0, info: 0, faults: 0 },
  });
}
