/**
 * Merges several streams into one history, by the places that merge-stream.ts gives their events.
 * The order depends on each stream's batches alone, and not on when they are added or released.
 */

import type { History } from "../../../histories/history.ts";
import type { BatchRecord } from "../../store/records.ts";
import { bytesOf, GAP_LINE } from "./lines.ts";
import { Pending } from "./merge-heap.ts";
import { type Lane, PartWriter, type Source } from "./merge-parts.ts";
import { Place } from "./merge-place.ts";
import { CLOSING_GAP, type Client, COMPLETION, FAULT, GAP, type Placed, Stream } from "./merge-stream.ts";

interface Tied {
  readonly batch: Placed;
  readonly event: number;
}

export class Merger {
  private readonly keepsSessions: boolean;
  private readonly streams = new Map<string, Stream>();
  private readonly pending = new Pending();
  private readonly out = new PartWriter();
  private lanes = 0;

  constructor(keepsSessions: boolean) {
    this.keepsSessions = keepsSessions;
  }

  /** How many events `take` would give. */
  get ready(): number {
    return this.out.ready;
  }

  /** Adds a stream's next batch, which is not empty. With `fixedPlace`, all its events go there, in their own order. */
  add(record: BatchRecord, lines: Uint8Array, fixedPlace?: bigint): void {
    const fixed = fixedPlace === undefined ? undefined : Place.of(fixedPlace);
    this.pending.add(this.streamNamed(record.stream).place(this.out.read(lines), record, fixed));
  }

  /** Says that the stream, whose batches have all been added, may have had operations from `place` on. */
  cutShort(name: string, place: bigint): void {
    this.pending.add(this.streamNamed(name).close(this.gap(), Place.of(place)));
  }

  /** Writes the events that are placed before `limit`, or all. None that is added later may be placed before it. */
  release(limit: bigint | undefined): void {
    const { pending } = this;
    const end = limit === undefined ? new Place().set(Infinity, 0) : Place.of(limit);
    const place = new Place();
    for (let batch = pending.first; batch && batch.place.compare(end) < 0; batch = pending.first) {
      const { event } = batch;
      place.setTo(batch.place);
      pending.step();
      if (pending.first?.place.compare(place) === 0) this.writeTied({ batch, event }, place);
      else this.write(batch, event);
    }
  }

  /** The events written since the last call. They may be overwritten by the next `release`. */
  take(): History {
    return this.out.take();
  }

  /** Writes `first` and all the pending events that share its place. */
  private writeTied(first: Tied, place: Place): void {
    const { pending } = this;
    const tied = [first];
    for (let batch = pending.first; batch?.place.compare(place) === 0; batch = pending.first) {
      tied.push({ batch, event: batch.event });
      pending.step();
    }
    const isOneStream = first.batch.stream === tied.at(-1)!.batch.stream;
    for (const { batch, event } of isOneStream ? tied : untied(tied, this.keepsSessions)) this.write(batch, event);
  }

  private write({ stream, source, kinds, calls }: Placed, event: number): void {
    const call = calls[event];
    if (call) call.lane ??= call.client.idle.pop() ?? this.newLane(stream, call.client);
    this.out.copy(source, event, call?.lane);
    if (kinds[event] === COMPLETION && call!.client.name !== undefined) {
      const { idle } = call!.client;
      if (idle.push(call!.lane!) > 1) idle.sort((a, b) => b.number - a.number);
    }
    stream.unwritten--;
    if (kinds[event] === CLOSING_GAP) stream.owesGap = stream.unwritten > 0;
    else if (stream.unwritten === 0 && stream.owesGap) this.out.copy(this.gap(), 0, undefined);
  }

  private newLane(stream: Stream, client: Client): Lane {
    const number = this.lanes++;
    let name = client.name ?? `~${number}`;
    if (client.name !== undefined) {
      for (let suffix = 2; stream.takenNames.has(name); suffix++) name = `${client.name}~${suffix}`;
      stream.takenNames.add(name);
    }
    return { name: `${stream.name}/${name}`, number, token: 0, tokenIn: 0 };
  }

  private gap(): Source {
    return this.out.read(bytesOf(GAP_LINE));
  }

  private streamNamed(name: string): Stream {
    if (!this.streams.has(name)) this.streams.set(name, new Stream(name, this.keepsSessions));
    return this.streams.get(name)!;
  }
}

/**
 * Orders the events of several streams that share a place, so that no stream's completion comes before another's
 * invocation. They come stream by stream. One stream that invokes after a completion can keep its own order.
 */
function untied(tied: readonly Tied[], keepsSessions: boolean): Tied[] {
  const completed = new Set<Stream>();
  const early: Tied[] = [];
  const late: Tied[] = [];
  let keeper: Stream | undefined;
  for (const entry of tied) {
    const { stream, kinds } = entry.batch;
    const kind = kinds[entry.event];
    if (kind === COMPLETION) completed.add(stream);
    else if (kind !== FAULT && completed.has(stream)) keeper ??= stream;
    const mustWait = keepsSessions ? kind !== CLOSING_GAP && kind !== GAP : kind === FAULT;
    (kind === COMPLETION || (mustWait && completed.has(stream)) ? late : early).push(entry);
  }
  const others = (entries: Tied[]): Tied[] => entries.filter(({ batch }) => batch.stream !== keeper);
  return [...others(early), ...tied.filter(({ batch }) => batch.stream === keeper), ...others(late)];
}
