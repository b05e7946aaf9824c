/** The operations of one object of an invariant, and their values. */

import { FAIL, INFO, OK, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { lastEventOf, spansGap, startOf } from "../../../../histories/operations.ts";
import { isList, NULL } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { operationName } from "../../../engine/input.ts";
import { FINAL, isMarked } from "../../../engine/marks.ts";
import { unpairedAt } from "../../../engine/pairs.ts";
import { demand, type Source } from "../../../verify/claims.ts";
import { canonicalName } from "../spec/witness.ts";

export interface Op {
  readonly operation: number;
  readonly name: number;
  readonly f: string;
  readonly outcome: number;
  readonly start: number;
  /** Its last event. */
  readonly end: number;
}

export class Subject {
  readonly source: Source;
  /** In the order of their last events. */
  readonly ops: readonly Op[];

  constructor(source: Source, key: unknown) {
    const { history, operations } = source.input;
    this.source = source;
    const opOf = (operation: number): Op => {
      const end = lastEventOf(operations, operation);
      const f = canonicalName(operationName(source.input, operation));
      const start = startOf(history, operations, operation);
      const recorded = operations.outcome[operation]!;
      const outcome = recorded === FAIL && spansGap(operations, operation) ? INFO : recorded;
      return { operation, name: source.nameOf(operation), f, outcome, start, end };
    };
    this.ops = Array.from(source.membersOfKey(key), opOf).sort((a, b) => a.end - b.end);
  }

  named(name: unknown): Op {
    const operation = this.source.operationNamed(name);
    const op = this.ops.find((op) => op.operation === operation);
    demand(op, `the operation of event ${name} is on another key`);
    return op;
  }

  /** The operation, which must be an `ok` with one of these `fs`. */
  acknowledgedAt(name: unknown, ...fs: string[]): Op {
    const op = this.named(name);
    demand(op.outcome === OK && fs.includes(op.f), `event ${name} is no ok ${fs.join(" or ")}`);
    return op;
  }

  acknowledged(...fs: string[]): Op[] {
    return this.ops.filter(({ f, outcome }) => outcome === OK && fs.includes(f));
  }

  /** Those that did not fail. */
  attempted(f: string): Op[] {
    return this.ops.filter((op) => op.outcome !== FAIL && op.f === f);
  }

  argumentAt({ operation }: Op): number {
    return this.valueAt(this.source.input.operations.call[operation]!);
  }

  resultAt({ end }: Op): number {
    return this.valueAt(end);
  }

  argument(op: Op): Value {
    return this.source.input.values.decode(this.argumentAt(op));
  }

  result(op: Op): Value {
    return this.source.input.values.decode(this.resultAt(op));
  }

  /** The identity of the element that an add or an enqueue puts in. */
  elementPut(op: Op): number {
    return this.source.input.values.identity(this.argumentAt(op));
  }

  /** Where the elements are that a read, a drain or a dequeue returned. */
  elementsAt(op: Op): number[] {
    const { tape } = this.source.input.history;
    const at = this.resultAt(op);
    if (tape[at] === NULL) return [];
    if (op.f === "dequeue") return [at];
    demand(isList(tape[at]!), () => `event ${op.name} has ${brief(this.result(op))}, which is no list`);
    return itemsAt(tape, at);
  }

  /** Their identities. */
  elements(op: Op): number[] {
    return this.elementsAt(op).map((at) => this.source.input.values.identity(at));
  }

  /** Without real time, only a session shows that one operation ended before another began. */
  precedes(earlier: Op, later: Op): boolean {
    const { hasRealTime, session } = this.source.input.operations;
    if (hasRealTime) return earlier.end < later.start;
    return session[earlier.operation] === session[later.operation] && earlier.end < later.end;
  }

  isFinal({ operation }: Op): boolean {
    return isMarked(this.source.input, operation, FINAL);
  }

  maySeeMissing({ end }: Op): boolean {
    const { gap, hasRealTime } = this.source.input.operations;
    return gap >= 0 && (!hasRealTime || end > gap);
  }

  demandNoGapBefore(op: Op): void {
    demand(!this.maySeeMissing(op), `an operation that is missing in the gap may explain event ${op.name}`);
  }

  private valueAt(event: number): number {
    return unpairedAt(this.source.input.history, event, this.source.input.options.independent);
  }
}
