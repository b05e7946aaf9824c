/** Re-checks that a key's operations have no legal order up to an event, and that they have one until just before. */

import { eventName, INFO, type Value } from "../../../../histories/history.ts";
import { brief, spell } from "../../../../histories/json.ts";
import type { Source, Verifier } from "../../../verify/claims.ts";
import { type Claim, demand, demandKind, type Fields, fieldsOf, listOf } from "../../../verify/claims.ts";
import { type Call, ILLEGAL, type Machine, type Spec, type View } from "../spec/spec.ts";
import { BEST_ORDERS, type BestOrder } from "./best-orders.ts";
import { KeyedCalls } from "./keyed-calls.ts";
import { faultOf, verifyLegalOrders } from "./legal-order.ts";
import { type Problem, searchOrder, type Task } from "./order-search.ts";
import { verifySessionOrder } from "./session-order.ts";

/** How many completions before the stuck operation the searches from any state begin. */
const DISTANCES = [4, 32, 256];
const FIRST_TURN_STEPS = 20_000;
/** The budget for what only illustrates a violation that is already confirmed, such as the states that a witness lists. */
const ILLUSTRATION_STEPS = 200_000;
const ANY = Symbol("any state");

/** `shortcuts` may be the name of a built-in specification. */
export function linearizabilityVerifier(
  source: Source,
  spec: Spec<unknown, unknown>,
  shortcuts: string | BestOrder = "",
): Verifier {
  const best = typeof shortcuts === "string" ? BEST_ORDERS[shortcuts] : shortcuts;
  const keyed = new KeyedCalls(source, spec);
  return {
    anomaly: (claim, levels) => verifyLinearizability(keyed, claim, levels, best),
    certificate(proofs) {
      verifyLegalOrders(keyed, proofs);
      return keyed.activity();
    },
  };
}

function verifyLinearizability(keyed: KeyedCalls, claim: Claim, levels: Fields, best: BestOrder | undefined): void {
  const { source } = keyed;
  const { witness } = claim;
  const { outcome, completion, call, gap, hasRealTime } = source.input.operations;
  demand(claim.type === "nonlinearizable", `${brief(claim.type)} is no anomaly of this model`);
  for (const verdict of Object.values(levels)) demand(verdict === "invalid", `a level is given as ${brief(verdict)}`);
  const members = source.membersOfKey(claim.key, keyed.model.appliesToEveryKey);
  const own = (operation: number): number => {
    demand(members.includes(operation), `the operation of event ${source.nameOf(operation)} is on another key`);
    return operation;
  };
  for (const name of claim.ops) own(source.operationWith(name));
  demandKind(claim, hasRealTime ? "linearizability" : "session-order");
  if (!hasRealTime) {
    verifySessionOrder(keyed, claim, members);
    return;
  }

  demand(claim.at === witness.at, `it is at event ${brief(claim.at)}, but its witness is at ${brief(witness.at)}`);
  const [last, stuck] = [own(source.operationNamed(witness.at)), own(source.operationNamed(witness.stuck))];
  demand(outcome[last] !== INFO && outcome[stuck] !== INFO, "an operation with no known outcome rules nothing out");
  const [at, until] = [completion[last]!, completion[stuck]!];
  demand(until <= at, `event ${witness.stuck} is after event ${witness.at}`);
  demand(gap < 0 || at < gap, `an operation that is missing in the gap may explain event ${witness.at}`);
  demand(typeof witness.shortest === "boolean", "it does not say whether the prefix is the shortest");
  const blamed = witness.shortest ? witness.at : witness.stuck;
  demand(claim.ops.includes(blamed), `its ops leave out event ${blamed}`);
  for (const name of listOf(witness.open, "open")) {
    const other = own(source.operationInvokedAt(name));
    const hadEnded = outcome[other] !== INFO && completion[other]! < call[stuck]!;
    demand(other !== stuck && call[other]! < until && !hadEnded, `event ${name} begins nothing that was open then`);
  }

  const known = keyed.calls(members, at);
  const replayed = (calls: readonly Call<unknown>[], limit: number): "order" | "no order" | undefined => {
    if (best?.refutes?.(calls)) return "no order";
    const guessed = limit < at ? best?.guess?.(calls, limit) : undefined;
    if (guessed && !faultOf(keyed, calls, guessed)) return "order";
    const plain = calls.filter((each) => !best?.extra?.has(each));
    const order = calls.length <= source.maxSteps ? best?.of?.(plain, keyed.model.initial) : undefined;
    if (!order || faultOf(keyed, plain, order)) return order && "no order";
    if (plain.length === calls.length) return "order";
    const fitted = best!.extra!.fit(keyed.model.initial, order, calls);
    return fitted && !faultOf(keyed, calls, fitted) ? "order" : undefined;
  };
  const whole = replayed(known, at);
  const budget = whole ? Math.min(ILLUSTRATION_STEPS, source.maxSteps) : source.maxSteps;
  let refuted = whole !== "order" && (hasNoOrder(keyed, known, stuck, witness, budget) ?? (whole && true));
  // An order may get past the stuck operation only by leaving behind one whose rank, known later, puts it first.
  if (refuted === false && keyed.model.rank && until < at) refuted = hasNoOrder(keyed, known, last, {}, budget);
  demand(refuted !== false, `a legal order gets past event ${witness.stuck}, with all that is known at ${witness.at}`);
  if (witness.shortest) {
    const before = { machine: keyed.model, tasks: keyed.calls(members, at - 1), until: at };
    const outcome = replayed(before.tasks, at - 1) ?? searchOrder(before, source.maxSteps).outcome;
    demand(outcome !== "no order", `the history goes wrong before event ${witness.at}`);
    if (refuted && outcome === "spent") {
      throw source.spent(`after it had confirmed the violation, but not that event ${witness.at} is the first bad one`);
    }
  }
  if (!refuted) throw source.spent(`before it had tried every order up to event ${witness.stuck}`);
  demandPossible(keyed, members, stuck, listOf(witness.states, "states"));
}

