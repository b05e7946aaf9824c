/** Reads a history's transactions into columns, and refuses those that are malformed. */

import type { AlibiError, ErrorCode } from "../../../../histories/errors.ts";
import { eventName, type History, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import {
  errorAt,
  lastEventOf,
  mismatchedCompletion,
  type Operations,
  resultOf,
} from "../../../../histories/operations.ts";
import { prefetchTokens } from "../../../../histories/prefetch.ts";
import { ABSENT, after, isList, isScalar, listToken, NULL, payloadOf } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import { type Groups, groupBy } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { ReadAhead } from "./read-ahead.ts";

export type DataType = "list" | "register";

/**
 * Transaction `t` is operation `t` of the history. A step is a read or a write, and steps are numbered through all
 * transactions in order. One that is not `ok` has only its writes, since nobody knows what it read.
 */
export interface Transactions {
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
  /** By step: `READ`, `EARLIER_WRITE` or `FINAL_WRITE`. */
  readonly role: Uint8Array;
  /** By key, where on the tape it is spelt. */
  readonly keyAt: Int32Array;
  /** By key, where on the tape the `key` field of its events is, which names an independent object. */
  readonly objectAt: Int32Array;
  readonly stepsOfKey: Groups;
}

export const READ = 0;
/** Its transaction writes the key again. */
const EARLIER_WRITE = 1;
export const FINAL_WRITE = 2;

const THREE_TOKENS = listToken(3);

const WRITE_NAME: Record<DataType, string> = { list: "append", register: "w" };
const MODEL_NAME: Record<DataType, string> = { list: "list-append", register: "rw-register" };

export function readTransactions(values: Values, operations: Operations, dataType: DataType): Transactions {
  const { history } = values;
  const { count } = operations;
  const reader = new StepReader(values, operations, dataType);
  const firstStep = new Int32Array(count + 1);
  const ahead = new ReadAhead(history);
  for (let txn = 0; txn < count; txn++) {
    ahead.from(history.valueAt[operations.call[txn]!]!);
    reader.read(txn);
    firstStep[txn + 1] = reader.length;
  }
  const { length, role } = reader;
  const key = reader.key.subarray(0, length);
  const owner = reader.owner.subarray(0, length);
  const stepsOfKey = groupBy(key, reader.keyAt.length);
  markEarlierWrites(key, owner, role, reader.keyAt.length);
  const columns = { firstStep, owner, key, valueAt: reader.valueAt, role, stepsOfKey };
  const keys = { keyAt: reader.keyAt.view(), objectAt: reader.objectAt.view() };
  return { dataType, history, values, operations, count, ...columns, ...keys };
}

/** The number by which reports name a transaction: that of its completion, as in Elle. */
export function transactionName({ history, operations }: Transactions, txn: number): number {
  return eventName(history, lastEventOf(operations, txn));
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
    if (role[members[at]!] === FINAL_WRITE) return members[at]!;
  }
  return -1;
}

/** Fills `writers` with the key's writes, by the identity of their values. Reads are traced by these. */
export function indexWrites(txns: Transactions, key: number, writers: IntMap): void {
  const { role, valueAt, values, stepsOfKey } = txns;
  const { starts, members } = stepsOfKey;
  prefetchTokens(txns.history, valueAt, members, starts[key]!, starts[key + 1]!);
  writers.clear(starts[key + 1]! - starts[key]!);
  for (let at = starts[key]!; at < starts[key + 1]!; at++) {
    const step = members[at]!;
    if (role[step] === READ) continue;
    const first = writers.claim(values.identity(valueAt[step]!), step);
    if (first !== step) throw duplicateWrite(txns, first, step);
  }
}

function duplicateWrite(txns: Transactions, first: number, write: number): AlibiError {
  const { history, values, operations, owner } = txns;
  const events = [first, write].map((step) => operations.call[owner[step]!]!);
  const where = events.map((event) => `line ${history.line[event]} (event ${eventName(history, event)})`);
  const what = `${brief(values.decode(txns.valueAt[write]!))} is ${txns.dataType === "list" ? "appended" : "written"}`;
  const key = brief(values.decode(txns.keyAt[txns.key[write]!]!));
  const cure = "a read cannot be traced to one of them, so give every write its own value, retries too";
  const message = `${what} to key ${key} twice, on ${where[0]} and on ${where[1]}; ${cure}`;
  return errorAt(history, events[1]!, "duplicate-write", message);
}

