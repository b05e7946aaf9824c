/** How many writes a read bore out. A write that nobody read could have been lost unseen. */

import { chained, fingerprintAt } from "../../../../histories/fingerprints.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import { ABSENT, after, isScalar } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import { type CheckInput, operationName } from "../../../engine/input.ts";
import type { Census } from "../../../engine/model.ts";
import { eventKeyAt, isPair, unpairedAt } from "../../../engine/pairs.ts";
import { PREFETCHED, prefetchAnswers } from "../../../engine/rows.ts";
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
const RECENT_BITS = 12;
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
  /** Direct-mapped, for one batch: the tokens of a key and a value, and their cell. It spares most of the hashing. */
  private readonly recent = new Int32Array(3 << RECENT_BITS);
  private pruneAt = MIN_PRUNED;

  result(): ReturnType<Census["result"]> {
    return { coverage: { writes: this.writes, writesRead: this.writesRead } };
  }

  add(input: CheckInput, ended: ArrayLike<number>, positions: Int32Array): void {
    this.recent.fill(ABSENT);
    this.count(input, ended, positions);
    const { count, call, completion, hasRealTime } = input.operations;
    if (this.cells.size < this.pruneAt || !hasRealTime) return;
    const open = completion.subarray(0, count).indexOf(-1);
    this.prune(open < 0 ? Infinity : positions[call[open]!]!);
  }

  /** They come in the order of their starts or of their ends. Either way, a write began before a later read ended. */
  private count(input: CheckInput, ended: ArrayLike<number>, positions: Int32Array): void {
    const { history, values, operations } = input;
    const { call, completion, outcome, hasRealTime } = operations;
    const { tape, f, keyAt, valueAt } = history;
    const independent = input.options.independent ?? false;
    /** Direct-mapped by the token of `f`: that token, and its role. */
    const roles = new Int32Array(2 * ROLE_SLOTS).fill(ABSENT);
    for (let i = 0; i < ended.length; i++) {
      if (i % PREFETCHED === 0) prefetchAnswers(history, operations, ended, i);
      const operation = ended[i]!;
      if (outcome[operation] === FAIL) continue;
      const start = call[operation]!;
      const slot = 2 * ((f[start]! >> 2) & (ROLE_SLOTS - 1));
      if (roles[slot] !== f[start] || f[start] === ABSENT) {
        roles[slot] = f[start]!;
        roles[slot + 1] = ROLES.get(operationName(input, operation)) ?? 0;
      }
      const role = roles[slot + 1]!;
      const key = independent ? eventKeyAt(history, start, true) : keyAt[start]!;
      const event = role === READS && outcome[operation] === OK ? completion[operation]! : start;
      let at = independent ? unpairedAt(history, event, true) : valueAt[event]!;
      // The search refuses such a cas, but may not have come to it yet.
      if (role === (READS | WRITES) && !isPair(tape, at++)) continue;
      if (role & READS && outcome[operation] === OK)
        this.see(this.cellAt(values, key, at), positions[completion[operation]!]!);
      if (!(role & WRITES)) continue;
      const cell = this.cellAt(values, key, role === WRITES ? at : after(tape, at));
      this.writes++;
      if (this.seenBefore.items[cell]! > (hasRealTime ? positions[start]! + 1 : 0)) this.writesRead++;
      else this.unread.items[cell]!++;
    }
  }

  private cellAt(values: Values, keyAt: number, valueAt: number): number {
    const { recent } = this;
    const key = values.history.tape[keyAt]!;
    const value = values.history.tape[valueAt]!;
    const slot = 3 * (Math.imul(Math.imul(key, 0x85ebca6b) + value, 0x9e3779b1) >>> (32 - RECENT_BITS));
    if (recent[slot] === key && recent[slot + 1] === value) return recent[slot + 2]!;
    const cell = this.cellOf(chained(fingerprintAt(values, keyAt), fingerprintAt(values, valueAt)));
    recent[slot] = isScalar(key) && isScalar(value) ? key : ABSENT;
    recent[slot + 1] = value;
    recent[slot + 2] = cell;
    return cell;
  }

  private cellOf(print: number): number {
    const cell = this.cells.add(print);
    if (cell === this.unread.length) {
      this.seenBefore.push(0);
      this.unread.push(0);
    }
    return cell;
  }

  /** The writes that are waiting had begun before this read ended. */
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
