/**
 * Where each value is written once, the answers leave so little choice that one order can be named which is legal if
 * any is. Replaying it then takes the place of a search, which is at its worst on just these histories: a wrong guess
 * shows only much later. The checker has its own ways to decide them, and shares none of this.
 */

import type { Cell } from "../spec/cells.ts";
import { type KvOp, splitter, type Text } from "../spec/kv.ts";
import { isMismatch, withMismatches } from "../spec/mismatches.ts";
import { elementsOf, type Queue, type QueueOp } from "../spec/queue.ts";
import type { RegisterOp } from "../spec/register.ts";
import type { Call } from "../spec/spec.ts";

/** `calls` are in order of `start`. */
export type BestOrder<State = unknown, Op = unknown> = {
  /** Undefined if a value is written twice. */
  of?(calls: readonly Call<Op>[], initial: State): Call<Op>[] | undefined;
  /** Whether there is plainly no order. */
  refutes?(calls: readonly Call<Op>[]): boolean;
  /** An order of the prefix that ends with the event `limit`. It proves something only if it is legal. */
  guess?(calls: readonly Call<Op>[], limit: number): Call<Op>[] | undefined;
  /** The observations that `of` is not given, and a guess at an order with them, from a legal one without. */
  readonly extra?: {
    has(call: Call<Op>): boolean;
    fit(initial: State, order: readonly Call<Op>[], calls: readonly Call<Op>[]): Call<Op>[] | undefined;
  };
};

const register: BestOrder<Cell, RegisterOp> = {
  of: (calls, initial) => cellOrder(calls, initial, ({ op }) => op),
  extra: { has: isMismatch, fit: withMismatches },
};

/** An append that a get saw needs the piece before it. Any other leaves a string that nobody reads. */
const kv: BestOrder<Text, KvOp> = {
  of(calls, initial) {
    const written = (f: string): string[] => calls.flatMap(({ op }) => (op.f === f ? op.text : []));
    const [puts, appends] = [[initial.text, ...written("put")], written("append")];
    const [heads, tails] = [new Set(puts), new Set(appends)];
    if (heads.size < puts.length || tails.size < appends.length || tails.has("")) return undefined;
    const split = splitter(heads, tails);
    /** A state is named by its last piece. These give the one before each append, and the one that each get saw. */
    const [before, seen] = [new Map<string, string>(), new Map<string, string>()];
    for (const text of new Set(written("get"))) {
      const { splits, sole } = split(text);
      if (!sole) return splits ? undefined : [];
      const nameOf = (i: number): string => `${i === 0 ? "put" : "append"} ${sole[i]}`;
      for (let i = 1; i < sole.length; i++) if (!before.has(sole[i]!)) before.set(sole[i]!, nameOf(i - 1));
      seen.set(text, nameOf(sole.length - 1));
    }
    return cellOrder(calls, `put ${initial.text}`, ({ op: { f, text } }) => {
      if (f === "get") return { needs: seen.get(text), leaves: seen.get(text) };
      return { needs: f === "append" ? before.get(text) : undefined, leaves: `${f} ${text}` };
    });
  },
};

/**
 * Each element leaves as soon as it can, and enters only when it must: when one of its operations completes, or ahead
 * of such an element if its own dequeue ends before the other's begins. So the queue is never fuller than it has to be.
 */
const fifoQueue: BestOrder<Queue, QueueOp> = {
  of(calls, initial) {
    const queue: (Cell | undefined)[] = elementsOf(initial);
    const enqueues = calls.filter(({ op }) => op.f === "enqueue");
    const enqueueOf = new Map(enqueues.map((call) => [call.op.value, call]));
    if (new Set([...queue, ...enqueueOf.keys()]).size < queue.length + enqueues.length) return undefined;
    const due = calls.filter(({ end }) => end >= 0).sort((a, b) => a.end - b.end);
    const takers = due.filter(({ op }) => op.f === "dequeue" && op.value !== null);
    const dequeueOf = new Map(takers.map((call) => [call.op.value, call]));
    // These are latest first. The earliest dequeue with no known result takes the first element that nothing returned.
    const [empties, unknown] = [null, undefined].map((value) => calls.filter(({ op }) => op.value === value).reverse());
    for (const value of [...queue, ...due.flatMap(({ op }) => (op.f === "enqueue" ? [op.value] : []))]) {
      if (!dequeueOf.has(value) && unknown!.length > 0) dequeueOf.set(value, unknown!.pop()!);
    }

    const order = new Set<Call<QueueOp>>();
    let [head, next] = [0, 0];
    const leavesFrom = (value: Cell | undefined): number => dequeueOf.get(value)?.start ?? Infinity;
    const leave = (now: number): void => {
      while (head < queue.length && leavesFrom(queue[head]) < now) order.add(dequeueOf.get(queue[head++])!);
      while (head === queue.length && (empties!.at(-1)?.start ?? now) < now) order.add(empties!.pop()!);
    };
    const enter = (value: Cell | undefined): void => {
      if (!enqueueOf.has(value)) return;
      order.add(enqueueOf.get(value)!);
      enqueueOf.delete(value);
      queue.push(value);
    };
    for (const { op, end } of due) {
      leave(end);
      if (!enqueueOf.has(op.value)) continue;
      while (next < takers.length && takers[next]!.end < leavesFrom(op.value)) enter(takers[next++]!.op.value);
      enter(op.value);
      leave(end);
    }
    return [...order];
  },
};

export const BEST_ORDERS: { readonly [model: string]: BestOrder } = { register, casRegister: register, kv, fifoQueue };

/**
 * A blind write starts a block, which goes on with the reads of its value, the operation that needs that value and
 * leaves another, and so on. Nothing can come inside a block. One block can precede another if its last start is before
 * the other's first end, so if the blocks have any order, that by the sum of those two is one.
 */
function cellOrder<Op>(
  calls: readonly Call<Op>[],
  initial: unknown,
  transitionOf: (call: Call<Op>) => { readonly needs: unknown; readonly leaves: unknown },
): Call<Op>[] | undefined {
  const steps = calls.map((call) => ({ call, ...transitionOf(call) }));
  const writes = steps.filter(({ needs, leaves }) => needs !== leaves);
  const writerOf = new Map(writes.map((step) => [step.leaves, step]));
  if (writerOf.size < writes.length || writerOf.has(initial)) return undefined;
  // An uncertain operation is placed only if one that is placed needs it.
  const placed = new Set(steps.filter(({ call }) => call.end >= 0));
  for (const { needs } of placed) if (writerOf.has(needs)) placed.add(writerOf.get(needs)!);
  const needing = new Map<unknown, typeof steps>();
  for (const step of placed) (needing.get(step.needs) ?? needing.set(step.needs, []).get(step.needs)!).push(step);

  const blockFrom = (value: unknown, block: Call<Op>[]): Call<Op>[] => {
    for (let next = needing.get(value); next; ) {
      for (const { call, needs, leaves } of next) if (needs === leaves) block.push(call);
      const write = next.find(({ needs, leaves }) => needs !== leaves);
      if (write) block.push(write.call);
      next = write && needing.get(write.leaves);
    }
    return block;
  };
  const blocks = (needing.get(undefined) ?? []).map((write) => {
    const block = blockFrom(write.leaves, [write.call]);
    const firstEnd = block.reduce((first, { end }) => (end < 0 ? first : Math.min(first, end)), Infinity);
    return { block, rank: firstEnd + block.reduce((last, { start }) => Math.max(last, start), 0) };
  });
  return [...blockFrom(initial, []), ...blocks.sort((a, b) => a.rank - b.rank).flatMap(({ block }) => block)];
}
