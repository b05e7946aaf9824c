/** Which files a path stands for, and how each is encoded. */

import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { AlibiError } from "../errors.ts";
import { type Encoding, encodingOf, formatOf, STANDARD_STREAM } from "../formats/formats.ts";

export interface SavedHistory extends Encoding {
  readonly path: string;
  /** For a folder of records, its files. */
  readonly parts?: readonly SavedHistory[];
}

const ETCD_FILES = ["operations.json", "watch.json"];
const RECORD_FORMATS: readonly unknown[] = ["jsonl", "json", "edn", "msgpack"];
/** The names that a folder's history may have. The text log comes last, as it says least. */
const NAMES_IN_FOLDER = ["edn", "jsonl", "json", "txt"].flatMap((type) => [`history.${type}`, `history.${type}.gz`]);

/** The file to read, and how. A folder, such as a Jepsen store's or a chaos run's, stands for the history in it. */
export function locateHistory(given: string, format?: string): SavedHistory {
  const isFolder = given !== STANDARD_STREAM && existsSync(given) && statSync(given).isDirectory();
  if (!isFolder) return { path: given, ...encodingOf(given, format) };
  const asked = format === undefined ? undefined : encodingOf("", format).format;
  const names = NAMES_IN_FOLDER.filter((name) => (asked ?? encodingOf(name).format) === encodingOf(name).format);
  const path = names.map((name) => join(given, name)).find(existsSync);
  if (path) return { path, ...encodingOf(path) };
  const parts = recordFiles(given).filter((part) => (asked ?? part.format) === part.format);
  if (parts.length > 0) return { ...parts[0]!, path: given, parts };
  const wanted = names.filter((name) => !name.endsWith(".gz")).join(" or ") || "history in that format";
  throw new AlibiError("unreadable", `this is a folder, and it has no ${wanted}`);
}

/** Those of an etcd report, which has a folder for each client; or else all that are named as JSON, EDN or MessagePack. */
function recordFiles(folder: string): SavedHistory[] {
  const names = readdirSync(folder).sort();
  const clients = names.filter((name) => /^client-\d+$/.test(name));
  const files = clients.length > 0 ? clients.flatMap((client) => ETCD_FILES.map((name) => join(client, name))) : names;
  return files
    .filter((name) => !name.startsWith(".") && RECORD_FORMATS.includes(formatOf(name)))
    .map((name) => ({ path: join(folder, name), ...encodingOf(name) }))
    .filter(({ path }) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

/** A pipe or a device gives its bytes only once. What cannot be opened at all is left to `openSource`. */
export function isRereadable(path: string): boolean {
  return path !== STANDARD_STREAM && (!existsSync(path) || statSync(path).isFile());
}
