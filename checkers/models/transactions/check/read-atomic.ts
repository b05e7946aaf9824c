/**
 * Read atomic: a transaction has seen those whose writes it read and, with session order, its session's earlier ones.
 * Reading a list is reading every append in it. It takes O(n^1.5) time at worst, and is linear for short transactions.
 */

import { OK } from "../../../../histories/history.ts";
import { DATA_ORDER, type Order } from "../spec/anomaly-types.ts";
import { type Dependency, PROCESS, WR } from "./dependency-graph.ts";
import type { Evidence } from "./evidence.ts";
import { FINAL_WRITE, finalWriteOf, READ } from "./transactions.ts";
import type { Versions } from "./versions.ts";
import { Sightings } from "./visibility.ts";

/** The history must be read committed, with no `internal` anomaly. */
export function atomicSightings(evidence: Evidence, order: Order): Sightings {
  const sightings = new Sightings(evidence);
  seeThroughReads(evidence.versions, sightings);
  if (order !== DATA_ORDER) seeThroughSessions(evidence.versions, sightings);
  return sightings;
}

export function atomicPathOfSight(versions: Versions, writer: number, reader: number): Dependency[] {
  let seen: Dependency = { from: writer, to: reader, kind: PROCESS, cause: -1, lastCause: -1 };
  forEachWriteRead(versions, reader, (write, read) => {
    if (versions.txns.owner[write] === writer) seen = { ...seen, kind: WR, cause: write, lastCause: read };
  });
  return [seen];
}

function forEachWriteRead(
  { txns, source, lists }: Versions,
  txn: number,
  visit: (write: number, read: number) => void,
): void {
  for (let read = txns.firstStep[txn]!; read < txns.firstStep[txn + 1]!; read++) {
    if (txns.role[read] !== READ) continue;
    if (!lists) {
      if (source[read]! >= 0) visit(source[read]!, read);
      continue;
    }
    const first = lists.starts[txns.key[read]!]!;
    for (let at = first; at < first + lists.place[read]!; at++)
      if (lists.appends[at]! >= 0) visit(lists.appends[at]!, read);
  }
}

function seeThroughReads(versions: Versions, sightings: Sightings): void {
  const { txns } = versions;
  const { firstStep, role, key, owner } = txns;
  /** By key, the first read of it in the latest transaction that has one. Later ones agree with it. */
  const readOfKey = new Int32Array(txns.keyAt.length).fill(-1);
  const lastSeenBy = new Int32Array(txns.count).fill(-1);
  const see = (write: number, read: number): void => {
    const writer = owner[write]!;
    const reader = owner[read]!;
    if (writer === reader || lastSeenBy[writer] === reader) return;
    lastSeenBy[writer] = reader;
    const first = firstStep[reader]!;
    const end = firstStep[reader + 1]!;
    // Go through the shorter of the two, so that one huge transaction is not gone through for each of its readers.
    if (firstStep[writer + 1]! - firstStep[writer]! <= 8 * (end - first)) {
      for (let step = firstStep[writer]!; step < firstStep[writer + 1]!; step++) {
        if (role[step] === FINAL_WRITE && readOfKey[key[step]!]! >= first) sightings.add(readOfKey[key[step]!]!, step);
      }
      return;
    }
    for (let step = first; step < end; step++) {
      const other = readOfKey[key[step]!] === step ? finalWriteOf(txns, writer, key[step]!) : -1;
      if (other >= 0 && role[other] === FINAL_WRITE) sightings.add(step, other);
    }
  };
  for (let txn = 0; txn < txns.count; txn++) {
    for (let step = firstStep[txn + 1]! - 1; step >= firstStep[txn]!; step--)
      if (role[step] === READ) readOfKey[key[step]!] = step;
    forEachWriteRead(versions, txn, see);
  }
}

/** A session's last write of a key stands for its earlier ones, which session order already puts before it. */
function seeThroughSessions({ txns }: Versions, sightings: Sightings): void {
  const { role, key, owner, operations, stepsOfKey } = txns;
  const lastWrite = new Int32Array(operations.sessionCount).fill(-1);
  for (const step of stepsOfKey.members) {
    const txn = owner[step]!;
    const session = operations.session[txn]!;
    const write = lastWrite[session]!;
    if (role[step] === FINAL_WRITE && operations.outcome[txn] === OK) lastWrite[session] = step;
    else if (role[step] === READ && write >= 0 && key[write] === key[step] && owner[write] !== txn)
      sightings.add(step, write);
  }
}
