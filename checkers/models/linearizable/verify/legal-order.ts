/** Replays a certificate of linearizability: for each key, the operations that took effect, in order. */

import { brief, spell } from "../../../../histories/json.ts";
import { demand, type Fields, listOf } from "../../../verify/claims.ts";
import { type Call, statesOf } from "../spec/spec.ts";
import type { KeyedCalls } from "./keyed-calls.ts";

export function verifyLegalOrders(keyed: KeyedCalls, proofs: readonly Fields[]): void {
  demand(keyed.source.input.operations.hasRealTime, "the history has no real-time order");
  /** The orders of keys that are spelt alike come as the history first uses those keys. */
  const orders = new Map<string, unknown[]>();
  for (const { key, order } of proofs.toReversed()) {
    const name = spell(key);
    if (!orders.has(name)) orders.set(name, []);
    orders.get(name)!.push(order);
  }
  let keys = 0;
  for (const { key, members } of keyed.keys()) {
    const left = orders.get(spell(key));
    demand(left?.length, () => `it has no order${key === undefined ? "" : ` for key ${brief(key)}`}`);
    const calls = keyed.calls(members);
    const byOperation = new Map(calls.map((call) => [call.operation, call]));
    const order = listOf(left.pop(), "an order").map((name) => {
      const operation = keyed.source.operationInvokedAt(name);
      const call = byOperation.get(operation);
      demand(
        byOperation.delete(operation),
        () => `the operation of event ${name} is repeated, is on another key or had no effect`,
      );
      return call!;
    });
    const fault = faultOf(keyed, calls, order);
    demand(!fault, fault!);
    keys++;
  }
  demand(keys === proofs.length, `it has ${proofs.length} orders, but the history has ${keys} keys`);
}

/** Why the order, which has some of `calls` once each, is no legal order of them all. */
export function faultOf(
  { source, model }: KeyedCalls,
  calls: readonly Call<unknown>[],
  order: readonly Call<unknown>[],
): string | undefined {
  const about = ({ op, operation }: Call<unknown>): string =>
    `${model.describe(op)} (invoked at event ${source.invocationOf(operation)})`;
  // A step may leave several states, and the order does not say which.
  let states = [model.initial];
  let latest: Call<unknown> | undefined;
  let steps = 0;
  for (const call of order) {
    if (!latest || call.start > latest.start) latest = call;
    if (call.end >= 0 && call.end <= latest.start) return `${about(call)} ended before ${about(latest)} began`;
    const next: unknown[] = [];
    for (const state of states.flatMap((state) => statesOf(model.step(state, call.op)))) {
      steps += next.length;
      if (steps > source.maxSteps) throw source.spent("among the states that the order allows");
      const isTwin = (other: unknown): boolean =>
        other === state || (model.hash(other) === model.hash(state) && model.equal(other, state));
      if (!next.some(isTwin)) next.push(state);
    }
    if (next.length === 0) return `in this order, ${about(call)} is illegal`;
    states = next;
  }
  const placed = new Set(order);
  const missing = calls.find((call) => call.end >= 0 && !placed.has(call));
  return missing && `the order leaves out ${about(missing)}`;
}
