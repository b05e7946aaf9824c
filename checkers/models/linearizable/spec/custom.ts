/** A user's own model, and how it is fitted to the engine. docs/custom-models.md describes it. */

import { AlibiError, messageOf } from "../../../../histories/errors.ts";
import { FAIL, INFO, OK, type Scalar, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { hashText } from "./cells.ts";
import { ILLEGAL, OneOf, type Recorded, type Spec } from "./spec.ts";

/** One operation, from its invocation and its completion. */
export interface CustomOperation<F extends string = string, Argument = Value, Result = Value> {
  /** In lower case. */
  readonly f: F;
  /** The invocation's value. */
  readonly value: Argument;
  /** With `info`, the result is not known: give every state that the operation could leave. */
  readonly type: "ok" | "fail" | "info";
  /** The value of the `ok`; undefined for the other types. */
  readonly result: Result | undefined;
  /** The `error` field of a `fail`. */
  readonly error: Value | undefined;
  readonly process: Scalar;
}

/** A sequential specification. Its functions must be pure, and must not change a state. */
export interface CustomModel<State = unknown, Op extends CustomOperation<string, unknown, unknown> = CustomOperation> {
  /** For reports. */
  readonly name: string;
  readonly initial: State;
  /** The states that can follow: none if the operation cannot have had this outcome here, and usually one. */
  step(state: State, op: Op): readonly State[];
  /** Whether the operation never changes the state. It makes the search much faster. */
  isReadOnly?(op: Op): boolean;
  /** Give `step` the operations that failed too, so that it can check their errors. */
  readonly checksFailures?: boolean;
  /** Both or neither. Without them, states are compared by content, and must be plain data, `Map`s or `Set`s. */
  hash?(state: State): number;
  equal?(a: State, b: State): boolean;
  /** For reports: an operation as a phrase, a state as JSON, and why `step` gave no state. */
  describe?(op: Op): string;
  show?(state: State): Value;
  whyIllegal?(state: State, op: Op): string;
}

export interface Parsed {
  readonly op: CustomOperation;
  readonly line: number;
  readonly readOnly: boolean;
}

const TYPES = { [OK]: "ok", [FAIL]: "fail", [INFO]: "info" } as const;

export function customSpec(custom: CustomModel): Spec<unknown, Parsed> {
  /** Blames the user's code, not Alibi, for what it throws. */
  const guarded = <Result>(member: string, line: number | undefined, call: () => Result): Result => {
    try {
      return call();
    } catch (error) {
      throw new AlibiError("bad-model", `in ${member} of the model ${brief(custom.name)}: ${messageOf(error)}`, line);
    }
  };
  const hash = custom.hash?.bind(custom) ?? ((state) => hashText(spell(state)));
  const equal = custom.equal?.bind(custom) ?? ((a, b) => spell(a) === spell(b));
  const isInitial = (state: unknown): boolean => model.equal(state, custom.initial);
  /** A step in a state that the history may never have put the operation in, so the model may well refuse it. */
  const probe = (state: unknown, op: CustomOperation): readonly unknown[] => {
    try {
      return custom.step(state, op).map(frozen);
    } catch {
      return [];
    }
  };
  const model: Spec<unknown, Parsed> = {
    initial: frozen(custom.initial),
    parse(recorded) {
      if (recorded.outcome === FAIL && !custom.checksFailures) return undefined;
      const op = frozen(operationOf(recorded));
      const line = recorded.values.history.line[recorded.call]!;
      const readOnly = op.type === "fail" || guarded("isReadOnly", line, () => Boolean(custom.isReadOnly?.(op)));
      return readOnly && op.type === "info" ? undefined : { op, line, readOnly };
    },
    step: (state, { op, line }) =>
      guarded("step", line, () => {
        const states = custom.step(state, op);
        if (!Array.isArray(states)) throw new Error("it must return a list: [next], or [] if the operation is illegal");
        if (states.length === 0) return ILLEGAL;
        return states.length === 1 ? frozen(states[0]) : new OneOf(states.map(frozen));
      }),
    hash: (state) => guarded("hash", undefined, () => hash(state) | 0),
    equal: (a, b) => guarded("equal", undefined, () => equal(a, b)),
    isReadOnly: ({ readOnly }) => readOnly,
    // A model need not say what reads and what writes. A blind write is legal at first, changes that, and is legal again.
    observes({ op, readOnly }) {
      const [next] = probe(custom.initial, op);
      return readOnly || next === undefined || (!custom.isReadOnly && isInitial(next)) || probe(next, op).length === 0;
    },
    changes({ op, readOnly }) {
      const states = probe(custom.initial, op);
      return !readOnly && (states.length === 0 || !states.every(isInitial));
    },
    describe: ({ op, line }) => guarded("describe", line, () => String(custom.describe?.(op) ?? describe(op))),
    show: (state) => guarded("show", undefined, () => plain(custom.show ? custom.show(state) : state)),
    whyIllegal:
      custom.whyIllegal &&
      ((state, { op, line }) => guarded("whyIllegal", line, () => String(custom.whyIllegal!(state, op)))),
  };
  return model;
}

function operationOf({ values, f, outcome, call, completion, argumentAt, resultAt }: Recorded): CustomOperation {
  return {
    f,
    value: values.decode(argumentAt),
    type: TYPES[outcome],
    result: outcome === OK ? values.decode(resultAt) : undefined,
    error: outcome === FAIL ? values.decode(values.fieldAt(completion, "error")) : undefined,
    process: values.scalar(values.history.process[call]!),
  };
}

function describe({ f, value, type, result, error }: CustomOperation): string {
  const answer = type === "fail" ? ` → error ${brief(error)}` : type === "ok" ? ` → ${brief(result)}` : "";
  return `${f}${value === null ? "" : ` ${brief(value)}`}${answer}`;
}

function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** A step that changed a state in place would spoil other branches of the search, so it is made to throw instead. */
function frozen<Data>(data: Data): Data {
  const pending: unknown[] = [data];
  while (pending.length > 0) {
    const value = pending.pop();
    if (!isPlain(value) || Object.isFrozen(value)) continue;
    for (const item of Object.values(Object.freeze(value))) pending.push(item);
  }
  return data;
}

/** Text that is equal for two states exactly when their content is. The order of a `Map` or `Set` is content. */
function spell(state: unknown): string {
  if (typeof state === "string") return JSON.stringify(state);
  if (typeof state === "bigint") return `${state}n`;
  if (state === null || ["number", "boolean", "undefined"].includes(typeof state)) return String(state);
  if (Array.isArray(state)) return `[${state.map(spell)}]`;
  if (state instanceof Map) return `Map${spell([...state])}`;
  if (state instanceof Set) return `Set${spell([...state])}`;
  if (!isPlain(state)) throw new Error("a state that is not plain data needs the model's own hash and equal");
  const fields = Object.entries(state).map(([name, value]) => `${JSON.stringify(name)}:${spell(value)}`);
  return `{${fields.sort()}}`;
}

/** What a report can hold, and a worker can send. */
function plain(state: unknown): Value {
  if (Array.isArray(state) || state instanceof Map || state instanceof Set) return [...state].map(plain);
  if (state === undefined || typeof state === "function" || typeof state === "symbol") return null;
  if (typeof state !== "object" || state === null) return state as Scalar;
  return Object.fromEntries(Object.entries(state).map(([name, value]) => [name, plain(value)]));
}
