/** What the retired transactions have left in each key: about 40 bytes for each, however much it holds. */

import { copyInto, withRoom } from "../../../../histories/columns.ts";
import { chained, extendList, fingerprintAt } from "../../../../histories/fingerprints.ts";
import { type History, historyWith } from "../../../../histories/history.ts";
import { ABSENT, after, isList, listToken, NULL } from "../../../../histories/tokens.ts";
import { Values } from "../../../../histories/values.ts";
import { membersOf } from "../../../graph/groups.ts";
import { Numbering } from "../../../graph/numbering.ts";
import {
  finalWriteOf,
  fingerprintOf,
  READ,
  type Row,
  type Transactions,
  transactionsWith,
} from "../check/transactions.ts";
import type { RetiredRows } from "./retired-rows.ts";

/** A window's transactions, as if the run began with it. */
export interface Rebased {
  readonly txns: Transactions;
  /** The reads that do not start from what their key was left with. They are as they were recorded. */
  readonly misfits: readonly number[];
}

export class Summaries {
  readonly keys = new Numbering();
  /** How many retired writes some read showed. */
  writesRead = 0;
  /** What scans need besides. It is kept only for a run that has them. */
  rows: RetiredRows | undefined;
  /** By key, how many writes it has had. */
  length = new Int32Array(0);
  /**
   * By key, from the second place on: the fingerprint of a register's last value, or the two words of a list's. A read
   * writes to the first place, which spares a branch that the processor cannot foresee.
   */
  private registers = new Float64Array(1);
  private lists = new Int32Array(2);
  /** By key, how many writes the next read would be the first to show. */
  private unread = new Int32Array(0);
  private tape = new Int32Array(0);

  /** By key of the window, its number here. */
  numbersOf(txns: Transactions): Int32Array {
    const used = this.keys.size;
    const numbers = keyNumbers(txns, this.keys);
    this.length = withRoom(this.length, used, this.keys.size);
    if (txns.dataType === "list") this.lists = withRoom(this.lists, 2 * (used + 1), 2 * (this.keys.size + 1));
    else this.registers = withRoom(this.registers, used + 1, this.keys.size + 1);
    this.unread = withRoom(this.unread, used, this.keys.size);
    return numbers;
  }

  /** Takes the retired prefix off each list read, and makes a read of a register's retired value one of null. */
  rebase(given: Transactions, numbers: Int32Array): Rebased {
    const { starts, members } = given.readsOfKey;
    const values = given.dataType === "list" ? this.withOwnTape(given.history) : given.values;
    const valueAt = given.valueAt.slice(0, given.key.length);
    const token = given.token.slice(0, given.key.length);
    const misfits: number[] = [];
    for (let key = 0; key < numbers.length; key++) {
      const number = numbers[key]!;
      if (this.length[number] === 0) continue;
      for (let at = starts[key]!; at < starts[key + 1]!; at++) {
        const step = members[at]!;
        const rest =
          given.dataType === "list"
            ? this.withoutPrefix(values, valueAt[step]!, number)
            : withoutValue(values, valueAt[step]!, this.registers[number + 1]!);
        if (rest < 0) misfits.push(step);
        else [valueAt[step], token[step]] = [rest, values.history.tape[rest]!];
      }
    }
    return { txns: transactionsWith(given, { history: values.history, values, valueAt, token }), misfits };
  }

  /** Where the rest of the list is, or -1 if it does not start as the key was left. That prefix is written over. */
  private withoutPrefix(values: Values, at: number, number: number): number {
    const { lists } = this;
    const { tape } = values.history;
    if (!isList(tape[at]!)) return -1;
    const end = after(tape, at);
    let item = at + 1;
    lists[0] = lists[1] = 0;
    for (let left = this.length[number]!; left > 0; left--, item = after(tape, item)) {
      if (item === end) return -1;
      extendList(lists, 0, fingerprintAt(values, item));
    }
    if (lists[0] !== lists[2 * number + 2] || lists[1] !== lists[2 * number + 3]) return -1;
    tape[item - 1] = listToken(end - item);
    return item - 1;
  }

  private withOwnTape(history: History): Values {
    const tokens = history.fieldsAt[history.length]!;
    this.tape = withRoom(this.tape, 0, tokens);
    copyInto(this.tape, 0, history.tape.subarray(0, tokens));
    return new Values(historyWith(history, { tape: this.tape }));
  }

  /** Where a value may be written again, no read is rewritten. The window is given what its keys start with. */
  withInitial(txns: Transactions, numbers: Int32Array): Transactions {
    const { values, valueAt, stepsOfKey } = txns;
    const initial = new Map<number, Row>();
    for (const [key, number] of numbers.entries()) {
      const content = this.registers[number + 1]!;
      if (this.length[number] === 0 || content === NULL) continue;
      const same = membersOf(stepsOfKey, key).find((step) => fingerprintAt(values, valueAt[step]!) === content);
      const identity = same === undefined ? ABSENT : values.identity(valueAt[same]!);
      initial.set(key, { identity, value: this.rows?.valueOf(number) ?? null });
    }
    return transactionsWith(txns, { initial, isPart: true });
  }

  /**
   * Applies a move of a window's order. Under snapshot isolation, a transaction reads as it begins, but for the keys
   * that it writes, which nobody else can change before its commit.
   */
  retire(txns: Transactions, numbers: Int32Array, move: number, snapshots: boolean): void {
    const { firstStep, key, role, token } = txns;
    const { length, registers, lists, unread, rows } = this;
    const appends = txns.dataType === "list";
    const txn = move < 0 ? ~move : move;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (snapshots && finalWriteOf(txns, txn, key[step]!) < 0 !== move < 0) continue;
      const number = numbers[key[step]!]!;
      const writes = Number(role[step] !== READ);
      const mask = 0 - writes;
      const value = (token[step]! & mask) >= 0 ? token[step]! & mask : fingerprintOf(txns, step);
      if (appends) extendList(lists, (2 * number + 2) & mask, value);
      else registers[(number + 1) & mask] = value;
      this.writesRead += unread[number]! & ~mask;
      unread[number] = appends ? (unread[number]! + 1) & mask : writes;
      length[number]! += writes;
      if (rows && writes) rows.write(number, txns, step);
    }
  }
}

/** By key of the window, its number in `keys`, which gains the new ones. */
export function keyNumbers({ values, keyAt, objectAt }: Transactions, keys: Numbering): Int32Array {
  return keyAt.map((at, key) => {
    const name = fingerprintAt(values, at);
    return keys.add(objectAt[key] === 0 ? name : chained(fingerprintAt(values, objectAt[key]!), name));
  });
}

/** Position 0 holds null. */
function withoutValue(values: Values, at: number, content: number): number {
  return values.history.tape[at] === NULL ? -1 : fingerprintAt(values, at) === content ? 0 : at;
}
