/**
 * Turns "no write order works" into an argument that a person can follow.
 *
 * The solver says which transactions and pairs of writes its own proof needed. Among just those, this takes every
 * order that is forced, splits into cases only when none is left, and drops the steps that the end did not use.
 */

import { PathFinder } from "../../../graph/paths.ts";
import { type Cycle, shortened } from "./cycle.ts";
import { isExternalRead } from "./dependencies.ts";
import { type DependencyGraph, INFERRED, RW, WW } from "./dependency-graph.ts";
import type { Versions } from "./versions.ts";

/** Two writes of one key, in the order supposed. */
export type WritePair = readonly [first: number, second: number];

export interface Proof {
  readonly forced: readonly { readonly order: WritePair; readonly otherwise: Cycle }[];
  readonly cases: readonly { readonly order: WritePair; readonly ending: Cycle | Proof }[];
}

/** Something shown, with the orders that it rests on. Order `2p` is pair `p` as given, and `2p + 1` the reverse. */
interface Shown<T> {
  readonly result: T;
  readonly uses: ReadonlySet<number>;
}

const MAX_STEPS = 200_000_000;
/** No reader would follow more, and it bounds the recursion. */
const MAX_CASE_DEPTH = 16;

/** `core` has the known dependencies among the transactions. Gives nothing if the argument would be too long. */
export function refute(
  versions: Versions,
  core: DependencyGraph,
  pairs: readonly WritePair[],
  split: boolean,
): Proof | undefined {
  return new Refuter(versions, core, pairs, split).refute(
    pairs.map((_, pair) => pair),
    0,
  )?.result;
}

class Refuter {
  private readonly versions: Versions;
  private readonly core: DependencyGraph;
  private readonly pairs: readonly WritePair[];
  private readonly split: boolean;
  private readonly vertexOf = new Map<number, number>();
  /** By write, the reads of it within the core. */
  private readonly readsOf = new Map<number, number[]>();
  /** By edge, the order that it follows from, if any. */
  private readonly orderOfEdge: number[] = [];
  private finder!: PathFinder;
  private steps = 0;

