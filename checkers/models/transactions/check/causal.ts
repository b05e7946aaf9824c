/**
 * Causal: a transaction has seen all that reaches it through reads and, with session order, through sessions.
 *
 * The transactions are covered by chains, such as sessions, and a vector clock says how far along each chain a
 * transaction has seen. Only the last seen write of a key on each chain matters. That takes O(n × chains) time, and a
 * few chains at a time keep the memory linear. Without sessions the chains are many, so each is followed only as far
 * as it can matter: to the last read of a version that a candidate order of commits puts before one of its writes.
 */

import { invariant } from "../../../../histories/errors.ts";
import { OK } from "../../../../histories/history.ts";
import { type Graph, positionsIn } from "../../../graph/graph.ts";
import { PathFinder } from "../../../graph/paths.ts";
import type { Order } from "../spec/anomaly-types.ts";
import { shortened } from "./cycle.ts";
import { type DependencyGraph, FOR_VISIBILITY, orderMask, PROCESS, WR } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { firstGuess } from "./first-guess.ts";
import { FINAL_WRITE, READ } from "./transactions.ts";
import type { ListOrders, Versions } from "./versions.ts";
import { type PathOfSight, Sightings } from "./visibility.ts";

const CHAINS_AT_ONCE = 16;

interface LastReads {
  readonly ofWrite: Int32Array;
  readonly ofInitial: Int32Array;
}

/** One pass over the order, up to position `last`. Sweeps count from 1. */
interface Sweep {
  readonly number: number;
  readonly firstChain: number;
  readonly last: number;
}

/** A junction for each prefix of a list leads from all its appends to all its readers. */
export function addPrefixes({ txns }: Versions, lists: ListOrders, graph: DependencyGraph): void {
  const { owner, role, key } = txns;
  const first = graph.vertexCount;
  for (let list = 0; list < txns.keyAt.length; list++) {
    for (let at = lists.starts[list]!; at < lists.starts[list + 1]!; at++) {
      const prefix = graph.addJunction();
      if (at > lists.starts[list]!) graph.add(prefix - 1, prefix, WR | FOR_VISIBILITY);
      if (lists.appends[at]! >= 0)
        graph.add(owner[lists.appends[at]!]!, prefix, WR | FOR_VISIBILITY, lists.appends[at]!);
    }
  }
  for (let read = 0; read < role.length; read++) {
    if (role[read] !== READ) continue;
    const start = lists.starts[key[read]!]!;
    let end = start + lists.place[read]!;
    while (end > start && owner[lists.appends[end - 1]!] === owner[read]) end--;
    if (end > start) graph.add(first + end - 1, owner[read]!, WR | FOR_VISIBILITY, read);
  }
}

/** The history must be read atomic, with the same order. */
export class Causality {
  private readonly evidence: Evidence;
  private readonly dependencies: DependencyGraph;
  private readonly sessions: Order;
  private readonly graph: Graph;
  private readonly order: Int32Array;
  private readonly position: Int32Array;
  /** By transaction, its chain, or -1 if it writes nothing. Chains are numbered in the order of their first writers. */
  private readonly chainOf: Int32Array;
  /** By chain, the position of its first writer. */
  private readonly chainStarts: number[] = [];

  constructor(evidence: Evidence, order: Order) {
    this.evidence = evidence;
    this.sessions = order;
    this.dependencies = evidence.graphWith(order);
    this.graph = this.dependencies.select(WR | FOR_VISIBILITY | orderMask(order));
    const sorted = firstGuess(evidence.versions, this.dependencies, this.graph);
    invariant(sorted, "a read committed history has no cycle of reads");
    this.order = sorted;
    this.position = positionsIn(sorted);
    this.chainOf = this.coverByChains();
  }

  private get chainCount(): number {
    return this.chainStarts.length;
  }

  readonly pathOfSight: PathOfSight = (writer, reader) => {
    const { position } = this;
    const labels = new PathFinder(this.graph).find(
      writer,
      (at) => at === reader,
      (_, at) => position[at]! <= position[reader]!,
    );
    return shortened(this.evidence.txns, this.dependencies.dependenciesOn(labels!));
  };

