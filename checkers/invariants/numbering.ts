/** Numbers the distinct values that it is shown: 0, 1, 2 and so on. A `Map` would stop at 2^24 of them. */

export class Numbering {
  count = 0;
  /** Open addressing. Each slot is an identity and its number plus one, so that 0 marks a free slot. */
  private slots = new Int32Array(2 * 8);

  /** The number of a value, given as `Values.identity` gives it. A new one gets the next number. */
  add(identity: number): number {
    const slot = this.slotOf(identity);
    if (this.slots[slot + 1] !== 0) return this.slots[slot + 1]! - 1;
    this.slots[slot] = identity;
    this.slots[slot + 1] = ++this.count;
    if (4 * this.count > this.slots.length) this.grow();
    return this.count - 1;
  }

  /** -1 for a value that was never added. */
  find(identity: number): number {
    return this.slots[this.slotOf(identity) + 1]! - 1;
  }

  private slotOf(identity: number): number {
    const { slots } = this;
    const hash = Math.imul(identity ^ (identity >>> 16), 0x45d9f3b);
    let slot = ((hash ^ (hash >>> 15)) << 1) & (slots.length - 1);
    while (slots[slot + 1] !== 0 && slots[slot] !== identity) slot = (slot + 2) & (slots.length - 1);
    return slot;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(2 * old.length);
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      const slot = this.slotOf(old[from]!);
      this.slots[slot] = old[from]!;
      this.slots[slot + 1] = old[from + 1]!;
    }
  }
}
