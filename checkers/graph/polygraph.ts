/**
 * A polygraph solver: it finds a topological order in which no two spans that share a resource overlap, or shows that
 * there is none. Each pair of such spans is one of the polygraph's choices between two edges.
 * The problem is NP-complete (Papadimitriou 1979), so the search has a budget.
 *
 * It sweeps along a guessed order. Where two spans overlap, one must end before the other starts, which is a new edge.
 * If one of the two edges would close a cycle, the other is forced. If both would, it learns which earlier guesses
 * were to blame and takes them back. Pairs that never overlap cost nothing, so a good first guess takes linear time.
 */

import { Choices, type Reason } from "./choices.ts";
import type { Graph } from "./graph.ts";
import { type Groups, groupBy } from "./groups.ts";
import { IntList } from "./int-list.ts";
import { OrderedGraph, type Path } from "./ordered-graph.ts";

/**
 * Span `s` holds `resource[s]` from vertex `start[s]` to vertex `end[s]`, which is the start or is reached from it.
 * One span may start at the vertex where another ends. No two spans of a resource start at one vertex.
 */
export interface Spans {
  readonly resourceCount: number;
  readonly resource: Int32Array;
  readonly start: Int32Array;
  readonly end: Int32Array;
}

export type Solution =
  | { readonly outcome: "found"; readonly order: Int32Array }
  /** The pairs of spans and the vertices given are enough to show it. */
  | { readonly outcome: "impossible"; readonly pairs: [number, number][]; readonly vertices: ReadonlySet<number> }
  /** The order had no overlap in its first `settled` vertices. */
  | { readonly outcome: "budget spent"; readonly settled: number };

/** `firstGuess` is a topological order of the graph. It is rearranged in place. */
export function solvePolygraph(graph: Graph, spans: Spans, firstGuess: Int32Array, maxSteps: number): Solution {
  return new PolygraphSolver(graph, spans, firstGuess).run(maxSteps);
}

class PolygraphSolver {
  private readonly spans: Spans;
  private readonly choices = new Choices();
  /** It has an edge for each literal on the trail, as far as they have been applied. */
  private readonly graph: OrderedGraph;
  private readonly startingAt: Groups;
  private readonly endingAt: Groups;
  /** By resource, the span that is open at the cursor, or -1. */
  private readonly holder: Int32Array;
  /** No spans overlap before this position. */
  private cursor = 0;
  private sweepSteps = 0;
  /** By literal, the span that it puts first. */
  private readonly firstSpan = new IntList();
  /** The choices between a span and lower ones, as a linked list. */
  private readonly lastChoice: Int32Array;
  private readonly previousChoice = new IntList();

  constructor(graph: Graph, spans: Spans, firstGuess: Int32Array) {
    this.spans = spans;
    this.graph = new OrderedGraph(graph, firstGuess, this.choices.isCertain);
    this.startingAt = groupBy(spans.start, graph.vertexCount);
    this.endingAt = groupBy(spans.end, graph.vertexCount);
    this.holder = new Int32Array(spans.resourceCount).fill(-1);
    this.lastChoice = new Int32Array(spans.start.length).fill(-1);
  }

  run(maxSteps: number): Solution {
    const { choices, graph } = this;
    for (let span = this.sweep(); span >= 0; span = this.sweep()) {
      let conflict = this.separate(this.holder[this.spans.resource[span]!]!, span) ?? this.applyTrail();
      for (; conflict; conflict = this.applyTrail()) {
        if (conflict.premises.every(choices.isCertain)) return this.refutation(conflict);
        graph.keepEdges(choices.learn(conflict));
      }
      if (graph.steps + choices.steps + this.sweepSteps > maxSteps) {
        return { outcome: "budget spent", settled: this.cursor };
      }
    }
    return { outcome: "found", order: graph.order };
  }

  /** Moves the cursor up to the next span that starts while its resource is held, and returns that span, or -1. */
  private sweep(): number {
    const { holder, startingAt, endingAt } = this;
    const { resource, end } = this.spans;
    const { order } = this.graph;
    for (; this.cursor < order.length; this.cursor++) {
      const vertex = order[this.cursor]!;
      const first = startingAt.starts[vertex]!;
      const last = startingAt.starts[vertex + 1]!;
      for (let at = first; at < last; at++) {
        const open = holder[resource[startingAt.members[at]!]!]!;
        if (open >= 0 && end[open] !== vertex) return startingAt.members[at]!;
      }
      for (let at = endingAt.starts[vertex]!; at < endingAt.starts[vertex + 1]!; at++) {
        holder[resource[endingAt.members[at]!]!] = -1;
      }
      for (let at = first; at < last; at++) {
        const span = startingAt.members[at]!;
        if (end[span] !== vertex) holder[resource[span]!] = span;
      }
    }
    return -1;
  }

