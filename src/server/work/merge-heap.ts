/** The batches that have events left to merge, as a binary heap. Equal places go by stream, and then by batch. */

import type { Placed } from "./merge-stream.ts";

export class Pending {
  private readonly heap: Placed[] = [];

  /** The batch whose event in hand comes first. */
  get first(): Placed | undefined {
    return this.heap[0];
  }

  add(batch: Placed): void {
    this.lift(batch, this.heap.length);
  }

  /** Passes the first event. */
  step(): void {
    const { heap } = this;
    const batch = heap[0]!.step() ? heap[0]! : heap.pop()!;
    if (heap.length === 0) return;
    // It mostly belongs near the bottom, so going all the way down and then back up takes half the comparisons.
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1]!, heap[child]!)) child++;
      heap[at] = heap[child]!;
      at = child;
    }
    this.lift(batch, at);
  }

  private lift(batch: Placed, from: number): void {
    const { heap } = this;
    let at = from;
    for (; at > 0 && precedes(batch, heap[(at - 1) >> 1]!); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1]!;
    heap[at] = batch;
  }
}

function precedes(a: Placed, b: Placed): boolean {
  const order = a.place.compare(b.place);
  if (order !== 0) return order < 0;
  return a.stream === b.stream ? a.serial < b.serial : a.stream.name < b.stream.name;
}
