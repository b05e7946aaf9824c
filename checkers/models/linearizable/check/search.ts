/**
 * The search for a legal order of one key's operations, and why it loses none.
 *
 * A history is linearizable if each operation can be given a moment between its invocation and its completion, such
 * that the specification allows them in that order (Herlihy and Wing, 1990). An uncertain operation has no completion,
 * and may be given no moment. Deciding this is NP-complete (Gibbons and Korach, 1997), so the search lives by what it
 * can leave out. Each rule below is an exchange argument: it turns any legal order that it leaves out into a legal
 * order that it keeps. So if nothing is left to try, there is no order at all.
 *
 * 1. An operation takes effect only when a completion forces the question (Lowe, "Testing for linearizability", 2017).
 *    Move each moment of a legal order later, until it meets a completion or the next moment. The order is the same.
 *    So there is a layer for each completion, and a node holds just a state and the open operations that are done:
 *    nothing else of its past bears on its future.
 * 2. A read is taken as soon as it is legal. It changes no state, so an order that has it later stays legal with it here.
 * 3. Of operations that the model cannot tell apart, the one that completes first goes first, and an uncertain one
 *    last. Two that are both open can swap moments: the states are the same, and the one that moves later has the
 *    later deadline. Uncertain ones have no deadline, so of those only the number spent matters, earliest first.
 * 4. No operation goes ahead of an open one with a lower rank. The model promises that no legal order does that.
 * 5. An overwrite that nobody saw is not placed at all. It is legal anywhere, and what follows it is another overwrite,
 *    which erases it. So it can move to just before any overwrite that happened while it was open, and is excused if
 *    there was one. By the same move, no overwrite need follow one that was applied early and has not been read.
 *    Open reads that are legal after the excused one, and had begun by then, go with it, as in rule 2.
 * 6. An uncertain operation that would change nothing is not spent, since leaving it out is always allowed.
 * 7. A node replaces another in the same state if it has done the same writes and no fewer reads, has spent no
 *    uncertain operation that the other has not, and excuses no fewer overwrites. It can copy the other's every move.
 *
 * Rules 2 to 5 rest on what the specification declares, so a false `isReadOnly`, `identify`, `rank` or `overwrites` can
 * cause a false alarm. Nothing else can: costs, thresholds and the guide only choose what is tried next, and a repair
 * (repair.ts) only adds nodes that some legal order reaches.
 *
 * The search follows the likeliest choice for as long as that works. When it is stuck, it tries the choices that it
 * passed over, the nearest and likeliest first, and in the end all of them. Only the last `WINDOW_LAYERS` completions
 * are remembered, so memory is flat. That can lose an untried choice. The window then says so, and running out of
 * choices proves nothing: key-search.ts starts again without forgetting, or refutation.ts finds a shorter proof.
 */

import type { CallSource } from "../spec/key-history.ts";
import { type Call, ILLEGAL, type Machine, type Next, OneOf } from "../spec/spec.ts";
import { graft } from "./graft.ts";
import { Guide } from "./guide.ts";
import {
  type Done,
  identityOf,
  isExcused,
  type Layer,
  lowestRank,
  NEVER,
  type Node,
  newNode,
  undone,
  withDone,
} from "./layer.ts";
import { cutAfter, HIDDEN, type Trail } from "./trail.ts";
import { CERTAIN, NOTHING_SPENT, type Spent, spend } from "./uncertain.ts";
import { Window, type WindowSettings } from "./window.ts";

export interface SearchSettings extends WindowSettings {
  /** Keeps the whole trail, which takes memory for every operation. */
  readonly tracing?: boolean;
  /** Up to this event, every choice is tried before moving on, so nothing is forgotten. */
  readonly thoroughUntil?: number;
  /** Uncertain operations with a `stateAfter` may happen many times. That allows more orders, with fewer nodes. */
  readonly repeating?: boolean;
}

/** `exhausted` proves that there is no order only if the window `forgot` nothing. */
export type Status = "explained" | "exhausted" | "paused" | "full";

