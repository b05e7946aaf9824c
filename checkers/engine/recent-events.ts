/** The part of a run that a live check still needs, as a History whose events are paired as they come. */

import { HistoryBuilder } from "../../histories/builder.ts";
import { FAIL, type History, OK } from "../../histories/history.ts";
import { type Operations, Pairing } from "../../histories/operations.ts";
import { FIRST_FREE_ATOM, isAtom, payloadOf } from "../../histories/tokens.ts";
import { Values } from "../../histories/values.ts";
import type { Coverage } from "./report.ts";

/**
 * Events and operations are numbered within what is kept, and `trim` renumbers them. Each event's `line` is its
 * position in the run plus one and its `index` is its name, so errors and reports come out as they would offline.
 */
export class RecentEvents {
  values: Values;
  operations: Operations;
  /** The latest batch began the operations from `firstNew` on, and completed these, in this order. */
  firstNew = 0;
  completed: number[] = [];
  areNamesAscending = true;
  private lastName = -1;
  private builder = new HistoryBuilder();
  /** Memory for the next builder. */
  private spare: History | undefined;
  private pairing = new Pairing();
  private lengthWhenTrimmed = 0;
  private readonly totals = { events: 0, operations: 0, ok: 0, fail: 0, faults: 0 };

  constructor() {
    this.values = new Values(this.builder.snapshot());
    this.operations = this.pairing.advance(this.values);
  }

  /** Of the whole run. */
  get coverage(): Coverage {
    const { events, operations, ok, fail, faults } = this.totals;
    return { events, operations, ok, fail, info: operations - ok - fail, faults };
  }

  /** The position in the run of the last event before any gap. */
  get limit(): number {
    const { gap } = this.operations;
    return (gap < 0 ? this.totals.events : this.positionOf(gap)) - 1;
  }

  positionOf(event: number): number {
    return this.builder.line[event]! - 1;
  }

  /** The last event kept that is not after the position. */
  eventAt(position: number): number {
    return this.builder.line.subarray(0, this.builder.length).findLastIndex((line) => line <= position + 1);
  }

  add(batch: History): void {
    const { builder, totals } = this;
    const first = builder.length;
    builder.append(batch, 1);
    const { index, line } = builder;
    for (let event = first, position = totals.events; event < builder.length; event++, position++) {
      if (index[event]! < 0) index[event] = position;
      line[event] = position + 1;
      this.areNamesAscending &&= index[event]! > this.lastName;
      this.lastName = index[event]!;
    }
    const faults = this.operations.faults.length;
    this.firstNew = this.operations.count;
    this.completed = [];
    this.values = new Values(builder.snapshot());
    this.operations = this.pairing.advance(this.values, this.completed);

    const { count, outcome } = this.operations;
    totals.events += batch.length;
    totals.operations += count - this.firstNew;
    totals.faults += this.operations.faults.length - faults;
    for (const operation of this.completed) {
      if (outcome[operation] === OK) totals.ok++;
      else if (outcome[operation] === FAIL) totals.fail++;
    }
  }

  /** Whether enough has been added since the last `trim` to pay for another: `slack` events, and as many as it kept. */
  isDueForTrim(slack: number): boolean {
    return this.builder.length - this.lengthWhenTrimmed >= Math.max(slack, this.lengthWhenTrimmed);
  }

  /**
   * Keeps only the operations that are marked in `kept`, and marks those that later events depend on: the open ones,
   * and the first, which tells whether the run has invocations. Returns their new numbers. There must be no gap.
   */
  trim(kept: Uint8Array): Int32Array {
    const { history } = this.values;
    const { count, call, completion } = this.operations;
    const renumbered = new Int32Array(count);
    const isKept = new Uint8Array(history.length);
    for (let operation = 0, next = 0; operation < count; operation++) {
      if (operation === 0 || completion[operation]! < 0) kept[operation] = 1;
      if (!kept[operation]) continue;
      renumbered[operation] = next++;
      isKept[call[operation]!] = 1;
      if (completion[operation]! >= 0) isKept[completion[operation]!] = 1;
    }
    this.builder = new HistoryBuilder(this.spare);
    this.spare = history;
    copyEvents(history, isKept, this.builder);
    this.lengthWhenTrimmed = this.builder.length;
    this.values = new Values(this.builder.snapshot());
    this.pairing = new Pairing();
    this.operations = this.pairing.advance(this.values);
    return renumbered;
  }
}

/** Only the atoms that these events use are copied, which is what frees the others. */
function copyEvents(from: History, isKept: Uint8Array, to: HistoryBuilder): void {
  const { kinds, starts, bytes, count } = from.atoms;
  const renamed = new Int32Array(count);
  const rename = (token: number): number => {
    const id = payloadOf(token);
    if (!isAtom(token) || id < FIRST_FREE_ATOM) return token;
    renamed[id] ||= to.atoms.intern(kinds[id]!, bytes, starts[id]!, starts[id + 1]!);
    return renamed[id];
  };
  for (let event = isKept.indexOf(1); event >= 0; event = isKept.indexOf(1, event + 1)) {
    const copy = to.length;
    const start = from.fieldsAt[event]!;
    const end = from.fieldsAt[event + 1]!;
    const shift = to.tapeLength - start;
    to.beginEvent(from.line[event]!);
    to.reserveTape(end - start);
    const { tape } = to;
    for (let at = start; at < end; at++) tape[at + shift] = rename(from.tape[at]!);
    to.type[copy] = from.type[event]!;
    to.process[copy] = rename(from.process[event]!);
    to.f[copy] = rename(from.f[event]!);
    to.index[copy] = from.index[event]!;
    if (from.keyAt[event] !== 0) to.keyAt[copy] = from.keyAt[event]! + shift;
    if (from.valueAt[event] !== 0) to.valueAt[copy] = from.valueAt[event]! + shift;
    to.tapeLength = end + shift;
    to.fieldsAt[++to.length] = to.tapeLength;
  }
}
