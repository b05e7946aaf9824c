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

import { FAIL } from "../../../../histories/history.ts";
import { after } from "../../../../histories/tokens.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { Kernels, type Workspace } from "../../../graph/workspace.ts";
import { longestReadOf, prefixLength, spanOf } from "../check/list-reads.ts";
import { ReadAhead } from "../check/read-ahead.ts";
import { indexWrites, READ, type Transactions } from "../check/transactions.ts";

/** Gates are numbered through all keys: even for reads and unread appends, odd for the other appends. */
const FIRST_GATE = 2;
const NO_GATE = 0;

type Kernel = "lineUp" | "openFirst" | "pass";
const kernels = new Kernels<Kernel>(new URL("./gates.wasm", import.meta.url));

/** The transactions that took effect, in such an order. One whose invocation was lost is taken to begin as it ends. */
export function listOrder(txns: Transactions): Int32Array | undefined {
  const gates = new Gates(txns);
  return gates.assign() && gates.joinRevisits() ? gates.pass() : undefined;
}

class Gates {
  private readonly workspace: Workspace<Kernel>;
  private readonly txns: Transactions;
  private readonly writers = new IntMap();
  /** By key. */
  private readonly firstGate: Int32Array;
  /** By step. Of a transaction's steps on one key, only the first keeps its gate. */
  private readonly gateOf: Int32Array;
  /** By transaction, whether a read shows an append of it. */
  private readonly isSeen: Uint8Array;
  /** By gate: how many have yet to pass it, and how many gates its transaction passes after it, with further appends. */
  private readonly left: Int32Array;
  private readonly skipped: Int32Array;

  constructor(txns: Transactions) {
    const { count, key, keyAt, writes } = txns;
    const gateCount = FIRST_GATE + 2 * writes.length + 4 * keyAt.length;
    const workspace = kernels.open(3 * gateCount + 3 * key.length + keyAt.length + 7 * (count + 1));
    this.txns = txns;
    this.workspace = workspace;
    this.firstGate = workspace.ints(keyAt.length);
    this.gateOf = workspace.ints(key.length).fill(NO_GATE);
    this.isSeen = workspace.bytes(count).fill(0);
    this.left = workspace.ints(gateCount).fill(0);
    this.skipped = workspace.ints(gateCount).fill(0);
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

  pass(): Int32Array | undefined {
    const { workspace, txns, firstGate, gateOf, isSeen, left, skipped } = this;
    const { count, operations } = txns;
    /** By transaction, how many gates it waits for. */
    const waitsFor = workspace.ints(count).fill(0);
    /** The steps at each gate, as a linked list. Each is kept plus one, so that 0 ends it. */
    const [lastStep, earlierStep] = [workspace.ints(left.length).fill(0), workspace.ints(gateOf.length)];
    const lines = [waitsFor, left, lastStep, earlierStep, workspace.copyOf(txns.owner)];
    const steps = [gateOf, ...lines, workspace.copyOf(operations.outcome.subarray(0, count)), isSeen];
    if (!workspace.run("lineUp", steps, gateOf.length)) return undefined;
    workspace.run("openFirst", [firstGate, ...lines], firstGate.length);
    const columns = [txns.firstStep, operations.call.subarray(0, count), operations.completion.subarray(0, count)];
    const order = workspace.ints(count + 1);
    const copies = columns.map((column) => workspace.copyOf(column));
    const placed = workspace.run("pass", [...steps, skipped, ...copies, order], count);
    return placed < 0 ? undefined : order.slice(0, placed);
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
