/** The frame of a run's timeline, and what its script starts from. src/browser/timeline.ts draws it. */

import { lastEventOf } from "../../../histories/operations.ts";
import type { Outline, View } from "../../contracts/timeline.ts";
import { jsonData, type Markup, markup } from "../markup.ts";
import { keysAt, keyText } from "./labels.ts";
import type { Role } from "./proof.ts";
import type { Scene } from "./scene.ts";
import { Slicer } from "./slices.ts";

/** By operation, its part in one anomaly. The one at fault is first. */
export type Cast = ReadonlyMap<number, Role>;

/** A page that stands alone holds about this many calls, and this much of the text of each. */
const HELD_CALLS = 600;
const HELD_LENGTH = 400;
const MAX_HELD_ANOMALIES = 6;
const MAX_BANDS = 200;
const MIN_SPAN = 40;
const MAX_SPAN = 240;

/** With no `source` to fetch from, it holds the calls near the anomalies. */
export function timelineSection(scene: Scene, casts: readonly Cast[], source: Outline["source"]): Markup {
  const { history, operations, faults } = scene;
  const events = history.length;
  const named = casts.filter((cast) => cast.size > 0);
  const roles = named
    .flatMap((cast) => [...cast])
    .sort(([, a], [, b]) => Number(a.isAtFault) - Number(b.isAtFault))
    .map(([operation, { isAtFault }]) => [operations.call[operation]!, isAtFault ? "at-fault" : "involved"]);
  const outline: Outline = {
    events,
    view: named[0] ? { ...viewOf(scene, named[0]), key: "" } : { from: 0, to: events, key: "" },
    roles: Object.fromEntries(roles),
    ...(source ? { source } : { held: heldOf(scene, named.slice(0, MAX_HELD_ANOMALIES)) }),
  };
  const x = (event: number): string => `${((100 * event) / events).toFixed(2)}%`;
  const bands = faults
    .filter((_, i) => i % Math.ceil(faults.length / MAX_BANDS) === 0)
    .map(
      ({ start, end }) =>
        markup`<rect x="${x(start)}" width="${x(Math.max(events / 500, end - start))}" height="100%"/>`,
    );
  const marks = named.map((cast) => x(lastEventOf(operations, [...cast.keys()][0]!)));
  return markup`<section class="timeline" hidden>${jsonData(outline)}<h2>Timeline</h2>
<div class="controls" data-keep><span class="group"><button type="button" data-move="earlier" aria-label="Earlier">←</button><button type="button" data-move="later" aria-label="Later">→</button><button type="button" data-move="out" aria-label="Zoom out">−</button><button type="button" data-move="in" aria-label="Zoom in">+</button><button type="button" data-move="all">Whole run</button></span>
<label>Key <input name="key" size="8" autocomplete="off"></label><label>Go to event <input name="event" size="8" inputmode="numeric" autocomplete="off"></label></div>
<div class="overview"><svg width="100%" height="20" aria-hidden="true"><g class="fault">${bands}</g>${marks.map((at) => markup`<line class="mark" x1="${at}" x2="${at}" y2="100%"/>`)}</svg><div class="window" data-keep></div></div>
<div class="viewport" tabindex="0" role="group" aria-label="The calls of the run. Left and right move, plus and minus zoom, up and down choose a call." data-keep></div>
<p class="note status" role="status" data-keep></p><div class="call" aria-live="polite" data-keep></div>
<p class="note">Drag or use ← and → to move, and Ctrl with the wheel or + and − to zoom. Click a bar, or use ↑ and ↓, to see its whole call. Events are in their order, not to scale. Struck out: failed. Dashed: outcome unknown.</p></section>`;
}

/** Around the operations of an anomaly or, if they lie far apart, around the one at fault. */
export function viewOf(scene: Scene, cast: Cast): View {
  const { operations, values } = scene;
  const all = [...cast.keys()];
  const ends = all.map((operation) => lastEventOf(operations, operation));
  const near = all
    .flatMap((operation, i) => [operations.call[operation]!, ends[i]!])
    .filter((event) => Math.abs(event - ends[0]!) < MAX_SPAN / 2);
  const [first, last] = [Math.min(...near), Math.max(...near)];
  const margin = Math.ceil(Math.max(4, (MIN_SPAN - (last - first)) / 2));
  const keyAt = scene.keyAt(all[0]!);
  return { from: Math.max(0, first - margin), to: last + margin, key: keyAt ? keyText(values.decode(keyAt)) : "" };
}

function heldOf(scene: Scene, casts: readonly Cast[]): Outline["held"] {
  const slicer = new Slicer(scene);
  const { length } = scene.history;
  const reach = Math.ceil((HELD_CALLS * length) / scene.operations.count / casts.length / 2);
  const stretches = casts.map((cast) => {
    const { from, to } = viewOf(scene, cast);
    const first = Math.max(0, Math.min(Math.round((from + to) / 2) - reach, length - 2 * reach));
    return { from: Math.min(from, first), to: Math.max(to, first + 2 * reach) };
  });
  const held = new Set(stretches.flatMap((stretch) => slicer.within({ ...stretch, key: "" }).slice(-2 * HELD_CALLS)));
  const bars = [...held]
    .sort((a, b) => a - b)
    .map((operation) => {
      const { facts, events } = slicer.wholeCall(scene.operations.call[operation]!, HELD_LENGTH)!;
      const keys = keysAt(scene, operation).map((at) => keyText(scene.values.decode(at)));
      return { ...slicer.bar(operation), facts, events, keys: [...new Set(keys)].slice(0, 16) };
    });
  return { whole: slicer.slice({ from: 0, to: length, key: "" }, 0), stretches, bars };
}
