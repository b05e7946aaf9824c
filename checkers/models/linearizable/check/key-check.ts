/** The verdict on one key and, where it is `invalid`, the shortest prefix that cannot be explained. */

import { INFO } from "../../../../histories/history.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { KeyHistory } from "../spec/key-history.ts";
import { type Accepted, type Call, type Calls, ILLEGAL, OneOf, type Refused, type Spec } from "../spec/spec.ts";
import { distinctStates, type Impasse, KeySearch, type Undecided } from "./key-search.ts";
import type { Move } from "./trail.ts";

export interface KeyViolation<State, Op> extends Impasse<State, Op> {
  readonly at: number;
  /** False if the budget ran out before it was known whether a shorter prefix is just as bad. */
  readonly shortest: boolean;
  /** The key's history, which may remember the operations that were parsed in finding the violation. */
  readonly parsed?: KeyHistory<Op>;
}

export type KeyOutcome<State, Op> = { readonly verdict: "valid" } | KeyViolation<State, Op> | Undecided;

/** Without `--max-steps`, a key may take this many steps, and `STEPS_PER_OPERATION` more for each operation. */
const BASE_STEPS = 20_000_000;
const STEPS_PER_OPERATION = 1000;

/** The limits of a search that only serves an explanation. */
const EXPLAINING_OPERATIONS = 1000;
const EXPLAINING_STEPS = 20_000;

export function budgetFor(operationCount: number, maxSteps: number | undefined): number {
  return maxSteps ?? BASE_STEPS + STEPS_PER_OPERATION * operationCount;
}

export function checkKey<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  maxSteps: number,
): KeyOutcome<State, Op> {
  const decided = checkWithoutSearch(model, history);
  if (decided) return decided;
  const search = new KeySearch(model, history.prefix(history.limit));
  const outcome = search.decideOrLookAhead(maxSteps);
  if (outcome.verdict === "unknown" && model.decideLoosely) {
    const loose = checkWithoutSearch({ ...model, decide: model.decideLoosely }, history);
    if (loose?.verdict === "invalid") {
      return { ...loose, shortest: false, ...(outcome.at < loose.stuck.end && { earliest: outcome.at }) };
    }
  }
  if (outcome.verdict !== "invalid") return outcome;
  if (outcome.earliest === undefined) return locate(search, outcome, maxSteps);
  return { ...outcome, at: lastBearingOn(history, outcome.stuck), shortest: false };
}

export function checkWithoutSearch<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
): KeyOutcome<State, Op> | undefined {
  const decision = model.decide?.(model.initial, (since) => history.calls(since));
  if (!decision) return undefined;
  if (decision.linearizable) return { verdict: "valid" };
  return locateByDeciding(model, decision.decidePrefix ? history : history.remembering(), decision);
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
  const ends = history.endsWithin(found.stuck.end, lastBearingOn(history, found.stuck));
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

/** The last event that can have stranded an operation: the outcome of one that had begun by its end. */
function lastBearingOn<Op>(history: KeyHistory<Op>, { end }: Call<Op>): number {
  let last = end;
  for (let index = history.prefix(end).length - 1; index >= 0; index--) {
    if (history.endAt(index) <= history.limit) last = Math.max(last, history.endAt(index));
  }
  return last;
}

/** Does as `locate` for a model that needs no search. It gives up if some prefix does need one. */
function locateByDeciding<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  { near, decidePrefix }: Refused<Op>,
): KeyViolation<State, Op> | undefined {
  const ends = history.endsWithin(0, history.limit);
  let [low, high] = [0, ends.length - 1];
  let accepted: Accepted<Op> | undefined;
  // Gallop away from the guess until the answer is bracketed, then bisect.
  let probe = countWhile(ends, (end) => end <= near) - 1;
  for (let stride = 1; low < high; stride *= 2) {
    if (probe < low || probe >= high) probe = stride === 1 ? Math.max(low, probe - 1) : (low + high) >>> 1;
    const prefix = history.prefix(ends[probe]!);
    const calls: Calls<Op> = (since) => prefix.calls(since);
    const decision = decidePrefix ? decidePrefix(prefix.limit, calls) : model.decide!(model.initial, calls);
    if (!decision) return undefined;
    if (decision.linearizable) [low, accepted] = [probe + 1, decision];
    else high = probe;
    probe += decision.linearizable ? stride : -stride;
  }
  const at = ends[high]!;
  // A search can tell every state that was possible, so it explains better where it is quick.
  const prefix = history.prefix(at);
  const searched = prefix.length <= EXPLAINING_OPERATIONS && new KeySearch(model, prefix).decide(EXPLAINING_STEPS);
  if (searched && searched.verdict === "invalid") return { ...searched, at, shortest: true };
  const { stuck, states } = impasseIn(model, history, at, accepted);
  return { verdict: "invalid", at, shortest: true, stuck, states, allStates: false, proof: {}, parsed: history };
}

/** Reads what is stuck, and some states in which it is, off a legal order of the prefix that ends before `at`. */
function impasseIn<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  at: number,
  accepted: Accepted<Op> | undefined,
): Pick<Impasse<State, Op>, "stuck" | "states"> {
  const culprit = history.callEndingAt(at);
  const order = accepted?.order(culprit.start) ?? [];
  const needed = order.findIndex(({ operation }) => operation === culprit.operation);
  // If the culprit's effect was needed and has now failed, an operation that finished after it has nothing to go on.
  const lacksEffect = needed >= 0 && history.reader.read(culprit.operation, at) === undefined;
  const rest = lacksEffect ? order.toSpliced(needed, 1) : order;
  let state = model.initial;
  const states = [state];
  /** The first of the states in which the culprit could have run. */
  let first = 0;
  for (const call of rest) {
    const next = model.step(state, call.op);
    if (next !== ILLEGAL) state = next instanceof OneOf ? next.states[0]! : next;
    else if (call.outcome !== INFO) return { stuck: call, states: [state] };
    if (call.outcome !== INFO && call.end < culprit.start) first = states.length;
    states.push(state);
  }
  const wrong = states
    .slice(first)
    .reverse()
    .filter((state) => model.step(state, culprit.op) === ILLEGAL);
  return { stuck: culprit, states: distinctStates(model, wrong) };
}

/** A legal order of the prefix, or undefined if none is found. It leaves out uncertain operations that it can spare. */
export function findOrder<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  maxSteps: number,
): Call<Op>[] | undefined {
  const decision = model.decide?.(model.initial, () => history.calls());
  if (decision) return decision.linearizable ? decision.order() : undefined;
  return searchOrder(model, history, maxSteps)?.map(({ call }) => call);
}

/** The same by a search, which also tells the state after each operation. */
export function searchOrder<State, Op>(
  model: Spec<State, Op>,
  history: KeyHistory<Op>,
  maxSteps: number,
): Move<State, Op>[] | undefined {
  const search = new KeySearch(model, history, true);
  return search.decide(maxSteps).verdict === "valid" ? search.order() : undefined;
}
