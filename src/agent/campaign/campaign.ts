/** Runs a campaign: one trial after another, each written to the ledger before anything else happens. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { plainName } from "../../../histories/history.ts";
import { Booking, clean } from "../../chaos/cluster/booking.ts";
import { prepare } from "../../chaos/plan/prepare.ts";
import { isUnsettled } from "../../contracts/findings.ts";
import { planOf, type Scenario } from "../../contracts/scenario.ts";
import { orUnwritable } from "../../files.ts";
import { runJob } from "../jobs/job.ts";
import { changed } from "../policy.ts";
import { agentCall, type Context } from "./context.ts";
import type { Campaign, Entry } from "./file.ts";
import { attend } from "./fix.ts";
import { type Fix, Ledger, type Trial } from "./ledger.ts";
import { propose } from "./proposer.ts";
import { leastTried, type Slot, slots } from "./schedule.ts";
import { sealLeftovers, withServiceContext } from "./service.ts";
import { writeSummary } from "./summary.ts";
import { type Row, tableOf, tableText } from "./table.ts";

export interface CampaignOptions {
  readonly out: string;
  readonly server: string | undefined;
  readonly signal: AbortSignal;
  readonly log: (line: string) => void;
}

export type Ending = "count" | "time" | "failure" | "errors" | "disk-floor" | "interrupted";

export interface CampaignResult {
  readonly campaign: string;
  readonly ending: Ending;
  readonly folder: string;
  /** The folder of the cluster that was left up. */
  readonly kept?: string;
  readonly table: readonly Row[];
  readonly trials: readonly Trial[];
  readonly fixes: readonly Fix[];
}

type Choice = Pick<Trial, "proposal" | "chosenBy" | "rejected">;

const MAX_NAME_LENGTH = 200;
const MAX_ERRORS_IN_A_ROW = 3;
/** The reason may quote the model, at any length. */
const MAX_REASON_LENGTH = 600;

export async function runCampaign(campaign: Campaign, options: CampaignOptions): Promise<CampaignResult> {
  const { server, signal, log } = options;
  for (const { scenario } of campaign.entries) await prepare(scenario);
  const out = resolve(options.out);
  const booking = await book(out, campaign.name);
  try {
    const ledger = new Ledger(out, campaign);
    const ending = await withServiceContext({ server, out, hasAgent: campaign.agent !== undefined }, async (reach) => {
      const done = ledger.trials.entries.length;
      const end = ledger.deadline ? `, until ${ledger.deadline.toString().replace(/ \(.*/, "")}` : "";
      log(`${campaign.name}: ${done > 0 ? `resuming after trial ${done}` : "starting"}${end}, at ${reach.service.url}`);
      await sealLeftovers(reach, ledger.id);
      const ended = await runTrials({ ...reach, campaign, out, ledger, booking, signal, log }).catch(
        (error: unknown) => {
          if (signal.aborted) return "interrupted" as const;
          throw error;
        },
      );
      if (done > 0 && ledger.trials.entries.length === done) {
        log("no new trial was run, so this is the earlier result; another --out starts afresh");
      }
      return ended;
    });
    const [trials, fixes] = [ledger.trials.entries, ledger.fixes.entries];
    const kept = ending === "failure" ? trials.at(-1)?.kept : undefined;
    return { campaign: campaign.name, ending, folder: out, kept, table: tableOf(trials, fixes), trials, fixes };
  } finally {
    await booking.release();
  }
}

/** It also ends whatever a killed campaign left running. */
async function book(out: string, name: string): Promise<Booking> {
  try {
    mkdirSync(out, { recursive: true, mode: 0o700 });
    return await Booking.take(join(out, "booking"), `the campaign ${name}`);
  } catch (error) {
    if (!(error instanceof AlibiError)) throw new AlibiError("unwritable", `cannot use ${out}: ${messageOf(error)}`);
    if (error.code !== "refused") throw error;
    throw new AlibiError("refused", `another campaign is running in ${out}; wait, or choose another --out`);
  }
}

async function runTrials(context: Context): Promise<Ending> {
  const { campaign, ledger, out, signal, log } = context;
  const trials = ledger.trials.entries;
  const schedule = slots(campaign);
  for (const { trial, seed } of trials) {
    if (schedule.next().value?.seed === seed) continue;
    throw new AlibiError(
      "refused",
      `trial ${trial} in ${out} had the seed ${seed}; seeds can only be added at the end`,
    );
  }
  const isLate = (): boolean => ledger.deadline !== undefined && new Date() >= ledger.deadline;
  const first = trials.length;
  for (;;) {
    const last = trials.at(-1);
    if (last && !isLate()) await attend(context, last);
    const table = join(out, "table.txt");
    orUnwritable(`write ${table}`, () => writeFileSync(table, tableText(tableOf(trials, ledger.fixes.entries))));
    await writeSummary(context);
    if (signal.aborted) return "interrupted";
    if (last && campaign.stopOnFailure && (await isUnsettledFailure(context, last))) return "failure";
    // A trial that a kill cut off may have left its cluster up too, with no line in the ledger.
    if (last?.kept || trials.length === first) await clean(join(out, "runs"));
    const slot = schedule.next().value;
    if (!slot || trials.length >= (campaign.trials ?? Number.POSITIVE_INFINITY)) return "count";
    if (isLate()) return "time";
    // Only this start's trials count here, since whoever resumes may have mended the cause.
    const recent = trials.slice(Math.max(first, trials.length - MAX_ERRORS_IN_A_ROW));
    if (recent.at(-1)?.ending === "disk-floor") return "disk-floor";
    if (recent.filter(({ verdict }) => verdict === "error").length === MAX_ERRORS_IN_A_ROW) return "errors";
    const trial = await runSlot(context, slot, trials.length + 1);
    if (!trial) return "interrupted";
    ledger.trials.add(trial);
    log(
      `trial ${trial.trial} (${trial.control ? "control" : trial.faultTypes.join(", ") || "no faults"}): ${trial.summary}`,
    );
    if (trial.repair)
      log(`trial ${trial.trial}: ${trial.repair.won ? "repaired" : "not repaired"}: ${trial.repair.why}`);
  }
}

