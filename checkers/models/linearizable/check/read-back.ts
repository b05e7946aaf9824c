/** How many writes a read bore out. A write that nobody read could have been lost unseen. */

import { chained, fingerprintAt } from "../../../../histories/fingerprints.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import { ABSENT, after } from "../../../../histories/tokens.ts";
import { type CheckInput, operationName } from "../../../engine/input.ts";
import type { Census } from "../../../engine/model.ts";
import { eventKeyAt, isPair, unpairedAt } from "../../../engine/pairs.ts";
import { IntList } from "../../../graph/int-list.ts";
import { Numbering } from "../../../graph/numbering.ts";

const READS = 1;
const WRITES = 2;
const ROLE_SLOTS = 64;
/** By `f`. A cas has the value that it reads and then the one that it writes. */
const ROLES = new Map([
  ["read", READS],
  ["write", WRITES],
  ["cas", READS | WRITES],
  ["dequeue", READS],
  ["enqueue", WRITES],
]);
const MIN_PRUNED = 1 << 16;

/**
 * A write counts as read if its value was returned on its key after it began. Where values repeat, that flatters.
 * It keeps about 30 bytes for each value that was written and has not been read.
 */
export class ReadBack implements Census {
  private writes = 0;
  private writesRead = 0;
  /** Each key and value, and by their number: one more than the last event that returned it, and its unread writes. */
  private cells = new Numbering();
  private seenBefore = new IntList();
  private unread = new IntList();
  private pruneAt = MIN_PRUNED;

  result(): ReturnType<Census["result"]> {
    return { coverage: { writes: this.writes, writesRead: this.writesRead } };
  }

  add(input: CheckInput, ended: ArrayLike<number>, positions: Int32Array): void {
    const { history, values, operations, options } = input;
    const { call, completion, outcome, hasRealTime } = operations;
    const { tape, f, keyAt, valueAt } = history;
    const { independent } = options;
    /** Direct-mapped by the token of `f`: that token, and its role. */
    const roles = new Int32Array(2 * ROLE_SLOTS).fill(ABSENT);
    /** For each write that did not fail: its cell and its invocation. */
    const writes = new IntList(2 * ended.length);
    for (let i = 0; i < ended.length; i++) {
      const operation = ended[i]!;
      if (outcome[operation] === FAIL) continue;
      const start = call[operation]!;
      const slot = 2 * ((f[start]! >> 2) & (ROLE_SLOTS - 1));
      if (roles[slot] !== f[start] || f[start] === ABSENT) {
        roles[slot] = f[start]!;
        roles[slot + 1] = ROLES.get(operationName(input, operation)) ?? 0;
      }
      const role = roles[slot + 1]!;
      const hasRead = (role & READS) !== 0 && outcome[operation] === OK;
      const event = role === READS && hasRead ? completion[operation]! : start;
      const key = fingerprintAt(values, independent ? eventKeyAt(history, start, true) : keyAt[start]!);
      let at = independent ? unpairedAt(history, event, true) : valueAt[event]!;
      // The search refuses such a cas, but may not have come to it yet.
      if (role === (READS | WRITES) && !isPair(tape, at++)) continue;
      if (hasRead) this.see(this.cellOf(chained(key, fingerprintAt(values, at))), positions[completion[operation]!]!);
      if (!(role & WRITES)) continue;
      writes.push(this.cellOf(chained(key, fingerprintAt(values, role === WRITES ? at : after(tape, at)))));
      writes.push(hasRealTime ? positions[start]! : -1);
    }
    this.writes += writes.length / 2;
    for (let at = 0; at < writes.length; at += 2) {
      const cell = writes.items[at]!;
      if (this.seenBefore.items[cell]! > writes.items[at + 1]! + 1) this.writesRead++;
      else this.unread.items[cell]!++;
    }
    if (this.cells.size < this.pruneAt || !hasRealTime) return;
    const open = completion.subarray(0, operations.count).indexOf(-1);
    this.prune(open < 0 ? Infinity : positions[call[open]!]!);
  }

  private cellOf(print: number): number {
    const cell = this.cells.add(print);
    if (cell === this.unread.length) {
      this.seenBefore.push(0);
      this.unread.push(0);
    }
    return cell;
  }

  /** The writes that are waiting had ended before this read did. */
  private see(cell: number, position: number): void {
    this.writesRead += this.unread.items[cell]!;
    this.unread.items[cell] = 0;
    if (position >= this.seenBefore.items[cell]!) this.seenBefore.items[cell] = position + 1;
  }

  /** Forgets the reads before a position, which no write still to come began before. */
  private prune(position: number): void {
    const { cells, seenBefore, unread } = this;
    [this.cells, this.seenBefore, this.unread] = [new Numbering(), new IntList(), new IntList()];
    for (let old = 0; old < cells.size; old++) {
      if (unread.items[old] === 0 && seenBefore.items[old]! <= position) continue;
      this.cells.add(cells.items[old]!);
      this.seenBefore.push(seenBefore.items[old]!);
      this.unread.push(unread.items[old]!);
    }
    this.pruneAt = MIN_PRUNED + 2 * this.cells.size;
  }
}
