/**
 * One copy of a RADOS object, and the steps that the workload takes on it. It shares no code with the checker's
 * model, so that each tests the other. The workload's text is ASCII, where a character is a byte.
 */

import type { Value } from "../../../../histories/history.ts";
import type { ReadStep, WriteStep } from "./workload.ts";

export interface Copy {
  exists: boolean;
  version: number;
  data: string;
  header: string;
  xattrs: Map<string, string>;
  omap: Map<string, string>;
}

const NEED_AN_OBJECT = new Set([
  "assert-exists",
  "cmpxattr",
  "omap-cmp",
  "remove",
  "rmxattr",
  "omap-rm",
  "omap-rm-range",
  "omap-clear",
]);

export function absentCopy(): Copy {
  return { exists: false, version: 0, data: "", header: "", xattrs: new Map(), omap: new Map() };
}

export function duplicate(copy: Copy): Copy {
  return { ...copy, xattrs: new Map(copy.xattrs), omap: new Map(copy.omap) };
}

/** The error with which the step fails, if it does. */
export function refusal(copy: Copy, step: WriteStep): string | undefined {
  if (!copy.exists) return NEED_AN_OBJECT.has(step[0]) ? "ENOENT" : undefined;
  if (step[0] === "create" && step[1].exclusive) return "EEXIST";
  if (step[0] === "cmpxattr" && (copy.xattrs.get(step[1].name) ?? "") !== step[1].value) return "ECANCELED";
  if (step[0] === "omap-cmp" && (copy.omap.get(step[1].key) ?? "") !== step[1].value) return "ECANCELED";
  return undefined;
}

/** Returns whether the step counts as a change, which gives the object a new version. */
export function apply(copy: Copy, step: WriteStep): boolean {
  const { data, omap, xattrs } = copy;
  switch (step[0]) {
    case "assert-exists":
    case "cmpxattr":
    case "omap-cmp":
      return false;
    case "remove":
      Object.assign(copy, absentCopy());
      return true;
    case "create":
      break;
    case "omap-set":
    case "setxattr":
      for (const [name, value] of Object.entries(step[1])) (step[0] === "omap-set" ? omap : xattrs).set(name, value);
      break;
    case "omap-rm":
      for (const key of step[1]) omap.delete(key);
      break;
    case "omap-rm-range":
      for (const key of omap.keys()) if (key >= step[1].from && key < step[1].to) omap.delete(key);
      break;
    case "omap-clear":
      omap.clear();
      copy.header = "";
      break;
    case "omap-set-header":
      copy.header = step[1];
      break;
    case "rmxattr":
      xattrs.delete(step[1]);
      break;
    case "write-full":
      copy.data = step[1];
      break;
    case "append":
      copy.data += step[1];
      break;
    case "write":
      copy.data = overwrite(data, step[1].off, step[1].data);
      break;
    case "truncate":
      if (!copy.exists) return false;
      copy.data = resize(data, step[1]);
      break;
    case "zero": {
      const { off, len } = step[1];
      if (off >= data.length) return false;
      copy.data = off + len >= data.length ? resize(data, off) : overwrite(data, off, "\0".repeat(len));
      break;
    }
  }
  copy.exists = true;
  return true;
}

/** Undefined for an xattr that is not there. */
export function answer({ data, header, omap, xattrs }: Copy, step: ReadStep): Value | undefined {
  switch (step[0]) {
    case "stat":
      return { size: data.length };
    case "read":
      return data.slice(step[1].off).slice(0, step[1].len);
    case "getxattr":
      return xattrs.get(step[1]);
    case "getxattrs":
      return Object.fromEntries(xattrs);
    case "omap-get-header":
      return header;
    case "omap-get-by-keys":
      return Object.fromEntries(step[1].filter((key) => omap.has(key)).map((key) => [key, omap.get(key)!]));
    case "omap-get":
    case "omap-get-keys": {
      const { after = "", prefix = "", max = omap.size } = step[1];
      const all = [...omap.keys()].filter((key) => key > after && key.startsWith(prefix)).sort();
      const keys = all.slice(0, max);
      const more = all.length > max;
      return step[0] === "omap-get" ? { entries: keys.map((key) => [key, omap.get(key)!]), more } : { keys, more };
    }
  }
}

function resize(data: string, size: number): string {
  return data.slice(0, size).padEnd(size, "\0");
}

function overwrite(data: string, off: number, bytes: string): string {
  return resize(data, off) + bytes + data.slice(off + bytes.length);
}
