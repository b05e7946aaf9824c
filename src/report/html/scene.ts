/** The history behind a report, and how a page names the few operations that it shows. */

import { faultIntervals } from "../../../checkers/context/faults.ts";
import { eventName, type History, INVOKE, nanosBetween, OK } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { lastEventOf, type Operations, pairOperations, resultOf } from "../../../histories/operations.ts";
import { ABSENT, isList, isScalar, NULL } from "../../../histories/tokens.ts";
import { itemsAt, Values } from "../../../histories/values.ts";
import { clipped, faultName } from "./words.ts";

/** Positions of events. A fault that never ends lasts past the last event. */
export interface FaultBand {
  readonly start: number;
  readonly end: number;
  readonly label: string;
}

export interface Step {
  readonly text: string;
  /** As `brief` quotes it, where the step is a read or a write of a key. */
  readonly key?: string;
  readonly isWrite: boolean;
}

const OUTCOMES = ["", "ok", "failed", "outcome unknown"];
const READS = new Set(["r", "read", "get", "dequeue"]);
const AMBIGUOUS = -1;
const MAX_ITEMS = 6;
const MAX_DEPTH = 3;
const MAX_TEXT = 48;
const MAX_STEPS_IN_A_LINE = 8;

export class Scene {
  readonly history: History;
  readonly values: Values;
  readonly operations: Operations;
  readonly faults: readonly FaultBand[];
  /** The first event that has a time, or -1. */
  readonly origin: number;
  private readonly isIndependent: boolean;
  private readonly operationOf: Int32Array;
  private readonly events = new Map<number, number>();

  /** `names` are the events that will be asked for, as a report names them. */
  constructor(history: History, names: ReadonlySet<number>, isIndependent: boolean) {
    this.history = history;
    this.values = new Values(history);
    this.operations = pairOperations(this.values);
    this.faults = faultIntervals(this.values, this.operations).map((fault) => ({
      start: fault.start,
      end: fault.end < 0 ? history.length : fault.end,
      label: faultName(fault),
    }));
    this.origin = history.nanos.subarray(0, history.length).findIndex((nanos) => nanos >= 0);
    this.isIndependent = isIndependent;
    const length = names.size > 0 ? history.length : 0;
    const { count, call, completion } = this.operations;
    this.operationOf = new Int32Array(length).fill(-1);
    for (let operation = 0; operation < count && length > 0; operation++) {
      this.operationOf[call[operation]!] = operation;
      if (completion[operation]! >= 0) this.operationOf[completion[operation]!] = operation;
    }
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
    return this.operationOf[event] ?? -1;
  }

  nameOf(operation: number): number {
    return eventName(this.history, lastEventOf(this.operations, operation));
  }

  /** Where its key is on the tape, or 0. */
  keyAt(operation: number): number {
    const { keyAt, valueAt, tape } = this.history;
    const call = this.operations.call[operation]!;
    return this.isIndependent && isList(tape[valueAt[call]!]!) ? valueAt[call]! + 1 : keyAt[call]!;
  }

  client(operation: number): string {
    const process = this.history.process[this.operations.call[operation]!]!;
    return process === ABSENT || process === NULL ? "no process" : `process ${brief(this.values.scalar(process), 40)}`;
  }

  /** Its events, outcome, node and error. */
  facts(operation: number): string {
    const { history, values, operations } = this;
    const [call, end] = [operations.call[operation]!, operations.completion[operation]!];
    const field = (name: string): string[] => {
      const at = (end >= 0 && values.fieldAt(end, name)) || values.fieldAt(call, name);
      return at === 0 ? [] : [`${name} ${this.glimpse(at)}`];
    };
    const first = eventName(history, call);
    const events = end > call ? `events ${first} to ${eventName(history, end)}` : `event ${first}`;
    const outcome = end < 0 ? "never completed" : OUTCOMES[operations.outcome[operation]!]!;
    return [this.client(operation), events, outcome, ...field("node"), ...field("error")].join(", ");
  }

  /** Since the first event, or NaN. */
  nanosAt(event: number): number {
    return this.origin < 0 ? Number.NaN : nanosBetween(this.history, this.origin, event);
  }