const MAX_NODES = 600_000;
const SETTLING_STEPS_PER_LAYER = 512;
/** A search that has been stuck for this long tries a repair, and then another that reaches further back. */
const REPAIR_STEPS = 8;
const REACHES = [24, 96];
/**
 * A repair keeps the guesses that it starts from, and the search revises them. So while that stays stuck, the best of
 * its latest arrivals is repaired too. After this many repairs they get half of the steps, and from then on ever fewer.
 */
const EVEN_REPAIRS = 64;
const WEIGHED_ARRIVALS = 16;
/** At least this much of a trail is kept for them, and at most twice as much. */
const TRAIL_MOVES = 128;
/** Where uncertain operations are alike and their groups this few, trying them in turn is quick and wastes none. */
const FEW_GROUPS = 64;
/** A search takes a guide once it has been stuck for this long, and from then on consults it much sooner. */
const FIRST_STALL_STEPS = 4000;
const GUIDED_STALL_STEPS = 30;

// A node's stages. Stage `UNCERTAIN + n` tries the uncertain operations from the 2^n-th latest on.
const FRESH = 0;
const REORDER = 1;
const UNCERTAIN = 2;

// Costs. An operation that timed out usually took effect soon or never, so older ones cost more.
const REORDER_COST = 2;
const UNCERTAIN_COST = 7;
const DOUBLING_COST = 2;
const REMEDY_COST = 2;

export class Search<State, Op> {
  steps = 0;
  /** `steps` when the front last moved. */
  progressedAt = 0;
  readonly window: Window<State, Op>;

  private readonly machine: Machine<State, Op>;
  private readonly tracing: boolean;
  private readonly repeating: boolean;
  private thoroughUntil: number;
  /** The cost up to which choices are being tried. */
  private threshold = 0;
  private stopAt = 0;
  private until = NEVER;
  private guide: Guide<State, Op> | undefined = undefined;
  /** How many have been tried since the front last moved. */
  private repairs = 0;
  /** `steps` at which the next may be, and how many nodes the front had at the last. */
  private repairAt = 0;
  private repairedNodes = 0;

  constructor(machine: Machine<State, Op>, source: CallSource<Op>, settings: SearchSettings = {}) {
    this.machine = machine;
    this.tracing = settings.tracing ?? false;
    this.repeating = settings.repeating ?? false;
    this.thoroughUntil = settings.thoroughUntil ?? -1;
    const first = newNode<State, Op>(machine.initial, undefined, NOTHING_SPENT, -1, true, undefined, 0);
    this.window = new Window(machine, source, first, settings);
    this.defer(this.front, first, FRESH, 0);
  }

  get front(): Layer<State, Op> {
    return this.window.front;
  }

  /** Goes on for about this many steps, or until an order explains every completion up to the event `until`. */
  run(steps: number, until = NEVER - 1): Status {
    this.stopAt = this.steps + steps;
    this.until = until;
    while (this.front.at <= until) {
      if (this.steps >= this.stopAt) return "paused";
      if (this.window.nodeCount > MAX_NODES) return "full";
      if (!this.sweep()) return "exhausted";
    }
    return "explained";
  }

  /**
   * Undoes all that depends on the source from `index` on, which has changed or grown. It returns false, and the
   * search is of no more use, if it does not remember that far back.
   */
  rewind(index: number): boolean {
    if (!this.window.rewind(index)) return false;
    const { front } = this;
    for (const node of front.nodes) if (!node.dominated) schedule(front, node, FRESH, node.cost);
    this.threshold = 0;
    this.thoroughUntil = -1;
    this.guide = undefined;
    this.repairs = 0;
    this.progressedAt = this.steps;
    return true;
  }

  /**
   * Lets go of the layers that are needed only to rewind to before `index`. Their untried choices are tried first, as
   * far as a few steps allow, so the layer that is left usually holds every state that they could lead to.
   */
  settle(index: number): void {
    this.stopAt = this.steps;
    this.window.dropBefore(index, (layer) => {
      this.thoroughUntil = layer.next!.at;
      this.stopAt += SETTLING_STEPS_PER_LAYER;
      this.drain(layer, NEVER - 1);
    });
  }

