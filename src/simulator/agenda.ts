/** What is due when, as a binary heap. Items that are due together come out in an order that the seed fixes. */

export class Agenda<Item> {
  /** The time of the item last taken. */
  now = 0;
  private readonly times: number[] = [];
  private readonly items: Item[] = [];

  add(wait: number, item: Item): void {
    const { times, items } = this;
    const time = this.now + wait;
    let at = times.length;
    while (at > 0 && times[(at - 1) >> 1]! > time) {
      const parent = (at - 1) >> 1;
      times[at] = times[parent]!;
      items[at] = items[parent]!;
      at = parent;
    }
    times[at] = time;
    items[at] = item;
  }

  /** Moves the clock on to the earliest item, of which there must be one. */
  take(): Item {
    const { times, items } = this;
    const first = items[0]!;
    this.now = times[0]!;
    const time = times.pop()!;
    const item = items.pop()!;
    if (times.length === 0) return first;
    let at = 0;
    for (let child = 1; child < times.length; child = 2 * at + 1) {
      if (child + 1 < times.length && times[child + 1]! < times[child]!) child++;
      if (times[child]! >= time) break;
      times[at] = times[child]!;
      items[at] = items[child]!;
      at = child;
    }
    times[at] = time;
    items[at] = item;
    return first;
  }
}
