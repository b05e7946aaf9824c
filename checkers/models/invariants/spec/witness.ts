/**
 * The witnesses of the invariants. Events are numbered as reports number them, and each is the last event of its
 * operation. With the anomaly's key, a witness can be checked in one pass over the history.
 */

import type { Value } from "../../../../histories/history.ts";
import { toJson } from "../../../../histories/json.ts";

export type InvariantWitness =
  /** `known` added or saw the element and ended before `read` began, which lacks it. `seenAgain` began later still. */
  | { kind: "missing-element"; element: Value; known: number; read: number; seenAgain?: number }
  /** `read` returned the element, and every attempt to add it either failed or began after `read` ended. */
  | { kind: "unexpected-element"; element: Value; read: number }
  /** The element was returned more `times` than there were `attempts` to add it, by then, that did not fail. */
  | { kind: "repeated-element"; element: Value; reads: number[]; times: number; attempts: number }
  /** More copies were acknowledged before `emptied` began than were ever taken out. */
  | { kind: "undelivered-element"; element: Value; emptied: number; enqueued: number; dequeued: number }
  /** The adds around `read` allow only `lower` to `upper`. */
  | { kind: "counter-bounds"; read: number; value: Value; lower: Value; upper: Value }
  /** The final `read` has `value`, which is not `certain` and some of the adds that may or may not have counted. */
  | { kind: "counter-sum"; read: number; value: Value; certain: Value }
  /** Of the parts that `read` returned, counting from 0, the one at `found` is there and the later `missing` is null. */
  | { kind: "missing-part"; read: number; found: number; missing: number }
  /** `expected` is the option `totalAmount`, or else the total of the read `baseline`. */
  | { kind: "bank-total"; read: number; total: Value; expected: Value; baseline?: number }
  /**
   * The balance is null or negative; or the account is in no transfer and not in the read `baseline`; or the balance
   * is not that in `baseline`, though no transfer can have changed it. An account that a read lacks has 0.
   */
  | { kind: "bank-account"; read: number; account: string; balance: Value; baseline?: number }
  /** The first read saw the first key written and not the second. The second read saw the opposite. */
  | { kind: "forked-reads"; reads: [number, number]; keys: [Value, Value] }
  | { kind: "repeated-id"; id: Value; events: [number, number] };

/** An account is named by text, since JSON can only say "0" where EDN says 0. So a read may have one name twice. */
export function accountOf(name: unknown): string {
  return typeof name === "object" ? toJson(name) : String(name);
}

/** Maelstrom's `broadcast` is a set's `add`. */
export function canonicalName(f: string): string {
  return f === "broadcast" ? "add" : f;
}
