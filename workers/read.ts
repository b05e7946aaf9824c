/**
 * Reads a history, in parallel where it is large.
 *
 * The input is cut, as a rule at line ends, and each chunk is scanned on the guess that it starts between two events.
 * Chunks are joined in order, and one is used only if that guess proves right. Any other is scanned again on this
 * thread, so the History and every error are the same whatever the number of threads.
 */

import { relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { openingOf } from "../histories/atoms.ts";
import { HistoryBuilder } from "../histories/builder.ts";
import { bytesOf, copyInto } from "../histories/columns.ts";
import { AlibiError } from "../histories/errors.ts";
import { FORMATS, type FormatName } from "../histories/formats/formats.ts";
import type { History } from "../histories/history.ts";
import { HistoryReader, type Taker } from "../histories/reader.ts";
import { asEvents, eventsOf, holdsRecords } from "../histories/records.ts";
import { locateHistory, openSource, type SavedHistory, type Source } from "../histories/source.ts";
import { boundaryOf, type Chunk, readChunk } from "./chunk.ts";
import type { Pool } from "./pool.ts";

export interface ReadSettings {
  /** Input up to this size is read sooner than a pool starts. */
  readonly inlineBytes?: number;
  readonly chunkBytes?: number;
  readonly onProgress?: (bytesRead: number, size: number | undefined) => void;
  /** With it, the result is the events that it has not taken. */
  readonly take?: Taker;
}

/** Memory that carries one chunk after another to a thread and back. */
interface Slot {
  readonly buffer: Uint8Array;
  length: number;
  spent: History | undefined;
}

interface Cutting extends Pick<ReadSettings, "take"> {
  readonly chunkBytes: number;
  readonly boundary: Buffer;
}

interface Job {
  readonly slot: Slot;
  readonly state: number;
  readonly chunk: Promise<Chunk | undefined>;
  isDone: boolean;
}

/** A file whose cuts keep falling inside events gains nothing from the pool. */
const MAX_MISSES_IN_A_ROW = 4;
/** This thread reads on by this many chunks for each thread while it waits for one, as when the pool is starting. */
const MAX_JOBS_PER_THREAD = 6;
/** While a history streams, this many more keep the pool busy through the check of a window. */
const JOBS_AHEAD_OF_A_CHECK = 16;

const SEVERAL_FILES = 'a folder with no file named history is read as records, each with a "call"; this is an event';

/** Reads the history that a path stands for. Without `format`, its extension tells. */
export async function readSaved(given: string, format: string | undefined, pool: Pool): Promise<History> {
  return readLocated(locateHistory(given, format), pool);
}

/** The records of several files are one history. An error in reading names its file. */
export async function readLocated(saved: SavedHistory, pool: Pool, settings?: ReadSettings): Promise<History> {
  if (!saved.parts) return readHistory(openSource(saved.path, saved.gzip), saved.format, pool, settings);
  const all = new HistoryBuilder();
  for (const { path, gzip, format } of saved.parts) {
    try {
      const part = await readAsSaved(openSource(path, gzip), format, pool);
      if (part.length > 0 && !holdsRecords(part)) throw new AlibiError("bad-event", SEVERAL_FILES, part.line[0]);
      all.append(part, 1);
    } catch (error) {
      if (!(error instanceof AlibiError)) throw error;
      throw new AlibiError(error.code, `in ${relative(saved.path, path)}: ${error.message}`, error.line);
    }
  }
  return eventsOf(all.snapshot());
}

export async function readHistory(
  source: Source,
  format: FormatName,
  pool: Pool,
  settings: ReadSettings = {},
): Promise<History> {
  let isStreaming = false;
  const { take } = settings;
  const taking: Taker | undefined =
    take &&
    (async (events) => {
      isStreaming = await take(events);
      return isStreaming;
    });
  const history = await readAsSaved(source, format, pool, { ...settings, take: taking });
  return isStreaming ? history : asEvents(history);
}

async function readAsSaved(
  source: Source,
  format: FormatName,
  pool: Pool,
  { inlineBytes = 24 << 20, chunkBytes = 1 << 20, onProgress, take }: ReadSettings = {},
): Promise<History> {
  const reader = new HistoryReader(await FORMATS[format].load());
  const large = source.size !== undefined && source.size > inlineBytes;
  // The first bytes are always read here: they show the scanner's state, and how much room the rest will need.
  const inlineUpTo = pool.threads === 0 || !FORMATS[format].splits ? Infinity : large ? 1 : inlineBytes;
  let splitter: Splitter | undefined;
  let boundary: Buffer | undefined;
  let bytesRead = 0;
  for await (const bytes of source.chunks) {
    boundary ??= boundaryOf(bytes);
    if (bytesRead < inlineUpTo) reader.push(bytes);
    else {
      splitter ??= new Splitter(reader, format, pool, { chunkBytes, boundary, take });
      await splitter.push(bytes);
    }
    if (bytesRead === 0 && bytes.length < (source.size ?? 0)) reader.out.reserveTimes(source.size! / bytes.length);
    bytesRead += bytes.length;
    onProgress?.(bytesRead, source.size);
    await reader.offer(take);
  }
  await splitter?.finish();
  return reader.finish();
}

class Splitter {
  private readonly reader: HistoryReader;
  private readonly format: FormatName;
  private readonly pool: Pool;
  private readonly chunkBytes: number;
  private readonly boundary: Buffer;
  private readonly take: Taker | undefined;
  private readonly jobs: Job[] = [];
  private readonly freeSlots: Slot[] = [];
  private filling: Slot;
  private missesInARow = 0;

  constructor(reader: HistoryReader, format: FormatName, pool: Pool, { chunkBytes, boundary, take }: Cutting) {
    this.reader = reader;
    this.format = format;
    this.pool = pool;
    this.chunkBytes = chunkBytes;
    this.boundary = boundary;
    this.take = take;
    this.filling = this.takeSlot();
  }

  async push(bytes: Uint8Array): Promise<void> {
    let rest = bytes;
    if (this.jobs.length === 0 && this.filling.length === 0 && !this.reader.settled) {
      const cut = bytesOf(rest).indexOf(this.boundary) + 1 || rest.length;
      this.reader.push(rest.subarray(0, cut));
      rest = rest.subarray(cut);
    }
    while (rest.length > 0) {
      const slot = this.filling;
      const taken = rest.subarray(0, this.chunkBytes - slot.length);
      copyInto(slot.buffer, slot.length, taken);
      slot.length += taken.length;
      rest = rest.subarray(taken.length);
      if (slot.length === this.chunkBytes) await this.sendWholeEvents();
    }
  }

  async finish(): Promise<void> {
    while (this.jobs.length > 0) await this.joinOldest();
    this.reader.push(this.filling.buffer.subarray(0, this.filling.length));
  }

  private async sendWholeEvents(): Promise<void> {
    const { jobs, pool, format, filling: slot } = this;
    await nextTurn();
    const ahead = this.reader.isStreaming ? JOBS_AHEAD_OF_A_CHECK : 0;
    const toPool = pool.wantsWork() || jobs.filter(({ isDone }) => !isDone).length < ahead;
    const isFull = (): boolean => jobs.length >= ahead + MAX_JOBS_PER_THREAD * (pool.threads + 1);
    // Joining a chunk may check a window, so the threads are given all that they can do meanwhile first.
    while ((jobs[0]?.isDone && ahead === 0) || isFull()) await this.joinOldest();
    const cut = bytesOf(slot.buffer.subarray(0, slot.length)).lastIndexOf(this.boundary) + 1;
    this.filling = this.takeSlot();
    if (cut > 0) {
      this.filling.buffer.set(slot.buffer.subarray(cut, slot.length));
      this.filling.length = slot.length - cut;
      slot.length = cut;
    }
    const { state } = this.reader.scanner;
    const common = openingOf(this.reader.out.atoms);
    const { length, spent } = slot;
    const task = { format, bytes: slot.buffer.subarray(0, length), state, common, spent };
    const worthSending = cut > 0 && this.missesInARow < MAX_MISSES_IN_A_ROW;
    const chunk = !worthSending ? Promise.resolve(undefined) : toPool ? pool.call("readChunk", task) : readChunk(task);
    const job = { slot, state, chunk, isDone: false };
    // An error in an earlier chunk leaves this one unawaited, to be rejected when the pool closes.
    const finish = (): void => {
      job.isDone = true;
    };
    chunk.then(finish, finish);
    jobs.push(job);
  }

  private async joinOldest(): Promise<void> {
    const { slot, state, chunk: pending } = this.jobs.shift()!;
    const { reader } = this;
    const chunk = await pending;
    if (chunk && reader.settled && reader.scanner.state === state) {
      await reader.join(chunk.history, this.take);
      reader.scanner.line += chunk.newlines;
      reader.scanner.state = chunk.state;
      this.missesInARow = 0;
    } else {
      reader.push(slot.buffer.subarray(0, slot.length));
      this.missesInARow++;
    }
    slot.spent = chunk?.history;
    slot.length = 0;
    this.freeSlots.push(slot);
  }

  private takeSlot(): Slot {
    return (
      this.freeSlots.pop() ?? {
        buffer: Buffer.from(new SharedArrayBuffer(this.chunkBytes)),
        length: 0,
        spent: undefined,
      }
    );
  }
}
