/** Reads the argument of one step, and the result of one read. */

import { after } from "../../../../histories/tokens.ts";
import { hashString } from "../../../graph/hash.ts";
import { type Entry, entry, entryOf, treeOf } from "../../../graph/sorted-map.ts";
import type { Bytes, Entries } from "./bytes.ts";
import { Payload } from "./data.ts";
import type { Fields } from "./fields.ts";
import type { RadosStep, StepName } from "./operation.ts";
import {
  COMPARISONS,
  type Comparison,
  type Copy,
  type Listing,
  type Page,
  type Read,
  type Result,
} from "./operation.ts";

const ARGUMENT = "the argument";
const RESULT = "the result";
const MAX_INSERTED_KEYS = 16;
const NO_LIMIT = Number.POSITIVE_INFINITY;

export function parseStep(fields: Fields, name: StepName, at: number): RadosStep {
  switch (name) {
    case "omap-set":
    case "setxattr":
      return { name, entries: entriesAt(fields, at) };
    case "omap-rm":
      return { name, keys: fields.strings(at, ARGUMENT) };
    case "omap-get-by-keys":
      return { name, keys: sortedSet(fields.strings(at, ARGUMENT)) };
    case "omap-get":
    case "omap-get-keys":
      return listingAt(fields, name, at);
    case "omap-set-header":
      return { name, entries: headerOf(fields.bytes(at, ARGUMENT)) };
    case "copy-from":
      return copyAt(fields, at);
    case "omap-rm-range": {
      const [from, to] = fields.named(at, ARGUMENT, ["from", "to"]);
      return { name, from: fields.bytes(from, "from"), to: fields.bytes(to, "to") };
    }
    case "getxattr":
    case "rmxattr":
      return { name, key: fields.bytes(at, ARGUMENT) };
    case "create": {
      const [exclusive] = fields.named(at, ARGUMENT, ["exclusive"]);
      return { name, exclusive: !fields.isNull(exclusive) && fields.flag(exclusive, "exclusive") };
    }
    case "write-full":
    case "append":
      return { name, payload: new Payload(fields.bytes(at, ARGUMENT)) };
    case "write": {
      const [off, data] = fields.named(at, ARGUMENT, ["off", "data"]);
      return { name, off: fields.count(off, "off"), payload: new Payload(fields.bytes(data, "data")) };
    }
    case "truncate":
      return { name, size: fields.count(at, ARGUMENT) };
    case "zero": {
      const [off, len] = fields.named(at, ARGUMENT, ["off", "len"]);
      return { name, off: fields.count(off, "off"), len: fields.count(len, "len") };
    }
    case "read": {
      const [off, len] = fields.named(at, ARGUMENT, ["off", "len"]);
      return { name, off: countOr(fields, off, "off", 0), len: countOr(fields, len, "len", NO_LIMIT) };
    }
    case "rollback":
      return { name, snap: fields.snap(at, ARGUMENT) };
    case "assert-version":
      return { name, version: fields.count(at, ARGUMENT) };
    case "cmpxattr":
    case "omap-cmp": {
      const keyField = name === "cmpxattr" ? "name" : "key";
      const [key, opAt, value] = fields.named(at, ARGUMENT, [keyField, "op", "value"]);
      const op = fields.values.name(fields.tape[opAt]!) as Comparison;
      if (!COMPARISONS.includes(op)) throw fields.wrong(opAt, "op", `one of ${COMPARISONS.join(", ")}`);
      return { name, key: fields.bytes(key, keyField), op, value: fields.bytes(value, "value") };
    }
    default:
      fields.named(at, ARGUMENT, []);
      return { name };
  }
}

export function parseResult(fields: Fields, { name }: Read, at: number): Result {
  switch (name) {
    case "omap-get-by-keys":
    case "getxattrs":
      return foundAt(fields, at);
    case "omap-get": {
      const [entries, more] = fields.named(at, RESULT, ["entries", "more"]);
      const end = fields.listEnd(entries, "entries");
      const count = Math.ceil((end - entries - 1) / 3);
      const keys: Bytes[] = new Array(count);
      const values: Bytes[] = new Array(count);
      for (let item = 0, pair = entries + 1; item < count; item++, pair += 3) {
        if (fields.listEnd(pair, "an entry") !== pair + 3) throw fields.wrong(pair, "an entry", "[key, value]");
        keys[item] = fields.bytes(pair + 1, "a key");
        values[item] = fields.bytes(pair + 2, "a value");
      }
      return { keys, values, more: fields.flag(more, "more") };
    }
    case "omap-get-keys": {
      const [keys, more] = fields.named(at, RESULT, ["keys", "more"]);
      return { keys: fields.strings(keys, "keys"), values: [], more: fields.flag(more, "more") };
    }
    case "stat":
      return sizeAt(fields, at);
    default:
      return fields.bytes(at, RESULT);
  }
}

