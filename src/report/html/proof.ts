/**
 * An anomaly's operations among their neighbours, a lane for each client. The axis is the order of events, which is
 * what the checkers judge by: it needs no times, and operations a million events apart fit on one screen.
 */

import { eventName, FAIL, INFO, TYPE_NAMES } from "../../../histories/history.ts";
import { lastEventOf } from "../../../histories/operations.ts";
import type { View } from "../../contracts/timeline.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import { clipped, timeText } from "../words.ts";
import { clientOf, eventsText, factsOf, labelOf } from "./labels.ts";
import type { FaultBand, Scene } from "./scene.ts";

export interface Role {
  /** Goes before the label, such as `T46`. */
  readonly name?: string;
  /** Its part in the anomaly. */
  readonly caption?: string;
  readonly isAtFault?: boolean;
}

export const MAX_INVOLVED = 64;
/** How much of each event's text a bar holds. */
const [INVOLVED_LENGTH, NEIGHBOUR_LENGTH] = [8000, 1000];
const MAX_NEIGHBOURS = 10;
const MAX_LANES = 10;
const MAX_FAULTS = 12;
/** How far to look for operations on the same key. */
const MAX_REACH_EVENTS = 20_000;
const AXIS = 36;
const TALL_LANE = 48;
const SHORT_LANE = 22;
const TICKS = 8;
/** Leaves a caption room before the right edge. */
const LAST_CAPTION_PERCENT = 84;

