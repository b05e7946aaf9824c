/** RADOS counts and orders bytes, where JavaScript counts and orders UTF-16 units. */

/** A string with one character for each byte, so that `<`, `length` and `slice` mean what they mean to an OSD. */
export type Bytes = string;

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

export function hashBytes(bytes: Bytes): number {
  let hash = 0x1505;
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes.charCodeAt(at), 0x01000193);
  return mix(hash, bytes.length);
}

export function mix(a: number, b: number): number {
  let hash = Math.imul(a ^ (a >>> 16), 0x7feb352d) + b;
  hash = Math.imul(hash ^ (hash >>> 15), 0x846ca68b);
  return hash ^ (hash >>> 16);
}
