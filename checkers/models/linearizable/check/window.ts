/** The layers that a search remembers. New ones are made from the source as they are reached, and old ones let go. */

import { INFO } from "../../../../histories/history.ts";
import type { CallSource } from "../spec/key-history.ts";
import type { Call, Machine } from "../spec/spec.ts";
import { type Entry, Layer, NEVER, type Node } from "./layer.ts";
import { Uncertain } from "./uncertain.ts";

export const WINDOW_LAYERS = 512;
const SHED_TO_LAYERS = 96;
const RECENT_LAYERS = 128;
/** Past this many nodes, layers with nothing left to try are dropped early. */
const ROOMY_NODES = 50_000;
/** To V8 it is the same kind of array as those that `withEntry` makes. A second kind would recompile the search. */
const NONE_OPEN: readonly never[] = new Array<never>(1).fill(null as never).slice(1);

export interface WindowSettings {
  /** Operations that began before this event may have taken effect before the search begins. */
  readonly optionalBefore?: number;
}

export class Window<State, Op> {
  /** The furthest layer that any order has reached. */
  front: Layer<State, Op>;
  /** A choice that had not been tried was lost with its layer. */
  forgot = false;
  nodeCount = 1;
  readonly uncertain = new Uncertain<Op>();
  /** Indexes in the source to which `rewind` must stay possible. */
  pins: readonly number[] = [];

  private readonly machine: Machine<State, Op>;
  private readonly source: CallSource<Op>;
  private readonly optionalBefore: number;
  /** The depth at which the latest uncertain operation will have become old. */
  private recentUntil = 0;
  private oldest: Layer<State, Op>;
  private pinned: Layer<State, Op>[] = [];
  /** The operation at the front's `taken`, if it has been parsed. */
  private peeked: Call<Op> | undefined = undefined;

  constructor(
    machine: Machine<State, Op>,
    source: CallSource<Op>,
    first: Node<State, Op>,
    { optionalBefore = -1 }: WindowSettings,
  ) {
    this.machine = machine;
    this.source = source;
    this.optionalBefore = optionalBefore;
    this.front = this.layerAfter(undefined, first);
    this.oldest = this.front;
  }

  get hasRecentUncertain(): boolean {
    return this.front.depth < this.recentUntil;
  }

  /** Makes a new front, for the first node to get past the old one. */
  advance(first: Node<State, Op>): Layer<State, Op> {
    const front = this.layerAfter(this.front, first);
    this.front.next = front;
    this.front = front;
    this.nodeCount++;
    this.forgetOldLayers();
    return front;
  }

  /** Drops the layers that depend on the source from `index` on. It returns false if that would leave none. */
  rewind(index: number): boolean {
    let layer = this.front.at === NEVER ? this.front.previous : this.front;
    while (layer && layer.taken > index) layer = layer.previous;
    if (layer) for (let later = layer.next; later; later = later.next) this.nodeCount -= later.nodes.length;
    else {
      layer = this.pinned.findLast(({ taken }) => taken <= index);
      if (!layer) return false;
      this.pinned = this.pinned.slice(0, this.pinned.indexOf(layer));
      this.oldest = layer;
      this.nodeCount = layer.nodes.length;
    }
    layer.next = undefined;
    this.front = layer;
    this.uncertain.truncate(layer.uncertain, layer.nodes[0]!.spent);
    this.peeked = undefined;
    return true;
  }

  /**
   * Lets go of all that is needed only to rewind to before `index`. It returns how many operations the source must now
   * drop from its start: at most `index`. The pins must be renumbered likewise.
   */
  forgetBefore(index: number): number {
    this.dropBefore(index);
    const pins = this.pins.filter((pin) => index <= pin && pin < this.oldest.taken);
    this.keepPinned(this.pinned, pins);
    const count = Math.min(index, (this.pinned[0] ?? this.oldest).taken);
    for (const layer of this.pinned) layer.taken -= count;
    for (let layer: Layer<State, Op> | undefined = this.oldest; layer; layer = layer.next) layer.taken -= count;
    return count;
  }

