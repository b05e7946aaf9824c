/** One run as the service holds it, and why a run after a change may count for nothing. */

import { measuresIn } from "../../checkers/engine/coverage.ts";
import { WEAK, weaknesses } from "../../checkers/engine/demands.ts";
import type { Report } from "../../checkers/engine/report.ts";
import type { CheckOptions } from "../../checkers/options.ts";
import { brief } from "../../histories/json.ts";
import type { Account } from "../contracts/account.ts";
import type { RunVerdict } from "../contracts/runs.ts";
import type { GateTrial, Side } from "./result.ts";
import { effective } from "./work.ts";

/** All but `account` is the service's own knowledge. */
export interface HeldTrial
  extends Pick<GateTrial, "side" | "run" | "findings">,
    Partial<Pick<Report, "reason" | "doubt" | "warnings" | "coverage">> {
  /** Of its history. */
  readonly verdict: RunVerdict;
  readonly sealed: boolean;
  /** What it was checked against. */
  readonly options: CheckOptions;
  readonly subject?: string;
  readonly account?: Account;
}

export const WHEN: Readonly<Record<Side, string>> = { pre: "before", post: "after" };

/** A run's clock starts a little before its workload does. */
const MIN_SHARE_OF_LIMIT = 0.9;
const MAX_QUOTED = 300;

export function unfinished(run: HeldTrial): string | undefined {
  const { side, sealed, account, coverage } = run;
  if (!sealed || !account?.ending || account.diagnosing) return `${nameOf(run)} has not ended, or has been deleted`;
  if (side === "pre") return undefined;
  const { ending, durationMs, limitMs, work } = account;
  // A schedule ends with its last round, and the count of its faults shows whether it got there.
  const hasRounds = Object(account.scenario.faults).rounds !== undefined;
  if (ending !== "time-limit" || (!hasRounds && durationMs < MIN_SHARE_OF_LIMIT * limitMs)) {
    return `${nameOf(run)} was cut short (${ending}) at ${Math.round(durationMs)} of ${limitMs} ms`;
  }
  const { ok = 0, faults = 0 } = coverage ?? {};
  const isBorneOut = work.reads.ok + work.writes.ok <= ok && (effective(account) === 0 || faults > 0);
  return isBorneOut ? undefined : `${nameOf(run)} claims more work than its history holds`;
}

/** For a run whose findings, if it has any, are no concern of this change. */
export function provesTooLittle(run: HeldTrial): string | undefined {
  const { verdict, reason, account } = run;
  if (verdict !== "valid" && verdict !== "invalid") {
    return `${nameOf(run)} has the verdict ${verdict}${reason ? `: ${reason}` : ""}`;
  }
  const doubt = account!.doubt ?? run.doubt;
  return doubt && `${nameOf(run)} proves too little: ${brief(doubt, MAX_QUOTED)}`;
}

export function weakness(run: HeldTrial): string | undefined {
  const { verdict, warnings = [], coverage, account } = run;
  // An invalid history gets no such warning.
  const signs = verdict === "invalid" && coverage ? weaknesses(measuresIn(coverage)) : warnings;
  const sign = signs.find((text) => text.startsWith(WEAK))?.slice(WEAK.length);
  if (!sign) return undefined;
  // A lone node that is slow to start is down for most of a run at the default pace of faults.
  const isMostlyDown = sign.endsWith("operations were acknowledged") && effective(account!) > 0;
  const advice = isMostlyDown ? "; if the faults keep the system down, lengthen faults.quiet on both sides" : "";
  return `${nameOf(run)} is a weak run: ${sign}${advice}`;
}

export function nameOf({ side, run, account }: HeldTrial): string {
  return account ? `the run ${WHEN[side]} with seed ${account.seed}` : `the run ${run}`;
}
