/** Makes a graph of some kinds of edge, out of a list of them all. */

import type { Graph } from "./graph.ts";
import { type GraphWorkspace, openWorkspace, SLICE } from "./kernels.ts";

export interface EdgeList {
  readonly vertexCount: number;
  readonly edgeCount: number;
  readonly from: Int32Array;
  readonly to: Int32Array;
  /** Sets of bits. */
  readonly kind: Uint8Array;
  /** A number that goes with the edge. */
  readonly cause: Int32Array;
}

export interface Selection {
  /** An edge is taken if its kind is within this. */
  readonly mask: number;
  /** Each vertex below this gets a twin, which leads to it. The twins are numbered after all vertices, in the same order. */
  readonly twins: number;
  /** The kinds of edge that leave a twin in place of its vertex. */
  readonly leavingTwin: number;
  /** The kinds of edge that enter the vertex itself. Any other enters its twin. */
  readonly skippingTwin: number;
}

/** The label of the edge from a twin to its vertex. Any other is labelled by its place in the list. */
export const WITHIN = -1;

/** The edges that leave a vertex keep their order. */
export function selectEdges(edges: EdgeList, selection: Selection): Graph {
  const { vertexCount, starts, targets, labels } = selectInWorkspace(edges, selection).graph;
  return { vertexCount, starts: starts.slice(), targets: targets.slice(), labels: labels.slice() };
}

/** It is good until the next workspace is opened. */
export function selectInWorkspace(edges: EdgeList, selection: Selection): { graph: Graph; workspace: GraphWorkspace } {
  const { vertexCount: firstTwin, edgeCount } = edges;
  const { mask, twins, leavingTwin, skippingTwin } = selection;
  const vertexCount = firstTwin + twins;
  const workspace = openWorkspace(vertexCount, edgeCount + twins);
  const slices = new Slices(workspace, edges);
  const { from, to, kind } = slices;
  const starts = workspace.ints(vertexCount + 2);
  starts.fill(0).fill(1, firstTwin + 2);
  const rules = [mask, twins, firstTwin, leavingTwin];
  slices.each(["from", "kind"], (_, count) => workspace.run("countEdges", [starts, from, kind], count, ...rules));
  workspace.run("accumulate", [starts], starts.length);
  const [targets, labels] = [workspace.ints(starts.at(-1)!), workspace.ints(starts.at(-1)!)];
  workspace.run("placeTwins", [starts, targets, labels], twins, firstTwin, WITHIN);
  const arrays = [starts, targets, labels, from, to, kind];
  slices.each(["from", "to", "kind"], (first, count) =>
    workspace.run("placeEdges", arrays, first, count, ...rules, skippingTwin),
  );
  return { graph: { vertexCount, starts, targets, labels }, workspace };
}

/** Passes a list of edges through the workspace, which is spared a copy of the whole. */
export class Slices {
  readonly from: Int32Array;
  readonly to: Int32Array;
  readonly kind: Uint8Array;
  readonly cause: Int32Array;
  private readonly edges: EdgeList;

  constructor(workspace: GraphWorkspace, edges: EdgeList) {
    this.edges = edges;
    this.from = workspace.ints(SLICE);
    this.to = workspace.ints(SLICE);
    this.kind = workspace.bytes(SLICE);
    this.cause = workspace.ints(SLICE);
  }

  each(columns: readonly ("from" | "to" | "kind" | "cause")[], visit: (first: number, count: number) => void): void {
    const { edges } = this;
    for (let first = 0; first < edges.edgeCount; first += SLICE) {
      const end = Math.min(edges.edgeCount, first + SLICE);
      for (const column of columns) this[column].set(edges[column].subarray(first, end));
      visit(first, end - first);
    }
  }
}
