/**
 * What is known of the senders, the messages and the offsets. A run has millions of each, so they are numbers, and their
 * fields are columns. Events are named as in a report.
 */

import { AlibiError } from "../../../../histories/errors.ts";
import type { Value } from "../../../../histories/history.ts";
import type { Integer } from "../../../../histories/integers.ts";
import { grown } from "../../../graph/int-list.ts";
import { Numbering } from "../../../graph/numbering.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Cell } from "../../linearizable/spec/cells.ts";

export const NONE = -1;
/** A sender's state is this, or else its outcome. */
export const OPEN = 0;

const FIRST_ROOM = 64;
const column = (): Int32Array => new Int32Array(FIRST_ROOM);

/** The operations that send. */
export class Senders {
  count = 0;
  /** Its last event so far. */
  name = column();
  state = column();
  /** The `ok`, or the poll, that first showed it to have taken effect, or `NONE`; and how many events came before that. */
  knownBy = column();
  knownAt = column();
  /** Whether it may end with the answer to a poll. One that cannot is in no cycle, however long it stays open. */
  mayPoll = column();

  add(name: number, mayPoll: boolean): number {
    const sender = this.count++;
    if (sender === this.name.length) {
      for (const field of ["name", "state", "knownBy", "knownAt", "mayPoll"] as const) this[field] = grown(this[field]);
    }
    this.name[sender] = name;
    this.knownBy[sender] = NONE;
    this.mayPoll[sender] = Number(mayPoll);
    return sender;
  }
}

export interface Partition {
  readonly id: number;
  readonly key: Value;
  /** Its messages are chained by `next`. */
  first: number;
  last: number;
  /** The message of the latest send to begin. */
  lastSent: number;
  /** Its entries by offset, in blocks so that one can go in the middle. Only a sole block may be empty. */
  readonly blocks: number[][];
}

/** A message is known by its partition's number and a code for its value, in one exact number. */
const CODES = 2 ** 32;
const FIRST_OTHER_CODE = 2 ** 31;
const MAX_PARTITIONS = 2 ** 21;

/** Each field is `NONE` until it is known. */
export class Messages {
  sender = column();
  entry = column();
  /** The entry of its first poll, and that poll. */
  polled = column();
  polledBy = column();
  /** The message that its process had sent to the partition before. */
  previous = column();
  next = column();
  private readonly numbering = new Numbering();
  /** The values that are not their own codes. */
  private readonly codes = new Map<Cell, number>();
  private readonly others: Cell[] = [];

  of(partition: Partition, value: Cell): number {
    const { size } = this.numbering;
    const message = this.numbering.add(partition.id * CODES + this.codeOf(value));
    if (message < size) return message;
    if (partition.id >= MAX_PARTITIONS) throw new AlibiError("limit", `a log may have up to ${MAX_PARTITIONS} keys`);
    if (message === this.sender.length) {
      for (const field of ["sender", "entry", "polled", "polledBy", "previous", "next"] as const)
        this[field] = grown(this[field]);
    }
    this.sender[message] =
      this.entry[message] =
      this.polled[message] =
      this.previous[message] =
      this.next[message] =
        NONE;
    if (partition.last === NONE) partition.first = message;
    else this.next[partition.last] = message;
    partition.last = message;
    return message;
  }

  partitionOf(message: number): number {
    return Math.floor(this.numbering.items[message]! / CODES);
  }

  cellOf(message: number): Cell {
    const code = this.numbering.items[message]! % CODES;
    return code < FIRST_OTHER_CODE ? code : this.others[code - FIRST_OTHER_CODE]!;
  }

  private codeOf(value: Cell): number {
    if (typeof value === "number" && value >= 0 && (value | 0) === value) return value;
    if (!this.codes.has(value)) this.codes.set(value, FIRST_OTHER_CODE + this.others.push(value) - 1);
    return this.codes.get(value)!;
  }
}

/** Stands for an entry where a consumer is before the first. */
export const START = -2;

const MAX_BLOCK_ENTRIES = 1024;

