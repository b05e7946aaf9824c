/** Replays an order that has been changed. Its reads change nothing, so each may go wherever real time allows. */

import { type Call, ILLEGAL, type Machine, OneOf } from "../spec/spec.ts";
import { NEVER } from "./layer.ts";
import type { Move } from "./trail.ts";
import { CERTAIN } from "./uncertain.ts";

export type Order<State, Op> = readonly Move<State, Op>[];

export interface Replayed<State, Op> {
  readonly order: Order<State, Op>;
  /** Nothing before this place has changed. */
  readonly from: number;
}

export class Replayer<State, Op> {
  steps = 0;
  readonly machine: Machine<State, Op>;
  /** The state before every order. */
  readonly initial: State;

  constructor(machine: Machine<State, Op>, initial: State) {
    this.machine = machine;
    this.initial = initial;
  }

  stateAt(order: Order<State, Op>, place: number): State {
    return place > 0 ? order[place - 1]!.state : this.initial;
  }

  isRead({ op }: Call<Op>): boolean {
    return this.machine.isReadOnly?.(op) ?? false;
  }

  /** The move as it is made in another state, if it is legal there. */
  remake({ call, group, choice }: Omit<Move<State, Op>, "state">, state: State): Move<State, Op> | undefined {
    const next = this.machine.step(state, call.op);
    this.steps++;
    if (next === ILLEGAL) return undefined;
    if (!(next instanceof OneOf)) return { call, group, choice: 0, state: next };
    const kept = choice < next.states.length ? choice : 0;
    return { call, group, choice: kept, state: next.states[kept]! };
  }

  /** Brings the states up to date from a place on, and returns where the first move is that has become illegal. */
  restate(order: Move<State, Op>[], from: number): number {
    for (let place = from; place < order.length; place++) {
      const move = this.remake(order[place]!, this.stateAt(order, place));
      if (!move) return place;
      order[place] = move;
    }
    return order.length;
  }

  /**
   * Makes the order legal from a place on, if moving reads can. It must keep real time, except that reads which began
   * after `overtaken` ended may stand between that place and it.
   */
  replay(given: Order<State, Op>, start: number, overtaken?: Call<Op>): Replayed<State, Op> | undefined {
    const order = given.slice(0, start);
    let from = start;
    let waiting: Call<Op>[] = [];
    let awaitedEnd = overtaken ? endOf(overtaken) : NEVER;
    for (let place = start; place < given.length; place++) {
      const { call } = given[place]!;
      if (call === overtaken) awaitedEnd = NEVER;
      const isEarly = call.start > awaitedEnd || (waiting.length > 0 && waiting.some(({ end }) => end < call.start));
      const state = this.stateAt(order, order.length);
      const move = isEarly ? undefined : this.remake(given[place]!, state);
      if (move) {
        order.push(move);
        const isNew = move.state !== state || call === overtaken;
        if (isNew && waiting.length > 0) waiting = this.takeReads(order, waiting, awaitedEnd);
        continue;
      }
      if (!this.isRead(call)) return undefined;
      const earlier = isEarly ? -1 : this.earlierPlace(order, call);
      if (earlier < 0) waiting.push(call);
      else {
        order.splice(earlier, 0, { call, group: CERTAIN, choice: 0, state: this.stateAt(order, earlier) });
        from = Math.min(from, earlier);
      }
    }
    return waiting.length > 0 ? undefined : { order, from };
  }

  /** Where the read is legal, if not at the end of the order; else -1. */
  private earlierPlace(order: Order<State, Op>, read: Call<Op>): number {
    for (let place = order.length - 1; place >= 0 && endOf(order[place]!.call) > read.start; place--) {
      const state = this.stateAt(order, place);
      if (state !== order[place]!.state && this.isLegalRead(state, read)) return place;
    }
    return -1;
  }

  /** Adds those that are legal at the end of the order and began `before` an event, and gives the others. */
  private takeReads(order: Move<State, Op>[], reads: readonly Call<Op>[], before: number): Call<Op>[] {
    const { state } = order.at(-1)!;
    const left: Call<Op>[] = [];
    for (const call of reads) {
      const mayGo = call.start < before && left.every(({ end }) => end > call.start);
      if (mayGo && this.isLegalRead(state, call)) order.push({ call, group: CERTAIN, choice: 0, state });
      else left.push(call);
    }
    return left;
  }

  private isLegalRead(state: State, { op }: Call<Op>): boolean {
    this.steps++;
    return this.machine.step(state, op) === state;
  }
}

export function endOf({ end }: Call<unknown>): number {
  return end < 0 ? NEVER : end;
}

/** Just after the last operation that ended before this one began. */
export function firstPlace(order: Order<unknown, unknown>, { start }: Call<unknown>): number {
  let place = order.length;
  while (place > 0 && endOf(order[place - 1]!.call) > start) place--;
  return place;
}
