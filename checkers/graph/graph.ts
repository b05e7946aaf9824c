/** A directed graph. The edges that leave `v` fill the slots from `starts[v]` up to `starts[v + 1]`. */
export interface Graph {
  readonly vertexCount: number;
  readonly starts: Int32Array;
  readonly targets: Int32Array;
  /** By slot, the number by which the graph's maker knows the edge. */
  readonly labels: Int32Array;
}

/**
 * The vertices in an order that all edges follow, or `undefined` if there is a cycle. Those in `preferred` keep that
 * order as far as the edges allow, and every other vertex comes as early as it can.
 */
export function topologicalOrder(graph: Graph, preferred: Int32Array = new Int32Array(0)): Int32Array | undefined {
  const { vertexCount, starts, targets } = graph;
  // A preferred vertex waits for its turn as it would for one more edge.
  const waitsFor = new Int32Array(vertexCount);
  for (let slot = 0; slot < starts[vertexCount]!; slot++) waitsFor[targets[slot]!]!++;
  for (let turn = 0; turn < preferred.length; turn++) waitsFor[preferred[turn]!]!++;
  const order = new Int32Array(vertexCount);
  let placed = 0;
  for (let vertex = 0; vertex < vertexCount; vertex++) if (waitsFor[vertex] === 0) order[placed++] = vertex;
  for (let followed = 0, turn = 0; followed < placed || turn < preferred.length; ) {
    if (followed === placed) {
      const vertex = preferred[turn++]!;
      if (--waitsFor[vertex]! === 0) order[placed++] = vertex;
      continue;
    }
    const vertex = order[followed++]!;
    for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++) {
      if (--waitsFor[targets[slot]!]! === 0) order[placed++] = targets[slot]!;
    }
  }
  return placed === vertexCount ? order : undefined;
}

/** For each vertex, its place in `order`. */
export function positionsIn(order: Int32Array): Int32Array {
  const positions = new Int32Array(order.length);
  for (let position = 0; position < order.length; position++) positions[order[position]!] = position;
  return positions;
}
