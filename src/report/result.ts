/** How the check of one file ended. */

import type { Report, Verdict } from "../../checkers/engine/report.ts";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import manifest from "../../package.json" with { type: "json" };

export interface ResultError {
  readonly code: string;
  readonly message: string;
  readonly line?: number;
}

export type FileResult = { readonly file: string } & (
  | { readonly report: Report; readonly error?: undefined }
  | { readonly report?: undefined; readonly error: ResultError }
);

/** What a report means for the exit status. With `--expect`, success is to find what was expected. */
export function outcomeOf({ verdict, expected }: Report): Verdict {
  if (!expected) return verdict;
  if (Object.values(expected).every(Boolean)) return "valid";
  return verdict === "unknown" ? "unknown" : "invalid";
}

/** A crash must not exit with 1, which a script would take for `invalid`, so it too becomes a coded error. */
export function describeError(error: unknown): ResultError {
  if (error instanceof AlibiError) return { code: error.code, message: error.message, line: error.line };
  const missing = /^Cannot find package '([^']+)'/.exec(messageOf(error))?.[1];
  if (missing && missing in manifest.dependencies) {
    return {
      code: "not-installed",
      message: `this needs ${missing}, which is not installed; install the whole package, alibi-checker-*.tgz`,
    };
  }
  if (process.env.ALIBI_DEBUG) console.error(error);
  return { code: "internal", message: `Alibi itself failed: ${messageOf(error)} (ALIBI_DEBUG=1 shows where)` };
}
