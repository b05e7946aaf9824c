/** Strongly connected components, by Tarjan's algorithm (1972) with an explicit stack. */

import type { Graph } from "./graph.ts";

export interface Components {
  /** By vertex, its component. No edge leads to a component with a higher number. */
  readonly of: Int32Array;
  /** By vertex, its strongly connected component (SCC) if that has a cycle, or -1. They count from 0, by first vertex. */
  readonly sccOf: Int32Array;
  readonly sccCount: number;
}

/** Later than any visit. */
const ASSIGNED = 2 ** 31 - 1;

/**
 * The graph must have no edge from a vertex to itself. The search starts at `lastRoot` and works down, so if vertices
 * up to there are in order of time, it stays shallow and the components come in nearly the reverse of that order.
 */
export function findComponents(graph: Graph, lastRoot: number): Components {
  const of = new Int32Array(graph.vertexCount);
  const sizes = new Int32Array(graph.vertexCount);
  assignComponents(graph, lastRoot, of, sizes);
  return { of, ...numberSccs(of, sizes) };
}

function assignComponents(
  { vertexCount, starts, targets }: Graph,
  lastRoot: number,
  of: Int32Array,
  sizes: Int32Array,
) {
  /** The earliest visit that the vertex is known to reach; 0 before its own, and `ASSIGNED` once it has a component. */
  const low = new Int32Array(vertexCount);
  const unassigned = new Int32Array(vertexCount);
  /** For each vertex on the path to the current one: the vertex, its next slot, and the number of its visit. */
  const path = new Int32Array(3 * vertexCount);
  let visits = 0;
  let waiting = 0;
  let count = 0;

  for (let i = 0; i < vertexCount; i++) {
    let vertex = i <= lastRoot ? lastRoot - i : i;
    if (low[vertex] !== 0) continue;
    for (let depth = 0, slot = 0, visit = 0; ; ) {
      if (low[vertex] === 0) {
        low[vertex] = visit = ++visits;
        unassigned[waiting++] = vertex;
        slot = starts[vertex]!;
      }
      const end = starts[vertex + 1]!;
      let least = low[vertex]!;
      for (; slot < end && low[targets[slot]!] !== 0; slot++) {
        // The minimum, with no branch for the processor to foresee.
        const lead = low[targets[slot]!]! - least;
        least += lead & (lead >> 31);
      }
      low[vertex] = least;
      if (slot < end) {
        // This edge is looked at again on the way back, to take its target's `low`.
        path[depth++] = vertex;
        path[depth++] = slot;
        path[depth++] = visit;
        vertex = targets[slot]!;
        continue;
      }
      if (least === visit) {
        const before = waiting;
        do {
          of[unassigned[--waiting]!] = count;
          low[unassigned[waiting]!] = ASSIGNED;
        } while (unassigned[waiting] !== vertex);
        sizes[count++] = before - waiting;
      }
      if (depth === 0) break;
      visit = path[--depth]!;
      slot = path[--depth]!;
      vertex = path[--depth]!;
    }
  }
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
