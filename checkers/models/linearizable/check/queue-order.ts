/**
 * Decides a queue whose elements are each enqueued once, in O(n log n). A search is at its worst here, since a wrong
 * guess at the order of two enqueues shows only when they reach the head.
 *
 * Each element has an interval in which it enters and one in which it leaves. The history is linearizable exactly if
 * each empty dequeue has a moment at which no element must be inside, and the elements have one order that respects
 * both sets of intervals.
 */

import { INFO } from "../../../../histories/history.ts";
import type { Cell } from "../spec/cells.ts";
import type { QueueOp } from "../spec/queue.ts";
import type { Call, Decision } from "../spec/spec.ts";

type QueueCall = Call<QueueOp>;

/** Times are events times `TICKS`, which leaves room for an empty moment between two events, and on either side of it. */
interface Element {
  readonly enqueue: QueueCall | undefined;
  dequeue: QueueCall | undefined;
  entersFrom: number;
  entersBy: number;
  leavesFrom: number;
  leavesBy: number;
  /** Of its two lower bounds, how many no element that is still unplaced contradicts. */
  cleared: number;
  placed: boolean;
}

interface Timed {
  readonly call: QueueCall;
  readonly time: number;
}

const TICKS = 4;
const FOREVER = 2 ** 40;
const MAX_ELEMENTS = 2 ** 23;

/** Undefined if an element is enqueued twice. */
export function decideDistinct(initial: readonly Cell[], calls: Iterable<QueueCall>): Decision<QueueOp> | undefined {
  const byValue = new Map<Cell, Element>();
  for (const [i, value] of initial.entries()) {
    byValue.set(value, newElement(undefined, (i - initial.length) * TICKS, (i - initial.length) * TICKS + 1));
  }
  if (byValue.size < initial.length) return undefined;
  const dequeues: QueueCall[] = [];
  for (const call of calls) {
    if (call.op.f === "dequeue") dequeues.push(call);
    else if (byValue.has(call.op.value!) || byValue.size > MAX_ELEMENTS) return undefined;
    else byValue.set(call.op.value!, newElement(call, call.start * TICKS, endOf(call)));
  }
  for (const call of dequeues) {
    const { value } = call.op;
    if (value === undefined || value === null) continue;
    const element = byValue.get(value);
    if (!element || element.dequeue || element.entersFrom > endOf(call)) return { linearizable: false, near: call.end };
    setDequeue(element, call);
  }
  // An uncertain enqueue that nothing returned may as well not have happened.
  const elements = [...byValue.values()].filter(({ enqueue, dequeue }) => dequeue || enqueue?.outcome !== INFO);
  // The uncertain dequeues do the most good if the earliest takes the unclaimed element that was inside first.
  const unclaimed = sortedBy(
    elements.filter(({ dequeue }) => !dequeue),
    "entersBy",
  );
  const uncertain = dequeues.filter(({ outcome }) => outcome === INFO).slice(0, unclaimed.length);
  for (const [i, call] of uncertain.entries()) setDequeue(unclaimed[i]!, call);

  const empties = emptyMoments(
    elements,
    dequeues.filter(({ op }) => op.value === null),
  );
  const overdue = empties.filter(({ call, time }) => time > endOf(call));
  if (overdue.length > 0) return { linearizable: false, near: overdue[0]!.call.end };
  keepClearOf(elements, empties);
  const order = orderOf(elements);
  if (order.length === elements.length) return { linearizable: true, order: () => callsIn(order, empties), settled };
  const blocked = sortedBy(
    elements.filter(({ placed }) => !placed),
    "leavesBy",
  )[0]!;
  return { linearizable: false, near: blocked.leavesBy / TICKS };
}

/** Only a dequeue shows the order in which elements went in. */
function settled(order: readonly QueueCall[]): number {
  const last = order.findLast(({ op }) => op.f === "dequeue" && (op.value ?? null) !== null)?.op.value;
  return order.findIndex(({ op }) => op.f === "enqueue" && op.value === last);
}

