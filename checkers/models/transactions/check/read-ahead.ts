/**
 * Work that follows a history jumps back and forth within a stretch of its tape, and the processor cannot foresee that.
 * Loading the stretch in order beforehand takes a fraction of the time that waiting for each jump would.
 */

import type { History } from "../../../../histories/history.ts";

/** Together with the columns that go with them, they fit in the processor's second cache. */
const TOKENS_AHEAD = 1 << 15;
const TOKENS_AT_ONCE = 1 << 12;
const TOKENS_PER_CACHE_LINE = 16;

export class ReadAhead {
  /** What was loaded is kept, or the compiler would drop the loads. */
  loaded = 0;
  private readonly tape: Int32Array;
  private readonly tapeEnd: number;
  private reached = 0;

  constructor({ tape, fieldsAt, length }: History) {
    this.tape = tape;
    this.tapeEnd = fieldsAt[length]!;
  }

  /** Says that the work has come to this position on the tape. */
  from(position: number): void {
    if (this.reached + TOKENS_AT_ONCE > position + TOKENS_AHEAD) return;
    const { tape } = this;
    const end = Math.min(position + TOKENS_AHEAD, this.tapeEnd);
    let loaded = 0;
    for (let at = Math.max(this.reached, position); at < end; at += TOKENS_PER_CACHE_LINE) loaded ^= tape[at]!;
    this.loaded = loaded;
    this.reached = position + TOKENS_AHEAD;
  }
}
