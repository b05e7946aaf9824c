/**
 * Finds the cycles that a level forbids (Adya 1999).
 *
 * Components decide: a level's graph has a cycle or it has none, in linear time. Searching only picks an example from
 * each strongly connected component (SCC), so no budget can cost a level its verdict. Graver kinds are sought first,
 * and an SCC that holds one is not searched for the kinds that it is a case of.
 */

import type { Anomalies } from "../../../engine/report.ts";
import { findComponents } from "../../../graph/components.ts";
import { topologicalOrder } from "../../../graph/graph.ts";
import { type Groups, groupBy } from "../../../graph/groups.ts";
import { PathFinder } from "../../../graph/paths.ts";
import {
  type AnomalyType,
  CYCLE_KINDS,
  DATA_ORDER,
  isCaseOf,
  ORDERS,
  type Order,
  REAL_TIME_ORDER,
  SESSION_ORDER,
  typeName,
} from "../spec/anomaly-types.ts";
import { isAcyclic } from "./acyclic.ts";
import { type Cycle, type CycleKind, kindOf, orderOf, shortened, withoutRepeats } from "./cycle.ts";
import { onCycles, PATTERNS, type Stage, StageGraphs } from "./cycle-stages.ts";
import { type DependencyGraph, orderMask, PROCESS, RW } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { describeCycle } from "./explain-cycles.ts";

/** How many cycles of an SCC are compared, to show a short one. */
const CANDIDATES_PER_EXAMPLE = 64;
/** Seeking G-single is quadratic at worst, so it stops after this many steps for each edge, and a million more. */
const SINGLE_STEPS_PER_EDGE = 40;

const FEW_ANOMALIES = 100;

/** The cycles of one type. */
interface Found extends AnomalyType {
  /** For each, a transaction whose commit is on it. */
  readonly txns: number[];
}

export class CycleSearch {
  /** Whether some cycle may have gone unreported under its gravest name. Levels are decided all the same. */
  inconclusive = false;
  private readonly evidence: Evidence;
  private readonly anomalies: Anomalies;
  private readonly searched = new Set<string>();
  private readonly found = new Map<string, Found>();

  constructor(evidence: Evidence, anomalies: Anomalies) {
    this.evidence = evidence;
    this.anomalies = anomalies;
  }

  /** Reports the cycles of this kind and all graver ones, with this order and all lesser ones. */
  search(mildest: CycleKind, mostOrder: Order): void {
    if (this.searched.has(typeName(mildest, mostOrder))) return;
    const cyclic = this.cyclicPart(mildest, mostOrder);
    const kinds = CYCLE_KINDS.slice(0, CYCLE_KINDS.indexOf(mildest) + 1);
    const stages = cyclic && new StageGraphs(cyclic, mostOrder);
    for (const order of ORDERS.slice(0, mostOrder + 1)) {
      for (const kind of kinds) {
        if (stages && !this.searched.has(typeName(kind, order))) this.searchStage(stages, kind, order);
        this.searched.add(typeName(kind, order));
      }
    }
  }

  /** The part of the graph that is on cycles, if any is. Nearly always it is a small part. */
  private cyclicPart(mildest: CycleKind, order: Order): DependencyGraph | undefined {
    const { mask, split } = PATTERNS[mildest];
    const { txns, versions } = this.evidence;
    // Lists need the edges of real time only to show a cycle. Registers need them anyway, to order their writes.
    const known = this.evidence.graphWith(versions.lists && order === REAL_TIME_ORDER ? DATA_ORDER : order);
    // One anomaly seldom comes alone, and then asking first only costs time.
    if (!split && this.anomalies.total < FEW_ANOMALIES && isAcyclic(txns, known, mask | orderMask(order)))
      return undefined;
    const whole = this.evidence.graphWith(order);
    const graph = whole.select(mask | orderMask(order), split);
    if (split && topologicalOrder(graph)) return undefined;
    const kept = onCycles(whole, findComponents(graph, whole.txnCount - 1));
    // Real time includes session order, so the lesser orders' cycles are all within these SCCs.
    if (order === REAL_TIME_ORDER) this.evidence.graphWith(SESSION_ORDER);
    return whole.part(kept, mask | orderMask(order) | PROCESS);
  }