/** `roles` is by operation. With `sameKey`, the neighbours are those on the key of the first. */
export function proofFigure(scene: Scene, roles: ReadonlyMap<number, Role>, sameKey: boolean, view: View): Markup {
  const { operations, history } = scene;
  const involved = [...roles.keys()];
  const shown = [...involved, ...neighboursOf(scene, involved, sameKey)].sort((a, b) => a - b);
  const spanOf = (operation: number): Span => {
    const [call, end] = [operations.call[operation]!, operations.completion[operation]!];
    // An operation with one event takes the room just before it.
    return end === call ? [call - 0.9, end] : [call, end < 0 ? Number.POSITIVE_INFINITY : end];
  };
  const points = shown.flatMap(spanOf).filter(Number.isFinite);
  const [first, last] = [Math.min(...points), Math.max(...points)];
  const focus = involved.flatMap(spanOf).filter(Number.isFinite);
  const distance = ({ start, end }: FaultBand): number =>
    Math.min(...focus.map((event) => Math.max(start - event, event - end, 0)));
  const inView = scene.faults.filter(({ start, end }) => start <= last && end >= first);
  const faults = inView
    .map((fault) => ({ fault, distance: distance(fault) }))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MAX_FAULTS)
    .map(({ fault }) => fault)
    .sort((a, b) => a.start - b.start);
  const edges = faults.flatMap(({ start, end }) => [start, end]).filter((event) => event > first && event < last);
  const share = Math.min(0.2, 0.64 / involved.length);
  const axis = new Axis(
    [...points, ...edges],
    [
      ...involved.map((operation) => ({ span: spanOf(operation), share })),
      ...faults.map(({ start, end }) => ({ span: [start, end] as Span, share: 0.1 / faults.length })),
    ],
  );

  const lanes = new Map<string, { y: number; height: number }>();
  const tall = new Set(involved.map((operation) => clientOf(scene, operation)));
  const rows = faultRows(faults, axis);
  let height = AXIS + SHORT_LANE * (Math.max(-1, ...rows) + 1);
  const clients = [...new Set(shown.map((operation) => clientOf(scene, operation)))];
  for (const client of clients.sort((a, b) => a.length - b.length || (a < b ? -1 : 1))) {
    lanes.set(client, { y: height, height: tall.has(client) ? TALL_LANE : SHORT_LANE });
    height += lanes.get(client)!.height;
  }

  /** It may run past its bar, as far as the next caption in the lane. */
  const captionOf = (operation: number, { caption, isAtFault }: Role, y: number): Markup => {
    const startOf = (one: number): number => Math.min(LAST_CAPTION_PERCENT, axis.at(spanOf(one)[0]));
    const later = involved.filter(
      (other) => other > operation && clientOf(scene, other) === clientOf(scene, operation),
    );
    const [from, to] = [startOf(operation), Math.min(100.5, ...later.map(startOf)) - 0.5];
    return markup`<svg x="${from.toFixed(2)}%" y="${y + 28}" width="${Math.max(0, to - from).toFixed(2)}%" height="18"><text class="caption${isAtFault && " at-fault"}" y="13">${caption}</text></svg>`;
  };
  /** Its label is HTML, which shows where it is cut: "add 135" must not read as "add 1". */
  const bar = (operation: number): Markup => {
    const role = roles.get(operation);
    const [x, width] = axis.place(spanOf(operation));
    const { y } = lanes.get(clientOf(scene, operation))!;
    const label = `${role?.name ? `${role.name}: ` : ""}${labelOf(scene, operation)}`;
    const kind = `${TYPE_NAMES[operations.outcome[operation]!]} ${role ? (role.isAtFault ? "at-fault" : "involved") : "near"}`;
    const size = role ? 24 : 16;
    const caption = role?.caption && captionOf(operation, role, y);
    const events = [operations.call[operation]!, lastEventOf(operations, operation)];
    const whole = eventsText(scene, events, role ? INVOLVED_LENGTH : NEIGHBOUR_LENGTH);
    return markup`<svg class="op ${kind}" x="${x}" y="${y + 3}" width="${width}" height="${size}" role="button" tabindex="${role ? 0 : -1}"><title>${label}\n${factsOf(scene, operation)}</title><desc>${whole}</desc><rect width="100%" height="${size}" rx="4"/><foreignObject width="100%" height="${size}"><div>${clipped(label, 160)}</div></foreignObject></svg>${caption}`;
  };
  const bands = faults.map(({ start, end, label }, i) => {
    const [x, width] = axis.place([start, end]);
    const y = AXIS + SHORT_LANE * rows[i]!;
    return markup`<g class="fault"><title>${label}</title><rect x="${x}" y="${y}" width="${width}" height="${height - y}"/><line x1="${x}" x2="${x}" y1="${y}" y2="${height}"/><text x="${x}" dx="5" y="${y + 15}">${clipped(label, 40)}</text></g>`;
  });
  const ticks = axis.spread(TICKS).map((event) => {
    const [x] = axis.place([event, event]);
    const nanos = scene.nanosAt(event);
    return markup`<line class="grid" x1="${x}" x2="${x}" y1="2" y2="${height}"/><text class="faint" x="${x}" dx="4" y="13">event ${eventName(history, event)}</text>${!Number.isNaN(nanos) && markup`<text class="faint" x="${x}" dx="4" y="27">${timeText(nanos, 5)}</text>`}`;
  });
  const names = [...lanes].map(
    ([client, { y }]) =>
      markup`<text class="${tall.has(client) ? "strong" : "faint"}" y="${y + (tall.has(client) ? 20 : 15)}">${clipped(client, 13)}<title>${client}</title></text>`,
  );
  const rules = [...lanes.values()].map(({ y }) => markup`<line class="grid" x2="100%" y1="${y}" y2="${y}"/>`);
  const notes: Part = [
    operations.hasRealTime
      ? "Each bar runs from a request to its answer, and opens to show both. Events are in their order, not to scale."
      : "This history has no invocations, so only the order within a lane means anything.",
    shown.length > involved.length && ` Grey: a few operations nearby${sameKey ? ", on this key" : ""}.`,
    shown.some((operation) => operations.outcome[operation] === FAIL) && " Struck out: failed.",
    shown.some((operation) => operations.outcome[operation] === INFO) && " Dashed: outcome unknown.",
    inView.length > faults.length && ` ${inView.length - faults.length} more faults are not drawn.`,
  ];
  return markup`<figure class="proof"><div class="lanes"><svg width="96" height="${height}">${faults.length > 0 && markup`<text class="faint" y="${AXIS + 15}">faults</text>`}${names}</svg>
<div class="scroll"><svg width="100%" height="${height}" role="group" aria-label="The operations, by client">${rules}${ticks}${bands}${shown.map(bar)}</svg></div></div>
<figcaption><span>${notes}</span><button type="button" data-view="${JSON.stringify(view)}" hidden>Show in the timeline</button></figcaption><div class="call" aria-live="polite"></div></figure>`;
}

