/** The top of a run's page: its state, its findings and what can be done with it. Its report is drawn apart. */

import type { Account } from "../../contracts/account.ts";
import type { RunFinding } from "../../contracts/findings.ts";
import type { RunStatus } from "../../contracts/status.ts";
import { traitsText } from "../../report/finding-words.ts";
import { badge, breakable, factList, table } from "../../report/html/parts.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { grouped } from "../../report/words.ts";
import { evidenceOf } from "./evidence.ts";
import { stateBadge } from "./findings.ts";
import { heading } from "./frame.ts";
import { dateText, Listing, link } from "./lists.ts";
import { labelLinks } from "./runs.ts";

const MAX_STREAMS = 32;

export function runPart(status: RunStatus, account: Account | undefined, isOperator: boolean): Markup {
  const { id, state, model, events, checked, labels, problem, verdict, reason, historyVerdict } = status;
  const name = status.name?.trim() || id;
  const facts = factList([
    ["State", state],
    ["Model", [model, ...(status.consistencyModels ?? [])].join(", ")],
    ["Events received", grouped(events)],
    ["Checked", state !== "sealed" && grouped(checked)],
    ["Started", dateText(status.createdAt)],
    ["Last change", dateText(status.updatedAt)],
    ["Id", id],
    ["Campaign", labels.campaign !== undefined && link("campaigns", labels.campaign, labels["campaign-name"])],
    ["Gate", labels.gate !== undefined && labels.side !== undefined && link("gates", labels.gate)],
  ]);
  const downloads = [
    markup`<a href="/v1/runs/${id}/history" download data-streams>Download the history</a>`,
    historyVerdict === "invalid" && markup`<a href="/v1/runs/${id}/shrunk" download>Download the shrunk case</a>`,
    historyVerdict !== "pending" &&
      markup`<a href="/v1/runs/${id}/report" download="${id}.report.json">Download the report</a>`,
    account && markup`<a href="/v1/runs/${id}/account" download="${id}.evidence.json">Download the evidence</a>`,
  ];
  const all = new Listing("/", {});
  return markup`${heading(`${name}: ${verdict}`, markup`${badge(verdict)} <span>${breakable(name)}</span>`)}${facts}
<p>${labelLinks(Object.entries(labels), (label) => all.with({ label }), 1200)}</p><p class="links" id="downloads">${downloads}</p>
${reason !== undefined && markup`<p class="warning">The run is ${verdict}: ${reason}. Its history alone is ${historyVerdict}.</p>`}
${status.findings?.map(findingLine)}${problem !== undefined && markup`<p class="warning">${problem}</p>`}${streamsOf(status)}
${verdict === "pending" && markup`<p class="lead">No anomaly has been proved so far. The verdict comes when the run is sealed.</p>`}
${historyVerdict === "invalid" && state !== "sealed" && markup`<p class="note">This is the first proof. The whole report comes when the run is sealed.</p>`}
${isOperator && deletion(id)}${account && markup`${evidenceOf(account)}<h2>The history</h2>`}`;
}

function findingLine({ id, signature, state, ruling, traits }: RunFinding): Markup {
  return markup`<p id="finding-${id}">Finding ${stateBadge(state)} ${link("findings", id, breakable(signature))} <small>${traitsText(traits)}</small>${ruling && markup` Ruled by ${ruling.by}: ${ruling.reason}`}</p>`;
}

function streamsOf({ streams, waitingFor }: RunStatus): Part {
  if (streams.length < 2) return false;
  const rows = table(streams.slice(0, MAX_STREAMS), [
    ["Stream", ({ name }) => name || "(unnamed)", "title"],
    ["Events", ({ events }) => grouped(events), "number"],
    ["State", ({ name, ended }) => (ended ? "ended" : name === waitingFor ? "holds the check back" : "not ended")],
    ["Last heard", ({ heardAt }) => dateText(heardAt), "word"],
  ]);
  return markup`<div class="compact">${rows}</div>${streams.length > MAX_STREAMS && markup`<p class="note">These are the first ${MAX_STREAMS} of ${grouped(streams.length)} streams.</p>`}`;
}

function deletion(id: string): Markup {
  return markup`<details id="delete"><summary>Delete this run</summary><form data-send="DELETE /v1/runs/${id}" data-next="/" data-keep><p>Its history and report go for good. Its findings stay.</p><button>Delete for good</button><output></output></form></details>`;
}
