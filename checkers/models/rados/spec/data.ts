/** The data of an object: persistent, and sparse, so that a hole of any size takes no memory. */

import { hashString } from "../../../graph/hash.ts";
import {
  type Entry,
  entry,
  entryOf,
  get,
  merge,
  remove,
  removeRange,
  type Tree,
  treeOf,
} from "../../../graph/sorted-map.ts";
import type { Bytes } from "./bytes.ts";

export const PAGE_BYTES = 512;

/** By page number. A page has no zeros at its end and is left out if it is empty, so equal data has equal pages. */
type Pages = Tree<number, Bytes>;

export interface Data {
  readonly size: number;
  /** They hold nothing at or past `size`. */
  readonly pages: Pages;
}

export const NO_DATA: Data = { size: 0, pages: null };

const ZEROS = "\0".repeat(PAGE_BYTES);

/** The bytes of one write. A search applies a write many times, so its whole pages are cut and hashed just once. */
export class Payload {
  readonly bytes: Bytes;
  private cutFor = -1;
  private cut: Pages = null;

  constructor(bytes: Bytes) {
    this.bytes = bytes;
  }

  /** The pages that it fills from end to end when it is written at `off`. */
  wholePages(off: number): Pages {
    if (this.cutFor === off) return this.cut;
    this.cutFor = off;
    const pages: Entry<number, Bytes>[] = [];
    for (let page = pageFrom(off), end = pageAt(off + this.bytes.length); page < end; page++) {
      const start = page * PAGE_BYTES - off;
      const bytes = trimmed(this.bytes.slice(start, start + PAGE_BYTES));
      if (bytes !== "") pages.push(entryOf(page, bytes, hashString(bytes)));
    }
    this.cut = treeOf(pages);
    return this.cut;
  }
}

export function write({ size, pages }: Data, off: number, payload: Payload): Data {
  const end = off + payload.bytes.length;
  const rest = overlay(pages, off, end, (from, to) => payload.bytes.slice(from - off, to - off));
  return { size: Math.max(size, end), pages: merge(rest, payload.wholePages(off)) };
}

/** Zeroes from `off` up to `end`, and keeps the size. */
export function zero({ size, pages }: Data, off: number, end: number): Data {
  return { size, pages: overlay(pages, off, end, (from, to) => ZEROS.slice(0, to - from)) };
}

export function truncate(data: Data, size: number): Data {
  return { size, pages: size < data.size ? zero(data, size, data.size).pages : data.pages };
}

/** It allocates `length` bytes, so the caller bounds that by something that the history holds. */
export function read({ pages }: Data, off: number, length: number): Bytes {
  const pieces: Bytes[] = [];
  for (let at = off; at < off + length; at += pieces.at(-1)!.length) pieces.push(pieceAt(pages, at, off + length));
  return pieces.join("");
}

/** Whether `bytes` is what lies at `off`. It stops at the first page that differs. */
export function holds({ pages }: Data, off: number, bytes: Bytes): boolean {
  for (let done = 0; done < bytes.length; ) {
    const piece = pieceAt(pages, off + done, off + bytes.length);
    if (piece !== bytes.slice(done, done + piece.length)) return false;
    done += piece.length;
  }
  return true;
}

/** The bytes from `at` up to `end` or the end of the page, whichever comes first. */
function pieceAt(pages: Pages, at: number, end: number): Bytes {
  const from = at % PAGE_BYTES;
  const length = Math.min(PAGE_BYTES - from, end - at);
  return (get(pages, pageAt(at)) ?? "").slice(from, from + length).padEnd(length, "\0");
}

/** Drops the pages that lie wholly from `off` up to `end`, and fills the parts of pages at either edge from `source`. */
function overlay(pages: Pages, off: number, end: number, source: (from: number, to: number) => Bytes): Pages {
  const wholeFrom = Math.min(end, pageFrom(off) * PAGE_BYTES);
  const wholeTo = Math.max(wholeFrom, pageAt(end) * PAGE_BYTES);
  let result = wholeFrom < wholeTo ? removeRange(pages, pageAt(wholeFrom), pageAt(wholeTo)) : pages;
  if (off < wholeFrom) result = patchPage(result, off, source(off, wholeFrom));
  return wholeTo < end ? patchPage(result, wholeTo, source(wholeTo, end)) : result;
}

function patchPage(pages: Pages, off: number, bytes: Bytes): Pages {
  const old = get(pages, pageAt(off)) ?? "";
  const from = off % PAGE_BYTES;
  const page = trimmed(old.slice(0, from).padEnd(from, "\0") + bytes + old.slice(from + bytes.length));
  return page === "" ? remove(pages, pageAt(off)) : merge(pages, entry(pageAt(off), page));
}

function trimmed(bytes: Bytes): Bytes {
  let length = bytes.length;
  while (length > 0 && bytes.charCodeAt(length - 1) === 0) length--;
  return bytes.slice(0, length);
}

function pageAt(off: number): number {
  return Math.floor(off / PAGE_BYTES);
}

/** The first page that starts at or after `off`. */
function pageFrom(off: number): number {
  return Math.ceil(off / PAGE_BYTES);
}
