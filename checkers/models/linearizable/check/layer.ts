/** The search's data: one layer for each completion, and in it a node for each way of having got there. */

import type { Call, Machine } from "../spec/spec.ts";
import type { Trail } from "./trail.ts";
import { mayBeWithin, type Spent, type Uncertain } from "./uncertain.ts";

/** An operation with a known outcome, and what the model promises of it. */
export interface Entry<Op> {
  readonly call: Call<Op>;
  readonly op: Op;
  readonly end: number;
  readonly readOnly: boolean;
  readonly overwrites: boolean;
  /** It may have taken effect before the search's first event. */
  readonly optional: boolean;
  /** What `identify` gives; null until it is asked. */
  identity: string | number | undefined | null;
}

/** Open operations that have already taken effect, in order of `end`. */
export interface Done<Op> {
  readonly entry: Entry<Op>;
  readonly later: Done<Op> | undefined;
}

/** Later than any event, and dearer than any cost. */
export const NEVER = 2 ** 31 - 1;

export interface Node<State, Op> {
  readonly state: State;
  done: Done<Op> | undefined;
  readonly spent: Spent;
  /** When the state was last overwritten. An overwrite that began earlier may have gone unseen just before that. */
  readonly covered: number;
  /** The last operation overwrote the state and nothing has read it, so another overwrite would only waste it. */
  unread: boolean;
  /** It came from the layer before, not from another node of this one. */
  readonly arrived: boolean;
  trail: Trail<State, Op> | undefined;
  /** How unlikely the choices that led here are, in bits, roughly. It orders the search and never limits it. */
  cost: number;
  /** What to try next from here, and what that costs; `NEVER` once all has been tried. */
  stage: number;
  due: number;
  /** Another node has made it needless. */
  dominated: boolean;
  hash: number;
  sameHash: Node<State, Op> | undefined;
}

export function newNode<State, Op>(
  state: State,
  done: Done<Op> | undefined,
  spent: Spent,
  covered: number,
  arrived: boolean,
  trail: Trail<State, Op> | undefined,
  cost: number,
): Node<State, Op> {
  return {
    state,
    done,
    spent,
    covered,
    unread: false,
    arrived,
    trail,
    cost,
    stage: 0,
    due: cost,
    dominated: false,
    hash: 0,
    sameHash: undefined,
  };
}

/** Up to this many nodes, a list is searched faster than a table is built. */
const MAX_LISTED_NODES = 8;

export class Layer<State, Op> {
  /** The operations that are open here, in order of `end`. The first completes here. Empty after the last event. */
  readonly open: readonly Entry<Op>[];
  /** The event of that completion, or `NEVER`. */
  readonly at: number;
  readonly depth: number;
  /** How many operations of the source, and how many uncertain ones and groups of them, have been taken in. */
  taken: number;
  readonly uncertain: number;
  readonly groups: number;
  previous: Layer<State, Op> | undefined;
  next: Layer<State, Op> | undefined = undefined;
  readonly nodes: Node<State, Op>[];
  /** No node is due before this. */
  due = NEVER;
  private byHash: Map<number, Node<State, Op>> | undefined = undefined;

  constructor(
    previous: Layer<State, Op> | undefined,
    open: readonly Entry<Op>[],
    taken: number,
    uncertain: Uncertain<Op>,
    first: Node<State, Op>,
  ) {
    this.previous = previous;
    this.open = open;
    this.at = open.length > 0 ? open[0]!.end : NEVER;
    this.depth = previous ? previous.depth + 1 : 0;
    this.taken = taken;
    this.uncertain = uncertain.size;
    this.groups = uncertain.groups.length;
    this.nodes = [first];
  }

  /** Adds the node unless one here can do all that it can. It returns the comparisons made, negated if it did not. */
  add(node: Node<State, Op>, machine: Machine<State, Op>, uncertain: Uncertain<Op>): number {
    const { nodes } = this;
    // Most layers never get a second node, so the first is hashed only now.
    if (nodes.length === 1) nodes[0]!.hash = hashOf(nodes[0]!, machine);
    const hash = hashOf(node, machine);
    let head = this.byHash ? this.byHash.get(hash) : lastWithHash(nodes, hash);
    let comparisons = 1;
    for (let other = head, before: typeof head; other; other = other.sameHash, comparisons++) {
      if (other.state === node.state || machine.equal(other.state, node.state)) {
        if (dominates(other, node, this.open, uncertain)) return -comparisons;
        if (dominates(node, other, this.open, uncertain)) {
          other.dominated = true;
          other.due = NEVER;
          node.unread &&= other.unread;
          if (before) before.sameHash = other.sameHash;
          else head = other.sameHash;
          continue;
        }
      }
      before = other;
    }
    node.hash = hash;
    node.sameHash = head;
    nodes.push(node);
    if (this.byHash) this.byHash.set(hash, node);
    else if (nodes.length > MAX_LISTED_NODES) this.byHash = new Map(nodes.map((listed) => [listed.hash, listed]));
    return comparisons;
  }
}

