/**
 * Finds the cycles that a level forbids (Adya 1999).
 *
 * Components decide: a level's graph has a cycle or it has none, in linear time. Searching only picks an example from
 * each strongly connected component (SCC), so no budget can cost a level its verdict. Graver kinds are sought first,
 * and an SCC that holds one is not searched for the kinds that it is a case of.
 */

import type { Anomalies } from "../../../engine/report.ts";
import {
  type AnomalyType,
  CYCLE_KINDS,
  DATA_ORDER,
  isCaseOf,
  ORDERS,
  type Order,
  REAL_TIME_ORDER,
  typeName,
} from "../spec/anomaly-types.ts";
import { isAcyclic } from "./acyclic.ts";
import { type Cycle, type CycleKind, kindOf, orderOf, shortened, withoutRepeats } from "./cycle.ts";
import { CycleSeeker } from "./cycle-seeker.ts";
import { PATTERNS, type Stage, StageGraphs, stageOf } from "./cycle-stages.ts";
import { addSessionOrder } from "./dependencies.ts";
import { type DependencyGraph, orderMask, RW } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { describeCycle } from "./explain-cycles.ts";

/** How many cycles of an SCC are compared, to show a short one. */
const CANDIDATES_PER_EXAMPLE = 64;

/** A type of cycle, as a bit in a set of them. */
function bitOf(kind: CycleKind, order: Order): number {
  return 1 << (order * CYCLE_KINDS.length + CYCLE_KINDS.indexOf(kind));
}

function casesOf(wider: AnomalyType): number {
  let set = 0;
  for (const order of ORDERS)
    for (const base of CYCLE_KINDS) if (isCaseOf({ base, order }, wider)) set |= bitOf(base, order);
  return set;
}

/** The type of cycle that a stage seeks. */
interface Sought {
  readonly kind: CycleKind;
  readonly order: Order;
  readonly name: string;
  /** It and the graver types that are cases of it. */
  readonly cases: number;
  hasExample: boolean;
}

export class CycleSearch {
  /** Whether some cycle may have gone unreported under its gravest name. Levels are decided all the same. */
  inconclusive = false;
  private readonly evidence: Evidence;
  private readonly anomalies: Anomalies;
  private readonly seeker = new CycleSeeker();
  private readonly searched = new Set<string>();
  /** By transaction, the types of the cycles that it stands for. Each has one, whose commit is in its SCC. */
  private readonly found: Uint16Array;

  constructor(evidence: Evidence, anomalies: Anomalies) {
    this.evidence = evidence;
    this.anomalies = anomalies;
    this.found = new Uint16Array(evidence.txns.count);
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
    const hasKnownCycle = mask & RW && this.anomalies.count("lost-update") > 0;
    if (!split && !hasKnownCycle && isAcyclic(txns, known, mask | orderMask(order))) return undefined;
    const whole = this.evidence.graphWith(order);
    const stage = stageOf(whole, mask | orderMask(order), split);
    const { sccOf, sccCount } = stage.components;
    if (sccCount === 0) return undefined;
    const cyclic = stage.partOnCycles();
    // Real time includes session order, so the lesser orders' cycles are all within these SCCs.
    if (order === REAL_TIME_ORDER)
      addSessionOrder(versions, cyclic, (from, to) => sccOf[from] === sccOf[split ? whole.beginOf(to) : to]);
    return cyclic;
  }

  private searchStage(stages: StageGraphs, kind: CycleKind, order: Order): void {
    const stage = stages.of(kind, order);
    const { sccCount } = stage.components;
    if (sccCount === 0) return;
    this.seeker.turnTo(stage, kind, kind === "G-single-item" ? stages.depth : undefined);
    const name = typeName(kind, order);
    const sought = {
      kind,
      order,
      name,
      cases: casesOf({ base: kind, order }),
      hasExample: this.anomalies.count(name) > 0,
    };
    for (let scc = 0; scc < sccCount; scc++) this.searchScc(stage, scc, sought);
  }

  private searchScc(stage: Stage, scc: number, sought: Sought): void {
    if (hasAny(stage, scc, this.found, sought.cases)) return;
    const { seeker } = this;
    const { kind, order, name, hasExample } = sought;
    const labels = seeker.shortCycle(scc, hasExample ? 1 : CANDIDATES_PER_EXAMPLE);
    if (!labels) this.inconclusive ||= seeker.isSpent;
    // No graver cycle was in the SCC, so this one has the type sought, unless it may pass a transaction twice.
    else if (hasExample && !this.inconclusive && kind !== "G-nonadjacent-item") {
      const { starts, members } = stage.components.sccs;
      this.found[stage.part.txnOf(members[starts[scc]!]!)]! |= bitOf(kind, order);
      this.anomalies.addAnother(name);
    } else {
      this.report(withoutRepeats(stage.part.dependenciesOn(labels)), kind, order);
      sought.hasExample ||= this.anomalies.count(name) > 0;
    }
  }

  private report(found: Cycle, sought: CycleKind, soughtOrder: Order): void {
    const cycle = soughtOrder === DATA_ORDER ? found : shortened(this.evidence.txns, found);
    const base = kindOf(cycle);
    const order = orderOf(cycle);
    if (!isCaseOf({ base, order }, { base: sought, order })) this.inconclusive = true;
    this.found[(cycle.find(({ kind }) => !(kind & RW)) ?? cycle[0]!).from]! |= bitOf(base, order);
    this.anomalies.add(typeName(base, order), () => describeCycle(this.evidence.versions, cycle));
  }
}

/** Whether the SCC has the commit of a transaction that stands for a cycle of one of these types. */
function hasAny({ part, components: { sccs } }: Stage, scc: number, found: Uint16Array, types: number): boolean {
  const { starts, members } = sccs;
  for (let at = starts[scc]!; at < starts[scc + 1]! && members[at]! < part.txnCount; at++) {
    if (found[part.txnOf(members[at]!)]! & types) return true;
  }
  return false;
}
