/** Guesses when each transaction took effect. A good guess leaves the solver little to do; a bad one costs only time. */

import { OK } from "../../../../histories/history.ts";
import { type Operations, startOf } from "../../../../histories/operations.ts";
import { type Graph, topologicalOrder } from "../../../graph/graph.ts";
import { groupBy } from "../../../graph/groups.ts";
import { type DependencyGraph, WR, WW } from "./dependency-graph.ts";
import type { Versions } from "./versions.ts";

/** A file in which more reads than this come before their writes is not in the order of time. */
const MAX_BACKWARD_SHARE = 0.1;

/**
 * A topological order of `graph`, a selection from `dependencies`; or nothing if it has a cycle. Only writers are
 * placed. A transaction that only reads does best to come as early as it can.
 */
export function firstGuess(versions: Versions, dependencies: DependencyGraph, graph: Graph): Int32Array | undefined {
  const { txns, committed } = versions;
  const { hasRealTime, call } = txns.operations;
  const commitAt = hasRealTime || followsTime(dependencies) ? byEvents(versions, dependencies) : byDepth(graph);
  if (!commitAt) return undefined;
  const split = graph.vertexCount > dependencies.vertexCount;
  const when = new Int32Array(graph.vertexCount).fill(-1);
  let latest = 0;
  for (let i = 0; i < txns.writes.length; i++) {
    const txn = txns.owner[txns.writes[i]!]!;
    if (!committed[txn]) continue;
    when[txn] = commitAt[txn]!;
    latest = Math.max(latest, commitAt[txn]!);
    if (!split) continue;
    const knowsBegin = hasRealTime && txns.operations.outcome[txn] === OK;
    when[dependencies.beginOf(txn)] = knowsBegin ? call[txn]! : commitAt[txn]!;
  }
  return topologicalOrder(graph, groupBy(when, latest + 1).members);
}

/**
 * The same where reads may not be traced, and so cannot hold a reader in its place: every transaction is placed. With
 * real time that is midway through it, and an unanswered one as if it had taken as long as those before it.
 */
export function guessAll({ txns }: Versions, dependencies: DependencyGraph, graph: Graph): Int32Array | undefined {
  const { hasRealTime, call, completion, outcome } = txns.operations;
  const isInOrder = hasRealTime || (followsTime(dependencies) && !isBySession(txns.operations));
  const depths = isInOrder ? undefined : byDepth(graph);
  if (!isInOrder && !depths) return undefined;
  const split = graph.vertexCount > dependencies.vertexCount;
  const when = new Int32Array(graph.vertexCount).fill(-1);
  let latest = 0;
  for (let txn = 0, took = 0; txn < txns.count; txn++) {
    const begin = hasRealTime ? Math.max(0, startOf(txns.history, txns.operations, txn)) : call[txn]!;
    if (outcome[txn] === OK) took = completion[txn]! - begin;
    const commit = begin + (split ? took : took >> 1);
    when[txn] = depths ? depths[txn]! : commit;
    if (split) when[dependencies.beginOf(txn)] = depths ? when[txn]! : begin;
    latest = Math.max(latest, when[txn]!);
  }
  return topologicalOrder(graph, groupBy(when, latest + 1).members);
}

/** Whether the file has each session's transactions together. */
export function isBySession({ count, session, sessionCount }: Operations): boolean {
  let changes = 0;
  for (let txn = 1; txn < count; txn++) if (session[txn] !== session[txn - 1]) changes++;
  return changes < sessionCount && 2 * sessionCount <= count;
}

function followsTime({ edgeCount, from, to, kind }: DependencyGraph): boolean {
  let reads = 0;
  let backward = 0;
  for (let edge = 0; edge < edgeCount; edge++) {
    if (kind[edge] !== WR) continue;
    reads++;
    if (from[edge]! > to[edge]!) backward++;
  }
  return backward <= MAX_BACKWARD_SHARE * reads;
}

/** An acknowledged transaction is put at its completion, and any other just before it was first seen. */
function byEvents({ txns }: Versions, { edgeCount, from, to, kind }: DependencyGraph): Int32Array {
  const { outcome, completion, call } = txns.operations;
  const commitAt = new Int32Array(txns.count);
  for (let txn = 0; txn < txns.count; txn++)
    commitAt[txn] = outcome[txn] === OK ? completion[txn]! : txns.history.length;
  for (let edge = 0; edge < edgeCount; edge++) {
    const txn = from[edge]!;
    if ((kind[edge] !== WR && kind[edge] !== WW) || outcome[txn] === OK) continue;
    commitAt[txn] = Math.min(commitAt[txn]!, Math.max(call[txn]!, call[to[edge]!]!));
  }
  return commitAt;
}

/** With no times at all, a vertex is put by its share of the longest path through it. */
function byDepth(graph: Graph): Int32Array | undefined {
  const { vertexCount, starts, targets } = graph;
  const order = topologicalOrder(graph);
  if (!order) return undefined;
  const before = new Int32Array(vertexCount);
  const behind = new Int32Array(vertexCount);
  for (const vertex of order) {
    for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++) {
      before[targets[slot]!] = Math.max(before[targets[slot]!]!, before[vertex]! + 1);
    }
  }
  for (const vertex of order.reverse()) {
    for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++) {
      behind[vertex] = Math.max(behind[vertex]!, behind[targets[slot]!]! + 1);
    }
  }
  return before.map((depth, vertex) => (vertexCount * (depth + 1)) / (depth + behind[vertex]! + 2));
}