function listingAt(fields: Fields, name: Listing["name"], at: number): Listing {
  const [afterAt, prefixAt, max] = fields.named(at, ARGUMENT, ["after", "prefix", "max"]);
  let from = fields.isNull(afterAt) ? "\0" : `${fields.bytes(afterAt, "after")}\0`;
  const prefix = fields.isNull(prefixAt) ? "" : fields.bytes(prefixAt, "prefix");
  if (prefix > from) from = prefix;
  return { name, from, prefix, max: countOr(fields, max, "max", NO_LIMIT) };
}

/** The source and its version are there for people: the check takes each object alone. */
function copyAt(fields: Fields, at: number): Copy {
  const [data, xattrs, omap, header] = fields.named(at, ARGUMENT, [
    "data",
    "xattrs",
    "omap",
    "header",
    "from",
    "version",
  ]);
  return {
    name: "copy-from",
    payload: new Payload(fields.bytes(data, "data")),
    xattrs: entriesAt(fields, xattrs, "xattrs"),
    omap: entriesAt(fields, omap, "omap"),
    header: headerOf(fields.bytes(header, "header")),
  };
}

function headerOf(header: Bytes): Entries {
  return header === "" ? null : entry("", header);
}

function entriesAt(fields: Fields, at: number, what = ARGUMENT): Entries {
  const entries: Entry<Bytes, Bytes>[] = new Array(Math.ceil((fields.mapEnd(at, what) - at - 1) / 2));
  for (let item = 0; item < entries.length; item++) {
    const key = fields.bytes(at + 2 * item + 1, "a key");
    const value = fields.bytes(at + 2 * item + 2, "a value");
    entries[item] = entryOf(key, value, hashString(value));
  }
  return treeOf(entries);
}

/** A map has no order of its own, so its keys are sorted. */
function foundAt(fields: Fields, at: number): Page {
  const count = Math.ceil((fields.mapEnd(at, RESULT) - at - 1) / 2);
  const keys: Bytes[] = new Array(count);
  const values: Bytes[] = new Array(count);
  for (let item = 0; item < count; item++) {
    keys[item] = fields.bytes(at + 2 * item + 1, "a key");
    values[item] = fields.bytes(at + 2 * item + 2, "a value");
  }
  sortByKey(keys, values);
  return { keys, values, more: false };
}

/** A stat has other fields, such as a time, which the model does not judge. */
function sizeAt(fields: Fields, at: number): number {
  const { tape, values } = fields;
  for (let key = at + 1, end = fields.mapEnd(at, RESULT); key < end; key = after(tape, after(tape, key))) {
    if (values.name(tape[key]!) === "size") return fields.count(key + 1, "size");
  }
  throw fields.wrong(0, "size", "a whole number");
}

function countOr(fields: Fields, at: number, what: string, otherwise: number): number {
  return fields.isNull(at) ? otherwise : fields.count(at, what);
}

function sortedSet(keys: Bytes[]): Bytes[] {
  sortByKey(keys);
  for (let at = 1; at < keys.length; at++) if (keys[at] === keys[at - 1]) return [...new Set(keys)];
  return keys;
}

/** Sorts both in place. For the few keys of most operations, `sort` costs several times what inserting each does. */
function sortByKey(keys: Bytes[], values?: Bytes[]): void {
  if (keys.length > MAX_INSERTED_KEYS) {
    const pairs = keys.map((key, at) => [key, values?.[at]] as const).sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
    for (const [at, [key, value]] of pairs.entries()) {
      keys[at] = key;
      if (values) values[at] = value!;
    }
    return;
  }
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next]!;
    const value = values?.[next];
    let at = next;
    for (; at > 0 && key < keys[at - 1]!; at--) {
      keys[at] = keys[at - 1]!;
      if (values) values[at] = values[at - 1]!;
    }
    keys[at] = key;
    if (values) values[at] = value!;
  }
}
