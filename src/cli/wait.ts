/** The work of `alibi wait`. */

import type { Verdict } from "../../checkers/engine/report.ts";
import { toJson } from "../../histories/json.ts";
import { runStatus, type Standing } from "../client/run-status.ts";
import { conductBy } from "../contracts/outcome.ts";
import { printable } from "../report/printable.ts";
import { findingLine, poll, printAnswer, type RemoteFlags, withServer } from "./remote.ts";
import { EXIT_STATUS } from "./status.ts";

export interface WaitFlags extends RemoteFlags {
  readonly timeout?: number;
}

/** Returns the exit status. */
export async function wait(run: string, flags: WaitFlags): Promise<number> {
  const status = await withServer(flags, (service) =>
    poll(flags.timeout ?? Number.POSITIVE_INFINITY, (wait) => runStatus(service, run, { wait, whole: true }), isDone),
  );
  const exitStatus = printOutcome(status, flags);
  printFindings(status, flags);
  // With `expect`, an anomaly is a success, but a tripwire never is.
  return conductBy(status.findings ?? []).tripwires.length > 0 ? EXIT_STATUS.invalid : exitStatus;
}

function isDone({ state, verdict }: Standing): boolean {
  return verdict === "invalid" || state === "stalled" || state === "sealed";
}

/** As `alibi run` does, it shows the report with the verdict of the run as a whole. */
function printOutcome(status: Standing, flags: RemoteFlags): number {
  const { report, verdict, reason, historyVerdict } = status;
  if (report && reason === undefined) return printAnswer(report, flags);
  if (verdict === "pending" || verdict === "error") return printBare(status, "unknown", whyPending(status), flags);
  if (!report || report.verdict === "error") return printBare(status, verdict, reason!, flags);
  const whole = { ...report, verdict, reason, historyVerdict };
  return printAnswer(whole, flags);
}

function whyPending({ state, updatedAt, checked, events }: Standing): string {
  const what = state === "stalled" ? `has stalled, with no batch since ${updatedAt}` : "has no verdict yet";
  return `the run ${what}; ${checked} of its ${events} events are checked`;
}

function printBare({ id }: Standing, verdict: Verdict, reason: string, { json }: RemoteFlags): number {
  const file = `${id}.jsonl`;
  console.log(
    json ? toJson({ file, verdict, reason }) : printable(`${file}: ${verdict.toUpperCase()}\nWhy: ${reason}`),
  );
  return EXIT_STATUS[verdict];
}

/** With `--json`, standard output has the report alone, and only a ruling is worth a line on standard error. */
function printFindings({ findings = [] }: Standing, { json }: RemoteFlags): void {
  for (const finding of findings) {
    const line = findingLine(finding);
    if (!json) console.log(printable(line));
    else if (finding.ruling) console.error(printable(line));
  }
}
