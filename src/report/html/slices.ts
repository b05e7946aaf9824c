/** Cuts the stretch of a run that its timeline shows: the calls themselves, or their counts where they are many. */

import { countWhile } from "../../../checkers/graph/sorted.ts";
import { eventName, OK, TYPE_NAMES } from "../../../histories/history.ts";
import { lastEventOf } from "../../../histories/operations.ts";
import { isScalar } from "../../../histories/tokens.ts";
import type { Band, Bar, Column, Place, Slice, View, WholeCall } from "../../contracts/timeline.ts";
import { printable } from "../printable.ts";
import { clipped, timeText } from "../words.ts";
import { clientOf, eventsText, factsOf, keysAt, keyText, labelOf } from "./labels.ts";
import type { Scene } from "./scene.ts";

const MAX_BARS = 1500;
const COLUMNS = 240;
const MAX_BANDS = 200;
const MAX_LABEL = 200;
const MAX_KEY = 24;

export class Slicer {
  private readonly scene: Scene;
  private readonly lanes: Int32Array;

  constructor(scene: Scene) {
    this.scene = scene;
    this.lanes = lanesOf(scene);
  }

  slice(view: View, maxBars = MAX_BARS): Slice {
    const { history, faults } = this.scene;
    const [from, to] = [Math.min(view.from, history.length), Math.min(view.to, history.length)];
    const shown = this.within({ ...view, from, to });
    const near = faults.filter(({ start, end }) => start <= to && end >= from);
    const bands = near
      .filter((_, i) => i % Math.ceil(near.length / MAX_BANDS) === 0)
      .map(({ start, end, label }): Band => ({ at: start, to: end, label: printable(label) }));
    if (shown.length > maxBars) return { ...view, faults: bands, columns: this.columns(shown, from, to) };
    return { ...view, faults: bands, bars: shown.map((operation) => this.bar(operation)) };
  }

  /** The operations that were open at some time in the view. */
  within({ from, to, key }: View): number[] {
    const { call, count } = this.scene.operations;
    const isOnKey = this.keyTest(key);
    const found: number[] = [];
    for (let operation = 0; operation < count && call[operation]! <= to; operation++) {
      if (this.endOf(operation) >= from && isOnKey(operation)) found.push(operation);
    }
    return found;
  }

  bar(operation: number): Bar {
    const { scene } = this;
    const keyAt = scene.keyAt(operation);
    const onKey = keyAt ? `${clipped(keyText(scene.values.decode(keyAt)), MAX_KEY)}: ` : "";
    return {
      ...this.place(scene.operations.call[operation]!),
      to: this.endOf(operation),
      lane: this.lanes[operation]!,
      client: printable(clientOf(scene, operation)),
      outcome: TYPE_NAMES[scene.operations.outcome[operation]!]!,
      label: printable(clipped(onKey + labelOf(scene, operation), MAX_LABEL)),
    };
  }

  /** The call that the event at this position belongs to. */
  wholeCall(event: number, maxLength: number): WholeCall | undefined {
    const { scene } = this;
    const { call, completion, count } = scene.operations;
    if (event < 0 || event >= scene.history.length) return undefined;
    let operation = countWhile(call.subarray(0, count), (start) => start <= event) - 1;
    while (operation >= 0 && call[operation] !== event && completion[operation] !== event) operation--;
    const events = operation < 0 ? [event] : [call[operation]!, lastEventOf(scene.operations, operation)];
    return {
      at: events[0]!,
      to: events.at(-1)!,
      facts: printable(operation < 0 ? `event ${eventName(scene.history, event)}` : factsOf(scene, operation)),
      events: printable(eventsText(scene, events, maxLength)),
    };
  }

  /** The position of the event that a report calls so, or -1. */
  positionOf(name: number): number {
    const { history } = this.scene;
    for (let event = 0; event < history.length; event++) if (eventName(history, event) === name) return event;
    return -1;
  }

  private endOf(operation: number): number {
    const end = this.scene.operations.completion[operation]!;
    return end < 0 ? this.scene.history.length : end;
  }

  private place(at: number): Place {
    const nanos = this.scene.nanosAt(at);
    return { at, event: eventName(this.scene.history, at), ...(!Number.isNaN(nanos) && { time: timeText(nanos, 6) }) };
  }

  private keyTest(key: string): (operation: number) => boolean {
    if (key === "") return () => true;
    const { scene } = this;
    const known = new Map<number, boolean>();
    const isIt = (at: number): boolean => {
      const token = scene.history.tape[at]!;
      if (!isScalar(token)) return keyText(scene.values.decode(at)) === key;
      if (!known.has(token)) known.set(token, keyText(scene.values.decode(at)) === key);
      return known.get(token)!;
    };
    return (operation) => keysAt(scene, operation).some(isIt);
  }

  private columns(operations: readonly number[], from: number, to: number): Column[] {
    const { call, outcome } = this.scene.operations;
    const width = Math.max(1, Math.ceil((to - from) / COLUMNS));
    // Columns start at multiples of their width, so that they hold still while the view moves.
    const first = from - (from % width);
    const counts = Array.from({ length: Math.ceil((to - first) / width) }, () => [0, 0, 0]);
    for (const operation of operations) {
      const column = counts[Math.floor((call[operation]! - first) / width)];
      if (column) column[outcome[operation]! - OK]!++;
    }
    return counts.map((own, i) => ({ ...this.place(first + i * width), to: first + (i + 1) * width, counts: own }));
  }
}

/** By operation. A client that timed out goes on under a new name, so it takes the lane that the old one has left. */
function lanesOf({ history, operations }: Scene): Int32Array {
  const { call, completion, count } = operations;
  const lastOf = new Map<number, number>();
  for (let operation = 0; operation < count; operation++) lastOf.set(history.process[call[operation]!]!, operation);
  const lanes = new Int32Array(count);
  const laneOf = new Map<number, number>();
  /** By lane, the event after which it is free. */
  const busyUntil: number[] = [];
  for (let operation = 0; operation < count; operation++) {
    const process = history.process[call[operation]!]!;
    let lane = laneOf.get(process);
    if (lane === undefined) {
      lane = busyUntil.findIndex((until) => until < call[operation]!);
      if (lane < 0) lane = busyUntil.length;
      const end = completion[lastOf.get(process)!]!;
      busyUntil[lane] = end < 0 ? history.length : end;
      laneOf.set(process, lane);
    }
    lanes[operation] = lane;
  }
  return lanes;
}
