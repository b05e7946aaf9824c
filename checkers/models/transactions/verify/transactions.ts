/** Reads transactions as plain objects, and only those that a witness needs. Values are held as their identities. */

import { FAIL, OK } from "../../../../histories/history.ts";
import { brief, spell } from "../../../../histories/json.ts";
import { errorAt, resultOf, startOf } from "../../../../histories/operations.ts";
import { FALSE, isList, NULL } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import { type Activity, hasTested, noActivity, noteRead, noteWrite, SAW_WRITE } from "../../../engine/activity.ts";
import { demand, fieldsOf, type Source } from "../../../verify/claims.ts";
import { covers, type Predicate, predicateOf } from "../spec/predicates.ts";
import { hasOpening, isInit, rowsAt, withIntegerKeys } from "../spec/rows.ts";

export interface Txn {
  /** Its number in `Operations`. */
  readonly operation: number;
  readonly name: number;
  readonly outcome: number;
  /** Only an `ok` has reads. Each row that a scan returned is one. */
  readonly steps: readonly TxnStep[];
  /** The reads and scans of any other, which say only what it touched. */
  readonly unanswered: readonly TxnStep[];
  readonly scans: readonly TxnScan[];
}

export interface TxnScan {
  readonly index: number;
  readonly predicate: Predicate;
  readonly predicateAt: number;
}

export interface TxnStep {
  readonly txn: Txn;
  /** Its place in the event's value. */
  readonly index: number;
  readonly isRead: boolean;
  /** Equal for the steps on one key of one object. */
  readonly key: number | string;
  readonly keyAt: number;
  /** It is 0 for a delete. */
  readonly valueAt: number;
  /** Where the read is a scan that did not return the key. */
  readonly predicate?: Predicate;
}

interface KeyFacts {
  readonly reads: readonly TxnStep[];
  /** Those of every outcome, but for the row that an opening `init` gave it. */
  readonly writes: readonly TxnStep[];
  readonly opening: TxnStep | undefined;
  /** The values that any read shows. */
  readonly seen: ReadonlySet<number>;
}

export class Transactions {
  readonly source: Source;
  readonly areLists: boolean;
  readonly values: Values;
  /** The report is of a run in progress, at a level with real time. So what began after a read cannot explain it. */
  ignoresLater = false;
  private readonly absences = new Map<string, TxnStep>();
  /** By key, where it is spelt. */
  private readonly keys = new Map<TxnStep["key"], number>();
  private hasRows = false;
  private hasRepeats: boolean | undefined;
  private readonly txns = new Map<number, Txn>();
  private readonly facts = new Map<TxnStep["key"], KeyFacts>();
  private readonly operationsOfKey = new Map<TxnStep["key"], number[]>();

  constructor(source: Source, areLists: boolean) {
    this.source = source;
    this.areLists = areLists;
    this.values = areLists ? source.input.values : withIntegerKeys(source.input.values, source.input.operations);
  }

  /** Whether no value is written twice to a key, and there is no scan, delete or `init`. */
  get isPlain(): boolean {
    if (this.areLists) return true;
    if (this.operationsOfKey.size === 0) this.listKeys();
    if (this.hasRows) return false;
    this.hasRepeats ??= [...this.operationsOfKey].some(([key, operations]) => {
      const writes = operations.flatMap((operation) =>
        this.parse(operation).steps.filter((step) => step.key === key && !step.isRead),
      );
      return (
        new Set(writes.map((write) => this.valueOf(write))).size < writes.length ||
        writes.some(({ valueAt }) => this.isNull(valueAt))
      );
    });
    return !this.hasRepeats;
  }

  /** The `init` that gives the initial state, if there is one. */
  get opening(): Txn | undefined {
    return !this.areLists && hasOpening(this.values, this.source.input.operations) ? this.txn(0) : undefined;
  }

