/**
 * Picks out the few operations that prove a violation: they have no legal order, whichever of the others took effect.
 * While there is such an order, the latest operations that it gets wrong are named too. Then all that can be spared go.
 */

import { countWhile } from "../../../graph/sorted.ts";
import { type Call, ILLEGAL, type Spec, type View } from "../spec/spec.ts";
import {
  type Budget,
  Lens,
  looseOrder,
  type Placement,
  type States,
  type Stretch,
  stretchOf,
  type Task,
} from "./loose-order.ts";
import { earliestStart, type Reach } from "./reach.ts";

/** The steps for each lens in a quick round, and then for all together in a patient one. */
const QUICK_STEPS = 30_000;
const PATIENT_STEPS = 600_000;
const SPARING_SHARE = 4;
/** Each round names more operations: one for this many that are named already. */
const GROWTH = 6;
const MAX_SOURCES = 3;
const FROM_THE_START_STEPS = 10_000;
const MAX_NAMED = 60;
/** A longer proof is not made longer still with the sources of its values. */
const MAX_EXPLAINED = 8;
const MAX_VIEWS = 8;
/** No proof is sought for named operations that are further apart. */
const MAX_SPAN = 200_000;

/**
 * A proof has all the calls that `reach` names. Unless `isWhole`, the key's first operations have been dropped.
 * Undefined if no short proof was found.
 */
export function findProof<State, Op>(
  model: Spec<State, Op>,
  reach: Reach<Op>,
  views: Iterable<View<Op>>,
  isWhole: boolean,
): readonly Call<Op>[] | undefined {
  const kept = reach.named;
  if (reach.since(earliestStart(kept)).length > MAX_SPAN) return undefined;
  const hasBeginning = isWhole && reach.isAll;
  const provers: Prover<Op>[] = [];
  let best: Set<Call<Op>> | undefined;
  const lenses = lensesOf(model, views);
  for (const steps of [QUICK_STEPS, PATIENT_STEPS / lenses.length]) {
    for (const [i, lens] of lenses.entries()) {
      provers[i] ??= new Prover(lens, reach, hasBeginning);
      const proof = provers[i].prove(kept, steps);
      if (proof && proof.size < (best?.size ?? Infinity)) best = proof;
      if (best && (best.size === kept.length || steps !== QUICK_STEPS)) break;
    }
    if (best) break;
  }
  if (!best) return hasBeginning && reach.since(-1).length <= MAX_NAMED ? reach.since(-1) : undefined;
  // A model that names operations has said where their values came from.
  const unexplained = [...best].filter((call) => kept.length === 1 || !kept.includes(call));
  const since = earliestStart(best);
  const sourcesOfAll = (some: Call<Op>[]): Call<Op>[] => some.flatMap((call) => sourcesOf(model, reach, call, since));
  const sources = best.size <= MAX_EXPLAINED ? sourcesOfAll(unexplained) : [];
  if (best.size + sources.length <= MAX_EXPLAINED) sources.push(...sourcesOfAll(sources));
  return [...new Set([...best, ...sources])];
}

export function proofHeading(isWhole: boolean): string {
  return `These operations have no legal order, whichever ${isWhole ? "others" : "other recent ones"} took effect:`;
}

/** Each view alone, then all at once, then the model itself. */
function lensesOf<State, Op>(model: Spec<State, Op>, offered: Iterable<View<Op>>): Lens<Op>[] {
  const views: View<Op>[] = [];
  for (const view of offered) if (views.push(view) === MAX_VIEWS) break;
  const whole: View<Op> = { name: "", machine: model, project: (op) => op };
  return [...views.map((view) => [view]), ...(views.length > 1 ? [views] : []), [whole]].map((some) => new Lens(some));
}

/**
 * The writes that the call could have got its value from: those still open at `since`, or else the last before. A proof
 * does not need them, but its reader must see why they are no help.
 */
function sourcesOf<State, Op>(model: Spec<State, Op>, reach: Reach<Op>, call: Call<Op>, since: number): Call<Op>[] {
  if (!model.observes(call.op) || call.end < 0) return [];
  const isSource = (other: Call<Op>): boolean => {
    if (other === call || other.start > call.end || model.isReadOnly?.(other.op)) return false;
    const state = model.stateAfter?.(other.op);
    return state !== undefined && model.step(state, call.op) !== ILLEGAL;
  };
  const last = reach.findLast((other) => other.end >= 0 && isSource(other));
  return reach
    .since(Math.min(since, last?.end ?? since))
    .filter((other) => other === last || (Math.max(other.start, other.end) > since && isSource(other)))
    .slice(-MAX_SOURCES);
}