  /** Gathers sightings until they contradict each other, or the order of commits that they give needs no more. */
  sightings(maxSteps: number): { sightings: Sightings; finished: boolean } {
    const sightings = new Sightings(this.evidence);
    const clocks = new Int32Array(this.graph.vertexCount * CHAINS_AT_ONCE);
    const reachedIn = new Int32Array(this.graph.vertexCount);
    const lastReads = this.lastReads();
    const sweptTo = new Int32Array(Math.ceil(this.chainCount / CHAINS_AT_ONCE)).fill(-1);
    let commits = sightings.commitOrder(
      this.sessions,
      this.order.filter((vertex) => vertex < this.evidence.txns.count),
    );
    for (let steps = 0, sweeps = 0; commits; commits = sightings.commitOrder(this.sessions, commits)) {
      const sweepsBefore = sweeps;
      for (const [batch, horizon] of this.horizons(commits, lastReads, sweptTo.length).entries()) {
        if (horizon <= sweptTo[batch]!) continue;
        if (steps > maxSteps) return { sightings, finished: false };
        // Going twice as far as is needed now spares most later rounds.
        const firstChain = batch * CHAINS_AT_ONCE;
        sweptTo[batch] = Math.min(
          horizon + Math.max(0, horizon - this.chainStarts[firstChain]!),
          this.order.length - 1,
        );
        steps += this.sweep({ number: ++sweeps, firstChain, last: sweptTo[batch]! }, clocks, reachedIn, sightings);
      }
      if (sweeps === sweepsBefore) break;
      steps += 4 * this.graph.targets.length;
    }
    return { sightings, finished: true };
  }

  /** The position of the last read: of each write, and of each key's initial version. */
  private lastReads(): LastReads {
    const { txns, source } = this.evidence.versions;
    const ofWrite = new Int32Array(source.length).fill(-1);
    const ofInitial = new Int32Array(txns.keyAt.length).fill(-1);
    for (let read = 0; read < source.length; read++) {
      if (txns.role[read] !== READ) continue;
      // A list that ends in an unwritten element could have missed any append, as the empty one could.
      const [last, at] = source[read]! >= 0 ? [ofWrite, source[read]!] : [ofInitial, txns.key[read]!];
      last[at] = Math.max(last[at]!, this.position[txns.owner[read]!]!);
    }
    return { ofWrite, ofInitial };
  }

