/**
 * What a scheduler has learnt from its deadlocks. A nogood is a set of pairs `[first, second]` of transactions that write
 * a common key, and says that no schedule begins every first before its second.
 */

import { IntList } from "../../../graph/int-list.ts";
import { NONE } from "./schedule.ts";

/** A nogood is where it ends, the pair that last kept it from applying, and then its pairs. All are places in `store`. */
const WATCHED = 1;
const PAIRS = 2;

export class Nogoods {
  steps = 0;
  private readonly beganAt: Int32Array;
  private readonly store = new IntList();
  /** By transaction, the nogoods in which it is a first, as a linked list of `[nogood, earlier link]`. 0 ends it. */
  private readonly lastLink: Int32Array;
  private readonly links = new IntList();

  /** `beganAt` is the schedule's own. */
  constructor(beganAt: Int32Array) {
    this.beganAt = beganAt;
    this.lastLink = new Int32Array(beganAt.length);
    this.links.push(0);
  }

  add(pairs: IntList): void {
    const { store, links, lastLink } = this;
    const nogood = store.length;
    store.push(nogood + PAIRS + pairs.length);
    store.push(nogood + PAIRS);
    for (let at = 0; at < pairs.length; at += 2) {
      const first = pairs.items[at]!;
      store.push(first);
      store.push(pairs.items[at + 1]!);
      if (lastLink[first] !== 0 && links.items[lastLink[first]!] === nogood) continue;
      links.push(nogood);
      links.push(lastLink[first]!);
      lastLink[first] = links.length - 2;
    }
  }

  /** A nogood that would come true if the transaction began now, or `NONE`. */
  against(txn: number): number {
    const store = this.store.items;
    const links = this.links.items;
    for (let link = this.lastLink[txn]!; link !== 0; link = links[link + 1]!) {
      const nogood = links[link]!;
      if (!this.wouldHold(store[nogood + WATCHED]!, txn)) continue;
      let pair = nogood + PAIRS;
      while (pair < store[nogood]! && this.wouldHold(pair, txn)) pair += 2;
      if (pair === store[nogood]) return nogood;
      store[nogood + WATCHED] = pair;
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

  private wouldHold(pair: number, txn: number): boolean {
    const first = this.store.items[pair]!;
    const firstAt = this.beganAt[first]!;
    const secondAt = this.beganAt[this.secondOf(pair)]!;
    this.steps++;
    return first === txn ? secondAt === 0 : firstAt !== 0 && (secondAt === 0 || firstAt < secondAt);
  }
}
