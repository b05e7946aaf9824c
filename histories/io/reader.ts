/** Feeds a scanner from chunks that may end anywhere. */

import { HistoryBuilder } from "../builder.ts";
import { bytesOf } from "../columns.ts";
import type { Codec, Scanner } from "../formats/format.ts";
import type { History } from "../history.ts";
import { eventTooLong, MAX_EVENT_BYTES } from "../limits.ts";
import { addEvent, GAP } from "../objects.ts";
import { asEvents, holdsRecords } from "../records.ts";

/**
 * Is offered the events that have been read. If it says true it has dealt with them, and they are not offered again.
 * With the first, it may be told their `share` of the input's bytes.
 */
export type Taker = (events: History, share?: number) => Promise<boolean>;

/** A scanner needs several times its input in memory, so it is given no more than this, unless one event is longer. */
const SCANNED_BYTES = 1 << 20;

export class HistoryReader {
  out: HistoryBuilder;
  scanner: Scanner;
  private readonly codec: Codec;
  /** Whether it has let go of any events. */
  isStreaming = false;
  private buffer = Buffer.alloc(0);
  /** How many bytes at the start of the buffer are not yet part of an event. */
  private held = 0;
  /** An unfinished event is scanned again only once it has doubled, which keeps the work linear. */
  private scanAt = 0;
  /** Bytes that were passed, such as blank lines, since an event was last added. */
  private idleBytes = 0;

  constructor(codec: Codec, out = new HistoryBuilder()) {
    this.codec = codec;
    this.out = out;
    this.scanner = codec.scanner(out);
  }

  /** Whether every byte so far has been dealt with, so that the input stands between two events. */
  get settled(): boolean {
    return this.held === 0;
  }

  /** A chunk of whole lines is added whole, however long they are. */
  push(chunk: Uint8Array): void {
    for (let at = 0; at < chunk.length; at += SCANNED_BYTES) {
      const part = bytesOf(chunk.subarray(at, at + SCANNED_BYTES));
      if (this.held === 0) this.scan(part);
      else {
        this.hold(part);
        const isLast = at + SCANNED_BYTES >= chunk.length;
        if (this.held >= this.scanAt || (isLast && this.held <= chunk.length)) this.scan();
      }
    }
  }

  /** Lets go of the events so far, whose memory it may use again. */
  forget(): void {
    const { line, state, definitions } = this.scanner;
    // The first part may be far larger than those that follow.
    this.out = this.out.successor(this.isStreaming ? this.out.snapshot() : undefined);
    this.isStreaming = true;
    this.scanner = Object.assign(this.codec.scanner(this.out), { line, state, definitions });
  }

  /** Forgets the events so far if `take` has taken them. */
  async offer(take: Taker | undefined, share?: number): Promise<void> {
    if (take && this.canForget && (await take(this.out.snapshot(), share))) this.forget();
  }

  /** Records are put in order only once all have been read. */
  get canForget(): boolean {
    return this.codec.resumable && this.out.length > 0 && (this.isStreaming || !holdsRecords(this.out.snapshot()));
  }

  /** Adds the input's next events, which were read elsewhere, from line 1. They are offered as they are, if they can be. */
  async join(events: History, take: Taker | undefined): Promise<void> {
    const { line } = events;
    const shift = this.scanner.line - 1;
    for (let event = 0; event < events.length; event++) line[event]! += shift;
    if (!(this.isStreaming && this.out.length === 0 && (await take!(events)))) this.out.append(events, 1);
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

  private hold(bytes: Buffer): void {
    if (this.held + bytes.length > this.buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * (this.held + bytes.length));
      this.buffer.copy(larger, 0, 0, this.held);
      this.buffer = larger;
    }
    this.held += bytes.copy(this.buffer, this.held);
  }

  private scan(bytes: Buffer = this.buffer.subarray(0, this.held)): void {
    const { out } = this;
    const before = out.length;
    const done = this.scanner.scan(bytes);
    this.held = 0;
    this.hold(bytes.subarray(done));
    this.idleBytes = out.length === before ? this.idleBytes + done : 0;
    if (this.held + this.idleBytes > MAX_EVENT_BYTES) throw eventTooLong(this.scanner.line);
    this.scanAt = Math.min(2 * this.held, MAX_EVENT_BYTES + 1);
  }
}

/** Reads a history that is already in memory. */
export function parseHistory(codec: Codec, bytes: Uint8Array): History {
  const reader = new HistoryReader(codec);
  reader.push(bytes);
  return asEvents(reader.finish());
}

/** Reads a history of any length in bounded memory. Each batch may be overwritten once the next is asked for. */
export async function* readBatches(codec: Codec, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<History> {
  const reader = new HistoryReader(codec);
  for await (const chunk of chunks) {
    reader.push(chunk);
    if (!reader.canForget) continue;
    yield reader.out.snapshot();
    reader.forget();
  }
  yield reader.isStreaming ? reader.finish() : asEvents(reader.finish());
}
