/** Reads transactions as plain objects, and only those that a witness needs. Values are held as their identities. */

import { FAIL, OK } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { errorAt, resultOf, startOf } from "../../histories/operations.ts";
import { isList, NULL } from "../../histories/tokens.ts";
import { itemsAt } from "../../histories/values.ts";
import { type Activity, hasTested, noActivity, noteRead, noteWrite, SAW_WRITE } from "../activity.ts";
import { demand, fieldsOf, type Source } from "./claims.ts";

export interface Txn {
  /** Its number in `Operations`. */
  readonly operation: number;
  readonly name: number;
  readonly outcome: number;
  /** Only an `ok` has reads. */
  readonly steps: readonly Step[];
}

export interface Step {
  readonly txn: Txn;
  /** Its place in the event's value. */
  readonly index: number;
  readonly isRead: boolean;
  /** Equal for the steps on one key of one object. */
  readonly key: number | string;
  readonly keyAt: number;
  readonly valueAt: number;
}

interface KeyFacts {
  readonly reads: readonly Step[];
  /** By value. */
  readonly writes: ReadonlyMap<number, Step>;
  /** The values that any read shows. */
  readonly seen: ReadonlySet<number>;
}

export class Transactions {
  readonly source: Source;
  readonly areLists: boolean;
  private readonly txns = new Map<number, Txn>();
  private readonly facts = new Map<Step["key"], KeyFacts>();
  private readonly operationsOfKey = new Map<Step["key"], number[]>();

  constructor(source: Source, areLists: boolean) {
    this.source = source;
    this.areLists = areLists;
  }

  /** For a history that has an order, in which any read that shows something shows a write. */
  activity(): Activity {
    const { operations, history } = this.source.input;
    const activity = noActivity();
    for (let operation = 0; operation < operations.count && !hasTested(activity); operation++) {
      for (const step of this.parse(operation).steps) {
        const isEmpty = history.tape[step.valueAt] === NULL || (this.areLists && this.shownAt(step).length === 0);
        if (step.isRead && !isEmpty) return SAW_WRITE;
        (step.isRead ? noteRead : noteWrite)(activity, operations, operation);
      }
    }
    return activity;
  }

  /** Reads the transaction afresh, and keeps nothing. */
  parse(operation: number): Txn {
    const { history, values, operations } = this.source.input;
    const { tape } = history;
    const event = resultOf(operations, operation);
    const objectAt = history.keyAt[operations.call[operation]!]!;
    const steps: Step[] = [];
    const txn = { operation, name: this.source.nameOf(operation), outcome: operations.outcome[operation]!, steps };
    const malformed = (): Error => {
      const message = `${brief(values.decode(history.valueAt[event]!))} is not a transaction of this model`;
      return errorAt(history, event, "bad-operation", message);
    };
    if (!isList(tape[history.valueAt[event]!]!)) throw malformed();
    for (const [index, at] of itemsAt(tape, history.valueAt[event]!).entries()) {
      const [nameAt = 0, keyAt, valueAt = 0] = isList(tape[at]!) ? itemsAt(tape, at) : [];
      const name = values.name(tape[nameAt]!);
      const isRead = name === "r";
      if (keyAt === undefined || (!isRead && name !== (this.areLists ? "append" : "w"))) throw malformed();
      if (isRead && txn.outcome !== OK) continue;
      if (isRead && this.areLists && tape[valueAt] !== NULL && !isList(tape[valueAt]!)) throw malformed();
      const key = objectAt === 0 ? values.identity(keyAt) : `${values.identity(objectAt)} ${values.identity(keyAt)}`;
      steps.push({ txn, index, isRead, key, keyAt, valueAt });
    }
    return txn;
  }

  named(name: unknown): Txn {
    return this.txn(this.source.operationNamed(name));
  }

  /** The read that `{op, step}` points at, which must be of `key`. */
  readAt(claimed: unknown, key: unknown): Step {
    const { op, step } = fieldsOf(claimed, "a read");
    const read = this.named(op).steps.find(({ index, isRead }) => isRead && index === step);
    demand(
      read && this.source.spells(read.keyAt, key),
      `step ${brief(step)} of T${op} is no ok read of key ${brief(key)}`,
    );
    return read;
  }

