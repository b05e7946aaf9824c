/** How explanations name transactions, keys and values. */

import { OK, TYPE_NAMES, type Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { ABSENT } from "../../../../histories/tokens.ts";
import { READ, type Transactions, transactionName } from "./transactions.ts";

/** A longer transaction is shown with only the steps that touch the keys in question. */
const MAX_STEPS_SHOWN = 8;
const MAX_TRANSACTIONS_SHOWN = 40;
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
    const txn = this.txns.owner[read]!;
    return { op: transactionName(this.txns, txn), step: read - this.txns.firstStep[txn]! };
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
    const { history, operations, values, firstStep, key, role } = this.txns;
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
    const steps = Array.from({ length: firstStep[txn + 1]! - firstStep[txn]! }, (_, i) => firstStep[txn]! + i);
    const relevant = steps.length <= MAX_STEPS_SHOWN ? steps : steps.filter((step) => this.keys.has(key[step]!));
    const shown = relevant.slice(0, MAX_STEPS_SHOWN).map((step) => {
      const [name, value] = [brief(this.keyOf(step)), this.value(step)];
      if (role[step] === READ) return `read ${name} → ${value}`;
      return this.isList ? `append ${value} to ${name}` : `write ${name} = ${value}`;
    });
    if (shown.length < steps.length) shown.push(`${steps.length - shown.length} other steps`);
    return `${this.txn(txn)}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}: ${shown.join("; ") || "no steps"}`;
  }
}
