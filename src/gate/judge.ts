/** A gate's judgement: a pure function of its terms, and of the runs that the service holds for it. */

import { isDeepStrictEqual } from "node:util";
import type { CheckOptions } from "../../checkers/options.ts";
import { AlibiError } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";
import type { Account } from "../contracts/account.ts";
import type { RunVerdict } from "../contracts/runs.ts";
import { type Plan, planOf, type Scenario } from "../contracts/scenario.ts";
import { counted } from "../report/words.ts";
import { chanceText, isConvincing, luckOf, MAX_LUCK, MAX_TRIALS, trialsNeeded } from "./luck.ts";
import {
  GATE_STATUS,
  type GateReason,
  type GateResult,
  type GateTrial,
  SIDES,
  type Side,
  withOutcome,
} from "./result.ts";
import { weakenedClaims, weakenings } from "./terms.ts";
import { effective, shortfalls } from "./work.ts";

/** Fixed before the first trial. */
export interface GateTerms {
  readonly id: string;
  readonly pre: Scenario;
  readonly post: Scenario;
  readonly trials: number;
  /** Of the first trial. The others count up from it. */
  readonly seed: number;
  readonly durationMs?: number;
  readonly finding?: string;
}

/** All but `account` is the service's own knowledge. */
export interface HeldTrial extends Pick<GateTrial, "side" | "run" | "findings"> {
  /** Of its history. */
  readonly verdict: RunVerdict;
  readonly sealed: boolean;
  /** Why the verdict is `unknown`. */
  readonly reason?: string;
  /** What its history holds. */
  readonly acknowledged: number;
  readonly faultEvents: number;
  /** What it was checked against. */
  readonly options: CheckOptions;
  readonly subject?: string;
  readonly account?: Account;
}

type Sides<T> = Readonly<Record<Side, T>>;

/** A run's clock starts a little before its workload does. */
const MIN_SHARE_OF_LIMIT = 0.9;
const MAX_QUOTED = 300;
const WHEN: Sides<string> = { pre: "before", post: "after" };

/** Its `fixed` has each finding for which the evidence is enough. */
export function judgeGate(terms: GateTerms, held: readonly HeldTrial[], attempt: number): GateResult {
  const { finding, trials } = terms;
  const plans = { pre: planOf(terms.pre, terms.durationMs), post: planOf(terms.post, terms.durationMs) };
  const runs = { pre: held.filter(({ side }) => side === "pre"), post: held.filter(({ side }) => side === "post") };
  const showing = (id: string | undefined): number =>
    runs.pre.filter(({ findings }) => findings.some((one) => id === undefined || one.id === id)).length;
  const showed = showing(finding);
  const failed = runs.post.filter(({ verdict, findings }) => verdict === "invalid" || findings.length > 0);
  const luck = failed.length > 0 || runs.post.length === 0 ? null : luckOf(showed, runs.pre.length, runs.post.length);

  const reasons: GateReason[] = [];
  const refuse = (code: GateReason["code"], texts: readonly string[]): void => {
    for (const text of new Set(texts)) reasons.push({ code, text });
  };
  refuse(
    "still-fails",
    failed.slice(0, 1).map((run) => `${nameOf(run)} failed with ${signaturesOf([run])}`),
  );
  refuse(
    "weakened",
    weakened(plans, runs).map((text) => `the test after is not as hard: ${text}`),
  );
  // After either of those the trials are not all run, so nothing more can be said of them.
  if (reasons.length === 0) {
    refuse(
      "wrong-trials",
      SIDES.flatMap((side) => strays(terms, side, plans[side], runs[side])),
    );
    refuse("unfinished", held.flatMap((run) => unfinished(run) ?? []).slice(0, 3));
  }
  if (reasons.length === 0) {
    if (showing(undefined) === 0) refuse("not-reproduced", [`no bug showed in ${counted(trials, "run")} before`]);
    else if (showed === 0)
      refuse("other-bug", [`the runs before showed ${signaturesOf(runs.pre)}, and not ${finding}`]);
    reasons.push(...shortfalls(plans.pre, accountsOf(runs.pre), accountsOf(runs.post)));
    refuse("unfinished", runs.post.flatMap((run) => provesTooLittle(run) ?? []).slice(0, 3));
    if (showed > 0 && !isConvincing(showed, trials, attempt))
      refuse("could-be-luck", [tooThin(showed, trials, attempt)]);
  }

  const outcome = failed.length > 0 ? "failed" : reasons.length > 0 ? "inconclusive" : "passed";
  const candidates = finding ? [finding] : new Set(runs.pre.flatMap(({ findings }) => findings.map(({ id }) => id)));
  const passing = `the bug showed in ${showed} of ${counted(trials, "run")} before, and nothing did after`;
  return {
    gate: terms.id,
    outcome,
    status: GATE_STATUS[outcome],
    summary: `${outcome}: ${reasons[0]?.text ?? passing}`,
    reasons,
    finding,
    trials,
    pre: { scenario: terms.pre.name, runs: runs.pre.length, showed },
    post: { scenario: terms.post.name, runs: runs.post.length, failed: failed.length },
    luck,
    attempt,
    fixed: outcome === "passed" ? [...candidates].filter((id) => isConvincing(showing(id), trials, attempt)) : [],
    runs: held.map(({ side, run, verdict, findings, account }) => {
      const { seed, ending, durationMs, work, faults, folder, doubt } = account ?? {};
      return withOutcome({ side, run, seed, verdict, findings, ending, durationMs, work, faults, folder }, doubt);
    }),
  };
}

