/** The work of `alibi check`. */

import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { STANDARD_STREAM } from "../../histories/formats/formats.ts";
import type { History } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { checkFileOn } from "../../workers/check.ts";
import { type LocalModel, localModel } from "../../workers/custom-model.ts";
import { Pool } from "../../workers/pool.ts";
import { reportText } from "../report/text.ts";
import { ProgressLine } from "./progress.ts";
import { describeError, errorLine, type Outcome, outcomeOf, worstStatus } from "./status.ts";

export interface CheckSettings {
  readonly options: CheckOptions;
  readonly format: string | undefined;
  readonly workers: number | undefined;
  readonly directory: string | undefined;
  readonly json: boolean;
  readonly html?: string;
  readonly junit?: string;
  readonly certificate?: string;
}

/** Prints a report or an error for each file, and returns the exit status. */
export async function checkFiles(files: readonly string[], settings: CheckSettings): Promise<number> {
  const { options, format, directory, json } = settings;
  if (settings.certificate !== undefined && files.length > 1) {
    throw new AlibiError("usage", "--certificate takes one history at a time");
  }
  const wantsPages = settings.html !== undefined || settings.junit !== undefined;
  const pages = wantsPages ? new (await import("./check-pages.ts")).Pages(settings, files) : undefined;
  const pool = new Pool(settings.workers);
  const outcomes: Outcome[] = [];
  for (const [ordinal, file] of files.entries()) {
    const line = new ProgressLine(file, process.stderr);
    try {
      const check = { path: file, format, options, local: await modelAtPath(options.model), progress: line.show };
      let history: History | undefined;
      const onHistory = (read: History): void => {
        history = read;
      };
      const report = await checkFileOn(pool, { ...check, onHistory }).finally(line.clear);
      const asJson = (): string => `${toJson({ file, ...report })}\n`;
      if (directory !== undefined) {
        save(directory, reportName(files, ordinal), { json: asJson(), txt: reportText(file, report) });
      }
      if (settings.certificate !== undefined) {
        await (await import("./check-certificate.ts")).saveCertificate(settings.certificate, history!, check, report);
      }
      pages?.add({ file, report }, history);
      process.stdout.write(json ? asJson() : `${ordinal > 0 ? "\n" : ""}${reportText(file, report)}`);
      outcomes.push(outcomeOf(report));
    } catch (thrown) {
      const error = describeError(thrown);
      if (json) process.stdout.write(`${toJson({ file, verdict: "error", error })}\n`);
      else console.error(errorLine(file, error));
      pages?.add({ file, error });
      outcomes.push("error");
    }
  }
  await pool.close();
  pages?.write();
  return worstStatus(outcomes);
}

/** Loads what `--model` names if that is a file. No model in the registry has a slash or a dot in its name. */
export async function modelAtPath(name: string | undefined): Promise<LocalModel | undefined> {
  return name !== undefined && /[/\\]|\.[cm]?[jt]s$/i.test(name) ? localModel(pathToFileURL(name)) : undefined;
}

/** Jepsen calls every history `history.edn`, so files that share a name are told apart by their place. */
function reportName(files: readonly string[], ordinal: number): string {
  const name = basename(files[ordinal]!);
  const shared = files.some((other, i) => i !== ordinal && basename(other) === name);
  return `${name === STANDARD_STREAM ? "stdin" : name}${shared ? `.${ordinal + 1}` : ""}.report`;
}

function save(directory: string, name: string, byExtension: Record<string, string>): void {
  try {
    mkdirSync(directory, { recursive: true });
    for (const [extension, text] of Object.entries(byExtension)) {
      writeFileSync(join(directory, `${name}.${extension}`), text);
    }
  } catch (error) {
    throw new AlibiError("unwritable", `cannot save the report: ${messageOf(error)}`);
  }
}
