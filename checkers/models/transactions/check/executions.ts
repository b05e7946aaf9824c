/**
 * Decides a level by a search for an execution: where a read has a choice of writers, where there are scans, and for
 * prefix consistency, parallel snapshot isolation and per-key strict serializability. All are NP-complete.
 */

import { INFO, OK } from "../../../../histories/history.ts";
import { type Operations, operationsWith, startOf } from "../../../../histories/operations.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { findComponents } from "../../../graph/components.ts";
import { meetDemands, type Outcome, type Sweep } from "../../../graph/demands.ts";
import type { Graph } from "../../../graph/graph.ts";
import { PathFinder } from "../../../graph/paths.ts";
import { type Order, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { type Family, PER_KEY } from "../spec/levels.ts";
import { addRealTimeOrder, addSessionOrder, dataDependencies } from "./dependencies.ts";
import { type DependencyGraph, PROCESS, REALTIME, RW, WR, WW } from "./dependency-graph.ts";
import { Effects, type Note } from "./effects.ts";
import { explainCore } from "./explain-arguments.ts";
import { guessAll, isBySession } from "./first-guess.ts";
import { addKeyOrder } from "./key-order.ts";
import { Observations } from "./observations.ts";
import { SightRules } from "./sight-rules.ts";
import { SnapshotRules } from "./snapshot-rules.ts";
import { type Transactions, transactionsWith } from "./transactions.ts";
import { OPEN, type Versions } from "./versions.ts";
import { movesOf } from "./write-orders.ts";

export interface Inquiry {
  readonly family: Family;
  readonly order: Order;
  readonly maxSteps: number;
  /**
   * A narrower search, whose failure shows nothing: all transactions keep real time, or the commits of writers do. For
   * completions only, each is taken to have begun as the one before it in its session ended.
   */
  readonly timed?: "all" | "commits";
  /** With `commits`: a transaction sees all that ended this many events before it began, or twice as many. */
  readonly lag?: number;
  /** It is enough to find an execution in which every unanswered delete writes. */
  readonly deletesWrite?: boolean;
  /** Pairs of transactions of which the first must commit before the second begins. */
  readonly supposing?: readonly (readonly [number, number])[];
}

export type Finding =
  /** `moves` are as `replays` takes them. */
  | { readonly outcome: "found"; moves(): Int32Array }
  /** `explain` gives nothing if the argument is too long to spell out. */
  | { readonly outcome: "impossible"; explain(): Anomaly | undefined }
  | { readonly outcome: "budget spent"; readonly settledShare: number };

/** At these a transaction sees some earlier ones, rather than all up to a point. */
const PARTIAL_SIGHT: readonly Family[] = ["read-atomic", "causal-cerone", "parallel-snapshot-isolation"];
/** An edge of per-key order costs about this many steps, mostly for its memory. */
const STEPS_PER_EDGE = 50;
const LAGS = [32, 256];
const RECENT_TIMEOUTS = 16;
const IMPATIENT_ROUNDS = 8;
const CYCLES_COMPARED = 16;

/** Whether tracing the reads has left more open than the order of writes. */
export function hasChoices({ txns, isPlain, source }: Versions): boolean {
  return !isPlain && (txns.hasRows || source.includes(OPEN));
}

/** The history must have none of the anomalies that single reads show and the level forbids. */
export class Executions {
  private readonly seen: Observations;

  constructor(versions: Versions) {
    this.seen = new Observations(versions);
  }

  ask(inquiry: Inquiry): Finding {
    const { family, order, maxSteps, timed, deletesWrite = false } = inquiry;
    const { seen } = this;
    const txns = timed ? withStarts(seen.txns) : seen.txns;
    const versions = { ...seen.versions, txns, committed: seen.takesPart };
    const dependencies = this.dependenciesFor(versions, inquiry);
    if (!dependencies) return { outcome: "budget spent", settledShare: 0 };
    const isPartial = PARTIAL_SIGHT.includes(family);
    const split = family === "snapshot-isolation" || family === "prefix";
    const mask = WW | WR | (isPartial || family === "read-committed" ? 0 : RW) | PROCESS | REALTIME;
    const toCommit = RW | (family === "prefix" ? WW : 0) | (timed === "commits" ? REALTIME : 0);
    const graph = dependencies.select(mask, split, toCommit);
    const impossible = (notes: readonly Note[], vertices: readonly number[]): Finding => {
      const members = vertices.map((vertex) => dependencies.unsplit(vertex)).filter((txn) => txn < txns.count);
      return { outcome: "impossible", explain: () => explainCore(seen, [...notes, { txns: members }], family, order) };
    };

    const guess = guessAll(versions, dependencies, graph);
    if (!guess) return impossible([], shortCycle(graph, dependencies));
    const layout = {
      family,
      realTime: order === REAL_TIME_ORDER || timed ? txns.operations : undefined,
      toBegin: split ? dependencies.vertexCount : 0,
    };
    // To try a write that timed out long ago takes a sweep of all since, so only a read that needs one is allowed it.
    const patient = new Set<number>();
    let effects: Effects;
    let result: Outcome<Note>;
    for (let round = 1; ; round++) {
      const rulesOf = (sweep: Sweep) =>
        isPartial
          ? new SightRules(seen, effects, sweep, family, order === SESSION_ORDER)
          : new SnapshotRules(seen, effects, sweep, {
              ...layout,
              patient: round <= IMPATIENT_ROUNDS ? patient : undefined,
            });
      effects = new Effects(seen.versions, deletesWrite);
      result = meetDemands<Note>(graph, guess, rulesOf, maxSteps);
      if (result.outcome !== "impossible") break;
      const narrowed = result.notes.filter(({ isNarrowed }) => isNarrowed);
      if (narrowed.length === 0) return impossible(result.notes, result.vertices);
      for (const { reads } of narrowed) patient.add(reads![0]![0]);
    }
    if (result.outcome === "budget spent")
      return { outcome: "budget spent", settledShare: result.settled / guess.length };
    const [{ tookEffect }, found] = [effects, result.order];
    return { outcome: "found", moves: () => movesOf(tookEffect, dependencies, found, split) };
  }

  /** Gives nothing if they are more than the budget allows. */
  private dependenciesFor(
    versions: Versions,
    { family, order, maxSteps, timed, lag, supposing = [] }: Inquiry,
  ): DependencyGraph | undefined {
    const dependencies = dataDependencies(versions);
    for (const [first, second] of supposing) dependencies.add(first, second, WW);
    if (family === PER_KEY)
      return addKeyOrder(this.seen, dependencies, maxSteps / STEPS_PER_EDGE) ? dependencies : undefined;
    if (order === SESSION_ORDER) addSessionOrder(versions, dependencies);
    if (timed === "commits" && !PARTIAL_SIGHT.includes(family)) {
      const writers = new Uint8Array(versions.txns.count);
      for (const write of this.seen.writesOfKey.members) writers[versions.txns.owner[write]!] = 1;
      addRealTimeOrder({ ...versions, committed: writers }, dependencies);
      if (lag) addLaggingOrder(versions, dependencies, lag);
    } else if (order === REAL_TIME_ORDER || timed) addRealTimeOrder(versions, dependencies);
    return dependencies;
  }
}

/** A junction for each stretch of `lag` events follows what ended in it, and leads to what began two stretches on. */
function addLaggingOrder({ txns, committed }: Versions, graph: DependencyGraph, lag: number): void {
  const { history, operations } = txns;
  const first = graph.vertexCount;
  for (let event = 0; event < history.length; event += lag) {
    const junction = graph.addJunction();
    if (event > 0) graph.add(junction - 1, junction, PROCESS);
  }
  for (let txn = 0; txn < txns.count; txn++) {
    if (!committed[txn]) continue;
    const before = Math.floor(startOf(history, operations, txn) / lag) - 2;
    if (before >= 0) graph.add(first + before, txn, PROCESS);
    if (operations.outcome[txn] === OK) graph.add(txn, first + Math.floor(operations.completion[txn]! / lag), PROCESS);
  }
}

function withStarts(txns: Transactions): Transactions {
  const { hasRealTime, count, session, sessionCount, completion, outcome } = txns.operations;
  if (hasRealTime) return txns;
  const ended = new Int32Array(sessionCount).fill(-1);
  const timeouts: number[] = [];
  const lostStarts = new Map<number, number>();
  let [unreplaced, firstUnreplaced] = [0, -1];
  for (let txn = 0; txn < count; txn++) {
    let before = ended[session[txn]!]!;
    if (before < 0) {
      // A client goes on in a new session after a timeout: one of the last few, since all before were replaced.
      before = Math.max(firstUnreplaced, timeouts.at(-RECENT_TIMEOUTS) ?? -1);
      unreplaced = Math.max(0, unreplaced - 1);
    }
    lostStarts.set(txn, before + 1);
    if (outcome[txn] === INFO) {
      if (unreplaced++ === 0) firstUnreplaced = completion[txn]!;
      timeouts.push(completion[txn]!);
    }
    ended[session[txn]!] = completion[txn]!;
  }
  return transactionsWith(txns, { operations: operationsWith(txns.operations, { hasRealTime: true, lostStarts }) });
}

/**
 * The inquiries to try in turn. An execution that any of them finds keeps the level, and the last is the level itself.
 * The others narrow the search by real time and sessions, which most histories keep, or keep but for stale reads.
 */
export function inquiriesFor(family: Family, order: Order, operations: Operations): Omit<Inquiry, "maxSteps">[] {
  const asked = { family, order };
  if (family === PER_KEY) return [{ family: "serializable", order }, asked];
  if (order === REAL_TIME_ORDER) return [asked];
  const strongest = PARTIAL_SIGHT.includes(family) ? "snapshot-isolation" : family;
  const inTime: Omit<Inquiry, "maxSteps">[] = [
    operations.hasRealTime
      ? { family: strongest, order: REAL_TIME_ORDER }
      : { family: strongest, order: SESSION_ORDER, timed: "all" },
    ...(strongest === family ? LAGS : []).map((lag) => ({ ...asked, timed: "commits", lag }) as const),
    { ...asked, timed: "commits" },
  ];
  const inSessions = order < SESSION_ORDER && strongest === family ? [{ family, order: SESSION_ORDER } as const] : [];
  return [...(operations.hasRealTime || !isBySession(operations) ? inTime : []), ...inSessions, asked];
}

/** The vertices of the shortest among the cycles through a few of the first transactions that are on any. */
function shortCycle(graph: Graph, dependencies: DependencyGraph): number[] {
  const { sccOf } = findComponents(graph, dependencies.txnCount - 1);
  const finder = new PathFinder(graph);
  let best: number[] | undefined;
  for (let txn = 0, tried = 0; txn < dependencies.txnCount && tried < CYCLES_COMPARED; txn++) {
    for (let slot = graph.starts[txn]!; sccOf[txn]! >= 0 && slot < graph.starts[txn + 1]!; slot++) {
      if (sccOf[graph.targets[slot]!] !== sccOf[txn] || tried++ >= CYCLES_COMPARED) continue;
      const isInside = (_: number, target: number): boolean => sccOf[target] === sccOf[txn];
      const path = finder.find(graph.targets[slot]!, (at) => at === txn, isInside, best?.length);
      if (path) best = [graph.labels[slot]!, ...path];
    }
  }
  return best!.filter((edge) => edge >= 0).map((edge) => dependencies.from[edge]!);
}
