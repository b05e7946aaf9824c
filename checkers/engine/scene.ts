/** Leads from the names in an anomaly back to the operations of the history. */

import { eventName, FAIL, OK } from "../../histories/history.ts";
import { lastEventOf, ownersOf } from "../../histories/operations.ts";
import { type CheckInput, operationName } from "./input.ts";
import { eventKeyAt, unpairedAt } from "./pairs.ts";
import type { Anomaly } from "./report.ts";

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

  operation(name: number): number {
    return this.operations([name])[0]!;
  }

  involved({ ops, at }: Anomaly): number[] {
    return this.operations(at === undefined ? ops : [...ops, at]);
  }

  /** -1 for an event of the nemesis. */
  operationAt(event: number): number {
    return this.owners[event]!;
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
    return unpairedAt(this.input.history, event, this.input.options.independent);
  }

  keyAt(operation: number): number {
    return eventKeyAt(this.input.history, this.start(operation), this.input.options.independent);
  }

  /** Whether the event is the `ok` of an operation on the same key as `other`. */
  acknowledgesSameKey(event: number, other: number): boolean {
    const operation = this.operationAt(event);
    if (operation < 0 || this.input.history.type[event] !== OK) return false;
    return this.input.values.equal(this.keyAt(operation), this.keyAt(other));
  }

  /** The last `ok` on the operation's key before it began, with that `f` if one is given; or else its own start. */
  lastAnswerBefore(bad: number, f?: string): number {
    for (let event = this.start(bad) - 1; event >= 0; event--) {
      const fits = this.acknowledgesSameKey(event, bad) && (f === undefined || this.f(this.operationAt(event)) === f);
      if (fits) return event;
    }
    return this.start(bad);
  }

  /** The operations that failed: among the named ones, or else all. */
  failures(names?: readonly number[]): number[] {
    const operations = names
      ? this.operations(names)
      : Array.from({ length: this.input.operations.count }, (_, i) => i);
    return operations.filter((operation) => this.outcome(operation) === FAIL);
  }
}
