/**
 * One anomaly: what it is in a sentence, its pictures, and what was going on around it. A kind of witness that is not
 * known here gets its explanation and a timeline.
 */

import type { Anomaly, AnomalyContext } from "../../../checkers/engine/report.ts";
import type { KnownWitness } from "../../../checkers/engine/scene.ts";
import type { LinearizabilityWitness } from "../../../checkers/models/linearizable/check/explain.ts";
import type { RadosDiff } from "../../../checkers/models/rados/spec/witness.ts";
import { OK } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { lastEventOf } from "../../../histories/operations.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import { capitalised, clipped, faultEvents, faultName, grouped } from "../words.ts";
import { cycleFigure, refutationFigure } from "./cycle.ts";
import { diffFigure } from "./diff.ts";
import type { Scene } from "./scene.ts";
import { MAX_INVOLVED, type Role, timelineFigure } from "./timeline.ts";

const CAUSES = new Map([
  ["stale", "stale read"],
  ["unwritten", "a value that nobody wrote"],
  ["duplicate", "an element delivered twice"],
  ["skipped", "an element skipped"],
]);
const TRANSACTIONAL = ["cycle", "refutation", "core", "read"];
const MAX_EXPLANATION = 40_000;

/** The events, by name, that `anomalySection` will ask a scene for. */
export function eventsOf(anomaly: Anomaly): readonly number[] {
  return [...captionsOf(anomaly.witness as KnownWitness).keys(), ...anomaly.ops];
}

export function anomalySection(anomaly: Anomaly, scene: Scene | undefined, isOpen: boolean): Markup {
  const { type, key, count = 1, signature, context, hints = [] } = anomaly;
  const witness = anomaly.witness as KnownWitness;
  const title = titleOf(witness);
  const tags = [
    title !== undefined && markup`<code>${type}</code>`,
    key !== undefined && markup`<span>key <code>${brief(key)}</code></span>`,
    markup`<span>${whereText(anomaly)}</span>`,
    count > 1 && markup`<span>one of ${grouped(count)} like it</span>`,
  ];
  const { top, words } = argumentOf(anomaly, scene);
  const timeline = scene && timelineOf(anomaly, scene);
  return markup`<details class="anomaly"${isOpen && markup` open`}><summary><h3>${title === undefined ? type : capitalised(title)}</h3>${tags}</summary>
${top}${hints.map(({ text }) => markup`<p class="warning"><b>Check the recording.</b> ${text}</p>`)}
${timeline}${context && contextList(context)}${words}
${signature !== undefined && markup`<p class="note">Signature <code>${signature}</code>, which is the same for this kind of bug in every run.</p>`}</details>`;
}

function whereText({ at, ops, witness }: Anomaly): string {
  if (!TRANSACTIONAL.includes((witness as KnownWitness).kind))
    return ops.length > 0 ? `at event ${at ?? ops.at(-1)}` : "";
  return [...ops.slice(0, 4).map((name) => `T${name}`), ...(ops.length > 4 ? ["…"] : [])].join(", ");
}

/** A plainer name than the type, where there is one. */
function titleOf(witness: KnownWitness): string | undefined {
  if (witness.kind === "cycle" || witness.kind === "refutation") return witness.shape;
  if (witness.kind !== "linearizability") return undefined;
  const diff = diffOf(witness);
  if (!diff) return CAUSES.get(causeOf(witness));
  const { differences } = diff;
  const isUndone = differences.every(
    ({ kind, key, cause }) => kind === "extra" && key !== undefined && cause !== undefined,
  );
  if (differences.length > 0 && isUndone) return "removed keys came back";
  return diff.stateAsOf ? "stale read" : undefined;
}

function causeOf({ detail }: LinearizabilityWitness): string {
  return String((detail as { cause?: unknown } | null)?.cause);
}

/** A custom model may put anything in `detail`. */
function diffOf({ detail }: LinearizabilityWitness): RadosDiff | undefined {
  return (detail as { kind?: unknown } | null)?.kind === "rados-diff" ? (detail as RadosDiff) : undefined;
}

