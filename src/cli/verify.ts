/** The work of `alibi verify`. */

import { requireReport, type Verification } from "../../checkers/verify.ts";
import { AlibiError } from "../../histories/errors.ts";
import { isRecord, toJson } from "../../histories/json.ts";
import { printableLine } from "../report/printable.ts";
import { describeError } from "../report/result.ts";
import { readJsonFile } from "./files.ts";
import { inOwnHeap } from "./own-heap.ts";
import { modelAtPath } from "./own-model.ts";
import { EXIT_STATUS, printError } from "./status.ts";
import type { VerifyFlags } from "./verify-file.ts";

const STATUS = { verified: EXIT_STATUS.valid, refused: EXIT_STATUS.invalid, unknown: EXIT_STATUS.unknown };

/** Prints the result or an error, and returns the exit status. */
export async function verifyFiles(historyPath: string, reportPath: string, flags: VerifyFlags): Promise<number> {
  let blamed = reportPath;
  try {
    const own = (await modelAtPath(flags.model))?.entry;
    if (flags.model !== undefined && !own) {
      throw new AlibiError(
        "usage",
        "--model takes the file of your own model; a built-in one is taken from the report",
      );
    }
    const report = readJsonFile(reportPath, "it as the JSON of one report");
    requireReport(report, own);
    blamed = historyPath;
    const stated = isRecord(report.options) ? report.options.format : undefined;
    const format = flags.format ?? (typeof stated === "string" ? stated : undefined);
    const result = await inOwnHeap("verify", { ...flags, format, file: historyPath, report }, flags.model);
    const text = `${reportPath}: ${summary(result, report.certificate !== undefined)}`;
    process.stdout.write(`${flags.json ? toJson({ file: reportPath, ...result }) : printableLine(text)}\n`);
    return STATUS[result.verdict];
  } catch (thrown) {
    return printError(blamed, describeError(thrown), flags.json);
  }
}

function summary({ verdict, confirmed, reason }: Verification, isCertificate: boolean): string {
  if (verdict !== "verified") return `${verdict.toUpperCase()}: ${reason}`;
  if (isCertificate) return "VERIFIED: the history replays in the certificate's order";
  return `VERIFIED: ${confirmed === 1 ? "its witness holds" : `all ${confirmed} witnesses hold`}`;
}
