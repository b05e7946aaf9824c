/** What a RADOS object should have held, beside what was returned. */

import type { RadosDiff, RadosDifference, Shown } from "../../../checkers/models/rados/spec/witness.ts";
import { brief } from "../../../histories/json.ts";
import { type Markup, markup } from "../markup.ts";

const KINDS: Record<RadosDifference["kind"], string> = {
  extra: "should not be there",
  missing: "is missing",
  stale: "is out of date",
  wrong: "is wrong",
  guard: "contradicts a guard",
};

export function diffFigure({ differences, omitted, remarks, ending }: RadosDiff): Markup {
  const ended =
    ending &&
    markup`<tr><th>outcome</th><td>is wrong</td><td class="expected">${ending.expected.map((one) => brief(one)).join(" or ")}</td><td class="observed">${brief(ending.observed)}</td><td></td></tr>`;
  const table = markup`<div class="wide"><table class="diff"><thead><tr><th>Part</th><th></th><th>Expected</th><th>Returned</th><th>Its past, by event</th></tr></thead>
<tbody>${ended}${differences.map(row)}</tbody></table></div>`;
  const notes = [...(omitted > 0 ? [`There are ${omitted} more differences.`] : []), ...remarks];
  return markup`${(ending !== undefined || differences.length > 0) && table}${notes.map((note) => markup`<p>${note}</p>`)}`;
}

function row(difference: RadosDifference): Markup {
  const { kind, part, key, off, len, expected, atLeast, observed } = difference;
  const where = key !== undefined ? ` ${brief(key)}` : off !== undefined ? `, ${len} bytes at ${off}` : "";
  return markup`<tr><th>${part}<code>${where}</code></th><td class="word">${KINDS[kind]}</td><td class="expected">${atLeast && "at least "}${shown(expected)}</td><td class="observed">${observed !== undefined && shown(observed)}</td><td>${story(difference)}</td></tr>`;
}

function shown(value: Shown): Markup {
  return value === null || value === true
    ? markup`<i>${value ? "present" : "absent"}</i>`
    : markup`<code>${brief(value)}</code>`;
}

function story({ expected, source, failedSource, cause, confirmedBy }: RadosDifference): string {
  const told = (event: number | undefined, what: string): string[] =>
    event === undefined ? [] : [`${what} at ${event}`];
  return [
    ...told(source, "written"),
    ...told(failedSource, "written only by a failed operation"),
    ...told(cause, expected === null ? "removed" : source === undefined ? "set as expected" : "replaced"),
    ...told(confirmedBy, "read correctly"),
  ].join(", ");
}
