/**
 * Reads a history, in parallel where it is large.
 *
 * The input is cut at line ends, and each piece is scanned on the guess that it starts between two events. Pieces are
 * joined in order, and one is used only if that guess proves right. Any other is scanned again on this thread, so the
 * History and every error are the same whatever the number of threads.
 */

import { FORMATS, type FormatName } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { MAX_COLUMN_LENGTH } from "../histories/limits.ts";
import { HistoryReader } from "../histories/reader.ts";
import type { Source } from "../histories/source.ts";
import type { Pool } from "./pool.ts";
import type { Piece } from "./tasks.ts";

export interface ReadSettings {
  /** Input up to this size is read sooner than a pool starts. */
  readonly inlineBytes?: number;
  readonly pieceBytes?: number;
  readonly onProgress?: (bytesRead: number) => void;
}

/** Memory that carries one piece after another to a thread and back. */
interface Slot {
  readonly buffer: Uint8Array;
  length: number;
  spent: History | undefined;
}

interface Job {
  readonly slot: Slot;
  readonly state: number;
  readonly piece: Promise<Piece | undefined>;
}

/** A file whose events span lines, such as indented JSON, gains nothing from the pool. */
const MAX_MISSES_IN_A_ROW = 4;
const COMMON_ATOM_BYTES = 4096;

export async function readHistory(
  source: Source,
  format: FormatName,
  pool: Pool,
  { inlineBytes = 24 << 20, pieceBytes = 2 << 20, onProgress }: ReadSettings = {},
): Promise<History> {
  const reader = new HistoryReader(await FORMATS[format].load());
  const large = source.size !== undefined && source.size > inlineBytes;
  // The first chunk is always read here: it shows the scanner's state, and how much room the rest will need.
  const inlineUpTo = pool.threads === 0 || !FORMATS[format].splits ? Infinity : large ? 1 : inlineBytes;
  let splitter: Splitter | undefined;
  let bytesRead = 0;
  for await (const chunk of source.chunks) {
    if (bytesRead < inlineUpTo) reader.push(chunk);
    else {
      splitter ??= new Splitter(reader, format, pool, pieceBytes);
      await splitter.push(chunk);
    }
    if (bytesRead === 0 && source.size !== undefined) reserveForAll(reader, source.size / chunk.length);
    bytesRead += chunk.length;
    onProgress?.(bytesRead);
  }
  await splitter?.finish();
  return reader.finish();
}

/** Growing a column copies it, so guess high: room that is never written costs nothing. */
function reserveForAll({ out }: HistoryReader, chunks: number): void {
  if (chunks <= 1) return;
  out.reserveEvents(Math.min(Math.ceil(1.5 * chunks * out.length), MAX_COLUMN_LENGTH >> 3));
  out.reserveTape(Math.min(Math.ceil(2 * chunks * out.tapeLength), MAX_COLUMN_LENGTH >> 1));
}

class Splitter {
  private readonly reader: HistoryReader;
  private readonly format: FormatName;
  private readonly pool: Pool;
  private readonly pieceBytes: number;
  private readonly jobs: Job[] = [];
  private readonly freeSlots: Slot[] = [];
  private filling: Slot;
  private missesInARow = 0;

  constructor(reader: HistoryReader, format: FormatName, pool: Pool, pieceBytes: number) {
    this.reader = reader;
    this.format = format;
    this.pool = pool;
    this.pieceBytes = pieceBytes;
    this.filling = this.takeSlot();
  }

  async push(chunk: Uint8Array): Promise<void> {
    let rest = chunk;
    if (this.jobs.length === 0 && this.filling.length === 0 && !this.reader.settled) {
      const lineEnd = rest.indexOf(0x0a) + 1 || rest.length;
      this.reader.push(rest.subarray(0, lineEnd));
      rest = rest.subarray(lineEnd);
    }
    while (rest.length > 0) {
      const slot = this.filling;
      const taken = rest.subarray(0, this.pieceBytes - slot.length);
      slot.buffer.set(taken, slot.length);
      slot.length += taken.length;
      rest = rest.subarray(taken.length);
      if (slot.length === this.pieceBytes) await this.sendWholeLines();
    }
  }

  async finish(): Promise<void> {
    while (this.jobs.length > 0) await this.joinOldest();
    this.reader.push(this.filling.buffer.subarray(0, this.filling.length));
  }

  private async sendWholeLines(): Promise<void> {
    if (this.jobs.length > 2 * this.pool.threads) await this.joinOldest();
    const slot = this.filling;
    const cut = slot.buffer.lastIndexOf(0x0a) + 1;
    this.filling = this.takeSlot();
    if (cut > 0) {
      this.filling.buffer.set(slot.buffer.subarray(cut));
      this.filling.length = slot.length - cut;
      slot.length = cut;
    }
    const { state } = this.reader.scanner;
    const common = this.reader.out.atoms.opening(COMMON_ATOM_BYTES);
    const task = { format: this.format, bytes: slot.buffer.subarray(0, slot.length), state, common, spent: slot.spent };
    const worthSending = cut > 0 && this.missesInARow < MAX_MISSES_IN_A_ROW;
    const piece = worthSending ? this.pool.run("read", task) : Promise.resolve(undefined);
    // An error in an earlier piece leaves this one unawaited, to be rejected when the pool closes.
    piece.catch(() => {});
    this.jobs.push({ slot, state, piece });
  }

  private async joinOldest(): Promise<void> {
    const { slot, state, piece: pending } = this.jobs.shift()!;
    const { reader } = this;
    const piece = await pending;
    if (piece && reader.settled && reader.scanner.state === state) {
      reader.out.append(piece.history, reader.scanner.line);
      reader.scanner.line += piece.newlines;
      reader.scanner.state = piece.state;
      this.missesInARow = 0;
    } else {
      reader.push(slot.buffer.subarray(0, slot.length));
      this.missesInARow++;
    }
    slot.spent = piece?.history;
    slot.length = 0;
    this.freeSlots.push(slot);
  }

  private takeSlot(): Slot {
    return (
      this.freeSlots.pop() ?? {
        buffer: Buffer.from(new SharedArrayBuffer(this.pieceBytes)),
        length: 0,
        spent: undefined,
      }
    );
  }
}
