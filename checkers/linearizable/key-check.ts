/** The verdict on one key and, where it is `invalid`, the shortest prefix that cannot be explained. */

import { INFO } from "../../histories/history.ts";
import type { KeyHistory } from "./key-history.ts";
import { distinctStates, type Impasse, KeySearch, type Placed, type Undecided } from "./key-search.ts";
import { type Call, ILLEGAL, type Model, OneOf } from "./model.ts";

export interface KeyViolation<State, Op> extends Impasse<State, Op> {
  readonly at: number;
  /** False if the budget ran out before it was known whether a shorter prefix is just as bad. */
  readonly shortest: boolean;
}

export type KeyOutcome<State, Op> = { readonly verdict: "valid" } | KeyViolation<State, Op> | Undecided;

/** Without `--max-steps`, a key may take this many steps, and `STEPS_PER_OPERATION` more for each operation. */
const BASE_STEPS = 20_000_000;
const STEPS_PER_OPERATION = 1000;

export function budgetFor(operationCount: number, maxSteps: number | undefined): number {
  return maxSteps ?? BASE_STEPS + STEPS_PER_OPERATION * operationCount;
}

export function checkKey<State, Op>(
  model: Model<State, Op>,
  history: KeyHistory<Op>,
  maxSteps: number,
): KeyOutcome<State, Op> {
  const decision = model.decide?.(history.calls());
  if (decision?.linearizable) return { verdict: "valid" };
  const violation = decision && locateByDeciding(model, history, decision.near);
  if (violation) return violation;
  const search = new KeySearch(model, history.prefix(history.limit));
  const outcome = search.decide(maxSteps);
  return outcome.verdict === "invalid" ? locate(search, outcome, maxSteps) : outcome;
}

/**
 * The search knows every outcome in advance, so it can be stuck at a completion that the prefix ending there still
 * explains, by an open operation that later fails. This finds the first prefix that is really bad, on a new budget.
 */
export function locate<State, Op>(
  search: KeySearch<State, Op>,
  found: Impasse<State, Op>,
  maxSteps: number,
): KeyViolation<State, Op> {
  const { history } = search;
  const budget = search.steps + maxSteps;
  const ends = history.endsWithin(found.stuck.end, history.limit);
  let [impasse, low, high] = [found, 0, ends.length - 1];
  // The answer is nearly always the first, so gallop from there.
  for (let stride = 1; low < high; stride *= 2) {
    const probe = Math.min(low + stride - 1, (low + high) >>> 1);
    search.moveTo(ends[probe]!, history.firstOpenAt(Math.min(ends[probe]!, history.limit)));
    const outcome = search.decide(budget);
    if (outcome.verdict === "unknown") break;
    if (outcome.verdict === "valid") low = probe + 1;
    else [impasse, high] = [outcome, probe];
  }
  return { ...impasse, at: ends[high]!, shortest: low === high };
}

/** The same for a model that needs no search. It gives up if some prefix does need one. */
function locateByDeciding<State, Op>(
  model: Model<State, Op>,
  history: KeyHistory<Op>,
  near: number,
): KeyViolation<State, Op> | undefined {
  const ends = history.endsWithin(0, history.limit);
  let [low, high] = [0, ends.length - 1];
  let order = (): Call<Op>[] => [];
  // Gallop away from the guess until the answer is bracketed, then bisect.
  let probe = ends.findLastIndex((end) => end <= near);
  for (let stride = 1; low < high; stride *= 2) {
    if (probe < low || probe >= high) probe = stride === 1 ? Math.max(low, probe - 1) : (low + high) >>> 1;
    const decision = model.decide!(history.prefix(ends[probe]!).calls());
    if (!decision) return undefined;
    if (decision.linearizable) [low, order] = [probe + 1, () => decision.order()];
    else high = probe;
    probe += decision.linearizable ? stride : -stride;
  }
  const at = ends[high]!;
  const culprit = history.callEndingAt(at);
  const steps = [...replay(model, order().map(firstChoice))];
  const needed = steps.findIndex(({ call }) => call.operation === culprit.operation);
  const failed = history.reader.read(culprit.operation, at) === undefined;
  // If the culprit's effect was needed and has now failed, the next to have finished is left with nothing to go on.
  const stranded = failed ? steps.findIndex(({ call }, i) => i > needed && call.outcome !== INFO) : -1;
  const stuck = stranded < 0 ? culprit : steps[stranded]!.call;
  const before = stranded < 0 ? steps : steps.slice(0, needed);
  const states: State[] = [];
  for (let i = before.length - 1; i >= -1; i--) {
    const state = i < 0 ? model.initial : before[i]!.state;
    if (model.step(state, stuck.op) === ILLEGAL) states.push(state);
    if (i >= 0 && before[i]!.call.outcome !== INFO && before[i]!.call.end < stuck.start) break;
  }
  const distinct = distinctStates(model, states);
  return { verdict: "invalid", at, shortest: true, stuck, states: distinct, allStates: false, proof: {} };
}

/** A legal order of the prefix, or undefined if none is found. It leaves out uncertain operations that it can spare. */
export function findOrder<State, Op>(
  model: Model<State, Op>,
  history: KeyHistory<Op>,
  maxSteps: number,
): Placed<Op>[] | undefined {
  const decision = model.decide?.(history.calls());
  if (decision) return decision.linearizable ? decision.order().map(firstChoice) : undefined;
  const search = new KeySearch(model, history, true);
  return search.decide(maxSteps).verdict === "valid" ? search.order() : undefined;
}

export function* replay<State, Op>(
  model: Model<State, Op>,
  order: Iterable<Placed<Op>>,
): Generator<{ readonly call: Call<Op>; readonly state: State }> {
  let state = model.initial;
  for (const { call, choice } of order) {
    const next = model.step(state, call.op);
    if (next === ILLEGAL) throw new Error("broken invariant: an order that was found is legal");
    state = next instanceof OneOf ? next.states[choice]! : next;
    yield { call, state };
  }
}

function firstChoice<Op>(call: Call<Op>): Placed<Op> {
  return { call, choice: 0 };
}
