/** How hard a run tested. */

import type { Coverage, FaultEffect, Outcomes } from "../../../checkers/engine/report.ts";
import { brief } from "../../../histories/json.ts";
import { type Markup, markup } from "../markup.ts";
import { capitalised, clipped, faultEvents, faultName, grouped, spaced, timeText } from "../words.ts";

const NAMES = new Map([
  ["fail", "failed"],
  ["info", "outcome unknown"],
  ["faults", "fault events"],
  ["writesRead", "writes read back"],
  ["faultsUnnoticed", "faults with no visible effect"],
]);

export function coverageSection({ byOperation, byFault = [], concurrency, ...measures }: Coverage): Markup {
  const facts = Object.entries(measures)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]): [string, string] =>
      name.endsWith("Nanos") && typeof value === "number"
        ? [spaced(name.slice(0, -"Nanos".length)), timeText(value)]
        : [NAMES.get(name) ?? spaced(name), Number.isInteger(value) ? grouped(value as number) : brief(value)],
    );
  if (concurrency) facts.push(["open at once", `${concurrency.mean} on average, ${concurrency.max} at most`]);
  const rows = Object.entries(byOperation ?? {}).map(
    ([f, { ok, fail, info }]) =>
      markup`<tr><th><code>${clipped(f, 60)}</code></th>${[ok, fail, info].map((count) => markup`<td class="number">${grouped(count)}</td>`)}</tr>`,
  );
  return markup`<h2>Coverage</h2>${factList(facts.map(([name, text]) => [capitalised(name), text]))}
${rows.length > 0 && markup`<table><thead><tr><th>Operation</th><th class="number">Ok</th><th class="number">Failed</th><th class="number">Outcome unknown</th></tr></thead><tbody>${rows}</tbody></table>`}
${byFault.length > 0 && faultTable(byFault, measures.faultsInjected ?? byFault.length)}`;
}

export function factList(facts: readonly (readonly [string, string])[]): Markup {
  return markup`<dl class="facts">${facts.map(([name, text]) => markup`<div><dt>${name}</dt><dd>${text}</dd></div>`)}</dl>`;
}

function faultTable(faults: readonly FaultEffect[], total: number): Markup {
  const outcomes = ({ ok, fail, info }: Outcomes): string =>
    `${grouped(ok)} ok, ${grouped(fail)} failed, ${grouped(info)} unknown`;
  const rows = faults.map(
    (fault) =>
      markup`<tr><th>${faultName(fault)}</th><td>${faultEvents(fault)}</td><td>${outcomes(fault.during)}</td><td>${outcomes(fault.after)}</td><td>${fault.visible ? "yes" : "no"}</td></tr>`,
  );
  return markup`<div class="wide"><table><thead><tr><th>Fault</th><th>When</th><th>Operations during it</th><th>After it</th><th>Clients noticed</th></tr></thead><tbody>${rows}</tbody></table></div>
${total > faults.length && markup`<p class="note">These are the first ${faults.length} of ${grouped(total)} faults.</p>`}`;
}
