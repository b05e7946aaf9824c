/** Strongly connected components, by Tarjan's algorithm (1972) with an explicit stack. */

import type { Graph } from "./graph.ts";

export interface Components {
  /** By vertex, its component. No edge leads to a component with a higher number. */
  readonly of: Int32Array;
  /** By vertex, its strongly connected component (SCC) if that has a cycle, or -1. They count from 0, by first vertex. */
  readonly sccOf: Int32Array;
  readonly sccCount: number;
}

/**
 * The graph must have no edge from a vertex to itself. The search starts at `lastRoot` and works down, so if vertices
 * up to there are in order of time, it stays shallow and the components come in nearly the reverse of that order.
 */
export function findComponents(graph: Graph, lastRoot: number): Components {
  const { vertexCount, starts, targets } = graph;
  const of = new Int32Array(vertexCount).fill(-1);
  /** The earliest visit that the vertex is known to reach; 0 before its own. */
  const low = new Int32Array(vertexCount);
  const unassigned = new Int32Array(vertexCount);
  /** For each vertex on the path: the vertex, its next slot, and the number of its visit. */
  const path = new Int32Array(3 * vertexCount);
  const sizes = new Int32Array(vertexCount);
  let visits = 0;
  let waiting = 0;
  let count = 0;

  for (let i = 0; i < vertexCount; i++) {
    let depth = 0;
    let entering = i <= lastRoot ? lastRoot - i : i;
    if (low[entering] !== 0) continue;
    do {
      if (entering >= 0) {
        low[entering] = ++visits;
        unassigned[waiting++] = entering;
        path[depth] = entering;
        path[depth + 1] = starts[entering]!;
        path[depth + 2] = visits;
        depth += 3;
        entering = -1;
      }
      const vertex = path[depth - 3]!;
      let slot = path[depth - 2]!;
      for (; slot < starts[vertex + 1]! && entering < 0; slot++) {
        const target = targets[slot]!;
        if (low[target] === 0) entering = target;
        else if (of[target]! < 0 && low[target]! < low[vertex]!) low[vertex] = low[target]!;
      }
      // The edge that is followed is looked at again on the way back, to take its target's `low`.
      path[depth - 2] = slot - 1;
      if (entering >= 0) continue;
      depth -= 3;
      if (low[vertex] !== path[depth + 2]) continue;
      do {
        of[unassigned[--waiting]!] = count;
        sizes[count]!++;
      } while (unassigned[waiting] !== vertex);
      count++;
    } while (depth > 0);
  }
  return { of, ...numberSccs(of, sizes) };
}

function numberSccs(of: Int32Array, sizes: Int32Array): Omit<Components, "of"> {
  const sccOf = new Int32Array(of.length).fill(-1);
  let sccCount = 0;
  for (let vertex = 0; vertex < of.length; vertex++) {
    const component = of[vertex]!;
    // A size gives way to the complement of the SCC's number.
    if (sizes[component]! > 1) sizes[component] = ~sccCount++;
    if (sizes[component]! < 0) sccOf[vertex] = ~sizes[component]!;
  }
  return { sccOf, sccCount };
}