/** By the scenarios, and then by what the service really checked. */
function weakened(plans: Sides<Plan>, runs: Sides<readonly HeldTrial[]>): string[] {
  const written = weakenings(plans.pre, plans.post);
  if (written.length > 0) return written;
  const [pre, post] = SIDES.map((side) => runs[side].filter(({ account }) => account)) as [HeldTrial[], HeldTrial[]];
  return pre.flatMap((before) =>
    post.flatMap((after) => [
      ...weakenedClaims(before.options, after.options),
      ...(before.subject === after.subject ? [] : ["it is of another subject"]),
    ]),
  );
}

/** Each side must have exactly the runs that were agreed. */
function strays({ trials, seed }: GateTerms, side: Side, plan: Plan, runs: readonly HeldTrial[]): string[] {
  if (runs.length !== trials) {
    return [`the gate is for ${counted(trials, "run")} ${WHEN[side]} the change, and ${runs.length} began`];
  }
  const accounts = accountsOf(runs);
  const seeds = new Set(accounts.map((account) => account.seed).filter((one) => one >= seed && one < seed + trials));
  if (seeds.size < accounts.length)
    return [`the runs ${WHEN[side]} must have one each of ${trials} seeds from ${seed}`];
  const stranger = runs.find(({ account }) => account && !follows(account, plan));
  return stranger ? [`${nameOf(stranger)} had another scenario or time limit than the gate's`] : [];
}

function follows({ scenario, limitMs }: Account, plan: Plan): boolean {
  try {
    return isDeepStrictEqual(planOf(scenario, limitMs), plan);
  } catch (error) {
    if (error instanceof AlibiError) return false;
    throw error;
  }
}

function unfinished(run: HeldTrial): string | undefined {
  const { side, sealed, account, acknowledged, faultEvents } = run;
  if (!sealed || !account?.ending) return `${nameOf(run)} has not ended, or has been deleted`;
  if (side === "pre") return undefined;
  const { ending, durationMs, limitMs, work } = account;
  if (ending !== "time-limit" || durationMs < MIN_SHARE_OF_LIMIT * limitMs) {
    return `${nameOf(run)} was cut short (${ending}) at ${Math.round(durationMs)} of ${limitMs} ms`;
  }
  const isBorneOut = work.reads.ok + work.writes.ok <= acknowledged && (effective(account) === 0 || faultEvents > 0);
  return isBorneOut ? undefined : `${nameOf(run)} gives account of more than its history holds`;
}

function provesTooLittle(run: HeldTrial): string | undefined {
  const { verdict, reason, account } = run;
  if (verdict !== "valid") return `${nameOf(run)} has the verdict ${verdict}${reason ? `: ${reason}` : ""}`;
  return account!.doubt && `${nameOf(run)} proves too little: ${brief(account!.doubt, MAX_QUOTED)}`;
}

function tooThin(showed: number, trials: number, attempt: number): string {
  const bar = `${chanceText(MAX_LUCK / attempt)}${attempt > 1 ? `, as this is attempt ${attempt}` : ""}`;
  const needed = trialsNeeded(showed / trials, attempt + 1);
  return (
    `the bug showed in ${showed} of ${counted(trials, "run")} before, so the clean runs are luck with a chance of ` +
    `${chanceText(luckOf(showed, trials, trials))}, and the most that passes is ${bar}; ` +
    (needed ? `try --trials ${needed} or more` : `${MAX_TRIALS} trials would not do, so make the bug show more often`)
  );
}

function accountsOf(runs: readonly HeldTrial[]): Account[] {
  return runs.flatMap(({ account }) => account ?? []);
}

function nameOf({ side, run, account }: HeldTrial): string {
  return account ? `the run ${WHEN[side]} with seed ${account.seed}` : `the run ${run}`;
}

function signaturesOf(runs: readonly HeldTrial[]): string {
  const signatures = new Set(runs.flatMap(({ findings }) => findings.map(({ signature }) => signature)));
  return [...signatures].slice(0, 5).join(", ") || "an anomaly";
}
