/** Cuts a list of edges down to those within some groups of vertices, such as those on cycles. */

import type { GraphWorkspace } from "./kernels.ts";
import { type EdgeList, type Selection, Slices } from "./select.ts";

/** `vertices` are the kept ones, ascending. Edges name them by their places there. */
export interface Part {
  readonly vertices: Int32Array;
  /** Gives the kept edges in their order, some at a time. Each list is overwritten by the next. */
  eachSlice(take: (edges: EdgeList) => void): void;
}

/**
 * `groupOf` is in the workspace, and has a group or -1 for each vertex of the selected graph. A vertex is kept if it or
 * its twin has a group, and a selected edge if both its ends have the same.
 */
export function partWithin(
  workspace: GraphWorkspace,
  groupOf: Int32Array,
  edges: EdgeList,
  selection: Selection,
): Part {
  const { vertexCount: firstTwin } = edges;
  const { mask, twins, leavingTwin, skippingTwin } = selection;
  const [renumbered, kept] = [workspace.ints(firstTwin), workspace.ints(firstTwin)];
  const vertexCount = workspace.run("keepVertices", [groupOf, renumbered, kept], twins, firstTwin);
  const slices = new Slices(workspace, edges);
  const { from, to, kind, cause } = slices;
  const arrays = [groupOf, renumbered, from, to, kind, cause];
  const rules = [mask, twins, firstTwin, leavingTwin, skippingTwin];
  return {
    vertices: kept.subarray(0, vertexCount),
    eachSlice: (take) =>
      slices.each(["from", "to", "kind", "cause"], (_, count) => {
        take({ vertexCount, edgeCount: workspace.run("keepEdges", arrays, count, ...rules), from, to, kind, cause });
      }),
  };
}