  private searchStage(stages: StageGraphs, kind: CycleKind, order: Order): void {
    const stage = stages.of(kind, order);
    const { sccOf, sccCount } = stage.components;
    if (sccCount === 0) return;
    const explained = sccsWith(stage, this.txnsOnCasesOf({ base: kind, order }));
    const seeker = new CycleSeeker(stage, kind, kind === "G-single-item" ? stages.depth : undefined);
    const sccs = groupBy(sccOf, sccCount);
    const name = typeName(kind, order);
    for (let scc = 0, hasExample = false; scc < sccCount; scc++) {
      if (explained[scc]) continue;
      hasExample ||= this.anomalies.count(name) > 0;
      const labels = seeker.shortCycle(sccs, scc, hasExample ? 1 : CANDIDATES_PER_EXAMPLE);
      if (labels) this.report(shortened(this.evidence.txns, withoutRepeats(stage.part.dependenciesOn(labels))), kind);
      else if (seeker.isSpent) this.inconclusive = true;
    }
  }

  /** By transaction, whether it stands for a cycle that was found and is a case of `wider`. */
  private txnsOnCasesOf(wider: AnomalyType): Uint8Array {
    const marks = new Uint8Array(this.evidence.txns.count);
    for (const found of this.found.values()) if (isCaseOf(found, wider)) for (const txn of found.txns) marks[txn] = 1;
    return marks;
  }

  private report(cycle: Cycle, sought: CycleKind): void {
    const base = kindOf(cycle);
    const order = orderOf(cycle);
    if (!isCaseOf({ base, order }, { base: sought, order })) this.inconclusive = true;
    const name = typeName(base, order);
    if (!this.found.has(name)) this.found.set(name, { base, order, txns: [] });
    this.found.get(name)!.txns.push((cycle.find(({ kind }) => !(kind & RW)) ?? cycle[0]!).from);
    this.anomalies.add(name, () => describeCycle(this.evidence.versions, cycle));
  }
}

/** By SCC, whether it has the commit of a transaction that is marked. */
function sccsWith({ part, components: { sccOf, sccCount } }: Stage, marks: Uint8Array): Uint8Array {
  const has = new Uint8Array(sccCount);
  for (let vertex = 0; vertex < part.txnCount; vertex++) {
    if (marks[part.txnOf(vertex)] && sccOf[vertex]! >= 0) has[sccOf[vertex]!] = 1;
  }
  return has;
}

class CycleSeeker {
  private readonly stage: Stage;
  private readonly seed: number;
  private readonly finder: PathFinder;
  private readonly maxSteps: number;
  private readonly depth: Int32Array | undefined;
  /** Where the cycle that is sought starts and ends. */
  private start = 0;

  /** With `depth`, a cycle may have no rw edge but its first. */
  constructor(stage: Stage, kind: CycleKind, depth: Int32Array | undefined) {
    this.stage = stage;
    this.seed = PATTERNS[kind].seed;
    this.finder = new PathFinder(stage.graph);
    this.maxSteps = depth ? SINGLE_STEPS_PER_EDGE * stage.graph.targets.length + 1e6 : Infinity;
    this.depth = depth;
  }

  get isSpent(): boolean {
    return this.finder.steps > this.maxSteps;
  }

  /** The labels of the shortest among the first `wanted` cycles through the SCC's seed edges. */
  shortCycle({ starts, members }: Groups, scc: number, wanted: number): number[] | undefined {
    const { part, graph, components } = this.stage;
    let best: number[] | undefined;
    let tried = 0;
    for (let at = starts[scc]!; at < starts[scc + 1]!; at++) {
      const vertex = members[at]!;
      if (part.unsplit(vertex) >= part.txnCount) continue;
      this.start = vertex;
      for (let slot = graph.starts[vertex]!; slot < graph.starts[vertex + 1]!; slot++) {
        const seed = graph.labels[slot]!;
        const target = graph.targets[slot]!;
        if (seed < 0 || !(part.kind[seed]! & this.seed) || components.sccOf[target] !== scc) continue;
        if (this.isSpent) return best;
        const path = this.finder.find(target, this.isStart, this.allows, best ? best.length - 2 : Infinity);
        if (path) best = [seed, ...path];
        if (best && (++tried === wanted || best.length === 2)) return best;
      }
    }
    return best;
  }

  private readonly isStart = (vertex: number): boolean => vertex === this.start;

  private readonly allows = (edge: number, target: number): boolean => {
    const { depth, start } = this;
    const { part, components } = this.stage;
    if (components.sccOf[target] !== components.sccOf[start]) return false;
    if (!depth || edge < 0) return true;
    if (part.kind[edge]! & RW && part.from[edge]! < part.txnCount) return false;
    return depth[part.unsplit(target)]! >= depth[part.unsplit(start)]!;
  };
}