  /** For a history that has an order, in which any read that shows something shows a write. */
  activity(): Activity {
    const { operations, history } = this.source.input;
    const activity = noActivity();
    for (let operation = 0; operation < operations.count && !hasTested(activity); operation++) {
      const { steps, scans, outcome } = this.parse(operation);
      if (scans.length > 0 && outcome === OK) noteRead(activity, operations, operation);
      for (const step of steps) {
        const isEmpty = history.tape[step.valueAt] === NULL || (this.areLists && this.shownAt(step).length === 0);
        if (step.isRead && !isEmpty) return SAW_WRITE;
        (step.isRead ? noteRead : noteWrite)(activity, operations, operation);
      }
    }
    return activity;
  }

  /** Reads the transaction afresh, and keeps nothing. */
  parse(operation: number): Txn {
    const { values, areLists } = this;
    const { history } = values;
    const { operations } = this.source.input;
    const { tape } = history;
    const call = operations.call[operation]!;
    const event = resultOf(operations, operation);
    const [steps, unanswered, scans]: [TxnStep[], TxnStep[], TxnScan[]] = [[], [], []];
    const outcome = operations.outcome[operation]!;
    const txn = { operation, name: this.source.nameOf(operation), outcome, steps, unanswered, scans };
    const malformed = (): Error => {
      const message = `${brief(values.decode(history.valueAt[event]!))} is not a transaction of this model`;
      return errorAt(history, event, "bad-operation", message);
    };
    const add = (index: number, isRead: boolean, keyAt: number, valueAt: number): void => {
      const step = { txn, index, isRead, key: this.keyIn(txn, keyAt), keyAt, valueAt };
      (isRead && outcome !== OK ? unanswered : steps).push(step);
    };
    const addRows = (index: number, isRead: boolean, at: number): void => {
      const cells = rowsAt(tape, at);
      if (!cells) throw malformed();
      for (let i = 0; i < cells.length; i += 2) add(index, isRead, cells[i]!, cells[i + 1]!);
    };
    if (!areLists && isInit(values, operations, operation)) {
      this.hasRows = true;
      addRows(0, false, history.valueAt[call]!);
      return txn;
    }
    if (!isList(tape[history.valueAt[event]!]!)) throw malformed();
    const names = areLists ? ["r", "append"] : ["r", "w", "insert", "delete", "rp"];
    for (const [index, at] of itemsAt(tape, history.valueAt[event]!).entries()) {
      const [nameAt = 0, keyAt, valueAt = 0] = isList(tape[at]!) ? itemsAt(tape, at) : [];
      const name = values.name(tape[nameAt]!);
      if (keyAt === undefined || !names.includes(name)) throw malformed();
      if (name === "r" && areLists && outcome === OK && tape[valueAt] !== NULL && !isList(tape[valueAt]!))
        throw malformed();
      this.hasRows ||= name === "delete" || name === "rp";
      if (name === "delete") add(index, outcome === OK && tape[valueAt] === FALSE, keyAt, 0);
      else if (name !== "rp") add(index, name === "r", keyAt, valueAt);
      else {
        const predicate = predicateOf(values.decode(keyAt));
        if (!predicate) throw malformed();
        scans.push({ index, predicate, predicateAt: keyAt });
        if (outcome === OK) addRows(index, true, valueAt);
      }
    }
    return txn;
  }

  named(name: unknown): Txn {
    return this.txn(this.source.operationNamed(name));
  }

  /** The read that `{op, step}` points at, which must be of `key`. With `predicate`, it is a scan that did not return that. */
  readAt(claimed: unknown, key: unknown, predicate?: unknown): TxnStep {
    const { op, step } = fieldsOf(claimed, "a read");
    const txn = this.named(op);
    const rows = txn.steps.filter(({ index, isRead, keyAt }) => isRead && index === step && this.spells(keyAt, key));
    const read = predicate === undefined ? this.source.readings.oneOf(rows) : this.absence(txn, step, key, predicate);
    demand(read, `step ${brief(step)} of T${op} is no ok read of key ${brief(key)}`);
    return read;
  }

