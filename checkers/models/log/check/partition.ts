/** What is known of one partition: its messages, and which offsets hold them. */

import type { Value } from "../../../../histories/history.ts";
import type { Integer } from "../../../../histories/integers.ts";
import { type Cell, showCell } from "../../linearizable/spec/cells.ts";
import type { Delivery, Sighting } from "../spec/witness.ts";

/** An operation that sends. Events are named as in a report. */
export interface Sender {
  /** Its last event so far. */
  name: number;
  state: "open" | "ok" | "fail" | "info";
  /** The `ok`, or the poll, that first showed it to have taken effect; and how many events the run had had by then. */
  knownBy: number | undefined;
  knownAt: number;
  readonly messages: Message[];
  /** The senders that it depends on through polls and that were still open, each with the way from there. */
  awaited: Map<Sender, readonly Link[]> | undefined;
}

export interface Link extends Omit<Delivery, "from" | "to"> {
  readonly from: Sender;
  readonly to: Sender;
}

export interface Message {
  readonly partition: Partition;
  readonly value: Cell;
  /** Undefined while nobody has sent it. */
  sender: Sender | undefined;
  /** The offset that its sender was told. */
  claimed: Integer | undefined;
  entry: Entry | undefined;
  /** Its first poll. */
  polled: Entry | undefined;
  polledBy: number;
  /** That poll came before any send. */
  isGarbage: boolean;
  /** The message that its process had sent to the partition before, and the lowest of those it has sent since. */
  previous: Message | undefined;
  lowestLater: Message | undefined;
}

/** A consumer's place: the last offset that it got, or null at the start, and the operation that left it there. */
export interface Place {
  readonly offset: Integer | null;
  readonly by: number;
}

export interface Entry {
  readonly offset: Integer;
  readonly message: Message;
  /** The operation that first showed it. */
  readonly by: number;
  /** The longest jump that any consumer made to it: from where, and in which operation. */
  jumpFrom: Place | undefined;
  jumpBy: number;
}

export class Partition {
  readonly key: Value;
  readonly messages = new Map<Cell, Message>();
  /** By offset. */
  readonly entries: Entry[] = [];

  constructor(key: Value) {
    this.key = key;
  }

  message(value: Cell): Message {
    let message = this.messages.get(value);
    if (!message) {
      message = {
        partition: this,
        value,
        sender: undefined,
        claimed: undefined,
        entry: undefined,
        polled: undefined,
        polledBy: -1,
        isGarbage: false,
        previous: undefined,
        lowestLater: undefined,
      };
      this.messages.set(value, message);
    }
    return message;
  }

  /** How many entries have a lower offset. Most that are asked for are near the end. */
  rankOf(offset: Integer): number {
    const { entries } = this;
    let high = entries.length;
    let low = high;
    for (let stride = 1; low > 0 && entries[low - 1]!.offset >= offset; stride *= 2) {
      high = low - 1;
      low = Math.max(0, high - stride);
    }
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (entries[middle]!.offset < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function sightingOf({ offset, message, by }: Entry, op = by): Sighting {
  return { op, offset, value: showCell(message.value) };
}

export function isBefore({ offset }: Place, other: Integer | null): boolean {
  return other !== null && (offset === null || offset < other);
}
