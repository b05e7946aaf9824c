/**
 * Writes out a few of a run's transactions as a history of their own, for the offline checker to judge and explain.
 * It says nothing that the run does not, and has the append of every element that it shows, if there is one. So any
 * anomaly in it is an anomaly of the run.
 */

import { HistoryBuilder } from "../../../../histories/builder.ts";
import { type Event, type History, TYPE_NAMES, type Value } from "../../../../histories/history.ts";
import { addEvent, GAP } from "../../../../histories/objects.ts";
import { ABSENT } from "../../../../histories/tokens.ts";
import { APPEND, type Ledger, type Steps } from "./ledger.ts";

export interface Suspicion {
  readonly txns: readonly number[];
  /** The transaction that raised it. Its reads may not fit the orders that the ledger has. */
  readonly reader?: { readonly txn: number; readonly steps: Steps };
}

/** Transactions that begin after the position `limit` are left out. The history ends in a gap, as a prefix does. */
export function project(ledger: Ledger, suspicion: Suspicion, limit: number): History {
  const placed: [position: number, event: Event][] = [];
  for (const [txn, steps] of castOf(ledger, suspicion)) {
    if (ledger.call.items[txn]! <= limit) placed.push(...eventsOf(ledger, txn, steps ?? appendsOf(ledger, txn)));
  }
  const out = new HistoryBuilder();
  for (const [position, event] of placed.sort(([a], [b]) => a - b)) addEvent(out, event, position + 1);
  addEvent(out, GAP, 0);
  return out.snapshot();
}

/**
 * The suspects with all their steps, and likewise the readers that show the order of their keys or that they took
 * effect. Whoever appended what any of these read comes with no steps, which stands for its appends alone.
 */
function castOf(ledger: Ledger, { txns, reader }: Suspicion): Map<number, Steps | undefined> {
  const cast = new Map<number, Steps | undefined>(reader && [[reader.txn, reader.steps]]);
  const enlist = (txn: number): void => {
    if (txn >= 0 && !cast.has(txn)) cast.set(txn, ledger.stepsOf(txn));
  };
  txns.forEach(enlist);
  for (const [txn, steps] of [...cast]) {
    enlist(ledger.observer.items[txn]!);
    for (const { key } of stepsIn(steps ?? appendsOf(ledger, txn))) enlist(ledger.longestReader.items[key]!);
  }
  for (const steps of [...cast.values()]) {
    for (const { key, elements = [] } of steps ? stepsIn(steps) : []) {
      for (const element of elements) {
        const append = ledger.lists.find(key, element);
        if (append >= 0 && !cast.has(ledger.owner.items[append]!)) cast.set(ledger.owner.items[append]!, undefined);
      }
    }
  }
  return cast;
}

function* stepsIn(steps: Steps): Generator<{ key: number; elements?: Int32Array }> {
  for (let at = 0; at < steps.length; at += 2 + Math.max(0, steps[at + 1]!)) {
    const [key, length] = [steps[at]!, steps[at + 1]!];
    yield length === APPEND ? { key } : { key, elements: steps.subarray(at + 2, at + 2 + length) };
  }
}

function appendsOf({ lists, firstAppend }: Ledger, txn: number): Steps {
  const keys = lists.key.items.subarray(firstAppend.items[txn], firstAppend.items[txn + 1]);
  return Int32Array.from([...keys].flatMap((key) => [key, APPEND]));
}

function eventsOf(ledger: Ledger, txn: number, steps: Steps): [number, Event][] {
  const { lists, identities } = ledger;
  const decode = (identity: number): Value => identities.decode(identity);
  const field = (identity: number): Value | undefined => (identity === ABSENT ? undefined : decode(identity));
  let append = ledger.firstAppend.items[txn]!;
  const value = [...stepsIn(steps)].map(({ key, elements }) => {
    const name = decode(lists.name.items[key]!);
    return elements
      ? ["r", name, Array.from(elements, decode)]
      : ["append", name, decode(lists.value.items[append++]!)];
  });
  const shared = {
    process: field(ledger.process.items[txn]!) as Event["process"],
    key: steps.length > 0 ? field(lists.object.items[steps[0]!]!) : undefined,
  };
  const [call, completion, outcome] = [ledger.call, ledger.completion, ledger.outcome].map(({ items }) => items[txn]!);
  const events: [number, Event][] = [];
  if (call !== completion)
    events.push([call!, { ...shared, type: "invoke", index: ledger.callName.items[txn], value }]);
  if (completion! >= 0) {
    const index = ledger.completionName.items[txn];
    events.push([completion!, { ...shared, type: TYPE_NAMES[outcome!]!, index, value }]);
  }
  return events;
}