/** A failure is settled once each of its findings is fixed or ruled on. */
async function isUnsettledFailure(context: Context, { verdict, findings }: Trial): Promise<boolean> {
  if (verdict !== "invalid") return false;
  const now = await Promise.all(findings.map(({ id }) => context.findings.get(id)));
  // What a test has proved waits for a clean run, which only a campaign that goes on can give.
  return now.length === 0 || now.some((finding) => isUnsettled(finding) && !finding.proof);
}

/** A trial that was interrupted gives nothing, and is run again at the resume. */
async function runSlot(context: Context, slot: Slot, trial: number): Promise<Trial | undefined> {
  const { campaign, ledger, out, signal, booking } = context;
  const { seed, control } = slot;
  const choice = await choose(context, slot, trial);
  const entry = campaign.entries.find(
    ({ scenario }) => plainName(scenario.name) === plainName(choice.proposal.scenario),
  )!;
  const scenario = changed(currentBuild(ledger, entry), choice.proposal);
  const head = { trial, scenario: entry.scenario.name, seed, control, faultTypes: planOf(scenario).faults.types };
  const options = {
    seed,
    out: join(out, "runs"),
    server: context.service.url,
    token: context.token,
    labels: {
      campaign: ledger.id,
      "campaign-name": campaign.name.slice(0, MAX_NAME_LENGTH).toWellFormed(),
      trial: String(trial),
    },
    keep: campaign.stopOnFailure ? ("on-failure" as const) : undefined,
  };
  const repairer = campaign.agent && !entry.candidate ? agentCall(context, "repair", trial) : undefined;
  const ran = await runJob("trial", { scenario, options, repairer }, { signal, booking }).catch((error: unknown) => {
    // What stops the very first trial, or concerns the service or the folder, would stop every other too.
    const isFatal = error instanceof AlibiError && ["refused", "unreachable", "unwritable"].includes(error.code);
    if (signal.aborted || isFatal || (trial === 1 && choice.chosenBy !== "proposer")) throw error;
    return messageOf(error);
  });
  const at = new Date().toISOString();
  if (typeof ran === "string") {
    const summary = `${scenario.name} seed ${seed}: ERROR (${ran})`;
    return { ...head, verdict: "error", summary, ...choice, coverage: {}, faults: {}, findings: [], at };
  }
  const { verdict, summary, ending, run, folder, kept, faults, coverage, findings } = ran.result;
  if (signal.aborted && (verdict !== "invalid" || ran.repair)) return undefined;
  const counts = Object.entries(coverage).filter((field): field is [string, number] => typeof field[1] === "number");
  return {
    ...head,
    verdict,
    summary,
    ending,
    ...choice,
    run,
    folder,
    kept,
    coverage: Object.fromEntries(counts),
    faults,
    findings: findings.map(({ id, signature, state, count }) => ({ id, signature, state, count })),
    repair: ran.repair,
    at,
  };
}

async function choose(context: Context, { entry, seed, control }: Slot, trial: number): Promise<Choice> {
  const { campaign, ledger, signal, log } = context;
  const { name } = entry.scenario;
  if (control) return { chosenBy: "control", proposal: { scenario: name, faults: { types: [] } } };
  const trials = ledger.trials.entries;
  let rejected: string | undefined;
  if (campaign.proposer) {
    try {
      const proposal = await propose(campaign.proposer, campaign.policy, trials, signal);
      await prepare(campaign.policy.admit(proposal));
      return { chosenBy: "proposer", proposal };
    } catch (error) {
      signal.throwIfAborted();
      rejected = messageOf(error).slice(0, MAX_REASON_LENGTH).toWellFormed();
      log(`trial ${trial}: the proposer's answer is replaced: ${rejected}`);
    }
  }
  if (!campaign.varyFaults) return { chosenBy: "declared", proposal: { scenario: name }, rejected };
  const earlier = trials.filter(({ scenario }) => scenario === name);
  const types = leastTried(planOf(entry.scenario).faults.types, earlier, seed);
  return { chosenBy: "least-tried", proposal: { scenario: name, faults: { types } }, rejected };
}

/** Once a candidate has passed the gate, it is what the later trials test. */
function currentBuild({ fixes, trials }: Ledger, { scenario, candidate }: Entry): Scenario {
  const hasWon = fixes.entries.some(({ won, trial }) => won && trials.entries[trial - 1]?.scenario === scenario.name);
  return hasWon && candidate ? candidate : scenario;
}