function newElement(enqueue: QueueCall | undefined, entersFrom: number, entersBy: number): Element {
  const [leavesFrom, leavesBy] = [FOREVER - 1, FOREVER];
  return { enqueue, dequeue: undefined, entersFrom, entersBy, leavesFrom, leavesBy, cleared: 0, placed: false };
}

function setDequeue(element: Element, call: QueueCall): void {
  element.dequeue = call;
  element.leavesFrom = Math.max(element.entersFrom, call.start * TICKS);
  element.leavesBy = endOf(call);
  element.entersBy = Math.min(element.entersBy, element.leavesBy);
}

/** For each empty dequeue, the first moment after its start at which no element must be inside. */
function emptyMoments(elements: readonly Element[], empties: readonly QueueCall[]): Timed[] {
  const entering = empties.length > 0 ? sortedBy(elements, "entersBy") : [];
  let next = 0;
  let time = 0;
  return empties.map((call) => {
    time = Math.max(time, call.start * TICKS + TICKS / 2);
    for (; next < entering.length && entering[next]!.entersBy < time; next++) {
      time = Math.max(time, entering[next]!.leavesFrom + TICKS / 2);
    }
    return { call, time };
  });
}

/** Confines each element between two empty moments, the earliest pair that it can leave within. */
function keepClearOf(elements: readonly Element[], empties: readonly Timed[]): void {
  if (empties.length === 0) return;
  let next = 0;
  for (const element of sortedBy(elements, "leavesFrom")) {
    while (next < empties.length && empties[next]!.time < element.leavesFrom) next++;
    const from = next > 0 ? empties[next - 1]!.time + 1 : -FOREVER;
    const by = next < empties.length ? empties[next]!.time - 1 : FOREVER;
    element.entersFrom = Math.max(element.entersFrom, from);
    element.leavesFrom = Math.max(element.leavesFrom, from);
    element.entersBy = Math.min(element.entersBy, by);
    element.leavesBy = Math.min(element.leavesBy, by);
  }
}

/** Places any element that no other must enter or leave before. It stops short if there is none. */
function orderOf(elements: readonly Element[]): Element[] {
  const sides = (
    [
      ["entersFrom", "entersBy"],
      ["leavesFrom", "leavesBy"],
    ] as const
  ).map(([from, by]) => ({
    from,
    by,
    byStart: sortedBy(elements, from),
    byEnd: sortedBy(elements, by),
    cleared: 0,
    firstUnplaced: 0,
  }));
  const order: Element[] = [];
  for (let before = -1; before < order.length && order.length < elements.length; ) {
    before = order.length;
    const ready: Element[] = [];
    for (const side of sides) {
      while (side.byEnd[side.firstUnplaced]!.placed) side.firstUnplaced++;
      const deadline = side.byEnd[side.firstUnplaced]![side.by];
      for (; side.cleared < elements.length && side.byStart[side.cleared]![side.from] < deadline; side.cleared++) {
        const element = side.byStart[side.cleared]!;
        if (++element.cleared === sides.length) ready.push(element);
      }
    }
    for (const element of ready) {
      element.placed = true;
      order.push(element);
    }
  }
  return order;
}

/** Each operation takes effect as early as the order of the elements allows. */
function callsIn(order: readonly Element[], empties: readonly Timed[]): QueueCall[] {
  const timed = [...empties];
  let [entered, left] = [-FOREVER, -FOREVER];
  for (const { enqueue, dequeue, entersFrom, leavesFrom } of order) {
    entered = Math.max(entered, entersFrom);
    left = Math.max(left, leavesFrom, entered);
    if (enqueue) timed.push({ call: enqueue, time: entered });
    if (dequeue && left < FOREVER - 1) timed.push({ call: dequeue, time: left });
  }
  return timed.sort((a, b) => a.time - b.time).map(({ call }) => call);
}

function sortedBy(elements: readonly Element[], bound: `${"enters" | "leaves"}${"From" | "By"}`): Element[] {
  return elements.toSorted((a, b) => a[bound] - b[bound]);
}

function endOf({ end }: QueueCall): number {
  return end < 0 ? FOREVER : end * TICKS;
}
