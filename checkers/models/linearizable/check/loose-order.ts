/**
 * Looks for a legal order of a few named operations, among others that are free: each may be left out, and one that
 * leaves a single state may take effect many times while it is open. Every real order is one of these. So if there is
 * none, the named operations are a proof, whatever the others did.
 */

import { mix } from "../../../graph/hash.ts";
import { sortedBy } from "../../../graph/sorted.ts";
import { type Call, ILLEGAL, type Machine, statesOf, type View } from "../spec/spec.ts";

/** Before the first operation that tells what the state is. */
const ANY = Symbol("any state");

/** An operation as each of several views sees it. */
export interface Task<Op> {
  readonly call: Call<Op>;
  readonly parts: readonly unknown[];
  readonly isReadOnly: boolean;
  readonly overwrites: boolean;
  readonly repeats: boolean;
  /** The same for tasks that the views cannot tell apart. */
  readonly identity: unknown;
}

export type States = readonly unknown[];

/** Several views at once. An order must be legal in each. */
export class Lens<Op> {
  readonly initial: States;
  readonly any: States;
  readonly canStartAnywhere: boolean;
  private readonly views: readonly View<Op>[];
  private readonly machines: readonly Machine<unknown, unknown>[];

  constructor(views: readonly View<Op>[]) {
    this.views = views;
    this.machines = views.map(({ machine }) => machine);
    this.initial = this.machines.map(({ initial }) => initial);
    this.any = views.map(() => ANY);
    this.canStartAnywhere = this.machines.some(({ stateAfter }) => stateAfter);
  }

  /** Undefined for an operation that no view keeps. */
  taskOf(call: Call<Op>): Task<Op> | undefined {
    const { views } = this;
    const parts: unknown[] = new Array(views.length);
    const identities: unknown[] = new Array(views.length);
    let [isReadOnly, overwrites, repeats] = [true, true, true];
    for (let i = 0; i < views.length; i++) {
      const { machine } = views[i]!;
      const part = views[i]!.project(call.op);
      parts[i] = part;
      identities[i] = part === undefined ? null : machine.identify?.(part);
      if (part === undefined) continue;
      isReadOnly &&= Boolean(machine.isReadOnly?.(part));
      overwrites &&= Boolean(machine.overwrites?.(part));
      repeats &&= machine.stateAfter?.(part) !== undefined;
    }
    if (parts.every((part) => part === undefined)) return undefined;
    return { call, parts, isReadOnly, overwrites, repeats, identity: jointIdentity(identities) };
  }

  step(states: States, { parts }: Task<Op>): States[] {
    let next = [states];
    for (let i = 0; i < parts.length; i++) {
      if (parts[i] === undefined) continue;
      const machine = this.machines[i]!;
      const own = states[i] === ANY ? machine.stateAfter?.(parts[i]) : machine.step(states[i], parts[i]);
      if (own === ILLEGAL) return [];
      if (own !== states[i] && (own !== undefined || states[i] !== ANY)) next = withEach(next, i, statesOf(own));
    }
    return next;
  }

  /** Whether the task is legal in the states, and may leave them as they are. */
  isIdle(states: States, task: Task<Op>): boolean {
    return this.step(states, task).some((next) => this.equal(states, next));
  }

  hash(states: States): number {
    return states.reduce<number>((hash, state, i) => mix(hash, state === ANY ? 0 : this.machines[i]!.hash(state)), 0);
  }

  equal(a: States, b: States): boolean {
    return this.machines.every(
      ({ hash, equal }, i) =>
        a[i] === b[i] || (a[i] !== ANY && b[i] !== ANY && hash(a[i]) === hash(b[i]) && equal(a[i], b[i])),
    );
  }
}

function jointIdentity(identities: readonly unknown[]): unknown {
  if (identities.length === 1) return identities[0];
  return identities.includes(undefined) ? undefined : JSON.stringify(identities);
}

function withEach(lists: readonly States[], place: number, states: readonly unknown[]): States[] {
  const all: States[] = [];
  for (const list of lists) for (const state of states) all.push(list.with(place, state));
  return all;
}

/** The task took effect just before the event `at`, and left these states. */
export interface Placement<Op> {
  readonly task: Task<Op>;
  readonly at: number;
  readonly states: States;
}

export interface Budget {
  steps: number;
}

interface Node<Op> {
  readonly states: States;
  /** A bit for each open task that has taken effect, and cannot again. */
  done: bigint;
  /** It has been tried with every open task that came before this one in the list. */
  tried: number;
  readonly last: { readonly placement: Placement<Op>; readonly earlier: Node<Op>["last"] } | undefined;
}

interface Open<Op> {
  readonly task: Task<Op>;
  readonly place: number;
  /** Zero for a task that may repeat. */
  readonly bit: bigint;
}

/** Tasks in order of their starts, and those that end in order of that. */
export interface Stretch<Op> {
  readonly tasks: readonly Task<Op>[];
  readonly ending: readonly Task<Op>[];
}

export function stretchOf<Op>(tasks: readonly Task<Op>[]): Stretch<Op> {
  return {
    tasks,
    ending: sortedBy(
      tasks.filter(({ call }) => call.end >= 0),
      ({ call }) => call.end,
    ),
  };
}

