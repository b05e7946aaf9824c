/**
 * Reads the chunks of a large input side by side, and joins them in order.
 *
 * Each is scanned on the guess that it starts between two events, and is used only if that guess proves right. Any other
 * is scanned again on this thread, so the History and every error are the same whatever the number of threads.
 */

import { setImmediate as nextTurn } from "node:timers/promises";
import { openingOf } from "../histories/atoms.ts";
import type { FormatName } from "../histories/formats/formats.ts";
import { type History, historyWith } from "../histories/history.ts";
import type { HistoryReader, Taker } from "../histories/io/reader.ts";
import { bytesIn, type Chunk, type ChunkInput, readChunk } from "./chunk.ts";
import type { Pool } from "./pool.ts";

interface Job {
  readonly input: ChunkInput;
  readonly state: number;
  readonly chunk: Promise<Chunk | undefined>;
  isDone: boolean;
}

/** Shared memory goes back to the system only once every thread has collected its garbage, so it is used again. */
interface Spares {
  readonly histories: History[];
  readonly buffers: Uint8Array[];
}

/** An input whose cuts keep falling inside events gains nothing from the pool. */
const MAX_MISSES_IN_A_ROW = 4;
/** This thread reads on by this many chunks for each thread while it waits for one, as when the pool is starting. */
const MAX_JOBS_PER_THREAD = 6;
/** While a history streams, the pool is given this many, to keep it busy through the check of a window. */
const JOBS_AHEAD_OF_A_CHECK = 8;

const sparesOfPools = new WeakMap<Pool, Spares>();

export class Chunks {
  readonly reader: HistoryReader;
  private readonly format: FormatName;
  private readonly pool: Pool;
  private readonly take: Taker | undefined;
  private readonly spares: Spares;
  private readonly jobs: Job[] = [];
  private missesInARow = 0;
  private warming: Promise<unknown> | undefined;

  constructor(reader: HistoryReader, format: FormatName, pool: Pool, take: Taker | undefined) {
    this.reader = reader;
    this.format = format;
    this.pool = pool;
    this.take = take;
    this.spares = sparesOfPools.get(pool) ?? { histories: [], buffers: [] };
    sparesOfPools.set(pool, this.spares);
  }

  /** Memory for a chunk's bytes. Once part of it has been given to `add`, it must not be written again. */
  newBuffer(length: number): Uint8Array {
    const spare = this.spares.buffers.pop();
    return spare?.length === length ? spare : new Uint8Array(new SharedArrayBuffer(length));
  }

  /** Takes the input's next bytes. `endsAnEvent` is a guess. */
  async add(input: ChunkInput, endsAnEvent: boolean): Promise<void> {
    const { jobs, pool, format, reader } = this;
    await nextTurn();
    // While the pool starts, a stream does better to read and check on than to wait for it.
    const isAlone = reader.isStreaming && !pool.isWarm;
    if (isAlone) this.warmUp();
    const ahead = reader.isStreaming && !isAlone ? JOBS_AHEAD_OF_A_CHECK : 0;
    const toPool = !isAlone && (pool.wantsWork() || jobs.filter(({ isDone }) => !isDone).length < ahead);
    const isFull = (): boolean => jobs.length >= MAX_JOBS_PER_THREAD * (pool.threads + 1);
    // Joining a chunk may check a window, so the threads are given all that they can do meanwhile first.
    while ((jobs[0]?.isDone && ahead === 0) || isFull()) await this.joinOldest();
    const { state } = reader.scanner;
    let chunk: Job["chunk"] = Promise.resolve(undefined);
    if (endsAnEvent && this.missesInARow < MAX_MISSES_IN_A_ROW) {
      const task = { format, input, state, common: openingOf(reader.out.atoms), spent: this.spares.histories.pop() };
      chunk = toPool ? pool.call("readChunk", task) : readChunk(task);
    }
    const job = { input, state, chunk, isDone: false };
    // An error in an earlier chunk leaves this one unawaited, to be rejected when the pool closes.
    const finish = (): void => {
      job.isDone = true;
    };
    chunk.then(finish, finish);
    jobs.push(job);
  }

  async finish(): Promise<void> {
    while (this.jobs.length > 0) await this.joinOldest();
  }

  private warmUp(): void {
    const common = openingOf(this.reader.out.atoms);
    const task = { format: this.format, input: new Uint8Array(0), state: 0, common, spent: undefined };
    // It is rejected if the pool closes first.
    this.warming ??= this.pool.call("readChunk", task).catch(() => undefined);
  }

  private async joinOldest(): Promise<void> {
    const { input, state, chunk: pending } = this.jobs.shift()!;
    const { reader, spares } = this;
    const chunk = await pending;
    if (chunk && reader.settled && reader.scanner.state === state && !reader.scanner.definitions) {
      // What comes from another thread has a hidden class of its own.
      await reader.join(historyWith(chunk.history, {}), this.take);
      reader.scanner.line += chunk.newlines;
      reader.scanner.state = chunk.state;
      this.missesInARow = 0;
    } else {
      reader.push(bytesIn(input));
      this.missesInARow++;
    }
    if (chunk) spares.histories.push(chunk.history);
    if (input instanceof Uint8Array) spares.buffers.push(new Uint8Array(input.buffer));
    await reader.offer(this.take);
  }
}
