/** A list of 32-bit integers that grows. Hot loops read `items` directly, up to `length`. */
export class IntList {
  items: Int32Array;
  length = 0;

  /** Room that is never written costs no memory, so guess `capacity` high. */
  constructor(capacity = 64) {
    this.items = new Int32Array(Math.max(capacity, 1));
  }

  push(item: number): void {
    if (this.length === this.items.length) this.items = grown(this.items);
    this.items[this.length++] = item;
  }

  /** A view, good until the next push. */
  view(): Int32Array {
    return this.items.subarray(0, this.length);
  }
}

export function grown(items: Int32Array): Int32Array {
  const larger = new Int32Array(2 * items.length);
  larger.set(items);
  return larger;
}
