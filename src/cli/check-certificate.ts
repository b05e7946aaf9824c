/** The work of `alibi check --certificate`. */

import { prepareCheck } from "../../checkers/check.ts";
import { certify } from "../../checkers/engine/certificate.ts";
import type { Report } from "../../checkers/engine/report.ts";
import type { History } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import type { HistoryCheck } from "../../workers/check.ts";
import { saveText } from "./files.ts";

/**
 * Writes the report with its orders. Any other verdict than `valid` is written without them, so that the file never
 * keeps an earlier run's certificate.
 */
export async function saveCertificate(
  path: string,
  history: History,
  check: HistoryCheck,
  report: Report,
): Promise<void> {
  const certificate = await certify(await prepareCheck(history, check.options, undefined, check.local?.entry), report);
  await saveText(path, `${toJson({ ...report, certificate })}\n`);
}