  /** The write that `{op, value}` points at, which must be of `key`. Of equal ones it is the last, or that before `read`. */
  writeAt(claimed: unknown, key: unknown, read?: TxnStep): TxnStep {
    const { op, value } = fieldsOf(claimed, "a write");
    const fits = ({ isRead, keyAt, valueAt, index }: TxnStep): boolean =>
      !isRead && this.spells(keyAt, key) && this.spells(valueAt, value) && (!read || index < read.index);
    const distinct = new Map(
      this.named(op)
        .steps.filter(fits)
        .map((step) => [`${step.key} ${this.valueOf(step)}`, step]),
    );
    const write = this.source.readings.oneOf([...distinct.values()]);
    demand(write, `T${op} does not write ${brief(value)} to key ${brief(key)}`);
    // A list can be traced to its appends only if they are unique, which gathering its facts tests.
    this.factsOf(write);
    return write;
  }

  /** The key of the transaction's object that a report means. It must be named somewhere in the history. */
  keyNamed(txn: Txn, claimed: unknown): Pick<TxnStep, "key" | "keyAt"> {
    if (this.operationsOfKey.size === 0) this.listKeys();
    const name = spell(claimed);
    const alike = [...this.keys].filter(
      ([key, at]) => key === this.keyIn(txn, at) && spell(this.values.decode(at)) === name,
    );
    const [key, keyAt] = this.source.readings.oneOf(alike) ?? [];
    demand(key !== undefined && keyAt !== undefined, `the history has no key ${brief(claimed)}`);
    return { key, keyAt };
  }

  /** Whether a step names the key, or a scan covers it and it may ever have a row. */
  touches(txn: Txn, { key, keyAt }: Pick<TxnStep, "key" | "keyAt">): boolean {
    if ([...txn.steps, ...txn.unanswered].some((step) => step.key === key)) return true;
    const { writes, opening } = this.factsOf({ key });
    const mayHaveRow = opening !== undefined || writes.some((write) => write.txn.outcome !== FAIL);
    const isCovered = txn.scans.some(({ predicate }) => covers(predicate, this.values.decode(keyAt)));
    return mayHaveRow && isCovered && key === this.keyIn(txn, keyAt);
  }

  valueOf(step: TxnStep): number {
    return this.values.identity(step.valueAt);
  }

  spells(at: number, claimed: unknown): boolean {
    return spell(this.values.decode(at)) === spell(claimed);
  }

  /** Whether all that a transaction with no answer does to the key is delete it. It may then have found no row. */
  isUnsureDelete({ txn, key }: TxnStep): boolean {
    return !this.areLists && txn.outcome !== OK && txn.steps.every((step) => step.key !== key || step.valueAt === 0);
  }

  /** Where the written values are that a read shows: a list's elements, or a register's value unless that is null. */
  shownAt({ valueAt }: TxnStep): number[] {
    return this.isNull(valueAt) ? [] : this.areLists ? itemsAt(this.values.history.tape, valueAt) : [valueAt];
  }

  shownBy(read: TxnStep): number[] {
    return this.shownAt(read).map((at) => this.values.identity(at));
  }

  /** Where the read first shows the write, or -1. */
  placeIn(read: TxnStep, write: TxnStep): number {
    return read.key === write.key ? this.shownBy(read).indexOf(this.valueOf(write)) : -1;
  }

  /** Whether one read's list starts with the other's. */
  agree(read: TxnStep, other: TxnStep): boolean {
    const theirs = this.shownBy(other);
    return this.shownBy(read).every((value, i) => i >= theirs.length || value === theirs[i]);
  }

  /** Whether its transaction leaves the key with this write. */
  isFinal(write: TxnStep): boolean {
    return write.txn.steps.findLast(({ isRead, key }) => !isRead && key === write.key) === write;
  }

