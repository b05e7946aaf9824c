/** What a reader and a writer of one format must do. */

import type { HistoryBuilder } from "../builder.ts";
import type { History } from "../history.ts";

export interface Scanner {
  /** The line that the next unread byte is on. */
  line: number;
  /** All else that the scanner knows between two events. It starts at 0. */
  state: number;
  /** What the input has defined for its own later use, if anything. From then on it cannot be read in parallel. */
  definitions?: unknown;
  /** Adds the whole events among the bytes, and returns how many bytes it is done with. */
  scan(bytes: Buffer): number;
  /** Takes what `scan` left at the end of the input, and returns whether the input was cut short. */
  finish(rest: Buffer): boolean;
}

export interface Writer {
  readonly head: string;
  /** The next events of the output. It refuses a value that would not be read back as it is. */
  write(events: History): string | Uint8Array;
  readonly tail: string;
}

export interface Codec {
  /** Whether a new scanner can take over between two events, given only `line`, `state` and `definitions`. */
  readonly resumable: boolean;
  scanner(out: HistoryBuilder): Scanner;
  writer?(): Writer;
}
