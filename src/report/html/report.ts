/** A report as HTML. Its size depends on the anomalies shown, not on the length of the history. */

import { kindOf } from "../../../checkers/engine/model.ts";
import type { Report, Verdict } from "../../../checkers/engine/report.ts";
import { findModel } from "../../../checkers/registry.ts";
import type { History } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { lastEventOf } from "../../../histories/operations.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import type { ResultError } from "../result.ts";
import { levelBorder } from "../text.ts";
import { counted, grouped } from "../words.ts";
import { anomalySection, castOf, eventsOf } from "./anomaly.ts";
import { chartsSection } from "./charts.ts";
import { coverageSection } from "./coverage.ts";
import { Scene } from "./scene.ts";
import { type Cast, timelineSection } from "./timeline.ts";

const MAX_OPEN_ANOMALIES = 4;

/** Where the service has more of a run than its page holds. */
export interface Addresses {
  readonly timeline: string;
  readonly shrunk: string;
}

/** Without the history, there are no timelines and no charts. Only a user's own model need be given. */
export function reportBody(
  report: Report,
  history: History | undefined,
  model = findModel(report.model),
  addresses?: Addresses,
): Markup {
  const { anomalies, anomalyTypes, anomalyCounts, warnings, expected = {} } = report;
  const drawings = anomalies.map((anomaly) => (model && kindOf(model, anomaly).draw?.(anomaly)) ?? {});
  const events = new Set(anomalies.flatMap((anomaly, i) => eventsOf(anomaly, drawings[i]!)));
  const scene = history && new Scene(history, events, model, report.options.independent === true);
  const firsts = anomalyTypes.slice(0, MAX_OPEN_ANOMALIES).map((type) => anomalies.find((one) => one.type === type));
  const totals = anomalyTypes.map((type) => `${grouped(anomalyCounts[type] ?? 1)} ${type}`).join(", ");
  const expectations = Object.entries(expected).map(
    ([name, found]) =>
      markup`<p${!found && markup` class="warning"`}>${name} was expected, and was ${found ? "" : "not "}found.</p>`,
  );
  return markup`<p class="lead">${summaryOf(report)}</p>${levelsOf(report)}${expectations}
${warnings.map((warning) => markup`<p class="warning"><b>Warning:</b> ${warning}</p>`)}
${anomalies.length > 0 && markup`<h2>Anomalies <small>found: ${totals}</small></h2>`}
${anomalies.map((anomaly, i) => anomalySection(anomaly, drawings[i]!, scene, firsts.includes(anomaly), addresses?.shrunk))}
${
  scene &&
  runSections(
    scene,
    anomalies.map((anomaly, i) => castOf(anomaly, drawings[i]!, scene)),
    marksOf(report, scene),
    addresses,
  )
}${coverageSection(report.coverage)}`;
}

/** For a run that has no report yet. */
export function pendingBody(history: History, addresses: Addresses): Markup {
  return runSections(new Scene(history, new Set()), [], [], addresses);
}

/** A page that stands alone has a timeline only around its anomalies. */
function runSections(scene: Scene, casts: readonly Cast[], marks: readonly number[], addresses?: Addresses): Markup {
  const query = `events=${scene.history.length}&independent=${scene.independent}`;
  const source = addresses && { path: addresses.timeline, query };
  const hasTimeline = source ? scene.operations.count > 0 : casts.some((cast) => cast.size > 0);
  return markup`${hasTimeline && timelineSection(scene, casts, source)}${chartsSection(scene, marks)}`;
}

export function errorBody({ code, message, line }: ResultError): Markup {
  return markup`<p class="lead">This history could not be checked.</p>
<div class="explanation">${line ? `Line ${line}: ` : ""}${message} [${code}]</div>`;
}

function summaryOf({ verdict, model, consistencyModels, coverage, reason, options, levels }: Report): Markup {
  const given = Object.entries(options).map(([name, value]) => `${name} ${brief(value)}`);
  const history = `${model} history of ${counted(coverage.operations, "operation")}`;
  // A level may hold in an invalid history, as when it is a bound on latency that is broken.
  const judged = consistencyModels.filter((name) => verdict !== "invalid" || levels[name] === "invalid");
  const check = markup`the check${judged.length > 0 && markup` for <b>${judged.join(" and ")}</b>`}`;
  const sentences: Record<Verdict, Markup> = {
    valid: markup`This ${history} passes ${check}.`,
    invalid: markup`This ${history} fails ${check}.`,
    unknown: markup`This ${history} neither passes nor fails ${check}: ${reason}.`,
  };
  return markup`${sentences[verdict]}${given.length > 0 && markup` <small>Options: ${given.join(", ")}</small>`}`;
}

function levelsOf(report: Report): Part {
  const entries = Object.entries(report.levels);
  if (entries.length < 2) return false;
  const { breaks, holds } = levelBorder(report);
  const chips = (names: readonly string[], verdict: Verdict): Part =>
    names.map((name) => markup`<span class="level ${verdict}">${name}</span> `);
  const rows = (["invalid", "unknown", "valid"] as const).map((verdict) => {
    const names = entries.filter(([, one]) => one === verdict).map(([name]) => name);
    return names.length > 0 && markup`<tr><th>${verdict}</th><td>${chips(names, verdict)}</td></tr>`;
  });
  return markup`${breaks.length > 0 && markup`<p class="border"><b>Breaks</b> ${chips(breaks, "invalid")}and every stronger level.</p>`}
${holds.length > 0 && markup`<p class="border"><b>Holds</b> ${chips(holds, "valid")}and every weaker level.</p>`}
<details><summary>All ${entries.length} levels</summary><table class="levels"><tbody>${rows}</tbody></table></details>`;
}

/** For each anomaly, the event at which it shows. */
function marksOf({ anomalies }: Report, scene: Scene): number[] {
  return anomalies.flatMap(({ at, ops }) => {
    const operation = scene.operationNamed(at ?? ops.at(-1) ?? -1);
    return operation === undefined ? [] : [lastEventOf(scene.operations, operation)];
  });
}
