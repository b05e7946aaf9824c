/** A campaign on one page: what ran, what is new, what was fixed with what proof, and what waits for the operator. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { injectedIn } from "../../contracts/account.ts";
import { awaitsClosing, type Finding, isUnsettled } from "../../contracts/findings.ts";
import { orUnwritable } from "../../files.ts";
import { chanceText } from "../../gate/luck.ts";
import { changeLines, costText } from "../../gate/text.ts";
import { onsetText, regroupingText, traitsText } from "../../report/finding-words.ts";
import { printableLine } from "../../report/printable.ts";
import { clipped, counted, grouped } from "../../report/words.ts";
import type { GateStatus } from "../../server/http/gates.ts";
import type { Context } from "./context.ts";

export const SUMMARY_FILE = "summary.md";
const MAX_ITEMS = 10;
const MAX_QUOTED = 200;

/** It is made afresh from the ledger and the service, so it is right however often the campaign was stopped. */
export async function writeSummary(context: Context): Promise<void> {
  const { campaign, ledger, out, isOwn } = context;
  const trials = ledger.trials.entries;
  const seen = new Set(trials.flatMap(({ findings }) => findings.map(({ id }) => id)));
  const all = (await context.findings.all()).reverse();
  const subjects = new Set(all.filter(({ id }) => seen.has(id)).map(({ subject }) => subject));
  const own = all.filter(({ subject }) => isOwn || subjects.has(subject));
  const isSince = (at: string | undefined): boolean => at !== undefined && at >= ledger.startedAt;
  const closed = own.filter(({ fix }) => isSince(fix?.at));
  const fixed = await Promise.all(closed.map((finding, at) => (at < MAX_ITEMS ? fixedLine(context, finding) : "")));
  const isBack = (finding: Finding): boolean =>
    isUnsettled(finding) && !finding.proof && ledger.fixes.entries.some((fix) => fix.finding === finding.id && fix.won);
  const news = own.flatMap((finding) => {
    const line = `${nameOf(finding)}, in ${counted(finding.occurrences, "run")}. It is ${finding.state}`;
    return isBack(finding) ? `${line}: it came back after its fix.` : isSince(finding.firstSeenAt) ? `${line}.` : [];
  });
  const page = [
    `# ${campaign.name}`,
    section("What ran", ranLines(context, own)),
    section("What is new", news),
    section("What was fixed", fixed),
    section("What waits for the operator", waitingLines(context, own)),
  ];
  const path = join(out, SUMMARY_FILE);
  orUnwritable(`write ${path}`, () => writeFileSync(path, `${page.join("\n\n")}\n`));
}

function ranLines({ ledger }: Context, findings: readonly Finding[]): string[] {
  const trials = ledger.trials.entries;
  if (trials.length === 0) return [];
  const verdicts = (own: typeof trials): string =>
    ["valid", "invalid", "unknown", "error"]
      .map((verdict) => [own.filter((trial) => trial.verdict === verdict).length, verdict] as const)
      .flatMap(([count, verdict]) => (count > 0 ? `${count} ${verdict}` : []))
      .join(", ");
  const operations = trials.reduce((sum, { coverage }) => sum + (coverage.operations ?? 0), 0);
  const faults = injectedIn(trials.flatMap((trial) => Object.values(trial.faults)));
  const ruled = findings.flatMap((finding) => {
    const shown = trials.flatMap((trial) => trial.findings).filter(({ id }) => id === finding.id);
    const times = shown.reduce((sum, { count = 1 }) => sum + count, 0);
    return finding.ruling && times > 0
      ? `${nameOf(finding)} is ruled ${finding.state}, and showed ${counted(times, "time")}.`
      : [];
  });
  return [
    `${counted(trials.length, "trial")} from ${ledger.startedAt} to ${trials.at(-1)!.at}, with ${grouped(operations)} operations and ${counted(faults, "fault")}.`,
    ...[...new Set(trials.map(({ scenario }) => scenario))].map(
      (name) => `${quoted(name)}: ${verdicts(trials.filter(({ scenario }) => scenario === name))}.`,
    ),
    ...ruled,
  ];
}

async function fixedLine({ service }: Context, finding: Finding): Promise<string> {
  const { fix, proof } = finding;
  if (proof && (fix!.run ?? fix!.by)) {
    const closer = fix!.run ? `the clean run ${fix!.run}` : "the operator";
    return `${nameOf(finding)}, by the test ${quoted(proof.test)} and then ${closer}. Its output is in ${quoted(proof.folder)}.`;
  }
  const { result } = await service.json<GateStatus>({ path: `/v1/gates/${fix!.gate}` });
  const { pre, luck, change, cost } = result!;
  return [
    `${nameOf(finding)}, by gate ${fix!.gate}: in ${pre.showed} of ${pre.runs} runs before and none after, p-value ${chanceText(luck!)}.`,
    change && `Changed: ${quoted(changeLines(change).at(-1)!)}.`,
    cost && `Cost: ${costText(cost)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function waitingLines({ ledger }: Context, findings: readonly Finding[]): string[] {
  const proposals = findings.flatMap(({ id, proposals = [] }) =>
    proposals.map(
      (one) =>
        `${id}: a proposal to ${quoted(regroupingText(one))}, because ${quoted(one.reason)}. \`alibi findings decide ${id} ${one.number} accept\`, or \`reject\`.`,
    ),
  );
  const proved = findings.filter(awaitsClosing).map(({ id, needs, proof }) => {
    const run = `a clean run${needs ? ` of ${onsetText(needs)}` : ""}`;
    return `${id}: the test ${quoted(proof!.test)} has proved a fix. It needs ${run}, or \`alibi findings rule ${id} fixed --reason TEXT\`.`;
  });
  const open = findings
    .filter((finding) => isUnsettled(finding) && !finding.proof)
    .map((finding) => {
      const last = ledger.fixes.entries.findLast((fix) => fix.finding === finding.id);
      return `${nameOf(finding)} needs a fix or a ruling.${last && !last.won ? ` The last attempt: ${quoted(last.why)}.` : ""}`;
    });
  const broken = ledger.trials.entries.filter(({ verdict }) => verdict === "error");
  const errors = broken
    .slice(-1)
    .map(({ summary }) => `${counted(broken.length, "trial")} could not be run. The last: ${quoted(summary)}.`);
  return [...errors, ...proposals, ...proved, ...open];
}

function section(heading: string, items: readonly string[]): string {
  const rest =
    items.length > MAX_ITEMS ? [`And ${items.length - MAX_ITEMS} more; \`alibi findings\` lists them all.`] : [];
  const lines = [...items.slice(0, MAX_ITEMS), ...rest].map((item) => `- ${item}`);
  return `## ${heading}\n\n${lines.join("\n") || "Nothing."}`;
}

function nameOf({ id, signature, traits }: Finding): string {
  return `${id} ${quoted([signature, traitsText(traits)].filter(Boolean).join(", "))}`;
}

/** As code, so that what an agent or a system said stays text. */
function quoted(text: string): string {
  return `\`${printableLine(clipped(text, MAX_QUOTED)).replaceAll("`", "'")}\``;
}