  /** Drops the layers that are needed only to rewind to before `index`, oldest first. Each may get a last use. */
  dropBefore(index: number, lastUse?: (layer: Layer<State, Op>) => void): void {
    for (let next = this.oldest.next; next && next !== this.front && next.taken <= index; next = next.next) {
      lastUse?.(this.oldest);
      this.dropOldest();
    }
  }

  /** Lets go of the older layers, up to where an uncertain operation began, since its place may show only much later. */
  shed(): void {
    const { uncertain } = this.oldest;
    for (let layer = this.oldest; this.front.depth - layer.depth > SHED_TO_LAYERS; layer = this.oldest) {
      if (layer.next!.uncertain > uncertain) return;
      this.dropOldest();
      if (this.pins.length > 0) this.pin(layer);
    }
  }

  /** Takes in the operations that begin before the next completion. */
  private layerAfter(previous: Layer<State, Op> | undefined, first: Node<State, Op>): Layer<State, Op> {
    const { machine, source } = this;
    let open = previous ? previous.open : NONE_OPEN;
    // The one that completed is left out by the first copy that is made.
    let closed = previous ? 1 : 0;
    let taken = previous ? previous.taken : 0;
    for (; taken < source.length; taken++) {
      const call = this.peeked ?? source.callAt(taken);
      this.peeked = undefined;
      if (!call) continue;
      if (open.length > closed && call.start > open[closed]!.end) {
        this.peeked = call;
        break;
      }
      const { op, end } = call;
      if (call.outcome === INFO) {
        this.uncertain.add(call, machine.identify?.(op));
        this.recentUntil = (previous?.depth ?? 0) + RECENT_LAYERS;
        continue;
      }
      const readOnly = machine.isReadOnly?.(op) ?? false;
      const overwrites = machine.overwrites?.(op) ?? false;
      const optional = call.start < this.optionalBefore;
      open = withEntry(open, closed, { call, op, end, readOnly, overwrites, optional, identity: null });
      closed = 0;
    }
    return new Layer(previous, closed > 0 ? open.slice(closed) : open, taken, this.uncertain, first);
  }

  private forgetOldLayers(): void {
    for (let layer = this.oldest; layer.next && layer.next !== this.front; layer = this.oldest) {
      const crowded = this.nodeCount > ROOMY_NODES && layer.due === NEVER;
      if (this.front.depth - layer.depth <= WINDOW_LAYERS && !crowded) return;
      this.dropOldest();
      if (this.pins.length > 0) this.pin(layer);
    }
  }

  private dropOldest(): void {
    const layer = this.oldest;
    if (!this.forgot) this.forgot = layer.nodes.some((node) => node.due < NEVER);
    this.nodeCount -= layer.nodes.length;
    this.oldest = layer.next!;
    this.oldest.previous = undefined;
    layer.next = undefined;
  }

  /** Keeps a forgotten layer if it is the last before a pin, and lets go of those whose pins are gone. */
  private pin(layer: Layer<State, Op>): void {
    if (!this.pins.some((pin) => layer.taken <= pin && pin < this.oldest.taken)) return;
    this.keepPinned([...this.pinned, layer], this.pins);
  }

  private keepPinned(all: readonly Layer<State, Op>[], pins: readonly number[]): void {
    const needed = new Set(pins.map((pin) => all.findLast(({ taken }) => taken <= pin)));
    this.pinned = all.filter((kept) => needed.has(kept));
  }
}

/** Those of `open` from `first` on, and the entry, in order of `end`. */
function withEntry<Op>(open: readonly Entry<Op>[], first: number, entry: Entry<Op>): Entry<Op>[] {
  const all: Entry<Op>[] = new Array(open.length - first + 1);
  let from = open.length - 1;
  let to = all.length - 1;
  while (from >= first && open[from]!.end > entry.end) all[to--] = open[from--]!;
  all[to--] = entry;
  while (from >= first) all[to--] = open[from--]!;
  return all;
}
