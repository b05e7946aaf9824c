/** The outcome of a run as a whole. The runner, the service and the gate all take it from here. */

import type { Account, Ending } from "./account.ts";
import type { RunFinding } from "./findings.ts";
import type { RunVerdict } from "./runs.ts";

/** What bears on a chaos run's outcome besides its history. */
export interface Conduct extends Pick<Account, "ending" | "faults"> {
  /** The account's, or else the report's. */
  readonly doubt?: string;
  /** Without those that were ruled `expected` when the run showed them. */
  readonly tripwires: readonly { readonly signature: string }[];
  /** Its history's anomalies were all ruled so. */
  readonly isExcused?: boolean;
}

export interface RunOutcome<Verdict extends RunVerdict = RunVerdict> {
  readonly verdict: Verdict;
  readonly reason?: string;
}

const CUT_SHORT: Partial<Record<Ending, string>> = {
  interrupted: "the run was interrupted",
  "disk-floor": "the run stopped at the free-disk floor",
};

/** A run that gave no account of itself has no `conduct`. */
export function outcomeOfRun<Verdict extends RunVerdict>(
  history: RunOutcome<Verdict>,
  conduct: Conduct | undefined,
): RunOutcome<Verdict | "valid" | "invalid" | "unknown"> {
  if (conduct?.isExcused && history.verdict === "invalid") {
    return outcomeOfRun({ verdict: "valid", reason: "its anomalies are ruled expected" }, conduct);
  }
  if (!conduct || history.verdict === "invalid") return history;
  const { ending, tripwires } = conduct;
  if (tripwires.length > 0) {
    return { verdict: "invalid", reason: `it set off ${tripwires.map(({ signature }) => signature).join(", ")}` };
  }
  if (history.verdict === "pending" || history.verdict === "error") return history;
  const reason = (ending && CUT_SHORT[ending]) ?? (history.verdict === "valid" ? doubtOf(conduct) : undefined);
  return reason === undefined ? history : { verdict: "unknown", reason };
}

/** What a run's findings make of its conduct. */
export function conductBy(
  findings: readonly Pick<RunFinding, "signature" | "excused">[],
): Pick<Conduct, "tripwires" | "isExcused"> {
  const anomalies = findings.filter((finding) => !isTripwire(finding) && finding.signature !== "stall");
  return {
    tripwires: findings.filter((finding) => isTripwire(finding) && !finding.excused),
    isExcused: anomalies.length > 0 && anomalies.every(({ excused }) => excused),
  };
}

export function isTripwire({ signature }: { readonly signature: string }): boolean {
  return signature.startsWith("tripwire:");
}

/** Why a valid history proves too little. */
function doubtOf({ ending, doubt, faults }: Conduct): string | undefined {
  if (ending !== "time-limit")
    return ending ? "the run stopped before its time limit" : "the run did not say how it ended";
  const tallies = Object.values(faults);
  const isFaultless = tallies.length > 0 && tallies.every(({ injected }) => injected === 0);
  return doubt ?? (isFaultless ? "no fault took effect" : undefined);
}
