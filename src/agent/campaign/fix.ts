/** Gives a trial's findings to the agent, and has the gate judge what it did. */

import { cpSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../histories/errors.ts";
import { toJson } from "../../../histories/json.ts";
import { withoutSecrets } from "../../chaos/secrets/variables.ts";
import { runJob } from "../jobs/job.ts";
import { changed } from "../policy.ts";
import { agentCall, type Context } from "./context.ts";
import type { Entry } from "./file.ts";
import type { Fix, Trial } from "./ledger.ts";

type Judgement = Pick<Fix, "won" | "why" | "gate">;

/** It asks the ledger what is left to try, so a resume takes up where a kill cut it off. */
export async function attend(context: Context, trial: Trial): Promise<void> {
  const { campaign, ledger, signal, log } = context;
  if (!campaign.agent || trial.repair) return;
  const entry = campaign.entries.find(({ scenario }) => scenario.name === trial.scenario)!;
  for (const { id } of trial.findings) {
    const lossesInARow = (): number => {
      const own = ledger.fixes.entries.filter(({ finding }) => finding === id);
      const lastWin = own.findLastIndex(({ won }) => won);
      return own[lastWin]?.trial === trial.trial ? Number.POSITIVE_INFINITY : own.length - 1 - lastWin;
    };
    const isOurs = async (): Promise<boolean> => {
      const { state, proof } = await context.findings.get(id);
      if (proof) return false;
      // A claim that follows an attempt is most likely the one that the agent left behind.
      return state === "open" || (state === "claimed" && lossesInARow() > 0);
    };
    while (lossesInARow() < campaign.agent.attempts && (await isOurs())) {
      log(`finding ${id}: calling the agent`);
      const fix = await attempt(context, entry, trial, id);
      if (signal.aborted && !fix.won) return;
      ledger.fixes.add(fix);
      log(`finding ${id}: ${fix.won ? (campaign.test ? "proved" : "fixed") : "not fixed"}: ${fix.why}`);
    }
  }
}

async function attempt(context: Context, entry: Entry, trial: Trial, finding: string): Promise<Fix> {
  const { campaign, ledger, signal, booking } = context;
  const call = agentCall(context, "fix", trial.trial);
  const { folder } = call;
  const last = ledger.fixes.entries.findLast((fix) => fix.finding === finding && !fix.won);
  const task = [
    "# Task: fix a bug",
    "",
    ...(entry.candidate
      ? [
          `Change the build that this subject runs: ${toJson(withoutSecrets(entry.candidate).subject)}. When you exit, the gate tests it.`,
          "The subject's module or client is the test. Leave it, and what it imports, as they are.",
        ]
      : []),
    ...(campaign.test
      ? [
          `When you exit, the test ${toJson(campaign.test.test)} must fail in ${toJson(campaign.test.preDir)} and pass in ${toJson(campaign.test.postDir)}.`,
          `The control ${toJson(campaign.test.control)} must pass in both.`,
        ]
      : []),
    ...(entry.candidate || campaign.test
      ? []
      : [`Fix it, and pass the gate with the finding ${finding}. Only that closes it.`]),
    "You need not claim the finding.",
    "Exit with 0 when you are done, or with another status to give up.",
    ...(last ? [`The last attempt failed. Why, as data: ${toJson(last.why)}`] : []),
  ];
  const brief = `${task.join("\n")}\n\n${await context.findings.brief(finding, signal)}`;
  mkdirSync(folder, { recursive: true });
  keepState(trial.folder, join(folder, "before"));
  const startedAt = performance.now();
  const env = { ...call.env, ALIBI_FINDING: finding };
  const { problem, agentMs } = await runJob("agent", { ...call, env, brief }, { signal, booking });
  const judgement = problem ? { won: false, why: problem } : await judge(context, entry, trial, finding, folder);
  const recoveryMs = judgement.won ? Math.round(performance.now() - startedAt) : undefined;
  return { trial: trial.trial, finding, ...judgement, agentMs, recoveryMs, folder, at: new Date().toISOString() };
}

async function judge(
  context: Context,
  entry: Entry,
  trial: Trial,
  finding: string,
  folder: string,
): Promise<Judgement> {
  const { campaign, signal, booking } = context;
  const { state, fix } = await context.findings.get(finding);
  if (!entry.candidate && (fix || !campaign.test)) {
    return fix
      ? { won: true, why: "the agent passed the gate", gate: fix.gate }
      : { won: false, why: `it is still ${state}` };
  }
  const where = {
    finding,
    out: join(folder, "gate"),
    server: context.service.url,
    // Only the holder of a claim may take its finding to the gate.
    token: state === "claimed" ? context.agentTokens.fix : context.token,
  };
  try {
    if (campaign.test) {
      const { gate, outcome, summary } = await runJob("testGate", { ...where, ...campaign.test }, { signal, booking });
      return { won: outcome === "passed", why: summary, gate };
    }
    const sides = { pre: changed(entry.scenario, trial.proposal), post: changed(entry.candidate!, trial.proposal) };
    const order = { ...where, ...sides, seed: trial.seed, keepState: true, trials: campaign.agent!.gateTrials };
    const { gate, outcome, summary, runs } = await runJob("gate", order, { signal, booking });
    keepState(runs.find(({ side }) => side === "post")?.folder, join(folder, "after"));
    return { won: outcome === "passed", why: summary, gate };
  } catch (error) {
    // Most likely the agent has left a build that does not start.
    return { won: false, why: `the gate could not run: ${messageOf(error)}` };
  }
}

function keepState(run: string | undefined, to: string): void {
  if (run !== undefined && existsSync(join(run, "state"))) cpSync(join(run, "state"), to, { recursive: true });
}
