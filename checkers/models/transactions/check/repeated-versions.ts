/**
 * Traces register reads where values repeat, or rows come and go. A read that only one write can explain is traced to
 * it. Any other is left `OPEN`, for a search to choose. A write is blamed for a read only if no other could have made it.
 */

import { FAIL } from "../../../../histories/history.ts";
import { NULL } from "../../../../histories/tokens.ts";
import { membersOf } from "../../../graph/groups.ts";
import { matches } from "../spec/predicates.ts";
import { scanFaults } from "./scans.ts";
import { EARLIER_WRITE, FINAL_WRITE, READ, type Scan, type Transactions } from "./transactions.ts";
import { INITIAL, OPEN, type ReadTracer, UNJUDGED, type Versions } from "./versions.ts";

/** A transaction that is missing in a gap may have written any value again, unless real time puts it after the read. */
export function isJudged(
  { operations: { gap, hasRealTime, completion }, settled }: Transactions,
  txn: number,
): boolean {
  return (gap < 0 || (hasRealTime && completion[txn]! < gap)) && !settled?.has(txn);
}

/** Whether another transaction may have been given this write. */
function mayBeSeen({ role, owner, operations }: Transactions, step: number): boolean {
  return role[step]! >= FINAL_WRITE && operations.outcome[owner[step]!] !== FAIL;
}

export function traceRepeated(tracer: ReadTracer): void {
  const { txns } = tracer;
  for (let key = 0; key < txns.keyAt.length; key++) traceKey(tracer, key);
  tracer.requireSameRegisters();
  const mayBeEmpty = ({ txn, predicate }: Scan, key: number): boolean =>
    !isJudged(txns, txn) ||
    membersOf(txns.stepsOfKey, key).some(
      (step) =>
        mayBeSeen(txns, step) &&
        txns.owner[step] !== txn &&
        !matches(predicate, txns.values.decode(txns.valueAt[step]!)),
    );
  for (const fault of scanFaults(txns, mayBeEmpty)) tracer.reportScan(fault);
}

/** Whether two transactions began with the same value of a key and then wrote the key, where a read is `OPEN`. */
export function mayHideLostUpdate({ txns, source }: Versions): boolean {
  const { owner, role, keyAt, values, valueAt, stepsOfKey } = txns;
  for (let key = 0; key < keyAt.length; key++) {
    /** By value, the first read that an update was based on. */
    const updates = new Map<number, number>();
    let read = -1;
    for (const step of membersOf(stepsOfKey, key)) {
      if (read < 0 || owner[read] !== owner[step]) read = step;
      if (role[step] !== FINAL_WRITE || role[read] !== READ) continue;
      const value = values.identity(valueAt[read]!);
      const other = updates.get(value);
      if (other === undefined) updates.set(value, read);
      else if (source[read] === OPEN || source[other] === OPEN) return true;
    }
  }
  return false;
}

/** The writes of one value to a key. */
interface Writers {
  readonly visible: number[];
  /** The first that failed or was not its transaction's last, and how many did so. */
  hidden: number;
  hiddenCount: number;
}

function traceKey(tracer: ReadTracer, key: number): void {
  const { txns, source } = tracer;
  const { owner, role, valueAt, values } = txns;
  const { starts, members } = txns.stepsOfKey;
  const writersOf = new Map<number, Writers>();
  for (let at = starts[key]!; at < starts[key + 1]!; at++) {
    const step = members[at]!;
    if (role[step] === READ || owner[step] === txns.opening) continue;
    const value = values.identity(valueAt[step]!);
    let writers = writersOf.get(value);
    if (!writers) {
      writers = { visible: [], hidden: -1, hiddenCount: 0 };
      writersOf.set(value, writers);
    }
    if (mayBeSeen(txns, step)) writers.visible.push(step);
    else if (writers.hiddenCount++ === 0) writers.hidden = step;
  }

  const initial = txns.initial.get(key)?.identity ?? NULL;
  for (let at = starts[key]!, own = -1; at < starts[key + 1]!; at++) {
    const step = members[at]!;
    if (role[step] !== READ) {
      own = step;
      continue;
    }
    const value = values.identity(valueAt[step]!);
    if (own >= 0 && owner[own] === owner[step]) {
      source[step] = values.identity(valueAt[own]!) === value ? own : UNJUDGED;
    } else if (!isJudged(txns, owner[step]!)) source[step] = UNJUDGED;
    else source[step] = sourceOf(tracer, step, value === initial, writersOf.get(value));
  }
}

function sourceOf(tracer: ReadTracer, read: number, isInitial: boolean, writers: Writers | undefined): number {
  const { owner, role, valueAt, operations } = tracer.txns;
  let count = Number(isInitial);
  let source = INITIAL;
  for (let i = 0; writers && i < writers.visible.length; i++) {
    if (owner[writers.visible[i]!] === owner[read]) continue;
    source = writers.visible[i]!;
    if (++count > 1 || role[source] !== FINAL_WRITE) return OPEN;
  }
  if (count === 1) {
    if (source >= 0) tracer.observe(source);
    return source;
  }
  if (!writers) {
    tracer.report({ type: "garbage-read", read, elementAt: valueAt[read]! });
    return UNJUDGED;
  }
  const write = writers.hiddenCount > 0 ? writers.hidden : writers.visible[0]!;
  if (owner[write] === owner[read]) tracer.report({ type: "future-read", read, write });
  else if (operations.outcome[owner[write]!] === FAIL) tracer.report({ type: "G1a", read, write });
  else if (role[write] === EARLIER_WRITE) tracer.report({ type: "G1b", read, write });
  return UNJUDGED;
}
