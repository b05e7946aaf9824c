/** Checks one history for `alibi check`, and makes all else of it that needs the history. */

import { prepareCheck } from "../../checkers/check.ts";
import { certify } from "../../checkers/engine/check.ts";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import type { History } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { checkFileOn } from "../../workers/check.ts";
import { Pool, type Volunteer } from "../../workers/pool.ts";
import type { Tasks } from "../../workers/tasks.ts";
import { saveText } from "./files.ts";
import { modelAtPath } from "./own-model.ts";
import { ProgressLine } from "./progress.ts";

export interface CheckTask {
  readonly file: string;
  readonly format: string | undefined;
  readonly options: CheckOptions;
  readonly workers: number | undefined;
  /** Where to write the certificate, if one is wanted. */
  readonly certificate: string | undefined;
  readonly draws: boolean;
}

/** `html` is the report's part of a page. */
export async function checkFile(
  task: CheckTask,
  volunteer?: Volunteer<Tasks>,
): Promise<{ report: Report; html?: string }> {
  const { file, format, options, certificate } = task;
  const line = new ProgressLine(file);
  const check = { path: file, format, options, local: await modelAtPath(options.model), progress: line.show };
  let history: History | undefined;
  const hold = (read: History): void => {
    history = read;
  };
  const onHistory = certificate !== undefined || task.draws ? hold : undefined;
  const pool = new Pool(task.workers, undefined, volunteer);
  const report = await checkFileOn(pool, { ...check, onHistory }).finally(() => {
    line.clear();
    return pool.close();
  });
  if (certificate !== undefined) {
    // Any other verdict than `valid` is written without orders, so the file never keeps an earlier run's.
    const orders = certify(await prepareCheck(history!, options, undefined, check.local?.entry), report);
    await saveText(certificate, `${toJson({ ...report, certificate: orders })}\n`);
  }
  if (!task.draws) return { report };
  return {
    report,
    html: (await import("../report/html/report.ts")).reportBody(report, history, check.local?.entry).source,
  };
}
