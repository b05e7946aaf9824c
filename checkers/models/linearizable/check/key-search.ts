/** Decides prefixes of one key's history: it runs the search and, whenever that is stuck, the attempts at a proof. */

import type { KeyHistory } from "../spec/key-history.ts";
import type { Call, Spec, View } from "../spec/spec.ts";
import type { Layer } from "./layer.ts";
import { type Proof, Refutation, searchInView } from "./refutation.ts";
import { Search, type Status } from "./search.ts";
import { type Move, movesSince } from "./trail.ts";

/** No order gets past `stuck`. Every prefix that ends before it, or before `earliest` if there is one, can be explained. */
export interface Impasse<State, Op> {
  readonly verdict: "invalid";
  readonly stuck: Call<Op>;
  /** States in which it was tried. */
  readonly states: readonly State[];
  /** There were no others. */
  readonly allStates: boolean;
  readonly proof: Proof;
  /** If it was found by looking ahead: the completion that the search had not got past. */
  readonly earliest?: number;
}

export interface Undecided {
  readonly verdict: "unknown";
  readonly ranOutOf: "steps" | "memory";
  /** The completion that the search had not got past. */
  readonly at: number;
}

export type SearchOutcome<State, Op> = { readonly verdict: "valid" } | Impasse<State, Op> | Undecided;

const MAX_STATES = 32;
const MAX_VIEWS = 8;
/** The search is left alone until it has been stuck for this long. */
const PATIENCE_STEPS = 2000;
/** Shares of the budget. The early look waits until as much is spent, since only the search can name the first fault. */
const EARLY_LOOK_SHARE = 1 / 16;
const LAST_LOOK_SHARE = 1 / 8;

export class KeySearch<State, Op> {
  readonly history: KeyHistory<Op>;
  steps = 0;
  private readonly model: Spec<State, Op>;
  private readonly tracing: boolean;
  private search: Search<State, Op> | undefined;
  private pins: readonly number[] = [];
  private lookAheadAt = Infinity;

  constructor(model: Spec<State, Op>, history: KeyHistory<Op>, tracing = false) {
    this.model = model;
    this.history = history;
    this.tracing = tracing;
  }

  /** Moves the end of the prefix. No operation before `firstChanged` differs; those at `pins` may change next. */
  moveTo(limit: number, firstChanged: number, pins: readonly number[] = []): void {
    this.history.setLimit(limit);
    this.pins = pins;
    if (!this.search?.rewind(firstChanged)) this.search = undefined;
  }

  /**
   * Gives up rewinding to before `index`, and starting over. It returns how many operations the history must drop from
   * its start, and set its `horizon` for. The last `decide` must have said `valid`.
   */
  forgetBefore(index: number): number {
    const count = this.search!.window.forgetBefore(index);
    this.pins = this.pins.filter((pin) => pin >= index).map((pin) => pin - count);
    return count;
  }

  /** Gives up rewinding to before `index`, and keeps little but the states. The last `decide` must have said `valid`. */
  settle(index: number): void {
    this.search!.settle(index);
  }

  /** Remembers less, for as long as other keys have their turn. The last `decide` must have said `valid`. */
  shed(): void {
    this.search!.window.shed();
  }

  /** Searches until `steps` reaches `maxSteps` at the latest. */
  decide(maxSteps: number): SearchOutcome<State, Op> {
    if (!this.search && this.history.horizon >= 0)
      return { verdict: "unknown", ranOutOf: "memory", at: this.history.limit };
    this.search ??= new Search(this.model, this.history, { tracing: this.tracing });
    for (;;) {
      const { search } = this;
      const status = this.run(search, PATIENCE_STEPS, maxSteps);
      if (status === "explained") return { verdict: "valid" };
      if (status === "paused" && search.steps - search.progressedAt < PATIENCE_STEPS && this.steps < maxSteps) continue;
      const outcome = this.getPast(search, status, maxSteps);
      if (outcome) return outcome;
    }
  }

  /** As `decide`, but a search that is long stuck also looks ahead, on steps of its own: once early, and once at the end. */
  decideOrLookAhead(maxSteps: number): SearchOutcome<State, Op> {
    this.lookAheadAt = EARLY_LOOK_SHARE * maxSteps;
    const outcome = this.decide(maxSteps);
    this.lookAheadAt = Infinity;
    return (outcome.verdict === "unknown" && this.lookAhead(LAST_LOOK_SHARE * maxSteps)) || outcome;
  }

  /** The order that was found, once `decide` has said `valid` while tracing. */
  order(): Move<State, Op>[] {
    return movesSince(this.model, this.search!.front.nodes[0]!.trail).order;
  }

