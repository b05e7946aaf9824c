/** A hash table from 32-bit integers to integers from 0. It is quicker than a `Map`, and has no limit on its size. */
export class IntMap {
  size = 0;
  /** Open addressing. Each slot is a key and its value plus one, so that zeros are free slots. */
  private slots = new Int32Array(16);
  private shift = 29;

  /** The key's value, or -1. */
  get(key: number): number {
    return this.slots[this.slotOf(key) + 1]! - 1;
  }

  /** Sets the key's value unless it has one, and returns the one that it has now. */
  claim(key: number, value: number): number {
    const slot = this.slotOf(key);
    if (this.slots[slot + 1] !== 0) return this.slots[slot + 1]! - 1;
    this.slots[slot] = key;
    this.slots[slot + 1] = value + 1;
    if (++this.size > 1 << (31 - this.shift)) this.grow();
    return value;
  }

  /** Empties the table, in time that depends on `expected`, the entries to come, and not on its past size. */
  clear(expected: number): void {
    this.size = 0;
    this.shift = Math.clz32(expected | 3) - 1;
    const length = 2 << (32 - this.shift);
    if (length > this.slots.length) this.slots = new Int32Array(length);
    else this.slots.fill(0, 0, length);
  }

  private slotOf(key: number): number {
    const { slots, shift } = this;
    const mask = (2 << (32 - shift)) - 1;
    let slot = (Math.imul(key ^ (key >>> 16), 0x9e3779b1) >>> shift) << 1;
    while (slots[slot + 1] !== 0 && slots[slot] !== key) slot = (slot + 2) & mask;
    return slot;
  }

  private grow(): void {
    const old = this.slots.slice(0, 2 << (32 - this.shift));
    this.clear(2 * this.size);
    for (let slot = 0; slot < old.length; slot += 2)
      if (old[slot + 1] !== 0) this.claim(old[slot]!, old[slot + 1]! - 1);
  }
}
