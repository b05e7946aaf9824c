/** A history's transactions, as columns. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { fingerprintAt } from "../../../../histories/fingerprints.ts";
import { eventName, FAIL, type History, OK, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, lastEventOf, type Operations, operationsWith } from "../../../../histories/operations.ts";
import { isScalar } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import type { IntMap } from "../../../graph/int-map.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { hasOpening, withIntegerKeys } from "../spec/rows.ts";
import { ReadAhead } from "./read-ahead.ts";
import { indexSteps, type StepIndex } from "./step-index.ts";
import {
  type DataType,
  EARLIER_WRITE,
  FINAL_WRITE,
  READ,
  type Scan,
  StepReader,
  UNSURE_DELETE,
} from "./step-reader.ts";

export { type DataType, EARLIER_WRITE, FINAL_WRITE, READ, type Scan, UNSURE_DELETE };

export interface Row {
  /** It is equal to that of a step exactly if their values are. */
  readonly identity: number;
  readonly value: Value;
}

/**
 * Transaction `t` is operation `t` of the history. A step is a read or a write, and steps are numbered through all
 * transactions in order. One that is not `ok` has only its writes, since nobody knows what it read.
 */
export interface Transactions extends StepIndex {
  readonly dataType: DataType;
  readonly history: History;
  readonly values: Values;
  readonly operations: Operations;
  readonly count: number;
  /** The steps of `t` run from `firstStep[t]` up to `firstStep[t + 1]`. */
  readonly firstStep: Int32Array;
  /** By step, its transaction. */
  readonly owner: Int32Array;
  /** By step, its key. Keys count from 0. */
  readonly key: Int32Array;
  /** By step, where on the tape the value read or written is. */
  readonly valueAt: Int32Array;
  /** By step, the token there, which spares most passes a jump to the tape. */
  readonly token: Int32Array;
  /** By step: `READ`, `EARLIER_WRITE`, `FINAL_WRITE` or `UNSURE_DELETE`. */
  readonly role: Uint8Array;
  /** By key, where on the tape it is spelt. */
  readonly keyAt: Int32Array;
  /** By key, where on the tape the `key` field of its events is, which names an independent object. */
  readonly objectAt: Int32Array;
  /** Those of the `ok` transactions, in order. */
  readonly scans: readonly Scan[];
  /** Whether there is a scan, a delete, a write of null or an `init`. A delete is a write whose `valueAt` is 0. */
  readonly hasRows: boolean;
  /** By key, what it starts with, if not null. */
  readonly initial: ReadonlyMap<number, Row>;
  /** The `init` that `initial` was taken from, or -1. It is set aside as if it had failed. */
  readonly opening: number;
  /** It is a window of a run that is not plain, whatever it looks like itself. */
  readonly isPart?: boolean;
  /** In a window: those whose reads were judged in an earlier one. */
  readonly settled?: ReadonlySet<number>;
}

/** A copy with some parts replaced, which keeps the hidden class as `historyWith` does. */
export function transactionsWith(txns: Transactions, changes: Partial<Transactions> = {}): Transactions {
  const all = { ...txns, ...changes };
  const { dataType, history, values, operations, count, firstStep, owner, key, valueAt, token, role, keyAt } = all;
  const { objectAt, reads, writes, stepsOfKey, readsOfKey, writesOfKey, revisits } = all;
  const { scans, hasRows, initial, opening, isPart, settled } = all;
  // biome-ignore format: the names are those above
  return {
    dataType, history, values, operations, count, firstStep, owner, key, valueAt, token, role, keyAt,
    objectAt, reads, writes, stepsOfKey, readsOfKey, writesOfKey, revisits,
    scans, hasRows, initial, opening, isPart, settled,
  };
}

/** So many transactions stay within what has been read ahead. */
const READ_AT_ONCE = 128;

export function readTransactions(values: Values, operations: Operations, dataType: DataType): Transactions {
  const { history } = values;
  const { count } = operations;
  const reader = new StepReader(values, operations, dataType);
  const firstStep = new Int32Array(count + 1);
  const ahead = new ReadAhead(history);
  for (let txn = 0; txn < count; txn += READ_AT_ONCE) {
    ahead.from(history.valueAt[operations.call[txn]!]!);
    reader.read(txn, Math.min(count, txn + READ_AT_ONCE), firstStep);
  }
  const respelt = reader.hasSpeltKeys ? withIntegerKeys(values, operations) : values;
  if (respelt !== values) return readTransactions(respelt, operations, dataType);
  const { length, valueAt, token, role, scans, hasRows } = reader;
  const key = reader.key.subarray(0, length);
  const owner = reader.owner.subarray(0, length);
  const columns = { firstStep, owner, key, valueAt, token, role, ...indexSteps(key, owner, role, reader.keyAt.length) };
  const keys = { keyAt: reader.keyAt.view(), objectAt: reader.objectAt.view() };
  const rows = { scans, hasRows, initial: new Map(), opening: -1 };
  const txns = transactionsWith({ dataType, history, values, operations, count, ...columns, ...keys, ...rows });
  markEarlierWrites(txns);
  if (hasRows) markUnsureDeletes(txns);
  return txns;
}