  /** What it did, on one line. */
  label(operation: number): string {
    const steps = this.stepsAt(operation);
    if (steps.length > 0) {
      const shown = steps.slice(0, MAX_STEPS_IN_A_LINE).map((at) => this.step(at, operation).text);
      return [...shown, ...(steps.length > shown.length ? ["…"] : [])].join("; ");
    }
    const { history, values, operations } = this;
    const call = operations.call[operation]!;
    const f = clipped(String(values.scalar(history.f[call]!) ?? "operation"), MAX_TEXT);
    const [asked, told] = [this.valueAt(call), this.valueAt(resultOf(operations, operation))];
    const wasAsked = history.tape[asked] !== NULL;
    const isRead = READS.has(values.name(history.f[call]!));
    const isAnswer = isRead || (history.type[call] === INVOKE && !wasAsked && history.tape[told] !== NULL);
    if (isAnswer && operations.outcome[operation] === OK) return `${f} → ${this.glimpse(told)}`;
    return wasAsked ? `${f} ${this.glimpse(asked)}` : f;
  }

  /** Where its steps are on the tape. There are none unless its value is a list of lists that each start with a name. */
  stepsAt(operation: number): number[] {
    const { tape, f } = this.history;
    const at = this.valueAt(resultOf(this.operations, operation));
    if (!isList(tape[at]!)) return [];
    const items = itemsAt(tape, at);
    const isStep = (item: number): boolean =>
      isList(tape[item]!) && itemsAt(tape, item).length > 0 && this.values.name(tape[item + 1]!) !== "";
    const isTransaction = ["", "txn", "op"].includes(this.values.name(f[this.operations.call[operation]!]!));
    return isTransaction && items.every(isStep) ? items : [];
  }

  step(at: number, operation: number): Step {
    const [nameAt, ...rest] = itemsAt(this.history.tape, at);
    const name = this.values.name(this.history.tape[nameAt!]!);
    const texts = rest.slice(0, MAX_ITEMS).map((item) => this.glimpse(item));
    const isKeyed = ["r", "read", "w", "write", "append"].includes(name) && rest.length > 0;
    if (this.values.name(this.history.f[this.operations.call[operation]!]!) === "op") {
      return { text: this.radosStep(clipped(name, MAX_TEXT), rest), isWrite: false };
    }
    if (!isKeyed) return { text: [clipped(name, MAX_TEXT), ...texts].join(" "), isWrite: false };
    const [key, value = "null"] = texts;
    const quoted = brief(this.values.decode(rest[0]!));
    if (READS.has(name)) {
      const answer = this.operations.outcome[operation] === OK ? ` → ${value}` : "";
      return { text: `read key ${key}${answer}`, key: quoted, isWrite: false };
    }
    return { text: `${name === "append" ? name : "write"} ${value} to key ${key}`, key: quoted, isWrite: true };
  }

  /** Of a step on many omap keys, the count says more than the first few would. */
  private radosStep(name: string, [argument, result]: readonly number[]): string {
    const { tape } = this.history;
    const keys = (count: number): string => `${count} key${count === 1 ? "" : "s"}`;
    const items = argument === undefined ? [] : itemsAt(tape, argument);
    const isBare = argument === undefined || (!isScalar(tape[argument]!) && items.length === 0);
    const count = name === "omap-rm" ? items.length : name === "omap-set" ? items.length / 2 : 0;
    const asked = isBare ? name : `${name} ${count > 1 ? keys(count) : this.glimpse(argument)}`;
    if (result === undefined || tape[result] === NULL) return asked;
    const isListing = name === "omap-get" || name === "omap-get-keys";
    const listing = isListing ? itemsAt(tape, result).find((item) => isList(tape[item]!)) : undefined;
    return `${asked} → ${listing === undefined ? this.glimpse(result) : keys(itemsAt(tape, listing).length)}`;
  }

  private valueAt(event: number): number {
    const { tape, valueAt } = this.history;
    const at = valueAt[event]!;
    return this.isIndependent && isList(tape[at]!) ? (itemsAt(tape, at)[1] ?? 0) : at;
  }

  /** A value of any size in a few words. A long list keeps its end, where the latest elements are. */
  private glimpse(at: number, depth = 0): string {
    const { tape } = this.history;
    if (isScalar(tape[at]!)) return brief(this.values.scalar(tape[at]!), MAX_TEXT);
    const items = itemsAt(tape, at);
    const show = (item: number): string => this.glimpse(item, depth + 1);
    if (isList(tape[at]!)) {
      if (depth === MAX_DEPTH) return "[…]";
      const shown = items.length > MAX_ITEMS ? [show(items[0]!), "…", ...items.slice(-3).map(show)] : items.map(show);
      return clipped(`[${shown.join(", ")}]`, 3 * MAX_TEXT);
    }
    if (depth === MAX_DEPTH || items.length > MAX_ITEMS) return `{${items.length / 2} keys}`;
    const entries = items.flatMap((item, i) => (i % 2 === 0 ? [`${show(item)}: ${show(items[i + 1]!)}`] : []));
    return clipped(`{${entries.join(", ")}}`, 3 * MAX_TEXT);
  }
}