  /** Tries what the threshold allows, from the far layers to the near. It returns false if nothing is left at all. */
  private sweep(): boolean {
    const { front } = this;
    let layer = front;
    if (front.at <= this.thoroughUntil) {
      // The layer before is unfinished if the search paused in it.
      if (front.previous && front.previous.due < NEVER) layer = front.previous;
      this.drain(layer, NEVER - 1);
      return this.front.due < NEVER;
    }
    this.thoroughUntil = -1;
    if (this.steps - this.progressedAt >= REPAIR_STEPS && this.mayRepair && this.repair()) return true;
    const guide = this.updatedGuide();
    const { threshold } = this;
    while (layer.previous && distanceCost(front, layer.previous) <= threshold) layer = layer.previous;
    if (guide) for (const reached of guide.newLayers(layer)) this.proposeRemedies(reached, guide);
    let untried = layer.previous !== undefined;
    for (let next: typeof front.next = layer; next; next = next.next) {
      if (!this.drain(next, threshold - distanceCost(front, next))) return true;
      untried ||= next.due < NEVER;
    }
    this.threshold += 1 + (threshold >> 4);
    return untried;
  }

  /** Whether the model's `shortfall` leads repairs and a guide. */
  private get isLed(): boolean {
    const { shortfall, identify } = this.machine;
    return shortfall !== undefined && this.window.uncertain.groups.length > (identify ? FEW_GROUPS : 0);
  }

  /** A repair takes in only the uncertain operations that began lately. */
  private get mayRepair(): boolean {
    return this.window.hasRecentUncertain && this.isLed;
  }

  /** Goes on from a repair of an order by which the front was reached. It returns false if there is none. */
  private repair(): boolean {
    const { front } = this;
    for (let from = this.nodeToRepair(); from; from = this.nodeToRepair()) {
      const { steps, nodes } = graft(this.machine, this.window, from, REACHES[this.repairs++] ?? REACHES[0]!);
      this.steps += steps;
      this.repairAt = this.steps + Math.ceil(steps * Math.max(0.5, this.repairs / EVEN_REPAIRS));
      const [layer, node] = nodes.filter(([layer, node]) => this.add(layer, node)).at(-1) ?? [];
      if (layer !== front) continue;
      this.dive(front, node!);
      return true;
    }
    return false;
  }

  private nodeToRepair(): Node<State, Op> | undefined {
    const { nodes, open } = this.front;
    const isFirst = this.repairs < REACHES.length;
    if (!isFirst && this.steps < this.repairAt) return undefined;
    const fresh = nodes.slice(this.repairedNodes);
    this.repairedNodes = nodes.length;
    if (isFirst) return nodes.findLast(({ arrived }) => arrived);
    const arrivals = fresh.filter(({ arrived, dominated }) => arrived && !dominated).slice(-WEIGHED_ARRIVALS);
    const sizes = arrivals.map(({ state }) => this.machine.shortfall!(state, open[0]!.op).size);
    this.steps += arrivals.length;
    return arrivals[sizes.lastIndexOf(Math.min(...sizes))];
  }

  /** Nothing unless the search is stuck, and the model can guide it. */
  private updatedGuide(): Guide<State, Op> | undefined {
    const { machine, window } = this;
    if (this.steps - this.progressedAt <= (this.guide ? GUIDED_STALL_STEPS : FIRST_STALL_STEPS)) return undefined;
    if (!this.isLed) return undefined;
    this.guide ??= new Guide(machine, window.uncertain);
    if (this.guide.update(window.front)) this.threshold = 0;
    return this.guide;
  }

  /** The guide's path starts afresh, and branches at no cost to the likeliest remedy. */
  private proposeRemedies(layer: Layer<State, Op>, guide: Guide<State, Op>): void {
    layer.due = 0;
    for (const node of guide.nodesIn(layer)) {
      refund(node, guide.cost);
      this.repeatChoice(layer, node, guide);
      let { cost } = node;
      for (const group of guide.remedies) if (this.drawOn(layer, node, group, cost)) cost += REMEDY_COST;
    }
  }