  /**
   * Shares the work, in doubling turns, between the stuck search, the attempts at a proof, and a search that starts
   * over and forgets nothing. It returns nothing once `this.search` has got past the completion.
   */
  private getPast(search: Search<State, Op>, first: Status, maxSteps: number): SearchOutcome<State, Op> | undefined {
    const { front } = search;
    let status = first;
    let refutations: Refutation<State, Op>[] | undefined;
    let thorough: Search<State, Op> | undefined;
    // Without its first operations, a search cannot start over.
    let thoroughIsFull = this.history.horizon >= 0;
    for (let turn = PATIENCE_STEPS; status !== "explained"; turn *= 2) {
      if (status === "exhausted" && !search.window.forgot) return this.impasse(front, {}, true);
      // A turn grows without end only if the steps that are left are too few for any attempt to begin.
      if (this.steps >= maxSteps || turn > Number.MAX_SAFE_INTEGER)
        return { verdict: "unknown", ranOutOf: "steps", at: front.at };
      if (this.steps >= this.lookAheadAt) {
        this.lookAheadAt = Infinity;
        const later = this.lookAhead(EARLY_LOOK_SHARE * maxSteps);
        if (later) return later;
      }

      refutations = (refutations ?? this.refutations(search)).filter(({ over }) => !over);
      for (const refutation of refutations) {
        const { steps, proof } = refutation.run(Math.min(turn / refutations.length, maxSteps - this.steps));
        this.steps += steps;
        if (proof) return this.impasse(front, proof, false);
      }

      // Starting over must read the whole key again, so it waits until that is a small part of the work.
      if (!thoroughIsFull && (status !== "paused" || (search.window.forgot && turn > 16 * front.taken))) {
        thorough ??= new Search(this.model, this.history, { tracing: this.tracing, thoroughUntil: front.at });
        const result = this.run(thorough, turn, maxSteps, front.at);
        if (result === "exhausted") return this.impasse(thorough.front, {}, true);
        if (result === "explained") {
          this.search = thorough;
          return undefined;
        }
        thoroughIsFull = result === "full";
      }

      if (status === "paused") status = this.run(search, turn, maxSteps, front.at);
      else if (thoroughIsFull && refutations.length === 0)
        return { verdict: "unknown", ranOutOf: "memory", at: front.at };
    }
    return undefined;
  }

  /**
   * Seeks a later completion that no order gets past. Timed-out writes can explain many stale reads, in countless ways,
   * but a view soon shows that there are too few for all that are still to come.
   */
  private lookAhead(maxSteps: number): Impasse<State, Op> | undefined {
    const { front } = this.search!;
    const views = this.viewsAt(front);
    for (const view of views) {
      const search = searchInView(view, this.history);
      if (search.run(maxSteps / views.length) !== "exhausted" || search.window.forgot) continue;
      const stuck = this.history.callEndingAt(search.front.at);
      return {
        verdict: "invalid",
        stuck,
        states: [],
        allStates: false,
        proof: { view: view.name },
        earliest: front.at,
      };
    }
    return undefined;
  }

  private run(search: Search<State, Op>, steps: number, maxSteps: number, until?: number): Status {
    const before = search.steps;
    search.window.pins = this.pins;
    const status = search.run(Math.min(steps, maxSteps - this.steps), until);
    this.steps += search.steps - before;
    return status;
  }

  private refutations(search: Search<State, Op>): Refutation<State, Op>[] {
    const { model, history } = this;
    const refutations = this.viewsAt(search.front).map((view) => new Refutation(search, history, view, false));
    const whole: View<Op> = { name: "", machine: model, project: (op) => op };
    return [...refutations, new Refutation(search, history, whole, true)];
  }

  private viewsAt(front: Layer<State, Op>): View<Op>[] {
    const views: View<Op>[] = [];
    for (const view of this.model.views?.(front.open[0]!.op, this.statesIn(front)) ?? []) {
      if (views.push(view) === MAX_VIEWS) break;
    }
    return views;
  }

  private impasse(layer: Layer<State, Op>, proof: Proof, exhaustive: boolean): Impasse<State, Op> {
    const states = this.statesIn(layer);
    const allStates = exhaustive && states.length < MAX_STATES;
    return { verdict: "invalid", stuck: layer.open[0]!.call, states, allStates, proof };
  }

  private statesIn(layer: Layer<State, Op>): State[] {
    return distinctStates(
      this.model,
      layer.nodes.map(({ state }) => state),
    );
  }
}

/** The first `MAX_STATES` that differ. */
export function distinctStates<State, Op>(model: Spec<State, Op>, states: readonly State[]): State[] {
  const distinct: State[] = [];
  for (const state of states) {
    const same = (other: State): boolean =>
      other === state || (model.hash(other) === model.hash(state) && model.equal(other, state));
    if (!distinct.some(same) && distinct.push(state) === MAX_STATES) break;
  }
  return distinct;
}
