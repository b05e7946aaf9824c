/** Draws one view of a timeline: a lane of bars for each client, or counts where the calls are too many. */

import type { Bar, Column, Outline, Place, Slice, View } from "../contracts/timeline.ts";
import { box } from "./dom.ts";

const RULER = 58;
const LANE = 26;
const COUNTS_HEIGHT = 230;
const TICK_PIXELS = 130;
/** A narrower bar has no room for text. */
const MIN_LABEL_PIXELS = 14;
const OUTCOMES = ["ok", "fail", "info"];

type Span = (from: number, to: number) => Partial<CSSStyleDeclaration>;

export function barsIn({ bars = [] }: Slice, { from, to }: View): Bar[] {
  return bars.filter((bar) => bar.at < to && endOf(bar) > from);
}

export function drawTrack(
  slice: Slice,
  view: View,
  roles: Outline["roles"],
  chosen: number,
  pixels: number,
): HTMLElement {
  const { from, to } = view;
  const share = (at: number): number => Math.min(1, Math.max(0, (at - from) / (to - from)));
  const span: Span = (start, end) => ({
    left: `${100 * share(start)}%`,
    width: `${100 * (share(end) - share(start))}%`,
  });
  const faults = slice.faults.filter((fault) => fault.at < to && fault.to >= from);
  const bars = barsIn(slice, view);
  const columns = slice.columns?.filter((column) => column.at < to && column.to > from) ?? [];

  const ruler = box("ruler");
  let free = from;
  for (const { at, event, time = "" } of [...bars, ...columns] satisfies Place[]) {
    if (at < free || (1 - share(at)) * pixels < TICK_PIXELS * 0.7) continue;
    ruler.append(box("tick", `event ${event}\n${time}`, { left: `${100 * share(at)}%` }));
    free = at + ((to - from) * TICK_PIXELS) / pixels;
  }
  for (const { at, to, label } of faults)
    ruler.append(Object.assign(box("band", label, span(at, to)), { title: label }));

  const track = box("track");
  track.append(ruler, ...faults.map(({ at, to }) => box("band", "", span(at, to))), ...counts(columns, span));
  const lanes = [...new Set(bars.map(({ lane }) => lane))].sort((a, b) => a - b);
  const top = (lane: number): string => `${RULER + LANE * lanes.indexOf(lane)}px`;
  track.style.height = `${RULER + LANE * lanes.length}px`;
  for (const lane of lanes) {
    const title = [...new Set(bars.filter((bar) => bar.lane === lane).map(({ client }) => client))];
    const name = `${title[0]}${title.length > 1 ? ` +${title.length - 1}` : ""}`;
    track.append(Object.assign(box("client", name, { top: top(lane) }), { title: title.join(", ") }));
  }
  for (const bar of bars) {
    const hasRoom = (share(endOf(bar)) - share(bar.at)) * pixels >= MIN_LABEL_PIXELS;
    const kind = `bar ${bar.outcome} ${roles[bar.at] ?? ""} ${bar.at === chosen ? "chosen" : ""}`;
    const element = box(kind, hasRoom ? bar.label : "", { ...span(bar.at, endOf(bar)), top: top(bar.lane) });
    element.title = `${bar.label}\n${bar.client}`;
    element.dataset.at = String(bar.at);
    track.append(element);
  }
  for (const [at, role] of slice.columns ? Object.entries(roles) : []) {
    if (role === "at-fault" && +at >= from && +at < to) track.append(box("flag", "", { left: span(+at, +at).left }));
  }
  return track;
}

/** An operation with one event takes the room just after it. */
function endOf({ at, to }: Bar): number {
  return Math.max(to, at + 0.9);
}

function counts(columns: readonly Column[], span: Span): HTMLElement[] {
  const unit = COUNTS_HEIGHT / Math.max(1, ...columns.map(({ counts }) => counts.reduce((a, b) => a + b)));
  return columns.flatMap(({ at, to, counts }) => {
    let below = 0;
    return counts.flatMap((count, i) => {
      const place = { ...span(at, to), bottom: `${below * unit}px`, height: `${count * unit}px` };
      below += count;
      return count > 0 ? box(`count ${OUTCOMES[i]}`, "", place) : [];
    });
  });
}
