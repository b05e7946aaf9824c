/** The service's pages for findings. They only show: a ruling is made with `alibi findings rule`. */

import {
  type AuditEntry,
  type Exhibit,
  FINDING_STATES,
  type Finding,
  type FindingState,
} from "../../contracts/findings.ts";
import { regroupingText, traitsText } from "../finding-words.ts";
import { type Markup, markup } from "../markup.ts";
import { clipped, grouped } from "../words.ts";
import { factList } from "./coverage.ts";
import type { Page } from "./document.ts";
import { dateText, frame } from "./runs.ts";

/** Each state borrows the colour of a verdict. */
const COLOURS: Record<FindingState, string> = {
  open: "invalid",
  claimed: "pending",
  fixed: "valid",
  expected: "unknown",
  "tool-fault": "unknown",
  merged: "unknown",
};

export function findingsFrame(state: FindingState | undefined, cursor: number | undefined): Page {
  const filters = [undefined, ...FINDING_STATES].map((one) =>
    one === state ? markup` <b>${one ?? "all"}</b>` : markup` <a href="/findings${queryOf(one)}">${one ?? "all"}</a>`,
  );
  return frame(
    "Findings",
    markup`<p><a href="/">Runs</a></p><h1>Findings</h1><p>Show:${filters}</p><div id="status" data-source="/pages/findings${queryOf(state, cursor)}"></div>`,
  );
}

export function findingFrame(id: string): Page {
  const source = `/pages/findings/${encodeURIComponent(id.toWellFormed())}`;
  return frame(
    `Finding ${id}`,
    markup`<p><a href="/findings">All findings</a></p><div id="status" data-source="${source}"></div><div id="report" data-source="${source}/brief"></div>`,
  );
}

export function findingList(findings: readonly Finding[], state: FindingState | undefined, next?: number): Markup {
  if (findings.length === 0) return markup`<p class="lead">There are no ${state && `${state} `}findings.</p>`;
  const rows = findings.map(
    ({ id, state, signature, traits, subject = "", promised, occurrences, lastSeenAt }) =>
      markup`<tr><td>${badge(state)}</td><th><a href="/findings/${id}">${signature}</a> ${traitsText(traits)}</th><td>${clipped(subject, 60)}</td><td>${promised.join(", ")}</td><td class="number">${grouped(occurrences)}</td><td class="word">${dateText(lastSeenAt)}</td></tr>`,
  );
  return markup`<div class="wide"><table><thead><tr><th>State</th><th>Signature</th><th>Subject</th><th>Promised</th><th class="number">Runs</th><th>Last seen</th></tr></thead><tbody>${rows}</tbody></table></div>
${next !== undefined && markup`<p><a href="/findings${queryOf(state, next)}">Older findings</a></p>`}`;
}

export function findingStatus(finding: Finding, exhibit: Exhibit, trail: readonly AuditEntry[], more: boolean): Markup {
  const { id, state, signature, subject, promised, occurrences, claim, ruling } = finding;
  const facts: [string, string][] = [
    ["Id", id],
    ["Subject", subject ?? ""],
    ["Promised", promised.join(", ")],
    ["Traits", traitsText(finding.traits)],
    ["Merged into", finding.mergedInto ?? ""],
    ["Proved by the test", finding.proof?.test ?? ""],
    ["Proposed", (finding.proposals ?? []).map((one) => `${one.number}: ${regroupingText(one)}`).join("; ")],
    ["Runs", grouped(occurrences)],
    ["First seen", dateText(finding.firstSeenAt)],
    ["Last seen", dateText(finding.lastSeenAt)],
    ["Claimed", claim ? `by ${claim.agent ?? claim.holder} until ${dateText(claim.expiresAt)}` : ""],
  ];
  const rows = trail.map(
    ({ at, action, state, by, agent, run, text }) =>
      markup`<tr><td class="word">${dateText(at)}</td><th class="word">${action}</th><td class="word">${state}</td><td>${by} ${agent}</td><td>${run && markup`<a href="/runs/${run}">${run}</a>`}${text}</td></tr>`,
  );
  return markup`<h1>${badge(state)} <span>${signature}</span></h1>${factList(facts.filter(([, text]) => text))}
${ruling && markup`<p class="warning">Ruled ${state} by ${ruling.by}: ${ruling.reason}</p>`}
<div class="explanation">${exhibit.text}</div>
<h2>Audit trail</h2><div class="wide"><table><thead><tr><th>When</th><th>What</th><th>State</th><th>Who</th><th></th></tr></thead><tbody>${rows}</tbody></table></div>
${more && markup`<p class="note">These are the latest ${rows.length}. <code>alibi findings audit ${id}</code> prints them all.</p>`}`;
}

export function briefPart(brief: string): Markup {
  return markup`<h2>Brief</h2><div class="explanation">${brief}</div>`;
}

function badge(state: FindingState): Markup {
  return markup`<span class="badge ${COLOURS[state]}">${state}</span>`;
}

function queryOf(state: FindingState | undefined, cursor?: number): string {
  const terms = [state && `state=${state}`, cursor !== undefined && `cursor=${cursor}`].filter(Boolean);
  return terms.length > 0 ? `?${terms.join("&")}` : "";
}
