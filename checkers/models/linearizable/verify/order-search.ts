/**
 * A plain search for a legal order, which shares nothing with the engine's. It goes through the completions in turn,
 * applies operations only when one is due (Lowe, 2017), and remembers every position that it has been in.
 */

import { type Machine, statesOf } from "../spec/spec.ts";

export interface Task<Op> {
  readonly op: Op;
  readonly start: number;
  /** -1 if its outcome is unknown, so that it may take effect at any later time, or never. */
  readonly end: number;
  /** It may have taken effect before the search begins, so it can be left out. */
  readonly optional?: boolean;
}

export interface Problem<State, Op> {
  readonly machine: Machine<State, Op>;
  /** In order of `start`. */
  readonly tasks: readonly Task<Op>[];
  /** An order must get past every completion up to this event. */
  readonly until: number;
  /** Lets an uncertain operation take effect any number of times, which allows more and has fewer positions. */
  readonly repeating?: boolean;
  /** Is told of each position, with the event by which it must move on. The search ends only once it returns true. */
  readonly visit?: (state: State, by: number) => boolean;
}

export interface Result<State> {
  readonly outcome: "order" | "no order" | "spent";
  readonly steps: number;
  /** A few of the states in which it got furthest. */
  readonly states: readonly State[];
}

interface Position<State> {
  readonly state: State;
  /** Counting operations in order of completion: all before `due` have been applied, and so have `early`. */
  readonly due: number;
  readonly early: readonly number[];
  /** A bit for each uncertain operation that has been applied. */
  readonly used: bigint;
  /** An overwrite that began before this event can be left out: it fits just before the last one that was applied. */
  readonly overwrittenBy: number;
  /** The last move was an overwrite that was not due, and that let no read through. */
  readonly unseen: boolean;
  /** Higher is tried first. It bears only on speed. */
  readonly promise: number;
}

const MAX_POSITIONS = 3_000_000;
const KEPT_STATES = 32;
/** Before it applies an uncertain operation, the search goes back this many completions to try without. */
const UNCERTAIN_PENALTY = 8;
/** Remembering a position costs about as much as this many calls of the model. */
const STEPS_PER_POSITION = 4;

