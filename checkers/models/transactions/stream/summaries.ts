/** What the retired transactions have left in each key: about 40 bytes for each, however much it holds. */

import { copyInto, withRoom } from "../../../../histories/columns.ts";
import { chained, fingerprintAt } from "../../../../histories/fingerprints.ts";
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
  /** By key: how many writes it has had, and the fingerprint of its list or of its last value. */
  length = new Int32Array(0);
  private content = new Float64Array(0);
  /** By key, how many writes the next read would be the first to show. */
  private unread = new Int32Array(0);
  private tape = new Int32Array(0);

  /** By key of the window, its number here. */
  numbersOf(txns: Transactions): Int32Array {
    const used = this.keys.size;
    const numbers = keyNumbers(txns, this.keys);
    this.length = withRoom(this.length, used, this.keys.size);
    this.content = withRoom(this.content, used, this.keys.size);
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
      const [length, content] = [this.length[numbers[key]!]!, this.content[numbers[key]!]!];
      if (length === 0) continue;
      for (let at = starts[key]!; at < starts[key + 1]!; at++) {
        const step = members[at]!;
        const rest =
          given.dataType === "list"
            ? withoutPrefix(values, valueAt[step]!, length, content)
            : withoutValue(values, valueAt[step]!, content);
        if (rest < 0) misfits.push(step);
        else [valueAt[step], token[step]] = [rest, values.history.tape[rest]!];
      }
    }
    return { txns: transactionsWith(given, { history: values.history, values, valueAt, token }), misfits };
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
      const content = this.content[number]!;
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
    const { dataType, firstStep, key, role } = txns;
    const { length, content, unread } = this;
    const txn = move < 0 ? ~move : move;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (snapshots && finalWriteOf(txns, txn, key[step]!) < 0 !== move < 0) continue;
      const number = numbers[key[step]!]!;
      if (role[step] === READ) {
        this.writesRead += unread[number]!;
        unread[number] = 0;
        continue;
      }
      const value = fingerprintOf(txns, step);
      content[number] = dataType === "list" ? chained(content[number]!, value) : value;
      unread[number] = dataType === "list" ? unread[number]! + 1 : 1;
      length[number]!++;
      this.rows?.write(number, txns, step);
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

/** Where the rest of the list is, or -1 if it has not that prefix. The prefix is written over. */
function withoutPrefix(values: Values, at: number, length: number, content: number): number {
  const { tape } = values.history;
  if (!isList(tape[at]!)) return -1;
  const end = after(tape, at);
  let item = at + 1;
  let seen = 0;
  for (let left = length; left > 0; left--, item = after(tape, item)) {
    if (item === end) return -1;
    seen = chained(seen, fingerprintAt(values, item));
  }
  if (seen !== content) return -1;
  tape[item - 1] = listToken(end - item);
  return item - 1;
}

/** Position 0 holds null. */
function withoutValue(values: Values, at: number, content: number): number {
  return values.history.tape[at] === NULL ? -1 : fingerprintAt(values, at) === content ? 0 : at;
}