type Span = readonly [number, number];

/** Gives the gaps between events equal room, and then stretches each legible span to its share of the whole. */
class Axis {
  private readonly events: number[];
  /** From 0 to 100, for each of `events`. */
  private readonly places: number[];

  constructor(events: readonly number[], legible: readonly { readonly span: Span; readonly share: number }[]) {
    this.events = [...new Set(events)].sort((a, b) => a - b);
    // There is a gap before the first event, and one after the last.
    const gaps = new Array<number>(this.events.length + 1).fill(1);
    const sum = (from = 0, to = gaps.length): number => gaps.slice(from, to).reduce((a, b) => a + b, 0);
    for (let round = 0; round < 8; round++) {
      for (const { span, share } of legible) {
        const [from, to] = [this.rank(span[0]) + 1, this.rank(span[1]) + 1];
        const inside = sum(from, to);
        const stretch = (share * (sum() - inside)) / ((1 - share) * inside);
        for (let gap = from; gap < to && stretch > 1; gap++) gaps[gap]! *= stretch;
      }
    }
    const total = sum();
    this.places = this.events.map((_, i) => (100 * sum(0, i + 1)) / total);
  }

  at(event: number): number {
    return event < this.events[0]! ? 0 : (this.places[this.rank(event)] ?? 100);
  }

  /** As the attributes x and width. */
  place([start, end]: Span): [string, string] {
    return [`${this.at(start).toFixed(2)}%`, `${(this.at(end) - this.at(start)).toFixed(2)}%`];
  }

  /** At most `count` events, far enough apart for a label each. */
  spread(count: number): number[] {
    let free = 0;
    return this.events.filter((event, i) => {
      const fits = Number.isInteger(event) && this.places[i]! >= free && this.places[i]! < 100 - 80 / count;
      if (fits) free = this.places[i]! + 100 / count;
      return fits;
    });
  }

  private rank(event: number): number {
    const rank = this.events.findIndex((other) => other >= event);
    return rank < 0 ? this.events.length : rank;
  }
}

/** The row of each fault's label, such that none runs into another. */
function faultRows(faults: readonly FaultBand[], axis: Axis): number[] {
  const taken: Span[][] = [];
  return faults.map(({ start, label }) => {
    const span: Span = [axis.at(start), axis.at(start) + 2 + 0.8 * Math.min(label.length, 40)];
    let row = taken.findIndex((spans) => spans.every(([from, to]) => to < span[0] || from > span[1]));
    if (row < 0) row = taken.push([]) - 1;
    taken[row]!.push(span);
    return row;
  });
}

/** The operations with an event nearest to one of the involved, on as many lanes as there is room for. */
function neighboursOf(scene: Scene, involved: readonly number[], sameKey: boolean): number[] {
  const { operations, values, history } = scene;
  const centres = involved.flatMap((operation) => [operations.call[operation]!, lastEventOf(operations, operation)]);
  const clients = new Set(involved.map((operation) => clientOf(scene, operation)));
  const seen = new Set(involved);
  const keyAt = scene.keyAt(involved[0]!);
  const found: number[] = [];
  const reach = Math.min(MAX_REACH_EVENTS, history.length);
  for (let distance = 1; distance < reach && found.length < MAX_NEIGHBOURS; distance++) {
    for (let i = 0; i < 2 * centres.length && found.length < MAX_NEIGHBOURS; i++) {
      const operation = scene.operationAt(centres[i >> 1]! + (i & 1 ? distance : -distance));
      if (operation < 0 || (sameKey && !values.equal(keyAt, scene.keyAt(operation))) || seen.has(operation)) continue;
      seen.add(operation);
      const client = clientOf(scene, operation);
      if (clients.size < MAX_LANES) clients.add(client);
      if (clients.has(client)) found.push(operation);
    }
  }
  return found;
}
