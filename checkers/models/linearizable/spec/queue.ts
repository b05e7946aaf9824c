/** A first-in, first-out queue with `enqueue` and `dequeue`. A dequeue of null, or one that fails as empty, found it empty. */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { type Cell, cellAt, cellOf, HASH_BASE, hashCell, quoteCell, scramble, showCell, spellCell } from "./cells.ts";
import { failedAsEmpty } from "./empty-queue.ts";
import { badArgument, mention, requireSameValue, unknownOperation } from "./recorded.ts";
import { type Call, type Explanation, eventOf, ILLEGAL, type Recorded, type Spec, type Violation } from "./spec.ts";

export interface QueueOp {
  readonly f: "enqueue" | "dequeue";
  /** For a dequeue, null if it found nothing, and undefined if that is not known. */
  readonly value: Cell | undefined;
}

interface Link {
  readonly value: Cell;
  readonly next: Link | undefined;
  /** Kept, so that the many states that share a back do not each reverse it. */
  reversed?: Link;
}

/** `front` runs from the head and `back` from the tail. `front` is empty only if the queue is. */
export interface Queue {
  readonly front: Link | undefined;
  readonly back: Link | undefined;
  /** A polynomial over the elements, and the base to the power of their number. */
  readonly hash: number;
  readonly power: number;
}

const EMPTY: Queue = { front: undefined, back: undefined, hash: 0, power: 1 };
/** `HASH_BASE` times this is 1, in 32 bits. */
const INVERSE_BASE = 0x359c449b;
const SHOWN_ELEMENTS = 10;

export function fifoQueue({ initial = [] }: CommonOptions): Spec<Queue, QueueOp> {
  if (!Array.isArray(initial) || initial.includes(null)) {
    throw new AlibiError("usage", "--initial must list the queue's elements, head first, and none may be null");
  }
  const model: Spec<Queue, QueueOp> = {
    initial: initial.map(cellOf).reduce(enqueue, EMPTY),
    parse,
    observes: ({ f }) => f === "dequeue",
    step(state, { f, value }) {
      if (f === "enqueue") return enqueue(state, value!);
      if (!state.front) return value === null ? state : ILLEGAL;
      return value === undefined || value === state.front.value ? dequeue(state) : ILLEGAL;
    },
    hash: (state) => state.hash,
    equal(a, b) {
      const [ours, theirs] = [elementsOf(a), elementsOf(b)];
      return ours.length === theirs.length && ours.every((value, i) => value === theirs[i]);
    },
    isReadOnly: ({ value }) => value === null,
    stateAfter: ({ value }) => (value === null ? EMPTY : undefined),
    identify: ({ f, value }) => (value === undefined ? f : `${f} ${spellCell(value)}`),
    describe({ f, value }) {
      if (value === undefined) return f;
      return `${f} ${f === "dequeue" ? "→ " : ""}${value === null ? "empty" : quoteCell(value)}`;
    },
    show(state) {
      const elements = elementsOf(state);
      const more = elements.length - SHOWN_ELEMENTS;
      return [...elements.slice(0, SHOWN_ELEMENTS).map(showCell), ...(more > 0 ? [`… and ${more} more`] : [])];
    },
    whyIllegal: ({ front }) => (front ? `the head is ${quoteCell(front.value)}` : "the queue is empty"),
    cause: (violation) => (initial.length === 0 ? plainCause(model, violation) : undefined),
  };
  return model;
}

function parse(recorded: Recorded): QueueOp | undefined {
  const { f, values, outcome } = recorded;
  if (f === "dequeue") {
    if (outcome === FAIL) return failedAsEmpty(values, recorded.completion) ? { f, value: null } : undefined;
    return { f, value: outcome === OK ? cellAt(values, recorded.resultAt) : undefined };
  }
  if (f !== "enqueue") throw unknownOperation(recorded, "fifo-queue", "enqueue and dequeue");
  const value = cellAt(values, recorded.argumentAt);
  if (value === null) throw badArgument(recorded, "something that a dequeue can tell from an empty queue");
  requireSameValue(recorded);
  return outcome === FAIL ? undefined : { f, value };
}

function enqueue({ front, back, hash, power }: Queue, value: Cell): Queue {
  return {
    front: front ?? { value, next: undefined },
    back: front && { value, next: back },
    hash: (Math.imul(hash, HASH_BASE) + scramble(hashCell(value))) | 0,
    power: Math.imul(power, HASH_BASE),
  };
}

function dequeue({ front, back, hash, power }: Queue): Queue {
  const { value, next } = front!;
  const lower = Math.imul(power, INVERSE_BASE);
  if (!next && back && !back.reversed) {
    for (let link: Link | undefined = back; link; link = link.next)
      back.reversed = { value: link.value, next: back.reversed };
  }
  return {
    front: next ?? back?.reversed,
    back: next && back,
    hash: (hash - Math.imul(scramble(hashCell(value)), lower)) | 0,
    power: lower,
  };
}

export function elementsOf({ front, back }: Queue): Cell[] {
  const listed = (first: Link | undefined): Cell[] => {
    const values: Cell[] = [];
    for (let link = first; link; link = link.next) values.push(link.value);
    return values;
  };
  return listed(front).concat(listed(back).reverse());
}

/** An element that was never enqueued, or is taken twice, or one that was passed over. */
function plainCause(model: Spec<Queue, QueueOp>, violation: Violation<Queue, QueueOp>): Explanation | undefined {
  const { stuck, values } = violation;
  const calls = [...violation.calls()];
  const say = (call: Call<QueueOp>): string => mention(model, values, call);
  const { value } = stuck.op;
  const own = calls.filter(({ op }) => op.f === "enqueue" && op.value === value);
  if (value !== null && own.length === 0) {
    return { text: `Nothing had enqueued ${quoteCell(value!)}.`, events: [], detail: { cause: "unwritten" } };
  }
  if (own.length > 1) return undefined;
  const dequeues = calls.filter(({ op, operation }) => op.f === "dequeue" && operation !== stuck.operation);
  const twin = value === null ? undefined : dequeues.find(({ op }) => op.value === value);
  if (twin) {
    return {
      text: `It was enqueued once, and ${say(twin)} took it too.`,
      events: [eventOf(own[0]!), twin.end],
      detail: { cause: "duplicate" },
    };
  }
  const taken = new Set(dequeues.map(({ op }) => op.value));
  const since = own[0]?.start ?? stuck.start;
  const ahead = calls.filter(
    ({ op, outcome, end }) => op.f === "enqueue" && outcome === OK && end < since && !taken.has(op.value),
  );
  const unknown = dequeues.filter(({ op }) => op.value === undefined).length;
  if (ahead.length <= unknown) return undefined;
  const last = ahead.at(-1)!;
  const text = [
    `${say(last)} finished before ${own[0] ? say(own[0]) : "it"} began, and no dequeue had returned that element.`,
    ...(unknown > 0
      ? [`There are ${ahead.length} such elements, and only ${unknown} dequeues with an unknown result.`]
      : []),
  ];
  const events = [...ahead.slice(-unknown - 1), ...own].map(eventOf);
  return { text: text.join("\n"), events, detail: { cause: "skipped" } };
}
