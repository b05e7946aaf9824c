/** The list of campaigns, and the page of one. The service knows a campaign by the label `campaign` of its runs. */

import { type Finding, isUnsettled } from "../../contracts/findings.ts";
import { badge, breakable, factList, table } from "../../report/html/parts.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { counted, grouped } from "../../report/words.ts";
import type { CampaignSummary, Verdicts } from "../../store/campaigns.ts";
import type { GateSummary } from "../../store/gate-tables.ts";
import { faultTable } from "./evidence.ts";
import { findingTable } from "./findings.ts";
import { heading } from "./frame.ts";
import { gateTable } from "./gates.ts";
import { dateText, type Listing, link, type Place } from "./lists.ts";
import { type RunList, runTable } from "./runs.ts";

export function campaignsPart(campaigns: readonly CampaignSummary[], listing: Listing, place: Place): Markup {
  const rows = table(
    campaigns,
    [
      ["Campaign", ({ id, name }) => link("campaigns", id, breakable(name)), "title"],
      ["Trials", ({ trials }) => grouped(trials), "number"],
      ["Verdicts", ({ verdicts }) => tally(verdicts)],
      ["Started", ({ startedAt }) => dateText(startedAt), "word"],
      ["Last heard", ({ heardAt }) => dateText(heardAt), "word"],
    ],
    ({ id }) => `campaign-${id}`,
  );
  const advice = markup`<p class="note">A campaign runs trials overnight: <code>alibi campaign FILE --server URL</code>.</p>`;
  return markup`${heading("Campaigns")}${listing.pager("campaign", place)}${rows || advice}`;
}

export function campaignPart(
  campaign: CampaignSummary,
  findings: readonly Finding[],
  gates: readonly GateSummary[],
  trials: RunList,
): Markup {
  const { id, name, verdicts, scenarios, faults } = campaign;
  const waiting = findings.filter((finding) => isUnsettled(finding) || finding.proposals).length;
  const facts = factList([
    ["Trials", grouped(campaign.trials)],
    ["Verdicts", tally(verdicts)],
    ["Events", grouped(campaign.events)],
    ["Started", dateText(campaign.startedAt)],
    ["Last heard", dateText(campaign.heardAt)],
    ["Id", id],
  ]);
  const byScenario = table(Object.entries(scenarios), [
    [
      "Scenario",
      ([scenario]) => markup`<a href="${trials.listing.with({ label: `scenario=${scenario}` })}">${scenario}</a>`,
      "title",
    ],
    ["Verdicts", ([, own]) => tally(own)],
  ]);
  const runs = trials.runs.map(({ labels: { campaign: _id, "campaign-name": _name, ...labels }, ...run }) => ({
    ...run,
    labels,
  }));
  const summary =
    findings.length === 0
      ? "Its trials showed no finding."
      : `Its trials showed ${counted(findings.length, "finding")}, of which ${waiting || "none"} ${waiting > 1 ? "wait" : "waits"} for a fix or a decision.`;
  return markup`${heading(`Campaign ${name}`, markup`<span>${breakable(name)}</span>`)}${facts}<p class="lead">${summary}</p>${findingTable(findings)}
${gates.length > 0 && markup`<h2>Gates for its findings</h2>${gateTable(gates)}`}
<h2>What ran</h2><div class="compact">${byScenario}</div>${faultTable(faults)}<h2>Trials</h2>${runTable({ ...trials, runs })}`;
}

function tally(verdicts: Verdicts): Part {
  return Object.entries(verdicts)
    .sort()
    .map(([verdict, count]) => [badge(`${grouped(count)} ${verdict}`, verdict), " "]);
}
