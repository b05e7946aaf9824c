/** The list of findings, and the page of one. */

import {
  type AuditEntry,
  type Exhibit,
  FINDING_STATES,
  type Finding,
  type FindingDetail,
  type FindingState,
} from "../../contracts/findings.ts";
import { onsetText, traitsText } from "../../report/finding-words.ts";
import { badge, breakable, factList, table } from "../../report/html/parts.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { clipped, counted, grouped } from "../../report/words.ts";
import { heading } from "./frame.ts";
import { dateText, joined, Listing, link, type Place } from "./lists.ts";

/** The rest of a trail is folded, so that it does not bury the brief. */
const MAX_OPEN_ENTRIES = 8;

/** Each state borrows the colour of a verdict. */
const TONES: Record<FindingState, string> = {
  open: "invalid",
  claimed: "pending",
  fixed: "valid",
  expected: "unknown",
  "tool-fault": "unknown",
  merged: "unknown",
};

export function stateBadge(state: FindingState): Markup {
  return badge(state, TONES[state]);
}

/** Whether it has each word of the search. */
export function isFound({ id, signature, subject, promised, traits }: Finding, search = ""): boolean {
  const text = [id, signature, subject, ...promised, traitsText(traits)].join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export function findingsPart(
  findings: readonly Finding[],
  listing: Listing,
  place: Place,
  state?: FindingState,
): Markup {
  return markup`${heading(state ? `Findings: ${state}` : "Findings", "Findings")}
<div class="filters">${listing.tabs("state", FINDING_STATES)}${listing.search("Signature, subject or id")}</div>${listing.pager("finding", place)}${findingTable(findings)}`;
}

export function findingTable(findings: readonly Finding[]): Part {
  const waiting = ({ proposals = [], proof, state }: Finding): string[] => [
    ...(proposals.length > 0 ? [`${counted(proposals.length, "proposal")} to decide`] : []),
    ...(proof && state !== "fixed" ? ["a test has proved a fix"] : []),
  ];
  return table(
    findings,
    [
      ["State", ({ state }) => stateBadge(state)],
      [
        "Signature",
        (one) => [
          link("findings", one.id, breakable(one.signature)),
          markup`<small>${[traitsText(one.traits), ...waiting(one)].filter(Boolean).join("; ")}</small>`,
        ],
        "title",
      ],
      ["Subject", ({ subject = "" }) => clipped(subject, 60)],
      ["Promised", ({ promised }) => promised.join(", ")],
      ["Runs", ({ occurrences }) => grouped(occurrences), "number"],
      ["Last seen", ({ lastSeenAt }) => dateText(lastSeenAt), "word"],
    ],
    ({ id }) => `finding-${id}`,
  );
}

/** `gates` are those that this service judged for it. A gate by a test is not among them. */
export function findingPart(finding: FindingDetail, exhibit: Exhibit, gates: ReadonlySet<string>): Markup {
  const { id, state, signature, claim, ruling, mergedInto, needs, proof } = finding;
  const facts = factList([
    ["Id", id],
    ["Subject", finding.subject],
    ["Promised", finding.promised.join(", ")],
    ["Traits", traitsText(finding.traits)],
    ["Merged into", mergedInto && link("findings", mergedInto)],
    [
      "Seen in",
      markup`<a href="${new Listing("/", {}).with({ finding: id })}">${counted(finding.occurrences, "run")}</a>`,
    ],
    ["This example", link("runs", exhibit.run, exhibit.name?.trim() || exhibit.run)],
    ["Shows within", needs && onsetText(needs)],
    ["First seen", dateText(finding.firstSeenAt)],
    ["Last seen", dateText(finding.lastSeenAt)],
    ["Claimed", claim && `by ${claim.agent ?? claim.holder} until ${dateText(claim.expiresAt)}`],
    ["Proved by the test", proof && markup`<code>${proof.test}</code>`],
    ["Gates", joined([...gates].map((gate) => link("gates", gate)))],
  ]);
  return markup`${heading(`${signature}: ${state}`, markup`${stateBadge(state)} <span>${breakable(signature)}</span>`)}${facts}
${ruling && markup`<p class="warning">Ruled ${state} by ${ruling.by}: ${ruling.reason}</p>`}<div class="explanation">${exhibit.text}</div>`;
}

export function trailPart(id: string, trail: readonly AuditEntry[], hasMore: boolean): Markup {
  const rows = (entries: readonly AuditEntry[]): Part =>
    table(entries, [
      ["When", ({ at }) => dateText(at), "word"],
      ["What", ({ action }) => action, "word"],
      ["State", ({ state }) => state, "word"],
      ["Who", ({ by, agent }) => [by, agent].filter(Boolean).join(" ")],
      ["Details", ({ run, text }) => joined([run && ["run ", link("runs", run)], text].filter(Boolean), ": ")],
    ]);
  const earlier = trail.slice(MAX_OPEN_ENTRIES);
  return markup`<h2>Audit trail</h2>${rows(trail.slice(0, MAX_OPEN_ENTRIES))}
${earlier.length > 0 && markup`<details id="earlier"><summary>${counted(earlier.length, "earlier change")}</summary>${rows(earlier)}</details>`}
${hasMore && markup`<p class="note">These are the latest ${trail.length}. <code>alibi findings audit ${id}</code> prints them all.</p>`}`;
}

/** The brief's title is left out, as the page has its own. */
export function briefPart(id: string, brief: string): Markup {
  return markup`<h2>Brief</h2><p class="note">This is what a coding agent is given. <a href="/v1/findings/${id}/brief" download="${id}.md">Download the brief</a></p><div id="brief">${brief.trimEnd().split("\n\n").slice(1).map(paragraphOf)}</div>`;
}

/** A brief has only headings, prose with code spans, and data blocks, none of which holds an empty line. */
function paragraphOf(text: string): Markup {
  if (text.startsWith("## ")) return markup`<h4>${text.slice(3)}</h4>`;
  if (text.startsWith("```")) {
    const lines = text.split("\n").slice(1, -1);
    return markup`<div class="explanation">${lines.map((line) => markup`<div>${line}</div>`)}</div>`;
  }
  return markup`<p>${text.split("`").map((piece, i) => (i % 2 === 1 ? markup`<code>${piece}</code>` : piece))}</p>`;
}
