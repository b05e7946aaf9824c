/** The built-in checkers: each specification, with its way to decide without a search where it has one. */

import type { Cell } from "../spec/cells.ts";
import { requireRegisters } from "../spec/misfit.ts";
import { elementsOf } from "../spec/queue.ts";
import type { RegisterOp } from "../spec/register.ts";
import type { Call, Decision, SpecFor } from "../spec/spec.ts";
import * as specs from "../spec/specs.ts";
import { type LinearizableChecker, linearizableChecker } from "./checker.ts";
import { decideDistinctAppends } from "./kv-order.ts";
import { decideDistinct } from "./queue-order.ts";
import { ReadBack } from "./read-back.ts";
import { decideByZones } from "./zones.ts";

function deciding<State, Op>(
  specFor: SpecFor<State, Op>,
  decide: (initial: State, calls: () => Iterable<Call<Op>>) => Decision<Op> | undefined,
): LinearizableChecker<State, Op> {
  return linearizableChecker((options) => {
    // A copy would get a new shape each time, and each would recompile the search.
    const spec = specFor(options);
    spec.decide = decide;
    return spec;
  });
}

function registerChecker(specFor: SpecFor<Cell, RegisterOp>): LinearizableChecker {
  return {
    ...deciding(specFor, (initial, calls) => decideByZones(initial, calls, ({ op }) => op)),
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
