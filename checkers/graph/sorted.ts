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

/** The places of whole numbers below 2^32, in order of those, and then of place. Sorting bare numbers needs no calls back. */
export function placesInOrder(ranks: ArrayLike<number>): Int32Array {
  /** For each, its place and its rank: the low and the high half of one number. */
  const halves = new Int32Array(2 * ranks.length);
  for (let at = 0; at < ranks.length; at++) {
    halves[2 * at] = at;
    halves[2 * at + 1] = ranks[at]!;
  }
  new BigUint64Array(halves.buffer).sort();
  for (let at = 0; at < ranks.length; at++) halves[at] = halves[2 * at]!;
  return halves.subarray(0, ranks.length);
}

/** A copy in order of such a number, which items that tie keep. */
export function sortedBy<Item>(items: readonly Item[], rankOf: (item: Item) => number): Item[] {
  const places = placesInOrder(items.map(rankOf));
  return items.map((_, at) => items[places[at]!]!);
}
