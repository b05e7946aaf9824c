/** What the tests of the levels share: a budget, and the orders that a trace itself gives. */

import type { Graph } from "../../../graph/graph.ts";
import { groupBy } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import type { Trace } from "../spec/trace.ts";

/** Gives some accesses near a violation, or undefined if there is none. It may throw `Spent`. */
export type Test = (trace: Trace, budget: Budget) => readonly number[] | undefined;

export class Spent extends Error {}

export class Budget {
  left: number;

  constructor(steps: number) {
    this.left = steps;
  }

  spend(steps: number): void {
    this.left -= steps;
    if (this.left < 0) throw new Spent();
  }
}

/** A sweep does this many accesses in the time of one step of a search. */
export const SWEPT_PER_STEP = 32;

/** By access, the last acknowledged one of its session before it, or -1. */
export function predecessors({ count, sessionCount, session, end }: Trace): Int32Array {
  const last = new Int32Array(sessionCount).fill(-1);
  const previous = new Int32Array(count);
  for (let access = 0; access < count; access++) {
    previous[access] = last[session[access]!]!;
    if (end[access]! >= 0) last[session[access]!] = access;
  }
  return previous;
}

export class Edges {
  private readonly from = new IntList();
  private readonly to = new IntList();

  /** Session order and reads-from, whose closure is causal order. */
  static causal(trace: Trace): Edges {
    const edges = new Edges();
    const previous = predecessors(trace);
    for (let access = 0; access < trace.count; access++) {
      if (previous[access]! >= 0) edges.add(previous[access]!, access);
      if (trace.source[access]! >= 0) edges.add(trace.source[access]!, access);
    }
    return edges;
  }

  add(from: number, to: number): void {
    this.from.push(from);
    this.to.push(to);
  }

  graph(vertexCount: number): Graph {
    const { starts, members } = groupBy(this.from.view(), vertexCount);
    return { vertexCount, starts, targets: members.map((edge) => this.to.items[edge]!), labels: members };
  }
}

export function everyAccess({ count }: Trace): Int32Array {
  return new Int32Array(count).map((_, access) => access);
}
