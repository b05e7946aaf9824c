/** Picks a short cycle out of each strongly connected component (SCC) of a stage, by breadth-first search. */

import { PathFinder } from "../../../graph/paths.ts";
import type { CycleKind } from "./cycle.ts";
import { PATTERNS, type Stage } from "./cycle-stages.ts";
import { RW } from "./dependency-graph.ts";

/** Seeking G-single is quadratic at worst, so it stops after this many steps for each edge, and a million more. */
const SINGLE_STEPS_PER_EDGE = 40;

/** One serves all stages, so that V8 compiles the search for one set of callbacks. */
export class CycleSeeker {
  // These are of the stage in hand.
  private stage!: Stage;
  private finder!: PathFinder;
  private seed = 0;
  private depth: Int32Array | undefined;
  /** Where the cycle that is sought starts and ends. */
  private start = 0;

  /** With `depth`, a cycle may have no rw edge but its first. */
  turnTo(stage: Stage, kind: CycleKind, depth: Int32Array | undefined): void {
    this.stage = stage;
    this.finder = new PathFinder(stage.graph, this.finder);
    this.seed = PATTERNS[kind].seed;
    this.depth = depth;
  }

  get isSpent(): boolean {
    return (
      this.depth !== undefined && this.finder.steps > SINGLE_STEPS_PER_EDGE * this.stage.graph.targets.length + 1e6
    );
  }

  /** The labels of the shortest among the first `wanted` cycles through the SCC's seed edges. */
  shortCycle(scc: number, wanted: number): number[] | undefined {
    const { part, graph, components } = this.stage;
    const { starts, members } = components.sccs;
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
        const path = this.finder.find(target, this.isStart, this.allows, best ? best.length - 2 : graph.vertexCount);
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
