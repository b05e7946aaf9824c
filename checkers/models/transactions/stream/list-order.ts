/**
 * Finds a strictly serializable order of list transactions, with no graph and no search: the longest read of a key
 * spells out its history.
 *
 * That history is a row of gates. The transactions that read the empty list pass the first, the one that appended the
 * first element passes the second, those that read just that element the third, and so on. The appends that nobody read
 * share one last gate, in any order. A gate opens once all have passed the one before. A transaction runs as soon as it
 * has begun and its gates are open. Running early harms no other, so if that is after its acknowledgement, or never, there
 * is no order.
 */

import { FAIL, OK } from "../../../../histories/history.ts";
import { after } from "../../../../histories/tokens.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { longestReadOf, prefixLength, spanOf } from "../check/list-reads.ts";
import { ReadAhead } from "../check/read-ahead.ts";
import { indexWrites, READ, type Transactions } from "../check/transactions.ts";

/** Gates are numbered through all keys: even for reads and unread appends, odd for the other appends. */
const FIRST_GATE = 2;
const NO_GATE = 0;

/** The transactions that took effect, in such an order. One whose invocation was lost is taken to begin as it ends. */
export function listOrder(txns: Transactions): Int32Array | undefined {
  const gates = new Gates(txns);
  if (!gates.assign() || !gates.joinRevisits() || !gates.lineUp()) return undefined;
  gates.openFirst();
  return gates.run() ? gates.order.subarray(0, gates.placed) : undefined;
}

class Gates {
  readonly order: Int32Array;
  placed = 0;
  private readonly txns: Transactions;
  private readonly writers = new IntMap();
  /** By key. */
  private readonly firstGate: Int32Array;
  /** By step. Of a transaction's steps on one key, only the first keeps its gate. */
  private readonly gateOf: Int32Array;
  /** By transaction: whether a read shows an append of it, and how many gates it waits for. */
  private readonly isSeen: Uint8Array;
  private readonly waitsFor: Int32Array;
  /** By gate: how many have yet to pass it, and how many gates its transaction passes after it, with further appends. */
  private readonly left: Int32Array;
  private readonly skipped: Int32Array;
  /** The steps at each gate, as a linked list. Each is kept plus one, so that 0 ends it. */
  private readonly lastStep: Int32Array;
  private readonly earlierStep: Int32Array;

  constructor(txns: Transactions) {
    const { count, key, keyAt, writes } = txns;
    const gateCount = FIRST_GATE + 2 * writes.length + 4 * keyAt.length;
    this.txns = txns;
    this.order = new Int32Array(count + 1);
    this.firstGate = new Int32Array(keyAt.length);
    this.gateOf = new Int32Array(key.length);
    this.isSeen = new Uint8Array(count);
    this.waitsFor = new Int32Array(count);
    this.left = new Int32Array(gateCount);
    this.skipped = new Int32Array(gateCount);
    this.lastStep = new Int32Array(gateCount);
    this.earlierStep = new Int32Array(key.length);
  }

  /** Gives each step its gate, or returns false if some read fits none. It throws if a value is appended twice. */
  assign(): boolean {
    const { txns, firstGate } = this;
    const ahead = new ReadAhead(txns.history);
    for (let key = 0, first = FIRST_GATE; key < firstGate.length; key++) {
      ahead.from(txns.keyAt[key]!);
      indexWrites(txns, key, this.writers);
      const longestRead = longestReadOf(txns, key);
      const length = longestRead < 0 ? 0 : this.assignShown(longestRead, first);
      if (length < 0 || !this.assignReads(key, longestRead, length, first)) return false;
      firstGate[key] = first;
      first += 2 * length + 4;
      this.assignUnread(key, first - 2);
      // Nobody passes this one, which keeps the keys' rows apart.
      this.left[first - 1] = 1;
    }
    return true;
  }

  /** A transaction's steps on one key must follow one another. If it appends, it passes all their gates as one. */
  joinRevisits(): boolean {
    const { gateOf, skipped } = this;
    const { revisits, role } = this.txns;
    const { members } = this.txns.stepsOfKey;
    for (let i = 0; i < revisits.length; i += 2) {
      const first = members[revisits[i]!]!;
      const entry = gateOf[first]! & ~1;
      let next = (gateOf[first]! + 1) & ~1;
      for (let at = revisits[i]! + 1; at < revisits[i + 1]!; at++) {
        const gate = gateOf[members[at]!]!;
        const isUnread = role[members[at]!] !== READ && gate % 2 === 0;
        if ((gate & ~1) !== next && !(isUnread && gate === next + 2)) return false;
        next = (gate + 1) & ~1;
        gateOf[members[at]!] = NO_GATE;
      }
      if (next === entry) continue;
      gateOf[first] = entry + 1;
      skipped[entry + 1] = next - entry - 2;
    }
    return true;
  }

