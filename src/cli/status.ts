/** How a command ends: its exit status, and its error as data. */

import type { Verdict } from "../../checkers/engine/report.ts";
import { toJson } from "../../histories/json.ts";
import { printableLine } from "../report/printable.ts";
import type { ResultError } from "../report/result.ts";

export type FileOutcome = Verdict | "error";

export const EXIT_STATUS: Record<FileOutcome, number> = { valid: 0, invalid: 1, error: 2, unknown: 3 };

const WORST_FIRST: readonly FileOutcome[] = ["error", "invalid", "unknown"];

export function worstStatus(outcomes: readonly FileOutcome[]): number {
  return EXIT_STATUS[WORST_FIRST.find((outcome) => outcomes.includes(outcome)) ?? "valid"];
}

/** `FILE:LINE: MESSAGE [CODE]`, as editors and CI logs expect. */
export function errorLine(where: string, { code, message, line }: ResultError): string {
  return printableLine(`${where}${line ? `:${line}` : ""}: ${message} [${code}]`);
}

/** Prints the error that a file met, as a line of JSON if that was asked for, and returns the exit status. */
export function printError(file: string, error: ResultError, json = false): number {
  if (json) console.log(toJson({ file, verdict: "error", error }));
  else console.error(errorLine(file, error));
  return EXIT_STATUS.error;
}
