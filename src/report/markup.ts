/** HTML, SVG and XML in which whatever is filled in stays text, unless it is markup made here. */

import { printable, spelt } from "./printable.ts";

export class Markup {
  readonly source: string;

  /** Only for what `markup` made, and for constants. */
  constructor(source: string) {
    this.source = source;
  }
}

/** False and undefined leave nothing, so that a part can stand behind a condition. */
export type Part = Markup | string | number | false | undefined | readonly Part[];

/** A template tag. Attributes must be in double quotes. */
export function markup(template: TemplateStringsArray, ...parts: Part[]): Markup {
  let source = template[0]!;
  for (const [i, part] of parts.entries()) source += sourceOf(part) + template[i + 1]!;
  return new Markup(source);
}

/** Data for a page's script. With no `<` in it, nothing can end the element. */
export function jsonData(data: unknown): Markup {
  const json = printable(JSON.stringify(data)).replace(/[<\ufffe\uffff]/g, spelt);
  return new Markup(`<script type="application/json">${json}</script>`);
}

function sourceOf(part: Part): string {
  if (part === false || part === undefined) return "";
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join("");
  // XML 1.0 cannot hold most controls, U+FFFE, U+FFFF or half a pair, even as references, so they are spelt out.
  return printable(String(part))
    .replace(/[\p{Cs}\ufffe\uffff]/gu, spelt)
    .replace(/[&<>"'\n]/g, (character) => `&#${character.charCodeAt(0)};`);
}
