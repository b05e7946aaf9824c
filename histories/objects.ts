/** Turns JavaScript objects into events of a History. */

import { isUtf8 } from "node:buffer";
import { TEXT } from "./atoms.ts";
import { HistoryBuilder } from "./builder.ts";
import { TIME } from "./field-codes.ts";
import { badEvent, NOT_A_MAP } from "./field-names.ts";
import type { Event, History } from "./history.ts";
import { closeTaggedMap, MAP_TAG } from "./json-tags.ts";
import { MAX_NESTING_DEPTH, MAX_NUMBER_BITS, nestedTooDeep, numberTooLong } from "./limits.ts";
import { NUMBER_TAG } from "./numbers.ts";
import { FALSE, listToken, mapToken, NULL, TRUE } from "./tokens.ts";

/** Says that operations may be missing from here on. */
export const GAP: Event = { process: "recorder", type: "info", f: "gap" };

export function historyOf(events: Iterable<Event>): History {
  const out = new HistoryBuilder();
  for (const event of events) addEvent(out, event, out.length + 1);
  return out.snapshot();
}

/** Adds an event that is a plain object or a `Map`. */
export function addEvent(out: HistoryBuilder, event: unknown, line: number): void {
  out.beginEvent(line);
  const fields = entriesOf(event);
  if (!fields) throw badEvent(out, NOT_A_MAP);
  for (const [name, value] of fields) {
    if (value === undefined) continue;
    out.reserveTape(1);
    const code = out.openField(out.atoms.string(String(name)));
    // Nanoseconds go straight to their columns, or else each would become an atom.
    const nanos = code === TIME && (typeof value === "number" || typeof value === "bigint") ? Number(value) : -1;
    if (nanos >= 0 && Number.isSafeInteger(nanos)) {
      out.closeTime((nanos - (nanos % 1e9)) / 1e9, nanos % 1e9);
      continue;
    }
    const at = out.tapeLength;
    addValue(out, value, 0);
    out.closeField(code, at);
  }
  out.endEvent();
}

function addValue(out: HistoryBuilder, value: unknown, depth: number): void {
  out.reserveTape(1);
  const at = out.tapeLength++;
  let token = scalarToken(out, value);
  if (token === undefined) {
    if (depth === MAX_NESTING_DEPTH) throw nestedTooDeep(out.line[out.length]!);
    if (Array.isArray(value)) {
      for (const item of value) addValue(out, item, depth + 1);
      token = listToken(out.tapeLength - at - 1);
    } else {
      const entries = entriesOf(value);
      if (!entries)
        throw badEvent(out, `a value of the kind ${Object.prototype.toString.call(value)} cannot be stored`);
      for (const [key, item] of entries) {
        if (item === undefined) continue;
        addValue(out, key, depth + 1);
        addValue(out, item, depth + 1);
      }
      if (MAP_TAG in (value as object) || NUMBER_TAG in (value as object)) {
        out.tapeLength = closeTaggedMap(out, at, out.tapeLength);
        return;
      }
      token = mapToken(out.tapeLength - at - 1);
    }
  }
  out.tape[at] = token;
}

function scalarToken(out: HistoryBuilder, value: unknown): number | undefined {
  if (typeof value === "bigint" && BigInt.asIntN(MAX_NUMBER_BITS, value) !== value)
    throw numberTooLong(out.line[out.length]!);
  if (typeof value === "number" || typeof value === "bigint") return out.atoms.number(value);
  if (typeof value === "string") return out.atoms.string(value);
  if (typeof value === "boolean") return value ? TRUE : FALSE;
  if (value === null || value === undefined) return NULL;
  if (value instanceof Date && !Number.isNaN(value.getTime())) return out.atoms.string(value.toISOString());
  if (!(value instanceof Uint8Array)) return undefined;
  if (!isUtf8(value)) throw badEvent(out, "a binary value is not UTF-8 text; record it as hex or base64");
  return out.atoms.intern(TEXT, value, 0, value.length);
}

function entriesOf(value: unknown): Iterable<[unknown, unknown]> | undefined {
  if (value instanceof Map) return value;
  if (Object.prototype.toString.call(value) !== "[object Object]") return undefined;
  const entries = Object.entries(value as object);
  // An instance with no fields to show may have private ones, in which it differs from another.
  const isPlain = Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
  return entries.length > 0 || isPlain ? entries : undefined;
}
