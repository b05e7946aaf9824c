/** What a chaos run says of itself: how it was made, what it set off, and what its logs said then. */

import {
  type Account,
  type Diagnosis,
  type Ending,
  type FaultTally,
  injectedIn,
  type Onset,
  type Tripwire,
} from "../../contracts/account.ts";
import { commandOf } from "../../report/brief.ts";
import { onsetText, traitsText } from "../../report/finding-words.ts";
import { breakable, factList, table } from "../../report/html/parts.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { clipped, counted, grouped, timeText } from "../../report/words.ts";

const MAX_SHOWN = 12;
const MAX_SCENARIO = 20_000;
const ENDINGS: Record<Ending, string> = {
  "time-limit": "at its time limit",
  violation: "at a violation",
  tripwire: "at a tripwire",
  "disk-floor": "at the free-disk floor",
  interrupted: "by an interruption",
};

export function evidenceOf(account: Account): Markup {
  const {
    scenario,
    subject,
    seed,
    ending,
    durationMs,
    limitMs,
    tripwires,
    diagnoses = [],
    losses = [],
    files = [],
  } = account;
  const facts = factList([
    ["Scenario", scenario.name],
    ["Subject", subject],
    ["Seed", seed],
    ["Ran for", `${timeText(1e6 * durationMs)} of ${timeText(1e6 * limitMs)}`],
    ["Ended", ending ? ENDINGS[ending] : "not yet"],
    ["Faults injected", grouped(injectedIn(Object.values(account.faults)))],
  ]);
  const folder =
    account.folder !== undefined &&
    markup`<p>Its logs and saved state are in <code>${breakable(account.folder)}</code>, on the machine that ran it.</p>${lines(files)}`;
  const hidden = Math.max(0, tripwires.length - MAX_SHOWN) + Math.max(0, diagnoses.length - MAX_SHOWN);
  return markup`<h2>Evidence of the chaos run</h2>${facts}${tripwires.slice(0, MAX_SHOWN).map(tripwireOf)}${diagnoses.slice(0, MAX_SHOWN).map(diagnosisOf)}
${hidden > 0 && markup`<p class="note">The download of the evidence has ${hidden} more.</p>`}
${account.diagnosing && markup`<p class="note">The run is still gathering its evidence.</p>`}
${losses.length > 0 && markup`<details id="losses"><summary>What the power cuts took back, the latest first</summary>${lines(losses)}</details>`}
<details id="faults"><summary>Faults by type</summary>${faultTable(account.faults) || markup`<p>It had none.</p>`}</details>
<details id="again"><summary>Its files, its scenario and how to run it again</summary><div class="explanation">${commandOf(account.again)}</div>${folder}${lines([clipped(JSON.stringify(scenario, null, 2), MAX_SCENARIO)])}</details>`;
}

export function faultTable(faults: { readonly [type: string]: FaultTally }): Part {
  const rows = table(Object.entries(faults), [
    ["Fault", ([type]) => type, "title"],
    ["Injected", ([, { injected }]) => grouped(injected), "number"],
    ["Clients noticed", ([, { felt }]) => grouped(felt), "number"],
    ["Could not be injected", ([, { failed }]) => grouped(failed), "number"],
  ]);
  return rows && markup`<div class="compact">${rows}</div>`;
}

function tripwireOf({ name, node, text, count = 1, onset, timeline }: Tripwire, place: number): Markup {
  const tags = [node !== undefined && `on ${node}`, count > 1 && counted(count, "time"), whenOf(onset)];
  return card(`tripwire-${place}`, `Tripwire: ${name}`, tags, place === 0, [
    markup`<div class="explanation">${text}</div>`,
    timelineOf(timeline),
  ]);
}

/** The report below has the argument. This adds where it showed, and what the daemons logged. */
function diagnosisOf({ signature, traits, onset, timeline, explanation }: Diagnosis, place: number): Markup {
  const tags = [traitsText({ ...traits, scenario: undefined }), whenOf(onset)];
  return card(`diagnosis-${place}`, signature, tags, false, [
    timelineOf(timeline),
    markup`<div class="explanation">${explanation}</div>`,
  ]);
}

function card(id: string, title: string, tags: readonly Part[], isOpen: boolean, body: Part): Markup {
  return markup`<details class="anomaly" id="${id}"${isOpen && markup` open`}><summary><h3>${breakable(title)}</h3>${tags.map((tag) => !!tag && markup`<span>${tag}</span>`)}</summary>${body}</details>`;
}

function whenOf(onset: Onset | undefined): Part {
  return onset && `after ${onsetText(onset)}`;
}

function timelineOf(timeline: readonly string[] = []): Part {
  return (
    timeline.length > 0 && [
      markup`<p class="note">Faults, calls and the daemons' logs around it. Times count from the first event.</p>`,
      lines(timeline),
    ]
  );
}

function lines(texts: readonly string[]): Part {
  return texts.length > 0 && markup`<div class="explanation lines" tabindex="0">${texts.join("\n")}</div>`;
}
