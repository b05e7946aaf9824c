/** Strongly connected components, by Tarjan's algorithm (1972) with an explicit stack. */

import type { Graph } from "./graph.ts";
import type { Groups } from "./groups.ts";

export interface Components {
  /** By vertex, a number for its component. No edge leads to a component with a higher number. */
  readonly of: Int32Array;
  /** By vertex, its strongly connected component (SCC) if that has a cycle, or -1. They count from 0, by first vertex. */
  readonly sccOf: Int32Array;
  readonly sccCount: number;
  /** The vertices of each, ascending. */
  readonly sccs: Groups;
}

/** Components are numbered from here on, which is later than any visit. */
const FIRST_COMPONENT = 2 ** 30;

/**
 * The graph must have no edge from a vertex to itself. The search starts at `lastRoot` and works down, so if vertices
 * up to there are in order of time, it stays shallow and the components come in nearly the reverse of that order.
 */
export function findComponents(graph: Graph, lastRoot: number): Components {
  const { vertexCount } = graph;
  const of = new Int32Array(vertexCount);
  const sccOf = new Int32Array(vertexCount);
  const sizes = new Int32Array(vertexCount >> 1);
  const sccCount = assignComponents(graph, lastRoot, of, sccOf, sizes);
  const sccs = { starts: new Int32Array(sccCount + 1), members: new Int32Array(vertexCount) };
  renumberSccs(sccOf, sizes, sccs);
  return { of, sccOf, sccCount, sccs };
}

/**
 * Returns how many SCCs have a cycle. It numbers those as they are found, and gives their `sizes`. Until a vertex has its
 * component, `low` has the earliest visit that it is known to reach, or 0 before its own.
 */
function assignComponents(
  { vertexCount, starts, targets }: Graph,
  lastRoot: number,
  low: Int32Array,
  sccOf: Int32Array,
  sizes: Int32Array,
): number {
  const unassigned = new Int32Array(vertexCount);
  /** For each vertex on the path to the current one: the vertex, its next slot, and the number of its visit. */
  const path = new Int32Array(3 * vertexCount);
  let visits = 0;
  let waiting = 0;
  let component = FIRST_COMPONENT;
  let sccCount = 0;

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
        const scc = unassigned[waiting - 1] === vertex ? -1 : sccCount;
        do {
          low[unassigned[--waiting]!] = component;
          sccOf[unassigned[waiting]!] = scc;
        } while (unassigned[waiting] !== vertex);
        component++;
        if (scc >= 0) sizes[sccCount++] = before - waiting;
      }
      if (depth === 0) break;
      visit = path[--depth]!;
      slot = path[--depth]!;
      vertex = path[--depth]!;
    }
  }
  return sccCount;
}

/** Numbers them by first vertex, and fills in their groups. A size gives way to the complement of the new number. */
function renumberSccs(sccOf: Int32Array, sizes: Int32Array, { starts, members }: Groups): void {
  for (let vertex = 0, count = 0, placed = 0; vertex < sccOf.length; vertex++) {
    const found = sccOf[vertex]!;
    if (found < 0) continue;
    if (sizes[found]! > 0) {
      // Filling the group moves this on to the start of the next.
      starts[count + 1] = placed;
      placed += sizes[found]!;
      sizes[found] = ~count++;
    }
    const scc = ~sizes[found]!;
    sccOf[vertex] = scc;
    members[starts[scc + 1]!++] = vertex;
  }
}
