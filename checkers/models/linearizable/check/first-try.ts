/**
 * A first try at a legal order of one key's operations. Nearly every key of a sound store has one that is found by going
 * back only a little, and this finds it at a fraction of the search's cost. Failing proves nothing.
 *
 * It goes by rules 2, 3, 4 and 6 of search.ts, and always extends the partial order with the best score, as a stack
 * decoder does (Jelinek, 1969). An order gains a point for each operation that it gets to, and loses some for each that
 * timed out and was slow to take effect. So one wrong guess far back is revised before every mix of the near ones is.
 */

import { INFO } from "../../../../histories/history.ts";
import { mix } from "../../../graph/hash.ts";
import type { KeyHistory } from "../spec/key-history.ts";
import { ILLEGAL, type Machine, type Next, OneOf } from "../spec/spec.ts";
import { NEVER } from "./layer.ts";

// With more clients on a key, more operations go by in the same time. So several of these are multiplied by its crowd:
// how many operations are usually open.

/** It can go back by this many points for each of the crowd, up to a limit. */
const REMEMBERED = 1 << 8;
const MAX_REMEMBERED = 1 << 12;
/** For each of those points it has this many slots for hashes, and can save up this many steps. */
const SEEN_SLOTS = 32;
const SAVED_STEPS = 512;
/** Each operation that it gets to earns it this many steps, and this many more for each of the crowd. */
const EARNED_STEPS = 24;
const CROWD_STEPS = 8;

// An uncertain operation's age is how many operations after it the latest that is done began.

/** At this age it is overdue. */
const GRACE = 3;
/** At this age times the crowd it is taken not to have happened, unless it is among this many of the latest overdue. */
const PATIENCE = 48;
const KEPT_OVERDUE = 2;
/** What it costs to become overdue, at most. Where that is common it costs less: about this share of all that is gained. */
const OVERDUE_COST = 32;
const OVERDUE_SHARE = 1 / 8;
/** What it costs to take effect even so, for each doubling of its age since then. */
const DOUBLING_COST = 6;

interface Entry<Op> {
  readonly op: Op;
  /** Its index in the source. */
  readonly place: number;
  readonly start: number;
  /** `NEVER` if it is uncertain. */
  readonly end: number;
  readonly readOnly: boolean;
  readonly rank: number | undefined;
  readonly identity: string | number | undefined;
}

/** The end of a partial order. */
interface Node<State, Op> {
  readonly state: State;
  /** The operations that may come next, in order of `end`. The uncertain ones are the latest first. */
  readonly open: Entry<Op>[];
  /** The greatest place of an operation that is done, reads aside. */
  readonly reached: number;
  /** How many operations of the source it has taken in, and how many of those it has let become overdue. */
  taken: number;
  overdue: number;
  score: number;
  /** Counts through `open` twice: for the uncertain operations that are not overdue, and then for the rest. */
  tried: number;
  /** What has been taken off its score for the choice that is next. */
  paid: number;
  /** The last node before it with the same score. */
  below: Node<State, Op> | undefined;
}

export function explainsAtFirstTry<State, Op>(machine: Machine<State, Op>, source: KeyHistory<Op>): boolean {
  return new FirstTry(machine, source).run();
}

class FirstTry<State, Op> {
  private readonly machine: Machine<State, Op>;
  private readonly source: KeyHistory<Op>;
  private readonly remembered: number;
  private readonly patience: number;
  private readonly earnings: number;
  /** Direct-mapped by place: the operations that were parsed lately. */
  private readonly entries: (Entry<Op> | undefined)[];
  /** How many operations some node has got to. */
  private parsed = 0;
  /** By score, in a ring: the last node that has it, and may have choices left. */
  private readonly stacks: (Node<State, Op> | undefined)[];
  /** No node in the stacks has more than the first, and none ever had more than the second. */
  private topScore = 0;
  private bestScore = 0;
  /** Hashes of the nodes that were tried. A collision loses an order, and never makes one. */
  private readonly seen: Int32Array;
  private stepsLeft: number;

  constructor(machine: Machine<State, Op>, source: KeyHistory<Op>) {
    this.machine = machine;
    this.source = source;
    const crowd = Math.max(1, Math.round(source.usuallyOpen()));
    this.remembered = Math.min(MAX_REMEMBERED, REMEMBERED << Math.round(Math.log2(crowd)));
    this.patience = PATIENCE * crowd;
    this.earnings = EARNED_STEPS + CROWD_STEPS * crowd;
    this.entries = new Array(this.remembered).fill(undefined);
    this.stacks = new Array(this.remembered).fill(undefined);
    this.seen = new Int32Array(SEEN_SLOTS * this.remembered);
    this.stepsLeft = Math.min(SAVED_STEPS * this.remembered, this.earnings * source.length);
  }

  run(): boolean {
    this.push(this.takeIn(newNode(this.machine.initial, 0, 0, 0, 0)));
    for (let node = this.pop(); node && this.stepsLeft >= 0; node = this.pop()) {
      if (dueAt(node) === NEVER) return true;
      if (node.tried > 0 || this.isNew(node)) this.extend(node);
    }
    return false;
  }

  private push(node: Node<State, Op>): void {
    const { stacks } = this;
    const { score } = node;
    if (score <= this.bestScore - this.remembered) return;
    while (this.bestScore < score) stacks[++this.bestScore & (this.remembered - 1)] = undefined;
    node.below = stacks[score & (this.remembered - 1)];
    stacks[score & (this.remembered - 1)] = node;
    this.topScore = Math.max(this.topScore, score);
  }

