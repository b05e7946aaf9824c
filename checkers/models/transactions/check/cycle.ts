/** One cycle of dependencies: its kind, its common name, and its simplest form. */

import { OK } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import { type CYCLE_KINDS, DATA_ORDER, type Order, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import type { CycleShape } from "../spec/witness.ts";
import { type Dependency, INFERRED, PROCESS, REALTIME, RW, WR, WW } from "./dependency-graph.ts";
import type { Transactions } from "./transactions.ts";

export type Cycle = readonly Dependency[];

export type CycleKind = (typeof CYCLE_KINDS)[number];

export function kindOf(cycle: Cycle): CycleKind {
  const rwCount = cycle.filter(({ kind }) => kind & RW).length;
  if (rwCount === 0) return cycle.some(({ kind }) => kind & WR) ? "G1c" : "G0";
  if (rwCount === 1) return "G-single-item";
  return cycle.some(({ kind }, i) => kind & cycle.at(i - 1)!.kind & RW) ? "G2-item" : "G-nonadjacent-item";
}

/** Whether it is an anti-dependency on a predicate, rather than on an item. */
export function missesRow({ kind, scan }: Dependency): boolean {
  return (kind & RW) !== 0 && scan !== undefined;
}

export function orderOf(dependencies: readonly Dependency[]): Order {
  if (dependencies.some(({ kind }) => kind & REALTIME)) return REAL_TIME_ORDER;
  return dependencies.some(({ kind }) => kind & PROCESS) ? SESSION_ORDER : DATA_ORDER;
}

/** The classic name for the cycle, if it has one. */
export function shapeOf({ key }: Transactions, cycle: Cycle): CycleShape | undefined {
  const firstRw = cycle.findIndex(({ kind }) => kind & RW);
  if (firstRw < 0) return undefined;
  if (cycle.some(missesRow)) return "phantom";
  const turned = [...cycle.slice(firstRw), ...cycle.slice(0, firstRw)];
  const pattern = turned.map(({ kind }) => (kind & RW ? "rw" : kind & WR ? "wr" : kind & WW ? "ww" : "then")).join(" ");
  const oneKey = new Set(cycle.filter(({ cause }) => cause >= 0).map(({ cause }) => key[cause])).size === 1;
  if (/^rw (ww|rw)$/.test(pattern) && oneKey) return "lost update";
  if (/^rw( rw)+$/.test(pattern)) return "write skew";
  if (pattern === "rw wr rw wr") return "long fork";
  if (pattern === "rw wr") return oneKey ? "non-repeatable read" : "fractured read";
  return /^rw( ww)*( wr)? then$/.test(pattern) && oneKey ? "stale read" : undefined;
}

/** Joins runs of session order, and lets real time skip every transaction that it can. It never makes a cycle milder. */
export function shortened(txns: Transactions, path: readonly Dependency[]): Dependency[] {
  const { history, operations } = txns;
  const usesRealTime = orderOf(path) === REAL_TIME_ORDER;
  const short: Dependency[] = [];
  /** Where in `short` the transaction is that finished first, since the last dependency that must stay. */
  let earliest = -1;
  const finish = (at: number): number => {
    const txn = short[at]!.from;
    return operations.outcome[txn] === OK ? operations.completion[txn]! : Infinity;
  };
  for (const dependency of path) {
    const previous = short.at(-1);
    if (previous && previous.kind & dependency.kind & PROCESS)
      short[short.length - 1] = { ...previous, to: dependency.to };
    else short.push(dependency);
    if (!usesRealTime) continue;
    const last = short.length - 1;
    if (dependency.kind & (RW | INFERRED)) earliest = -1;
    else if (earliest >= 0 && earliest < last && finish(earliest) < startOf(history, operations, dependency.to)) {
      const { from } = short[earliest]!;
      short.length = earliest;
      short.push({ from, to: dependency.to, kind: REALTIME, cause: -1, lastCause: -1 });
    } else if (earliest < 0 || finish(last) < finish(earliest)) earliest = last;
  }
  return short;
}

/** A cycle of a split graph may pass a transaction twice. The part between the two visits is then a cycle too. */
export function withoutRepeats(cycle: Cycle): Cycle {
  // Each of the two parts has two dependencies or more.
  if (cycle.length < 4) return cycle;
  const leaves = new Map<number, number>();
  for (const [i, { from }] of cycle.entries()) {
    if (leaves.has(from)) return cycle.slice(leaves.get(from), i);
    leaves.set(from, i);
  }
  return cycle;
}

/** The same cycle, starting at its earliest transaction. */
export function fromEarliest(cycle: Cycle): Cycle {
  const first = cycle.reduce((best, { from }, i) => (from < cycle[best]!.from ? i : best), 0);
  return [...cycle.slice(first), ...cycle.slice(0, first)];
}
