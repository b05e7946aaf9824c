/** Sorts edges by the vertex that they leave, for ../select.ts. Until all are placed, `starts` is shifted by one. */

type Ints = StaticArray<i32>;
type Bytes = StaticArray<u8>;

/** The vertex or twin that an edge leaves. Kinds alternate at random, so this has no branch. */
export function tailOf(from: i32, kind: i32, twins: i32, firstTwin: i32, leavingTwin: i32): i32 {
  return from + (i32((kind & leavingTwin) !== 0) & i32(from < twins)) * firstTwin;
}

/** The vertex or twin that an edge enters. */
export function headOf(to: i32, kind: i32, twins: i32, firstTwin: i32, skippingTwin: i32): i32 {
  return to + (i32((kind & skippingTwin) === 0) & i32(to < twins)) * firstTwin;
}

export function countEdges(
  starts: Ints,
  from: Ints,
  kind: Bytes,
  count: i32,
  mask: i32,
  twins: i32,
  firstTwin: i32,
  leavingTwin: i32,
): void {
  for (let edge = 0; edge < count; edge++) {
    starts[tailOf(from[edge], kind[edge], twins, firstTwin, leavingTwin) + 2] += i32((kind[edge] & ~mask) === 0);
  }
}

export function accumulate(counts: Ints, length: i32): void {
  for (let at = 0, sum = 0; at < length; at++) {
    sum += counts[at];
    counts[at] = sum;
  }
}

export function placeTwins(starts: Ints, targets: Ints, labels: Ints, twins: i32, firstTwin: i32, label: i32): void {
  for (let vertex = 0; vertex < twins; vertex++) {
    const slot = starts[firstTwin + vertex + 1]++;
    targets[slot] = vertex;
    labels[slot] = label;
  }
}

export function placeEdges(
  starts: Ints,
  targets: Ints,
  labels: Ints,
  from: Ints,
  to: Ints,
  kind: Bytes,
  firstLabel: i32,
  count: i32,
  mask: i32,
  twins: i32,
  firstTwin: i32,
  leavingTwin: i32,
  skippingTwin: i32,
): void {
  for (let edge = 0; edge < count; edge++) {
    if (kind[edge] & ~mask) continue;
    const next = tailOf(from[edge], kind[edge], twins, firstTwin, leavingTwin) + 1;
    const slot = starts[next]++;
    targets[slot] = headOf(to[edge], kind[edge], twins, firstTwin, skippingTwin);
    labels[slot] = firstLabel + edge;
  }
}
