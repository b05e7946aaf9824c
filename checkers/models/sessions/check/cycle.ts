/** Finds orders among the few accesses of a core that cannot all hold, for a person to follow. */

import type { NamedLevel } from "../spec/levels.ts";
import { INITIAL, type Trace, WRITE } from "../spec/trace.ts";
import type { Precedence } from "../spec/witness.ts";
import { everyAccess } from "./order.ts";

const MAX_ACCESSES = 48;

/** Its ends are accesses. It is empty if no one cycle shows the violation. */
export function cycleOf(core: Trace, level: NamedLevel): Precedence[] {
  const { count, session, source, end } = core;
  if (count > MAX_ACCESSES || level === "bounded-staleness") return [];
  const all = [...everyAccess(core)];
  const given = all.flatMap((to): Precedence[] => [
    ...all
      .filter((from) => from < to && session[from] === session[to] && end[from]! >= 0)
      .map((from) => ({ from, to, why: "session" as const })),
    ...(source[to]! >= 0 ? [{ from: source[to]!, to, why: "read" as const }] : []),
  ]);
  const reads = all.filter((access) => source[access] !== WRITE);
  const isShared = level === "sequential" || level === "causal-convergence";
  const isView = level === "PRAM" || level === "causal-memory";
  // Whose reads one order must explain: everyone's, a session's, or each read's own.
  const groups = isShared
    ? [reads]
    : reads
        .toReversed()
        .map((read) => reads.filter((other) => (isView ? session[other] === session[read] : other === read)));
  for (const group of groups) {
    const edges = [...given];
    for (let known = 0; known < edges.length; ) {
      const cycle = shortestCycle(edges);
      if (cycle) return cycle;
      known = edges.length;
      const basis = isView || level === "sequential" ? edges.slice() : given;
      for (const edge of implied(core, group, basis)) {
        const applies = edge.why === "missed" ? level !== "causal-convergence" : isView || isShared;
        if (applies && !edges.some(({ from, to }) => from === edge.from && to === edge.to)) edges.push(edge);
      }
    }
  }
  return [];
}

/** No other write of its key comes between a write and its read. */
function* implied(
  { count, key, source }: Trace,
  reads: readonly number[],
  edges: readonly Precedence[],
): Generator<Precedence> {
  const after = Array.from({ length: count }, (_, access) => waysFrom(access, edges));
  for (const read of reads) {
    const value = source[read]!;
    for (let write = 0; write < count; write++) {
      if (source[write] !== WRITE || key[write] !== key[read] || write === value) continue;
      if (value === INITIAL || after[value]!.has(write)) yield { from: read, to: write, why: "missed" };
      else if (after[write]!.has(read)) yield { from: write, to: value, why: "overwritten", by: read };
    }
  }
}

/** By access, a shortest way to it. */
function waysFrom(start: number, edges: readonly Precedence[]): Map<number, Precedence[]> {
  const ways = new Map(edges.filter(({ from }) => from === start).map((edge) => [edge.to, [edge]]));
  for (const [at, way] of ways)
    for (const edge of edges) if (edge.from === at && !ways.has(edge.to)) ways.set(edge.to, [...way, edge]);
  return ways;
}

function shortestCycle(edges: readonly Precedence[]): Precedence[] | undefined {
  const starts = [...new Set(edges.map(({ from }) => from))].sort((a, b) => a - b);
  return starts
    .flatMap((start) => [waysFrom(start, edges).get(start)].filter((way) => way !== undefined))
    .sort((a, b) => a.length - b.length)[0];
}