  constructor(versions: Versions, core: DependencyGraph, pairs: readonly WritePair[], split: boolean) {
    this.versions = versions;
    this.core = core;
    this.pairs = pairs;
    this.split = split;
    const { firstStep } = versions.txns;
    for (const write of pairs.flat()) this.readsOf.set(write, []);
    for (let vertex = 0; vertex < core.txnCount; vertex++) {
      const txn = core.txnOf(vertex);
      this.vertexOf.set(txn, vertex);
      for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
        if (isExternalRead(versions, step)) this.readsOf.get(versions.source[step]!)?.push(step);
      }
    }
    this.rebuild();
  }

  refute(undecided: readonly number[], depth: number): Shown<Proof> | undefined {
    const forced: Shown<Proof["forced"][number] & { number: number }>[] = [];
    for (let open = undecided; ; ) {
      const tests = open.map((pair) => [this.cycleIf(2 * pair), this.cycleIf(2 * pair + 1)] as const);
      if (this.steps + this.finder.steps > MAX_STEPS) return undefined;
      const deadEnd = simplest(tests);
      if (deadEnd >= 0) return trimmed(forced, this.bothFail(open[deadEnd]!, tests[deadEnd]![0]!, tests[deadEnd]![1]!));
      if (tests.every(([one, other]) => !one && !other)) {
        const ending = depth < MAX_CASE_DEPTH && open.length > 0 ? this.splitCases(open, depth) : undefined;
        return ending && trimmed(forced, ending);
      }

      const stillOpen: number[] = [];
      for (const [i, pair] of open.entries()) {
        const [one, other] = tests[i]!;
        const order = 2 * pair + Number(one !== undefined);
        const against = one ?? other;
        // An order taken earlier in this round may have closed this one too. The next round will see that.
        if (!against || this.cycleIf(order)) stillOpen.push(pair);
        else {
          forced.push({
            result: { number: order, order: this.pairOf(order), otherwise: against.result },
            uses: against.uses,
          });
          this.suppose(order);
        }
      }
      open = stillOpen;
    }
  }

  private splitCases([pair, ...rest]: readonly number[], depth: number): Shown<Proof> | undefined {
    const endings: Shown<Proof>[] = [];
    for (const order of [2 * pair!, 2 * pair! + 1]) {
      const { edgeCount } = this.core;
      this.suppose(order);
      const ending = this.refute(rest, depth + 1);
      this.core.edgeCount = edgeCount;
      // If the case fails whatever was supposed, there was no need to split.
      if (!ending?.uses.has(order)) return ending;
      endings.push(ending);
    }
    return this.bothFail(pair!, endings[0]!, endings[1]!);
  }

  private bothFail(pair: number, one: Shown<Cycle | Proof>, other: Shown<Cycle | Proof>): Shown<Proof> {
    const cases = [one, other].map(({ result }, side) => ({ order: this.pairOf(2 * pair + side), ending: result }));
    return {
      result: { forced: [], cases },
      uses: new Set([...one.uses, ...other.uses].filter((order) => order >> 1 !== pair)),
    };
  }

  /** The first write precedes the second, and so does every read of the first. */
  private edgesOf(order: number): { from: number; to: number; kind: number; cause: number }[] {
    const { owner } = this.versions.txns;
    const [first, second] = this.pairOf(order);
    const to = owner[second]!;
    const reads = this.readsOf.get(first)!.filter((read) => owner[read] !== to);
    return [
      { from: owner[first]!, to, kind: WW | INFERRED, cause: second },
      ...reads.map((read) => ({ from: owner[read]!, to, kind: RW | INFERRED, cause: read })),
    ];
  }

  private suppose(order: number): void {
    for (const { from, to, kind, cause } of this.edgesOf(order)) {
      this.orderOfEdge[this.core.edgeCount] = order;
      this.core.add(this.vertexOf.get(from)!, this.vertexOf.get(to)!, kind, cause);
    }
    this.rebuild();
  }

  private cycleIf(order: number): Shown<Cycle> | undefined {
    const vertex = (txn: number, atBegin: boolean): number =>
      this.split && atBegin ? this.core.beginOf(this.vertexOf.get(txn)!) : this.vertexOf.get(txn)!;
    // A cycle through the ww edge is the plainer argument, and it comes first.
    for (const edge of this.edgesOf(order)) {
      const goal = vertex(edge.from, (edge.kind & RW) !== 0);
      const labels = this.finder.find(vertex(edge.to, !(edge.kind & RW)), (at) => at === goal);
      if (!labels) continue;
      const cycle = [{ ...edge, lastCause: edge.cause }, ...this.core.dependenciesOn(labels)];
      const inferred = labels.filter((label) => label >= 0 && this.core.kind[label]! & INFERRED);
      return {
        result: shortened(this.versions.txns, cycle),
        uses: new Set(inferred.map((label) => this.orderOfEdge[label]!)),
      };
    }
    return undefined;
  }

  private pairOf(order: number): WritePair {
    const [first, second] = this.pairs[order >> 1]!;
    return order & 1 ? [second, first] : [first, second];
  }

  private rebuild(): void {
    this.steps += (this.finder?.steps ?? 0) + 4 * (this.core.edgeCount + this.core.vertexCount) + 1000;
    this.finder = new PathFinder(this.core.select(~0, this.split));
  }
}

/** Among the pairs for which both orders give a cycle, the one with the least to say; or -1. */
function simplest(tests: readonly (readonly [Shown<Cycle> | undefined, Shown<Cycle> | undefined])[]): number {
  const sizeOf = (shown: Shown<Cycle> | undefined): number =>
    shown ? shown.result.length + 3 * shown.uses.size : Infinity;
  const sizes = tests.map(([one, other]) => sizeOf(one) + sizeOf(other));
  const least = sizes.reduce((a, b) => Math.min(a, b), Infinity);
  return least === Infinity ? -1 : sizes.indexOf(least);
}

/** Puts before `ending` just the forced orders that it rests on. */
function trimmed(
  forced: readonly Shown<Proof["forced"][number] & { number: number }>[],
  ending: Shown<Proof>,
): Shown<Proof> {
  const uses = new Set(ending.uses);
  const needed: Proof["forced"][number][] = [];
  for (const step of forced.toReversed()) {
    if (!uses.delete(step.result.number)) continue;
    needed.push(step.result);
    for (const order of step.uses) uses.add(order);
  }
  return { result: { forced: [...needed.reverse(), ...ending.result.forced], cases: ending.result.cases }, uses };
}