  /** Tries the layer's choices up to a cost, cheapest first. It returns false if the sweep must stop. */
  private drain(layer: Layer<State, Op>, maxCost: number): boolean {
    const { front } = this;
    const { nodes } = layer;
    const thorough = layer.at <= this.thoroughUntil;
    while (layer.due <= maxCost) {
      const cost = layer.due;
      let due = NEVER;
      this.steps += nodes.length >> 4;
      for (let i = 0; i < nodes.length; i++) {
        const node = nodes[i]!;
        if (node.due <= cost) {
          if (node.stage === REORDER) this.reorder(layer, node);
          else if (node.stage !== FRESH) this.applyUncertain(layer, node);
          else if (thorough) this.complete(layer, node);
          else this.dive(layer, node);
          if (this.steps >= this.stopAt || this.window.nodeCount > MAX_NODES) return false;
          if (this.front !== front && !thorough) return false;
        }
        if (node.due < due) due = node.due;
      }
      layer.due = due;
    }
    return true;
  }

  /** Follows the likeliest choice from layer to layer. */
  private dive(from: Layer<State, Op>, start: Node<State, Op>): void {
    const { front } = this;
    const path: Node<State, Op>[] = [];
    let layer = from;
    let node: Node<State, Op> | undefined = start;
    // The first node is always tried, so that even the shortest run gets somewhere.
    while (node && layer.at <= this.until && (node === start || this.steps < this.stopAt)) {
      if (layer.depth <= front.depth) path.push(node);
      const next = this.complete(layer, node);
      if (next && layer === front) {
        // These choices have proved right, so what follows from them starts afresh.
        const { cost } = next;
        for (const passed of path) refund(passed, cost);
        refund(next, cost);
        for (let on: typeof from.next = from; on; on = on.next) on.due = 0;
      }
      node = next;
      layer = layer.next!;
    }
  }

  /** Gets the node past its layer's completion in the likeliest way, if there is one that is new to the next layer. */
  private complete(layer: Layer<State, Op>, node: Node<State, Op>): Node<State, Op> | undefined {
    const target = layer.open[0]!;
    const { state } = node;
    this.steps++;
    node.due = NEVER;
    if (node.done?.entry === target) return this.pass(layer, node, state, node.done.later, node.covered, node.trail);
    if (isExcused(target, node)) return this.excuse(layer, node);
    const next = this.machine.step(state, target.op);
    if (target.readOnly && next === state) {
      return this.pass(
        layer,
        node,
        state,
        node.done,
        node.covered,
        this.extend(node.trail, target.call, CERTAIN, 0, state),
      );
    }
    if (layer.open.length > 1) {
      this.takeReads(layer, node);
      // Applying one other operation first, because the completing one needs it, is no surprise.
      this.defer(layer, node, REORDER, next === ILLEGAL && node.arrived ? 0 : REORDER_COST);
    } else if (layer.groups > 0) this.defer(layer, node, UNCERTAIN, UNCERTAIN_COST);
    if (this.guide && layer.at > this.thoroughUntil) this.repeatChoice(layer, node, this.guide);
    return this.passWith(layer, node, next);
  }

  /** Passes the completing operation as one that was overwritten, with the open reads that may have seen it before that. */
  private excuse(layer: Layer<State, Op>, node: Node<State, Op>): Node<State, Op> | undefined {
    const { machine } = this;
    const { state, covered } = node;
    const target = layer.open[0]!;
    let { done } = node;
    let trail = this.extend(node.trail, target.call, CERTAIN, HIDDEN, state);
    this.defer(layer, node, REORDER, REORDER_COST);
    if (target.overwrites && target.call.start < covered && layer.open.length > 1) {
      const written = machine.step(state, target.op) as State;
      for (const entry of undone(layer, node)) {
        if (!entry.readOnly || entry.call.start > covered || machine.step(written, entry.op) !== written) continue;
        done = withDone(done, entry);
        trail = this.extend(trail, entry.call, CERTAIN, HIDDEN, state);
      }
    }
    return this.pass(layer, node, state, done, covered, trail);
  }

