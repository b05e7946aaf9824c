/** Whether a read step returned what an object holds. Each test costs no more than the size of the answer. */

import { everyFrom, get } from "../../../graph/sorted-map.ts";
import type { Entries } from "./bytes.ts";
import { type Bytes, bytesOf, textOf } from "./bytes.ts";
import { type Data, holds, read } from "./data.ts";
import type { Listing, Page, Read, Result } from "./operation.ts";
import type { StoredObject } from "./state.ts";

/** The default of `osd_max_omap_entries_per_request`. A page may end here or later, whatever its `max`. */
export const PAGE_CAP = 1024;

const REPLACEMENT = bytesOf("\ufffd");
const EVERYTHING: Listing = { name: "omap-get", from: "", prefix: "", max: Number.POSITIVE_INFINITY };

export function returns(object: StoredObject, step: Read, result: Result): boolean {
  switch (step.name) {
    case "stat":
      return result === object.data.size;
    case "read":
      return readsAs(object.data, step.off, step.len, result as Bytes);
    case "getxattr":
      return result === get(object.xattrs, step.key);
    case "getxattrs":
      return listsAs(object.xattrs, EVERYTHING, result as Page);
    case "omap-get":
    case "omap-get-keys":
      return listsAs(object.omap, step, result as Page);
    case "omap-get-by-keys":
      return findsAs(object.omap, step.keys, result as Page);
    case "omap-get-header":
      return result === (get(object.header, "") ?? "");
  }
}

/** How many bytes a read must return. Asked for none, the C API returns none and the OSD all that there are. */
export function readLength({ size }: Data, off: number, len: number, returned: number): number {
  return Math.max(0, Math.min(size - off, len === 0 && returned > 0 ? size : len));
}

/** A range may cut a character in two, and a history can record what is left of it only as U+FFFD. */
export function hasReplacement(bytes: Bytes): boolean {
  return bytes.includes(REPLACEMENT);
}

function readsAs(data: Data, off: number, len: number, bytes: Bytes): boolean {
  const length = readLength(data, off, len, bytes.length);
  if (bytes.length === length && holds(data, off, bytes)) return true;
  return length <= bytes.length && hasReplacement(bytes) && bytesOf(textOf(read(data, off, length))) === bytes;
}

function listsAs(entries: Entries, { name, from, prefix, max }: Listing, { keys, values, more }: Page): boolean {
  if (keys.length > max || (more && keys.length < Math.min(max, PAGE_CAP))) return false;
  let listed = 0;
  let left = false;
  everyFrom(entries, from, (key, value) => {
    if (prefix !== "" && !key.startsWith(prefix)) return false;
    left = listed === keys.length || keys[listed] !== key || (name === "omap-get" && values[listed] !== value);
    if (!left) listed++;
    return !left;
  });
  return listed === keys.length && left === more;
}

/** Both `wanted` and `keys` are sorted. */
function findsAs(entries: Entries, wanted: readonly Bytes[], { keys, values }: Page): boolean {
  let found = 0;
  for (const key of wanted) {
    const value = found < keys.length && keys[found] === key ? values[found++] : undefined;
    if (get(entries, key) !== value) return false;
  }
  return found === keys.length;
}
