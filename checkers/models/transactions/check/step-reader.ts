/** Reads the steps of transactions into columns, and refuses those that are malformed. */

import type { AlibiError, ErrorCode } from "../../../../histories/errors.ts";
import { OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, mismatchedCompletion, type Operations, resultOf } from "../../../../histories/operations.ts";
import {
  ABSENT,
  after,
  FALSE,
  isList,
  isMap,
  isScalar,
  listToken,
  NULL,
  payloadOf,
  TRUE,
} from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import { grown, IntList } from "../../../graph/int-list.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { PREDICATE_SPELLINGS, type Predicate, predicateOf } from "../spec/predicates.ts";
import { isInit, rowsAt, spellsInteger } from "../spec/rows.ts";

export type DataType = "list" | "register";

export const READ = 0;
/** Its transaction writes the key again. */
export const EARLIER_WRITE = 1;
export const FINAL_WRITE = 2;
/** A final delete that was never answered. If it found no row, it wrote nothing and only read that. */
export const UNSURE_DELETE = 3;

/** A predicate read. Each row that it returned is a step that reads. */
export interface Scan {
  readonly txn: number;
  /** Its place in the event's value. */
  readonly place: number;
  readonly predicate: Predicate;
  readonly predicateAt: number;
  /** The identity of its event's `key` field. */
  readonly object: number;
  /** Its rows are the steps from `firstRow` up to `endRow`. */
  readonly firstRow: number;
  readonly endRow: number;
}

/** The columns start with room for this many steps for each transaction. */
const USUAL_STEPS = 3;
const THREE_TOKENS = listToken(3);
/** `isList`, with no branch: a token's sign and its tag. */
const KIND_BITS = (1 << 31) | 3;
const LIST_KIND = listToken(0) & KIND_BITS;

const RECENT_BITS = 9;

const WRITE_NAME: Record<DataType, string> = { list: "append", register: "w" };
const MODEL_NAME: Record<DataType, string> = { list: "list-append", register: "rw-register" };
const SHAPES: Record<DataType, string> = {
  list: '["r", key, value] and ["append", key, value]',
  register: '["r", key, value], ["w", key, value], ["insert", key, value], ["delete", key] and ["rp", predicate, rows]',
};

