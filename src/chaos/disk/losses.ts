/** What a power loss took back, as data and in words. */

import { counted } from "../../report/words.ts";

export type Range = readonly [from: number, to: number];

export type DataChange = "write" | "truncation" | "extension";

export type Dropped = {
  /** From the cluster's folder. */
  readonly file: string;
  readonly change: DataChange | "creation" | "rename" | "removal";
  /** What was written, cut off or added. A range leaves out its end. */
  readonly bytes?: number;
  readonly ranges?: readonly Range[];
  readonly moreRanges?: number;
  /** The name that a rename took the file from. */
  readonly from?: string;
};

const MAX_RANGES = 100;
const MAX_RECORDED = 200;
const MAX_TOLD = 3;

export function droppedRanges(file: string, change: DataChange, ranges: readonly Range[]): Dropped {
  const bytes = ranges.reduce((sum, [from, to]) => sum + to - from, 0);
  const more = ranges.length - MAX_RANGES;
  return { file, change, bytes, ranges: ranges.slice(0, MAX_RANGES), ...(more > 0 && { moreRanges: more }) };
}

/** The fields of a fault's record. */
export function recordOf(dropped: readonly Dropped[]): { dropped: Dropped[]; moreDropped?: number } {
  const more = dropped.length - MAX_RECORDED;
  return { dropped: dropped.slice(0, MAX_RECORDED), ...(more > 0 && { moreDropped: more }) };
}

/** Such as "412 unsynced bytes of n1.wal". It names the largest lost writes, and the first other changes. */
export function droppedText(dropped: readonly Dropped[]): string {
  const data = dropped.filter(({ change }) => change === "write").sort((a, b) => b.bytes! - a.bytes!);
  const others = [
    ...dropped.filter(({ bytes }) => !bytes),
    ...dropped.filter(({ bytes, change }) => bytes && change !== "write"),
  ];
  const told = [...data.slice(0, others.length > 0 ? MAX_TOLD - 1 : MAX_TOLD), ...others].slice(0, MAX_TOLD);
  const more = dropped.length - told.length;
  const parts = [...told.map(phraseOf), ...(more > 0 ? [counted(more, "other change")] : [])];
  return parts.length > 1 ? `${parts.slice(0, -1).join(", ")} and ${parts.at(-1)}` : (parts[0] ?? "nothing");
}

function phraseOf({ file, change, bytes, from }: Dropped): string {
  if (change === "write") return `${counted(bytes!, "unsynced byte")} of ${file}`;
  return `the unsynced ${change} of ${from === undefined ? "" : `${from} to `}${file}`;
}
