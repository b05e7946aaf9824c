/** For the formats that are read a line at a time. */

const NEWLINE = 0x0a;
const RETURN = 0x0d;

/** How many of the bytes are whole lines. A last CR may be half of a CRLF, so it ends none yet. */
export function wholeLines(bytes: Buffer): number {
  return Math.max(bytes.lastIndexOf(NEWLINE), bytes.subarray(0, -1).lastIndexOf(RETURN)) + 1;
}

export const LINE_END = /\r\n?|\n/g;