  private pop(): Node<State, Op> | undefined {
    for (; this.topScore > this.bestScore - this.remembered; this.topScore--) {
      const node = this.stacks[this.topScore & (this.remembered - 1)];
      if (!node) continue;
      this.stacks[this.topScore & (this.remembered - 1)] = node.below;
      return node;
    }
    return undefined;
  }

  /** Makes the node's next legal choice, or puts that off if it costs. Either way the node goes back on a stack. */
  private extend(node: Node<State, Op>): void {
    const { state, open } = node;
    for (; node.tried < 2 * open.length; node.tried++) {
      const entry = open[node.tried % open.length]!;
      const isLate = isOverdue(entry, node);
      const isFirstRound = node.tried < open.length;
      if (isFirstRound !== (entry.end === NEVER && !isLate)) continue;
      if (entry.rank !== undefined && isOutranked(entry.rank, open)) continue;
      if (entry.identity !== undefined && firstLike(entry, open) !== entry) continue;
      if (isLate && this.putsOff(node, entry)) return;
      const next = this.step(state, entry);
      if (next === ILLEGAL || (next === state && entry.end === NEVER)) continue;
      node.tried++;
      this.push(node);
      if (!(next instanceof OneOf)) this.push(this.nodeAfter(node, entry, next));
      else for (const each of next.states.toReversed()) this.push(this.nodeAfter(node, entry, each));
      return;
    }
  }

  /** Unless the node has paid for the overdue operation's effect, it does so now, and waits for its turn. */
  private putsOff(node: Node<State, Op>, { place }: Entry<Op>): boolean {
    const cost = Math.round(DOUBLING_COST * Math.log2((node.reached - place) / GRACE));
    if (cost <= node.paid) return false;
    node.score -= cost - node.paid;
    node.paid = cost;
    this.push(node);
    return true;
  }

  private nodeAfter(from: Node<State, Op>, done: Entry<Op>, state: State): Node<State, Op> {
    const node = newNode<State, Op>(state, Math.max(from.reached, done.place), from.taken, from.overdue, from.score);
    // A node takes time and memory for each operation that is open, though only the reads are stepped.
    this.stepsLeft -= from.open.length >> 1;
    for (let at = 0, kept = 0; at < from.open.length; at++) {
      const entry = from.open[at]!;
      if (entry === done || this.isLegalRead(state, entry)) continue;
      if (isOverdue(entry, node)) {
        if (++kept > KEPT_OVERDUE && node.reached - entry.place >= this.patience) break;
        if (!isOverdue(entry, from))
          node.score -= Math.min(OVERDUE_COST, Math.round((OVERDUE_SHARE * node.taken) / ++node.overdue));
      }
      node.open.push(entry);
    }
    return this.takeIn(node);
  }

  /** Takes in the operations that begin before any that is open ends. */
  private takeIn(node: Node<State, Op>): Node<State, Op> {
    const { state, open } = node;
    for (; node.taken < this.source.length; node.taken++, node.score++) {
      const entry = this.entryAt(node.taken);
      if (!entry) continue;
      if (entry.start > dueAt(node)) break;
      if (this.isLegalRead(state, entry)) continue;
      let at = open.push(entry) - 1;
      for (; at > 0 && open[at - 1]!.end >= entry.end; at--) open[at] = open[at - 1]!;
      open[at] = entry;
    }
    return node;
  }

  private isLegalRead(state: State, entry: Entry<Op>): boolean {
    return entry.readOnly && this.step(state, entry) === state;
  }

  private step(state: State, { op }: Entry<Op>): Next<State> {
    this.stepsLeft--;
    return this.machine.step(state, op);
  }

  private entryAt(place: number): Entry<Op> | undefined {
    const { machine, entries } = this;
    const slot = place & (this.remembered - 1);
    if (entries[slot]?.place === place) return entries[slot];
    if (place < this.parsed) this.stepsLeft--;
    else {
      this.parsed++;
      this.stepsLeft = Math.min(SAVED_STEPS * this.remembered, this.stepsLeft + this.earnings);
    }
    const call = this.source.callAt(place);
    const entry = call && {
      op: call.op,
      place,
      start: call.start,
      end: call.outcome === INFO ? NEVER : call.end,
      readOnly: machine.isReadOnly?.(call.op) ?? false,
      rank: call.outcome === INFO ? undefined : machine.rank?.(call.op),
      identity: machine.identify?.(call.op),
    };
    entries[slot] = entry;
    return entry;
  }

  private isNew({ state, open, taken }: Node<State, Op>): boolean {
    let hash = mix(this.machine.hash(state) | 0, open.length);
    for (let at = 0; at < open.length; at++) hash = mix(hash, open[at]!.place);
    const slot = mix(hash, taken) & (this.seen.length - 1);
    const isNew = this.seen[slot] !== hash;
    this.seen[slot] = hash;
    return isNew;
  }
}

function newNode<State, Op>(
  state: State,
  reached: number,
  taken: number,
  overdue: number,
  score: number,
): Node<State, Op> {
  return { state, open: [], reached, taken, overdue, score, tried: 0, paid: 0, below: undefined };
}

/** The first completion that the node has yet to get past. */
function dueAt<Op>({ open }: Node<unknown, Op>): number {
  return open.length > 0 ? open[0]!.end : NEVER;
}

function isOverdue<Op>({ end, place }: Entry<Op>, { reached }: Node<unknown, Op>): boolean {
  return end === NEVER && reached - place >= GRACE;
}

function isOutranked<Op>(rank: number, open: readonly Entry<Op>[]): boolean {
  return open.some((other) => (other.rank ?? rank) < rank);
}

function firstLike<Op>({ identity }: Entry<Op>, open: readonly Entry<Op>[]): Entry<Op> | undefined {
  return open.find((other) => other.identity === identity);
}
