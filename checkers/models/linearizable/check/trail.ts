/** The order by which a node was reached. */

import type { Call, Machine } from "../spec/spec.ts";

/** One operation taking effect. */
export interface Move<State, Op> {
  readonly call: Call<Op>;
  /** Its group among the uncertain operations, or `CERTAIN`. */
  readonly group: number;
  /** Which of the step's next states was taken, or `HIDDEN`. */
  readonly choice: number;
  /** The state that it left. */
  readonly state: State;
}

/** The latest move first. Nodes share their common past, whose far end may be cut off. */
export interface Trail<State, Op> extends Move<State, Op> {
  earlier: Trail<State, Op> | undefined;
}

/** The operation belongs just before the latest one that overwrote the state. */
export const HIDDEN = -1;

/**
 * The moves after `base`, in the order in which they take effect. Those that were hidden by a move no later than `base`
 * are given apart.
 */
export function movesSince<State, Op>(
  machine: Machine<State, Op>,
  trail: Trail<State, Op> | undefined,
  base?: Trail<State, Op>,
): { order: Move<State, Op>[]; hidden: Move<State, Op>[] } {
  const order: Move<State, Op>[] = [];
  // Going backwards, a hidden operation waits for the overwrite that hid it.
  const hidden: Move<State, Op>[] = [];
  for (let link = trail; link && link !== base; link = link.earlier) {
    if (link.choice === HIDDEN) hidden.push(link);
    else {
      order.push(link);
      if (hidden.length === 0 || !machine.overwrites!(link.call.op)) continue;
      // An overwrite leaves the same state wherever it is, and a read keeps that.
      let { state } = link;
      const shown = hidden
        .splice(0)
        .reverse()
        .map(({ call, group }) => {
          state = machine.step(state, call.op) as State;
          return { call, group, choice: 0, state };
        });
      for (const move of shown.reverse()) order.push(move);
    }
  }
  return { order: order.reverse(), hidden: hidden.reverse() };
}

export function cutAfter(trail: Trail<unknown, unknown> | undefined, moves: number): void {
  let link = trail;
  for (let left = moves; link && left > 0; left--) link = link.earlier;
  if (link) link.earlier = undefined;
}