  /** For each batch of chains, the last position at which a read returns something earlier than one of its writes. */
  private horizons(commits: Int32Array, { ofWrite, ofInitial }: LastReads, batchCount: number): Int32Array {
    const { firstStep, role, key } = this.evidence.txns;
    const horizons = new Int32Array(batchCount).fill(-1);
    const lastReadSoFar = ofInitial.slice();
    for (const txn of commits) {
      if (this.chainOf[txn]! < 0) continue;
      const batch = Math.floor(this.chainOf[txn]! / CHAINS_AT_ONCE);
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        if (role[step] === READ) continue;
        const last = lastReadSoFar[key[step]!]!;
        if (last > this.position[txn]! && last > horizons[batch]!) horizons[batch] = last;
        lastReadSoFar[key[step]!] = Math.max(last, ofWrite[step]!);
      }
    }
    return horizons;
  }

  /** Carries the clocks of one batch of chains. A clock holds a position plus one. Returns the steps taken. */
  private sweep(
    { number, firstChain, last }: Sweep,
    clocks: Int32Array,
    reachedIn: Int32Array,
    sightings: Sightings,
  ): number {
    const { order, position, chainOf } = this;
    const { starts, targets } = this.graph;
    const { txns, source } = this.evidence.versions;
    const { firstStep, role, key, owner } = txns;
    /** By key and chain, the writes so far. */
    const writesOf = new Map<number, number[][]>();
    const reach = (vertex: number): void => {
      if (reachedIn[vertex] === number) return;
      reachedIn[vertex] = number;
      clocks.fill(0, vertex * CHAINS_AT_ONCE, (vertex + 1) * CHAINS_AT_ONCE);
    };
    let steps = 0;
    for (let at = this.chainStarts[firstChain]!; at <= last; at++, steps++) {
      const vertex = order[at]!;
      const isTxn = vertex < txns.count;
      const ownLane = isTxn ? chainOf[vertex]! - firstChain : -1;
      const inSweep = ownLane >= 0 && ownLane < CHAINS_AT_ONCE;
      if (inSweep) reach(vertex);
      if (reachedIn[vertex] !== number) continue;
      const clock = vertex * CHAINS_AT_ONCE;

      for (let step = isTxn ? firstStep[vertex]! : 0; isTxn && step < firstStep[vertex + 1]!; step++) {
        let lanes = writesOf.get(key[step]!);
        if (role[step] === FINAL_WRITE && inSweep) {
          lanes ??= [];
          writesOf.set(key[step]!, lanes);
          lanes[ownLane] ??= [];
          lanes[ownLane].push(step);
        }
        if (role[step] !== READ || !lanes) continue;
        const author = source[step]! >= 0 ? owner[source[step]!]! : -1;
        for (let lane = 0; lane < lanes.length; lane++, steps++) {
          const write = lanes[lane] ? this.lastBefore(lanes[lane]!, clocks[clock + lane]!) : -1;
          if (write < 0) continue;
          // What the version's own writer had seen is before that version already.
          const known = author >= 0 && author !== vertex && reachedIn[author] === number;
          if (!known || clocks[author * CHAINS_AT_ONCE + lane]! <= position[owner[write]!]!) sightings.add(step, write);
        }
      }

      if (inSweep) clocks[clock + ownLane] = at + 1;
      for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++, steps += CHAINS_AT_ONCE) {
        reach(targets[slot]!);
        const theirs = targets[slot]! * CHAINS_AT_ONCE;
        for (let lane = 0; lane < CHAINS_AT_ONCE; lane++) {
          if (clocks[theirs + lane]! < clocks[clock + lane]!) clocks[theirs + lane] = clocks[clock + lane]!;
        }
      }
    }
    return steps;
  }

  /** The last of a chain's writes whose transaction is before `limit` in the order, or -1. */
  private lastBefore(writes: readonly number[], limit: number): number {
    const { owner } = this.evidence.txns;
    let low = 0;
    for (let high = writes.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.position[owner[writes[middle]!]!]! < limit) low = middle + 1;
      else high = middle;
    }
    return low > 0 ? writes[low - 1]! : -1;
  }

  /** Greedy: sessions first, then any read that can join the end of one chain to the start of another. */
  private coverByChains(): Int32Array {
    const { txns, committed } = this.evidence.versions;
    const { kind, from, to } = this.dependencies;
    const previous = new Int32Array(txns.count).fill(-1);
    const continued = new Uint8Array(txns.count);
    const isSession = (edge: number): boolean => kind[edge] === PROCESS && txns.operations.outcome[to[edge]!] === OK;
    for (const joins of [isSession, (edge: number) => !(kind[edge]! & FOR_VISIBILITY)]) {
      for (const edge of this.graph.labels) {
        if (!joins(edge) || continued[from[edge]!] || previous[to[edge]!]! >= 0) continue;
        continued[from[edge]!] = 1;
        previous[to[edge]!] = from[edge]!;
      }
    }

    const inherited = new Int32Array(txns.count).fill(-1);
    const chainOf = new Int32Array(txns.count).fill(-1);
    for (const txn of this.order) {
      if (txn >= txns.count || !committed[txn]) continue;
      if (previous[txn]! >= 0) inherited[txn] = inherited[previous[txn]!]!;
      if (!txns.role.subarray(txns.firstStep[txn], txns.firstStep[txn + 1]).includes(FINAL_WRITE)) continue;
      if (inherited[txn]! < 0) inherited[txn] = this.chainStarts.push(this.position[txn]!) - 1;
      chainOf[txn] = inherited[txn]!;
    }
    return chainOf;
  }
}
