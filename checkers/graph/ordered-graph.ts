/**
 * An acyclic graph that gains and loses edges while it keeps a topological order, after Marchetti-Spaccamela, Nanni
 * and Rohnert (1996). A new edge that points backwards moves its target, and what that reaches, to just after its
 * source. Both the search and the move stay between the edge's two ends, so local changes are cheap in a large graph.
 */

import { type Graph, positionsIn } from "./graph.ts";
import { IntList } from "./int-list.ts";

export interface Path {
  readonly vertices: number[];
  /** The labels of the added edges on it. */
  readonly labels: number[];
}

/** An added edge is four numbers: its source, its target, its label, and the source's previous added edge. */
const EDGE_WIDTH = 4;

export class OrderedGraph {
  readonly order: Int32Array;
  readonly position: Int32Array;
  /** Edges looked at and vertices moved, so far. */
  steps = 0;
  private readonly fixed: Graph;
  private readonly isCertain: (label: number) => boolean;
  private readonly added = new IntList();
  private readonly lastAdded: Int32Array;
  private readonly seenIn: Int32Array;
  private readonly parent: Int32Array;
  private readonly parentEdge: Int32Array;
  private readonly queue: Int32Array;
  private readonly putOff = new IntList();
  private search = 0;

  /** Searches avoid added edges whose label is not `isCertain` where they can, so that paths assume little. */
  constructor(fixed: Graph, order: Int32Array, isCertain: (label: number) => boolean) {
    this.fixed = fixed;
    this.order = order;
    this.position = positionsIn(order);
    this.isCertain = isCertain;
    this.lastAdded = new Int32Array(order.length).fill(-1);
    this.seenIn = new Int32Array(order.length);
    this.parent = new Int32Array(order.length);
    this.parentEdge = new Int32Array(order.length);
    this.queue = new Int32Array(order.length);
  }

  get addedCount(): number {
    return this.added.length / EDGE_WIDTH;
  }

  pathBetween(from: number, to: number): Path | undefined {
    const { position, seenIn, parent, parentEdge, queue, lastAdded, putOff } = this;
    const { starts, targets } = this.fixed;
    const added = this.added.items;
    const limit = position[to]!;
    if (position[from]! > limit) return undefined;
    const search = ++this.search;
    seenIn[from] = search;
    queue[0] = from;
    putOff.length = 0;
    let steps = 0;
    for (let head = 0, tail = 1, taken = 0; seenIn[to] !== search && (head < tail || taken < putOff.length); steps++) {
      if (head === tail) {
        tail = this.follow(putOff.items[taken++]!, tail);
        continue;
      }
      const vertex = queue[head++]!;
      for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++, steps++) {
        const target = targets[slot]!;
        if (position[target]! > limit || seenIn[target] === search) continue;
        seenIn[target] = search;
        parent[target] = vertex;
        parentEdge[target] = -1;
        queue[tail++] = target;
      }
      for (let edge = lastAdded[vertex]!; edge >= 0; edge = added[edge + 3]!, steps++) {
        if (position[added[edge + 1]!]! > limit) continue;
        if (this.isCertain(added[edge + 2]!)) tail = this.follow(edge, tail);
        else putOff.push(edge);
      }
    }
    this.steps += steps;
    return seenIn[to] === search ? this.tracePath(from, to) : undefined;
  }

  /** The last search must have been `pathBetween(to, from)`, and must have found nothing. */
  addEdge(from: number, to: number, label: number): void {
    const { added, order, position, seenIn, search, queue } = this;
    added.push(from);
    added.push(to);
    added.push(label);
    added.push(this.lastAdded[from]!);
    this.lastAdded[from] = added.length - EDGE_WIDTH;

    const first = position[to]!;
    const last = position[from]!;
    let moved = 0;
    let free = first;
    for (let at = first; at <= last; at++) {
      const vertex = order[at]!;
      if (seenIn[vertex] === search) queue[moved++] = vertex;
      else {
        order[free] = vertex;
        position[vertex] = free++;
      }
    }
    for (let i = 0; i < moved; i++) {
      order[free] = queue[i]!;
      position[queue[i]!] = free++;
    }
    this.steps += free - first;
  }

  /** Keeps the first `count` added edges. The order stays as it is. */
  keepEdges(count: number): void {
    const { added } = this;
    while (added.length > count * EDGE_WIDTH) {
      added.length -= EDGE_WIDTH;
      this.lastAdded[added.items[added.length]!] = added.items[added.length + 3]!;
    }
  }

  private follow(edge: number, tail: number): number {
    const target = this.added.items[edge + 1]!;
    if (this.seenIn[target] === this.search) return tail;
    this.seenIn[target] = this.search;
    this.parent[target] = this.added.items[edge]!;
    this.parentEdge[target] = edge;
    this.queue[tail] = target;
    return tail + 1;
  }

  private tracePath(from: number, to: number): Path {
    const vertices = [from];
    const labels: number[] = [];
    for (let at = to; at !== from; at = this.parent[at]!) {
      vertices.push(at);
      if (this.parentEdge[at]! >= 0) labels.push(this.added.items[this.parentEdge[at]! + 2]!);
    }
    return { vertices, labels };
  }
}
