/**
 * What read atomic and causal share (Biswas and Enea, OOPSLA 2019; AWDIT, PLDI 2025).
 *
 * A transaction that has seen another must not read an earlier version of anything that the other wrote. The levels
 * differ only in what counts as seen. For a list, or the initial version, that is checked at once. Otherwise it orders
 * two writes, and the level holds exactly if those orders and the known dependencies have no cycle.
 */

import type { Anomalies } from "../../../engine/report.ts";
import { findComponents } from "../../../graph/components.ts";
import { type Graph, topologicalOrder } from "../../../graph/graph.ts";
import { membersOf } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { PathFinder } from "../../../graph/paths.ts";
import { type Order, typeName } from "../spec/anomaly-types.ts";
import { shortened } from "./cycle.ts";
import { type Dependency, type DependencyGraph, INFERRED, orderMask, RW, WR, WW } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { describeCycle } from "./explain-cycles.ts";
import { INITIAL, UNWRITTEN, type Versions } from "./versions.ts";

/** How the reader came to see the writer. It is asked only for the few that a report shows. */
export type PathOfSight = (writer: number, reader: number) => Dependency[];

const CANDIDATES_PER_SCC = 8;

export class Sightings {
  private readonly evidence: Evidence;
  private readonly versions: Versions;
  /** Pairs of a read and a write that it should have shown. */
  private readonly missed = new IntList();
  /** Pairs of a read and a write that must be earlier than the one it shows. */
  private readonly overwritten = new IntList();
  private lastMissed = -1;

  constructor(evidence: Evidence) {
    this.evidence = evidence;
    this.versions = evidence.versions;
  }

  /** The transaction of `read` has seen the one whose final write of the same key is `write`. */
  add(read: number, write: number): void {
    const { txns, source, lists } = this.versions;
    const version = source[read]!;
    if (version === write || read === this.lastMissed) return;
    if (lists) {
      if (lists.place[write]! >= 0 && lists.place[write]! < lists.place[read]!) return;
    } else if (version !== INITIAL) {
      if (version <= UNWRITTEN || txns.owner[version] === txns.owner[read]) return;
      this.overwritten.push(read);
      this.overwritten.push(write);
      return;
    }
    this.lastMissed = read;
    this.missed.push(read);
    this.missed.push(write);
  }

  /** Reports what contradicts the sightings as `base`, and returns whether anything does. */
  report(base: string, order: Order, pathOfSight: PathOfSight, anomalies: Anomalies): boolean {
    const { versions } = this;
    const { owner } = versions.txns;
    const missed = this.missed.view();
    const add = (cycleOf: () => Dependency[]): void =>
      anomalies.add(typeName(base, order), () => describeCycle(versions, cycleOf()));
    for (let at = 0; at < missed.length; at += 2) {
      const [read, reader, writer] = [missed[at]!, owner[missed[at]!]!, owner[missed[at + 1]!]!];
      add(() => [...pathOfSight(writer, reader), { from: reader, to: writer, kind: RW, cause: read, lastCause: read }]);
    }
    if (missed.length > 0 || this.overwritten.length === 0) return missed.length > 0;

    return this.withInferredEdges(order, (dependencies) => {
      const cycles = cyclesOf(dependencies, order);
      for (const cycleOf of cycles) add(() => this.withReasons(cycleOf(), pathOfSight));
      return cycles.length > 0;
    });
  }

  /** An order of commits, close to `preferred`, that agrees with the sightings so far. Nothing if there is none. */
  commitOrder(order: Order, preferred: Int32Array): Int32Array | undefined {
    if (this.missed.length > 0) return undefined;
    const sorted = this.withInferredEdges(order, (dependencies) =>
      topologicalOrder(commitGraph(dependencies, order), preferred),
    );
    return sorted?.filter((vertex) => vertex < this.versions.txns.count);
  }

  private withInferredEdges<T>(order: Order, use: (dependencies: DependencyGraph) => T): T {
    const { txns, source } = this.versions;
    const dependencies = this.evidence.graphWith(order);
    const { edgeCount } = dependencies;
    const overwritten = this.overwritten.view();
    for (let at = 0; at < overwritten.length; at += 2) {
      const read = overwritten[at]!;
      dependencies.add(txns.owner[overwritten[at + 1]!]!, txns.owner[source[read]!]!, WW | INFERRED, read);
    }
    const result = use(dependencies);
    dependencies.edgeCount = edgeCount;
    return result;
  }

  /** An inferred edge has the read for its cause. A ww edge must have the later write. */
  private withReasons(cycle: readonly Dependency[], pathOfSight: PathOfSight): Dependency[] {
    const { txns, source } = this.versions;
    return shortened(txns, cycle).map((dependency) => {
      if (!(dependency.kind & INFERRED)) return dependency;
      const read = dependency.cause;
      const because = { read, path: pathOfSight(dependency.from, txns.owner[read]!) };
      return { ...dependency, cause: source[read]!, lastCause: source[read]!, because };
    });
  }
}

function commitGraph(dependencies: DependencyGraph, order: Order): Graph {
  return dependencies.select(WW | WR | INFERRED | orderMask(order));
}

/** For each SCC, a way to find a short cycle in it. */
function cyclesOf(dependencies: DependencyGraph, order: Order): (() => Dependency[])[] {
  const graph = commitGraph(dependencies, order);
  const { sccOf, sccCount, sccs } = findComponents(graph, dependencies.txnCount - 1);
  const finder = new PathFinder(graph);
  return Array.from({ length: sccCount }, (_, scc) => () => {
    const cycles: number[][] = [];
    for (const vertex of membersOf(sccs, scc)) {
      for (let slot = graph.starts[vertex]!; slot < graph.starts[vertex + 1]!; slot++) {
        const [seed, target] = [graph.labels[slot]!, graph.targets[slot]!];
        if (cycles.length === CANDIDATES_PER_SCC) break;
        if (!(dependencies.kind[seed]! & INFERRED) || sccOf[target] !== scc) continue;
        cycles.push([
          seed,
          ...finder.find(
            target,
            (at) => at === vertex,
            (_, at) => sccOf[at] === scc,
          )!,
        ]);
      }
    }
    return dependencies.dependenciesOn(cycles.sort((a, b) => a.length - b.length)[0]!);
  });
}
