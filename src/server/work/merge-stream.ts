/**
 * Gives the events of one stream their places in a merge.
 *
 * A checker takes "this completion comes before that invocation" for a fact, so the order may say that only where it
 * is certain. An invocation is therefore placed at the earliest time that it can have had, and a completion at the
 * latest. That can overlap two operations of one process, which no history may do, so the later one then goes by a
 * name of its own. Where the levels need each process's order and not real time, it waits instead.
 */

import { INVOKE } from "../../../histories/history.ts";
import { toJson } from "../../../histories/json.ts";
import type { Values } from "../../../histories/values.ts";
import { type BatchRecord, BEGINNING } from "../../store/records.ts";
import type { Lane, Source } from "./merge-parts.ts";
import { Place } from "./merge-place.ts";
import { CLIENT, GAP as GAP_ROLE, roleOf } from "./roles.ts";

export const INVOCATION = 0;
export const COMPLETION = 1;
export const FAULT = 2;
export const GAP = 3;
export const CLOSING_GAP = 4;

export interface Client {
  /** Undefined where the events name no process, so that each operation is a session of its own. */
  readonly name: string | undefined;
  /** The names under which it has no operation open. The last is used first. */
  readonly idle: Lane[];
  open: Call | undefined;
  readonly invokedAt: Place;
  readonly completedAt: Place;
}

export interface Call {
  readonly client: Client;
  lane: Lane | undefined;
}

/** A batch, gone through in the order of its places. */
export class Placed {
  readonly stream: Stream;
  readonly source: Source;
  /** Counts the stream's batches. */
  readonly serial: number;
  /** By event. */
  readonly kinds: Uint8Array;
  readonly calls: (Call | undefined)[];
  /** The event in hand, and its place. */
  event = 0;
  readonly place = new Place();
  /** By event, the two parts of its place. */
  private readonly places: Float64Array;
  /** Left out where the events are in order already. */
  private order: number[] | undefined;
  private passed = 0;

  constructor(stream: Stream, source: Source, serial: number) {
    const { length } = source.values.history;
    this.stream = stream;
    this.source = source;
    this.serial = serial;
    this.kinds = new Uint8Array(length);
    this.calls = new Array(length).fill(undefined);
    this.places = new Float64Array(2 * length);
  }

  put(event: number, kind: number, { high, low }: Place): void {
    this.kinds[event] = kind;
    this.places[2 * event] = high;
    this.places[2 * event + 1] = low;
  }

  /** Goes to the first event, once all have been put. */
  start(): this {
    const { places, kinds } = this;
    const byPlace = (a: number, b: number): number =>
      places[2 * a]! - places[2 * b]! || places[2 * a + 1]! - places[2 * b + 1]!;
    let sorted = 1;
    while (sorted < kinds.length && byPlace(sorted - 1, sorted) <= 0) sorted++;
    if (sorted < kinds.length) this.order = [...kinds.keys()].sort(byPlace);
    this.step();
    return this;
  }

  /** Goes to the next event, if there is one. */
  step(): boolean {
    if (this.passed === this.kinds.length) return false;
    this.event = this.order ? this.order[this.passed]! : this.passed;
    this.passed++;
    this.place.set(this.places[2 * this.event]!, this.places[2 * this.event + 1]!);
    return true;
  }
}

const NO_SHIFT = Place.of(0n);
const START = Place.of(BEGINNING);

export class Stream {
  readonly name: string;
  readonly takenNames = new Set<string>();
  /** How many of its events have places, and are still to be written. */
  unwritten = 0;
  /** Its closing gap had to go before its last event, so another follows that. */
  owesGap = false;
  private readonly keepsSessions: boolean;
  private readonly clients = new Map<string, Client>();
  /** The earliest that its next operation can start, and the place of its last gap. */
  private readonly earliest = new Place().setTo(START);
  private readonly gapPlace = new Place().setTo(START);
  private batches = 0;

  constructor(name: string, keepsSessions: boolean) {
    this.name = name;
    this.keepsSessions = keepsSessions;
  }

  /** Takes its next batch. With `fixedPlace`, all its events go there, in their own order. */
  place(source: Source, { clockError, floor }: BatchRecord, fixedPlace: Place | undefined): Placed {
    const { values } = source;
    const { length, type, process, seconds, nanos } = values.history;
    const { earliest, gapPlace } = this;
    const placed = this.begin(source);
    const clients = new Map<number, Client>();
    const [back, forth, least, place] = [Place.of(-clockError), Place.of(clockError), Place.of(floor), new Place()];
    earliest.raiseTo(least);
    least.raiseTo(gapPlace);
    for (let event = 0; event < length; event++) {
      const role = roleOf(values, event);
      let kind = FAULT;
      if (role === CLIENT) {
        let client = clients.get(process[event]!);
        if (!client) {
          client = this.clientOf(values, process[event]!);
          clients.set(process[event]!, client);
        }
        kind = type[event] === INVOKE ? INVOCATION : COMPLETION;
        place.setTime(seconds[event]!, nanos[event]!, kind === INVOCATION ? back : forth).raiseTo(least);
        placed.calls[event] = kind === INVOCATION ? this.invoke(client, place) : complete(client, place);
      } else if (role === GAP_ROLE) {
        kind = GAP;
        least.raiseTo(gapPlace.setTo(place.setTo(earliest)));
      } else if (nanos[event]! < 0) place.setTo(earliest);
      else place.setTime(seconds[event]!, nanos[event]!, NO_SHIFT).raiseTo(least);
      placed.put(event, kind, fixedPlace ?? place);
      if (kind !== GAP && nanos[event]! >= 0) earliest.raiseTo(place.setTime(seconds[event]!, nanos[event]!, back));
    }
    return placed.start();
  }

  /** Takes the gap that follows all its batches. */
  close(gap: Source, place: Place): Placed {
    const placed = this.begin(gap);
    placed.put(0, CLOSING_GAP, place);
    return placed.start();
  }

  private begin(source: Source): Placed {
    this.unwritten += source.values.history.length;
    return new Placed(this, source, this.batches++);
  }

  /** Like `complete`, it raises the place to what the client's own order asks. */
  private invoke(client: Client, place: Place): Call {
    if (this.keepsSessions) place.raiseTo(client.completedAt);
    client.invokedAt.setTo(place.raiseTo(client.invokedAt));
    client.open = { client, lane: undefined };
    return client.open;
  }

  private clientOf(values: Values, token: number): Client {
    const process = values.scalar(token);
    const identity = toJson(process);
    if (!this.clients.has(identity)) {
      const name = process === null ? undefined : String(process);
      const [invokedAt, completedAt] = [new Place().setTo(START), new Place().setTo(START)];
      this.clients.set(identity, { name, idle: [], open: undefined, invokedAt, completedAt });
    }
    return this.clients.get(identity)!;
  }
}

function complete(client: Client, place: Place): Call {
  const { open } = client;
  client.completedAt.setTo(place.raiseTo(open ? client.invokedAt : client.completedAt));
  client.open = undefined;
  return open ?? { client, lane: undefined };
}