function markEarlierWrites(key: Int32Array, owner: Int32Array, role: Uint8Array, keyCount: number): void {
  const lastWriter = new Int32Array(keyCount).fill(-1);
  for (let step = key.length - 1; step >= 0; step--) {
    if (role[step] === READ) continue;
    if (lastWriter[key[step]!] === owner[step]) role[step] = EARLIER_WRITE;
    lastWriter[key[step]!] = owner[step]!;
  }
}

class StepReader {
  length = 0;
  readonly owner: Int32Array;
  readonly key: Int32Array;
  readonly valueAt: Int32Array;
  readonly role: Uint8Array;
  readonly keyAt = new IntList();
  readonly objectAt = new IntList();
  private readonly values: Values;
  private readonly operations: Operations;
  private readonly dataType: DataType;
  private readonly keys = new IntMap();
  /** Numbers for the keys within independent objects. */
  private readonly scopedKeys = new Map<string, number>();
  /** The spellings last seen, which spare nearly every step a look at its name. */
  private txnToken = ABSENT;
  private readToken = ABSENT;
  private writeToken = ABSENT;

  constructor(values: Values, operations: Operations, dataType: DataType) {
    this.values = values;
    this.operations = operations;
    this.dataType = dataType;
    // A step takes at least three tokens.
    const most = Math.ceil(values.history.fieldsAt[values.history.length]! / 3);
    this.owner = new Int32Array(most);
    this.key = new Int32Array(most);
    this.valueAt = new Int32Array(most);
    this.role = new Uint8Array(most);
  }

  read(txn: number): void {
    const { values, operations } = this;
    const { tape, valueAt, keyAt, f } = values.history;
    const call = operations.call[txn]!;
    const result = resultOf(operations, txn);
    const isOk = operations.outcome[txn] === OK;
    if (f[call] !== this.txnToken) this.requireTxn(call);
    if (!isList(tape[valueAt[call]!]!)) throw this.notSteps(call);
    if (!isList(tape[valueAt[result]!]!)) throw this.mismatch(call, result, "its value is not a list of steps");

    const askedEnd = after(tape, valueAt[call]!);
    const answeredEnd = after(tape, valueAt[result]!);
    let answered = valueAt[result]! + 1;
    for (let asked = valueAt[call]! + 1; asked < askedEnd; ) {
      const plainEnd = answered < answeredEnd && isOk ? this.readPlainStep(txn, asked, answered, keyAt[call]!) : 0;
      if (plainEnd > 0) {
        asked += 4;
        answered = plainEnd;
        continue;
      }
      const role = this.roleOf(asked, call);
      const nextAsked = after(tape, asked);
      const askedValue = after(tape, asked + 2);
      if (answered >= answeredEnd) throw this.differentLengths(call, result);
      const nextAnswered = after(tape, answered);
      // A read with no third element is empty, as the null at position 0 is.
      let value = askedValue < nextAsked ? askedValue : 0;
      if (result !== call) {
        const sameKey = this.roleOf(answered, result) === role && this.same(asked + 2, answered + 2);
        value = after(tape, answered + 2);
        if (!sameKey || (role !== READ && !this.same(askedValue, value))) {
          throw this.mismatch(call, result, `${this.quote(asked)} has become ${this.quote(answered)}`);
        }
        if (value === nextAnswered) value = 0;
      }
      if (role !== READ || isOk) {
        this.requireValue(role, value, answered, result);
        this.add(txn, role, this.keyNumber(asked + 2, keyAt[call]!), value);
      }
      asked = nextAsked;
      answered = nextAnswered;
    }
    if (answered < answeredEnd) throw this.differentLengths(call, result);
  }

  /**
   * Nearly every step is asked as three scalars, and answered alike but for what it read. This takes such a step and
   * returns where its answer ends. It leaves any other, and every fault, to the general way by returning 0.
   */
  private readPlainStep(txn: number, asked: number, answered: number, objectAt: number): number {
    const { tape } = this.values.history;
    const name = tape[asked + 1]!;
    const key = tape[asked + 2]!;
    const value = tape[answered + 3]!;
    if (tape[asked] !== THREE_TOKENS || tape[answered + 1] !== name || tape[answered + 2] !== key || !isScalar(key))
      return 0;
    let span = 3;
    if (name === this.writeToken) {
      if (value !== tape[asked + 3] || value === NULL) return 0;
    } else if (name !== this.readToken) return 0;
    else if (isList(value)) span += payloadOf(value);
    else if (value !== NULL && this.dataType === "list") return 0;
    if (tape[answered] !== listToken(span)) return 0;
    this.add(txn, name === this.readToken ? READ : FINAL_WRITE, this.keyNumber(asked + 2, objectAt), answered + 3);
    return answered + 1 + span;
  }

