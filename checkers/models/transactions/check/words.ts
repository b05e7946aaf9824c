/** How explanations name transactions, keys and values. */

import { OK, TYPE_NAMES, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { ABSENT } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { scansOf } from "./scans.ts";
import { READ, type Scan, type Transactions, transactionName, UNSURE_DELETE } from "./transactions.ts";

/** A longer transaction is shown with only the steps that touch the keys in question. */
const MAX_STEPS_SHOWN = 8;
const MAX_TRANSACTIONS_SHOWN = 40;
const MAX_ROWS_SHOWN = 6;
const LIST_HEAD = 1;
const LIST_TAIL = 4;

export class Words {
  readonly txns: Transactions;
  readonly isList: boolean;
  /** The transactions and keys mentioned so far, for `cast` to introduce. */
  private readonly mentioned = new Set<number>();
  private readonly keys = new Set<number>();

  constructor(txns: Transactions) {
    this.txns = txns;
    this.isList = txns.dataType === "list";
  }

  get wrote(): string {
    return this.isList ? "appended" : "wrote";
  }

  /** The events of the transactions mentioned, in the order of the history. */
  get ops(): number[] {
    return this.sortedTxns().map((txn) => transactionName(this.txns, txn));
  }

  txn(txn: number): string {
    this.mentioned.add(txn);
    return `T${transactionName(this.txns, txn)}`;
  }

  /** The transaction that a step belongs to. */
  who(step: number): string {
    return this.txn(this.txns.owner[step]!);
  }

  key(step: number): string {
    const { key, objectAt, values } = this.txns;
    this.keys.add(key[step]!);
    const object = objectAt[key[step]!]!;
    return `key ${brief(this.keyOf(step))}${object === 0 ? "" : ` of ${brief(values.decode(object))}`}`;
  }

  /** What a step read or wrote. A long list keeps its ends, as its last elements are the ones that matter. */
  value(step: number): string {
    const value = this.valueOf(step);
    if (!Array.isArray(value) || !this.isList || this.txns.role[step] !== READ) return brief(value);
    const shown = (items: Value[]): string => items.map((item) => brief(item)).join(", ");
    if (value.length <= LIST_HEAD + LIST_TAIL + 3) return `[${shown(value)}]`;
    return `[${shown(value.slice(0, LIST_HEAD))}, …, ${shown(value.slice(-LIST_TAIL))}]`;
  }

  keyOf(step: number): Value {
    return this.txns.values.decode(this.txns.keyAt[this.txns.key[step]!]!);
  }

  valueOf(step: number): Value {
    const value = this.txns.values.decode(this.txns.valueAt[step]!);
    return value === null && this.isList && this.txns.role[step] === READ ? [] : value;
  }

  /** Where a read is in the history: its transaction's event, and its place in that event's value, from 0. */
  readAt(read: number): { op: number; step: number } {
    const { txns } = this;
    const txn = txns.owner[read]!;
    const op = transactionName(txns, txn);
    if (txns.role[read] === UNSURE_DELETE) {
      const { tape, valueAt } = txns.history;
      const steps = itemsAt(tape, valueAt[txns.operations.call[txn]!]!);
      const isIt = (at: number): boolean =>
        txns.values.name(tape[at + 1]!) === "delete" && txns.values.equal(at + 2, txns.keyAt[txns.key[read]!]!);
      return { op, step: steps.findLastIndex(isIt) };
    }
    const scan = scansOf(txns, txn).findLast(({ firstRow }) => firstRow <= read);
    return { op, step: scan ? scan.place + Math.max(0, read + 1 - scan.endRow) : read - txns.firstStep[txn]! };
  }

  /** A scan, as the read of a key that it did not return. */
  scanAt({ txn, place, predicateAt }: Scan): { read: { op: number; step: number }; predicate: Value } {
    return {
      read: { op: transactionName(this.txns, txn), step: place },
      predicate: this.txns.values.decode(predicateAt),
    };
  }

  scan({ txn, predicateAt }: Scan): string {
    return `${this.txn(txn)}'s scan for ${brief(this.txns.values.decode(predicateAt))}`;
  }

  /** A step on the key, by which to name it. */
  stepOn(key: number): number {
    return this.txns.stepsOfKey.members[this.txns.stepsOfKey.starts[key]!]!;
  }

  isDelete(step: number): boolean {
    return !this.isList && this.txns.valueAt[step] === 0 && this.txns.role[step] !== READ;
  }

  /** What a write put there, or "delete". */
  written(step: number): string {
    return this.isDelete(step) ? "delete" : this.value(step);
  }

  writeAt(write: number): { op: number; value: Value } {
    return { op: transactionName(this.txns, this.txns.owner[write]!), value: this.valueOf(write) };
  }

  /** The transactions that `lines` mention, each with what it did, and then the lines. */
  explanation(lines: readonly string[]): string {
    const txns = this.sortedTxns();
    const cast = txns.slice(0, MAX_TRANSACTIONS_SHOWN).map((txn) => this.introduce(txn));
    if (txns.length > cast.length) cast.push(`… and ${txns.length - cast.length} more transactions`);
    return [...cast, "", ...lines].join("\n");
  }

  private sortedTxns(): number[] {
    const { operations } = this.txns;
    return [...this.mentioned].sort((a, b) => lastEventOf(operations, a) - lastEventOf(operations, b));
  }

  private introduce(txn: number): string {
    const { history, operations, values } = this.txns;
    const event = lastEventOf(operations, txn);
    const field = (name: string): string[] => {
      const at = values.fieldAt(event, name) || values.fieldAt(operations.call[txn]!, name);
      return at === 0 ? [] : [`${name} ${brief(values.decode(at))}`];
    };
    const facts = [
      ...(history.process[event] === ABSENT ? [] : [`process ${brief(values.scalar(history.process[event]!))}`]),
      ...field("node"),
      ...(operations.outcome[txn] === OK ? [] : [TYPE_NAMES[operations.outcome[txn]!]!]),
      ...field("error"),
    ];
    const steps = this.stepsOf(txn);
    const relevant =
      steps.length <= MAX_STEPS_SHOWN
        ? steps
        : steps.filter((step) => typeof step !== "number" || this.keys.has(this.txns.key[step]!));
    const shown = relevant.slice(0, MAX_STEPS_SHOWN).map((step) => this.step(step));
    if (shown.length < steps.length) shown.push(`${steps.length - shown.length} other steps`);
    return `${this.txn(txn)}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}: ${shown.join("; ") || "no steps"}`;
  }

  private stepsOf(txn: number): (number | Scan)[] {
    const steps: (number | Scan)[] = [];
    let step = this.txns.firstStep[txn]!;
    for (const scan of scansOf(this.txns, txn)) {
      while (step < scan.firstRow) steps.push(step++);
      steps.push(scan);
      step = scan.endRow;
    }
    while (step < this.txns.firstStep[txn + 1]!) steps.push(step++);
    return steps;
  }

  private step(step: number | Scan): string {
    if (typeof step !== "number") {
      const count = step.endRow - step.firstRow;
      const rows = Array.from({ length: count }, (_, i) => step.firstRow + i)
        .filter((row) => count <= MAX_ROWS_SHOWN || this.keys.has(this.txns.key[row]!))
        .map((row) => `${brief(this.keyOf(row))}: ${this.value(row)}`);
      if (rows.length < count) rows.push(`${count - rows.length} ${rows.length > 0 ? "other " : ""}rows`);
      return `scan ${brief(this.txns.values.decode(step.predicateAt))} → {${rows.join(", ")}}`;
    }
    const [name, value] = [brief(this.keyOf(step)), this.value(step)];
    if (this.txns.role[step] === READ) return `read ${name} → ${value}`;
    if (this.isDelete(step)) return `delete ${name}`;
    return this.isList ? `append ${value} to ${name}` : `write ${name} = ${value}`;
  }
}
