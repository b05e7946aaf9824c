/** The history behind a report, and the way from the report's names to the few operations that a page shows. */

import { faultIntervals } from "../../../checkers/engine/faults.ts";
import { eventKeyAt, unpairedAt } from "../../../checkers/engine/pairs.ts";
import type { Model } from "../../../checkers/models/model.ts";
import { eventName, type History, nanosBetween } from "../../../histories/history.ts";
import { pairAndName } from "../../../histories/names.ts";
import { type Operations, ownersOf } from "../../../histories/operations.ts";
import type { Values } from "../../../histories/values.ts";
import { faultName } from "../words.ts";

/** Positions of events. A fault that never ends lasts past the last event. */
export interface FaultBand {
  readonly start: number;
  readonly end: number;
  readonly label: string;
}

const AMBIGUOUS = -1;

export class Scene {
  readonly history: History;
  readonly values: Values;
  readonly operations: Operations;
  readonly faults: readonly FaultBand[];
  /** The first event that has a time, or -1. */
  readonly origin: number;
  readonly model: Model | undefined;
  readonly independent: boolean;
  private readonly owners: Int32Array;
  private readonly events = new Map<number, number>();

  /** `names` are the events that will be asked for, as a report names them. */
  constructor(given: History, names: ReadonlySet<number>, model?: Model, independent = false) {
    const { history, values, operations } = pairAndName(given);
    this.history = history;
    this.values = values;
    this.operations = operations;
    this.faults = faultIntervals(this.values, this.operations).map((fault) => ({
      start: fault.start,
      end: fault.end < 0 ? history.length : fault.end,
      label: faultName(fault),
    }));
    this.origin = history.nanos.subarray(0, history.length).findIndex((nanos) => nanos >= 0);
    this.model = model;
    this.independent = independent;
    const length = names.size > 0 ? history.length : 0;
    this.owners = length > 0 ? ownersOf(this.operations, length) : new Int32Array(0);
    for (let event = 0; event < length; event++) {
      const name = eventName(history, event);
      if (names.has(name)) this.events.set(name, this.events.has(name) ? AMBIGUOUS : event);
    }
  }

  /** Undefined where several events share the index: showing nothing is better than showing the wrong one. */
  operationNamed(name: number): number | undefined {
    const operation = this.operationAt(this.events.get(name) ?? AMBIGUOUS);
    return operation < 0 ? undefined : operation;
  }

  /** -1 for an event of no operation. */
  operationAt(event: number): number {
    return this.owners[event] ?? -1;
  }

  /** Where its key is on the tape, or 0. */
  keyAt(operation: number): number {
    return eventKeyAt(this.history, this.operations.call[operation]!, this.independent);
  }

  /** Since the first event, or NaN. */
  nanosAt(event: number): number {
    return this.origin < 0 ? Number.NaN : nanosBetween(this.history, this.origin, event);
  }

  /** Where the event's value is on the tape, less the key that `--independent` pairs it with. */
  valueAt(event: number): number {
    return unpairedAt(this.history, event, this.independent);
  }
}
