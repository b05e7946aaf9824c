/**
 * The path that has come closest to getting past the front. A search that is stuck among many uncertain operations
 * tries changes to that path, one at a time, before it tries every combination of choices:
 *
 * - The changes that the model expects to mend the answer come first.
 * - After a change, the path's later choices are made again at no cost, as a SAT solver saves its phases.
 * - A change that brings the answer closer becomes part of the path.
 *
 * All of that only orders the search.
 */

import type { Machine } from "../spec/spec.ts";
import { type Layer, NEVER, type Node } from "./layer.ts";
import { NOTHING_SPENT, type Uncertain } from "./uncertain.ts";

const MAX_REMEDIES = 8;
/** Older groups are left to the rest of the search, so that a long history does not slow each choice of a path. */
const MAX_GROUPS_ASKED = 256;

export class Guide<State, Op> {
  /** What the path cost when it was chosen. */
  cost = 0;
  /** The groups of uncertain operations that may mend its answer, latest first. */
  remedies: number[] = [];
  private readonly machine: Machine<State, Op>;
  private readonly uncertain: Uncertain<Op>;
  private spent = NOTHING_SPENT;
  private shortfall = 0;
  /** The depth of the front, and for each layer back from there how many of its nodes have been weighed. */
  private depth = -1;
  private weighed: number[] = [];
  /** The layers from this depth on have been handed out by `newLayers`. */
  private reached = NEVER;

  /** The machine must have `shortfall`. */
  constructor(machine: Machine<State, Op>, uncertain: Uncertain<Op>) {
    this.machine = machine;
    this.uncertain = uncertain;
  }

  /** Weighs the new nodes of the layers in which the stuck operation is open. Returns whether the path has changed. */
  update(front: Layer<State, Op>): boolean {
    if (front.depth !== this.depth) [this.depth, this.weighed, this.shortfall] = [front.depth, [], Infinity];
    const before = this.shortfall;
    const { op, start } = front.open[0]!.call;
    for (let layer: typeof front.previous = front; layer && layer.at > start; layer = layer.previous) {
      const back = front.depth - layer.depth;
      for (const node of layer.nodes.slice(this.weighed[back])) this.weigh(node, op);
      this.weighed[back] = layer.nodes.length;
    }
    return this.shortfall < before;
  }

  /** The layers from this one on that have not been given since the path changed. */
  newLayers(from: Layer<State, Op>): Layer<State, Op>[] {
    const layers: Layer<State, Op>[] = [];
    for (let layer: typeof from.next = from; layer && layer.depth < this.reached; layer = layer.next)
      layers.push(layer);
    this.reached = Math.min(this.reached, from.depth);
    return layers;
  }

  /** The layer's nodes that have spent just what the path had, on coming there or after a choice there. */
  nodesIn({ at, nodes }: Layer<State, Op>): Node<State, Op>[] {
    let link = this.spent;
    while (link.at > at) link = link.earlier!;
    const links = [link];
    for (; link.at === at; link = link.earlier!) links.push(link.earlier!);
    return nodes.filter(({ spent, dominated }) => !dominated && links.includes(spent));
  }

  /**
   * The groups that the path drew on in the layer, in that order. Once the stuck operation has begun, later choices
   * follow, since it may have taken effect in this layer and needed them here.
   */
  choicesIn({ at }: Layer<State, Op>, front: Layer<State, Op>): number[] {
    const until = front.depth === this.depth && at > front.open[0]!.call.start ? NEVER : at;
    const groups: number[] = [];
    for (let link = this.spent; link.at >= at; link = link.earlier!) if (link.at <= until) groups.unshift(link.group);
    return groups;
  }

  private weigh({ state, spent, cost }: Node<State, Op>, stuck: Op): void {
    const shortfall = this.machine.shortfall!(state, stuck);
    // Where the answer is right, something else is in the way, and that path has nothing to teach.
    if (shortfall.size >= this.shortfall || (shortfall.size === 0 && this.shortfall < Infinity)) return;
    [this.spent, this.cost, this.shortfall, this.reached] = [spent, cost, shortfall.size, NEVER];
    this.remedies = [];
    for (const { id, members } of this.uncertain.groups.slice(-MAX_GROUPS_ASKED).reverse()) {
      if (shortfall.isMendedBy(members[0]!.op) && this.remedies.push(id) === MAX_REMEDIES) break;
    }
  }
}