/** A whole history, which an `init` may open. */
export function readHistory(values: Values, operations: Operations, dataType: DataType): Transactions {
  const txns = readTransactions(values, operations, dataType);
  if (!txns.hasRows || !hasOpening(values, operations)) return txns;
  const initial = new Map<number, Row>();
  for (let step = 0; step < txns.firstStep[1]!; step++) {
    const at = txns.valueAt[step]!;
    initial.set(txns.key[step]!, { identity: txns.values.identity(at), value: txns.values.decode(at) });
  }
  const outcome = operations.outcome.slice(0, operations.count).fill(FAIL, 0, 1);
  return transactionsWith(txns, { initial, opening: 0, operations: operationsWith(operations, { outcome }) });
}

/** The number by which reports name a transaction: that of its completion, as in Elle. */
export function transactionName({ history, operations }: Transactions, txn: number): number {
  return eventName(history, lastEventOf(operations, txn));
}

/** As `Values.identity` gives it for the step's value. */
export function identityOf({ token, values, valueAt }: Transactions, step: number): number {
  return isScalar(token[step]!) ? token[step]! : values.identity(valueAt[step]!);
}

/** As `fingerprintAt` gives it for the step's value. */
export function fingerprintOf({ token, values, valueAt }: Transactions, step: number): number {
  return token[step]! >= 0 ? token[step]! : fingerprintAt(values, valueAt[step]!);
}

/** How many writes the earlier transactions have. */
export function writesBefore({ writes, firstStep }: Transactions, txn: number): number {
  return countWhile(writes, (write) => write < firstStep[txn]!);
}

/** The transaction's final write of the key, or -1. */
export function finalWriteOf({ stepsOfKey, firstStep, role }: Transactions, txn: number, key: number): number {
  const { starts, members } = stepsOfKey;
  let low = starts[key]!;
  let high = starts[key + 1]!;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (members[middle]! < firstStep[txn + 1]!) low = middle + 1;
    else high = middle;
  }
  for (let at = low - 1; at >= starts[key]! && members[at]! >= firstStep[txn]!; at--) {
    if (role[members[at]!]! >= FINAL_WRITE) return members[at]!;
  }
  return -1;
}

/**
 * Fills `writers` with the key's writes, by the identity of their values, and returns whether those are unique. A list
 * can be traced in no other way, so there a repeat is refused.
 */
export function indexWrites(txns: Transactions, key: number, writers: IntMap): boolean {
  const { starts, members } = txns.writesOfKey;
  writers.clear(2 * (starts[key + 1]! - starts[key]!));
  for (let at = starts[key]!; at < starts[key + 1]!; at++) {
    const step = members[at]!;
    const first = writers.claim(identityOf(txns, step), step);
    if (first === step) continue;
    if (txns.dataType === "list") throw duplicateWrite(txns, first, step);
    return false;
  }
  return true;
}

function duplicateWrite(txns: Transactions, first: number, write: number): AlibiError {
  const { history, values, operations, owner } = txns;
  const events = [first, write].map((step) => operations.call[owner[step]!]!);
  const where = events.map((event) => `line ${history.line[event]} (event ${eventName(history, event)})`);
  const what = `${brief(values.decode(txns.valueAt[write]!))} is appended`;
  const key = brief(values.decode(txns.keyAt[txns.key[write]!]!));
  const cure = "a read cannot be traced to one of them, so give every write its own value, retries too";
  const message = `${what} to key ${key} twice, on ${where[0]} and on ${where[1]}; ${cure}`;
  return errorAt(history, events[1]!, "duplicate-write", message);
}

/** A delete is sure to write if its transaction has already written the key otherwise. */
function markUnsureDeletes({ stepsOfKey, key, owner, role, valueAt, operations }: Transactions): void {
  let written = -1;
  for (const step of stepsOfKey.members) {
    if (operations.outcome[owner[step]!] === OK) continue;
    if (valueAt[step] !== 0) written = step;
    else if (role[step] === FINAL_WRITE && (owner[written] !== owner[step] || key[written] !== key[step]))
      role[step] = UNSURE_DELETE;
  }
}

function markEarlierWrites({ revisits, stepsOfKey: { members }, role }: Transactions): void {
  for (let i = 0; i < revisits.length; i += 2) {
    for (let at = revisits[i]!, last = -1; at < revisits[i + 1]!; at++) {
      if (role[members[at]!] === READ) continue;
      if (last >= 0) role[last] = EARLIER_WRITE;
      last = members[at]!;
    }
  }
}
