/**
 * The edges between transactions, with the reason for each.
 *
 * Vertices below `txnCount` are transactions. The others are junctions, which let many transactions precede many others
 * with few edges. A path through junctions is one dependency, and all its edges are of one kind.
 */

import type { Graph } from "../../../graph/graph.ts";
import { accumulate } from "../../../graph/groups.ts";
import { grown, IntList } from "../../../graph/int-list.ts";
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

/** The label of the edge from a transaction's begin to its commit. */
const WITHIN = -1;

export class DependencyGraph {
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
    const begins = split ? this.txnCount : 0;
    const vertexCount = this.vertexCount + begins;
    // Shifted by one, so that filling the slots leaves the starts in place.
    const starts = new Int32Array(vertexCount + 2).fill(1, this.vertexCount + 2);
    this.countEdges(starts, mask, begins);
    accumulate(starts);
    const targets = new Int32Array(starts[vertexCount + 1]!);
    const graph = { vertexCount, starts, targets, labels: new Int32Array(targets.length) };
    this.placeBegins(graph, begins);
    this.placeEdges(graph, mask, begins, toCommit);
    return graph;
  }

  /** The kept vertices, in the same order, with these edges among them. It has room for an edge more at each. */
  part(kept: Uint8Array, edges: Int32Array): DependencyGraph {
    const renumbered = new Int32Array(this.vertexCount);
    const txns = new Int32Array(this.txnCount);
    const count = this.renumber(kept, renumbered, txns);
    const txnCount = this.txnCount < this.vertexCount ? renumbered[this.txnCount]! : count;
    const part = new DependencyGraph(txnCount, edges.length + count, txns);
    part.vertexCount = count;
    this.copyEdges(edges, renumbered, part);
    return part;
  }

  /** The edges between kept vertices whose kinds are within `mask`. */
  edgesAmong(kept: Uint8Array, mask: number): Int32Array {
    const { from, to, kind } = this;
    const edges = new IntList();
    for (let edge = 0; edge < this.edgeCount; edge++)
      if (kept[from[edge]!] && kept[to[edge]!] && !(kind[edge]! & ~mask)) edges.push(edge);
    return edges.view();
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

  // V8 compiles a long loop while it runs, and then again for each loop that follows in its function. So each has its own.

  /** Gives each vertex the number of kept ones before it, lists the kept transactions, and returns how many are kept. */
  private renumber(kept: Uint8Array, renumbered: Int32Array, txns: Int32Array): number {
    let count = 0;
    for (let vertex = 0; vertex < this.vertexCount; vertex++) {
      renumbered[vertex] = count;
      if (vertex < this.txnCount) txns[count] = this.txnOf(vertex);
      count += kept[vertex]!;
    }
    return count;
  }

  private copyEdges(edges: Int32Array, renumbered: Int32Array, part: DependencyGraph): void {
    const { from, to, kind, cause } = this;
    for (let i = 0; i < edges.length; i++) {
      const edge = edges[i]!;
      part.add(renumbered[from[edge]!]!, renumbered[to[edge]!]!, kind[edge]!, cause[edge]!);
    }
  }

  private countEdges(starts: Int32Array, mask: number, begins: number): void {
    const { from, kind, edgeCount, vertexCount } = this;
    for (let edge = 0; edge < edgeCount; edge++) {
      const leavesBegin = Number((kind[edge]! & RW) !== 0) & Number(from[edge]! < begins);
      starts[from[edge]! + leavesBegin * vertexCount + 2]! += Number((kind[edge]! & ~mask) === 0);
    }
  }

  private placeBegins({ starts, targets, labels }: Graph, begins: number): void {
    for (let txn = 0; txn < begins; txn++) {
      const slot = starts[this.vertexCount + txn + 1]!++;
      targets[slot] = txn;
      labels[slot] = WITHIN;
    }
  }

  private placeEdges({ starts, targets, labels }: Graph, mask: number, begins: number, toCommit: number): void {
    const { from, to, kind, edgeCount, vertexCount } = this;
    for (let edge = 0; edge < edgeCount; edge++) {
      if (kind[edge]! & ~mask) continue;
      const leavesBegin = Number((kind[edge]! & RW) !== 0) & Number(from[edge]! < begins);
      const entersBegin = Number((kind[edge]! & toCommit) === 0) & Number(to[edge]! < begins);
      const slot = starts[from[edge]! + leavesBegin * vertexCount + 1]!++;
      targets[slot] = to[edge]! + entersBegin * vertexCount;
      labels[slot] = edge;
    }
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
