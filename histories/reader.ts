/** Feeds a scanner from chunks that may end anywhere. */

import { HistoryBuilder } from "./builder.ts";
import { type Codec, PADDING_BYTES, type Scanner } from "./formats/format.ts";
import type { History } from "./history.ts";
import { eventTooLong, MAX_EVENT_BYTES } from "./limits.ts";
import { addEvent, GAP } from "./objects.ts";

export class HistoryReader {
  readonly out: HistoryBuilder;
  readonly scanner: Scanner;
  private buffer = Buffer.alloc(PADDING_BYTES);
  /** How many bytes at the start of the buffer are not yet part of an event. */
  private held = 0;
  /** An unfinished event is scanned again only once it has doubled, which keeps the work linear. */
  private scanAt = 0;
  /** Bytes that were passed, such as blank lines, since an event was last added. */
  private idleBytes = 0;

  constructor(codec: Codec, out = new HistoryBuilder()) {
    this.out = out;
    this.scanner = codec.scanner(out);
  }

  /** Whether every byte so far has been dealt with, so that the input stands between two events. */
  get settled(): boolean {
    return this.held === 0;
  }

  push(chunk: Uint8Array): void {
    const needed = this.held + chunk.length + PADDING_BYTES;
    if (needed > this.buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * needed);
      this.buffer.copy(larger, 0, 0, this.held);
      this.buffer = larger;
    }
    this.buffer.set(chunk, this.held);
    this.held += chunk.length;
    if (this.held >= this.scanAt) this.scan();
  }

  /** A reader that takes up this one's input where it stands, and writes to `out`. */
  continuedIn(codec: Codec, out: HistoryBuilder): HistoryReader {
    const next = new HistoryReader(codec, out);
    next.buffer = this.buffer;
    next.held = this.held;
    next.scanner.line = this.scanner.line;
    next.scanner.state = this.scanner.state;
    next.scanner.definitions = this.scanner.definitions;
    return next;
  }

  /** Adds every whole event that is held. A scanner may put off a line with no line end until that is all it has. */
  flush(): void {
    for (let before = Infinity; this.held < before; this.scan()) before = this.held;
  }

  /** Input that was cut short, as by a killed writer, ends in a gap. */
  finish(): History {
    this.flush();
    if (this.scanner.finish(this.buffer.subarray(0, this.held))) addEvent(this.out, GAP, this.scanner.line);
    return this.out.snapshot();
  }

  private scan(): void {
    const { buffer, held, out } = this;
    const before = out.length;
    buffer.fill(0, held, held + PADDING_BYTES);
    const done = this.scanner.scan(buffer.subarray(0, held + PADDING_BYTES), held);
    buffer.copyWithin(0, done, held);
    this.held -= done;
    this.idleBytes = out.length === before ? this.idleBytes + done : 0;
    if (this.held + this.idleBytes > MAX_EVENT_BYTES) throw eventTooLong(this.scanner.line);
    this.scanAt = Math.min(2 * this.held, MAX_EVENT_BYTES + 1);
  }
}

/** Reads a history that is already in memory. */
export function parseHistory(codec: Codec, bytes: Uint8Array): History {
  const reader = new HistoryReader(codec);
  reader.push(bytes);
  return reader.finish();
}

/** Reads a history of any length in bounded memory. Each batch may be overwritten once the next is asked for. */
export async function* readBatches(codec: Codec, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<History> {
  let reader = new HistoryReader(codec);
  for await (const chunk of chunks) {
    reader.push(chunk);
    if (reader.out.length === 0 || !codec.resumable) continue;
    const batch = reader.out.snapshot();
    yield batch;
    reader = reader.continuedIn(codec, new HistoryBuilder(batch));
  }
  yield reader.finish();
}
