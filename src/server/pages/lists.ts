/** What the lists share. The address holds the whole view, so every filter is a link or a form that leads to one. */

import { type Markup, markup, type Part } from "../../report/markup.ts";
import { capitalised, counted, grouped } from "../../report/words.ts";

export type Terms = { readonly [name: string]: string | number | readonly string[] | undefined };

/** A list at an address, under the filters that it has now. */
export class Listing {
  private readonly path: string;
  private readonly terms: Terms;

  constructor(path: string, { cursor: _cursor, page: _page, ...terms }: Terms) {
    this.path = path;
    this.terms = terms;
  }

  get isFiltered(): boolean {
    return this.pairs({}).length > 0;
  }

  /** The address of its first page, with these changes. */
  with(changes: Terms): string {
    const query = new URLSearchParams(this.pairs(changes)).toString();
    return query ? `${this.path}?${query}` : this.path;
  }

  tabs(name: string, values: readonly string[]): Markup {
    const tabs = [undefined, ...values].map(
      (value) =>
        markup`<a href="${this.with({ [name]: value })}"${value === this.terms[name] && markup` aria-current="true"`}>${value ?? "all"}</a>`,
    );
    return markup`<nav class="tabs" aria-label="By ${name}"><small>${capitalised(name)}</small>${tabs}</nav>`;
  }

  search(what: string): Markup {
    const kept = this.pairs({ q: undefined }).map(
      ([name, value]) => markup`<input type="hidden" name="${name}" value="${value}">`,
    );
    return markup`<form role="search" id="search" data-keep>${kept}<input type="search" name="q" value="${this.terms.q as string}" maxlength="200" aria-label="Search" placeholder="${what}"><button>Search</button></form>`;
  }

  /** `before` items come before the `shown` ones. */
  pager(noun: string, { before, shown, total, newer, older }: Place): Markup {
    const count = counted(total, noun) + (this.isFiltered ? (total === 1 ? " matches" : " match") : "");
    const range = shown > 0 && shown < total && `${grouped(before + 1)} to ${grouped(before + shown)} of `;
    const link = (terms: Terms | undefined, text: string): Part =>
      terms && markup`<a href="${this.with(terms)}">${text}</a>`;
    return markup`<p class="pager"><span>${range}${count}</span>${link(newer && {}, "Newest")}${link(newer, "Newer")}${link(older, "Older")}${this.isFiltered && markup`<a href="${this.path}">Clear the filters</a>`}</p>`;
  }

  private pairs(changes: Terms): [string, string][] {
    return Object.entries({ ...this.terms, ...changes }).flatMap(([name, values]) =>
      [values ?? []].flat().map((value): [string, string] => [name, String(value)]),
    );
  }
}

export interface Place {
  readonly before: number;
  readonly shown: number;
  readonly total: number;
  /** What the addresses of the pages on each side add. */
  readonly newer?: Terms;
  readonly older?: Terms;
}

/** One page, from 1, of a list that is held whole. */
export function pageOf<Item>(all: readonly Item[], page: number, size: number): { items: Item[]; place: Place } {
  const before = size * (Math.max(1, Math.min(page, Math.ceil(all.length / size))) - 1);
  const items = all.slice(before, before + size);
  const newer = before > 0 ? { page: before / size } : undefined;
  const older = before + size < all.length ? { page: before / size + 2 } : undefined;
  return { items, place: { before, shown: items.length, total: all.length, newer, older } };
}

export function dateText(date: string | number): string {
  const iso = new Date(date).toISOString();
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
}

export function link(section: "runs" | "findings" | "gates" | "campaigns", id: string, text: Part = id): Markup {
  return markup`<a href="/${section}/${encodeURIComponent(id.toWellFormed())}">${text}</a>`;
}

export function joined(parts: readonly Part[], between = ", "): Part {
  return parts.length > 0 && parts.map((part, i) => [i > 0 && between, part]);
}
