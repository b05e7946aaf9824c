/**
 * Proves that no order gets past a completion, without trying every order of the whole key. Each attempt searches a
 * looser problem: a model's coarser view, or only the last few operations from any state at all. What cannot be
 * explained even so cannot be explained; if it can, the attempt says nothing and a tighter one follows.
 */

import { INFO } from "../../../../histories/history.ts";
import type { CallSource } from "../spec/key-history.ts";
import type { Call, Machine, View } from "../spec/spec.ts";
import { type Layer, NEVER } from "./layer.ts";
import { Search } from "./search.ts";
import { WINDOW_LAYERS } from "./window.ts";

/** What had to be searched to show that there is no order. */
export interface Proof {
  /** The name of the view, if it was not the full model. */
  readonly view?: string;
  /** The state at this event does not matter. Without it, the search began at the initial state. */
  readonly from?: number;
}

/** How many completions back the attempts begin, before the one that begins at the initial state. */
const DISTANCES = [4, 16, 64, WINDOW_LAYERS / 2];

const ANY = Symbol("any state");

/** Where an attempt from any state begins. */
type Start<State, Op> = Pick<Layer<State, Op>, "at" | "taken" | "open">;

/** The attempts with one view, or with the full model. */
export class Refutation<State, Op> {
  /** No attempt is left. */
  over = false;
  private readonly view: View<Op>;
  private readonly stuck: Search<State, Op>;
  private readonly source: CallSource<Op>;
  /** Whether an attempt from the initial state comes last. For the full model, that is the search that is stuck. */
  private readonly triesInitial: boolean;
  private readonly isFullModel: boolean;
  private readonly starts: Start<State, Op>[] = [];
  private attempt: Search<unknown, unknown> | undefined;
  private from: number | undefined;

  constructor(stuck: Search<State, Op>, source: CallSource<Op>, view: View<Op>, isFullModel: boolean) {
    this.stuck = stuck;
    this.source = source;
    this.view = view;
    this.isFullModel = isFullModel;
    const { front } = stuck;
    const { start } = front.open[0]!.call;
    // Distances count from where the stuck operation began, since it may have taken effect anywhere after that.
    let distance = 0;
    for (let layer = front.previous; layer && view.machine.stateAfter; layer = layer.previous) {
      if (layer.at < start && (DISTANCES.includes(++distance) || (!layer.previous && layer.depth > 0))) {
        this.starts.push(layer);
      }
    }
    const { horizon = -1 } = source;
    if (horizon >= 0 && view.machine.stateAfter) this.starts.push({ at: horizon, taken: 0, open: [] });
    this.triesInitial = !isFullModel && horizon < 0;
    this.over = !this.triesInitial && this.starts.length === 0;
  }

  /** Works for about this many steps, and returns those it took. An attempt is not begun on too few to read its input. */
  run(steps: number): { readonly steps: number; readonly proof?: Proof } {
    const { front } = this.stuck;
    let taken = 0;
    while (!this.over && taken < steps) {
      if (!this.attempt && this.starts.length === 0 && steps < front.taken / 8) break;
      const before = this.attempt?.steps ?? 0;
      this.attempt ??= this.begin(this.starts.shift());
      const status = this.attempt.run(steps - taken, front.at);
      taken += this.attempt.steps - before;
      if (status === "paused") break;
      if (status === "exhausted" && !this.attempt.window.forgot) {
        const view = this.isFullModel ? undefined : this.view.name;
        return { steps: taken, proof: { view, from: this.from } };
      }
      this.attempt = undefined;
      this.over = this.from === undefined || status === "full" || (!this.triesInitial && this.starts.length === 0);
    }
    return { steps: taken };
  }

  private begin(start: Start<State, Op> | undefined): Search<unknown, unknown> {
    const { view, source } = this;
    const { front, uncertain } = this.stuck.window;
    this.from = start?.at;
    const carried: Call<Op>[] = [];
    if (start) {
      for (const { members } of uncertain.groups)
        for (const call of members) if (call.start < start.at) carried.push(call);
      for (const { call, readOnly } of start.open.slice(1)) if (!readOnly) carried.push(call);
      carried.sort((a, b) => a.start - b.start);
    }
    const offset = (start?.taken ?? 0) - carried.length;
    const projected: CallSource<unknown> = {
      length: front.taken - offset,
      callAt: (index) => project(view, index < carried.length ? carried[index] : source.callAt(index + offset)),
    };
    if (!start) return new Search(view.machine, projected, { thoroughUntil: front.at });
    return new Search(fromAnyState(view.machine), projected, { optionalBefore: start.at, repeating: true });
  }
}

/** A search of the whole source in a view, which forgets nothing. */
export function searchInView<Op>(view: View<Op>, source: CallSource<Op>): Search<unknown, unknown> {
  const projected = { length: source.length, callAt: (index: number) => project(view, source.callAt(index)) };
  return new Search(view.machine, projected, { thoroughUntil: NEVER - 1 });
}

function project<Op>(view: View<Op>, call: Call<Op> | undefined): Call<unknown> | undefined {
  const op = call && view.project(call.op);
  if (!call || op === undefined) return undefined;
  if (call.outcome === INFO && view.machine.isReadOnly?.(op)) return undefined;
  return { op, operation: call.operation, outcome: call.outcome, start: call.start, end: call.end };
}

/** The machine, started in a state that allows everything until an operation settles what it is. */
function fromAnyState(machine: Machine<unknown, unknown>): Machine<unknown, unknown> {
  return {
    initial: ANY,
    step(state, op) {
      if (state !== ANY) return machine.step(state, op);
      const settled = machine.stateAfter!(op);
      return settled === undefined ? ANY : settled;
    },
    hash: (state) => (state === ANY ? 0 : machine.hash(state)),
    equal: (a, b) => a !== ANY && b !== ANY && machine.equal(a, b),
    isReadOnly: machine.isReadOnly?.bind(machine),
    overwrites: machine.overwrites?.bind(machine),
    stateAfter: machine.stateAfter?.bind(machine),
    identify: machine.identify?.bind(machine),
  };
}
