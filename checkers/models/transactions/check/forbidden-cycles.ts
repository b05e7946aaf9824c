/**
 * A small graph of dependencies that gains and loses edges, and finds the cycles that a level forbids.
 *
 * Given the version that each read saw and the order of each key's writes, a level holds exactly if no cycle has its
 * pattern (Cerone, Gotsman and Yang, CONCUR 2017). Each pattern is a small automaton over the kinds of edge.
 */

import { OK } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import { addTo } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Family } from "../spec/levels.ts";
import { missesRow } from "./cycle.ts";
import { type Dependency, REALTIME, RW, WR, WW } from "./dependency-graph.ts";
import type { Transactions } from "./transactions.ts";

/** A dependency, with the suppositions that it rests on. */
export interface Arc<Use> extends Dependency {
  readonly uses: readonly Use[];
}

const STUCK = -1;
const STATES = 6;
/** In a pattern with one rw: it has been taken. The rest of the state says how far the other edges go. */
const MISSED = 1;
const TOO_FAR = 4;

/** The state after an edge. Every pattern starts at 0. */
function advance(family: Family, state: number, kind: number): number {
  const isRw = (kind & RW) !== 0;
  switch (family) {
    case "read-committed":
      return isRw ? STUCK : 0;
    // No rw follows another.
    case "snapshot-isolation":
      return isRw && state === 1 ? STUCK : Number(isRw);
    // Every rw follows a wr.
    case "prefix":
      return isRw && state === 1 ? STUCK : Number(!(kind & WR));
    // One rw at most; for causal with no ww beside it, and for read atomic with one other edge.
    case "parallel-snapshot-isolation":
    case "causal-cerone":
    case "read-atomic": {
      if (isRw) return state & MISSED || state >= TOO_FAR ? STUCK : state | MISSED;
      const length =
        family === "parallel-snapshot-isolation" ? 0 : kind & WW ? TOO_FAR : family === "read-atomic" ? 2 : 0;
      const far = Math.min(TOO_FAR, (state & ~MISSED) + length);
      return state & MISSED && far === TOO_FAR ? STUCK : far | (state & MISSED);
    }
    default:
      return 0;
  }
}

interface Visit<Use> {
  readonly arc: Arc<Use>;
  readonly state: number;
  readonly before: Visit<Use> | undefined;
}

export class CycleFinder<Use> {
  steps = 0;
  /** Oldest first. */
  readonly arcs: Arc<Use>[] = [];
  private readonly txns: Transactions;
  private readonly family: Family;
  private readonly leaving = new Map<number, Arc<Use>[]>();
  /** Those that real time orders, by their starts. It takes no arcs. */
  private readonly timed: readonly number[];

  constructor(txns: Transactions, family: Family, timed: Iterable<number>) {
    this.txns = txns;
    this.family = family;
    this.timed = [...timed].sort((a, b) => this.startOf(a) - this.startOf(b) || a - b);
  }

  add(arc: Arc<Use>): void {
    this.steps += 10;
    if (arc.from === arc.to || (this.family === "repeatable-read" && missesRow(arc))) return;
    addTo(this.leaving, arc.from, arc);
    this.arcs.push(arc);
  }

  /** Keeps the first `count` arcs. */
  keep(count: number): void {
    while (this.arcs.length > count) this.leaving.get(this.arcs.pop()!.from)!.pop();
  }

  /** A shortest forbidden cycle that starts with the arc, if it has one of at most `maxLength` arcs. */
  cycleThrough(first: Arc<Use>, maxLength = Infinity): Arc<Use>[] | undefined {
    const { family, timed } = this;
    const { outcome, completion } = this.txns.operations;
    const wraps = family === "snapshot-isolation" || family === "prefix";
    const reached = new Set<number>();
    /** By state, the place in `timed` from which all have been reached through real time. */
    const timedFrom = new Array<number>(STATES).fill(timed.length);
    let next: Visit<Use>[] = [];
    const follow = (arc: Arc<Use>, before: Visit<Use> | undefined): void => {
      const state = advance(family, before?.state ?? 0, arc.kind);
      this.steps += 5;
      if (state === STUCK || reached.has(STATES * arc.to + state)) return;
      reached.add(STATES * arc.to + state);
      next.push({ arc, state, before });
    };
    follow(first, undefined);
    for (let length = 1; next.length > 0 && length <= maxLength; length++) {
      const visits = next;
      const end = visits.find(
        ({ arc, state }) => arc.to === first.from && !(wraps && advance(family, state, first.kind) === STUCK),
      );
      if (end) return pathTo(end);
      next = [];
      for (const visit of visits) {
        const from = visit.arc.to;
        for (const arc of this.leaving.get(from) ?? []) follow(arc, visit);
        const state = advance(family, visit.state, REALTIME);
        if (state === STUCK || outcome[from] !== OK) continue;
        const later = countWhile(timed, (txn) => this.startOf(txn) <= completion[from]!);
        for (; timedFrom[state]! > later; timedFrom[state]!--) {
          follow(
            { from, to: timed[timedFrom[state]! - 1]!, kind: REALTIME, cause: -1, lastCause: -1, uses: [] },
            visit,
          );
        }
      }
    }
    return undefined;
  }

  private startOf(txn: number): number {
    return startOf(this.txns.history, this.txns.operations, txn);
  }
}

function pathTo<Use>(end: Visit<Use>): Arc<Use>[] {
  const path: Arc<Use>[] = [];
  for (let visit: Visit<Use> | undefined = end; visit; visit = visit.before) path.push(visit.arc);
  return path.reverse();
}
