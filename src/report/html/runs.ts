/**
 * The service's pages. A browser cannot send a token when it follows a link, so each page is a frame that holds no
 * data, and its script fetches the parts with the token and keeps them up to date.
 */

import type { RunFinding } from "../../contracts/findings.ts";
import type { RunStatus, RunSummary } from "../../contracts/status.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import { clipped, grouped } from "../words.ts";
import { factList } from "./coverage.ts";
import { documentOf, type Page } from "./document.ts";
import { badge } from "./report.ts";

/** On a part that will never change again. */
export const FINAL_HEADER = "alibi-final";
const MAX_STREAMS = 32;
const MAX_LABELS_IN_A_ROW = 6;

const LIVE_SCRIPT = `
const form = document.querySelector("form");
const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", form.elements.token.value.trim());
  form.reset();
  form.hidden = true;
});
async function follow(part) {
  const notice = part.appendChild(Object.assign(document.createElement("p"), { className: "warning", hidden: true }));
  const content = part.appendChild(document.createElement("div"));
  const tell = (text) => Object.assign(notice, { textContent: text, hidden: !text || part.id !== "status" && !form.hidden });
  for (let shown; ; await pause()) {
    if (document.hidden || !form.hidden) continue;
    const token = sessionStorage.getItem("token");
    const headers = { ...(token && { authorization: "Bearer " + token }), ...(shown && { "if-none-match": shown }) };
    try {
      const response = await fetch(part.dataset.source, { headers });
      if (response.status >= 400) {
        const { message } = (await response.json()).error;
        const isGone = response.status === 404 || response.status === 400;
        if (response.status === 401 || response.status === 403) form.hidden = false;
        tell((response.status === 401 && !token) || (isGone && part.id !== "status") ? "" : message);
        if (isGone) return;
        continue;
      }
      if (response.ok) content.innerHTML = await response.text();
      shown = response.headers.get("etag");
      tell("");
      if (response.headers.has("${FINAL_HEADER}")) return;
    } catch {
      if (part.id === "status") tell("The service does not answer, so this may be out of date. Trying again.");
    }
  }
}
document.querySelectorAll("[data-source]").forEach(follow);
`;

export function listFrame(cursor: number | undefined): Page {
  const source = `/pages/runs${cursor === undefined ? "" : `?cursor=${cursor}`}`;
  return frame(
    "Runs",
    markup`<p><a href="/findings">Findings</a></p><h1>Runs</h1><div id="status" data-source="${source}"></div>`,
  );
}

export function runFrame(id: string): Page {
  const source = `/pages/runs/${encodeURIComponent(id.toWellFormed())}`;
  return frame(
    `Run ${id}`,
    markup`<p><a href="/">All runs</a></p><div id="status" data-source="${source}"></div><div id="report" data-source="${source}/report"></div>`,
  );
}

export function frame(title: string, body: Markup): Page {
  const form = markup`<form hidden><p><label>This service needs a token with the right to read. It is kept in this tab only.
<input name="token" type="password" required pattern="[ -~]+" autocomplete="off"></label> <button>Show</button></p></form>
<noscript>This page needs JavaScript.</noscript>`;
  return documentOf(title, [body, form], LIVE_SCRIPT);
}

export function runList(runs: readonly RunSummary[], next: number | undefined): Markup {
  if (runs.length === 0) return markup`<p class="lead">There are no runs. <code>POST /v1/runs</code> starts one.</p>`;
  const rows = runs.map(({ id, name, verdict, state, model, events, labels, createdAt, findings = [] }) => {
    const rulings = new Set(findings.flatMap(({ state, ruling }) => (ruling ? state : [])));
    const some = Object.entries(labels).slice(0, MAX_LABELS_IN_A_ROW);
    return markup`<tr><td>${badge(verdict)}${[...rulings].map((ruled) => markup` <span class="label word">ruled ${ruled}</span>`)}</td><th><a href="/runs/${id}">${name?.trim() || id}</a></th><td class="word">${state}</td><td class="word">${model}</td><td class="number">${grouped(events)}</td><td class="word">${dateText(createdAt)}</td><td>${labelChips(some, 60)}</td></tr>`;
  });
  return markup`<div class="wide"><table><thead><tr><th>Verdict</th><th>Run</th><th>State</th><th>Model</th><th class="number">Events</th><th>Started</th><th>Labels</th></tr></thead><tbody>${rows}</tbody></table></div>
${next !== undefined && markup`<p><a href="/?cursor=${next}">Older runs</a></p>`}`;
}

/** A link cannot carry a token, so `canDownload` is false where one is needed. */
export function runStatus(status: RunStatus, canDownload: boolean): Markup {
  const { id, name, state, model, events, checked, labels, streams, waitingFor, problem } = status;
  const { verdict, reason, historyVerdict } = status;
  const facts: [string, string][] = [
    ["State", state],
    ["Model", [model, ...(status.consistencyModels ?? [])].join(", ")],
    ["Events received", grouped(events)],
    ["Checked", grouped(checked)],
    ["Started", dateText(status.createdAt)],
    ["Last change", dateText(status.updatedAt)],
  ];
  const rows = streams
    .slice(0, MAX_STREAMS)
    .map(
      (stream) =>
        markup`<tr><th>${stream.name || "(unnamed)"}</th><td class="number">${grouped(stream.events)}</td><td>${stream.ended ? "ended" : stream.name === waitingFor ? "holds the check back" : "not ended"}</td><td>${dateText(stream.heardAt)}</td></tr>`,
    );
  return markup`<h1>${badge(verdict)} <span>${name?.trim() || id}</span></h1>${factList(facts)}
<p>${labelChips(Object.entries(labels), 1200)}${canDownload && markup`<a href="/v1/runs/${id}/history">Download the history</a>`}</p>
${reason !== undefined && markup`<p class="warning">The run is ${verdict}: ${reason}. Its history alone is ${historyVerdict}.</p>`}
${status.findings?.map(findingLine)}
${problem !== undefined && markup`<p class="warning">${problem}</p>`}
${streams.length > 1 && markup`<table><thead><tr><th>Stream</th><th class="number">Events</th><th></th><th>Last heard</th></tr></thead><tbody>${rows}</tbody></table>`}
${streams.length > rows.length && markup`<p class="note">These are the first ${rows.length} of ${grouped(streams.length)} streams.</p>`}
${verdict === "pending" && markup`<p class="lead">No anomaly has been proved so far. The verdict comes when the run is sealed.</p>`}
${historyVerdict === "invalid" && state !== "sealed" && markup`<p class="note">This is the first proof. The whole report comes when the run is sealed.</p>`}`;
}

function findingLine({ id, signature, state, ruling }: RunFinding): Markup {
  return markup`<p><span class="badge">${state}</span> <a href="/findings/${id}">${signature}</a>${ruling && markup`, ruled by ${ruling.by}: ${ruling.reason}`}</p>`;
}

function labelChips(labels: readonly [string, string][], maxLength: number): Part {
  return labels.map(([name, value]) => markup`<span class="label">${clipped(`${name}=${value}`, maxLength)}</span> `);
}

export function dateText(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
}
