/** Whether one clean run is enough to close a finding whose fix a test has proved. */

import { AlibiError } from "../../histories/errors.ts";
import type { Account } from "../contracts/account.ts";
import type { FindingRecord } from "../contracts/findings.ts";
import { conductBy } from "../contracts/outcome.ts";
import { planOf } from "../contracts/scenario.ts";
import { changedParts, isAnotherBuild } from "./change.ts";
import { shifts } from "./shares.ts";
import { weakenedClaims, weakenings } from "./terms.ts";
import { type HeldTrial, provesTooLittle, unfinished, weakness } from "./trial.ts";
import { effective, shortfalls } from "./work.ts";

/** `showing` is the account of a run that showed the bug. The clean run is held to it as a gate's run after would be. */
export function bearsOut(run: HeldTrial, finding: FindingRecord, showing: Account): boolean {
  if (run.subject !== finding.subject || unfinished(run) || provesTooLittle(run) || weakness(run)) return false;
  const account = run.account!;
  const isClean =
    run.findings.every(({ excused }) => excused) && (run.verdict === "valid" || conductBy(run.findings).isExcused);
  const { durationMs, faults } = finding.needs ?? { durationMs: showing.durationMs, faults: effective(showing) };
  if (!isClean || account.durationMs < durationMs || effective(account) < faults) return false;
  if (!isAnotherBuild(showing, account) || changedParts(finding.test, account.test).length > 0) return false;
  try {
    const [pre, post] = [planOf(showing.scenario, account.limitMs), planOf(account.scenario, account.limitMs)];
    const objections = [
      ...weakenings(pre, post),
      ...weakenedClaims({ ...run.options, ...pre.check }, run.options),
      ...shortfalls(pre, [showing], [account]),
      ...(showing.served ? shifts([showing], [account]) : []),
    ];
    return objections.length === 0;
  } catch (error) {
    if (error instanceof AlibiError) return false;
    throw error;
  }
}
