/** The built-in checkers: each specification, with its way to decide without a search where it has one. */

import type { Cell } from "../spec/cells.ts";
import { requireRegisters } from "../spec/misfit.ts";
import { isMismatch, withMismatches } from "../spec/mismatches.ts";
import { elementsOf } from "../spec/queue.ts";
import type { RegisterOp } from "../spec/register.ts";
import type { Call, Calls, Decision, SpecFor } from "../spec/spec.ts";
import * as specs from "../spec/specs.ts";
import { type LinearizableChecker, linearizableChecker, type Sieve } from "./checker.ts";
import { easyKeys } from "./easy-keys.ts";
import { decideDistinctAppends } from "./kv-order.ts";
import { decideDistinct } from "./queue-order.ts";
import { ReadBack } from "./read-back.ts";
import { Zones } from "./zones.ts";

function deciding<State, Op>(
  specFor: SpecFor<State, Op>,
  decide: (initial: State, calls: Calls<Op>) => Decision<Op> | undefined,
  decideLoosely?: typeof decide,
  sieve?: Sieve<State, Op>,
): LinearizableChecker<State, Op> {
  return linearizableChecker((options) => {
    // A copy would get a new shape each time, and each would recompile the search.
    const spec = specFor(options);
    spec.decide = decide;
    spec.decideLoosely = decideLoosely;
    return spec;
  }, sieve);
}

function decideWithoutMismatches(initial: Cell, calls: Calls<RegisterOp>): Decision<RegisterOp> | undefined {
  return new Zones<RegisterOp>(initial, (call) => (isMismatch(call) ? undefined : call.op)).decide(calls);
}

function decideRegister(initial: Cell, calls: Calls<RegisterOp>): Decision<RegisterOp> | undefined {
  let mismatches = 0;
  let parsed: Call<RegisterOp>[] | undefined;
  const zones = new Zones<RegisterOp>(initial, (call) => (isMismatch(call) ? void mismatches++ : call.op));
  const decision = zones.decide((since) => parsed ?? calls(since));
  if (decision?.linearizable === false && mismatches === 0)
    return { ...decision, decidePrefix: (limit, prefix) => zones.decidePrefix(limit, prefix) };
  if (!decision?.linearizable || mismatches === 0) return decision;
  parsed = [...calls()];
  const order = withMismatches(initial, decision.order(), parsed);
  return order && { linearizable: true, order: () => order };
}

function registerChecker(specFor: SpecFor<Cell, RegisterOp>): LinearizableChecker {
  return {
    ...deciding(specFor, decideRegister, decideWithoutMismatches, easyKeys),
    census: () => new ReadBack(),
    confirmGuess: (input) => requireRegisters(input, false),
  };
}

export const register = registerChecker(specs.register);
export const casRegister = registerChecker(specs.casRegister);
export const multiRegister: LinearizableChecker = {
  ...linearizableChecker(specs.multiRegister),
  confirmGuess: (input) => requireRegisters(input, true),
};
export const kv: LinearizableChecker = deciding(specs.kv, ({ text }, calls) => decideDistinctAppends(text, calls));
export const mutex: LinearizableChecker = linearizableChecker(specs.mutex);
export const fifoQueue: LinearizableChecker = {
  ...deciding(specs.fifoQueue, (initial, calls) => decideDistinct(elementsOf(initial), calls())),
  census: () => new ReadBack(),
};
export const counter: LinearizableChecker = linearizableChecker(specs.counter);
