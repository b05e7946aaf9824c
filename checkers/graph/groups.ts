/** Numbers sorted into groups: those of group `g` fill `members` from `starts[g]` up to `starts[g + 1]`. */
export interface Groups {
  readonly starts: Int32Array;
  readonly members: Int32Array;
}

/** Groups the positions of `groupOf` by what they hold, in rising order. A negative entry is in no group. */
export function groupBy(groupOf: Int32Array, groupCount: number): Groups {
  // Shifted by one, so that filling the groups leaves the starts in place.
  const starts = new Int32Array(groupCount + 2);
  for (let item = 0; item < groupOf.length; item++) if (groupOf[item]! >= 0) starts[groupOf[item]! + 2]!++;
  accumulate(starts);
  const members = new Int32Array(starts[groupCount + 1]!);
  for (let item = 0; item < groupOf.length; item++)
    if (groupOf[item]! >= 0) members[starts[groupOf[item]! + 1]!++] = item;
  return { starts, members };
}

/** The `starts` that `groupBy` would give. */
export function startsOf(groupOf: Int32Array, groupCount: number): Int32Array {
  const starts = new Int32Array(groupCount + 1);
  for (let item = 0; item < groupOf.length; item++) if (groupOf[item]! >= 0) starts[groupOf[item]! + 1]!++;
  accumulate(starts);
  return starts;
}

/** Replaces each count by the sum up to it. */
export function accumulate(counts: Int32Array): void {
  for (let at = 1; at < counts.length; at++) counts[at]! += counts[at - 1]!;
}

export function membersOf({ starts, members }: Groups, group: number): Int32Array {
  return members.subarray(starts[group], starts[group + 1]);
}

export function addTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}
