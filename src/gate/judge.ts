/** A gate's judgement: a pure function of its terms, and of the runs that the service holds for it. */

import { isDeepStrictEqual } from "node:util";
import { AlibiError } from "../../histories/errors.ts";
import type { Account, Digests } from "../contracts/account.ts";
import { isTripwire } from "../contracts/outcome.ts";
import { type Plan, planOf, type Scenario } from "../contracts/scenario.ts";
import { counted } from "../report/words.ts";
import { changedParts, changeOf } from "./change.ts";
import { costOf } from "./cost.ts";
import { chanceText, isConvincing, luckOf, MAX_LUCK, MAX_TRIALS, trialsNeeded } from "./luck.ts";
import {
  GATE_STATUS,
  type GateReason,
  type GateResult,
  type GateTrial,
  SIDES,
  type Side,
  type Sides,
  withOutcome,
} from "./result.ts";
import { shifts } from "./shares.ts";
import { weakenedClaims, weakenings } from "./terms.ts";
import { type HeldTrial, nameOf, provesTooLittle, unfinished, WHEN, weakness } from "./trial.ts";
import { fewerCycles, shortfalls } from "./work.ts";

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
  /** Of the code that makes the test. `filed` is of the test that filed the finding. */
  readonly tests?: Sides<Digests> & { readonly filed?: Digests };
  /** The operator has accepted that they differ. */
  readonly acceptChangedTest?: boolean;
}

type Shown = GateTrial["findings"][number];

/** Its `fixed` has each finding for which the evidence is enough. */
export function judgeGate(terms: GateTerms, held: readonly HeldTrial[], attempt: number): GateResult {
  const { finding, trials } = terms;
  const plans = { pre: planOf(terms.pre, terms.durationMs), post: planOf(terms.post, terms.durationMs) };
  const runs = { pre: held.filter(({ side }) => side === "pre"), post: held.filter(({ side }) => side === "post") };
  const accounts = { pre: accountsOf(runs.pre), post: accountsOf(runs.post) };
  const [before, after] = SIDES.map(
    (side) => new Set(runs[side].flatMap(({ findings }) => findings.map(({ id }) => id))),
  );
  const counts = (one: Shown): boolean => isDamning(one, finding) || !(one.excused || before!.has(one.id));
  const isUnexplained = ({ verdict, findings, account }: HeldTrial): boolean =>
    verdict === "invalid" && (account?.diagnosing === true || findings.every(isTripwire));
  const failed = runs.post.filter((run) => isUnexplained(run) || run.findings.some(counts));
  const showing = (isIt: (one: Shown) => boolean): number =>
    runs.pre.filter(({ findings }) => findings.some(isIt)).length;
  const isBug = ({ id, excused }: Shown): boolean => !(excused && after!.has(id));
  const showed = showing(finding === undefined ? isBug : ({ id }) => id === finding);
  const luck = failed.length > 0 || runs.post.length === 0 ? null : luckOf(showed, runs.pre.length, runs.post.length);
  const test = changedTest(terms);

  const reasons: GateReason[] = [];
  const refuse = (code: GateReason["code"], texts: readonly string[]): void => {
    for (const text of new Set(texts)) reasons.push({ code, text });
  };
  refuse(
    "still-fails",
    failed.slice(0, 1).map((run) => `${nameOf(run)} failed with ${signaturesOf(run.findings.filter(counts))}`),
  );
  refuse(
    "weakened",
    weakened(plans, runs).map((text) => `the test after is not as hard: ${text}`),
  );
  refuse("changed-test", [
    ...(terms.acceptChangedTest ? [] : test.map((text) => `${text}, and only the operator can accept a changed test`)),
    ...held.flatMap((run) => strayTest(run, terms, plans[run.side]) ?? []).slice(0, 1),
  ]);
  // After any of those the trials are not all run, so nothing more can be said of them.
  if (reasons.length === 0) {
    refuse(
      "wrong-trials",
      SIDES.flatMap((side) => strays(terms, side, plans[side], runs[side])),
    );
    refuse("unfinished", held.flatMap((run) => unfinished(run) ?? []).slice(0, 3));
  }
  if (reasons.length === 0) {
    const others = runs.pre.flatMap(({ findings }) => findings.filter(isBug));
    if (others.length === 0) refuse("not-reproduced", [`no bug showed in ${counted(trials, "run")} before`]);
    else if (showed === 0) refuse("other-bug", [`the runs before showed ${signaturesOf(others)}, and not ${finding}`]);
    reasons.push(...shortfalls(plans.pre, accounts.pre, accounts.post));
    if (!reasons.some(({ code }) => code === "fewer-faults")) {
      refuse("fewer-faults", fewerCycles(accounts.pre, accounts.post).slice(0, 1));
    }
    refuse("other-work", shifts(accounts.pre, accounts.post));
    refuse("unfinished", runs.post.flatMap((run) => provesTooLittle(run) ?? []).slice(0, 3));
    refuse("weak-run", runs.post.flatMap((run) => weakness(run) ?? []).slice(0, 3));
    if (showed > 0 && !isConvincing(showed, trials, attempt))
      refuse("could-be-luck", [tooThin(showed, trials, attempt)]);
  }

  const outcome = failed.length > 0 ? "failed" : reasons.length > 0 ? "inconclusive" : "passed";
  // Nothing with their signature is left, so findings that share one stand or fall together.
  const isProved = ({ signature }: Shown): boolean =>
    isConvincing(
      showing((one) => isBug(one) && one.signature === signature),
      trials,
      attempt,
    );
  const proved = runs.pre.flatMap(({ findings }) => findings.filter((one) => isBug(one) && isProved(one)));
  const candidates = finding ? [finding] : [...new Set(proved.map(({ id }) => id))];
  const tolerated = runs.post.flatMap(({ findings }) => findings.filter((one) => !counts(one)).map(({ id }) => id));
  const passing = `the bug showed in ${showed} of ${counted(trials, "run")} before, and in none after`;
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
    fixed: outcome === "passed" ? candidates : [],
    tolerated: [...new Set(tolerated)],
    change: { ...changeOf(terms, accounts), test },
    cost: accounts.pre.length > 0 && accounts.post.length > 0 ? costOf(accounts) : undefined,
    runs: held.map(({ side, run, verdict, findings, account }) => {
      const { seed, ending, durationMs, work, faults, folder, doubt } = account ?? {};
      return withOutcome({ side, run, seed, verdict, findings, ending, durationMs, work, faults, folder }, doubt);
    }),
  };
}