/** Where a picture makes the argument, one line of the explanation leads it, and the whole is folded away. */
function argumentOf(anomaly: Anomaly, scene: Scene | undefined): { top: Part; words?: Part } {
  const witness = anomaly.witness as KnownWitness;
  const text = clipped(anomaly.explanation, MAX_EXPLANATION);
  const lines = text.split("\n");
  const whole = markup`<div class="explanation">${text}</div>`;
  const words = markup`<details><summary>The whole argument, as text</summary>${whole}</details>`;
  const lead = (line: string | undefined): Markup => markup`<p class="lead">${line}</p>`;
  if (witness.kind === "cycle") {
    const moral = "Follow the arrows: each transaction must come before the next, and so before itself.";
    return {
      top: [lead(lines.at(-1)), markup`<p class="note">${moral}</p>`, cycleFigure(witness.cycle, scene)],
      words,
    };
  }
  if (witness.kind === "refutation") {
    const moral = "The history does not show which write came first, but every order makes a cycle.";
    return { top: [lead(`${moral} ${lines.at(-1)}`), refutationFigure(witness, scene)], words };
  }
  if (witness.kind !== "linearizability") return { top: whole };
  if (causeOf(witness) === "stale") {
    return { top: [lead("An operation saw a value that had already been replaced when it began."), whole] };
  }
  const diff = diffOf(witness);
  return diff ? { top: [lead(lines[0]), diffFigure(diff)], words } : { top: whole };
}

function timelineOf(anomaly: Anomaly, scene: Scene): Part {
  const witness = anomaly.witness as KnownWitness;
  const captions = captionsOf(witness);
  const isTransactional = TRANSACTIONAL.includes(witness.kind);
  const roles = new Map<number, Role>();
  const stuck = witness.kind === "linearizability" ? scene.operationNamed(witness.stuck) : undefined;
  for (const name of eventsOf(anomaly)) {
    const operation = scene.operationNamed(name);
    if (operation === undefined || roles.has(operation)) continue;
    const isEarlier = stuck !== undefined && isDoneBefore(scene, operation, stuck);
    roles.set(operation, {
      name: isTransactional ? `T${name}` : undefined,
      ...(captions.get(name) ?? (isEarlier ? { caption: "already finished" } : {})),
    });
    if (roles.size === MAX_INVOLVED) break;
  }
  if (roles.size === 0) return false;
  return timelineFigure(scene, roles, scene.keyAt([...roles.keys()][0]!) !== 0);
}

function isDoneBefore({ operations }: Scene, operation: number, other: number): boolean {
  return operations.outcome[operation] === OK && lastEventOf(operations, operation) < operations.call[other]!;
}

/** By event, the operation at fault first. */
function captionsOf(witness: KnownWitness): Map<number, Role> {
  const roles = new Map<number, Role>();
  const add = (event: number | undefined, caption: string): void => {
    if (event !== undefined && !roles.has(event)) roles.set(event, { caption, isAtFault: roles.size === 0 });
  };
  if (witness.kind === "linearizability") {
    const [only, other] = witness.states;
    const isPlain = causeOf(witness) === "stale" && witness.allStates && only && !other;
    add(witness.stuck, isPlain ? `but the value was ${brief(only.state, 16)}` : "no order explains this");
    for (const { source, cause, expected, confirmedBy } of diffOf(witness)?.differences ?? []) {
      add(cause, `${expected === null ? "removed" : "changed"} at ${cause}`);
      add(source, `written at ${source}`);
      add(confirmedBy, `read correctly at ${confirmedBy}`);
    }
  } else if (witness.kind === "read") add(witness.read.op, "made the bad read");
  else if (witness.kind === "missing-element") {
    add(witness.read, `lacks ${brief(witness.element)}`);
    add(witness.known, "added or saw it");
    add(witness.seenAgain, "saw it again");
  } else if ("read" in witness) add(witness.read, "cannot be right");
  return roles;
}

function contextList({ window, nodes, faults, moreFaults }: AnomalyContext): Markup {
  const names = faults.map((fault) => `${faultName(fault)} (${faultEvents(fault)})`);
  if (moreFaults) names.push(`and ${grouped(moreFaults)} more`);
  return markup`<dl class="facts"><div><dt>Went wrong between</dt><dd>events ${window.from} and ${window.to}</dd></div>
${nodes.length > 0 && markup`<div><dt>Nodes involved</dt><dd>${clipped(nodes.join(", "), 400)}</dd></div>`}
<div><dt>Faults in force then (context, not a proven cause)</dt><dd>${names.join(", ") || "none"}</dd></div></dl>`;
}
