/** Latency and throughput over a run, in a fixed number of columns whatever its length. */

import { groupBy, membersOf } from "../../../checkers/graph/groups.ts";
import { FAIL, INFO, nanosBetween, OK, TYPE_NAMES } from "../../../histories/history.ts";
import { lastEventOf } from "../../../histories/operations.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import { grouped, rounded, timeText } from "../words.ts";
import type { Scene } from "./scene.ts";

const MAX_COLUMNS = 120;
const OPERATIONS_A_COLUMN = 8;
const MAX_BANDS = 200;
/** Curves are drawn this wide and then stretched to fit. Text is placed by percentages, and so keeps its size. */
const [WIDTH, TOP, BOTTOM] = [1000, 14, 144];
const QUANTILES = [
  ["max", 1, "slowest"],
  ["p99", 0.99, "99th percentile"],
  ["p50", 0.5, "median"],
] as const;
const OUTCOMES = [
  [OK, "ok"],
  [FAIL, "failed"],
  [INFO, "outcome unknown"],
] as const;

/** Where events lie across a chart: by time, or by position where some operation has none. */
interface Scale {
  readonly isTimed: boolean;
  /** In nanoseconds or in events. */
  readonly length: number;
  /** From 0 to 1. */
  shareOf(event: number): number;
}

/** `marks` are the events at which anomalies show. */
export function chartsSection(scene: Scene, marks: readonly number[]): Part {
  const { history, operations } = scene;
  const { count, call, completion, outcome } = operations;
  if (count < 2) return false;
  const scale = scaleOf(scene);
  const columns = Math.min(MAX_COLUMNS, Math.max(8, Math.ceil(count / OPERATIONS_A_COLUMN)));
  const columnOf = (event: number): number => Math.min(columns - 1, Math.floor(scale.shareOf(event) * columns));
  const counts = new Int32Array(4 * columns);
  const began = new Int32Array(count);
  for (let operation = 0; operation < count; operation++) {
    counts[4 * columnOf(lastEventOf(operations, operation)) + outcome[operation]!]!++;
    began[operation] = columnOf(call[operation]!);
  }
  const backdrop = backdropOf(scene, scale, marks);
  const throughput = throughputChart(counts, scale, backdrop);
  if (!scale.isTimed || !operations.hasRealTime) {
    const need = scale.isTimed ? "invocations" : "a time on every operation, from a clock that moves";
    return markup`<h2>Throughput</h2>${throughput}<p class="note">A chart of latency needs ${need}.</p>`;
  }
  const byColumn = groupBy(began, columns);
  const latencies = Array.from({ length: columns }, (_, column) => {
    const members = membersOf(byColumn, column);
    const nanos = new Float64Array(members.length);
    let known = 0;
    for (const operation of members) {
      const end = completion[operation]!;
      if (end > call[operation]!) nanos[known++] = Math.max(1, nanosBetween(history, call[operation]!, end));
    }
    const sorted = nanos.subarray(0, known).sort();
    return known === 0 ? undefined : QUANTILES.map(([, share]) => sorted[Math.ceil(share * known) - 1]!);
  });
  return markup`<h2>Throughput and latency</h2>${throughput}${latencies.some(Boolean) && latencyChart(latencies, backdrop)}`;
}

function scaleOf(scene: Scene): Scale {
  const { history, operations } = scene;
  let [least, most] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let operation = 0; operation < operations.count; operation++) {
    const start = scene.nanosAt(operations.call[operation]!);
    const end = scene.nanosAt(lastEventOf(operations, operation));
    least = Math.min(least, start, end);
    most = Math.max(most, start, end);
  }
  const length = most - least;
  if (!(length > 0)) return { isTimed: false, length: history.length, shareOf: (event) => event / history.length };
  return {
    isTimed: true,
    length,
    shareOf(event) {
      // A fault may have no time. It then takes that of the last event that has.
      let timed = Math.min(event, history.length - 1);
      while (timed > scene.origin && history.nanos[timed]! < 0) timed--;
      return Math.min(1, Math.max(0, (scene.nanosAt(timed) - least) / length || 0));
    },
  };
}

interface Backdrop {
  readonly under: Part;
  readonly over: Part;
  readonly legend: Part;
}

function backdropOf({ faults }: Scene, scale: Scale, marks: readonly number[]): Backdrop {
  const x = (share: number): number => rounded(share * WIDTH);
  const percent = (units: number): string => `${((100 * units) / WIDTH).toFixed(2)}%`;
  const stride = Math.ceil(faults.length / MAX_BANDS);
  let free = 0;
  const bands = faults
    .filter((_, i) => i % stride === 0)
    .map(({ start, end, label }) => {
      const [from, to] = [x(scale.shareOf(start)), x(scale.shareOf(end))];
      const isNamed = from >= free && to - from > 9 * label.length;
      if (isNamed) free = from + 9 * label.length;
      return markup`<g class="fault"><title>${label}</title><rect x="${percent(from)}" y="0" width="${percent(Math.max(2, to - from))}" height="${BOTTOM}"/>${isNamed && markup`<text class="roomy" x="${percent(from + 4)}" y="11">${label}</text>`}</g>`;
    });
  const step = Math.max(1, roundStep(scale.length / 8));
  const ticks = Array.from({ length: Math.floor(scale.length / step) + 1 }, (_, i) => {
    const text = scale.isTimed ? timeText(i * step) : grouped(i * step);
    const at = x((i * step) / scale.length);
    return markup`<text class="faint ${at > WIDTH - 40 ? "end" : "middle"}${i % 2 === 1 && " roomy"}" x="${percent(at)}" y="${BOTTOM + 17}">${text}</text>`;
  });
  const flags = marks.map(
    (event) =>
      markup`<svg x="${percent(x(scale.shareOf(event)))}"><path class="mark" d="M0 ${BOTTOM}V9l-4-8h8l-4 8"/></svg>`,
  );
  const legend = [
    faults.length > 0 && key("fault", stride > 1 ? `fault (one in ${stride} is drawn)` : "fault"),
    marks.length > 0 && key("mark", "anomaly shown above"),
  ];
  return { under: [bands, ticks], over: flags, legend };
}

