/** Shortest paths, by breadth-first search. One finder serves many searches, each at the cost of what it visits. */

import type { Graph } from "./graph.ts";

export class PathFinder {
  /** Edges looked at, in all searches so far. */
  steps = 0;
  private readonly graph: Graph;
  private readonly seenIn: Int32Array;
  private readonly parent: Int32Array;
  private readonly parentSlot: Int32Array;
  private readonly queue: Int32Array;
  private search: number;

  /** It may take over the memory of `spent`, which must not be used again. */
  constructor(graph: Graph, spent?: PathFinder) {
    const { vertexCount } = graph;
    const roomy = spent && spent.queue.length >= vertexCount ? spent : undefined;
    this.graph = graph;
    this.search = roomy?.search ?? 0;
    this.seenIn = roomy?.seenIn ?? new Int32Array(vertexCount);
    this.parent = roomy?.parent ?? new Int32Array(vertexCount);
    this.parentSlot = roomy?.parentSlot ?? new Int32Array(vertexCount);
    this.queue = roomy?.queue ?? new Int32Array(vertexCount);
  }

  /** The labels along a shortest path to a goal, of at most `maxEdges` edges that `allows` lets through. */
  find(
    from: number,
    isGoal: (vertex: number) => boolean,
    allows: (label: number, target: number) => boolean = () => true,
    maxEdges = Infinity,
  ): number[] | undefined {
    const { seenIn, parent, parentSlot, queue } = this;
    const { starts, targets, labels } = this.graph;
    if (isGoal(from)) return [];
    const search = ++this.search;
    seenIn[from] = search;
    queue[0] = from;
    for (let head = 0, tail = 1, edges = 1; head < tail && edges <= maxEdges; edges++) {
      for (const levelEnd = tail; head < levelEnd; head++) {
        const vertex = queue[head]!;
        this.steps += starts[vertex + 1]! - starts[vertex]!;
        for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++) {
          const target = targets[slot]!;
          if (seenIn[target] === search || !allows(labels[slot]!, target)) continue;
          seenIn[target] = search;
          parent[target] = vertex;
          parentSlot[target] = slot;
          if (isGoal(target)) return this.labelsBetween(from, target);
          queue[tail++] = target;
        }
      }
    }
    return undefined;
  }

  private labelsBetween(from: number, to: number): number[] {
    const path: number[] = [];
    for (let at = to; at !== from; at = this.parent[at]!) path.push(this.graph.labels[this.parentSlot[at]!]!);
    return path.reverse();
  }
}
