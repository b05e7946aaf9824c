/** Turns what drivers return into history values. `JSON.stringify` would record a `Set` or a promise as `{}`. */

import { isUtf8 } from "node:buffer";
import { AlibiError } from "../../histories/errors.ts";
import type { Value } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { MAX_NESTING_DEPTH } from "../../histories/limits.ts";

/** The fields that only the recorder may set. */
const RESERVED = ["type", "process", "time", "index"];

/** The fields as JSON without braces, each after a comma, so that an event is put together by joining strings. */
export function encodeFields(fields: object): string {
  let text = "";
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    if (RESERVED.includes(name)) throw new AlibiError("usage", `the field "${name}" is the recorder's to set`);
    text += `,${JSON.stringify(name)}:${toJson(plain(value, 1))}`;
  }
  return text;
}

function plain(value: unknown, depth: number): Value {
  if (value === undefined || value === null) return null;
  if (typeof value === "function" || typeof value === "symbol") throw unrecordable(`a ${typeof value}`);
  if (typeof value !== "object") return value as Value;
  if (depth >= MAX_NESTING_DEPTH) throw unrecordable(`a value that is circular, or nested ${depth} levels deep`);
  if (Array.isArray(value) || value instanceof Set) return [...value].map((item) => plain(item, depth + 1));
  if (value instanceof Uint8Array) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
    // Decoding other bytes as text would make different values equal.
    return isUtf8(bytes) ? bytes.toString() : { hex: bytes.toString("hex") };
  }
  if (value instanceof Promise) throw unrecordable("a promise; await it first");
  if ("toJSON" in value && typeof value.toJSON === "function") return plain(value.toJSON(), depth + 1);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([name, item]) => [nameOf(plain(name, depth + 1)), plain(item, depth + 1)]));
}

function nameOf(key: Value): string {
  return typeof key === "string" ? key : toJson(key);
}

function unrecordable(what: string): AlibiError {
  return new AlibiError("usage", `cannot record ${what}`);
}