  private add(txn: number, role: number, key: number, valueAt: number): void {
    const step = this.length++;
    this.owner[step] = txn;
    this.key[step] = key;
    this.valueAt[step] = valueAt;
    this.role[step] = role;
  }

  /** Requires `[name, key, value]`, where a read may lack the value. */
  private roleOf(step: number, event: number): number {
    const { tape } = this.values.history;
    const end = after(tape, step);
    if (!isList(tape[step]!) || end < step + 3) throw this.notSteps(event);
    const name = tape[step + 1]!;
    if (name !== this.readToken && name !== this.writeToken) this.learnName(step, event);
    const value = after(tape, step + 2);
    if (value === end ? name !== this.readToken : after(tape, value) !== end) throw this.notSteps(event);
    return name === this.readToken ? READ : FINAL_WRITE;
  }

  private learnName(step: number, event: number): void {
    const token = this.values.history.tape[step + 1]!;
    const name = this.values.name(token);
    if (name === "r") this.readToken = token;
    else if (name === WRITE_NAME[this.dataType]) this.writeToken = token;
    else if (name === WRITE_NAME[this.otherType]) throw this.otherModel(step, event);
    else throw this.notSteps(event);
  }

  private requireTxn(event: number): void {
    const token = this.values.history.f[event]!;
    if (token !== ABSENT && token !== NULL && this.values.name(token) !== "txn") {
      const f = brief(this.values.scalar(token));
      throw this.error(event, "bad-operation", `f is ${f}, but a ${MODEL_NAME[this.dataType]} operation has "txn"`);
    }
    this.txnToken = token;
  }

  private requireValue(role: number, value: number, step: number, event: number): void {
    const token = this.values.history.tape[value]!;
    if (this.dataType === "list") {
      if (role === READ && token !== NULL && !isList(token)) throw this.otherModel(step, event);
    } else if (role !== READ && token === NULL) {
      throw this.error(event, "duplicate-write", `${this.quote(step)} writes null, which every key holds at the start`);
    }
  }

  private keyNumber(at: number, objectAt: number): number {
    const next = this.keyAt.length;
    let key: number;
    if (objectAt === 0) key = this.keys.claim(this.values.identity(at), next);
    else {
      const scoped = `${this.values.identity(objectAt)} ${this.values.identity(at)}`;
      key = this.scopedKeys.get(scoped) ?? next;
      this.scopedKeys.set(scoped, key);
    }
    if (key === next) {
      this.keyAt.push(at);
      this.objectAt.push(objectAt);
    }
    return key;
  }

  private same(a: number, b: number): boolean {
    const { tape } = this.values.history;
    return (tape[a]! >= 0 && tape[a] === tape[b]) || this.values.equal(a, b);
  }

  private get otherType(): DataType {
    return this.dataType === "list" ? "register" : "list";
  }

  private otherModel(step: number, event: number): AlibiError {
    const cure = `it belongs to --model ${MODEL_NAME[this.otherType]}`;
    return this.error(event, "wrong-model", `${this.quote(step)} is no ${MODEL_NAME[this.dataType]} step; ${cure}`);
  }

  private notSteps(event: number): AlibiError {
    const shape = `a list of ["r", key, value] and ["${WRITE_NAME[this.dataType]}", key, value] steps`;
    return this.error(
      event,
      "bad-operation",
      `the value ${this.quote(this.values.history.valueAt[event]!)} is not ${shape}`,
    );
  }

  private differentLengths(call: number, result: number): AlibiError {
    const { tape, valueAt } = this.values.history;
    const [asked, answered] = [call, result].map((event) => itemsAt(tape, valueAt[event]!).length);
    return this.mismatch(call, result, `the number of steps was ${asked} and is now ${answered}`);
  }

  private mismatch(call: number, result: number, how: string): AlibiError {
    return mismatchedCompletion(this.values.history, call, result, how);
  }

  private error(event: number, code: ErrorCode, message: string): AlibiError {
    return errorAt(this.values.history, event, code, message);
  }

  private quote(at: number): string {
    return brief(this.values.decode(at));
  }
}