/**
 * Gives growing turns to the exact search and to looser ones: in a coarser view of the model, from any state shortly
 * before, or with uncertain operations that repeat. Each allows all that the model does, so any may show that there is
 * no order, and only the exact one that there is. Undefined if the budget is spent.
 */
function hasNoOrder(
  { source, model }: KeyedCalls,
  calls: readonly Call<unknown>[],
  stuck: number,
  witness: Fields,
  maxSteps: number,
): boolean | undefined {
  const { history, operations } = source.input;
  const until = operations.completion[stuck]!;
  const tasks = calls.filter(({ start }) => start < until);
  const stuckCall = tasks.find(({ operation }) => operation === stuck);
  const earlier = tasks.map(({ end }) => end).filter((end) => end >= 0 && end < operations.call[stuck]!);
  earlier.sort((a, b) => b - a);
  const hinted = witness.from === undefined ? [] : [operations.completion[source.operationNamed(witness.from)]!];
  demand(
    hinted.every((from) => from < until),
    `its search cannot begin after event ${eventName(history, until)}`,
  );
  const starts = [...hinted, ...DISTANCES.flatMap((distance) => earlier[distance] ?? [])];

  const exact = { machine: model, tasks, until };
  const looser = new Set(loosened(exact, starts));
  const viewed = new Set<string>();
  for (let steps = 0, turn = FIRST_TURN_STEPS; steps < maxSteps; turn *= 4) {
    const search = (problem: Problem<unknown, unknown>, share: number): ReturnType<typeof searchOrder> => {
      const result = searchOrder(problem, Math.min(share, maxSteps - steps));
      steps += result.steps + 1;
      return result;
    };
    const { outcome, states } = search(exact, turn);
    if (outcome !== "spent") return outcome === "no order";
    // A model may give two views one name, so a name is known only from the next turn on.
    const views = [...((stuckCall && model.views?.(stuckCall.op, states)) ?? [])].filter(
      ({ name }) => !viewed.has(name),
    );
    for (const view of views) {
      const problem = { machine: view.machine, tasks: projected(view, tasks), until };
      for (const each of [...loosened(problem, starts), problem]) looser.add(each);
      viewed.add(view.name);
    }
    for (const problem of looser) {
      const result = search(problem, turn / Math.sqrt(looser.size));
      if (result.outcome === "no order") return true;
      if (result.outcome === "order") looser.delete(problem);
    }
  }
  return undefined;
}

function projected(view: View<unknown>, tasks: readonly Task<unknown>[]): Task<unknown>[] {
  return tasks.map((task) => ({ ...task, op: view.project(task.op) })).filter(({ op }) => op !== undefined);
}

function loosened(problem: Problem<unknown, unknown>, starts: readonly number[]): Problem<unknown, unknown>[] {
  const { machine, tasks, until } = problem;
  const suffixes = (machine.stateAfter ? starts : []).map((from) => ({
    machine: fromAnyState(machine),
    tasks: tasks.filter(({ end }) => end < 0 || end >= from).map((task) => ({ ...task, optional: task.start < from })),
    until,
  }));
  if (tasks.every(({ end }) => end >= 0)) return suffixes;
  return [...[...suffixes, problem].map((each) => ({ ...each, repeating: true })), ...suffixes];
}

/** Everything is legal until an operation tells what the state is. */
function fromAnyState(machine: Machine<unknown, unknown>): Machine<unknown, unknown> {
  return {
    initial: ANY,
    step(state, op) {
      const next = state === ANY ? machine.stateAfter!(op) : machine.step(state, op);
      return next === undefined && state === ANY ? ANY : next;
    },
    hash: (state) => (state === ANY ? 0 : machine.hash(state)),
    equal: (a, b) => a !== ANY && b !== ANY && machine.equal(a, b),
    isReadOnly: (op) => machine.isReadOnly?.(op) ?? false,
    overwrites: (op) => machine.overwrites?.(op) ?? false,
    identify: (op) => machine.identify?.(op),
  };
}

/** Refuses a listed state that no order reaches while the stuck operation is open, where a short search can tell. */
function demandPossible(keyed: KeyedCalls, members: Int32Array, stuck: number, listed: readonly unknown[]): void {
  const { model, source } = keyed;
  const { call, completion } = source.input.operations;
  const until = completion[stuck]!;
  // The last task is never legal. It keeps the search going through every order of what is still open.
  const wall = Symbol("wall");
  const machine: Machine<unknown, unknown> = {
    ...model,
    overwrites: undefined,
    step: (state, op) => (op === wall ? ILLEGAL : model.step(state, op)),
    isReadOnly: (op) => op !== wall && (model.isReadOnly?.(op) ?? false),
  };
  const tasks = [...keyed.calls(members, until - 1), { op: wall, start: until - 1, end: until }];
  let unmet = listed.map((entry) => fieldsOf(entry, "a state").state);
  const visit = (state: unknown, by: number): boolean => {
    const shown = by > call[stuck]! ? model.show(state) : undefined;
    const fits = (claimed: unknown): boolean =>
      spell(claimed) === spell(shown) || Boolean(model.refines?.(claimed as Value, shown!));
    if (shown !== undefined) unmet = unmet.filter((claimed) => !fits(claimed));
    return unmet.length === 0;
  };
  const { outcome } = searchOrder({ machine, tasks, until, visit }, Math.min(ILLUSTRATION_STEPS, source.maxSteps));
  demand(outcome !== "no order", () => `no order reaches the state ${brief(unmet[0])} then`);
}