function throughputChart(counts: Int32Array, scale: Scale, backdrop: Backdrop): Markup {
  const columns = counts.length / 4;
  const unit = scale.isTimed ? (columns * 1e9) / scale.length : 1;
  const totals = Array.from({ length: columns }, (_, i) => counts.subarray(4 * i, 4 * i + 4).reduce((a, b) => a + b));
  const step = roundStep((Math.max(...totals) * unit) / 4);
  const levels = Math.ceil((Math.max(...totals) * unit) / step);
  const y = (rate: number): number => rounded(BOTTOM - ((BOTTOM - TOP) * rate) / (levels * step));
  const width = WIDTH / columns;
  const stacked = new Int32Array(columns);
  const layers = OUTCOMES.map(([outcome]) => {
    let path = "";
    for (let column = 0; column < columns; column++) {
      const [below, count] = [stacked[column]!, counts[4 * column + outcome]!];
      stacked[column]! += count;
      const [x, side] = [rounded(column * width), rounded(width - 1)];
      if (count > 0) path += `M${x} ${y(below * unit)}V${y((below + count) * unit)}h${side}V${y(below * unit)}z`;
    }
    return markup`<path class="bars ${TYPE_NAMES[outcome]}" d="${path}"/>`;
  });
  const grid = Array.from({ length: levels + 1 }, (_, i) => {
    const rate = Number((i * step).toPrecision(3));
    return gridLine(y(i * step), rate >= 1e6 ? `${rate / 1e6}M` : rate >= 1000 ? grouped(rate) : String(rate));
  });
  const title = scale.isTimed ? "Throughput, in operations a second" : "Outcomes, by position in the history";
  const legend = OUTCOMES.map(([outcome, name]) => key(TYPE_NAMES[outcome], name));
  return chart(title, legend, grid, layers, backdrop);
}

/** For each column, the `QUANTILES` of the operations that began in it. */
function latencyChart(latencies: readonly (readonly number[] | undefined)[], backdrop: Backdrop): Markup {
  const all = latencies.flatMap((quantiles) => quantiles ?? []).map(Math.log10);
  const low = Math.floor(Math.min(...all));
  const decades = Math.max(1, Math.ceil(Math.max(...all)) - low);
  const y = (nanos: number): number => rounded(BOTTOM - ((BOTTOM - TOP) * (Math.log10(nanos) - low)) / decades);
  const lines = QUANTILES.map(([name], i) => {
    const points = latencies.map((quantiles, column) => {
      const x = rounded(((column + 0.5) * WIDTH) / latencies.length);
      // A line breaks where nothing ran, and a lone point shows as a dot.
      return quantiles ? (latencies[column - 1] ? `L${x} ${y(quantiles[i]!)}` : `M${x} ${y(quantiles[i]!)}h0`) : "";
    });
    return markup`<path class="curve ${name}" d="${points.join("")}"/>`;
  });
  const grid = Array.from({ length: decades + 1 }, (_, i) => 10 ** (low + i))
    .filter((_, i) => i % Math.ceil(decades / 6) === 0)
    .map((nanos) => gridLine(y(nanos), timeText(nanos)));
  const legend = QUANTILES.map(([name, , text]) => key(name, text));
  return chart("Latency, by when the operation began", legend, grid, lines, backdrop);
}

function chart(title: string, legend: Part, grid: Part, content: Part, backdrop: Backdrop): Markup {
  return markup`<figure class="chart"><figcaption><b>${title}</b><span>${legend}${backdrop.legend}</span></figcaption>
<svg height="${BOTTOM + 24}" role="img" aria-label="${title}">${backdrop.under}${grid}<svg viewBox="0 0 ${WIDTH} ${BOTTOM + 24}" preserveAspectRatio="none">${content}</svg>${backdrop.over}</svg></figure>`;
}

function gridLine(y: number, label: string): Markup {
  return markup`<line class="grid" x2="100%" y1="${y}" y2="${y}"/><text class="faint end" x="-6" y="${rounded(y + 4)}">${label}</text>`;
}

function key(kind: string, text: string): Markup {
  return markup`<span class="key"><i class="${kind}"></i>${text}</span>`;
}

/** The least of 1, 2 and 5 times a power of ten that is no less than `step`. */
function roundStep(step: number): number {
  const power = 10 ** Math.floor(Math.log10(step));
  return power * ([1, 2, 5].find((factor) => factor * power >= step) ?? 10);
}