  /** Makes the first of the guide's choices in this layer that the node still has. */
  private repeatChoice(layer: Layer<State, Op>, node: Node<State, Op>, guide: Guide<State, Op>): void {
    for (const group of guide.choicesIn(layer, this.front)) if (this.drawOn(layer, node, group, node.cost)) return;
  }

  private passWith(layer: Layer<State, Op>, node: Node<State, Op>, next: Next<State>): Node<State, Op> | undefined {
    const target = layer.open[0]!;
    if (next === ILLEGAL || (target.overwrites && node.unread)) return undefined;
    const covered = target.overwrites ? layer.at : node.covered;
    if (!(next instanceof OneOf)) {
      return this.pass(layer, node, next, node.done, covered, this.extend(node.trail, target.call, CERTAIN, 0, next));
    }
    let first: Node<State, Op> | undefined;
    for (const [choice, state] of next.states.entries()) {
      const passed = this.pass(
        layer,
        node,
        state,
        node.done,
        covered,
        this.extend(node.trail, target.call, CERTAIN, choice, state),
      );
      first ??= passed;
    }
    return first;
  }

  private pass(
    layer: Layer<State, Op>,
    from: Node<State, Op>,
    state: State,
    done: Done<Op> | undefined,
    covered: number,
    trail: Trail<State, Op> | undefined,
  ): Node<State, Op> | undefined {
    const node = newNode(state, done, from.spent, covered, true, trail, from.cost);
    if (layer.next) return this.add(layer.next, node) ? node : undefined;
    const front = this.window.advance(node);
    this.defer(front, node, FRESH, 0);
    this.steps += front.taken - layer.taken;
    this.progressedAt = this.steps;
    this.threshold = 0;
    this.repairs = 0;
    if (front.depth % TRAIL_MOVES === 0 && !this.tracing) cutAfter(trail, TRAIL_MOVES);
    return node;
  }

  /** Does the open reads that are legal now, before the state is left. */
  private takeReads(layer: Layer<State, Op>, node: Node<State, Op>): void {
    const { open } = layer;
    let done = node.done;
    for (let i = 1; i < open.length; i++) {
      const entry = open[i]!;
      if (entry === done?.entry) done = done.later;
      else if (entry.readOnly) {
        this.steps++;
        if (this.machine.step(node.state, entry.op) !== node.state) continue;
        node.done = withDone(node.done, entry);
        node.trail = this.extend(node.trail, entry.call, CERTAIN, 0, node.state);
        node.unread = false;
      }
    }
  }

  /** Applies each other open operation before the completing one. */
  private reorder(layer: Layer<State, Op>, node: Node<State, Op>): void {
    const { machine } = this;
    const { open } = layer;
    const cost = node.due;
    const excused = isExcused(open[0]!, node);
    if (excused) this.takeReads(layer, node);
    const seen: (string | number)[] = [];
    const lowest = machine.rank ? lowestRank(machine, layer, node) : undefined;
    for (const entry of undone(layer, node)) {
      if (entry.overwrites && node.unread) continue;
      if (lowest !== undefined && (machine.rank!(entry.op) ?? lowest) > lowest) continue;
      this.steps++;
      const identity = entry.readOnly ? undefined : identityOf(entry, machine);
      if (identity !== undefined) {
        if (seen.includes(identity)) continue;
        seen.push(identity);
      }
      const next = entry === open[0] && !excused ? ILLEGAL : machine.step(node.state, entry.op);
      if (next === ILLEGAL) continue;
      this.branch(
        layer,
        node,
        entry.call,
        CERTAIN,
        next,
        withDone(node.done, entry),
        node.spent,
        entry.overwrites,
        cost,
      );
    }
    node.due = NEVER;
    if (layer.groups > 0) this.defer(layer, node, UNCERTAIN, UNCERTAIN_COST);
  }

