/** RADOS counts and orders bytes, where JavaScript counts and orders UTF-16 units. */

import type { Tree } from "../../../graph/sorted-map.ts";

/** A string with one character for each byte, so that `<`, `length` and `slice` mean what they mean to an OSD. */
export type Bytes = string;

/** An omap, or a set of xattrs. */
export type Entries = Tree<Bytes, Bytes>;

export function bytesOf(text: string): Bytes {
  return Buffer.from(text, "utf8").toString("latin1");
}

/** A character that was cut in two becomes U+FFFD, as it does in a recorder. */
export function textOf(bytes: Bytes): string {
  return Buffer.from(bytes, "latin1").toString("utf8");
}

/** Orders as C does where `char` is signed: negative if `a` comes first, 0 if they are equal. */
export function compareSigned(a: Bytes, b: Bytes): number {
  for (let at = 0; at < a.length && at < b.length; at++) {
    const order = (a.charCodeAt(at) ^ 0x80) - (b.charCodeAt(at) ^ 0x80);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}
