/** The forms with which the operator settles a finding. Each is sent to the API as it stands. */

import { awaitsClosing, type Finding, type FindingProposal } from "../../contracts/findings.ts";
import { regroupingText, traitsText } from "../../report/finding-words.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { clipped, counted } from "../../report/words.ts";
import type { Split } from "../../store/regroupings.ts";
import { link } from "./lists.ts";

export interface Choices {
  /** The other findings of its subject. */
  readonly targets: readonly Finding[];
  readonly splits: readonly Split[];
}

export function triagePart(finding: Finding, { targets, splits }: Choices): Markup {
  const { id, state, claim, proposals = [] } = finding;
  const panel = (name: string, title: string, action: string, done: string, fields: Part): Markup =>
    markup`<details class="panel" id="${name}"><summary>${title}</summary><form data-send="POST /v1/findings/${id}/${action}" data-done="${done}">${fields}<output></output></form></details>`;
  const rulings: [object, string][] = [
    [{ state: "expected" }, "expected: the system does not promise this"],
    [{ state: "tool-fault" }, "tool-fault: the test or the recording is at fault"],
    ...(state === "open" ? [] : [[{ state: "open" }, "open: it is a bug to fix"] as [object, string]]),
    ...(awaitsClosing(finding) ? [[{ state: "fixed" }, "fixed: the test's proof is enough"] as [object, string]] : []),
  ];
  const merges = targets.map((other): [object, string] => [
    { into: other.id },
    [clipped(other.signature, 80), traitsText(other.traits), other.state, other.id].filter(Boolean).join(", "),
  ]);
  const parts = splits.map(({ trait, value, runs }): [object, string] => [
    { trait, value },
    `${trait}=${value}, in ${counted(runs, "run")}`,
  ]);
  const regrouping = (label: string, options: [object, string][], verb: string, none: string): Part =>
    options.length > 0
      ? [select(label, options), reason(verb), markup`<button>${verb}</button>`]
      : markup`<p>${none}</p>`;
  const panels = [
    panel("rule", "Rule on it", "ruling", "The ruling is recorded.", [
      select("Ruling", rulings),
      reason("Rule"),
      markup`<button>Rule</button>`,
    ]),
    state !== "merged" && [
      panel(
        "merge",
        "Merge it into another",
        "regrouping",
        "It is merged.",
        regrouping("The finding that stays", merges, "Merge", "Its subject has no other finding."),
      ),
      panel(
        "split",
        "Split it",
        "regrouping",
        "The new finding is in the audit trail.",
        regrouping(
          "Split off the sightings with",
          parts,
          "Split",
          "Its sightings differ in no trait, so there is nothing to split by.",
        ),
      ),
      panel(
        "note",
        "Add a note",
        "notes",
        "The note is added.",
        markup`<label class="grow" data-keep>Note <input name="text" required maxlength="4000" autocomplete="off"></label><button>Add</button>`,
      ),
    ],
    claim &&
      panel(
        "release",
        "End its claim",
        "release",
        "The claim is ended.",
        markup`<button name="json" value='{"force":true}'>Take it from ${claim.agent ?? claim.holder}</button>`,
      ),
  ];
  return markup`<h2>Triage</h2>${proposals.map((proposal) => proposalOf(id, proposal, true))}${panels}`;
}

/** For a reader who may not decide. */
export function waitingPart({ id, proposals = [] }: Finding, note: Markup): Markup {
  return markup`<h2>Triage</h2>${proposals.map((proposal) => proposalOf(id, proposal, false))}${note}`;
}

function proposalOf(id: string, proposal: FindingProposal, canDecide: boolean): Markup {
  const { number, by, reason, into } = proposal;
  const text = markup`<p><b>Proposal ${number}</b>, by ${by}: ${into ? ["merge into ", link("findings", into)] : regroupingText(proposal)}. ${reason}</p>`;
  const button = (accept: boolean): Markup =>
    markup`<button name="json" value="${JSON.stringify({ number, accept })}">${accept ? "Accept" : "Reject"}</button>`;
  return markup`<form class="panel" id="proposal-${number}" data-send="POST /v1/findings/${id}/decision" data-done="The proposal is decided.">${text}${canDecide && [button(true), button(false)]}<output></output></form>`;
}

function reason(verb: string): Markup {
  return markup`<label class="grow" id="reason-${verb}" data-keep>Reason <input name="reason" required maxlength="4000" autocomplete="off"></label>`;
}

/** Each option holds fields of the request. */
function select(label: string, options: readonly [fields: object, text: string][]): Markup {
  return markup`<label>${label} <select name="json">${options.map(([fields, text]) => markup`<option value="${JSON.stringify(fields)}">${text}</option>`)}</select></label>`;
}
