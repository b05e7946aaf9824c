/** The live check of list-append transactions. It keeps a few numbers for each step, and no events but open ones. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import { type Operations, pairOperations } from "../../../../histories/operations.ts";
import { ABSENT, after, NULL } from "../../../../histories/tokens.ts";
import { Values } from "../../../../histories/values.ts";
import { inputOf } from "../../../engine/input.ts";
import type { Proof, Watcher } from "../../../engine/live-run.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import { grown, IntList } from "../../../graph/int-list.ts";
import { listAppendChecker } from "../check/checker.ts";
import { type EventAt, READ, readTransactions, type Transactions, writtenTwice } from "../check/transactions.ts";
import { APPEND, Ledger } from "./ledger.ts";
import { project, type Suspicion } from "./projection.ts";
import { type Rules, rulesFor } from "./rules.ts";
import { Tracer } from "./tracer.ts";

const EVENTS_BETWEEN_TRIMS = 256;

/** The operations that a batch begins or completes, as the offline checker reads them. */
interface Batch {
  readonly txns: Transactions;
  /** Its first transactions are these operations, which began earlier. The new ones follow, in order. */
  readonly resumed: readonly number[];
  /** By key of `txns`, the ledger's key. */
  readonly keys: Int32Array;
}

export class ListWatcher implements Watcher {
  needsRechecks: boolean;
  private readonly options: CommonOptions;
  private readonly ledger = new Ledger();
  private rules: Rules;
  /** Made at the first operation, which tells whether there is real time. */
  private tracer: Tracer | undefined;
  /** By recent operation, the ledger's transaction. */
  private readonly txnOf = new IntList();
  private steps: Int32Array = new Int32Array(64);

  constructor(options: CommonOptions) {
    this.options = options;
    this.rules = rulesFor(options, true);
    this.needsRechecks = !this.rules.areComplete;
  }

  judge(events: RecentEvents): Proof | undefined {
    const { count, hasRealTime, gap } = events.operations;
    this.needsRechecks ||= gap >= 0;
    if (count === 0) return undefined;
    if (!this.tracer) {
      this.rules = rulesFor(this.options, hasRealTime);
      this.tracer = new Tracer(this.ledger, this.rules);
    }
    const { tracer } = this;
    const batch = this.read(events);
    this.record(events, batch);
    // A suspicion that was not confirmed has left the tracer in no state to go on.
    if (tracer.suspicion) return undefined;
    const suspicion = this.replay(events, batch, tracer);
    const judgement = suspicion && this.checkOffline(suspicion, events.limit);
    if (judgement?.verdict === "invalid") return { ...judgement, warnings: [] };
    this.needsRechecks = !this.rules.areComplete || !tracer.seesAll || gap >= 0 || suspicion !== undefined;
    return undefined;
  }

  trim(events: RecentEvents): void {
    if (!events.isDueForTrim(EVENTS_BETWEEN_TRIMS)) return;
    const kept = new Uint8Array(events.operations.count);
    events.trim(kept);
    const { items } = this.txnOf;
    this.txnOf.length = 0;
    for (let old = kept.indexOf(1); old >= 0; old = kept.indexOf(1, old + 1)) this.txnOf.push(items[old]!);
  }

  private read({ values, operations, firstNew, completed }: RecentEvents): Batch {
    const { identities } = this.ledger;
    const resumed = completed.filter((operation) => operation < firstNew).sort((a, b) => a - b);
    const txns = readTransactions(values, select(operations, resumed, firstNew), "list");
    identities.readFrom(values);
    const keys = txns.keyAt.map((at, key) => {
      const objectAt = txns.objectAt[key]!;
      return this.ledger.keyNamed(identities.at(at), objectAt === 0 ? ABSENT : identities.at(objectAt));
    });
    return { txns, resumed, keys };
  }

