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

/** A copy in order of a whole number, which items that tie keep. Sorting bare numbers needs no calls back. */
export function sortedBy<Item>(items: readonly Item[], rankOf: (item: Item) => number): Item[] {
  const { length } = items;
  const keys = new Float64Array(length);
  for (let at = 0; at < length; at++) {
    keys[at] = rankOf(items[at]!) * length + at;
    if (!(keys[at]! >= 0 && keys[at]! <= Number.MAX_SAFE_INTEGER))
      return items.toSorted((a, b) => rankOf(a) - rankOf(b));
  }
  keys.sort();
  return items.map((_, at) => items[keys[at]! % length]!);
}
