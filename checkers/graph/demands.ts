/**
 * Finds a topological order that keeps some rules, or shows that there is none. The rules are the caller's.
 *
 * It sweeps along a guessed order. Where a rule is broken, the caller makes a demand: a list of ways, of which every
 * good order takes at least one and the present order takes none. A way puts one vertex before another, or sets one of
 * the caller's flags. So the constraints of a polygraph with choices of any width are made only where they bite, and
 * a good first guess takes linear time. The problem is NP-complete, so the search has a budget.
 */

import { Choices, type Reason } from "./choices.ts";
import type { Graph } from "./graph.ts";
import { IntList } from "./int-list.ts";
import { Numbering } from "./numbering.ts";
import { OrderedGraph, type Path } from "./ordered-graph.ts";

export const NONE = -1;

export interface Way {
  /** `NONE` for a way that only puts `from` before `to`. */
  readonly flag: number;
  readonly isSet: boolean;
  /** A flag may have an edge, which the order follows while it is set. Otherwise these are `NONE`. */
  readonly from: number;
  readonly to: number;
  /** Cheaper ways are tried first. It is counted in places of the order. */
  readonly cost: number;
}

export interface Demand<Note> {
  readonly ways: Way[];
  /** It comes back if a refutation rests on this demand. */
  readonly note: Note;
}

/** The search as the rules may see it. */
export interface Sweep {
  readonly position: Int32Array;
  /** Whether the flag is bound to be unset, given the choices so far. */
  isDenied(flag: number): boolean;
}

/** The rules keep each flag as it was last assigned, also once that choice is taken back. */
export interface Rules<Note> {
  readonly steps: number;
  /** Takes the next vertex of the order, unless that breaks a rule. */
  enter(vertex: number): Demand<Note> | undefined;
  /** Takes back the last vertex that was entered. */
  leave(vertex: number): void;
  /** The first vertex that this assignment would bear on, or `NONE`. It is left before `assign` is called. */
  affected(flag: number, isSet: boolean): number;
  assign(flag: number, isSet: boolean): void;
}

export type Outcome<Note> =
  | { readonly outcome: "found"; readonly order: Int32Array }
  /** These demands, and the edges among these vertices, are enough to show it. */
  | { readonly outcome: "impossible"; readonly notes: Note[]; readonly vertices: number[] }
  /** The order kept the rules in its first `settled` vertices. */
  | { readonly outcome: "budget spent"; readonly settled: number };

/** `firstGuess` is a topological order of the graph. It is rearranged in place. */
export function meetDemands<Note>(
  graph: Graph,
  firstGuess: Int32Array,
  rulesOf: (sweep: Sweep) => Rules<Note>,
  maxSteps: number,
): Outcome<Note> {
  return new DemandSolver(graph, firstGuess, rulesOf).run(maxSteps);
}

/** To tell a forced way from a guess, a way that costs this much more is not worth the search that would test it. */
const FAR = 256;
/** What a demand, and each of its ways, costs beside an edge of a search. */
const STEPS_PER_DEMAND = 100;
const STEPS_PER_WAY = 10;

class DemandSolver<Note> implements Sweep {
  readonly position: Int32Array;
  private readonly choices = new Choices();
  private readonly graph: OrderedGraph;
  private readonly rules: Rules<Note>;
  /** Numbers the choices, by their pairs of vertices or their flags. */
  private readonly names = new Numbering();
  /** By choice. Its first literal has the edge. Its second has the reverse, or for a flag, none. */
  private readonly flag: number[] = [];
  private readonly from = new IntList();
  private readonly to = new IntList();
  /** For each literal on the trail that has been applied, how many edges had been added before it. */
  private readonly edgesBefore = new IntList();
  /** A reason has the complement of its note's number among its vertices. */
  private readonly notes: Note[] = [];
  /** No rule is broken before this position. */
  private cursor = 0;
  private steps = 0;

  constructor(graph: Graph, firstGuess: Int32Array, rulesOf: (sweep: Sweep) => Rules<Note>) {
    this.graph = new OrderedGraph(graph, firstGuess, this.choices.isCertain);
    this.position = this.graph.position;
    this.rules = rulesOf(this);
  }

  isDenied(flag: number): boolean {
    const choice = this.names.find(-1 - flag);
    return choice >= 0 && this.choices.holds(2 * choice + 1);
  }