  /** Applies each of the next batch of uncertain operations, going from the latest back. */
  private applyUncertain(layer: Layer<State, Op>, node: Node<State, Op>): void {
    const { machine } = this;
    const { uncertain } = this.window;
    const doublings = node.stage - UNCERTAIN;
    const first = 2 ** doublings;
    const end = layer.at <= this.thoroughUntil ? NEVER : 2 * first;
    const cost = node.due;
    const open = undone(layer, node);
    let rank = 0;
    node.due = NEVER;
    for (let id = layer.groups - 1; id >= 0; id--) {
      const call = uncertain.next(uncertain.groups[id]!, node.spent, layer.at);
      if (!call || ++rank < first) continue;
      if (rank === end) {
        if (!node.dominated) this.defer(layer, node, node.stage + 1, UNCERTAIN_COST + (doublings + 1) * DOUBLING_COST);
        return;
      }
      // An open twin must happen anyway, so it goes first.
      const { identity } = uncertain.groups[id]!;
      if (identity !== undefined && open.some((entry) => !entry.readOnly && identityOf(entry, machine) === identity))
        this.steps++;
      else this.drawOn(layer, node, id, cost);
    }
  }

  /** Applies the group's next uncertain operation. It returns false if the node has none left. */
  private drawOn(layer: Layer<State, Op>, node: Node<State, Op>, group: number, cost: number): boolean {
    const { machine } = this;
    const { uncertain } = this.window;
    const call = uncertain.next(uncertain.groups[group]!, node.spent, layer.at);
    if (!call) return false;
    this.steps++;
    const overwrites = machine.overwrites?.(call.op) ?? false;
    const next = overwrites && node.unread ? ILLEGAL : machine.step(node.state, call.op);
    if (next === ILLEGAL || (next === node.state && !overwrites)) return true;
    const free = this.repeating && machine.stateAfter?.(call.op) !== undefined;
    const spent = free ? node.spent : spend(node.spent, group, layer.at);
    this.branch(layer, node, call, group, next, node.done, spent, overwrites, cost);
    return true;
  }

  private branch(
    layer: Layer<State, Op>,
    from: Node<State, Op>,
    call: Call<Op>,
    group: number,
    next: State | OneOf<State>,
    done: Done<Op> | undefined,
    spent: Spent,
    overwrites: boolean,
    cost: number,
  ): void {
    const count = next instanceof OneOf ? next.states.length : 1;
    for (let choice = 0; choice < count; choice++) {
      const state = next instanceof OneOf ? next.states[choice]! : next;
      const trail = this.extend(from.trail, call, group, choice, state);
      const node = newNode(state, done, spent, overwrites ? layer.at : from.covered, false, trail, cost);
      node.unread = overwrites;
      this.add(layer, node);
    }
  }

  private add(layer: Layer<State, Op>, node: Node<State, Op>): boolean {
    const comparisons = layer.add(node, this.machine, this.window.uncertain);
    this.steps += 1 + (Math.abs(comparisons) >> 2);
    if (comparisons < 0) return false;
    this.window.nodeCount++;
    this.defer(layer, node, FRESH, 0);
    return true;
  }

  /** A thorough search goes by what has been spent alone, so that a node comes before those that it dominates. */
  private defer(layer: Layer<State, Op>, node: Node<State, Op>, stage: number, cost: number): void {
    if (layer.at > this.thoroughUntil) schedule(layer, node, stage, node.cost + cost);
    else {
      node.cost = 0;
      schedule(layer, node, stage, 3 * node.spent.size + stage);
    }
  }

  private extend(
    earlier: Trail<State, Op> | undefined,
    call: Call<Op>,
    group: number,
    choice: number,
    state: State,
  ): Trail<State, Op> | undefined {
    return this.tracing || this.mayRepair ? { call, group, choice, state, earlier } : undefined;
  }
}

function schedule<State, Op>(layer: Layer<State, Op>, node: Node<State, Op>, stage: number, due: number): void {
  node.stage = stage;
  node.due = due;
  if (due < layer.due) layer.due = due;
}

function refund<State, Op>(node: Node<State, Op>, cost: number): void {
  const refunded = Math.min(cost, node.cost);
  node.cost -= refunded;
  if (node.due < NEVER) node.due -= refunded;
}

/** Twice the logarithm, so that a choice far back comes up long before every combination of the near ones has. */
function distanceCost<State, Op>(front: Layer<State, Op>, layer: Layer<State, Op>): number {
  const distance = front.depth - layer.depth + 1;
  return 31 - Math.clz32(distance * distance);
}
