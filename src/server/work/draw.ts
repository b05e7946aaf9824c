/** Draws a run for its page. It goes through the whole history, so it must stay off the server's event loop. */

import type { Report } from "../../../checkers/engine/report.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import type { History } from "../../../histories/history.ts";
import { errorBody, pendingBody, reportBody } from "../../report/html/report.ts";
import type { ResultError } from "../../report/result.ts";
import { jsonOf, type KeptReport } from "../../store/reports.ts";
import type { Extent } from "./feed.ts";

export interface StoredDrawing {
  readonly extent: Extent;
  readonly report: KeptReport | undefined;
}

export function drawRun(history: History, kept: KeptReport | undefined, run: string): string {
  const addresses = { timeline: `/pages/runs/${run}/timeline`, shrunk: `/v1/runs/${run}/shrunk` };
  const report = kept && (parseExactJson(jsonOf(kept)) as Report | { error: ResultError });
  if (report && "error" in report) return errorBody(report.error).source;
  try {
    return (report ? reportBody(report, history, undefined, addresses) : pendingBody(history, addresses)).source;
  } catch (error) {
    // A proof stands even if the events after it cannot be paired.
    if (!(error instanceof AlibiError)) throw error;
    return report ? reportBody(report, undefined).source : "";
  }
}
