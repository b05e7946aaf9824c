/** The single things in an object that a read can get wrong, and what one operation says about one of them. */

import { brief } from "../../../../histories/json.ts";
import { get } from "../../../graph/sorted-map.ts";
import { type Bytes, textOf } from "./bytes.ts";
import { frozenIn } from "./clones.ts";
import { read } from "./data.ts";
import type { Listing, ObjectOp, Page, RadosStep, Result, Snap } from "./operation.ts";
import { hasReplacement } from "./reads.ts";
import { MISSING, type RadosState } from "./state.ts";

export type Cell =
  | { readonly part: "omap" | "xattr" | "snapshot"; readonly key: Bytes }
  | { readonly part: "data"; readonly off: number; readonly len: number }
  | { readonly part: "header" | "size" | "object" | "version" };

/** What a cell holds. Null is absence; an object or a snapshot that exists holds true. */
export type Content = Bytes | number | true | null;

/** How much of a range of data is followed through the history, and how much of any value a witness holds. */
export const SHOWN_BYTES = 256;

export function contentOf(state: RadosState, snap: Snap | undefined, cell: Cell): Content {
  const object = snap === undefined ? state.head : (frozenIn(state, snap) ?? MISSING);
  switch (cell.part) {
    case "omap":
      return get(object.omap, cell.key) ?? null;
    case "xattr":
      return get(object.xattrs, cell.key) ?? null;
    case "header":
      return get(object.header, "") ?? "";
    case "data": {
      const length = Math.min(cell.len, SHOWN_BYTES, object.data.size - cell.off);
      return length > 0 ? read(object.data, cell.off, length) : null;
    }
    case "size":
      return object.data.size;
    case "version":
      return object.version;
    case "object":
      return object.exists || null;
    case "snapshot":
      return get(state.snapshots, cell.key) ? true : null;
  }
}

export function cellName(cell: Cell): string {
  switch (cell.part) {
    case "omap":
      return `omap key ${quoted(cell.key)}`;
    case "xattr":
    case "snapshot":
      return `${cell.part} ${quoted(cell.key)}`;
    case "header":
      return "omap header";
    case "data":
      return cell.len === 1 ? `byte ${cell.off}` : `bytes ${cell.off} to ${cell.off + cell.len - 1}`;
    default:
      return cell.part;
  }
}

export function quoted(bytes: Bytes | Snap): string {
  return typeof bytes === "number" ? String(bytes) : brief(textOf(bytes), 60);
}

/** Whether a page of a listing speaks for the key, by holding it or by leaving it out. */
export function covers({ from, prefix }: Listing, { keys, more }: Page, key: Bytes): boolean {
  return key >= from && key.startsWith(prefix) && (!more || (keys.length > 0 && key <= keys.at(-1)!));
}

/** What the operation saw in the cell: true if only that it is there, undefined if nothing. For data, its first byte. */
export function observationOf(op: ObjectOp, cell: Cell): Content | undefined {
  if (op.writes) return undefined;
  if (op.ending === "ENOENT") return cell.part === "header" ? "" : null;
  if (op.ending !== "ok") {
    const [step] = op.steps;
    const denied = op.ending === "ENODATA" && op.steps.length === 1 && step?.name === "getxattr";
    return denied && cell.part === "xattr" && cell.key === step.key ? null : undefined;
  }
  if (cell.part === "object") return true;
  for (const [index, result] of op.results.entries()) {
    const seen = result === undefined ? undefined : seenIn(op.steps[index]!, result, cell);
    if (seen !== undefined) return seen;
  }
  return undefined;
}

function seenIn(step: RadosStep, result: Result, cell: Cell): Content | undefined {
  switch (step.name) {
    case "omap-get":
    case "omap-get-keys":
      return cell.part === "omap" && covers(step, result as Page, cell.key)
        ? find(result as Page, cell.key)
        : undefined;
    case "omap-get-by-keys":
      return cell.part === "omap" && step.keys.includes(cell.key) ? find(result as Page, cell.key) : undefined;
    case "getxattrs":
      return cell.part === "xattr" ? find(result as Page, cell.key) : undefined;
    case "getxattr":
      return cell.part === "xattr" && cell.key === step.key ? (result as Bytes) : undefined;
    case "omap-get-header":
      return cell.part === "header" ? (result as Bytes) : undefined;
    case "stat":
      if (cell.part === "data") return cell.off < (result as number) || null;
      return cell.part === "size" ? (result as number) : undefined;
    case "read": {
      if (cell.part !== "data" || cell.off < step.off || cell.off >= step.off + step.len) return undefined;
      return hasReplacement(result as Bytes) ? undefined : ((result as Bytes)[cell.off - step.off] ?? null);
    }
    default:
      return undefined;
  }
}

function find({ keys, values }: Page, key: Bytes): Content {
  const at = keys.indexOf(key);
  return at < 0 ? null : (values[at] ?? true);
}
