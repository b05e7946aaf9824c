/** The graph in which each kind of cycle is sought, with each order. */

import { type Components, componentsInWorkspace } from "../../../graph/components.ts";
import type { Graph } from "../../../graph/graph.ts";
import { selectInWorkspace } from "../../../graph/select.ts";
import type { Order } from "../spec/anomaly-types.ts";
import type { CycleKind } from "./cycle.ts";
import { type DependencyGraph, orderMask, PROCESS, RW, WR, WW } from "./dependency-graph.ts";

interface Pattern {
  readonly mask: number;
  readonly split: boolean;
  /** Every cycle of the kind has an edge like this, so searches start at one. */
  readonly seed: number;
}

export const PATTERNS: Record<CycleKind, Pattern> = {
  G0: { mask: WW, split: false, seed: WW },
  G1c: { mask: WW | WR, split: false, seed: WR },
  "G-single-item": { mask: WW | WR | RW, split: true, seed: RW },
  "G-nonadjacent-item": { mask: WW | WR | RW, split: true, seed: RW },
  "G2-item": { mask: WW | WR | RW, split: false, seed: RW },
};

/** It is good until the next graph is selected. */
export interface Stage {
  /** It has every cycle of the stage, and `graph` is labelled by its edges. */
  readonly part: DependencyGraph;
  readonly graph: Graph;
  readonly components: Components;
  /** The vertices and the edges that are on its cycles. */
  partOnCycles(): DependencyGraph;
}

export class StageGraphs {
  /** By vertex of the cyclic part. A path with no rw edge leads to none that is greater, which keeps its search local. */
  readonly depth: Int32Array;
  private readonly cyclic: DependencyGraph;
  /** The part that is on cycles with no rw edge. Those are rare even where others abound. */
  private readonly withoutRw: DependencyGraph;
  /** Two kinds in a row may share one. */
  private latest: { readonly name: string; readonly stage: Stage } | undefined;

  /** No stage may have a greater order than `mostOrder`. */
  constructor(cyclic: DependencyGraph, mostOrder: Order) {
    const stage = stageOf(cyclic, WW | WR | PROCESS | orderMask(mostOrder), false);
    this.depth = stage.components.of.slice();
    this.cyclic = cyclic;
    this.withoutRw = stage.partOnCycles();
  }

  of(kind: CycleKind, order: Order): Stage {
    const { mask, split } = PATTERNS[kind];
    const name = `${mask} ${split} ${order}`;
    if (this.latest?.name !== name) {
      const part = mask & RW ? this.cyclic : this.withoutRw;
      this.latest = { name, stage: stageOf(part, mask | orderMask(order), split) };
    }
    return this.latest.stage;
  }
}

export function stageOf(part: DependencyGraph, mask: number, split: boolean): Stage {
  const selection = part.selection(mask, split);
  const { graph, workspace } = selectInWorkspace(part, selection);
  const components = componentsInWorkspace(workspace, graph, part.txnCount - 1);
  return { part, graph, components, partOnCycles: () => part.part(workspace, components.sccOf, selection) };
}
