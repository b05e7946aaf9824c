/** Puts lists in order, and searches them. */

/** How many of the first items pass a test that, once failed, stays failed. */
export function countWhile<Item>(items: ArrayLike<Item>, passes: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A copy in order of a whole number below 2^32, which items that tie keep. Sorting bare numbers needs no calls back. */
export function sortedBy<Item>(items: readonly Item[], rankOf: (item: Item) => number): Item[] {
  /** For each item, its place and its rank: the low and the high half of one number. */
  const halves = new Uint32Array(2 * items.length);
  items.forEach((item, at) => {
    halves[2 * at] = at;
    halves[2 * at + 1] = rankOf(item);
  });
  new BigUint64Array(halves.buffer).sort();
  return items.map((_, at) => items[halves[2 * at]!]!);
}
