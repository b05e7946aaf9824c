/** The list of gates, and the page of one. */

import { injectedIn } from "../../contracts/account.ts";
import type { GateResult, GateTrial } from "../../gate/result.ts";
import { changeLines, costText, luckText } from "../../gate/text.ts";
import { WHEN } from "../../gate/trial.ts";
import { badge, breakable, factList, table } from "../../report/html/parts.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { capitalised, counted, timeText } from "../../report/words.ts";
import type { GateSummary, StoredGate } from "../../store/gate-tables.ts";
import { heading } from "./frame.ts";
import { dateText, joined, type Listing, link, type Place } from "./lists.ts";

export const GATE_OUTCOMES = ["passed", "failed", "inconclusive", "unjudged"] as const;

const TONES = { passed: "valid", failed: "invalid", inconclusive: "unknown", unjudged: "pending" };

export function gatesPart(gates: readonly GateSummary[], listing: Listing, place: Place): Markup {
  const advice = markup`<p class="note">A gate tests a fix: <code>alibi gate --pre BEFORE --post AFTER --server URL</code>.</p>`;
  return markup`${heading("Gates")}<div class="filters">${listing.tabs("outcome", GATE_OUTCOMES)}</div>${listing.pager("gate", place)}${gateTable(gates) || advice}`;
}

export function gateTable(gates: readonly GateSummary[]): Part {
  return table(
    gates,
    [
      ["Outcome", ({ outcome }) => badge(outcome, TONES[outcome])],
      [
        "Gate",
        ({ id, pre, post, why }) => [link("gates", id, nameOf(pre, post)), markup`<small>${why}</small>`],
        "title",
      ],
      ["Findings", ({ findings }) => joined(findings.map((id) => link("findings", id)))],
      ["By", ({ by }) => by],
      ["Opened", ({ openedAt }) => openedAt !== null && dateText(openedAt), "word"],
    ],
    ({ id }) => `gate-${id}`,
  );
}

/** `trials` are those that have joined it, if it has no result yet. */
export function gatePart(gate: StoredGate, trials: readonly GateTrial[]): Markup {
  const { id, result, finding, by, openedAt } = gate;
  const [outcome, name] = [result?.outcome ?? "unjudged", nameOf(gate.pre.name, gate.post.name)] as const;
  const facts = factList([
    ["Id", id],
    ["For the finding", finding && link("findings", finding)],
    ["Runs on each side", gate.trials],
    ["Opened by", by],
    ["Opened", openedAt && dateText(openedAt)],
  ]);
  const runs = table(
    result?.runs ?? trials,
    [
      ["Verdict", ({ verdict }) => badge(verdict)],
      [
        "Run",
        ({ run, side, seed }) =>
          link("runs", run, `${capitalised(WHEN[side])} the change${seed === undefined ? "" : `, seed ${seed}`}`),
        "title",
      ],
      ["Ran for", ({ durationMs }) => durationMs !== undefined && timeText(1e6 * durationMs), "number"],
      ["Faults", ({ faults }) => faults && injectedIn(Object.values(faults)), "number"],
      ["Findings", ({ findings }) => joined(findings.map((one) => link("findings", one.id, breakable(one.signature))))],
    ],
    ({ run }) => `run-${run}`,
  );
  return markup`${heading(`Gate ${name}: ${outcome}`, markup`${badge(outcome, TONES[outcome])} <span>${name}</span>`)}${facts}
${result ? judgementOf(result) : markup`<p class="lead">It has not been judged. Its runs are still going, or whoever opened it has stopped.</p>`}
<h2>Runs</h2>${runs || markup`<p>None.</p>`}`;
}

function judgementOf({
  outcome,
  pre,
  post,
  luck,
  attempt,
  reasons,
  fixed,
  tolerated = [],
  change,
  cost,
}: GateResult): Markup {
  const findings = (ids: readonly string[]): Part => joined(ids.map((id) => link("findings", id)));
  const facts = factList([
    ["The chance that a change which did nothing looks this good", luck !== null && luckText(luck, attempt)],
    ["Findings closed", outcome === "passed" && (findings(fixed) || "none")],
    ["Still showing, and no concern of this change", findings(tolerated)],
    ["Cost, before and after", cost && costText(cost)],
  ]);
  return markup`<p class="lead">Before the change, the bug showed in ${pre.showed} of ${counted(pre.runs, "run")}. After it, ${post.failed} of ${counted(post.runs, "run")} failed.</p>
${reasons.map(({ code, text }) => markup`<p class="warning">${capitalised(text)}. <code>${code}</code></p>`)}${facts}
${change && cost && markup`<h2>What changed</h2><ul>${changeLines(change).map((line) => markup`<li>${breakable(capitalised(line))}</li>`)}</ul>`}`;
}

function nameOf(pre: string, post: string): string {
  return pre === post ? pre : `${pre} → ${post}`;
}