  run(maxSteps: number): Outcome<Note> {
    const { choices, graph, rules, edgesBefore } = this;
    while (this.cursor < graph.order.length) {
      const demand = rules.enter(graph.order[this.cursor]!);
      if (!demand) this.cursor++;
      for (let conflict = demand && (this.meet(demand) ?? this.applyTrail()); conflict; conflict = this.applyTrail()) {
        if (conflict.premises.every(choices.isCertain)) return this.refutation(conflict);
        const unchanged = choices.learn(conflict);
        if (unchanged >= edgesBefore.length) continue;
        graph.keepEdges(edgesBefore.items[unchanged]!);
        edgesBefore.length = unchanged;
      }
      if (this.steps + graph.steps + choices.steps + rules.steps > maxSteps)
        return { outcome: "budget spent", settled: this.cursor };
    }
    return { outcome: "found", order: graph.order };
  }

  /** Takes the cheapest way that is open. Returns a conflict if none is. */
  private meet({ ways, note }: Demand<Note>): Reason | undefined {
    const { choices } = this;
    const premises: number[] = [];
    const vertices: number[] = [];
    let chosen: Way | undefined;
    this.steps += STEPS_PER_DEMAND + STEPS_PER_WAY * ways.length;
    for (const way of ways.sort((a, b) => a.cost - b.cost)) {
      const choice = this.names.find(this.nameOf(way));
      const opposite = 2 * choice + Number(isFirstLiteral(way));
      if (choice >= 0 && choices.holds(opposite)) {
        premises.push(opposite);
        continue;
      }
      const isTested = way.isSet && way.from !== NONE && !(chosen && way.cost > chosen.cost + FAR);
      const cycle = isTested ? this.graph.pathBetween(way.to, way.from) : undefined;
      if (cycle) {
        for (const label of cycle.labels) premises.push(label);
        for (const vertex of cycle.vertices) vertices.push(vertex);
      } else if (chosen) {
        choices.guess(this.literalOf(chosen));
        return undefined;
      } else chosen = way;
    }
    vertices.push(~(this.notes.push(note) - 1));
    if (!chosen) return { premises, vertices };
    choices.infer(this.literalOf(chosen), { premises, vertices });
    return undefined;
  }

  /** Applies the literals that have not been, until one gives a conflict. */
  private applyTrail(): Reason | undefined {
    const { choices, graph, edgesBefore } = this;
    while (edgesBefore.length < choices.trail.length) {
      const literal = choices.trail[edgesBefore.length]!;
      const { addedCount } = graph;
      const cycle = this.apply(literal);
      if (cycle) return { premises: [...cycle.labels, literal], vertices: cycle.vertices };
      edgesBefore.push(addedCount);
      const conflict = choices.propagate(literal);
      if (conflict) return conflict;
    }
    return undefined;
  }

  /** Returns the path that its edge would make a cycle of, if there is one. */
  private apply(literal: number): Path | undefined {
    const { graph, position, rules } = this;
    const choice = literal >> 1;
    const isFirst = (literal & 1) === 0;
    const flag = this.flag[choice]!;
    const from = (isFirst ? this.from : this.to).items[choice]!;
    const to = (isFirst ? this.to : this.from).items[choice]!;
    if (flag === NONE || (isFirst && from !== NONE)) {
      const cycle = graph.pathBetween(to, from);
      if (cycle) return cycle;
      if (position[to]! < position[from]!) this.rewind(to);
      graph.addEdge(from, to, literal);
    }
    if (flag === NONE) return undefined;
    const affected = rules.affected(flag, isFirst);
    if (affected !== NONE) this.rewind(affected);
    rules.assign(flag, isFirst);
    return undefined;
  }

  private rewind(vertex: number): void {
    const { order } = this.graph;
    for (; this.cursor > this.position[vertex]!; this.steps += 4) this.rules.leave(order[--this.cursor]!);
  }

  private nameOf({ flag, from, to }: Way): number {
    return flag === NONE ? Math.min(from, to) * this.position.length + Math.max(from, to) : -1 - flag;
  }

  private literalOf(way: Way): number {
    const { flag, from, to } = way;
    const choice = this.names.add(this.nameOf(way));
    if (choice === this.flag.length) {
      this.choices.add();
      this.flag.push(flag);
      this.from.push(flag === NONE ? Math.min(from, to) : from);
      this.to.push(flag === NONE ? Math.max(from, to) : to);
    }
    return 2 * choice + Number(!isFirstLiteral(way));
  }

  private refutation(conflict: Reason): Outcome<Note> {
    const support = [...this.choices.supportOf(conflict).vertices];
    const notes = support.filter((vertex) => vertex < 0).map((number) => this.notes[~number]!);
    return { outcome: "impossible", notes, vertices: support.filter((vertex) => vertex >= 0) };
  }
}

function isFirstLiteral({ flag, isSet, from, to }: Way): boolean {
  return flag === NONE ? from < to : isSet;
}
