/** Reads a run from the store in the order checked. Live checks, whole checks and downloads all read it here. */

import { createHash } from "node:crypto";
import { countWhile } from "../../../checkers/graph/sorted.ts";
import type { HistoryBuilder } from "../../../histories/builder.ts";
import { jsonLines } from "../../../histories/formats/json.ts";
import type { History } from "../../../histories/history.ts";
import { HistoryReader, type Taker } from "../../../histories/io/reader.ts";
import { type BatchRecord, BEGINNING } from "../../store/records.ts";
import type { Tables } from "../../store/tables.ts";
import { bytesOf, GAP_LINE, linesOf, parseLines } from "./lines.ts";
import { Merger } from "./merge.ts";

/** How much of a run to read. A feed may be given a larger one later, if `several` stays the same. */
export interface Extent {
  readonly run: string;
  readonly batches: number;
  /** In those batches. */
  readonly events: number;
  readonly several: boolean;
  readonly soloBatches: number;
  readonly keepsSessions: boolean;
  /** With several streams: only the events that are merged before this time. */
  readonly before?: bigint;
  /** The streams that have not ended, each with the time from which its operations may be missing. */
  readonly cutShort: readonly { readonly name: string; readonly earliest: bigint }[];
}

/** A stream's batches that are not yet loaded. Each `bound` is the least of its own and those after it. */
interface Backlog {
  readonly batches: { readonly record: BatchRecord; bound: bigint }[];
  next: number;
}

/** About as many as `BYTES_A_PART` holds. Each part ends a window of the live check, so smaller ones cost more. */
const EVENTS_A_PART = 8192;
const BYTES_A_PART = 1 << 20;

export class Feed {
  private readonly store: Pick<Tables, "lines" | "batchRecords">;
  private readonly backlogs = new Map<string, Backlog>();
  private merger: Merger | undefined;
  /** The first batch that has not been asked for. */
  private ordinal = 0;
  private readonly closed = new Set<string>();
  private spent: History | undefined;
  private readonly digest = createHash("sha256");

  constructor(store: Feed["store"]) {
    this.store = store;
  }

  /** The next part as JSON Lines, or undefined at the end of the extent. */
  nextLines(extent: Extent): Uint8Array | undefined {
    if (extent.several) {
      const events = this.nextMerged(extent);
      return events && linesOf(events);
    }
    if (this.ordinal < extent.batches) {
      const { lines, next } = this.store.lines(
        {
          run: extent.run,
          from: this.ordinal,
          to: extent.batches,
        },
        BYTES_A_PART,
      );
      this.ordinal = next;
      return lines;
    }
    if (this.closed.size === extent.cutShort.length) return undefined;
    this.closed.add(extent.cutShort[0]!.name);
    return bytesOf(GAP_LINE);
  }

  /** The next part, which the one after may overwrite, or undefined at the end of the extent. */
  nextEvents(extent: Extent): History | undefined {
    const merged = extent.several ? this.nextMerged(extent) : undefined;
    const lines = extent.several ? merged && linesOf(merged) : this.nextLines(extent);
    if (!lines) return undefined;
    this.digest.update(lines);
    if (!merged) this.spent = parseLines(lines, this.spent);
    return merged ?? this.spent;
  }

  /** Gives the events that `take` has not taken. */
  async read(extent: Extent, take?: Taker): Promise<HistoryBuilder> {
    const reader = new HistoryReader(jsonLines);
    let reserved = false;
    for (;;) {
      const part = extent.several ? this.nextMerged(extent) : this.nextLines(extent);
      if (!part) return reader.out;
      if (part instanceof Uint8Array) reader.push(part);
      else reader.out.append(part, 1);
      if (!reserved && reader.out.length >= EVENTS_A_PART) {
        reader.out.reserveTimes(extent.events / reader.out.length);
        reserved = true;
      }
      await reader.offer(take);
    }
  }

  /** Of the parts that `nextEvents` has given. */
  hash(): string {
    return `sha256:${this.digest.copy().digest("hex")}`;
  }

  /** A batch is loaded only once the merge reaches it, so memory holds about one for each stream. */
  private nextMerged(extent: Extent): History | undefined {
    this.merger ??= new Merger(extent.keepsSessions);
    const { merger } = this;
    const { run, before, soloBatches } = extent;
    this.listBatches(extent);
    /** The one to load from next is last. */
    const queue = [...this.backlogs.values()].sort((a, b) => Number(boundOf(b) - boundOf(a)));
    for (;;) {
      for (const { name, earliest } of extent.cutShort) {
        if (this.backlogs.has(name) || this.closed.has(name)) continue;
        this.closed.add(name);
        merger.cutShort(name, earliest);
      }
      const backlog = queue.pop();
      let first = backlog?.batches[backlog.next];
      if (first && before !== undefined && first.bound >= before) first = undefined;
      merger.release(first?.bound ?? before);
      if (!backlog || !first || merger.ready >= EVENTS_A_PART) return merger.ready > 0 ? merger.take() : undefined;

      const { ordinal, stream } = first.record;
      const { lines } = this.store.lines({ run, from: ordinal, to: ordinal + 1 }, BYTES_A_PART);
      merger.add(first.record, lines, soloPlace(ordinal, soloBatches));
      if (++backlog.next === backlog.batches.length) {
        this.backlogs.delete(stream);
        continue;
      }
      if (2 * backlog.next > backlog.batches.length) {
        backlog.batches.splice(0, backlog.next);
        backlog.next = 0;
      }
      const place = countWhile(queue, (other) => boundOf(other) > boundOf(backlog));
      queue.splice(place, 0, backlog);
    }
  }

  private listBatches({ run, batches: to, soloBatches }: Extent): void {
    while (this.ordinal < to) {
      for (const record of this.store.batchRecords({ run, from: this.ordinal, to })) {
        this.ordinal++;
        if (record.events === 0) continue;
        if (!this.backlogs.has(record.stream)) this.backlogs.set(record.stream, { batches: [], next: 0 });
        const { batches } = this.backlogs.get(record.stream)!;
        const bound = soloPlace(record.ordinal, soloBatches) ?? record.earliest;
        for (let i = batches.length - 1; i >= 0 && batches[i]!.bound > bound; i--) batches[i]!.bound = bound;
        batches.push({ record, bound });
      }
    }
  }
}

function boundOf({ batches, next }: Backlog): bigint {
  return batches[next]!.bound;
}

/** Batches that were checked alone come before every time. */
function soloPlace(ordinal: number, soloBatches: number): bigint | undefined {
  return ordinal < soloBatches ? 2n * BEGINNING + BigInt(ordinal) : undefined;
}