/** Whether a finding in a run after fails the gate, whatever the runs before show. */
export function isDamning({ id, excused, wasFixed }: Shown, finding: string | undefined): boolean {
  return id === finding || wasFixed === true || (finding === undefined && !excused);
}

export function changedTest({ tests }: Pick<GateTerms, "tests">): string[] {
  return [
    ...changedParts(tests?.pre, tests?.post).map((part) => `${part} is not the same before and after`),
    ...changedParts(tests?.filed, tests?.pre).map((part) => `${part} has changed since the finding was filed`),
  ];
}

function strayTest(run: HeldTrial, { tests }: GateTerms, plan: Plan): string | undefined {
  const agreed = tests?.[run.side] ?? {};
  if (!run.account) return undefined;
  if (plan.subject.type === undefined && Object.keys(agreed).length === 0) {
    return "the gate was not given the digests of the subject's code";
  }
  return isDeepStrictEqual(run.account.test ?? {}, agreed) ? undefined : `the test changed for ${nameOf(run)}`;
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

function tooThin(showed: number, trials: number, attempt: number): string {
  const bar = `${chanceText(MAX_LUCK / attempt)}${attempt > 1 ? `, as this is attempt ${attempt}` : ""}`;
  const needed = trialsNeeded(showed / trials, attempt + 1);
  return (
    `the bug showed in ${showed} of ${counted(trials, "run")} before, so a change that did nothing would look as good ` +
    `${chanceText(luckOf(showed, trials, trials))} of the time, and the most that passes is ${bar}; ` +
    (needed ? `try --trials ${needed} or more` : `${MAX_TRIALS} trials would not do, so make the bug show more often`)
  );
}

function accountsOf(runs: readonly HeldTrial[]): Account[] {
  return runs.flatMap(({ account }) => account ?? []);
}

function signaturesOf(findings: readonly Shown[]): string {
  const names = findings.map(({ id, signature }) => `${signature} (${id})`);
  return [...new Set(names)].slice(0, 5).join(", ") || "an anomaly";
}
