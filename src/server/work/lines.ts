/** Reads the JSON Lines that the store holds, a part at a time, in the same memory. */

import { type Atoms, openingOf } from "../../../histories/atoms.ts";
import { HistoryBuilder } from "../../../histories/builder.ts";
import { jsonLines } from "../../../histories/formats/json.ts";
import type { History } from "../../../histories/history.ts";
import { HistoryReader } from "../../../histories/io/reader.ts";
import { toJson } from "../../../histories/json.ts";
import { GAP } from "../../../histories/objects.ts";

export const GAP_LINE = `${toJson(GAP)}\n`;

const encoder = new TextEncoder();

/**
 * Takes over the memory of `spent`, which must not be used again. The atoms of `opening` keep their tokens, so that
 * copying from one part after another seldom has to rename any.
 */
export function parseLines(
  lines: Uint8Array,
  spent?: History,
  opening: Atoms | undefined = spent && openingOf(spent.atoms),
): History {
  const reader = new HistoryReader(jsonLines, new HistoryBuilder(spent));
  if (opening) reader.out.atoms.adopt(opening);
  reader.push(lines);
  return reader.finish();
}

/** The result has a buffer to itself, so it can be moved to another thread. */
export function bytesOf(text: string): Uint8Array {
  return encoder.encode(text);
}

export function linesOf(events: History): Uint8Array {
  return jsonLines.writer!().write(events) as Uint8Array;
}
