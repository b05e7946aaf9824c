/** One anomaly as its model draws it: what it is in a sentence, its pictures, and what was going on around it. */

import type { Drawing } from "../../../checkers/engine/drawing.ts";
import type { Anomaly, AnomalyContext } from "../../../checkers/engine/report.ts";
import { OK } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import { capitalised, clipped, faultEvents, faultName, grouped } from "../words.ts";
import { cyclesFigure } from "./cycle.ts";
import { diffFigure } from "./diff.ts";
import { factList } from "./parts.ts";
import { MAX_INVOLVED, proofFigure, type Role } from "./proof.ts";
import type { Scene } from "./scene.ts";
import { type Cast, viewOf } from "./timeline.ts";

const MAX_EXPLANATION = 40_000;

/** The events, by name, that `anomalySection` will ask a scene for. The one at fault comes first. */
export function eventsOf({ ops }: Anomaly, { captions = [] }: Drawing): readonly number[] {
  return [...captions.flatMap(([event]) => event ?? []), ...ops];
}

/** `shrunkAt` is the address of the run's shrunk cases, if it has one. */
export function anomalySection(
  anomaly: Anomaly,
  drawing: Drawing,
  scene: Scene | undefined,
  isOpen: boolean,
  shrunkAt?: string,
): Markup {
  const { type, key, count = 1, signature, context, hints = [] } = anomaly;
  const { title, lead, note, figure, actors } = drawing;
  const tags = [
    title !== undefined && markup`<code>${type}</code>`,
    key !== undefined && markup`<span>key <code>${brief(key)}</code></span>`,
    markup`<span>${whereText(anomaly, drawing)}</span>`,
    count > 1 && markup`<span>one of ${grouped(count)} like it</span>`,
  ];
  const whole = markup`<div class="explanation">${clipped(anomaly.explanation, MAX_EXPLANATION)}</div>`;
  const top = [
    lead !== undefined && markup`<p class="lead">${clipped(lead, MAX_EXPLANATION)}</p>`,
    note !== undefined && markup`<p class="note">${note}</p>`,
    !figure ? whole : "rows" in figure ? diffFigure(figure) : cyclesFigure(figure, scene, actors),
  ];
  const words = figure && markup`<details><summary>The whole argument, as text</summary>${whole}</details>`;
  return markup`<details class="anomaly"${isOpen && markup` open`}><summary><h3>${title === undefined ? type : capitalised(title)}</h3>${tags}</summary>
${top}${hints.map(({ text }) => markup`<p class="warning"><b>Check the recording.</b> ${text}</p>`)}
${scene && proofOf(scene, castOf(anomaly, drawing, scene))}${context && contextList(context)}${words}
${signature !== undefined && markup`<p class="note">Signature <code>${signature}</code>, which is the same for this kind of bug in every run.${shrunkAt && markup` <a href="${shrunkAt}?signature=${encodeURIComponent(signature)}" download>Download its shrunk case</a>`}</p>`}</details>`;
}

function whereText({ at, ops }: Anomaly, { actors }: Drawing): string {
  if (!actors) return ops.length > 0 ? `at event ${at ?? ops.at(-1)}` : "";
  return [...ops.slice(0, 4).map((name) => actors.prefix + name), ...(ops.length > 4 ? ["…"] : [])].join(", ");
}

function proofOf(scene: Scene, cast: Cast): Part {
  return cast.size > 0 && proofFigure(scene, cast, scene.keyAt([...cast.keys()][0]!) !== 0, viewOf(scene, cast));
}

export function castOf(anomaly: Anomaly, drawing: Drawing, scene: Scene): Cast {
  const { captions = [], actors, marksFinished } = drawing;
  const { outcome, call, completion } = scene.operations;
  const events = eventsOf(anomaly, drawing);
  const culprit = marksFinished ? scene.operationNamed(events[0]!) : undefined;
  const roles = new Map<number, Role>();
  for (const name of events) {
    const operation = scene.operationNamed(name);
    if (operation === undefined || roles.has(operation)) continue;
    const isEarlier = culprit !== undefined && outcome[operation] === OK && completion[operation]! < call[culprit]!;
    const caption = captions.find(([event]) => event === name)?.[1] ?? (isEarlier ? "already finished" : undefined);
    roles.set(operation, { name: actors && actors.prefix + name, caption, isAtFault: name === captions[0]?.[0] });
    if (roles.size === MAX_INVOLVED) break;
  }
  return roles;
}

function contextList({ window, nodes, faults, moreFaults }: AnomalyContext): Markup {
  const names = faults.map((fault) => `${faultName(fault)} (${faultEvents(fault)})`);
  if (moreFaults) names.push(`and ${grouped(moreFaults)} more`);
  return factList([
    ["Went wrong between", `events ${window.from} and ${window.to}`],
    ["Nodes involved", clipped(nodes.join(", "), 400)],
    ["Faults in force then (context, not a proven cause)", names.join(", ") || "none"],
  ]);
}
