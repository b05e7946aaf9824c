/** A cycle of transactions as SVG: a column of boxes, each arrow with its reason, and a last arrow back to the top. */

import type { Edge, Refutation, WriteOrder } from "../../../checkers/models/transactions/spec/witness.ts";
import { brief } from "../../../histories/json.ts";
import { type Markup, markup, type Part } from "../markup.ts";
import { clipped } from "../words.ts";
import { factsOf, stepAt, stepsAt } from "./labels.ts";
import type { Scene } from "./scene.ts";

const WIDTH = 980;
const LEFT = 44;
const BOX_WIDTH = 440;
const ARROW_X = LEFT + 36;
const LINE = 19;
const HEAD = 28;
const GAP = 62;
const MAX_BOXES = 12;
const MAX_STEPS = 6;
/** An arrow and the two steps that make it share a colour. */
const HUES = 5;
const MAX_CYCLES_A_REFUTATION = 16;

const EDGE_NAMES: Record<Edge["type"], string> = {
  rw: "rw: a read missed a write",
  wr: "wr: a read saw a write",
  ww: "ww: one write followed another",
  process: "session order",
  realtime: "real-time order",
};

export function cycleFigure(cycle: readonly Edge[], scene: Scene | undefined): Markup {
  const parts: Markup[] = [];
  const hidden = cycle.length > MAX_BOXES ? cycle.length - MAX_BOXES + 1 : 0;
  let y = 2;
  for (let i = 0; i < cycle.length; i++) {
    const isCut = hidden > 0 && i === MAX_BOXES / 2;
    const box = isCut
      ? boxOf(y, `${hidden} more transactions`, "the JSON report has each", [])
      : transactionBox(y, cycle, i, scene);
    if (isCut) i += hidden - 1;
    y += box.height;
    parts.push(box.markup, arrow(y, cycle, i));
    y += GAP;
  }
  const names = [...cycle.slice(0, MAX_BOXES), cycle[0]!].map(({ from }) => `T${from}`).join(", then ");
  return markup`<div class="wide"><svg class="cycle" width="${WIDTH}" height="${y}" role="img" aria-label="A cycle: ${names}">${parts}</svg></div>`;
}

/** Each order of two writes that was tried, with the cycle that rules it out. */
export function refutationFigure(refutation: Refutation, scene: Scene | undefined): Markup {
  let room = MAX_CYCLES_A_REFUTATION;
  const draw = (cycle: readonly Edge[]): Part => room-- > 0 && cycleFigure(cycle, scene);
  const writes = ({ first, second }: WriteOrder): string[] =>
    [first, second].map(({ op, value }) => `T${op}'s ${brief(value, 40)}`);
  const tell = ({ forced, cases }: Refutation): Part => [
    forced.map(({ order, otherwise }) => {
      const [first, second] = writes(order);
      return (
        room > 0 &&
        markup`<div class="case"><h4>In key ${brief(order.key)}, ${first} must come before ${second}. If it came after:</h4>${draw(otherwise)}</div>`
      );
    }),
    cases.map((one, i) => {
      const [first, second] = writes(one.order);
      return (
        room > 0 &&
        markup`<div class="case"><h4>Case ${i + 1} of ${cases.length}: in key ${brief(one.order.key)}, ${first} comes before ${second}</h4>${"cycle" in one ? draw(one.cycle) : tell(one)}</div>`
      );
    }),
  ];
  const rest = cycleCount(refutation) - MAX_CYCLES_A_REFUTATION;
  return markup`${tell(refutation)}${rest > 0 && markup`<p class="note">The JSON report has ${rest} more cycles.</p>`}`;
}

function cycleCount({ forced, cases }: Refutation): number {
  return cases.reduce((sum, one) => sum + ("cycle" in one ? 1 : cycleCount(one)), forced.length);
}

interface Box {
  readonly markup: Markup;
  readonly height: number;
}

interface Line {
  readonly text: string;
  /** The place in the cycle of the arrow that this step is an end of. */
  readonly arrow?: number;
}

