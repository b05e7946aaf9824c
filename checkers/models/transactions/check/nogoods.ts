/**
 * What a scheduler has learnt from its deadlocks. A nogood is a set of pairs `[first, second]` of transactions that write
 * a common key, and says that no schedule begins every first before its second.
 */

import { IntList } from "../../../graph/int-list.ts";
import { NONE } from "./schedule.ts";

/** A nogood is where it ends, the next that has the same watcher, and then its pairs. All are places in `store`. */
const NEXT = 1;
const PAIRS = 2;

export class Nogoods {
  steps = 0;
  private readonly beganAt: Int32Array;
  private readonly store = new IntList();
  /**
   * By transaction, the first of the nogoods that it watches, or 0. The watcher is a first that has not begun, or else
   * it began after some pair had come out the other way round. So only its begin can make the nogood true.
   */
  private readonly watched: Int32Array;

  /** `beganAt` is the schedule's own. */
  constructor(beganAt: Int32Array) {
    this.beganAt = beganAt;
    this.watched = new Int32Array(beganAt.length);
    this.store.push(0);
  }

  add(pairs: IntList, watcher: number): void {
    const { store } = this;
    const nogood = store.length;
    store.push(nogood + PAIRS + pairs.length);
    store.push(this.watched[watcher]!);
    for (let at = 0; at < pairs.length; at++) store.push(pairs.items[at]!);
    this.watched[watcher] = nogood;
  }

  /** A nogood that would come true if the transaction began now, or `NONE`. It hands on those that another can watch. */
  against(txn: number): number {
    const { watched } = this;
    const store = this.store.items;
    for (let nogood = watched[txn]!, kept = 0; nogood !== 0; ) {
      const next = store[nogood + NEXT]!;
      const watcher = this.watcherOf(nogood, txn);
      if (watcher === NONE) return nogood;
      if (watcher === txn) kept = nogood;
      else {
        if (kept === 0) watched[txn] = next;
        else store[kept + NEXT] = next;
        store[nogood + NEXT] = watched[watcher]!;
        watched[watcher] = nogood;
      }
      nogood = next;
    }
    return NONE;
  }

  /** Its next pair in which the transaction is first, or `NONE`. Pass the nogood itself as `after` to get the first. */
  nextPairOf(nogood: number, txn: number, after: number): number {
    const store = this.store.items;
    for (let pair = after + 2; pair < store[nogood]!; pair += 2) if (store[pair] === txn) return pair;
    return NONE;
  }

  secondOf(pair: number): number {
    return this.store.items[pair + 1]!;
  }

  /** Adds the pairs in which the transaction is not first. They are why it must wait. */
  explain(nogood: number, txn: number, pairs: IntList): void {
    const store = this.store.items;
    for (let pair = nogood + PAIRS; pair < store[nogood]!; pair += 2, this.steps++) {
      if (store[pair] === txn) continue;
      pairs.push(store[pair]!);
      pairs.push(store[pair + 1]!);
    }
  }

  /** Who can watch it once the transaction has begun, or `NONE` if it would then be true. */
  private watcherOf(nogood: number, txn: number): number {
    const { beganAt } = this;
    const store = this.store.items;
    for (let pair = nogood + PAIRS; pair < store[nogood]!; pair += 2) {
      const first = store[pair]!;
      const secondAt = beganAt[store[pair + 1]!]!;
      this.steps++;
      if (beganAt[first] === 0 && first !== txn) return first;
      if (secondAt !== 0 && (first === txn || secondAt < beganAt[first]!)) return txn;
    }
    return NONE;
  }
}
