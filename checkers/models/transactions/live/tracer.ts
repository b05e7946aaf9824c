/**
 * Takes a run's invocations and acknowledgements in order, and notices the first sign of an anomaly. It finds what
 * check/list-versions.ts finds, but only points at the transactions: the offline checker has the last word.
 */

import { FAIL } from "../../../../histories/history.ts";
import { IntList } from "../../../graph/int-list.ts";
import { Dependencies } from "./dependencies.ts";
import { APPEND, type Ledger, type Steps } from "./ledger.ts";
import { Precedence } from "./precedence.ts";
import type { Suspicion } from "./projection.ts";
import type { ReadFault, Rules } from "./rules.ts";

/** The graph is given up past this many steps, and more for each number in a transaction's `Steps`. */
const BASE_STEPS = 20_000_000;
const STEPS_PER_NUMBER = 100;

const NO_READ = -1;

export class Tracer {
  suspicion: Suspicion | undefined = undefined;
  private readonly ledger: Ledger;
  private readonly faults: Rules["faults"];
  private dependencies: Dependencies | undefined;
  private maxSteps = BASE_STEPS;
  /** By invoked transaction, whether it is known to have taken effect. */
  private readonly committed = new IntList();
  /** By key and value, the transactions that have read it before anyone appended it. */
  private readonly waiting = new Map<string, { readonly txn: number; readonly steps: Steps }[]>();
  /** By append, and by key for the empty list: the first transaction that began with that version and appended. */
  private readonly updaterOf = new IntList();
  private readonly firstUpdater = new IntList();
  /** The transactions that show a fault in the one at hand. */
  private accused: number[] | undefined = undefined;
  /**
   * By key, what the transaction `user` has done to it so far: the lengths of its opening, latest and longest reads,
   * and how many appends it has made since the latest, of which `ownAppend` is the last.
   */
  private readonly user = new IntList();
  private readonly openingRead = new IntList();
  private readonly latestRead = new IntList();
  private readonly longestRead = new IntList();
  private readonly appendsSince = new IntList();
  private readonly ownAppend = new IntList();

  constructor(ledger: Ledger, { faults, watch }: Rules) {
    this.ledger = ledger;
    this.faults = faults;
    this.dependencies = watch && new Dependencies(ledger, new Precedence(ledger, watch.cycle, watch.order));
  }

  /** Whether there is a graph, and every read so far is in it. */
  get seesAll(): boolean {
    return this.dependencies !== undefined && this.waiting.size === 0;
  }

  /** To be called once the ledger has a batch's keys and appends. */
  makeRoom(): void {
    const { firstUpdater, user, openingRead, latestRead, longestRead, appendsSince, ownAppend } = this;
    const { name, value } = this.ledger.lists;
    for (const column of [firstUpdater, user, openingRead, latestRead, longestRead, appendsSince, ownAppend]) {
      while (column.length < name.length) column.push(-1);
    }
    while (this.updaterOf.length < value.length) this.updaterOf.push(-1);
  }

  invoke(txn: number): void {
    const { lists, firstAppend } = this.ledger;
    this.committed.push(0);
    this.dependencies?.precedence.invoke(txn);
    for (
      let append = firstAppend.items[txn]!;
      this.waiting.size > 0 && append < firstAppend.items[txn + 1]!;
      append++
    ) {
      const element = `${lists.key.items[append]} ${lists.value.items[append]}`;
      const readers = this.waiting.get(element) ?? [];
      this.waiting.delete(element);
      for (const { txn, steps } of readers) this.trace(txn, steps, steps.length);
    }
  }

  fail(txn: number): void {
    if (this.committed.items[txn] && this.faults.has("G1a")) this.suspicion ??= { txns: [txn] };
  }

  /** Its steps are those before `end`. They are not kept. */
  acknowledge(txn: number, steps: Steps, end: number): void {
    this.maxSteps += STEPS_PER_NUMBER * (end + 1);
    this.commit(txn, -1);
    this.dependencies?.precedence.acknowledge(txn);
    this.trace(txn, steps, end);
  }

  private trace(txn: number, steps: Steps, end: number): void {
    if (this.suspicion) return;
    const mustWait = !this.faults.has("garbage-read") && this.waitIfEarly(txn, steps, end);
    if (!mustWait && this.traceSteps(txn, steps, end)) this.ledger.keepSteps(txn, steps, end);
    const txns = this.accused ?? this.dependencies?.precedence.cycle;
    if (txns) this.suspicion = { txns, reader: { txn, steps: steps.slice(0, end) } };
    else if ((this.dependencies?.precedence.steps ?? 0) > this.maxSteps) this.dependencies = undefined;
  }

  /** Without real time, a value may be read before the history shows its append. The reads then wait for that. */
  private waitIfEarly(txn: number, steps: Steps, end: number): boolean {
    for (let at = 0; at < end; at += 2 + Math.max(0, steps[at + 1]!)) {
      const key = steps[at]!;
      // The last element is likely to be the last to turn up.
      for (let place = steps[at + 1]! - 1; place >= this.ledger.lists.length.items[key]!; place--) {
        if (this.invokedAppend(key, steps[at + 2 + place]!) >= 0) continue;
        const element = `${key} ${steps[at + 2 + place]}`;
        if (!this.waiting.has(element)) this.waiting.set(element, []);
        this.waiting.get(element)!.push({ txn, steps: steps.slice(0, end) });
        return true;
      }
    }
    return false;
  }