export function searchOrder<State, Op>(problem: Problem<State, Op>, maxSteps: number): Result<State> {
  const { machine, tasks, until, repeating, visit } = problem;
  const certain = tasks.filter(({ end }) => end >= 0).sort((a, b) => a.end - b.end);
  const uncertain = alike(machine, tasks);
  const openAt = openLists(certain);
  const visited = new Map<string, Position<State>[]>();
  /** By promise, what is left to try. */
  const agenda = new Map<number, (() => void)[]>();
  let [steps, positions, best, found] = [tasks.length, 0, -Infinity, false];
  let furthest = { due: -1, states: [] as State[] };

  const later = (promise: number, work: () => void): void => {
    if (!agenda.has(promise)) agenda.set(promise, []);
    agenda.get(promise)!.push(work);
    best = Math.max(best, promise);
  };
  const step = (state: State, op: Op): readonly State[] => {
    steps++;
    return statesOf(machine.step(state, op));
  };
  const isDone = (due: number): boolean => (certain[due]?.end ?? Infinity) > until;

  const reach = (moved: Position<State>): void => {
    const { state, due: from, early: applied, used, overwrittenBy, promise } = moved;
    const early = new Set(applied);
    let due = from;
    for (; !isDone(due); due++) {
      // A read that is legal now spoils nothing, so there is no need to try it later too.
      for (const index of early.has(due) ? [] : openAt(due)) {
        const { op } = certain[index]!;
        steps++;
        if (!early.has(index) && machine.isReadOnly?.(op) && machine.step(state, op) === state) early.add(index);
      }
      if (!early.delete(due)) break;
    }
    found ||= visit ? visit(state, certain[due]?.end ?? Infinity) : isDone(due);
    if (isDone(due)) return;

    const unseen = moved.unseen && due === from && early.size === applied.length;
    const position = {
      state,
      due,
      early: [...early].sort(),
      used,
      overwrittenBy,
      unseen,
      promise: promise + due - from,
    };
    const name = `${machine.hash(state)} ${due} ${position.early}`;
    const twins = visited.get(name) ?? [];
    steps += STEPS_PER_POSITION + twins.length / 8;
    // One that has used up less, and may leave out more, can do all that this one can.
    const covers = (twin: Position<State>): boolean =>
      (twin.used & used) === twin.used &&
      twin.overwrittenBy >= overwrittenBy &&
      (unseen || !twin.unseen) &&
      (twin.state === state || machine.equal(twin.state, state));
    if (twins.some(covers)) return;
    twins.push(position);
    visited.set(name, twins);
    positions++;
    if (due > furthest.due) furthest = { due, states: [] };
    if (due === furthest.due && furthest.states.length < KEPT_STATES) furthest.states.push(state);
    if (uncertain.length > 0) later(position.promise - UNCERTAIN_PENALTY, () => applyUncertain(position));
    later(position.promise, () => applyDue(position));
  };
  const apply = (position: Position<State>, op: Op, change: Partial<Position<State>>): void => {
    const overwrites = machine.overwrites?.(op) ?? false;
    // Nobody saw the last overwrite, so this adds nothing to leaving that one out.
    if (overwrites && position.unseen) return;
    const overwrittenBy = overwrites ? certain[position.due]!.end : position.overwrittenBy;
    for (const state of step(position.state, op))
      reach({ ...position, ...change, state, overwrittenBy, unseen: overwrites });
  };
  const applyDue = (position: Position<State>): void => {
    const { due, early, overwrittenBy, unseen } = position;
    const applyOpen = (index: number): void => apply(position, certain[index]!.op, { early: [...early, index] });
    later(position.promise, () => {
      for (const index of openAt(due)) if (index !== due && !early.includes(index)) applyOpen(index);
    });
    applyOpen(due);
    const { op, start, optional } = certain[due]!;
    const isHidden = !unseen && start < overwrittenBy && machine.overwrites?.(op);
    if (optional || isHidden) reach({ ...position, early: [...early, due] });
  };
  const applyUncertain = (position: Position<State>): void => {
    const promise = position.promise - UNCERTAIN_PENALTY;
    for (const group of uncertain) {
      steps += 1 + group.length / 8;
      const next = group.find(({ bit }) => (position.used & bit) === 0n);
      if (!next || next.start > certain[position.due]!.end) continue;
      apply(position, next.op, { used: repeating ? 0n : position.used | next.bit, promise });
    }
  };

  reach({ state: machine.initial, due: 0, early: [], used: 0n, overwrittenBy: -1, unseen: false, promise: 0 });
  while (!found && agenda.size > 0) {
    if (steps > maxSteps || positions > MAX_POSITIONS) return { outcome: "spent", steps, states: furthest.states };
    while (!agenda.has(best)) best--;
    const waiting = agenda.get(best)!;
    const work = waiting.pop()!;
    if (waiting.length === 0) agenda.delete(best);
    work();
  }
  return { outcome: found ? "order" : "no order", steps, states: furthest.states };
}

/** The uncertain operations, in groups that the machine cannot tell apart. Of each, only the first unused one is tried. */
function alike<State, Op>(machine: Machine<State, Op>, tasks: readonly Task<Op>[]): (Task<Op> & { bit: bigint })[][] {
  const groups = new Map<unknown, (Task<Op> & { bit: bigint })[]>();
  for (const [i, task] of tasks.filter(({ end }) => end < 0).entries()) {
    const identity = machine.identify?.(task.op) ?? task;
    if (!groups.has(identity)) groups.set(identity, []);
    groups.get(identity)!.push({ ...task, bit: 1n << BigInt(i) });
  }
  return [...groups.values()];
}

/** For the completion of each of these operations, which are in that order: those that are open then, itself included. */
function openLists(certain: readonly Task<unknown>[]): (due: number) => readonly number[] {
  const waiting = [...certain.keys()].sort((a, b) => certain[b]!.start - certain[a]!.start);
  const lists: number[][] = [];
  return (due) => {
    for (let next = lists.length; next <= due; next++) {
      const open = lists.at(-1)?.filter((index) => index >= next) ?? [];
      while (waiting.length > 0 && certain[waiting.at(-1)!]!.start < certain[next]!.end) open.push(waiting.pop()!);
      lists.push(open);
    }
    return lists[due]!;
  };
}
