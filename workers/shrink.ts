/** A whole shrink: the first check, which may use the pool, and then the search for a smaller history. */

import { chooseAnomaly, type Shrunk, shrinkHistory, withoutRunDemands } from "../checkers/shrink.ts";
import { AlibiError } from "../histories/errors.ts";
import type { History } from "../histories/history.ts";
import { checkHistoryOn, type HistoryCheck } from "./check.ts";
import type { Pool } from "./pool.ts";

/** `type` picks the kind of anomaly. `operations` counts those of the original history. */
export async function shrinkOn(
  pool: Pool,
  history: History,
  check: HistoryCheck,
  type: string | undefined,
): Promise<{ shrunk: Shrunk; operations: number }> {
  const options = withoutRunDemands(check.options);
  const report = await checkHistoryOn(pool, history, { ...check, options });
  if (report.verdict !== "invalid" && Object.keys(options).length < Object.keys(check.options).length) {
    const { verdict, anomalyTypes } = await checkHistoryOn(pool, history, check);
    const message = `the history only misses service levels (${anomalyTypes.join(", ")}), which no small part of it shows`;
    if (verdict === "invalid") throw new AlibiError("nothing-to-shrink", message);
  }
  const anomaly = chooseAnomaly(report, type);
  check.progress?.("shrinking");
  const shrunk = await shrinkHistory(history, options, anomaly, check.local?.entry);
  return { shrunk, operations: report.coverage.operations };
}
