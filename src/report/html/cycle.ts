/** A cycle of operations as SVG: a column of boxes, each arrow with its reason, and a last arrow back to the top. */

import type { Arrow, CasesFigure, CycleFigure, Drawing } from "../../../checkers/engine/drawing.ts";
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
const MAX_REASON = 125;
/** An arrow and the two steps that make it share a colour. */
const HUES = 5;
const MAX_CYCLES = 16;

type Actors = NonNullable<Drawing["actors"]>;

/** One cycle, or the first few cases with theirs. */
export function cyclesFigure(
  figure: CycleFigure | CasesFigure,
  scene: Scene | undefined,
  actors: Actors = { prefix: "event ", plural: "operations" },
): Markup {
  let room = MAX_CYCLES;
  const tell = (told: CycleFigure | CasesFigure): Part => {
    if ("arrows" in told) return room-- > 0 && cycleFigure(told.arrows, scene, actors);
    return told.cases.map((one) => {
      const [hasRoom, inner] = [room > 0, tell(one)];
      return hasRoom && markup`<div class="case"><h4>${one.heading}</h4>${inner}</div>`;
    });
  };
  return markup`${tell(figure)}${room < 0 && markup`<p class="note">The JSON report has ${-room} more cycles.</p>`}`;
}

function cycleFigure(cycle: readonly Arrow[], scene: Scene | undefined, { prefix, plural }: Actors): Markup {
  const parts: Markup[] = [];
  // A narrow screen has no room for a reason beside its arrow.
  const reasons: Markup[] = [];
  const hidden = cycle.length > MAX_BOXES ? cycle.length - MAX_BOXES + 1 : 0;
  let y = 2;
  for (let i = 0; i < cycle.length; i++) {
    const isCut = hidden > 0 && i === MAX_BOXES / 2;
    const box = isCut
      ? boxOf(y, `${hidden} more ${plural}`, "the JSON report has each", [])
      : operationBox(y, cycle, i, scene, prefix);
    if (isCut) i += hidden - 1;
    y += box.height;
    parts.push(box.markup, arrow(y, cycle, i, prefix));
    reasons.push(markup`<li class="hue${i % HUES}">${clipped(cycle[i]!.reason, MAX_REASON)}</li>`);
    y += GAP;
  }
  const names = [...cycle.slice(0, MAX_BOXES), cycle[0]!].map(({ from }) => prefix + from).join(", then ");
  return markup`<div class="wide"><svg class="cycle" width="${WIDTH}" height="${y}" role="img" aria-label="A cycle: ${names}">${parts}</svg></div><ul class="reasons">${reasons}</ul>`;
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

function operationBox(
  y: number,
  cycle: readonly Arrow[],
  place: number,
  scene: Scene | undefined,
  prefix: string,
): Box {
  const name = cycle[place]!.from;
  const operation = scene?.operationNamed(name);
  if (!scene || operation === undefined) return boxOf(y, prefix + name, "", []);
  const lines = stepsAt(scene, operation).map((at, i): Line => {
    const { text, key, isWrite } = stepAt(scene, at, operation);
    const isEnd = (arrow: number): boolean => {
      const edge = cycle[arrow]!;
      if (edge.key === undefined || brief(edge.key) !== key) return false;
      return edge.read?.op === name ? edge.read.step === i : isWrite;
    };
    return { text, arrow: [place, (place + cycle.length - 1) % cycle.length].find(isEnd) };
  });
  const shown = (lines.length > MAX_STEPS ? lines.filter(({ arrow }) => arrow !== undefined) : lines).slice(
    0,
    MAX_STEPS,
  );
  if (shown.length < lines.length) shown.push({ text: `${lines.length - shown.length} other steps` });
  return boxOf(y, prefix + name, factsOf(scene, operation), shown);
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

function arrow(y: number, cycle: readonly Arrow[], place: number, prefix: string): Markup {
  const [edge, isLast] = [cycle[place]!, place === cycle.length - 1];
  const tip = y + GAP - 1;
  const [line, head] = isLast
    ? [`M${ARROW_X} ${y}v${GAP - 20}q0 12-12 12H22q-12 0-12-12V30q0-12 12-12H${LEFT - 9}`, `M${LEFT - 1} 18l-11-6v12z`]
    : [`M${ARROW_X} ${y}V${tip - 8}`, `M${ARROW_X} ${tip}l-6-11h12z`];
  return markup`<g class="edge hue${place % HUES}"><path class="line" d="${line}"/><path d="${head}"/>
<text x="${ARROW_X + 18}" y="${y + 26}"><tspan class="strong">${prefix}${edge.from} must come before ${prefix}${edge.to}</tspan><tspan class="faint" dx="10">${edge.name}</tspan></text>
<text class="plain" x="${ARROW_X + 18}" y="${y + 45}">${clipped(edge.reason, MAX_REASON)}<title>${edge.reason}</title></text></g>`;
}