  /** Returns whether every read is a prefix of its key's order. It stops at one that is not. */
  private traceSteps(txn: number, steps: Steps, end: number): boolean {
    let append = this.ledger.firstAppend.items[txn]!;
    for (let at = 0; at < end; at += 2 + Math.max(0, steps[at + 1]!)) {
      const key = steps[at]!;
      const length = steps[at + 1]!;
      if (this.user.items[key] !== txn) {
        this.user.items[key] = txn;
        this.openingRead.items[key] = length === APPEND ? NO_READ : length;
        this.latestRead.items[key] = NO_READ;
        this.longestRead.items[key] = 0;
        this.appendsSince.items[key] = 0;
      }
      if (length === APPEND) this.traceAppend(txn, key, append++);
      else if (this.fitOrder(txn, key, steps, at + 2, length)) this.traceRead(txn, key, length);
      else return false;
    }
    return true;
  }

  private traceAppend(txn: number, key: number, append: number): void {
    const { lists, isFinal } = this.ledger;
    const place = lists.place.items[append]!;
    if (place >= 0 && place < this.longestRead.items[key]!) this.accuse("future-read", txn);
    this.appendsSince.items[key]!++;
    this.ownAppend.items[key] = append;

    const opening = this.openingRead.items[key]!;
    if (opening === NO_READ || !isFinal.items[append]) return;
    const updaters = opening === 0 ? this.firstUpdater.items : this.updaterOf.items;
    const version = opening === 0 ? key : lists.at(key, opening - 1);
    if (updaters[version]! >= 0) this.accuse("lost-update", updaters[version]!);
    else updaters[version] = txn;
  }

  /** Compares the elements from `start` on with the key's order, and extends that by any further ones. */
  private fitOrder(txn: number, key: number, steps: Steps, start: number, length: number): boolean {
    const { lists, longestReader } = this.ledger;
    const { pool } = lists;
    const values = lists.value.items;
    const orderAt = lists.orderAt.items[key]!;
    const known = lists.length.items[key]!;
    for (let place = Math.min(known, length) - 1; place >= 0; place--) {
      if (values[pool[orderAt + place]!] !== steps[start + place]) return this.accuse("incompatible-order", txn);
    }
    if (length <= known) return true;
    for (let place = known; place < length; place++) if (!this.place(txn, key, steps[start + place]!)) return false;
    longestReader.items[key] = txn;
    this.dependencies?.extend(key, known);
    return true;
  }

  private place(reader: number, key: number, value: number): boolean {
    const { lists, owner, earlier, outcome } = this.ledger;
    const append = this.invokedAppend(key, value);
    if (append < 0) return this.accuse("garbage-read", reader);
    if (lists.place.items[append]! >= 0) return this.accuse("duplicate-elements", reader);
    const writer = owner.items[append]!;
    const previous = earlier.items[append]!;
    if (outcome.items[writer] === FAIL) this.accuse("G1a", reader);
    if (previous >= 0 && lists.place.items[previous]! < 0) this.accuse("incompatible-order", reader);
    this.commit(writer, reader);
    lists.placeNext(key, append);
    return true;
  }

  private traceRead(txn: number, key: number, length: number): void {
    const { lists, owner, isFinal } = this.ledger;
    const source = lists.at(key, length - 1);
    if (source < 0 || owner.items[source] !== txn) {
      if (source >= 0 && !isFinal.items[source]) this.accuse("G1b", txn);
      this.dependencies?.read(txn, key, length);
    }
    if (!this.agreesWithOwnSteps(key, length)) this.accuse("internal", txn);
    this.latestRead.items[key] = length;
    this.longestRead.items[key] = Math.max(length, this.longestRead.items[key]!);
    this.appendsSince.items[key] = 0;
  }

  /** A read must be the transaction's previous read of the key, if any, and end with its appends since. */
  private agreesWithOwnSteps(key: number, length: number): boolean {
    const { lists, earlier } = this.ledger;
    const before = length - this.appendsSince.items[key]!;
    const latest = this.latestRead.items[key]!;
    if (latest === NO_READ ? before < 0 : before !== latest) return false;
    for (let place = length - 1, append = this.ownAppend.items[key]!; place >= before; place--) {
      if (lists.place.items[append] !== place) return false;
      append = earlier.items[append]!;
    }
    return true;
  }

  private commit(txn: number, observer: number): void {
    if (this.committed.items[txn]) return;
    this.committed.items[txn] = 1;
    this.ledger.observer.items[txn] = observer;
    this.dependencies?.commit(txn);
  }

  /** The ledger also has the appends of transactions that begin later in the batch. */
  private invokedAppend(key: number, value: number): number {
    const append = this.ledger.lists.find(key, value);
    return append >= 0 && this.ledger.owner.items[append]! < this.committed.length ? append : -1;
  }

  private accuse(fault: ReadFault, txn: number): false {
    if (this.faults.has(fault)) this.accused ??= [txn];
    return false;
  }
}