export function looseOrder<Op>(
  lens: Lens<Op>,
  first: States,
  { tasks, ending }: Stretch<Op>,
  named: ReadonlySet<Call<Op>>,
  budget: Budget,
): Placement<Op>[] | "none" | "spent" {
  const due = ending.slice(0, ending.findLastIndex(({ call }) => named.has(call)) + 1);
  const forEver = new Set<unknown>();
  let nodes: Node<Op>[] = [{ states: first, done: 0n, tried: 0, last: undefined }];
  const open: Open<Op>[] = [];
  let [taken, owed, place] = [0n, 0n, 0];
  budget.steps -= tasks.length;
  for (const { call, isReadOnly } of due) {
    if (isReadOnly && !named.has(call)) continue;
    for (; place < tasks.length && tasks[place]!.call.start < call.end; place++) {
      const task = tasks[place]!;
      const isNamed = named.has(task.call);
      const repeats = !isNamed && task.repeats;
      if ((!isNamed && task.isReadOnly) || (repeats && forEver.has(task.identity))) continue;
      if (repeats && task.call.end < 0 && task.identity !== undefined) forEver.add(task.identity);
      const bit = repeats ? 0n : ~taken & (taken + 1n);
      taken |= bit;
      if (isNamed && task.call.end >= 0) owed |= bit;
      open.push({ task, place, bit });
    }
    const closing = open.find(({ task }) => task.call === call);
    if (!closing) continue;
    const reached = closure(lens, nodes, open, owed, call.end, budget);
    if (!reached) {
      // It may have stopped short of steps that it was sure to spend.
      budget.steps = 0;
      return "spent";
    }
    nodes = reached.filter(({ done }) => (owed & closing.bit & ~done) === 0n);
    if (nodes.length === 0) return "none";
    for (const node of nodes) node.done &= ~closing.bit;
    taken &= ~closing.bit;
    owed &= ~closing.bit;
    open.splice(open.indexOf(closing), 1);
  }
  const order: Placement<Op>[] = [];
  for (let link = nodes[0]!.last; link; link = link.earlier) order.push(link.placement);
  return order.reverse();
}

/** All that the open tasks lead to, nearest first. A node that has only spent more of the free ones is left out. */
function closure<Op>(
  lens: Lens<Op>,
  nodes: readonly Node<Op>[],
  open: readonly Open<Op>[],
  owed: bigint,
  at: number,
  budget: Budget,
): Node<Op>[] | undefined {
  const reached: Node<Op>[] = [];
  const byHash = new Map<number, Node<Op>[]>();
  const reads = open.filter(({ task, bit }) => task.isReadOnly && bit & owed);
  /** A read that must be placed loses nothing by being taken as soon as it is legal, so it is all that such a node takes. */
  const readOf = new Map<Node<Op>, Open<Op>>();
  /** Any other new node will try each task that may repeat. Counting those steps ahead ends a hopeless search early. */
  const repeating = open.filter(({ bit }) => bit === 0n).length;
  let stepsAhead = 0;
  const add = (node: Node<Op>): void => {
    const hash = mix(lens.hash(node.states), Number((node.done & owed) % 1_000_000_007n));
    const alike = byHash.get(hash) ?? [];
    budget.steps -= 1 + (alike.length >> 3);
    const covers = ({ done, states }: Node<Op>): boolean =>
      (done & ~node.done) === 0n && (node.done & owed & ~done) === 0n && lens.equal(states, node.states);
    if (alike.some(covers)) return;
    alike.push(node);
    byHash.set(hash, alike);
    reached.push(node);
    const read = reads.find(({ task, bit }) => !(node.done & bit) && lens.isIdle(node.states, task));
    if (read) readOf.set(node, read);
    else if (node.tried === 0) stepsAhead += repeating;
  };
  nodes.forEach(add);
  const ahead: (bigint | undefined)[] = new Array(open.length);
  for (const node of reached) {
    const take = ({ task, bit }: Open<Op>, states: States): void =>
      add({ states, done: node.done | bit, tried: 0, last: { placement: { task, at, states }, earlier: node.last } });
    budget.steps -= reads.length;
    const read = readOf.get(node);
    if (read) {
      take(read, node.states);
      continue;
    }
    if (node.tried === 0) stepsAhead -= repeating;
    for (let i = 0; i < open.length; i++) {
      const one = open[i]!;
      if (one.place < node.tried || node.done & one.bit) continue;
      ahead[i] ??= twinsAhead(one, open, owed);
      if (ahead[i]! & ~node.done) continue;
      if (--budget.steps < stepsAhead) return undefined;
      for (const states of lens.step(node.states, one.task)) take(one, states);
    }
    node.tried = open.at(-1)!.place + 1;
  }
  return reached.filter((node) => !readOf.has(node));
}

/** Of two tasks that cannot be told apart, the one that ends first may as well go first. */
function twinsAhead<Op>({ task, bit, place }: Open<Op>, open: readonly Open<Op>[], owed: bigint): bigint {
  if (task.identity === undefined || bit === 0n || (task.call.end >= 0 && !(bit & owed))) return 0n;
  let bits = 0n;
  for (const other of open) {
    if (other.task.identity !== task.identity) continue;
    const [own, its] = [task.call.end, other.task.call.end];
    if (own < 0 ? its < 0 && other.place < place : its < own && other.bit & owed) bits |= other.bit;
  }
  return bits;
}
