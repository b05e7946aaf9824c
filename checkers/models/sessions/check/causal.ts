/**
 * The tests that need causal order (Bouajjani and others, "On verifying causal consistency", 2017).
 *
 * They rest on vector clocks, but work out one entry at a time: for one writer, a sweep finds its latest access in the
 * past of every other. So memory is linear however many sessions there are, and time is the accesses times the writers.
 */

import { findComponents } from "../../../graph/components.ts";
import { type Graph, positionsIn, topologicalOrder } from "../../../graph/graph.ts";
import { addTo, type Groups, groupBy, membersOf } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { INITIAL, type Trace, WRITE } from "../spec/trace.ts";
import { type Budget, Edges, everyAccess, predecessors, SWEPT_PER_STEP, type Test } from "./order.ts";

/** What it costs to keep a pair of writes. */
const STEPS_PER_PAIR = 8;

/** The accesses, numbered from 1 in an order that follows causal order. 0 stands for none, and is in every past. */
class Clocks {
  /** By place, the access. */
  readonly accessAt: Int32Array;
  /** By place, that of the write which it read, or 0. */
  readonly source: Int32Array;
  readonly key: Int32Array;
  readonly session: Int32Array;
  /** A chain is a session, or a write that timed out and that its session went on without. */
  readonly chain: Int32Array;
  readonly chainCount: number;
  /** After a sweep: the latest place of its chain in the past of each place, itself included. */
  readonly past: Int32Array;
  /** The same, by a way through a read of another session than the place's own. */
  readonly far: Int32Array;
  /** The last read of its session before each place. */
  readonly lastRead: Int32Array;
  private readonly isRead: Uint8Array;
  private readonly previous: Int32Array;
  /** By place, the last read before the write that it read, if another session made that. */
  private readonly gate: Int32Array;
  private readonly chains: Groups;
  private readonly budget: Budget;

  constructor(trace: Trace, order: Int32Array, budget: Budget) {
    const size = trace.count + 1;
    const positions = positionsIn(order);
    const placeOf = (access: number): number => (access < 0 ? 0 : positions[access]! + 1);
    const byPlace = (get: (access: number) => number): Int32Array =>
      new Int32Array(size).map((_, place) => (place > 0 ? get(order[place - 1]!) : 0));
    const before = predecessors(trace);
    this.budget = budget;
    this.accessAt = byPlace((access) => access);
    this.previous = byPlace((access) => placeOf(before[access]!));
    this.source = byPlace((access) => placeOf(trace.source[access]!));
    this.key = byPlace((access) => trace.key[access]!);
    this.session = byPlace((access) => trace.session[access]!);
    this.isRead = Uint8Array.from(byPlace((access) => Number(trace.source[access] !== WRITE)));
    const last = new Int32Array(trace.sessionCount);
    for (let access = 0; access < trace.count; access++) last[trace.session[access]!] = access;
    let chainCount = trace.sessionCount;
    this.chain = byPlace((access) =>
      trace.end[access]! >= 0 || last[trace.session[access]!] === access ? trace.session[access]! : chainCount++,
    );
    this.chain[0] = -1;
    this.chainCount = chainCount;
    this.chains = groupBy(this.chain, chainCount);
    [this.past, this.far, this.lastRead, this.gate] = [0, 1, 2, 3].map(() => new Int32Array(size)) as [
      Int32Array,
      Int32Array,
      Int32Array,
      Int32Array,
    ];
    for (let place = 1; place < size; place++) {
      const [previous, source] = [this.previous[place]!, this.source[place]!];
      this.lastRead[place] = this.isRead[previous] ? previous : this.lastRead[previous]!;
      if (this.session[source] !== this.session[place]) this.gate[place] = this.lastRead[source]!;
    }
  }

  /** Fills `past` and `far` for the chain, up to a place. */
  sweep(id: number, upTo = this.past.length - 1): void {
    const { past, far, previous, source, gate, chain } = this;
    const first = membersOf(this.chains, id)[0]!;
    this.budget.spend(1 + upTo / SWEPT_PER_STEP);
    past.fill(0, 0, first);
    far.fill(0, 0, first);
    for (let place = first; place <= upTo; place++) {
      past[place] = chain[place] === id ? place : Math.max(past[previous[place]!]!, past[source[place]!]!);
      far[place] = Math.max(far[previous[place]!]!, past[gate[place]!]!);
    }
  }

