/**
 * Decides serializability and snapshot isolation where the order of some writes was not observed: every register write,
 * and the appends that nobody read.
 *
 * A version stands from its write to its last read, and the versions of a key may not overlap. Under snapshot isolation
 * its writers, from begin to commit, may not overlap either. Both are spans for the solver. This is the polygraph
 * of Papadimitriou (1979), as Cobra (OSDI 2020) and PolySI (VLDB 2023) use it, with its constraints left implicit.
 */

import { invariant } from "../../../../histories/errors.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { IntList } from "../../../graph/int-list.ts";
import { openWorkspace } from "../../../graph/kernels.ts";
import { type Solution, type Spans, solvePolygraph } from "../../../graph/polygraph.ts";
import { type Order, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { crowdedGuess, isCrowded } from "./crowded-guess.ts";
import { isExternalRead, isUnreadAppend } from "./dependencies.ts";
import { type DependencyGraph, FOR_SCHEDULE, INFERRED, orderMask, RW, WR, WW } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { describeCore, describeRefutation } from "./explain-refutations.ts";
import { firstGuess } from "./first-guess.ts";
import { refute, type WritePair } from "./refutation.ts";
import { replays } from "./replay.ts";
import { FINAL_WRITE } from "./transactions.ts";
import type { Versions } from "./versions.ts";

export interface Question {
  /** Snapshot isolation, rather than serializability. */
  readonly snapshots: boolean;
  readonly order: Order;
  readonly maxSteps: number;
  /** Orders to take for granted. */
  readonly supposing?: readonly WritePair[];
  /** It takes no quicker way, so that no witness or certificate rests on how one is tuned. */
  readonly isCanonical?: boolean;
  /** Is given the order that is found, as `replays` takes it. */
  readonly onMoves?: (moves: Int32Array) => void;
}

export type WriteOrderResult =
  | { readonly outcome: "found" }
  /** The known dependencies have a cycle already. */
  | { readonly outcome: "cyclic" }
  | { readonly outcome: "impossible"; explain(): Anomaly }
  | { readonly outcome: "budget spent"; readonly settledShare: number };

const UNREAD = -1;

export class WriteOrders {
  private readonly evidence: Evidence;
  private readonly versions: Versions;
  /** The writes whose order is open: those of keys that have at least two. */
  private readonly writes: Int32Array;
  /** For registers, by write: its one reader, a junction that all its readers lead to, or `UNREAD`. */
  private readonly lastReader: Int32Array | undefined;

  constructor(evidence: Evidence, graph: DependencyGraph) {
    this.evidence = evidence;
    this.versions = evidence.versions;
    this.writes = openWrites(this.versions);
    this.lastReader = this.versions.lists ? undefined : joinReaders(this.versions, graph);
  }

  ask(question: Question): WriteOrderResult {
    const { snapshots, order, maxSteps, supposing = [] } = question;
    const { versions } = this;
    const dependencies = this.evidence.graphWith(order);
    const { edgeCount } = dependencies;
    for (const pair of supposing) this.suppose(dependencies, pair);
    const graph = dependencies.select(WW | WR | RW | FOR_SCHEDULE | INFERRED | orderMask(order), snapshots);
    dependencies.edgeCount = edgeCount;

    // In a crowd, a sharper guess nearly always leads to an order. Any other outcome is sought again.
    const isQuick = !versions.lists && !snapshots && order === REAL_TIME_ORDER && !question.isCanonical;
    const crowded = isQuick && isCrowded(versions.txns.operations);
    const guess = crowded ? crowdedGuess(versions, graph) : firstGuess(versions, dependencies, graph);
    if (!guess) return { outcome: "cyclic" };
    const solution = solvePolygraph(graph, this.spans(dependencies, snapshots), guess, maxSteps);
    if (crowded && solution.outcome !== "found") return this.ask({ ...question, isCanonical: true });
    if (solution.outcome === "budget spent")
      return { outcome: "budget spent", settledShare: solution.settled / guess.length };
    if (solution.outcome === "impossible") {
      // A split graph's numbering changes as junctions are added, so take it back to the plain one now.
      const vertices = new Set([...solution.vertices].map((vertex) => dependencies.unsplit(vertex)));
      return { outcome: "impossible", explain: () => this.explain({ ...solution, vertices }, question) };
    }
    if (versions.lists && !question.onMoves) return { outcome: "found" };
    const moves = movesOf(versions.committed, dependencies, solution.order, snapshots);
    invariant(versions.lists || replays(versions, moves, order), "a found order replays");
    question.onMoves?.(moves);
    return { outcome: "found" };
  }

  /** Span `i` and, for registers under snapshot isolation, span `i + writes.length` belong to `writes[i]`. */
  private spans(dependencies: DependencyGraph, snapshots: boolean): Spans {
    const { writes, lastReader } = this;
    const { txns, overwriter } = this.versions;
    const keyCount = txns.keyAt.length;
    const [resource, start, end] = [0, 1, 2].map(() => new IntList(2 * writes.length)) as [IntList, IntList, IntList];
    for (let i = 0; snapshots && i < writes.length; i++) {
      const txn = txns.owner[writes[i]!]!;
      resource.push(keyCount + txns.key[writes[i]!]!);
      start.push(dependencies.beginOf(txn));
      end.push(txn);
    }
    for (let i = 0; lastReader && overwriter && i < writes.length; i++) {
      const write = writes[i]!;
      const reader = lastReader[write]!;
      resource.push(txns.key[write]!);
      start.push(txns.owner[write]!);
      if (reader === UNREAD) end.push(txns.owner[write]!);
      else if (snapshots) end.push(dependencies.beginOf(reader));
      // The overwriter follows the other readers, and its own version starts where this one ends.
      else end.push(overwriter[write]! >= 0 ? overwriter[write]! : reader);
    }
    return { resourceCount: 2 * keyCount, resource: resource.view(), start: start.view(), end: end.view() };
  }

  private suppose(dependencies: DependencyGraph, [first, second]: WritePair): void {
    const { txns, overwriter } = this.versions;
    const reader = this.lastReader![first]!;
    dependencies.add(txns.owner[first]!, txns.owner[second]!, WW | INFERRED);
    if (reader !== UNREAD && overwriter![first]! < 0) dependencies.add(reader, txns.owner[second]!, RW | INFERRED);
  }

  private explain(solution: Extract<Solution, { outcome: "impossible" }>, { snapshots, order }: Question): Anomaly {
    const { versions, writes } = this;
    const dependencies = this.evidence.graphWith(order);
    const distinct = new Map<string, WritePair>();
    for (const spans of solution.pairs) {
      const pair = spans.map((span) => writes[span % writes.length]!).sort((a, b) => a - b) as [number, number];
      distinct.set(pair.join(), pair);
    }
    const pairs = [...distinct.values()];
    const workspace = openWorkspace(dependencies.vertexCount, 0);
    const groupOf = workspace.ints(dependencies.vertexCount).fill(-1);
    for (const vertex of solution.vertices) groupOf[vertex] = 0;
    for (const write of pairs.flat()) groupOf[versions.txns.owner[write]!] = 0;

    const core = dependencies.part(workspace, groupOf, dependencies.selection(WW | WR | RW | orderMask(order), false));
    const proof = refute(versions, core, pairs, snapshots);
    if (proof) return describeRefutation(versions, proof, snapshots);
    const txns = Array.from({ length: core.txnCount }, (_, vertex) => core.txnOf(vertex));
    return describeCore(versions, { txns, pairs }, snapshots, order);
  }
}

function openWrites(versions: Versions): Int32Array {
  const { txns, lists, committed } = versions;
  const { key, role, owner } = txns;
  const writes = new IntList(txns.writes.length);
  const openInKey = new Int32Array(txns.keyAt.length);
  for (let i = 0; i < txns.writes.length; i++) {
    const write = txns.writes[i]!;
    if (lists ? !isUnreadAppend(versions, lists, write) : role[write] !== FINAL_WRITE || !committed[owner[write]!])
      continue;
    writes.push(write);
    openInKey[key[write]!]!++;
  }
  const open = writes.view();
  writes.length = 0;
  for (let i = 0; i < open.length; i++) if (openInKey[key[open[i]!]!]! > 1) writes.push(open[i]!);
  return writes.view();
}

function joinReaders(versions: Versions, graph: DependencyGraph): Int32Array {
  const { txns, source } = versions;
  const lastReader = new Int32Array(source.length).fill(UNREAD);
  for (let i = 0; i < txns.reads.length; i++) {
    const read = txns.reads[i]!;
    const write = source[read]!;
    if (write < 0 || !isExternalRead(versions, read)) continue;
    const known = lastReader[write]!;
    if (known === UNREAD || known === txns.owner[read]) {
      lastReader[write] = txns.owner[read]!;
      continue;
    }
    if (known < txns.count) {
      lastReader[write] = graph.addJunction();
      graph.add(known, lastReader[write], RW | FOR_SCHEDULE);
    }
    graph.add(txns.owner[read]!, lastReader[write]!, RW | FOR_SCHEDULE);
  }
  return lastReader;
}

/** The order's begins and commits, as `replays` takes them. */
export function movesOf(
  committed: Uint8Array,
  dependencies: DependencyGraph,
  order: Int32Array,
  split: boolean,
): Int32Array {
  const moves = new IntList(2 * committed.length);
  for (let position = 0; position < order.length; position++) {
    const vertex = order[position]!;
    const txn = dependencies.unsplit(vertex);
    if (txn >= committed.length || !committed[txn]) continue;
    if (!split || vertex !== txn) moves.push(~txn);
    if (vertex === txn) moves.push(txn);
  }
  return moves.view();
}