  /**
   * In a plain history, a transaction that timed out is known to have committed only if one of its writes was read. In
   * any other, each is taken to have. That loses no execution, since it may have done so after all the rest.
   */
  isCommitted({ outcome, steps }: Txn): boolean {
    if (outcome === OK || outcome === FAIL) return outcome === OK;
    return steps.some((write) => this.factsOf(write).seen.has(this.valueOf(write))) || !this.isPlain;
  }

  precedesInSession(first: Txn, second: Txn): boolean {
    const { session } = this.source.input.operations;
    const isEarlier = first.operation < second.operation;
    return first.outcome === OK && isEarlier && session[first.operation] === session[second.operation];
  }

  precedesInTime(first: Txn, second: Txn): boolean {
    const { operations } = this.source.input;
    return (
      operations.hasRealTime && first.outcome === OK && operations.completion[first.operation]! < this.startOf(second)
    );
  }

  startOf({ operation }: Txn): number {
    return startOf(this.source.input.history, this.source.input.operations, operation);
  }

  /** What the whole history does with the step's key. */
  factsOf({ key }: Pick<TxnStep, "key">): KeyFacts {
    if (!this.facts.has(key)) this.facts.set(key, this.gather(key));
    return this.facts.get(key)!;
  }

  private gather(key: TxnStep["key"]): KeyFacts {
    if (this.operationsOfKey.size === 0) this.listKeys();
    const steps = this.operationsOfKey
      .get(key)!
      .flatMap((operation) => this.txn(operation).steps.filter((step) => step.key === key));
    const reads = steps.filter(({ isRead }) => isRead);
    const { opening } = this;
    const writes = steps.filter(({ isRead, txn }) => !isRead && txn !== opening);
    const writers = new Map<number, TxnStep>();
    for (const write of this.areLists ? writes : []) {
      const twin = writers.get(this.valueOf(write));
      demand(!twin, () => `T${twin?.txn.name} and T${write.txn.name} write one value to a key, so reads prove nothing`);
      writers.set(this.valueOf(write), write);
    }
    const seen = new Set<number>();
    for (const read of reads) for (const value of this.shownBy(read)) seen.add(value);
    return { reads, writes, seen, opening: steps.findLast(({ txn }) => txn === opening) };
  }

  private absence(txn: Txn, index: unknown, claimedKey: unknown, claimed: unknown): TxnStep | undefined {
    const scan = txn.scans.find((each) => each.index === index && this.spells(each.predicateAt, claimed));
    if (!scan || txn.outcome !== OK) return undefined;
    const { key, keyAt } = this.keyNamed(txn, claimedKey);
    const isReturned = txn.steps.some((step) => step.index === index && step.key === key);
    if (isReturned || !covers(scan.predicate, this.values.decode(keyAt))) return undefined;
    const name = `${txn.operation} ${index} ${key}`;
    const read = this.absences.get(name) ?? {
      txn,
      index: scan.index,
      isRead: true,
      key,
      keyAt,
      valueAt: 0,
      predicate: scan.predicate,
    };
    this.absences.set(name, read);
    return read;
  }

  keyIn({ operation }: Pick<Txn, "operation">, keyAt: number): TxnStep["key"] {
    const { values } = this;
    const objectAt = values.history.keyAt[this.source.input.operations.call[operation]!]!;
    return this.isNull(objectAt) ? values.identity(keyAt) : `${values.identity(objectAt)} ${values.identity(keyAt)}`;
  }

  private isNull(at: number): boolean {
    return this.values.history.tape[at] === NULL;
  }

  private listKeys(): void {
    for (let operation = 0; operation < this.source.input.operations.count; operation++) {
      for (const { key, keyAt } of this.parse(operation).steps) {
        if (!this.keys.has(key)) this.keys.set(key, keyAt);
        const known = this.operationsOfKey.get(key);
        if (!known) this.operationsOfKey.set(key, [operation]);
        else if (known.at(-1) !== operation) known.push(operation);
      }
    }
  }

  private txn(operation: number): Txn {
    if (!this.txns.has(operation)) this.txns.set(operation, this.parse(operation));
    return this.txns.get(operation)!;
  }
}
