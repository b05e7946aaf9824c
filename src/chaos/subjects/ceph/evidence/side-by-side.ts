/** One object's copies as a table, with a column for each OSD and a mark on each row in which they differ. */

import { clipped } from "../../../../report/words.ts";
import type { Copy, StoredObject } from "./pg-export.ts";

export interface Holding {
  readonly osd: string;
  /** Such as 1.3, or 2.3s0 for a shard. */
  readonly piece: string;
  readonly object: StoredObject | undefined;
}

const MAX_CELL_LENGTH = 48;
const ABSENT = "-";

export function sideBySide(title: string, holdings: readonly Holding[]): string {
  const columns = holdings.map(({ object }) => new Map(object ? rowsOf(object) : [["object", "missing"]]));
  const names = [...new Set(columns.flatMap((column) => [...column.keys()]))].sort(byPart);
  // The shards of an erasure-coded object hold different bytes, so only those of one number are compared in that.
  const differs = (name: string): boolean =>
    holdings.some(({ piece }, a) =>
      holdings.some(
        (other, b) =>
          (other.piece === piece || !/(^|: )data$/.test(name)) && columns[a]!.get(name) !== columns[b]!.get(name),
      ),
    );
  const rows = [
    ["", "", ...holdings.map(({ osd, piece }) => `${osd} (${piece})`)],
    ...names.map((name) => [
      differs(name) ? "!" : "",
      name,
      ...columns.map((column) => clipped(column.get(name) ?? ABSENT, MAX_CELL_LENGTH)),
    ]),
  ];
  const widths = rows[0]!.map((_, at) => Math.max(1, ...rows.map((row) => row[at]!.length)));
  const lines = rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at]!))
      .join("  ")
      .trimEnd(),
  );
  return `${title}\nThe copies differ in each row with a "!". Each OSD's folder has its copy in full.\n\n${lines.join("\n")}\n`;
}

function rowsOf(object: StoredObject): [string, string][] {
  const clones = Object.entries(object.clones).flatMap(([id, clone]) => cellsOf(clone, `clone ${id}: `));
  return [["object", "stored"], ...cellsOf(object, ""), ...clones];
}

function cellsOf({ version, data, header, xattrs, omap }: Copy, prefix: string): [string, string][] {
  const entries = (part: string, map: Copy["omap"]): [string, string][] =>
    Object.entries(map).map(([key, value]) => [`${part} ${quoted(key)}`, quoted(value)]);
  const cells: [string, string][] = [
    ["version", version],
    ["size", String(data.length)],
    // A shard is padded to its stripe unit.
    ["data", quoted(data.replace(/\0+$/, ""))],
    ["header", quoted(header)],
    ...entries("xattr", xattrs),
    ...entries("omap", omap),
  ];
  return cells.map(([name, value]) => [prefix + name, value]);
}

const PARTS = ["object", "version", "size", "data", "header", "xattr", "omap"];

/** The object comes before its clones. */
function byPart(a: string, b: string): number {
  const rank = (name: string): [number, number] => {
    const [, clone = "0", part] = /^(?:clone (\d+): )?(\w+)/.exec(name)!;
    return [Number(clone), PARTS.indexOf(part!)];
  };
  const [[cloneA, partA], [cloneB, partB]] = [rank(a), rank(b)];
  return cloneA - cloneB || partA - partB || (a < b ? -1 : 1);
}

/** A hole is written with its length, or it would fill the cell. */
function quoted(bytes: string): string {
  const escaped = (run: string): string =>
    run.length > 1 ? `\\0{${run.length}}` : `\\x${run.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `"${bytes.replace(/\0+|[^ -~]|["\\]/g, escaped)}"`;
}
