/** What an object should have held, beside what was returned. */

import type { DiffFigure, DiffRow } from "../../../checkers/engine/drawing.ts";
import type { Value } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { type Markup, markup } from "../markup.ts";

export function diffFigure({ outcome, rows, notes }: DiffFigure): Markup {
  const ended =
    outcome &&
    markup`<tr><th>outcome</th><td>is wrong</td><td class="expected" data-heading="Expected">${outcome.expected.map((one) => brief(one)).join(" or ")}</td><td class="observed" data-heading="Returned">${brief(outcome.observed)}</td><td></td></tr>`;
  const table = markup`<div class="wide"><table class="diff cards"><thead><tr><th>Part</th><th></th><th>Expected</th><th>Returned</th><th>Its past, by event</th></tr></thead>
<tbody>${ended}${rows.map(row)}</tbody></table></div>`;
  return markup`${(outcome !== undefined || rows.length > 0) && table}${notes.map((note) => markup`<p>${note}</p>`)}`;
}

function row({ part, where, verdict, expected, isLowerBound, observed, past }: DiffRow): Markup {
  return markup`<tr><th>${part}<code>${where}</code></th><td class="word">${verdict}</td><td class="expected" data-heading="Expected">${isLowerBound && "at least "}${shown(expected)}</td><td class="observed" data-heading="Returned">${observed !== undefined && shown(observed)}</td><td>${past}</td></tr>`;
}

function shown(value: Value): Markup {
  return value === null || value === true
    ? markup`<i>${value ? "present" : "absent"}</i>`
    : markup`<code>${brief(value)}</code>`;
}
