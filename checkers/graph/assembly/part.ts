/** Keeps the vertices that are in a group, and the edges within one, for ../part.ts. */

import { headOf, tailOf } from "./select";

type Ints = StaticArray<i32>;
type Bytes = StaticArray<u8>;

/** Gives each vertex the number of kept ones before it, lists the kept, and returns how many they are. */
export function keepVertices(groupOf: Ints, renumbered: Ints, kept: Ints, twins: i32, firstTwin: i32): i32 {
  let count = 0;
  for (let vertex = 0; vertex < firstTwin; vertex++) {
    renumbered[vertex] = count;
    kept[count] = vertex;
    count += i32((groupOf[vertex] & groupOf[vertex + i32(vertex < twins) * firstTwin]) >= 0);
  }
  return count;
}

/** Moves the kept edges to the front, with their ends renumbered, and returns how many they are. */
export function keepEdges(
  groupOf: Ints,
  renumbered: Ints,
  from: Ints,
  to: Ints,
  kind: Bytes,
  cause: Ints,
  count: i32,
  mask: i32,
  twins: i32,
  firstTwin: i32,
  leavingTwin: i32,
  skippingTwin: i32,
): i32 {
  let kept = 0;
  for (let edge = 0; edge < count; edge++) {
    const group = groupOf[tailOf(from[edge], kind[edge], twins, firstTwin, leavingTwin)];
    const isWithin = group === groupOf[headOf(to[edge], kind[edge], twins, firstTwin, skippingTwin)];
    if ((i32(group >= 0) & i32(isWithin) & i32((kind[edge] & ~mask) === 0)) === 0) continue;
    from[kept] = renumbered[from[edge]];
    to[kept] = renumbered[to[edge]];
    kind[kept] = kind[edge];
    cause[kept++] = cause[edge];
  }
  return kept;
}