/** A message at an offset. */
export class Entries {
  message = column();
  /** The operation that first showed it. */
  by = column();
  /** The longest jump that any consumer made to it: from which entry, or `NONE`; and the operations at both ends. */
  jumpFrom = column();
  jumpFromBy = column();
  jumpBy = column();
  private count = 0;
  /** NaN for those in `huge`. */
  private offsets = new Float64Array(FIRST_ROOM);
  private readonly huge = new Map<number, bigint>();

  add(offset: Integer, message: number, by: number): number {
    const entry = this.count++;
    if (entry === this.by.length) {
      for (const field of ["message", "by", "jumpFrom", "jumpFromBy", "jumpBy"] as const)
        this[field] = grown(this[field]);
      const offsets = new Float64Array(2 * entry);
      offsets.set(this.offsets);
      this.offsets = offsets;
    }
    if (typeof offset === "bigint") this.huge.set(entry, offset);
    this.offsets[entry] = typeof offset === "bigint" ? Number.NaN : offset;
    this.message[entry] = message;
    this.by[entry] = by;
    this.jumpFrom[entry] = NONE;
    return entry;
  }

  offsetOf(entry: number): Integer {
    const offset = this.offsets[entry]!;
    return Number.isNaN(offset) ? this.huge.get(entry)! : offset;
  }

  /** Either may be `START`. */
  isBefore(entry: number, other: number): boolean {
    return other !== START && (entry === START || this.offsetOf(entry) < this.offsetOf(other));
  }

  /** Files the entry after any others at its offset, and gives the one above it, or `NONE`. */
  insert({ blocks }: Partition, entry: number): number {
    const offset = this.offsetOf(entry);
    const next = typeof offset === "bigint" ? offset + 1n : offset + 1;
    const number = this.blockOf(blocks, next);
    const block = blocks[number]!;
    const rank = this.rankOf(block, next);
    const upper = entryAt(blocks, number, rank);
    if (rank === block.length) block.push(entry);
    else block.splice(rank, 0, entry);
    if (block.length > MAX_BLOCK_ENTRIES)
      blocks.splice(number, 1, block.slice(0, MAX_BLOCK_ENTRIES / 2), block.slice(MAX_BLOCK_ENTRIES / 2));
    return upper;
  }

  /** The last entry with a lower offset, or `NONE`. */
  lastBelow({ blocks }: Partition, offset: Integer): number {
    const block = blocks[this.blockOf(blocks, offset)]!;
    const rank = this.rankOf(block, offset);
    return rank > 0 ? block[rank - 1]! : NONE;
  }

  /** The first entry with this offset or a higher one, or `NONE`. */
  firstFrom({ blocks }: Partition, offset: Integer): number {
    const number = this.blockOf(blocks, offset);
    return entryAt(blocks, number, this.rankOf(blocks[number]!, offset));
  }

  /** The entries that are not before this one, which may be `START`. */
  allFrom({ blocks }: Partition, entry: number): number[] {
    const offset = entry === START ? -Infinity : this.offsetOf(entry);
    const number = this.blockOf(blocks, offset);
    const found = blocks[number]!.slice(this.rankOf(blocks[number]!, offset));
    for (const block of blocks.slice(number + 1)) found.push(...block);
    return found;
  }

  /** The last block that has a lower offset, or else the first. */
  private blockOf(blocks: readonly number[][], offset: Integer): number {
    const last = blocks.length - 1;
    if (last === 0 || this.offsetOf(blocks[last]![0]!) < offset) return last;
    return Math.max(0, countWhile(blocks, (block) => this.offsetOf(block[0]!) < offset) - 1);
  }

  /** How many of the entries have a lower offset. Most that are asked for are near the end. */
  private rankOf(entries: readonly number[], offset: Integer): number {
    let high = entries.length;
    let low = high;
    for (let stride = 1; low > 0 && this.offsetOf(entries[low - 1]!) >= offset; stride *= 2) {
      high = low - 1;
      low = Math.max(0, high - stride);
    }
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.offsetOf(entries[middle]!) < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** The rank may be just past the end of the block. */
function entryAt(blocks: readonly number[][], number: number, rank: number): number {
  if (rank < blocks[number]!.length) return blocks[number]![rank]!;
  return number + 1 < blocks.length ? blocks[number + 1]![0]! : NONE;
}

/** A consumer's place: the last entry that it got, or `START`, and the operation that left it there. */
export interface Place {
  readonly entry: number;
  readonly by: number;
}
