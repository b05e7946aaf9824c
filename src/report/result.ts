/** How the check of one file ended. */

import type { Report, Verdict } from "../../checkers/engine/report.ts";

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