  /** Enters the whole batch in the ledger, so that a repeated value is refused before anything is called an anomaly. */
  private record(events: RecentEvents, { txns, resumed, keys }: Batch): void {
    const { ledger, txnOf } = this;
    const { identities } = ledger;
    const { firstStep, role, key, valueAt } = txns;
    const { index, process } = events.values.history;
    for (let read = resumed.length; read < txns.count; read++) {
      const call = txns.operations.call[read]!;
      const client = process[call] === NULL ? ABSENT : identities.ofScalar(process[call]!);
      const txn = ledger.begin(events.positionOf(call), index[call]!, client);
      txnOf.push(txn);
      for (let step = firstStep[read]!; step < firstStep[read + 1]!; step++) {
        const twin = role[step] === READ ? -1 : ledger.addAppend(keys[key[step]!]!, identities.at(valueAt[step]!));
        if (twin >= 0) throw this.duplicateWrite(twin, txn, txns, step);
      }
    }
    const { completion, outcome, gap } = events.operations;
    for (const operation of events.completed) {
      const event = completion[operation]!;
      if (gap >= 0 && event > gap) break;
      ledger.complete(txnOf.items[operation]!, outcome[operation]!, events.positionOf(event), index[event]!);
    }
  }

  /** Gives the tracer the batch's events in order, up to any gap. */
  private replay(events: RecentEvents, batch: Batch, tracer: Tracer): Suspicion | undefined {
    const { firstNew } = events;
    const { count, call, completion, outcome, gap } = events.operations;
    const txnOf = this.txnOf.items;
    const placeOf = new Map(batch.resumed.map((operation, place) => [operation, place]));
    const end = gap < 0 ? events.values.history.length : gap;
    let next = firstNew;
    tracer.makeRoom();
    for (const operation of events.completed) {
      if (completion[operation]! > end || tracer.suspicion) break;
      for (; next < count && call[next]! <= completion[operation]!; next++) tracer.invoke(txnOf[next]!);
      if (outcome[operation] === FAIL) tracer.fail(txnOf[operation]!);
      if (outcome[operation] !== OK) continue;
      const read = operation < firstNew ? placeOf.get(operation)! : batch.resumed.length + operation - firstNew;
      const length = this.spell(batch, read);
      tracer.acknowledge(txnOf[operation]!, this.steps, length);
    }
    for (; next < count && call[next]! < end; next++) tracer.invoke(txnOf[next]!);
    return tracer.suspicion;
  }

  /** Fills `steps` with those of one of the batch's transactions, and returns where they end. */
  private spell({ txns, keys }: Batch, read: number): number {
    const { firstStep, role, key, valueAt, operations, history } = txns;
    const { tape } = history;
    // No step is longer here than it is on the tape.
    const value = history.valueAt[operations.completion[read]!]!;
    while (this.steps.length < after(tape, value) - value) this.steps = grown(this.steps);
    const { steps } = this;
    let length = 0;
    for (let step = firstStep[read]!; step < firstStep[read + 1]!; step++) {
      steps[length++] = keys[key[step]!]!;
      steps[length++] = APPEND;
      if (role[step] !== READ) continue;
      const first = length;
      for (let at = valueAt[step]! + 1, end = after(tape, at - 1); at < end; ) {
        const token = tape[at]!;
        steps[length++] = token >= 0 ? token : this.ledger.identities.at(at);
        at = token >= 0 ? at + 1 : after(tape, at);
      }
      steps[first - 1] = length - first;
    }
    return length;
  }

  private duplicateWrite(first: number, second: number, txns: Transactions, step: number): AlibiError {
    const { call, callName } = this.ledger;
    const where = (txn: number): EventAt => ({ line: call.items[txn]! + 1, name: callName.items[txn]! });
    return writtenTwice(txns, step, where(first), where(second));
  }

  private checkOffline(suspicion: Suspicion, limit: number): Proof {
    const values = new Values(project(this.ledger, suspicion, limit));
    const { consistencyModels } = this.rules;
    const options = { ...this.options, consistencyModels, allLevels: false };
    return listAppendChecker.check(inputOf(values, pairOperations(values), options));
  }
}

/** The operations `earlier`, and then all from `first` on. */
function select(operations: Operations, earlier: readonly number[], first: number): Operations {
  const count = earlier.length + operations.count - first;
  const fill = <Column extends Int32Array | Uint8Array>(to: Column, from: Column): Column => {
    to.set(earlier.map((operation) => from[operation]!));
    to.set(from.subarray(first, operations.count), earlier.length);
    return to;
  };
  return {
    ...operations,
    count,
    call: fill<Int32Array>(new Int32Array(count), operations.call),
    completion: fill<Int32Array>(new Int32Array(count), operations.completion),
    outcome: fill<Uint8Array>(new Uint8Array(count), operations.outcome),
    session: fill<Int32Array>(new Int32Array(count), operations.session),
  };
}
