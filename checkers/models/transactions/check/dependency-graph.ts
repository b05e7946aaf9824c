/**
 * The edges between transactions, with the reason for each.
 *
 * Vertices below `txnCount` are transactions. The others are junctions, which let many transactions precede many others
 * with few edges. A path through junctions is one dependency, and all its edges are of one kind.
 */

import type { Graph } from "../../../graph/graph.ts";
import { grown } from "../../../graph/int-list.ts";
import type { GraphWorkspace } from "../../../graph/kernels.ts";
import { partWithin } from "../../../graph/part.ts";
import { type EdgeList, type Selection, selectEdges, WITHIN } from "../../../graph/select.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { DATA_ORDER, type Order, SESSION_ORDER } from "../spec/anomaly-types.ts";
import type { Scan } from "./transactions.ts";

/** Kinds of edge, as bits. An edge's cause is a step: the later write for ww, the read for wr and rw. */
export const WW = 1;
export const WR = 2;
export const RW = 4;
export const PROCESS = 8;
export const REALTIME = 16;
/** Added to a kind to set its edges aside: a graph has them only if its mask has this bit too. */
export const FOR_SCHEDULE = 32;
export const FOR_VISIBILITY = 64;
/** Added to a kind where the edge follows from a write order that was inferred or supposed, rather than observed. */
export const INFERRED = 128;

export function orderMask(order: Order): number {
  return order === DATA_ORDER ? 0 : order === SESSION_ORDER ? PROCESS : REALTIME;
}

/** One transaction must precede another. */
export interface Dependency {
  readonly from: number;
  readonly to: number;
  readonly kind: number;
  /** The causes of its first and its last edge, which differ only if it passes a junction. */
  readonly cause: number;
  readonly lastCause: number;
  /** For a write order that visibility forces: the read that had seen `from` by this path, yet returned `to`'s write. */
  readonly because?: { readonly read: number; readonly path: readonly Dependency[] };
  /** For a wr or rw of a scan that did not return the key. The cause is then the write that it saw, or missed. */
  readonly scan?: Scan;
}

const USUAL_EDGES_PER_VERTEX = 4;

export class DependencyGraph implements EdgeList {
  readonly txnCount: number;
  vertexCount: number;
  /** Lowering it takes back the latest edges. */
  edgeCount = 0;
  from: Int32Array;
  to: Int32Array;
  cause: Int32Array;
  kind: Uint8Array;
  /** In a part of a graph, the transaction that each vertex below `txnCount` stands for. */
  private readonly txnOfVertex: Int32Array | undefined;

  constructor(txnCount: number, edgeCapacity: number, txnOfVertex?: Int32Array) {
    this.txnCount = txnCount;
    this.vertexCount = txnCount;
    this.txnOfVertex = txnOfVertex;
    this.from = new Int32Array(edgeCapacity + 1);
    this.to = new Int32Array(edgeCapacity + 1);
    this.cause = new Int32Array(edgeCapacity + 1);
    this.kind = new Uint8Array(edgeCapacity + 1);
  }

  addJunction(): number {
    return this.vertexCount++;
  }

  /** A transaction does not depend on itself, so such an edge is dropped. */
  add(from: number, to: number, kind: number, cause = -1): void {
    if (from === to) return;
    if (this.edgeCount === this.from.length) this.grow();
    const edge = this.edgeCount++;
    this.from[edge] = from;
    this.to[edge] = to;
    this.kind[edge] = kind;
    this.cause[edge] = cause;
  }

  /** In a split graph, a transaction's own vertex is its commit, and this is its begin. A junction has only one. */
  beginOf(vertex: number): number {
    return vertex < this.txnCount ? this.vertexCount + vertex : vertex;
  }

  /** The vertex here that a vertex of a split graph belongs to. */
  unsplit(vertex: number): number {
    return vertex < this.vertexCount ? vertex : vertex - this.vertexCount;
  }

  txnOf(vertex: number): number {
    return this.txnOfVertex ? this.txnOfVertex[vertex]! : vertex;
  }

  /**
   * The edges whose kinds are within `mask`, labelled by their numbers here.
   *
   * If `split`, each transaction is a begin and a commit. An rw edge runs from a begin to a commit, and every other from
   * a commit to a begin. The cycles of that graph are those with no two rw edges in a row, which are the ones that
   * snapshot isolation forbids (Cerone and Gotsman, PODC 2016). Where writers of a key may overlap, ww edges are
   * among those that lead `toCommit` too.
   */
  select(mask: number, split = false, toCommit = RW): Graph {
    return selectEdges(this, this.selection(mask, split, toCommit));
  }

  selection(mask: number, split: boolean, toCommit = RW): Selection {
    return { mask, twins: split ? this.txnCount : 0, leavingTwin: RW, skippingTwin: toCommit };
  }

  /** The part that `partWithin` keeps. */
  part(workspace: GraphWorkspace, groupOf: Int32Array, selection: Selection): DependencyGraph {
    const { vertices, eachSlice } = partWithin(workspace, groupOf, this, selection);
    const txns = vertices.slice(
      0,
      countWhile(vertices, (vertex) => vertex < this.txnCount),
    );
    const capacity = USUAL_EDGES_PER_VERTEX * vertices.length;
    const part = new DependencyGraph(
      txns.length,
      capacity,
      this.txnOfVertex ? txns.map((txn) => this.txnOf(txn)) : txns,
    );
    part.vertexCount = vertices.length;
    eachSlice((edges) => part.addAll(edges));
    return part;
  }

  /** The dependencies along a path that starts and ends at transactions. */
  dependenciesOn(labels: readonly number[]): Dependency[] {
    const dependencies: Dependency[] = [];
    let first = -1;
    for (const edge of labels) {
      if (edge === WITHIN) continue;
      if (first < 0) first = edge;
      if (this.to[edge]! >= this.txnCount) continue;
      const [from, to] = [this.txnOf(this.from[first]!), this.txnOf(this.to[edge]!)];
      dependencies.push({ from, to, kind: this.kind[edge]!, cause: this.cause[first]!, lastCause: this.cause[edge]! });
      first = -1;
    }
    return dependencies;
  }

  private addAll(edges: EdgeList): void {
    while (this.edgeCount + edges.edgeCount > this.from.length) this.grow();
    for (const column of ["from", "to", "kind", "cause"] as const)
      this[column].set(edges[column].subarray(0, edges.edgeCount), this.edgeCount);
    this.edgeCount += edges.edgeCount;
  }

  private grow(): void {
    this.from = grown(this.from);
    this.to = grown(this.to);
    this.cause = grown(this.cause);
    const kind = new Uint8Array(this.from.length);
    kind.set(this.kind);
    this.kind = kind;
  }
}
