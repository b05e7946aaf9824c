/** A counter with `add` and `read`, from 0. Unlike a check of bounds, it refuses a sum that no set of adds makes. */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { type Integer, plus } from "../../../../histories/integers.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { cellAt, hashCell } from "./cells.ts";
import { badArgument, badResult, requireSameValue, unknownOperation } from "./recorded.ts";
import { ILLEGAL, type Spec, type View } from "./spec.ts";

interface CounterOp {
  readonly f: "add" | "read";
  readonly value: Integer;
  readonly uncertain: boolean;
}

export function counter({ initial = 0 }: CommonOptions): Spec<Integer, CounterOp> {
  if (!isInteger(initial)) throw new AlibiError("usage", "--initial must be an integer for a counter");
  const model: Spec<Integer, CounterOp> = {
    initial: plus(0, initial),
    parse(recorded) {
      const { f, values, outcome } = recorded;
      if (f === "read") {
        if (outcome !== OK) return undefined;
        // A counter that was never touched does not exist yet in most stores.
        const value = cellAt(values, recorded.resultAt) ?? 0;
        if (!isInteger(value)) throw badResult(recorded, "an integer");
        return { f: "read", value, uncertain: false };
      }
      if (f !== "add") throw unknownOperation(recorded, "counter", "add and read");
      const value = cellAt(values, recorded.argumentAt);
      if (!isInteger(value)) throw badArgument(recorded, "an integer");
      requireSameValue(recorded);
      return outcome === FAIL ? undefined : { f: "add", value, uncertain: outcome === INFO };
    },
    observes: ({ f }) => f === "read",
    step: (state, { f, value }) => (f === "add" ? plus(state, value) : state === value ? state : ILLEGAL),
    hash: hashCell,
    equal: (a, b) => a === b,
    isReadOnly: ({ f }) => f === "read",
    stateAfter: ({ f, value }) => (f === "read" ? value : undefined),
    identify: ({ f, value }) => (f === "read" ? undefined : typeof value === "number" ? value : String(value)),
    describe: ({ f, value }) => (f === "add" ? `add ${value}` : `read → ${value}`),
    show: (state) => state,
    whyIllegal: (_, { value }) => `the read returned ${value} instead`,
    views: () => [boundView(model, "least"), boundView(model, "most")],
  };
  return model;
}

/** Keeps a bound on the counter, which the uncertain adds that move away from it cannot change. */
function boundView(model: Spec<Integer, CounterOp>, side: "least" | "most"): View<CounterOp, Integer, CounterOp> {
  const isWithin = (bound: Integer, value: Integer): boolean => (side === "least" ? value >= bound : value <= bound);
  const { initial, hash, equal, stateAfter, identify } = model;
  const step = (bound: Integer, { f, value }: CounterOp): Integer | typeof ILLEGAL =>
    f === "add" ? plus(bound, value) : isWithin(bound, value) ? value : ILLEGAL;
  return {
    name: `the ${side} that the counter can be`,
    machine: { initial, step, hash, equal, stateAfter, identify },
    project: (op) => (op.uncertain && isWithin(0, op.value) ? undefined : op),
  };
}

function isInteger(value: unknown): value is Integer {
  return typeof value === "bigint" || Number.isSafeInteger(value);
}
