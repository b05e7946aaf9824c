/** How hard a run tested. */

import type { Coverage, FaultEffect, Outcomes } from "../../../checkers/engine/report.ts";
import { brief } from "../../../histories/json.ts";
import { type Markup, markup } from "../markup.ts";
import { capitalised, clipped, faultEvents, faultName, grouped, spaced, timeText } from "../words.ts";
import { factList, table } from "./parts.ts";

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
  const operations = table(Object.entries(byOperation ?? {}), [
    ["Operation", ([f]) => markup`<code>${clipped(f, 60)}</code>`, "title"],
    ["Ok", ([, { ok }]) => grouped(ok), "number"],
    ["Failed", ([, { fail }]) => grouped(fail), "number"],
    ["Outcome unknown", ([, { info }]) => grouped(info), "number"],
  ]);
  return markup`<h2>Coverage</h2>${factList(facts.map(([name, text]) => [capitalised(name), text]))}
<div class="compact">${operations}</div>
${byFault.length > 0 && faultTable(byFault, measures.faultsInjected ?? byFault.length)}`;
}

function faultTable(faults: readonly FaultEffect[], total: number): Markup {
  const outcomes = ({ ok, fail, info }: Outcomes): string =>
    `${grouped(ok)} ok, ${grouped(fail)} failed, ${grouped(info)} unknown`;
  return markup`${table(faults, [
    ["Fault", faultName, "title"],
    ["When", faultEvents],
    ["Operations during it", ({ during }) => outcomes(during)],
    ["After it", ({ after }) => outcomes(after)],
    ["Clients noticed", ({ visible }) => (visible ? "yes" : "no")],
  ])}
${total > faults.length && markup`<p class="note">These are the first ${faults.length} of ${grouped(total)} faults.</p>`}`;
}
