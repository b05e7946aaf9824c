/**
 * Turns what drivers return into history values, or refuses it. `JSON.stringify` would make values that differ equal:
 * it records a `Set` or a promise as `{}`, and NaN as null.
 */

import { isUtf8 } from "node:buffer";
import { AlibiError } from "../../histories/errors.ts";
import type { Value } from "../../histories/history.ts";
import { brief, toJson } from "../../histories/json.ts";
import { MAX_NESTING_DEPTH } from "../../histories/limits.ts";

/** The fields that only the recorder may set. */
const RESERVED = ["type", "process", "time", "index"];

/** Pairs that JSON can only spell alike. One history may hold either of a pair, but not both. */
const KEYS = ["integers as keys", 'keys such as "1"'] as const;
const BYTES = ["bytes that are not text", 'objects such as {"hex": "ff"}'] as const;
type Lookalikes = typeof KEYS | typeof BYTES;

export class Encoder {
  private readonly chosen = new Map<Lookalikes, string>();

  /** The fields as JSON without braces, each after a comma, so that an event is put together by joining strings. */
  fields(fields: object): string {
    let text = "";
    for (const [name, value] of Object.entries(fields)) {
      if (value === undefined) continue;
      if (RESERVED.includes(name)) throw new AlibiError("usage", `the field "${name}" is the recorder's to set`);
      text += `,${JSON.stringify(name)}:${toJson(this.plain(value, 1))}`;
    }
    return text;
  }

  private plain(value: unknown, depth: number): Value {
    if (value === undefined || value === null) return null;
    if (typeof value === "number") return exact(value);
    if (typeof value === "function" || typeof value === "symbol") throw unrecordable(`a ${typeof value}`);
    if (typeof value !== "object") return value as Value;
    if (depth >= MAX_NESTING_DEPTH) throw unrecordable(`a value that is circular, or nested ${depth} levels deep`);
    if (Array.isArray(value)) return Array.from(value, (item) => this.plain(item, depth + 1));
    if (value instanceof Set) return Array.from(value, (item) => this.plain(item, depth + 1)).sort(inOrder);
    if (value instanceof Uint8Array) return this.bytes(Buffer.from(value.buffer, value.byteOffset, value.length));
    if (value instanceof Map) return this.map([...value], depth);
    if (value instanceof Promise) throw unrecordable("a promise; await it first");
    if (value instanceof Date && Number.isNaN(value.getTime())) throw unrecordable("an invalid date");
    if ("toJSON" in value && typeof value.toJSON === "function") return this.plain(value.toJSON(), depth + 1);
    const entries = Object.entries(value);
    if (entries.length === 0 && isOfClass(value)) {
      throw unrecordable(`an object that shows none of its content (${value.constructor?.name})`);
    }
    return this.map(entries, depth);
  }

  private bytes(bytes: Buffer): Value {
    if (isUtf8(bytes)) return bytes.toString();
    // Decoding other bytes as text would make different values equal.
    this.choose(BYTES, 0);
    return { hex: bytes.toString("hex") };
  }

  private map(entries: readonly (readonly [unknown, unknown])[], depth: number): Value {
    const fields = new Map<string, Value>();
    for (const [key, item] of entries) {
      if (item === undefined) continue;
      const name = this.nameOf(this.plain(key, depth + 1));
      if (fields.has(name)) throw unrecordable(`a map with two keys that are both spelt ${brief(name)}`);
      fields.set(name, this.plain(item, depth + 1));
    }
    if (fields.size === 1 && typeof fields.get("hex") === "string") this.choose(BYTES, 1);
    return Object.fromEntries(fields);
  }

  private nameOf(key: Value): string {
    if (typeof key === "bigint" || Number.isInteger(key)) this.choose(KEYS, 0);
    else if (typeof key !== "string") throw unrecordable(`the key ${brief(key)}; a map's keys are text or integers`);
    else if (/^(0|-?[1-9]\d*)$/.test(key)) this.choose(KEYS, 1);
    return String(key);
  }

  private choose(pair: Lookalikes, which: 0 | 1): void {
    if (this.chosen.get(pair) === pair[1 - which]) {
      throw unrecordable(`both ${pair.join(" and ")}, which would compare equal; keep to one of them`);
    }
    this.chosen.set(pair, pair[which]);
  }
}

/** For an event that no other is compared with, such as a fault. */
export function encodeFields(fields: object): string {
  return new Encoder().fields(fields);
}

/** Past 2^53, the shortest spelling of a number is that of another integer. */
function exact(number: number): Value {
  if (Number.isNaN(number)) throw unrecordable("NaN, which JSON cannot spell");
  return Number.isInteger(number) && !Number.isSafeInteger(number) ? BigInt(number) : number;
}

/** Equal sets must give equal lists. Numbers come first, and then text. */
function inOrder(a: Value, b: Value): number {
  const [[rankA, keyA], [rankB, keyB]] = [placeOf(a), placeOf(b)];
  return rankA - rankB || Number(keyA > keyB) - Number(keyA < keyB);
}

function placeOf(value: Value): [rank: number, key: number | bigint | string] {
  if (typeof value === "number" || typeof value === "bigint") return [0, value];
  return typeof value === "string" ? [1, value] : [2, toJson(value)];
}

/** A test runner's sandbox has an `Object.prototype` of its own, so this counts prototypes. */
function isOfClass(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype !== null && Object.getPrototypeOf(prototype) !== null;
}

function unrecordable(what: string): AlibiError {
  return new AlibiError("usage", `cannot record ${what}`);
}
