/** Leads from the names in an anomaly back to the operations of the history. */

import { eventName, OK } from "../../histories/history.ts";
import { lastEventOf, type Operations } from "../../histories/operations.ts";
import { after, isList } from "../../histories/tokens.ts";
import type { InvariantWitness } from "../models/invariants/spec/witness.ts";
import type { LinearizabilityWitness } from "../models/linearizable/check/explain.ts";
import type { IsolationWitness } from "../models/transactions/spec/witness.ts";
import type { CheckInput } from "./model.ts";
import type { Anomaly } from "./report.ts";

/** The witnesses that say more of an anomaly's context than its `ops` do. */
export type KnownWitness = InvariantWitness | IsolationWitness | LinearizabilityWitness;

export class Scene {
  readonly input: CheckInput;
  private readonly owners: Int32Array;

  constructor(input: CheckInput) {
    this.input = input;
    this.owners = ownersOf(input.operations, input.history.length);
  }

  /** The positions of the named events, ascending. Where an index is used twice, the first has it. */
  events(names: readonly number[]): number[] {
    const { history } = this.input;
    const wanted = new Set(names);
    const events = [...wanted].filter((name) => name < history.length && eventName(history, name) === name);
    for (const event of events) wanted.delete(event);
    for (let event = 0; wanted.size > 0 && event < history.length; event++) {
      if (wanted.delete(eventName(history, event))) events.push(event);
    }
    return events.sort((a, b) => a - b);
  }

  /** The operations of the named events, in the order of their last events. */
  operations(names: readonly number[]): number[] {
    const operations = new Set(this.events(names).map((event) => this.operationAt(event)));
    return [...operations].filter((operation) => operation >= 0).sort((a, b) => this.end(a) - this.end(b));
  }

  involved({ ops, at }: Anomaly): number[] {
    return this.operations(at === undefined ? ops : [...ops, at]);
  }

  /** -1 for an event of the nemesis. */
  operationAt(event: number): number {
    return this.owners[event]! - 1;
  }

  start(operation: number): number {
    return this.input.operations.call[operation]!;
  }

  end(operation: number): number {
    return lastEventOf(this.input.operations, operation);
  }

  name(operation: number): number {
    return eventName(this.input.history, this.end(operation));
  }

  outcome(operation: number): number {
    return this.input.operations.outcome[operation]!;
  }

  f(operation: number): string {
    return operationName(this.input, operation);
  }

  /** Where the event's value is on the tape, less the key that `--independent` pairs it with. */
  valueAt(event: number): number {
    return valueAtOf(this.input, event);
  }

  /** Whether the event is the `ok` of an operation on the same key as `other`. */
  acknowledgesSameKey(event: number, other: number): boolean {
    const { input } = this;
    const operation = this.operationAt(event);
    if (operation < 0 || input.history.type[event] !== OK) return false;
    return input.values.equal(keyAtOf(input, this.start(operation)), keyAtOf(input, this.start(other)));
  }
}

/** By event, its operation plus one, so that the nemesis has 0. */
export function ownersOf(operations: Operations, eventCount: number): Int32Array {
  const owners = new Int32Array(eventCount);
  for (let operation = 0; operation < operations.count; operation++) {
    owners[operations.call[operation]!] = operation + 1;
    owners[lastEventOf(operations, operation)] = operation + 1;
  }
  return owners;
}

export function operationName({ history, values, operations }: CheckInput, operation: number): string {
  const asked = values.name(history.f[operations.call[operation]!]!);
  return asked || values.name(history.f[lastEventOf(operations, operation)]!);
}

export function keyAtOf({ history, options }: Pick<CheckInput, "history" | "options">, event: number): number {
  const at = history.valueAt[event]!;
  return options.independent && isList(history.tape[at]!) ? at + 1 : history.keyAt[event]!;
}

export function valueAtOf({ history, options }: CheckInput, event: number): number {
  const at = history.valueAt[event]!;
  return options.independent && isList(history.tape[at]!) ? after(history.tape, at + 1) : at;
}
