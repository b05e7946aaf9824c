/**
 * Real time between the transactions that share a key. A transaction touches the keys that its steps name, answered or
 * not, and each key in a scan's range that may ever have a row.
 */

import { OK } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import { isList } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { groupBy } from "../../../graph/groups.ts";
import { predicateOf } from "../spec/predicates.ts";
import { type DependencyGraph, REALTIME } from "./dependency-graph.ts";
import type { Observations } from "./observations.ts";
import { scansOf } from "./scans.ts";
import type { Scan } from "./transactions.ts";

export class Touches {
  private readonly seen: Observations;
  /** By the identities of an object and a key. */
  private numbers: Map<string, number> | undefined;

  constructor(seen: Observations) {
    this.seen = seen;
  }

  keysOf(txn: number): Set<number> {
    const { txns } = this.seen;
    const keys = new Set(txns.key.subarray(txns.firstStep[txn], txns.firstStep[txn + 1]));
    if (txns.operations.outcome[txn] !== OK) this.addUnanswered(txn, keys);
    for (const scan of scansOf(txns, txn)) this.addRange(scan, keys);
    return keys;
  }

  private addRange(scan: Pick<Scan, "predicate" | "object">, keys: Set<number>): void {
    const { ranges } = this.seen;
    for (const key of ranges.within(scan)) if (ranges.covers(scan, key)) keys.add(key);
  }

  /** The reads of a transaction with no answer are not among its steps. */
  private addUnanswered(txn: number, keys: Set<number>): void {
    const { history, values, operations, keyAt, objectAt } = this.seen.txns;
    const { tape } = history;
    const call = operations.call[txn]!;
    const object = values.identity(history.keyAt[call]!);
    this.numbers ??= new Map(
      Array.from(keyAt, (at, key) => [`${values.identity(objectAt[key]!)} ${values.identity(at)}`, key]),
    );
    for (const step of isList(tape[history.valueAt[call]!]!) ? itemsAt(tape, history.valueAt[call]!) : []) {
      const name = values.name(tape[step + 1]!);
      const key = name === "r" ? this.numbers.get(`${object} ${values.identity(step + 2)}`) : undefined;
      if (key !== undefined) keys.add(key);
      if (name === "rp") this.addRange({ predicate: predicateOf(values.decode(step + 2))!, object }, keys);
    }
  }
}

/** Each key has a chain of junctions, as real time has one. Returns false if that would take more than `maxEdges`. */
export function addKeyOrder(seen: Observations, graph: DependencyGraph, maxEdges: number): boolean {
  const { history, operations, count, keyAt } = seen.txns;
  const touches = new Touches(seen);
  // An even moment is a start, and an odd one the end at the same event.
  const moments = new Int32Array(2 * count).fill(-1);
  for (let txn = 0; txn < count; txn++) {
    if (!seen.takesPart[txn]) continue;
    moments[2 * txn] = 2 * startOf(history, operations, txn);
    if (operations.outcome[txn] === OK) moments[2 * txn + 1] = 2 * operations.completion[txn]! + 1;
  }
  const now = new Int32Array(keyAt.length).fill(-1);
  const isClosed = new Uint8Array(keyAt.length).fill(1);
  for (const moment of groupBy(moments, 2 * history.length).members) {
    const txn = moment >> 1;
    for (const key of touches.keysOf(txn)) {
      if (moment % 2 === 0) {
        if (now[key]! >= 0) graph.add(now[key]!, txn, REALTIME);
        isClosed[key] = 1;
        continue;
      }
      if (isClosed[key]) {
        const next = graph.addJunction();
        if (now[key]! >= 0) graph.add(now[key]!, next, REALTIME);
        now[key] = next;
        isClosed[key] = 0;
      }
      graph.add(txn, now[key]!, REALTIME);
    }
    if (graph.edgeCount > maxEdges) return false;
  }
  return true;
}