function transactionBox(y: number, cycle: readonly Edge[], place: number, scene: Scene | undefined): Box {
  const name = cycle[place]!.from;
  const operation = scene?.operationNamed(name);
  if (!scene || operation === undefined) return boxOf(y, `T${name}`, "", []);
  const lines = stepsAt(scene, operation).map((at, i): Line => {
    const { text, key, isWrite } = stepAt(scene, at, operation);
    const isEnd = (arrow: number): boolean => {
      const edge = cycle[arrow]!;
      if (!("key" in edge) || brief(edge.key) !== key) return false;
      const reads = edge.type !== "ww" && edge.read.op === name;
      return reads ? edge.read.step === i : isWrite;
    };
    return { text, arrow: [place, (place + cycle.length - 1) % cycle.length].find(isEnd) };
  });
  const shown = (lines.length > MAX_STEPS ? lines.filter(({ arrow }) => arrow !== undefined) : lines).slice(
    0,
    MAX_STEPS,
  );
  if (shown.length < lines.length) shown.push({ text: `${lines.length - shown.length} other steps` });
  return boxOf(y, `T${name}`, factsOf(scene, operation), shown);
}

function boxOf(y: number, title: string, facts: string, lines: readonly Line[]): Box {
  const height = HEAD + lines.length * LINE + (lines.length > 0 ? 6 : 2);
  const steps = lines.map(
    ({ text, arrow }, i) =>
      markup`<text class="step ${arrow === undefined ? "idle" : `hue${arrow % HUES}`}" x="14" y="${HEAD + 12 + i * LINE}">${clipped(text, 52)}<title>${text}</title></text>`,
  );
  const box = markup`<rect class="box" x="${LEFT}" y="${y}" width="${BOX_WIDTH}" height="${height}" rx="7"/>
<svg x="${LEFT}" y="${y}" width="${BOX_WIDTH - 6}" height="${height}"><text x="14" y="20"><tspan class="strong">${title}</tspan><tspan class="faint" dx="10">${facts}</tspan><title>${facts}</title></text>${steps}</svg>`;
  return { markup: box, height };
}

function arrow(y: number, cycle: readonly Edge[], place: number): Markup {
  const [edge, isLast] = [cycle[place]!, place === cycle.length - 1];
  const tip = y + GAP - 1;
  const [line, head] = isLast
    ? [`M${ARROW_X} ${y}v${GAP - 20}q0 12-12 12H22q-12 0-12-12V30q0-12 12-12H${LEFT - 9}`, `M${LEFT - 1} 18l-11-6v12z`]
    : [`M${ARROW_X} ${y}V${tip - 8}`, `M${ARROW_X} ${tip}l-6-11h12z`];
  const why = reasonOf(edge);
  return markup`<g class="edge hue${place % HUES}"><path class="line" d="${line}"/><path d="${head}"/>
<text x="${ARROW_X + 18}" y="${y + 26}"><tspan class="strong">T${edge.from} must come before T${edge.to}</tspan><tspan class="faint" dx="10">${EDGE_NAMES[edge.type]}</tspan></text>
<text class="plain" x="${ARROW_X + 18}" y="${y + 45}">${clipped(why, 125)}<title>${why}</title></text></g>`;
}

function reasonOf(edge: Edge): string {
  const [from, to] = [`T${edge.from}`, `T${edge.to}`];
  if (!("key" in edge)) {
    return edge.type === "process" ? "One process ran them in that order." : `${from} had finished before ${to} began.`;
  }
  const [key, value] = [`key ${brief(edge.key, 30)}`, brief(edge.value, 30)];
  if (edge.type !== "ww") {
    return edge.type === "wr"
      ? `${to} read ${key} and saw the ${value} that ${from} wrote.`
      : `${from} read ${key} and did not yet see the ${value} that ${to} wrote.`;
  }
  const earlier = brief(edge.earlier, 30);
  if (edge.seen) return `T${edge.read?.op} had seen ${from}, yet read ${key} as ${to}'s ${value}, not as ${earlier}.`;
  const shown = edge.read ? `, as a read by T${edge.read.op} shows` : "";
  return `In ${key}, ${to}'s ${value} follows ${from}'s ${earlier}${shown}.`;
}