class Prover<Op> {
  private readonly lens: Lens<Op>;
  private readonly reach: Reach<Op>;
  /** What the last search took in. Most begin where it did. */
  private stretch: (Stretch<Op> & { readonly from: number }) | undefined;
  /** Most proofs look at the last few calls only, so each becomes a task when it is first needed. */
  private readonly tasks = new Map<Call<Op>, Task<Op> | undefined>();
  private readonly hasBeginning: boolean;
  /** There is an order in this lens, however many operations are named. */
  private isHopeless = false;
  /** What the last search was given, and the steps that were spent before it. */
  private progress: { readonly named: Set<Call<Op>>; readonly first: States; readonly steps: number } | undefined;

  constructor(lens: Lens<Op>, reach: Reach<Op>, hasBeginning: boolean) {
    this.lens = lens;
    this.reach = reach;
    this.hasBeginning = hasBeginning;
  }

  /** A later try, with more steps, goes on from where this one stopped. */
  prove(given: readonly Call<Op>[], steps: number): Set<Call<Op>> | undefined {
    const { lens, hasBeginning, progress } = this;
    if (this.isHopeless || !(hasBeginning || lens.canStartAnywhere)) return undefined;
    const named = progress?.named ?? new Set(given);
    if (!progress && hasBeginning && this.search(named, lens.initial, { steps: FROM_THE_START_STEPS }) === "none")
      return named;
    const budget = { steps: steps - (progress?.steps ?? 0) };
    let first = progress?.first ?? (lens.canStartAnywhere ? lens.any : lens.initial);
    for (;;) {
      this.progress = { named, first, steps: steps - budget.steps };
      const order = this.search(named, first, budget);
      if (order === "spent") return undefined;
      if (order === "none") return this.withoutSpares(named, given, first, steps);
      const count = Math.ceil(named.size / GROWTH);
      const wronged = this.wrongedBy(order, named, first, count);
      if (wronged.length === 0 && first === lens.any && hasBeginning) first = lens.initial;
      else {
        const next = wronged.length > 0 ? wronged : this.latestUnnamed(named, count, () => true);
        this.isHopeless = next.length === 0;
        if (this.isHopeless) return undefined;
        for (const { call } of next) named.add(call);
      }
    }
  }

  private search(named: ReadonlySet<Call<Op>>, first: States, budget: Budget): ReturnType<typeof looseOrder<Op>> {
    const from = first === this.lens.any ? earliestStart(named) : -1;
    if (this.stretch?.from !== from) {
      const tasks = this.reach
        .since(from + 1)
        .map((call) => this.taskOf(call))
        .filter((task) => task !== undefined);
      this.stretch = { from, ...stretchOf(tasks) };
    }
    return looseOrder(this.lens, first, this.stretch, named, budget);
  }

  private taskOf(call: Call<Op>): Task<Op> | undefined {
    if (!this.tasks.has(call)) this.tasks.set(call, this.lens.taskOf(call));
    return this.tasks.get(call);
  }

  private latestUnnamed(
    named: ReadonlySet<Call<Op>>,
    count: number,
    isWanted: (task: Task<Op>) => boolean,
  ): Task<Op>[] {
    const found: Task<Op>[] = [];
    for (const call of this.reach.latestFirst()) {
      if (found.length === count) break;
      const task = named.has(call) ? undefined : this.taskOf(call);
      if (task && isWanted(task)) found.push(task);
    }
    return found;
  }

  /** The latest tasks that the order repeats, or that it leaves out and has no room for. */
  private wrongedBy(
    order: readonly Placement<Op>[],
    named: ReadonlySet<Call<Op>>,
    first: States,
    count: number,
  ): Task<Op>[] {
    const uses = new Map<Task<Op>, number>();
    for (const { task } of order) uses.set(task, (uses.get(task) ?? 0) + 1);
    const placedBy = (event: number): number => countWhile(order, ({ at }) => at <= event);
    const isWronged = (task: Task<Op>): boolean => {
      if (uses.has(task) || task.call.end < 0) return (uses.get(task) ?? 0) > 1;
      const before = placedBy(task.call.start);
      const during = order.slice(before, placedBy(task.call.end));
      if (task.overwrites && during.some((placed) => placed.task.overwrites)) return false;
      return ![order[before - 1] ?? { states: first }, ...during].some(({ states }) => this.lens.isIdle(states, task));
    };
    return this.latestUnnamed(named, count, isWronged);
  }

  /** Delta debugging: it tries to do without half of them, then without quarters, and so on. */
  private withoutSpares(
    all: Set<Call<Op>>,
    given: readonly Call<Op>[],
    first: States,
    steps: number,
  ): Set<Call<Op>> | undefined {
    const budget = { steps: SPARING_SHARE * steps };
    let needed = [...all].slice(given.length).reverse();
    for (let size = needed.length; size >= 1 && budget.steps > 0; size = size === 1 ? 0 : Math.ceil(size / 2)) {
      for (let at = 0; at < needed.length && budget.steps > 0; ) {
        const fewer = needed.toSpliced(at, size);
        if (this.search(new Set([...given, ...fewer]), first, budget) === "none") needed = fewer;
        else at += size;
      }
    }
    return needed.length <= MAX_NAMED ? new Set([...given, ...needed]) : undefined;
  }
}
