/** Gives each of a set of integers, up to 53 bits long, a number from 0. It takes about 20 bytes for each. */
export class Numbering {
  size = 0;
  /** By number, the integer. */
  items = new Float64Array(8);
  /** Open addressing. Each slot is a number plus one, so that zeros are free slots. */
  private slots = new Int32Array(16);

  /** The integer's number, or -1. */
  find(item: number): number {
    return this.slots[this.slotOf(item)]! - 1;
  }

  /** The integer's number. A new one gets the size that the set had. */
  add(item: number): number {
    const slot = this.slotOf(item);
    if (this.slots[slot] !== 0) return this.slots[slot]! - 1;
    this.items[this.size] = item;
    this.slots[slot] = ++this.size;
    if (this.size === this.items.length) this.grow();
    return this.size - 1;
  }

  private slotOf(item: number): number {
    const { slots, items } = this;
    const mask = slots.length - 1;
    // The upper half is stirred first, or all integers whose halves are alike would want one slot.
    let slot = Math.imul(item ^ Math.imul(item / 2 ** 32, 0x85ebca6b), 0x9e3779b1) >>> Math.clz32(mask);
    while (slots[slot] !== 0 && items[slots[slot]! - 1] !== item) slot = (slot + 1) & mask;
    return slot;
  }

  private grow(): void {
    const old = this.items;
    this.items = new Float64Array(2 * old.length);
    this.items.set(old);
    this.slots = new Int32Array(4 * old.length);
    for (let number = 0; number < this.size; number++) this.slots[this.slotOf(old[number]!)] = number + 1;
  }
}
