/** The list of runs. */

import { RUN_STATES } from "../../contracts/runs.ts";
import { type RunSummary, VERDICTS } from "../../contracts/status.ts";
import { badge, breakable, table } from "../../report/html/parts.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { clipped, grouped } from "../../report/words.ts";
import { heading } from "./frame.ts";
import { dateText, joined, type Listing, link, type Place } from "./lists.ts";

const MAX_LABELS_IN_A_ROW = 6;
const MAX_FINDINGS_IN_A_ROW = 3;
const MAX_LABEL = 60;

export interface RunList {
  readonly listing: Listing;
  /** What it is filtered by. */
  readonly labels: readonly string[];
  readonly finding: string | undefined;
  readonly runs: readonly RunSummary[];
  readonly place: Place;
}

export function runsPart(list: RunList, verdict: string | undefined): Markup {
  const isEmpty = list.place.total === 0 && !list.listing.isFiltered;
  const advice = markup`<p class="lead">There are no runs. Start one with <code>alibi run SCENARIO --server URL</code>, <code>alibi push FILE</code> or a recorder.</p>`;
  return markup`${heading(verdict ? `Runs: ${verdict}` : "Runs", "Runs")}${isEmpty ? advice : runTable(list)}`;
}

export function runTable({ listing, labels, finding, runs, place }: RunList): Markup {
  const chosen = labels.map((label) => {
    const without = listing.with({ label: labels.filter((other) => other !== label) });
    return markup`<a class="label" href="${without}" aria-label="Stop filtering by ${label}">${clipped(label, MAX_LABEL)} ×</a> `;
  });
  const filterBy = (label: string): string => listing.with({ label: [...new Set([...labels, label])] });
  const rows = table(
    runs,
    [
      ["Verdict", ({ verdict }) => badge(verdict)],
      [
        "Run",
        ({ id, name, findings = [] }) => [link("runs", id, breakable(name?.trim() || id)), findingNames(findings)],
        "title",
      ],
      ["State", ({ state }) => state, "word"],
      ["Model", ({ model }) => model, "word"],
      ["Events", ({ events }) => grouped(events), "number"],
      ["Started", ({ createdAt }) => dateText(createdAt), "word"],
      ["Labels", (run) => labelLinks(Object.entries(run.labels).slice(0, MAX_LABELS_IN_A_ROW), filterBy, MAX_LABEL)],
    ],
    ({ id }) => `run-${id}`,
  );
  const pager = listing.pager("run", place);
  return markup`<div class="filters">${listing.tabs("verdict", VERDICTS)}${listing.tabs("state", RUN_STATES)}${listing.search("Name, label, signature")}</div>
${chosen.length > 0 && markup`<p>With the labels ${chosen}</p>`}${finding && markup`<p>That showed the finding ${link("findings", finding)}</p>`}${pager}${rows}${place.total > place.shown && pager}`;
}

export function labelLinks(
  labels: readonly [string, string][],
  addressOf: (label: string) => string,
  maxLength: number,
): Part {
  return labels.map(([name, value]) => {
    const label = `${name}=${value}`;
    return markup`<a class="label" href="${addressOf(label)}">${clipped(label, maxLength)}</a> `;
  });
}

function findingNames(findings: NonNullable<RunSummary["findings"]>): Part {
  const names = findings
    .slice(0, MAX_FINDINGS_IN_A_ROW)
    .map(({ signature, state, ruling }) => [
      breakable(clipped(signature, 80)),
      state !== "open" && ` (${ruling ? "ruled " : ""}${state})`,
    ]);
  const more = findings.length - names.length;
  return names.length > 0 && markup`<small>${joined(names)}${more > 0 && ` and ${more} more`}</small>`;
}