function lastWithHash<State, Op>(nodes: readonly Node<State, Op>[], hash: number): Node<State, Op> | undefined {
  for (let i = nodes.length - 1; i >= 0; i--) if (nodes[i]!.hash === hash) return nodes[i];
  return undefined;
}

/** Reads are left out, so that nodes that differ only in them meet, and the one that has done more wins. */
function hashOf<State, Op>({ state, done }: Node<State, Op>, machine: Machine<State, Op>): number {
  let hash = machine.hash(state) | 0;
  for (let link = done; link; link = link.later) {
    if (link.entry.readOnly) continue;
    hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) + link.entry.end;
  }
  // Thirty bits are a small integer to V8 on every platform.
  return (hash ^ (hash >>> 16)) & 0x3fffffff;
}

/** Of two nodes in the same state: whether whatever can follow `b` can follow `a`. */
function dominates<State, Op>(
  a: Node<State, Op>,
  b: Node<State, Op>,
  open: readonly Entry<Op>[],
  uncertain: Uncertain<Op>,
): boolean {
  if (!mayBeWithin(a.spent, b.spent)) return false;
  let theirs = b.done;
  for (let ours = a.done; ours !== theirs; ours = ours.later) {
    if (!ours) return false;
    if (ours.entry === theirs?.entry) theirs = theirs.later;
    else if (!ours.entry.readOnly) return false;
  }
  if (a.covered < b.covered) {
    let done = a.done;
    for (const entry of open) {
      if (entry === done?.entry) done = done.later;
      else if (entry.overwrites && entry.call.start >= a.covered && entry.call.start < b.covered) return false;
    }
  }
  return uncertain.isWithin(a.spent, b.spent);
}

/** Whether the operation may complete without being applied now. */
export function isExcused<State, Op>(entry: Entry<Op>, node: Node<State, Op>): boolean {
  return entry.optional || (entry.overwrites && entry.call.start < node.covered);
}

/** An optional operation cannot stand in for one that must happen, so it is like no other. */
export function identityOf<Op>(entry: Entry<Op>, machine: Machine<unknown, Op>): string | number | undefined {
  if (entry.identity === null) entry.identity = entry.optional ? undefined : machine.identify?.(entry.op);
  return entry.identity;
}

/** The open operations that the node has yet to apply. */
export function undone<State, Op>({ open }: Layer<State, Op>, node: Node<State, Op>): readonly Entry<Op>[] {
  let done = node.done;
  if (!done) return open;
  const entries: Entry<Op>[] = [];
  for (const entry of open) {
    if (entry === done?.entry) done = done.later;
    else entries.push(entry);
  }
  return entries;
}

/** Among the open operations that the node must still apply. */
export function lowestRank<State, Op>(
  machine: Machine<State, Op>,
  layer: Layer<State, Op>,
  node: Node<State, Op>,
): number | undefined {
  let lowest: number | undefined;
  for (const entry of undone(layer, node)) {
    const rank = entry.optional || entry.overwrites ? undefined : machine.rank!(entry.op);
    if (rank !== undefined && (lowest === undefined || rank < lowest)) lowest = rank;
  }
  return lowest;
}

export function withDone<Op>(done: Done<Op> | undefined, entry: Entry<Op>): Done<Op> {
  if (!done || entry.end < done.entry.end) return { entry, later: done };
  const head: { entry: Entry<Op>; later: Done<Op> | undefined } = { entry: done.entry, later: undefined };
  let tail = head;
  let rest = done.later;
  for (; rest && rest.entry.end < entry.end; rest = rest.later) {
    const copy = { entry: rest.entry, later: undefined };
    tail.later = copy;
    tail = copy;
  }
  tail.later = { entry, later: rest };
  return head;
}