  private rewind(position: number): void {
    const { holder, startingAt, endingAt } = this;
    const { resource, start } = this.spans;
    for (; this.cursor > position; this.sweepSteps++) {
      const vertex = this.graph.order[--this.cursor]!;
      for (let at = startingAt.starts[vertex]!; at < startingAt.starts[vertex + 1]!; at++) {
        holder[resource[startingAt.members[at]!]!] = -1;
      }
      for (let at = endingAt.starts[vertex]!; at < endingAt.starts[vertex + 1]!; at++) {
        const span = endingAt.members[at]!;
        if (start[span] !== vertex) holder[resource[span]!] = span;
      }
    }
  }

  /** Orders two overlapping spans. Where both ways are open, it takes the one that moves vertices less far. */
  private separate(open: number, starting: number): Reason | undefined {
    const { position } = this.graph;
    const { start, end } = this.spans;
    const openFirst = position[end[open]!]! - position[start[starting]!]!;
    const startingFirst = position[end[starting]!]! - position[start[open]!]!;
    const likely = openFirst <= startingFirst ? this.literalFor(open, starting) : this.literalFor(starting, open);

    const againstOther = this.cycleClosedBy(likely ^ 1);
    if (againstOther) {
      this.choices.infer(likely, reasonOf(againstOther));
      return undefined;
    }
    const againstLikely = this.cycleClosedBy(likely);
    if (againstLikely) {
      this.choices.infer(likely ^ 1, reasonOf(againstLikely));
      return undefined;
    }
    this.choices.guess(likely);
    return this.apply(likely);
  }

  /** Adds the edges of the literals that have none yet, until one gives a conflict. */
  private applyTrail(): Reason | undefined {
    const { trail } = this.choices;
    while (this.graph.addedCount < trail.length) {
      const literal = trail[this.graph.addedCount]!;
      const cycle = this.cycleClosedBy(literal);
      cycle?.labels.push(literal);
      const conflict = cycle ? reasonOf(cycle) : this.apply(literal);
      if (conflict) return conflict;
    }
    return undefined;
  }

  /** It must follow a call of `cycleClosedBy` that found no cycle for this literal. */
  private apply(literal: number): Reason | undefined {
    const from = this.spans.end[this.firstSpan.items[literal]!]!;
    const to = this.spans.start[this.firstSpan.items[literal ^ 1]!]!;
    const { position } = this.graph;
    if (position[to]! < position[from]!) this.rewind(position[to]!);
    this.graph.addEdge(from, to, literal);
    return this.choices.propagate(literal);
  }

  private cycleClosedBy(literal: number): Path | undefined {
    const { items } = this.firstSpan;
    return this.graph.pathBetween(this.spans.start[items[literal ^ 1]!]!, this.spans.end[items[literal]!]!);
  }

  private literalFor(first: number, second: number): number {
    const high = Math.max(first, second);
    const low = Math.min(first, second);
    let choice = this.lastChoice[high]!;
    for (; choice >= 0 && this.firstSpan.items[2 * choice] !== low; this.sweepSteps++) {
      choice = this.previousChoice.items[choice]!;
    }
    if (choice < 0) {
      choice = this.choices.add();
      this.firstSpan.push(low);
      this.firstSpan.push(high);
      this.previousChoice.push(this.lastChoice[high]!);
      this.lastChoice[high] = choice;
    }
    return 2 * choice + Number(first === high);
  }

  private refutation(conflict: Reason): Solution {
    const { choices, vertices } = this.choices.supportOf(conflict);
    const { items } = this.firstSpan;
    const pairs = [...choices].map((choice): [number, number] => [items[2 * choice]!, items[2 * choice + 1]!]);
    return { outcome: "impossible", pairs, vertices };
  }
}

function reasonOf({ labels, vertices }: Path): Reason {
  return { premises: labels, vertices };
}
