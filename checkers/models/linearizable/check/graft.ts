/** Has the order by which the search came to its front repaired, and makes nodes of the result. */

import { invariant } from "../../../../histories/errors.ts";
import type { Call, Machine } from "../spec/spec.ts";
import { type Done, type Layer, NEVER, type Node, newNode, undone } from "./layer.ts";
import { Repair, type Spare } from "./repair.ts";
import { endOf, type Order, Replayer } from "./replay.ts";
import { movesSince, type Trail } from "./trail.ts";
import { CERTAIN, type Spent, spend } from "./uncertain.ts";
import type { Window } from "./window.ts";

export interface Graft<State, Op> {
  readonly steps: number;
  /** Along the repaired order, the last in the front. There are none if the repair failed. */
  readonly nodes: readonly (readonly [Layer<State, Op>, Node<State, Op>])[];
}

/** A repair that reaches further back may take more steps. */
const STEPS_PER_MOVE = 40;

/** `reach` is how many of the operations that ended before the stuck one began may be replayed. */
export function graft<State, Op>(
  machine: Machine<State, Op>,
  { front, uncertain }: Window<State, Op>,
  node: Node<State, Op>,
  reach: number,
): Graft<State, Op> {
  const stuck = front.open[0]!.call;
  let base = node.trail;
  for (let left = reach; left > 0 && base?.earlier; base = base.earlier) if (endOf(base.call) < stuck.start) left--;
  if (!base || node.done?.entry.call === stuck) return { steps: 0, nodes: [] };
  const { order, hidden } = movesSince(machine, node.trail, base);
  let spentAtBase = node.spent;
  for (const { group } of order) if (group !== CERTAIN) spentAtBase = spentAtBase.earlier!;
  const unplaced = new Set([...undone(front, node), ...order].map(({ call }) => call));

  const began = order.reduce(
    (least, { call, group }) => (group === CERTAIN ? Math.min(least, call.start) : least),
    stuck.start,
  );

  // An uncertain operation that began before the order would have had to take effect very late. It is left to the search.
  // As a generator, this would get a prototype of its own in old space, which would keep the whole trail from the scavenger.
  const spares = (current: Order<State, Op>): Spare<Op>[] => {
    const found: Spare<Op>[] = [];
    for (const { call, readOnly } of front.open.slice(1)) {
      if (!readOnly && unplaced.has(call) && !current.some((move) => move.call === call))
        found.push({ call, group: CERTAIN });
    }
    const spent = current.reduce((all, { group }) => (group === CERTAIN ? all : spend(all, group, -1)), spentAtBase);
    for (let at = front.uncertain - 1; at >= 0 && uncertain.added[at]!.call.start > began; at--) {
      const { group } = uncertain.added[at]!;
      const call = uncertain.next(uncertain.groups[group]!, spent, front.at);
      if (call) found.push({ call, group });
    }
    return found;
  };
  const replayer = new Replayer(machine, base.state);
  const repair = new Repair({ replayer, now: front.at, spares, maxSteps: STEPS_PER_MOVE * reach }, order, stuck);
  const isRepaired = repair.run();
  const steps = Math.ceil(replayer.steps);
  if (!isRepaired) return { steps, nodes: [] };

  // As in the search, each operation takes effect only when a completion forces it.
  const moves = repair.order;
  const moments: number[] = new Array(moves.length + 1).fill(front.at);
  for (let place = moves.length - 1; place >= 0; place--) {
    moments[place] = Math.min(moments[place + 1]!, endOf(moves[place]!.call));
  }
  let layer = front;
  while (layer.previous && layer.previous.at > moments[Math.min(repair.changedFrom, moves.length)]!)
    layer = layer.previous;

  let trail: Trail<State, Op> = base;
  for (const { call, group, choice } of hidden) trail = { call, group, choice, state: base.state, earlier: trail };
  let spent: Spent = spentAtBase;
  let covered = -1;
  let place = 0;
  const nodeAfter = (moment: number, at: Layer<State, Op>): [Layer<State, Op>, Node<State, Op>] => {
    for (; place < moves.length && moments[place]! < moment; place++) {
      const { group, choice, state } = moves[place]!;
      // The members of a group are alike, and are spent in order.
      const call = group === CERTAIN ? moves[place]!.call : uncertain.next(uncertain.groups[group]!, spent, NEVER)!;
      invariant(call.start < moments[place]!, "a repaired order keeps real time");
      if (group !== CERTAIN) spent = spend(spent, group, moments[place]!);
      if (machine.overwrites?.(call.op)) covered = moments[place]!;
      unplaced.delete(call);
      trail = { call, group, choice, state, earlier: trail };
    }
    return [at, newNode(trail.state, doneIn(at, unplaced), spent, covered, true, trail, 0)];
  };
  const nodes: [Layer<State, Op>, Node<State, Op>][] = [];
  for (; layer !== front; layer = layer.next!) nodes.push(nodeAfter(layer.at, layer));
  nodes.push(nodeAfter(NEVER, front));
  return { steps: steps + nodes.length, nodes };
}

function doneIn<Op>({ open }: Layer<unknown, Op>, unplaced: ReadonlySet<Call<Op>>): Done<Op> | undefined {
  return open.reduceRight<Done<Op> | undefined>(
    (later, entry) => (unplaced.has(entry.call) ? later : { entry, later }),
    undefined,
  );
}
