/** All that is kept of a run's transactions. It is enough to write any of them out again as events. */

import { INFO } from "../../../../histories/history.ts";
import { IntList } from "../../../graph/int-list.ts";
import { Identities } from "./identities.ts";
import { Lists } from "./lists.ts";

/**
 * The steps of one `ok` transaction, one after another. An append is its key and then `APPEND`. A read is its key, its
 * length, and the identities of its elements.
 */
export type Steps = Int32Array;
export const APPEND = -1;

/** Transactions count from 0, in the order they began. */
export class Ledger {
  readonly identities = new Identities();
  readonly lists = new Lists();
  /** By transaction: the positions in the run of its first event and of its completion (or -1), and their names. */
  readonly call = new IntList();
  readonly completion = new IntList();
  readonly callName = new IntList();
  readonly completionName = new IntList();
  readonly outcome = new IntList();
  readonly process = new IntList();
  /** By transaction: one whose read showed that it took effect, before any `ok` did; or -1. */
  readonly observer = new IntList();
  /** The appends of transaction `t` run from `firstAppend[t]` up to `firstAppend[t + 1]`. */
  readonly firstAppend = new IntList();
  /** By append: its transaction, that one's previous append to the key or -1, and whether it is its last one there. */
  readonly owner = new IntList();
  readonly earlier = new IntList();
  readonly isFinal = new IntList();
  /** By key, the transaction whose read showed the most of it, or -1. */
  readonly longestReader = new IntList();
  /** By transaction, where `shapes` has its number of steps and then the steps without their elements; or -1. */
  private readonly shapeAt = new IntList();
  private readonly shapes = new IntList();
  /** By key, the append that was added last. */
  private readonly latestAppend = new IntList();

  constructor() {
    this.firstAppend.push(0);
  }

  keyNamed(name: number, object: number): number {
    const key = this.lists.keyNamed(name, object);
    if (key === this.latestAppend.length) {
      this.latestAppend.push(-1);
      this.longestReader.push(-1);
    }
    return key;
  }

  begin(position: number, name: number, process: number): number {
    this.call.push(position);
    this.callName.push(name);
    this.completion.push(-1);
    this.completionName.push(-1);
    this.outcome.push(INFO);
    this.process.push(process);
    this.observer.push(-1);
    this.shapeAt.push(-1);
    this.firstAppend.push(this.owner.length);
    return this.call.length - 1;
  }

  /** Gives an append to the latest transaction. Returns one that has appended the same value to the key, or -1. */
  addAppend(key: number, value: number): number {
    const txn = this.call.length - 1;
    const latest = this.latestAppend.items[key]!;
    const earlier = latest >= this.firstAppend.items[txn]! ? latest : -1;
    if (earlier >= 0) this.isFinal.items[earlier] = 0;
    this.latestAppend.items[key] = this.owner.length;
    this.owner.push(txn);
    this.earlier.push(earlier);
    this.isFinal.push(1);
    this.firstAppend.items[txn + 1] = this.owner.length;
    const twin = this.lists.add(key, value);
    return twin < 0 ? -1 : this.owner.items[twin]!;
  }

  complete(txn: number, outcome: number, position: number, name: number): void {
    this.outcome.items[txn] = outcome;
    this.completion.items[txn] = position;
    this.completionName.items[txn] = name;
  }

  /** Each read must be a prefix of its key's order, so that its length says all. */
  keepSteps(txn: number, steps: Steps, end: number): void {
    const { shapes } = this;
    const start = shapes.length;
    shapes.push(0);
    for (let at = 0; at < end; at += 2 + Math.max(0, steps[at + 1]!)) {
      shapes.push(steps[at]!);
      shapes.push(steps[at + 1]!);
    }
    shapes.items[start] = (shapes.length - start - 1) / 2;
    this.shapeAt.items[txn] = start;
  }

  /** Undefined unless they were kept. */
  stepsOf(txn: number): Steps | undefined {
    const { lists } = this;
    const shapes = this.shapes.items;
    const start = this.shapeAt.items[txn]!;
    if (start < 0) return undefined;
    const steps = new IntList();
    for (let at = start + 1; at <= start + 2 * shapes[start]!; at += 2) {
      const [key, length] = [shapes[at]!, shapes[at + 1]!];
      steps.push(key);
      steps.push(length);
      for (let place = 0; place < length; place++) steps.push(lists.value.items[lists.at(key, place)]!);
    }
    return steps.view();
  }
}
