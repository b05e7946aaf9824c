/**
 * Tells whether the dependencies have any cycle at all. Most histories have none, so this builds as little as it can.
 *
 * Real time needs no edges here. It is an interval order, so a shortest cycle has at most one step of it: there is one
 * exactly if dependencies lead from some transaction to another that was acknowledged before the first began.
 */

import { OK } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import { type DependencyGraph, REALTIME } from "./dependency-graph.ts";
import type { Transactions } from "./transactions.ts";

/** Kahn's algorithm, on the edges whose kinds are within `mask`. */
export function isAcyclic({ history, operations }: Transactions, graph: DependencyGraph, mask: number): boolean {
  const { vertexCount, txnCount, to } = graph;
  const { outcome, completion } = operations;
  const { lastEdge, earlierEdge, waitsFor } = linkEdges(graph, mask & ~REALTIME);
  /** By vertex, the latest event at which anything that leads to it began. */
  const notBefore = new Int32Array(vertexCount);
  const ready = new Int32Array(vertexCount);
  let placed = 0;
  // Taking transactions in turn keeps the work in one stretch of the history at a time, and so in the cache.
  for (let turn = 0; turn < vertexCount; turn++) {
    let readyCount = 0;
    if (waitsFor[turn] === 0) ready[readyCount++] = turn;
    for (; readyCount > 0; placed++) {
      const vertex = ready[--readyCount]!;
      let time = notBefore[vertex]!;
      waitsFor[vertex] = -1;
      if (mask & REALTIME && vertex < txnCount) {
        if (outcome[vertex] === OK && completion[vertex]! < time) return false;
        time = Math.max(time, startOf(history, operations, vertex));
      }
      for (let edge = lastEdge[vertex]!; edge >= 0; edge = earlierEdge[edge]!) {
        const target = to[edge]!;
        notBefore[target] = Math.max(notBefore[target]!, time);
        if (--waitsFor[target]! === 0 && (target < turn || target >= txnCount)) ready[readyCount++] = target;
      }
    }
  }
  return placed === vertexCount;
}

/** The edges that leave each vertex, as a linked list, and the number that enter it. */
function linkEdges({ vertexCount, edgeCount, from, to, kind }: DependencyGraph, mask: number) {
  const lastEdge = new Int32Array(vertexCount).fill(-1);
  const earlierEdge = new Int32Array(edgeCount);
  const waitsFor = new Int32Array(vertexCount);
  for (let edge = 0; edge < edgeCount; edge++) {
    if (kind[edge]! & ~mask) continue;
    earlierEdge[edge] = lastEdge[from[edge]!]!;
    lastEdge[from[edge]!] = edge;
    waitsFor[to[edge]!]!++;
  }
  return { lastEdge, earlierEdge, waitsFor };
}
