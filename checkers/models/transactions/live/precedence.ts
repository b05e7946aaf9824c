/** Which transactions must come before which, kept in an order that shows a forbidden cycle as soon as it closes. */

import { ABSENT } from "../../../../histories/tokens.ts";
import { IntList } from "../../../graph/int-list.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { OrderedGraph } from "../../../graph/ordered-graph.ts";
import { type Order, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import type { Ledger } from "./ledger.ts";

/** The mildest cycles that levels forbid. Each includes those before it. */
export const WATCHED_CYCLES = ["G1c", "G-nonadjacent-item", "G2-item"] as const;
export type WatchedCycle = (typeof WATCHED_CYCLES)[number];

const NEVER = 2 ** 31 - 1;

/**
 * The graph is that of `DependencyGraph.select`, but for edges that others imply. A transaction gets its vertex, last
 * in the order, when it is known to have committed. Nearly every edge then points forwards, and costs no search.
 */
export class Precedence {
  /** The transactions on the first cycle, which may repeat. No edge is added after it. */
  cycle: number[] | undefined = undefined;
  /** Whether rw edges count. */
  readonly mindsMisses: boolean;
  private readonly ledger: Ledger;
  private readonly order: Order;
  /** A transaction's commit is this far from its begin: 1 in the split graph, and otherwise the same vertex. */
  private readonly toCommit: number;
  private readonly graph = new OrderedGraph(
    { vertexCount: 1, starts: new Int32Array(2), targets: new Int32Array(0), labels: new Int32Array(0) },
    new Int32Array(1),
    () => true,
  );
  private edgesOffered = 0;
  /** By vertex, its transaction, or -1 for a junction. */
  private readonly txnOf = new IntList();
  /** By transaction: its begin or -1, the vertex that the order puts just before it or -1, and when it was `ok`. */
  private readonly begin = new IntList();
  private readonly predecessor = new IntList();
  private readonly acknowledgedAt = new IntList();
  /** For real time: the latest junction, and the commits that were acknowledged since. */
  private now = 0;
  private readonly finished = new IntList();
  /** For session order: by process its number, and by that its latest acknowledged commit. */
  private readonly sessions = new IntMap();
  private readonly latest = new IntList();

  constructor(ledger: Ledger, watched: WatchedCycle, order: Order) {
    this.ledger = ledger;
    this.order = order;
    this.mindsMisses = watched !== "G1c";
    this.toCommit = watched === "G-nonadjacent-item" ? 1 : 0;
    this.txnOf.push(-1);
  }

  get steps(): number {
    return this.graph.steps + this.edgesOffered;
  }

  /** Transactions must be invoked in the order of their numbers. */
  invoke(txn: number): void {
    this.begin.push(-1);
    this.acknowledgedAt.push(NEVER);
    if (this.order === REAL_TIME_ORDER) this.predecessor.push(this.present());
    else {
      const session = this.sessionOf(txn);
      this.predecessor.push(session < 0 ? -1 : this.latest.items[session]!);
    }
  }

  commit(txn: number): void {
    const begin = this.addVertex(txn);
    this.begin.items[txn] = begin;
    if (this.toCommit === 1) this.link(begin, this.addVertex(txn));
    if (this.predecessor.items[txn]! >= 0) this.link(this.predecessor.items[txn]!, begin);
  }

  acknowledge(txn: number): void {
    const commit = this.begin.items[txn]! + this.toCommit;
    this.acknowledgedAt.items[txn] = this.ledger.completion.items[txn]!;
    if (this.order === REAL_TIME_ORDER) this.finished.push(commit);
    else if (this.sessionOf(txn) >= 0) this.latest.items[this.sessionOf(txn)] = commit;
  }

  /** A ww or wr edge. */
  follows(from: number, to: number): void {
    if (this.needsEdge(from, to)) this.link(this.begin.items[from]! + this.toCommit, this.begin.items[to]!);
  }

  /** An rw edge, from a transaction or from a crowd. */
  misses(reader: number, writer: number): void {
    if (reader >= 0 && !this.needsEdge(reader, writer)) return;
    this.link(reader < 0 ? ~reader : this.begin.items[reader]!, this.begin.items[writer]! + this.toCommit);
  }

  /** Makes a crowd of readers and crowds: a negative number that stands for them all in `misses`. */
  crowdOf(readers: readonly number[]): number {
    const junction = this.addVertex(-1);
    for (const reader of readers) this.link(reader < 0 ? ~reader : this.begin.items[reader]!, junction);
    return ~junction;
  }

  /** The order settles many edges with no search, and a read of something long outdated is among them. */
  private needsEdge(from: number, to: number): boolean {
    this.edgesOffered++;
    if (from === to || this.isOrdered(from, to)) return false;
    if (this.isOrdered(to, from)) this.cycle ??= [from, to];
    return true;
  }

  private isOrdered(first: number, second: number): boolean {
    const { call, process } = this.ledger;
    if (this.acknowledgedAt.items[first]! >= call.items[second]!) return false;
    if (this.order !== SESSION_ORDER) return this.order === REAL_TIME_ORDER;
    return process.items[first] === process.items[second] && process.items[first] !== ABSENT;
  }

  private link(from: number, to: number): void {
    if (this.cycle) return;
    const path = this.graph.pathBetween(to, from);
    if (!path) this.graph.addEdge(from, to, 0);
    else this.cycle = this.transactionsOn(path.vertices.slice(1).reverse(), to);
  }

  /** It leaves out those that the order can skip, such as the middle of a long session. */
  private transactionsOn(vertices: readonly number[], first: number): number[] {
    const txns: number[] = [];
    for (const vertex of [first, ...vertices]) {
      const txn = this.txnOf.items[vertex]!;
      if (txn < 0 || txn === txns.at(-1)) continue;
      while (txns.length > 1 && this.isOrdered(txns.at(-2)!, txn)) txns.pop();
      txns.push(txn);
    }
    return txns;
  }

  /** The junction that every transaction acknowledged so far leads to. */
  private present(): number {
    const { finished } = this;
    if (finished.length === 0) return this.now;
    const junction = this.addVertex(-1);
    this.link(this.now, junction);
    for (let i = 0; i < finished.length; i++) this.link(finished.items[i]!, junction);
    finished.length = 0;
    this.now = junction;
    return junction;
  }

  private sessionOf(txn: number): number {
    const process = this.ledger.process.items[txn]!;
    if (this.order !== SESSION_ORDER || process === ABSENT) return -1;
    const session = this.sessions.claim(process, this.latest.length);
    if (session === this.latest.length) this.latest.push(-1);
    return session;
  }

  private addVertex(txn: number): number {
    this.txnOf.push(txn);
    return this.graph.addVertex();
  }
}
