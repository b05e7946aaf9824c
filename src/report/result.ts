/** How the check of one file ended. */

import type { Report } from "../../checkers/report.ts";

export interface ResultError {
  readonly code: string;
  readonly message: string;
  readonly line?: number;
}

export type FileResult = { readonly file: string } & (
  | { readonly report: Report; readonly error?: undefined }
  | { readonly report?: undefined; readonly error: ResultError }
);