  /**
   * For each read and each chain, the chain's latest write of the key in the read's past, unless that is in the past of
   * the value too. `isFar` says that a way from it passes another session's read. It stops once `visit` returns true.
   */
  eachRival(visit: (read: number, write: number, isFar: boolean) => boolean | undefined): void {
    const { past, far, source, key, isRead } = this;
    for (let id = 0; id < this.chainCount; id++) {
      const writes = new Map<number, number[]>();
      const members = membersOf(this.chains, id);
      for (const place of members) if (!isRead[place]) addTo(writes, key[place]!, place);
      if (writes.size === 0) continue;
      this.sweep(id);
      for (let read = members[0]!; read < past.length; read++) {
        const known = past[source[read]!]!;
        if (past[read]! <= known || !isRead[read]) continue;
        const own = writes.get(key[read]!);
        if (!own) continue;
        this.budget.spend(0.25);
        const write = latest(own, past[read]!);
        if (write <= known) continue;
        const farWrite = far[read]! >= write ? write : latest(own, far[read]!);
        if (visit(read, write, farWrite === write)) return;
        if (farWrite < write && farWrite > known && visit(read, farWrite, true)) return;
      }
    }
  }
}

function latest(places: readonly number[], upTo: number): number {
  return places[countWhile(places, (place) => place <= upTo) - 1] ?? 0;
}

/** The vertices of one cycle's component, if the graph has any. */
function cycleIn(graph: Graph): number[] | undefined {
  const { sccs, sccCount } = findComponents(graph, graph.vertexCount - 1);
  return sccCount === 0 ? undefined : [...membersOf(sccs, 0)];
}

/** Causal order has no cycle, and no read returns a value that is older than a write in its past by way of another session's read. */
export const writesFollowReads: Test = (trace, budget) => {
  const graph = Edges.causal(trace).graph(trace.count);
  const order = topologicalOrder(graph, everyAccess(trace));
  if (!order) return cycleIn(graph);
  const clocks = new Clocks(trace, order, budget);
  const { accessAt, source, session, chain, past, far, lastRead } = clocks;
  /** Each is a read, and twice the write plus one if it is far. */
  const [reads, rivals] = [new IntList(), new IntList()];
  let found: number[] | undefined;
  clocks.eachRival((read, write, isFar) => {
    if (trace.source[accessAt[read]!] === INITIAL) {
      if (isFar) found = [accessAt[write]!, accessAt[read]!];
      return isFar;
    }
    if (write < source[read]!) return false;
    budget.spend(STEPS_PER_PAIR);
    reads.push(read);
    rivals.push(2 * write + Number(isFar));
    return false;
  });
  if (found) return found;
  const byChain = groupBy(
    reads.view().map((read) => chain[source[read]!]!),
    clocks.chainCount,
  );
  for (let id = 0; id < clocks.chainCount; id++) {
    const pairs = membersOf(byChain, id);
    if (pairs.length > 0)
      clocks.sweep(
        id,
        pairs.reduce((most, pair) => Math.max(most, rivals.items[pair]! >> 1), 0),
      );
    for (const pair of pairs) {
      const [read, write, isFar] = [reads.items[pair]!, rivals.items[pair]! >> 1, rivals.items[pair]! & 1];
      const known = isFar ? past[write]! : session[write] === session[read] ? far[write]! : past[lastRead[write]!]!;
      if (known >= source[read]!) return [source[read]!, write, read].map((place) => accessAt[place]!);
    }
  }
  return undefined;
};

/** One order of all the writes follows causal order, and each read returns the last in its past. The trace must be causal. */
export const causalConvergence: Test = (trace, budget) => {
  const edges = Edges.causal(trace);
  const clocks = new Clocks(trace, topologicalOrder(edges.graph(trace.count), everyAccess(trace))!, budget);
  const { accessAt, source } = clocks;
  /** By write, the last rival that was put before it. */
  const lastRival = new Int32Array(trace.count + 1);
  clocks.eachRival((read, write) => {
    if (lastRival[source[read]!] === write) return false;
    lastRival[source[read]!] = write;
    budget.spend(STEPS_PER_PAIR);
    edges.add(accessAt[write]!, accessAt[source[read]!]!);
    return false;
  });
  return cycleIn(edges.graph(trace.count));
};
