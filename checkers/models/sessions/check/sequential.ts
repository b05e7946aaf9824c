/**
 * Sequential consistency (Lamport, 1979): one order of all the accesses, on all keys, that keeps each session's. A write
 * holds its key until its last read, and no two that hold one key may overlap, which is a polygraph.
 */

import { topologicalOrder } from "../../../graph/graph.ts";
import { solvePolygraph } from "../../../graph/polygraph.ts";
import { INITIAL, WRITE } from "../spec/trace.ts";
import { Edges, everyAccess, Spent, type Test } from "./order.ts";

export const sequential: Test = (trace, budget) => {
  const { count, keyCount, key, source, end } = trace;
  const edges = Edges.causal(trace);
  const writes = everyAccess(trace).filter((access) => source[access] === WRITE);
  // After the accesses, each key has a vertex for the end of its initial value, and each write that was read has one.
  const release = everyAccess(trace);
  const firstEnd = end.map((event) => (event < 0 ? 2 ** 31 - 1 : event));
  let vertexCount = count + keyCount;
  for (let access = 0; access < count; access++) {
    const write = source[access]!;
    if (write === WRITE) edges.add(count + key[access]!, access);
    else if (write === INITIAL) edges.add(access, count + key[access]!);
    else {
      if (release[write] === write) release[write] = vertexCount++;
      edges.add(access, release[write]!);
      firstEnd[write] = Math.min(firstEnd[write]!, end[access]!);
    }
  }
  budget.spend(count);
  const graph = edges.graph(vertexCount);
  // Most stores apply writes in about the order in which they first show.
  const guess = topologicalOrder(
    graph,
    writes.toSorted((a, b) => firstEnd[a]! - firstEnd[b]!),
  );
  if (!guess) return [];
  const spans = {
    resourceCount: keyCount,
    resource: writes.map((write) => key[write]!),
    start: writes,
    end: writes.map((write) => release[write]!),
  };
  const solution = solvePolygraph(graph, spans, guess, budget.left);
  if (solution.outcome === "budget spent") throw new Spent();
  return solution.outcome === "found" ? undefined : [...solution.vertices].filter((vertex) => vertex < count);
};