  /** The write that `{op, value}` points at, which must be of `key`. */
  writeAt(claimed: unknown, key: unknown): Step {
    const { op, value } = fieldsOf(claimed, "a write");
    const { source } = this;
    const fits = ({ isRead, keyAt, valueAt }: Step): boolean =>
      !isRead && source.spells(keyAt, key) && source.spells(valueAt, value);
    const write = source.readings.oneOf(this.named(op).steps.filter(fits));
    demand(write, `T${op} does not write ${brief(value)} to key ${brief(key)}`);
    // A read can be traced to a write only if the key's values are unique, which gathering its facts tests.
    this.factsOf(write);
    return write;
  }

  valueOf(step: Step): number {
    return this.source.input.values.identity(step.valueAt);
  }

  /** Where the written values are that a read shows: a list's elements, or a register's value unless that is null. */
  shownAt({ valueAt }: Step): number[] {
    const { tape } = this.source.input.history;
    return tape[valueAt] === NULL ? [] : this.areLists ? itemsAt(tape, valueAt) : [valueAt];
  }

  shownBy(read: Step): number[] {
    return this.shownAt(read).map((at) => this.source.input.values.identity(at));
  }

  /** Where the read first shows the write, or -1. */
  placeIn(read: Step, write: Step): number {
    return read.key === write.key ? this.shownBy(read).indexOf(this.valueOf(write)) : -1;
  }

  /** Whether one read's list starts with the other's. */
  agree(read: Step, other: Step): boolean {
    const theirs = this.shownBy(other);
    return this.shownBy(read).every((value, i) => i >= theirs.length || value === theirs[i]);
  }

  /** Whether its transaction leaves the key with this write. */
  isFinal(write: Step): boolean {
    return write.txn.steps.findLast(({ isRead, key }) => !isRead && key === write.key) === write;
  }

  /** A transaction that timed out is known to have committed only if one of its writes was read. */
  isCommitted({ outcome, steps }: Txn): boolean {
    if (outcome === OK || outcome === FAIL) return outcome === OK;
    return steps.some((write) => this.factsOf(write).seen.has(this.valueOf(write)));
  }

  precedesInSession(first: Txn, second: Txn): boolean {
    const { session } = this.source.input.operations;
    const isEarlier = first.operation < second.operation;
    return first.outcome === OK && isEarlier && session[first.operation] === session[second.operation];
  }

  precedesInTime(first: Txn, second: Txn): boolean {
    const { history, operations } = this.source.input;
    const end = operations.completion[first.operation]!;
    return operations.hasRealTime && first.outcome === OK && end < startOf(history, operations, second.operation);
  }

  /** What the whole history does with the step's key. */
  factsOf({ key }: Step): KeyFacts {
    if (!this.facts.has(key)) this.facts.set(key, this.gather(key));
    return this.facts.get(key)!;
  }

  private gather(key: Step["key"]): KeyFacts {
    if (this.operationsOfKey.size === 0) this.listKeys();
    const steps = this.operationsOfKey
      .get(key)!
      .flatMap((operation) => this.txn(operation).steps.filter((step) => step.key === key));
    const facts = { reads: [] as Step[], writes: new Map<number, Step>(), seen: new Set<number>() };
    for (const step of steps) {
      if (step.isRead) {
        facts.reads.push(step);
        for (const value of this.shownBy(step)) facts.seen.add(value);
        continue;
      }
      const twin = facts.writes.get(this.valueOf(step));
      demand(!twin, () => `T${twin?.txn.name} and T${step.txn.name} write one value to a key, so reads prove nothing`);
      facts.writes.set(this.valueOf(step), step);
    }
    return facts;
  }

  private listKeys(): void {
    for (let operation = 0; operation < this.source.input.operations.count; operation++) {
      for (const { key } of this.parse(operation).steps) {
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
