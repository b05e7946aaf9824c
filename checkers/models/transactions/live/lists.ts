/** The run's lists: for each key, its appends by value, and their order as far as reads have shown it. */

import { ABSENT } from "../../../../histories/tokens.ts";
import { grown, IntList } from "../../../graph/int-list.ts";
import { IntMap } from "../../../graph/int-map.ts";

const FIRST_CAPACITY = 4;

/** Keys and appends count from 0. Values are given by their `Identities`. */
export class Lists {
  /** By key: its name, and the independent object that it belongs to, or `ABSENT`. */
  readonly name = new IntList();
  readonly object = new IntList();
  /** By key: how many of its appends have a place, and where in `pool` they are listed. */
  readonly length = new IntList();
  readonly orderAt = new IntList();
  /** By append: its key, its value, and its place in the key's order or -1. */
  readonly key = new IntList();
  readonly value = new IntList();
  readonly place = new IntList();
  /**
   * A key with room for n appends has n entries for its order and then a hash table of 2n, each an append plus one.
   * One table for all keys would miss the cache at every step of a long run, and stall whenever it grew.
   */
  pool: Int32Array = new Int32Array(1024);
  private poolLength = 0;
  private readonly capacity = new IntList();
  private readonly appendCount = new IntList();
  private readonly keys = new IntMap();
  private readonly scopedKeys = new Map<string, number>();

  keyNamed(name: number, object: number): number {
    const next = this.name.length;
    let key: number;
    if (object === ABSENT) key = this.keys.claim(name, next);
    else {
      key = this.scopedKeys.get(`${object} ${name}`) ?? next;
      this.scopedKeys.set(`${object} ${name}`, key);
    }
    if (key !== next) return key;
    this.name.push(name);
    this.object.push(object);
    this.length.push(0);
    this.orderAt.push(this.allocate(FIRST_CAPACITY));
    this.capacity.push(FIRST_CAPACITY);
    this.appendCount.push(0);
    return key;
  }

  /** Adds the next append. Returns an earlier one of the same value to the same key, or -1. */
  add(key: number, value: number): number {
    if (this.appendCount.items[key]!++ === this.capacity.items[key]) this.enlarge(key);
    const slot = this.slotOf(key, value);
    const twin = this.pool[slot]! - 1;
    this.key.push(key);
    this.value.push(value);
    this.place.push(-1);
    this.pool[slot] = this.key.length;
    return twin;
  }

  /** The append of this value, or -1. */
  find(key: number, value: number): number {
    return this.pool[this.slotOf(key, value)]! - 1;
  }

  /** The append with this place in the key's order, or -1 for the place -1. */
  at(key: number, place: number): number {
    return place < 0 ? -1 : this.pool[this.orderAt.items[key]! + place]!;
  }

  last(key: number): number {
    return this.at(key, this.length.items[key]! - 1);
  }

  placeNext(key: number, append: number): void {
    const place = this.length.items[key]!++;
    this.pool[this.orderAt.items[key]! + place] = append;
    this.place.items[append] = place;
  }

  private slotOf(key: number, value: number): number {
    const { pool } = this;
    const values = this.value.items;
    const capacity = this.capacity.items[key]!;
    const table = this.orderAt.items[key]! + capacity;
    let slot = Math.imul(value ^ (value >>> 16), 0x9e3779b1) >>> Math.clz32(capacity);
    while (pool[table + slot] !== 0 && values[pool[table + slot]! - 1] !== value)
      slot = (slot + 1) & (2 * capacity - 1);
    return table + slot;
  }

  private enlarge(key: number): void {
    const from = this.orderAt.items[key]!;
    const capacity = this.capacity.items[key]!;
    const to = this.allocate(2 * capacity);
    const { pool } = this;
    this.orderAt.items[key] = to;
    this.capacity.items[key] = 2 * capacity;
    pool.copyWithin(to, from, from + capacity);
    for (let slot = from + capacity; slot < from + 3 * capacity; slot++) {
      if (pool[slot] !== 0) pool[this.slotOf(key, this.value.items[pool[slot]! - 1]!)] = pool[slot]!;
    }
  }

  private allocate(capacity: number): number {
    const start = this.poolLength;
    this.poolLength += 3 * capacity;
    while (this.poolLength > this.pool.length) this.pool = grown(this.pool);
    return start;
  }
}
