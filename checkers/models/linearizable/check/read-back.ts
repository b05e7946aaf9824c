/** How many writes a read bore out. A write that nobody read could have been lost unseen. */

import { FAIL, OK } from "../../../../histories/history.ts";
import { ABSENT, after } from "../../../../histories/tokens.ts";
import { type CheckInput, operationName } from "../../../engine/input.ts";
import { eventKeyAt, unpairedAt } from "../../../engine/pairs.ts";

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

/** A write counts as read if its value was returned on its key after it began. Where values repeat, that flatters. */
export function readBackByValue(input: CheckInput): { writes: number; writesRead: number } {
  const { history, values, operations, options } = input;
  const { count, call, completion, outcome, hasRealTime } = operations;
  const { tape, f, keyAt, valueAt } = history;
  const { independent } = options;
  /** Direct-mapped by the token of `f`: that token, and its role. The loop runs cold, so it avoids calls. */
  const roles = new Int32Array(2 * ROLE_SLOTS).fill(ABSENT);
  const lastSeen = new LastSeen();
  /** For each write that did not fail: its key, its value and its invocation. */
  const writes = new Int32Array(3 * count);
  let length = 0;
  for (let operation = 0; operation < count; operation++) {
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
    const key = values.identity(independent ? eventKeyAt(history, start, true) : keyAt[start]!);
    let at = independent ? unpairedAt(history, event, true) : valueAt[event]!;
    if (role === (READS | WRITES)) at++;
    const value = tape[at]! >= 0 ? tape[at]! : values.identity(at);
    if (hasRead) lastSeen.note(key, value, completion[operation]!);
    if (!(role & WRITES)) continue;
    writes[length++] = key;
    writes[length++] = role === WRITES ? value : values.identity(after(tape, at));
    writes[length++] = hasRealTime ? start : -1;
  }
  let writesRead = 0;
  for (let at = 0; at < length; at += 3) if (lastSeen.get(writes[at]!, writes[at + 1]!) > writes[at + 2]!) writesRead++;
  return { writes: length / 3, writesRead };
}

/** The last event that returned each value on each key. `IntMap` cannot serve, as its keys are single numbers. */
class LastSeen {
  private size = 0;
  /** Open addressing. Each slot is a key, a value, and the event plus one, so that zeros are free slots. */
  private slots = new Int32Array(3 << 6);
  private bits = 6;

  /** -1 if it was never returned. */
  get(key: number, value: number): number {
    return this.slots[this.slotOf(key, value) + 2]! - 1;
  }

  note(key: number, value: number, event: number): void {
    const { slots } = this;
    const slot = this.slotOf(key, value);
    if (slots[slot + 2] === 0) this.size++;
    slots[slot] = key;
    slots[slot + 1] = value;
    slots[slot + 2] = Math.max(slots[slot + 2]!, event + 1);
    if (2 * this.size > 1 << this.bits) this.grow();
  }

  private slotOf(key: number, value: number): number {
    const { slots, bits } = this;
    let slot = 3 * (Math.imul(Math.imul(key, 0x85ebca6b) + value, 0x9e3779b1) >>> (32 - bits));
    while (slots[slot + 2] !== 0 && (slots[slot] !== key || slots[slot + 1] !== value)) {
      slot = slot + 3 === slots.length ? 0 : slot + 3;
    }
    return slot;
  }

  private grow(): void {
    const old = this.slots;
    this.size = 0;
    this.bits += 2;
    this.slots = new Int32Array(3 << this.bits);
    for (let slot = 0; slot < old.length; slot += 3) {
      if (old[slot + 2] !== 0) this.note(old[slot]!, old[slot + 1]!, old[slot + 2]! - 1);
    }
  }
}
