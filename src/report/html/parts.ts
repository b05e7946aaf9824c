/** The small pieces that every page is made of. */

import { type Markup, markup, type Part } from "../markup.ts";

/** `tone` is the verdict whose colour it has. */
export function badge(text: string, tone = text): Markup {
  return markup`<span class="badge ${tone}">${text}</span>`;
}

/** A fact with nothing to say is left out. */
export function factList(facts: readonly (readonly [name: string, value: Part])[]): Markup {
  const known = facts.filter(([, value]) => value !== undefined && value !== false && value !== "");
  return markup`<dl class="facts">${known.map(([name, value]) => markup`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** A `title` names its row. A `number` is set to the right, and a `word` is never broken. */
export type Column<Item> = readonly [heading: string, cell: (item: Item) => Part, kind?: "title" | "number" | "word"];

/** On a narrow screen each row becomes a card. With `idOf`, a row keeps its place and its focus when others come. */
export function table<Item>(
  items: readonly Item[],
  columns: readonly Column<Item>[],
  idOf?: (item: Item) => string,
): Part {
  if (items.length === 0) return false;
  const headings = columns.map(
    ([heading, , kind]) => markup`<th${kind === "number" && markup` class="number"`}>${heading}</th>`,
  );
  const rows = items.map((item) => {
    const cells = columns.map(([heading, cell, kind]) =>
      kind === "title"
        ? markup`<th>${cell(item)}</th>`
        : markup`<td${kind && markup` class="${kind}"`} data-heading="${heading}">${cell(item)}</td>`,
    );
    return markup`<tr${idOf && markup` id="${idOf(item)}"`}>${cells}</tr>`;
  });
  return markup`<div class="wide"><table class="cards"><thead><tr>${headings}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

/** A name that may be broken after its colons and slashes, and so need not be broken inside a word. */
export function breakable(name: string): Part {
  return name.split(/(?<=[:/_])/).map((piece, i) => markup`${i > 0 && markup`<wbr>`}${piece}`);
}
