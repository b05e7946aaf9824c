/**
 * Finds the cycles that a level forbids (Adya 1999).
 *
 * Components decide: a level's graph has a cycle or it has none, in linear time. Searching only picks an example from
 * each strongly connected component (SCC), so no budget can cost a level its verdict. Graver kinds are sought first,
 * and an SCC that holds one is not searched for the kinds that it is a case of.
 */

import type { Anomalies } from "../../../engine/report.ts";
import { type Components, findComponents } from "../../../graph/components.ts";
import { type Graph, topologicalOrder } from "../../../graph/graph.ts";
import { groupBy, membersOf } from "../../../graph/groups.ts";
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
import { type DependencyGraph, orderMask, PROCESS, RW, WR, WW } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { describeCycle } from "./explain-cycles.ts";

interface Stage {
  readonly mask: number;
  readonly split: boolean;
  /** Every cycle of the kind has an edge like this, so searches start at one. */
  readonly seed: number;
}

const STAGES: Record<CycleKind, Stage> = {
  G0: { mask: WW, split: false, seed: WW },
  G1c: { mask: WW | WR, split: false, seed: WR },
  "G-single-item": { mask: WW | WR | RW, split: true, seed: RW },
  "G-nonadjacent-item": { mask: WW | WR | RW, split: true, seed: RW },
  "G2-item": { mask: WW | WR | RW, split: false, seed: RW },
};

/** How many cycles of an SCC are compared, to show a short one. */
const CANDIDATES_PER_EXAMPLE = 64;
/** Seeking G-single is quadratic at worst, so it stops after this many steps for each edge, and a million more. */
const SINGLE_STEPS_PER_EDGE = 40;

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
    for (const order of ORDERS.slice(0, mostOrder + 1)) {
      const graphs = cyclic && new StageGraphs(cyclic, order);
      for (const kind of kinds) {
        if (graphs && !this.searched.has(typeName(kind, order))) this.searchStage(graphs, kind, order);
        this.searched.add(typeName(kind, order));
      }
    }
  }

  /** The part of the graph that is on cycles, if any is. Nearly always it is a small part. */
  private cyclicPart(mildest: CycleKind, order: Order): DependencyGraph | undefined {
    const { mask, split } = STAGES[mildest];
    const { txns, versions } = this.evidence;
    // Lists need the edges of real time only to show a cycle. Registers need them anyway, to order their writes.
    const known = this.evidence.graphWith(versions.lists && order === REAL_TIME_ORDER ? DATA_ORDER : order);
    if (!split && isAcyclic(txns, known, mask | orderMask(order))) return undefined;
    const whole = this.evidence.graphWith(order);
    const graph = whole.select(mask | orderMask(order), split);
    if (split && topologicalOrder(graph)) return undefined;
    const { sccOf } = findComponents(graph, whole.txnCount - 1);
    const kept = new Uint8Array(whole.vertexCount);
    for (let vertex = 0; vertex < sccOf.length; vertex++) if (sccOf[vertex]! >= 0) kept[whole.unsplit(vertex)] = 1;
    // Real time includes session order, so the lesser orders' cycles are all within these SCCs.
    if (order === REAL_TIME_ORDER) this.evidence.graphWith(SESSION_ORDER);
    return whole.part(kept, mask | orderMask(order) | PROCESS);
  }

  private searchStage(graphs: StageGraphs, kind: CycleKind, order: Order): void {
    const { part } = graphs;
    const { graph, components } = graphs.of(kind);
    const { sccOf, sccCount } = components;
    if (sccCount === 0) return;
    const explained = new Uint8Array(sccCount);
    const isOnGraver = this.txnsOnCasesOf({ base: kind, order });
    for (let vertex = 0; vertex < part.txnCount; vertex++) {
      if (sccOf[vertex]! >= 0 && isOnGraver[part.txnOf(vertex)]) explained[sccOf[vertex]!] = 1;
    }

    const sccs = groupBy(sccOf, sccCount);
    const finder = new PathFinder(graph);
    const maxSteps = kind === "G-single-item" ? SINGLE_STEPS_PER_EDGE * graph.targets.length + 1e6 : Infinity;
    for (let scc = 0; scc < sccCount; scc++) {
      if (explained[scc]) continue;
      const wanted = this.anomalies.count(typeName(kind, order)) === 0 ? CANDIDATES_PER_EXAMPLE : 1;
      const labels = shortCycle(graphs, kind, finder, membersOf(sccs, scc), wanted, maxSteps);
      if (labels) this.report(shortened(this.evidence.txns, withoutRepeats(part.dependenciesOn(labels))), kind);
      else if (finder.steps > maxSteps) this.inconclusive = true;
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

/** The graphs of one order's stages, each built once. */
class StageGraphs {
  readonly part: DependencyGraph;
  private readonly order: Order;
  private readonly built = new Map<string, { graph: Graph; components: Components }>();

  constructor(part: DependencyGraph, order: Order) {
    this.part = part;
    this.order = order;
  }

  of(kind: CycleKind): { graph: Graph; components: Components } {
    const { mask, split } = STAGES[kind];
    let entry = this.built.get(`${mask} ${split}`);
    if (!entry) {
      const graph = this.part.select(mask | orderMask(this.order), split);
      entry = { graph, components: findComponents(graph, this.part.txnCount - 1) };
      this.built.set(`${mask} ${split}`, entry);
    }
    return entry;
  }
}

/** The labels of the shortest among the first `wanted` cycles through the SCC's seed edges. */
function shortCycle(
  graphs: StageGraphs,
  kind: CycleKind,
  finder: PathFinder,
  vertices: Int32Array,
  wanted: number,
  maxSteps: number,
): number[] | undefined {
  const { part } = graphs;
  const { graph, components } = graphs.of(kind);
  const { sccOf } = components;
  const scc = sccOf[vertices[0]!]!;
  // Without rw edges, a path can only lead to lower components of this graph, which keeps a G-single search local.
  const depth = kind === "G-single-item" ? graphs.of("G1c").components.of : undefined;
  let best: number[] | undefined;
  let tried = 0;
  for (const vertex of vertices) {
    const txn = part.unsplit(vertex);
    if (txn >= part.txnCount) continue;
    const allows = (edge: number, target: number): boolean => {
      if (sccOf[target] !== scc) return false;
      if (!depth || edge < 0) return true;
      if (part.kind[edge]! & RW && part.from[edge]! < part.txnCount) return false;
      return depth[part.unsplit(target)]! >= depth[txn]!;
    };
    for (let slot = graph.starts[vertex]!; slot < graph.starts[vertex + 1]!; slot++) {
      const seed = graph.labels[slot]!;
      if (seed < 0 || !(part.kind[seed]! & STAGES[kind].seed) || sccOf[graph.targets[slot]!] !== scc) continue;
      if (finder.steps > maxSteps) return best;
      const path = finder.find(graph.targets[slot]!, (at) => at === vertex, allows, best ? best.length - 2 : Infinity);
      if (path) best = [seed, ...path];
      if (best && (++tried === wanted || best.length === 2)) return best;
    }
  }
  return best;
}
