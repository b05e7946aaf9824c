/** The window: the part of a run that a check still needs, as a History whose events are paired as they come. */

import { openingOf } from "../../histories/atoms.ts";
import { HistoryBuilder } from "../../histories/builder.ts";
import { withRoom } from "../../histories/columns.ts";
import type { History } from "../../histories/history.ts";
import { type Operations, Pairing } from "../../histories/operations.ts";
import { Values } from "../../histories/values.ts";
import { countWhile } from "../graph/sorted.ts";
import { weightOf } from "./window-sizes.ts";

/**
 * Events and operations are numbered within what is kept, and `trim` renumbers them. Each event keeps its line, and its
 * `index` is its name, so errors and reports come out as they would from the whole history.
 */
export class RecentEvents {
  values: Values;
  operations: Operations;
  /** By event, its position in the run. */
  positions: Int32Array = new Int32Array(0);
  /** How many events the run has had, and how many of them have been paired. */
  added = 0;
  paired = 0;
  /** The latest batch has the events from `firstEvent` on. It began the operations from `firstNew` on. */
  firstEvent = 0;
  firstNew = 0;
  /** The operations that it completed, in that order. */
  completed: number[] = [];
  /** Of the events that are kept, and of those among them that the latest batch brought. */
  weight = 0;
  batchWeight = 0;
  areNamesAscending = true;
  private pairedWeight = 0;
  private lastName = -1;
  private builder: HistoryBuilder;
  /** Memory for the next builder, and for its operations. */
  private spare: { readonly history: History; readonly operations: Operations } | undefined;
  private pairing = new Pairing();
  private weightWhenTrimmed = 0;

  /** Takes over the memory of `spent`, which must not be used again. */
  constructor(spent?: RecentEvents) {
    this.builder = new HistoryBuilder(spent?.builder.snapshot());
    this.spare = spent?.spare;
    this.values = new Values(this.builder.snapshot());
    this.operations = this.pairing.advance(this.values);
  }

  /** The position in the run of the last paired event before any gap. */
  get limit(): number {
    const { gap } = this.operations;
    return (gap < 0 ? this.paired : this.positions[gap]!) - 1;
  }

  /** Whether no event has been dropped. */
  get isWhole(): boolean {
    return this.builder.length === this.added;
  }

  /** The first of the latest events that together have this weight. */
  startOfLast(weight: number): number {
    const { history } = this.values;
    let event = history.length;
    for (let left = weight; left > 0 && event > 0; ) left -= weightOf(history, --event);
    return event;
  }

  /** The last event kept that is not after the position. */
  eventAt(position: number): number {
    return countWhile(this.positions.subarray(0, this.values.history.length), (each) => each <= position) - 1;
  }

  /**
   * Takes the events of `chunk` from `from` up to `to`, and returns their weight. With `ignoresLines`, each is on a line of
   * its own in the run.
   */
  add(chunk: History, from: number, to: number, ignoresLines: boolean): number {
    const { builder } = this;
    const first = builder.length;
    // With the chunk's own tokens for the commonest atoms, appending is a plain copy.
    if (this.added === 0) builder.atoms.adopt(openingOf(chunk.atoms));
    if (to - from === chunk.length || chunk.atoms.count <= to - from) builder.append(chunk, 1, from, to);
    else
      builder.appendOnly(
        chunk,
        new Int32Array(to - from).map((_, i) => from + i),
      );
    this.positions = withRoom(this.positions, first, builder.length);
    const history = builder.snapshot();
    const { index, line } = history;
    const { positions } = this;
    let { lastName } = this;
    let weight = 0;
    for (let event = first, position = this.added; event < builder.length; event++, position++) {
      positions[event] = position;
      if (ignoresLines) line[event] = position + 1;
      if (index[event]! < 0) index[event] = position;
      if (index[event]! <= lastName) this.areNamesAscending = false;
      lastName = index[event]!;
      weight += weightOf(history, event);
    }
    this.lastName = lastName;
    this.added += to - from;
    this.weight += weight;
    return weight;
  }

  /** Makes a batch of the events that were added since the last, or adds them to that one. */
  pair(joinsLast: boolean): void {
    if (!joinsLast) {
      this.firstEvent = this.values.history.length;
      this.firstNew = this.operations.count;
      this.completed = [];
    }
    this.paired = this.added;
    [this.batchWeight, this.pairedWeight] = [this.weight - this.pairedWeight, this.weight];
    this.values = new Values(this.builder.snapshot());
    this.operations = this.pairing.advance(this.values, this.completed);
  }

  /** Whether enough has been added since the last `trim` to pay for another: `slack` events, and as many as it kept. */
  isDueForTrim(slack: number): boolean {
    return this.weight - this.weightWhenTrimmed >= Math.max(slack, this.weightWhenTrimmed);
  }

  /**
   * Keeps only the operations that are marked in `kept`, and marks the open ones. Returns their new numbers. Every
   * event must be paired. Those after a gap may be paired differently afterwards.
   */
  trim(kept: Uint8Array, keepsFaults = false): Int32Array {
    const { history } = this.values;
    const { count, call, completion, faults, gap, hasRealTime } = this.operations;
    const renumbered = new Int32Array(count);
    const isKept = new Uint8Array(history.length);
    for (let operation = 0, next = 0; operation < count; operation++) {
      if (completion[operation]! < 0) kept[operation] = 1;
      if (!kept[operation]) continue;
      renumbered[operation] = next++;
      isKept[call[operation]!] = 1;
      if (completion[operation]! >= 0) isKept[completion[operation]!] = 1;
    }
    if (gap >= 0) isKept[gap] = 1;
    if (keepsFaults) for (const event of faults) isKept[event] = 1;
    const events: number[] = [];
    for (let event = isKept.indexOf(1); event >= 0; event = isKept.indexOf(1, event + 1)) {
      this.positions[events.length] = this.positions[event]!;
      events.push(event);
    }
    const { spare } = this;
    this.spare = { history, operations: this.operations };
    this.builder = this.builder.successor(spare?.history);
    this.builder.appendOnly(history, events);
    this.weight = events.reduce((sum, event) => sum + weightOf(history, event), 0);
    this.weightWhenTrimmed = this.pairedWeight = this.weight;
    this.values = new Values(this.builder.snapshot());
    this.pairing = new Pairing(hasRealTime, spare?.operations);
    this.operations = this.pairing.advance(this.values);
    return renumbered;
  }
}
