/**
 * Repairs an order in which one operation is illegal, by local search. It adds, moves or drops one write at a time,
 * replays the rest, and keeps a change that brings the answer closer.
 *
 * With many uncertain operations, trying choices in turn is hopeless: a read may show several of them, each of which
 * must be fitted in among the others. The model says which writes bear on what is wrong, so this tries only those.
 * It revises no guess that an earlier answer rests on. When it fails, the search and its guide go on.
 */

import type { Call, Shortfall } from "../spec/spec.ts";
import { NEVER } from "./layer.ts";
import { endOf, firstPlace, type Order, type Replayed, type Replayer } from "./replay.ts";
import type { Move } from "./trail.ts";
import { CERTAIN } from "./uncertain.ts";

/** An operation that an order could take in. */
export type Spare<Op> = Pick<Move<unknown, Op>, "call" | "group">;

export interface RepairTask<State, Op> {
  /** Its machine must have `shortfall`. */
  readonly replayer: Replayer<State, Op>;
  readonly maxSteps: number;
  /** An operation that is still open after this event may be left out. */
  readonly now: number;
  /** The operations that an order lacks, the likeliest first. */
  spares(order: Order<State, Op>): readonly Spare<Op>[];
}

/** An operation that timed out has usually taken effect at once, if at all. So its first few places are tried first. */
const EARLY_PLACES = 3;
/** Asking the model whether an operation bears on a shortfall costs about this share of a step. */
const STEPS_PER_QUESTION = 1 / 4;

export class Repair<State, Op> {
  /** It is always legal. It gets the stuck operation only once that fits. */
  order: Order<State, Op>;
  /** The place of the first change. */
  changedFrom = NEVER;
  private readonly task: RepairTask<State, Op>;
  private readonly replayer: Replayer<State, Op>;
  private readonly stuck: Call<Op>;
  /** Where the stuck operation comes closest to being legal, and what is wrong there. */
  private place: number;
  private shortfall: Shortfall<Op>;

  /** Each operation of the order began before the stuck one ended. */
  constructor(task: RepairTask<State, Op>, order: Order<State, Op>, stuck: Call<Op>) {
    const { replayer } = task;
    this.task = task;
    this.replayer = replayer;
    this.order = order;
    this.stuck = stuck;
    this.place = order.length;
    this.shortfall = replayer.machine.shortfall!(replayer.stateAt(order, order.length), stuck.op);
    this.comesCloser(order, 0, order.length - 1);
  }

  /** Returns whether the stuck operation is now in the order. */
  run(): boolean {
    while (this.shortfall.size > 0) if (!(this.adds() || this.movesMender() || this.movesSpoiler())) return false;
    const { order, place, stuck, replayer } = this;
    const move = { call: stuck, group: CERTAIN, choice: 0, state: replayer.initial };
    return this.takes(replayer.replay(order.toSpliced(place, 0, move), place)) || this.inserts([...order], move);
  }

  private adds(): boolean {
    const { order, shortfall, replayer } = this;
    for (const { call, group } of this.task.spares(order)) {
      if (this.isSpent()) return false;
      if (!shortfall.isMendedBy(call.op)) continue;
      if (this.inserts([...order], { call, group, choice: 0, state: replayer.initial })) return true;
    }
    return false;
  }

  /** A write that would mend the answer may have been overwritten too soon, or have come too late. */
  private movesMender(): boolean {
    const { order, shortfall } = this;
    for (let from = order.length - 1; from >= 0 && !this.isSpent(); from--) {
      const move = order[from]!;
      if (this.replayer.isRead(move.call) || !shortfall.isMendedBy(move.call.op)) continue;
      if (this.inserts(order.toSpliced(from, 1), move, from, from < this.place ? from + 1 : 0)) return true;
    }
    return false;
  }

  /** A write that spoils the answer is dropped if it can wait, or else goes elsewhere. */
  private movesSpoiler(): boolean {
    const { order, shortfall, replayer } = this;
    for (let from = this.place - 1; from >= 0 && !this.isSpent(); from--) {
      const move = order[from]!;
      if (replayer.isRead(move.call) || !shortfall.isSpoiltBy(move.call.op)) continue;
      const rest = order.toSpliced(from, 1);
      if (endOf(move.call) > this.task.now && this.takes(replayer.replay(rest, from))) return true;
      if (this.inserts(rest, move, from)) return true;
    }
    return false;
  }

  /** Tries each place from `lowest` on that real time allows, but for the one that the move was taken `from`. */
  private inserts(rest: Move<State, Op>[], move: Move<State, Op>, from = NEVER, lowest = 0): boolean {
    const { replayer } = this;
    const first = Math.max(lowest, firstPlace(rest, move.call));
    const broken = replayer.restate(rest, Math.min(from, rest.length));
    const ownEnd = endOf(move.call);
    // It must come before whatever needs it.
    const end = broken < rest.length ? Math.min(ownEnd, endOf(rest[broken]!.call)) : ownEnd;
    let last = first;
    let sound = broken;
    for (; last < rest.length && (rest[last]!.call.start < end || replayer.isRead(rest[last]!.call)); last++);
    for (let place = 0; place < sound; place++) if (rest[place]!.call.start > ownEnd) sound = place;
    if (rest.slice(0, first).some(({ call }) => call.start > end && !replayer.isRead(call))) return false;

    const fits = (place: number): boolean =>
      place !== from &&
      this.takes(replayer.replay(rest.toSpliced(place, 0, move), Math.min(place, sound), move.call), from);
    const early = move.group !== CERTAIN && first > lowest ? Math.min(first + EARLY_PLACES, last + 1) : first;
    for (let place = first; place < early; place++) if (fits(place)) return true;
    for (let place = last; place >= early && !this.isSpent(); place--) if (fits(place)) return true;
    return false;
  }

  /** Takes a replayed order if the stuck operation was legal already, or comes closer. `from` is a place that changed. */
  private takes(replayed: Replayed<State, Op> | undefined, from = NEVER): boolean {
    if (!replayed) return false;
    const { order } = replayed;
    const changedFrom = Math.min(from, replayed.from);
    if (this.shortfall.size > 0 && !this.comesCloser(order, changedFrom, order.length)) return false;
    this.order = order;
    this.changedFrom = Math.min(this.changedFrom, changedFrom);
    return true;
  }

  /** Weighs the places from `lowest` to `highest` that real time allows. */
  private comesCloser(order: Order<State, Op>, lowest: number, highest: number): boolean {
    const { replayer, stuck, shortfall: before } = this;
    const first = Math.max(lowest, firstPlace(order, stuck));
    for (let place = highest, limit = before.size; place >= first && limit > 0; place--) {
      const state = replayer.stateAt(order, place);
      if (place < order.length && state === order[place]!.state) continue;
      const shortfall = replayer.machine.shortfall!(state, stuck.op);
      replayer.steps++;
      if (shortfall.size < limit) [this.place, this.shortfall, limit] = [place, shortfall, shortfall.size];
    }
    return this.shortfall !== before;
  }

  private isSpent(): boolean {
    this.replayer.steps += STEPS_PER_QUESTION;
    return this.replayer.steps >= this.task.maxSteps;
  }
}
