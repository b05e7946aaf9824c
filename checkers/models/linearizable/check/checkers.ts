/** The built-in checkers: each specification, with its way to decide without a search where it has one. */

import type { Cell } from "../spec/cells.ts";
import { counter as counterSpec } from "../spec/counter.ts";
import { kv as kvSpec } from "../spec/kv.ts";
import { requireRegisters } from "../spec/misfit.ts";
import { multiRegister as multiRegisterSpec } from "../spec/multi-register.ts";
import { mutex as mutexSpec } from "../spec/mutex.ts";
import { elementsOf, fifoQueue as queueSpec } from "../spec/queue.ts";
import type { RegisterOp } from "../spec/register.ts";
import { casRegister as casRegisterSpec, register as registerSpec } from "../spec/register.ts";
import type { Call, Decision, SpecFor } from "../spec/spec.ts";
import type { LinearizableChecker } from "./checker.ts";
import { linearizableChecker } from "./checker.ts";
import { decideDistinctAppends } from "./kv-order.ts";
import { decideDistinct } from "./queue-order.ts";
import { readBackByValue } from "./read-back.ts";
import { decideByZones } from "./zones.ts";

function deciding<State, Op>(
  specFor: SpecFor<State, Op>,
  decide: (initial: State, calls: () => Iterable<Call<Op>>) => Decision<Op> | undefined,
): LinearizableChecker<State, Op> {
  return linearizableChecker((options) => {
    // A copy would get a new shape each time, and each would recompile the search.
    const spec = specFor(options);
    spec.decide = (calls) => decide(spec.initial, calls);
    return spec;
  });
}

function registerChecker(specFor: SpecFor<Cell, RegisterOp>): LinearizableChecker {
  return {
    ...deciding(specFor, (initial, calls) => decideByZones(initial, calls, ({ op }) => op)),
    readBack: readBackByValue,
    confirmGuess: (input) => requireRegisters(input, false),
  };
}

export const register = registerChecker(registerSpec);
export const casRegister = registerChecker(casRegisterSpec);
export const multiRegister: LinearizableChecker = {
  ...linearizableChecker(multiRegisterSpec),
  confirmGuess: (input) => requireRegisters(input, true),
};
export const kv: LinearizableChecker = deciding(kvSpec, ({ text }, calls) => decideDistinctAppends(text, calls));
export const mutex: LinearizableChecker = linearizableChecker(mutexSpec);
export const fifoQueue: LinearizableChecker = {
  ...deciding(queueSpec, (initial, calls) => decideDistinct(elementsOf(initial), calls())),
  readBack: readBackByValue,
};
export const counter: LinearizableChecker = linearizableChecker(counterSpec);
