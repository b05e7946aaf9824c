/** Strongly connected components. */

import type { Graph } from "./graph.ts";
import type { Groups } from "./groups.ts";
import { type GraphWorkspace, openWorkspace, SLICE } from "./kernels.ts";

export interface Components {
  /** By vertex, a number for its component. No edge leads to a component with a higher number. */
  readonly of: Int32Array;
  /** By vertex, its strongly connected component (SCC) if that has a cycle, or -1. They count from 0, by first vertex. */
  readonly sccOf: Int32Array;
  readonly sccCount: number;
  /** The vertices of each, ascending. */
  readonly sccs: Groups;
}

/**
 * The graph must have no edge from a vertex to itself. The search starts at `lastRoot` and works down, so if vertices
 * up to there are in order of time, it stays shallow and the components come in nearly the reverse of that order.
 */
export function findComponents(graph: Graph, lastRoot: number): Components {
  const workspace = openWorkspace(graph.vertexCount, graph.targets.length);
  const starts = workspace.copyOf(graph.starts.subarray(0, graph.vertexCount + 1));
  const targets = workspace.copyOf(graph.targets);
  const { of, sccOf, sccCount, sccs } = componentsInWorkspace(workspace, { ...graph, starts, targets }, lastRoot);
  const groups = { starts: sccs.starts.slice(), members: sccs.members.slice() };
  return { of: of.slice(), sccOf: sccOf.slice(), sccCount, sccs: groups };
}

/** The same for a graph that is in the workspace. They are good until the next is opened. */
export function componentsInWorkspace(workspace: GraphWorkspace, graph: Graph, lastRoot: number): Components {
  const { vertexCount, starts, targets } = graph;
  const [of, sccOf] = [workspace.ints(vertexCount).fill(0), workspace.ints(vertexCount)];
  const sizes = workspace.ints(vertexCount >> 1);
  const [unassigned, path] = [workspace.ints(vertexCount), workspace.ints(3 * vertexCount)];
  const arrays = [starts, targets, of, sccOf, sizes, unassigned, path];
  let sccCount = 0;
  workspace.run("beginComponents", []);
  for (let first = 0; first < vertexCount; first += SLICE)
    sccCount = workspace.run("assignComponents", arrays, lastRoot, first, Math.min(vertexCount, first + SLICE));
  const groupStarts = workspace.ints(sccCount + 1).fill(0);
  // The stack is empty by now, and has room for them.
  const members = unassigned;
  workspace.run("renumberSccs", [sccOf, sizes, groupStarts, members], vertexCount);
  return { of, sccOf, sccCount, sccs: { starts: groupStarts, members: members.subarray(0, groupStarts[sccCount]) } };
}