  /** Puts the steps that took effect at their gates, or returns false if two transactions append to the same list. */
  lineUp(): boolean {
    const { gateOf, isSeen, waitsFor, left, lastStep, earlierStep } = this;
    const { owner, operations } = this.txns;
    for (let step = 0; step < gateOf.length; step++) {
      const gate = gateOf[step]!;
      const txn = owner[step]!;
      if (gate === NO_GATE || (operations.outcome[txn] !== OK && !isSeen[txn])) continue;
      if (left[gate]!++ * (gate & 1) > 0) return false;
      earlierStep[step] = lastStep[gate]!;
      lastStep[gate] = step + 1;
      waitsFor[txn]!++;
    }
    return true;
  }

  openFirst(): void {
    const { firstGate, left, lastStep, earlierStep, waitsFor } = this;
    for (let key = 0; key < firstGate.length; key++) {
      let gate = firstGate[key]!;
      while (left[gate] === 0) gate++;
      for (let link = lastStep[gate]!; link > 0; link = earlierStep[link - 1]!) waitsFor[this.txns.owner[link - 1]!]!--;
    }
  }

  /**
   * Begins each transaction in turn. The end of `order` is the queue of those that can run. It is one function because
   * V8 checks each array again after a call, which would be a third of the work.
   */
  run(): boolean {
    const { order, isSeen, waitsFor, gateOf, left, skipped, lastStep, earlierStep } = this;
    const { firstStep, owner } = this.txns;
    const { count, call, completion, outcome } = this.txns.operations;
    let expected = 0;
    let placed = 0;
    for (let turn = 0, ran = 0; turn < count; turn++) {
      if (outcome[turn] !== OK && !isSeen[turn]) continue;
      expected++;
      if (waitsFor[turn] === 0) order[placed++] = turn;
      for (; ran < placed; ran++) {
        const txn = order[ran]!;
        if (completion[txn]! < call[turn]! && outcome[txn] === OK) return false;
        for (let step = firstStep[txn]!, end = firstStep[txn + 1]!; step < end; step++) {
          const passed = gateOf[step]!;
          if (--left[passed]! !== 0) continue;
          // A gate that nobody needs to pass opens the next.
          let gate = passed + 1 + skipped[passed]!;
          gate += Number(left[gate] === 0);
          while (left[gate] === 0) gate++;
          for (let link = lastStep[gate]!; link > 0; link = earlierStep[link - 1]!) {
            const waiter = owner[link - 1]!;
            order[placed] = waiter;
            placed += Number(--waitsFor[waiter]! === 0) & Number(waiter <= turn);
          }
        }
      }
    }
    this.placed = placed;
    return placed === expected;
  }

  /** Returns how many elements the read shows, or -1 unless each is a different append that may have taken effect. */
  private assignShown(read: number, first: number): number {
    const { writers, gateOf, isSeen } = this;
    const { values, valueAt, token, owner, operations, history } = this.txns;
    let length = 0;
    for (let at = valueAt[read]! + 1, end = at + spanOf(token[read]!); at < end; at = after(history.tape, at)) {
      const write = writers.get(values.identity(at));
      if (write < 0 || gateOf[write] !== NO_GATE || operations.outcome[owner[write]!] === FAIL) return -1;
      gateOf[write] = first + 2 * length++ + 1;
      isSeen[owner[write]!] = 1;
    }
    return length;
  }

  private assignReads(key: number, longestRead: number, elements: number, first: number): boolean {
    const { txns, gateOf } = this;
    const { starts, members } = txns.readsOfKey;
    for (let at = starts[key]!; at < starts[key + 1]!; at++) {
      const length = prefixLength(txns, members[at]!, longestRead, elements);
      if (length < 0) return false;
      gateOf[members[at]!] = first + 2 * length;
    }
    return true;
  }

  private assignUnread(key: number, gate: number): void {
    const { gateOf } = this;
    const { starts, members } = this.txns.writesOfKey;
    for (let at = starts[key]!; at < starts[key + 1]!; at++) gateOf[members[at]!] ||= gate;
  }
}