export class StepReader {
  length = 0;
  owner: Int32Array;
  key: Int32Array;
  valueAt: Int32Array;
  token: Int32Array;
  role: Uint8Array;
  readonly scans: Scan[] = [];
  /** It has met a scan, a delete, a write of null or an `init`. */
  hasRows = false;
  /** A map of rows has a key such as "5". */
  hasSpeltKeys = false;
  readonly keyAt = new IntList();
  readonly objectAt = new IntList();
  private readonly values: Values;
  private readonly operations: Operations;
  private readonly dataType: DataType;
  private readonly keys = new IntMap();
  /** Direct-mapped: the token of a scalar key, and its number. */
  private readonly recentKeys = new Int32Array(2 << RECENT_BITS).fill(ABSENT);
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
    const most = USUAL_STEPS * (operations.count + 1);
    this.owner = new Int32Array(most);
    this.key = new Int32Array(most);
    this.valueAt = new Int32Array(most);
    this.token = new Int32Array(most);
    this.role = new Uint8Array(most);
  }

  /** Reads the transactions from `first` up to `end`, and notes where the steps of each end. */
  read(first: number, end: number, firstStep: Int32Array): void {
    for (let txn = first; txn < end; txn++) {
      txn = this.readPlain(txn, end, firstStep);
      this.numberKeys(firstStep[txn]!);
      if (txn === end) return;
      this.readAny(txn);
      firstStep[txn + 1] = this.length;
    }
  }

  /**
   * Nearly every step is asked as three scalars, and answered alike but for what it read. This takes transactions of such
   * steps, and returns the first that is of any other kind or has a fault. It has no branch on whether a step reads, and no
   * call, after which V8 would check each array again. So it leaves in `key` where each key is on the tape.
   */
  private readPlain(first: number, end: number, firstStep: Int32Array): number {
    const { txnToken, readToken, writeToken, owner, key, valueAt, token, role } = this;
    const { call, completion, outcome } = this.operations;
    const { tape, f, valueAt: eventValueAt } = this.values.history;
    const readsAnything = Number(this.dataType === "register");
    let step = this.length;
    let txn = first;
    transactions: for (; txn < end; txn++) {
      const asking = call[txn]!;
      const isOk = outcome[txn] === OK;
      let asked = eventValueAt[asking]!;
      let answered = eventValueAt[isOk ? completion[txn]! : asking]!;
      if (f[asking] !== txnToken) break;
      if ((tape[asked]! & KIND_BITS) !== LIST_KIND || (tape[answered]! & KIND_BITS) !== LIST_KIND) break;
      const askedEnd = asked + 1 + payloadOf(tape[asked++]!);
      const answeredEnd = answered + 1 + payloadOf(tape[answered++]!);
      if (4 * (owner.length - step) < askedEnd - asked) break;
      for (; asked < askedEnd; asked += 4) {
        if (answered + 3 >= answeredEnd || tape[asked] !== THREE_TOKENS) break transactions;
        const name = tape[asked + 1]!;
        const keyToken = tape[asked + 2]!;
        const value = tape[answered + 3]!;
        const isListed = Number((value & KIND_BITS) === LIST_KIND);
        const isNull = Number(value === NULL);
        const writes = Number(name === writeToken) & Number(value === tape[asked + 3]) & (1 - isNull);
        const reads = Number(name === readToken) & (isListed | isNull | readsAnything);
        const span = 3 + isListed * payloadOf(value);
        if ((reads | writes) === 0 || tape[answered] !== listToken(span) || tape[answered + 1] !== name)
          break transactions;
        if (tape[answered + 2] !== keyToken || !isScalar(keyToken)) break transactions;
        owner[step] = txn;
        key[step] = asked + 2;
        valueAt[step] = answered + 3;
        token[step] = value;
        role[step] = writes * FINAL_WRITE;
        step += Number(isOk) | writes;
        answered += 1 + span;
      }
      if (answered < answeredEnd) break;
      firstStep[txn + 1] = step;
    }
    return txn;
  }

  /** Takes in the steps that `readPlain` has left, up to `end`. */
  private numberKeys(end: number): void {
    const { key, owner, recentKeys } = this;
    const { call } = this.operations;
    const { tape, keyAt } = this.values.history;
    for (let step = this.length; step < end; step++) {
      const token = tape[key[step]!]!;
      const objectAt = keyAt[call[owner[step]!]!]!;
      const slot = (Math.imul(token, 0x9e3779b1) >>> (32 - RECENT_BITS)) << 1;
      if (objectAt !== 0 || recentKeys[slot] !== token) {
        recentKeys[slot] = objectAt === 0 ? token : ABSENT;
        recentKeys[slot + 1] = this.keyNumber(key[step]!, objectAt);
      }
      key[step] = recentKeys[slot + 1]!;
    }
    this.length = end;
  }

  private readAny(txn: number): void {
    const { values, operations } = this;
    const { tape, valueAt, keyAt, f } = values.history;
    const call = operations.call[txn]!;
    const result = resultOf(operations, txn);
    const isOk = operations.outcome[txn] === OK;
    if (f[call] !== this.txnToken) {
      if (this.dataType === "register" && isInit(values, operations, txn)) {
        this.addRows(txn, FINAL_WRITE, valueAt[call]!, call);
        return;
      }
      this.requireTxn(call);
    }
    if (!isList(tape[valueAt[call]!]!)) throw this.notSteps(call);
    if (!isList(tape[valueAt[result]!]!)) throw this.mismatch(call, result, "its value is not a list of steps");

    const askedEnd = after(tape, valueAt[call]!);
    const answeredEnd = after(tape, valueAt[result]!);
    let answered = valueAt[result]! + 1;
    for (let asked = valueAt[call]! + 1, place = 0; asked < askedEnd; place++) {
      if (this.isRowStep(asked)) {
        if (answered >= answeredEnd) throw this.differentLengths(call, result);
        this.readRowStep(txn, place, asked, answered);
        asked = after(tape, asked);
        answered = after(tape, answered);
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
        const sameKey =
          !this.isRowStep(answered) && this.roleOf(answered, result) === role && this.same(asked + 2, answered + 2);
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

  private isRowStep(step: number): boolean {
    const { tape } = this.values.history;
    if (this.dataType === "list" || !isList(tape[step]!) || payloadOf(tape[step]!) < 2) return false;
    const name = this.values.name(tape[step + 1]!);
    return name === "rp" || name === "delete";
  }

  /** A scan or a delete. */
  private readRowStep(txn: number, place: number, asked: number, answered: number): void {
    const { values, operations } = this;
    const { tape, keyAt } = values.history;
    const [call, result] = [operations.call[txn]!, resultOf(operations, txn)];
    const name = values.name(tape[asked + 1]!);
    const isOk = operations.outcome[txn] === OK;
    if (itemsAt(tape, asked).length > 3) throw this.notSteps(call);
    if (!this.isRowStep(answered) || values.name(tape[answered + 1]!) !== name || !this.same(asked + 2, answered + 2))
      throw this.mismatch(call, result, `${this.quote(asked)} has become ${this.quote(answered)}`);
    const [, , answer = 0, extra] = itemsAt(tape, answered);
    if (extra !== undefined) throw this.notSteps(result);
    this.hasRows = true;
    if (name === "delete") {
      if (isOk && ![NULL, TRUE, FALSE].includes(tape[answer]!)) {
        throw this.error(
          result,
          "bad-operation",
          `${this.quote(answered)} may end only in whether it found a row: true or false`,
        );
      }
      this.add(txn, isOk && tape[answer] === FALSE ? READ : FINAL_WRITE, this.keyNumber(asked + 2, keyAt[call]!), 0);
      return;
    }
    const predicate = predicateOf(values.decode(asked + 2));
    if (!predicate)
      throw this.error(call, "bad-operation", `the predicate ${this.quote(asked + 2)} is not ${PREDICATE_SPELLINGS}`);
    if (!isOk) return;
    const firstRow = this.length;
    this.addRows(txn, READ, answer, result);
    const object = values.identity(keyAt[call]!);
    this.scans.push({ txn, place, predicate, predicateAt: asked + 2, object, firstRow, endRow: this.length });
  }

  private addRows(txn: number, role: number, at: number, event: number): void {
    const { values } = this;
    const { tape, keyAt } = values.history;
    const cells = rowsAt(tape, at);
    if (!cells)
      throw this.error(
        event,
        "bad-operation",
        `the rows ${this.quote(at)} are not a map or a list of [key, value] pairs`,
      );
    this.hasRows = true;
    for (let i = 0; i < cells.length; i += 2) {
      this.hasSpeltKeys ||= isMap(tape[at]!) && spellsInteger(values, tape[cells[i]!]!);
      this.add(txn, role, this.keyNumber(cells[i]!, keyAt[this.operations.call[txn]!]!), cells[i + 1]!);
    }
  }

  private widen(): void {
    const role = new Uint8Array(2 * this.role.length);
    role.set(this.role);
    [this.owner, this.key, this.role] = [grown(this.owner), grown(this.key), role];
    [this.valueAt, this.token] = [grown(this.valueAt), grown(this.token)];
  }

  private add(txn: number, role: number, key: number, valueAt: number): void {
    if (this.length === this.owner.length) this.widen();
    const step = this.length++;
    this.owner[step] = txn;
    this.key[step] = key;
    this.valueAt[step] = valueAt;
    this.token[step] = this.values.history.tape[valueAt]!;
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
    else if (name === WRITE_NAME[this.dataType] || (name === "insert" && this.dataType === "register"))
      this.writeToken = token;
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
    } else if (role !== READ && token === NULL) this.hasRows = true;
  }

  private keyNumber(at: number, fieldAt: number): number {
    const objectAt = fieldAt === 0 || this.values.history.tape[fieldAt] === NULL ? 0 : fieldAt;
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
    const shape = `a list of ${SHAPES[this.dataType]} steps`;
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
