/**
 * Guesses a serial order where so many transactions overlap that their times say little.
 *
 * A version is then replaced in a small part of a transaction's span, so a read is close to the write that it saw. Each
 * transaction is moved toward the mean of those that it read from or was read by, within the times that its dependencies
 * leave it. That pools the times of many into a sharp estimate, and the solver has a fraction of the repairs to make.
 */

import { OK } from "../../../../histories/history.ts";
import { type Operations, startOf } from "../../../../histories/operations.ts";
import { type Graph, topologicalOrder } from "../../../graph/graph.ts";
import { groupBy } from "../../../graph/groups.ts";
import { isExternalRead } from "./dependencies.ts";
import type { Versions } from "./versions.ts";

/** The mean span of a transaction, in events, from which this pays. */
const CROWDED_SPAN = 256;
/** These were tuned on a store with 1,000 clients. It is successive over-relaxation. */
const ROUNDS = 8;
const OVERSHOOT = 1.5;
/** The weight of a transaction's own times, beside that of a neighbour. */
const OWN_WEIGHT = 0.003;

export function isCrowded(operations: Operations): boolean {
  return operations.hasRealTime && meanSpan(operations) >= CROWDED_SPAN;
}

/** A topological order of `graph`, which must not be split; or nothing if it has a cycle. */
export function crowdedGuess(versions: Versions, graph: Graph): Int32Array | undefined {
  const { txns, committed } = versions;
  const bounds = boundsOf(versions, graph);
  if (!bounds) return undefined;
  const { earliest, latest } = bounds;
  const { starts, neighbours } = neighboursOf(versions);
  const longest = 2 * meanSpan(txns.operations);
  const own = new Float64Array(txns.count);
  for (let txn = 0; txn < txns.count; txn++)
    own[txn] = earliest[txn]! + Math.min(latest[txn]! - earliest[txn]!, longest) / 2;
  const time = own.slice();
  for (let round = 0; round < ROUNDS; round++) {
    for (let txn = 0; txn < txns.count; txn++) {
      let sum = OWN_WEIGHT * own[txn]!;
      for (let at = starts[txn]!; at < starts[txn + 1]!; at++) sum += time[neighbours[at]!]!;
      const mean = sum / (OWN_WEIGHT + starts[txn + 1]! - starts[txn]!);
      time[txn] = Math.min(latest[txn]!, Math.max(earliest[txn]!, time[txn]! + OVERSHOOT * (mean - time[txn]!)));
    }
  }
  const when = new Int32Array(graph.vertexCount).fill(-1);
  for (let i = 0; i < txns.writes.length; i++) {
    const txn = txns.owner[txns.writes[i]!]!;
    if (committed[txn]) when[txn] = time[txn]!;
  }
  return topologicalOrder(graph, groupBy(when, txns.history.length + 1).members);
}

function meanSpan({ count, call, completion, outcome }: Operations): number {
  let sum = 0;
  for (let txn = 0; txn < count; txn++) if (outcome[txn] === OK) sum += completion[txn]! - call[txn]!;
  return sum / count;
}

/** By vertex, the events between which it must lie. */
function boundsOf({ txns: { count, history, operations } }: Versions, graph: Graph) {
  const { vertexCount, starts, targets } = graph;
  const order = topologicalOrder(graph);
  if (!order) return undefined;
  const earliest = new Int32Array(vertexCount);
  const latest = new Int32Array(vertexCount).fill(history.length);
  for (let txn = 0; txn < count; txn++) {
    earliest[txn] = Math.max(0, startOf(history, operations, txn));
    if (operations.outcome[txn] === OK) latest[txn] = operations.completion[txn]!;
  }
  for (let place = 0; place < vertexCount; place++) {
    const vertex = order[place]!;
    for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++)
      earliest[targets[slot]!] = Math.max(earliest[targets[slot]!]!, earliest[vertex]!);
  }
  for (let place = vertexCount - 1; place >= 0; place--) {
    const vertex = order[place]!;
    for (let slot = starts[vertex]!; slot < starts[vertex + 1]!; slot++)
      latest[vertex] = Math.min(latest[vertex]!, latest[targets[slot]!]!);
  }
  return { earliest, latest };
}

function neighboursOf(versions: Versions): { starts: Int32Array; neighbours: Int32Array } {
  const { txns, source } = versions;
  // The two ends of each read lie side by side.
  const ends = new Int32Array(2 * source.length);
  let length = 0;
  for (let i = 0; i < txns.reads.length; i++) {
    const read = txns.reads[i]!;
    if (source[read]! < 0 || !isExternalRead(versions, read)) continue;
    ends[length++] = txns.owner[read]!;
    ends[length++] = txns.owner[source[read]!]!;
  }
  const { starts, members } = groupBy(ends.subarray(0, length), txns.count);
  for (let at = 0; at < length; at++) members[at] = ends[members[at]! ^ 1]!;
  return { starts, neighbours: members };
}
