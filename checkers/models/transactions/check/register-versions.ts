/** Traces register reads to their writes. Values are unique within a key, so each read has one source. */

import { NULL } from "../../../../histories/tokens.ts";
import type { Anomalies } from "../../../engine/report.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { ReadAhead } from "./read-ahead.ts";
import { indexWrites, READ, type Transactions } from "./transactions.ts";
import { INITIAL, ReadTracer, UNWRITTEN, type Versions } from "./versions.ts";

export function traceRegisters(txns: Transactions, anomalies: Anomalies): Versions {
  const tracer = new ReadTracer(txns, anomalies);
  const writers = new IntMap();
  const ahead = new ReadAhead(txns.history);
  for (let key = 0; key < txns.keyAt.length; key++) {
    ahead.from(txns.keyAt[key]!);
    indexWrites(txns, key, writers);
    traceKey(tracer, key, writers);
  }
  tracer.findLostUpdates(() => true);
  return {
    txns,
    source: tracer.source,
    committed: tracer.committed,
    counts: tracer.counts,
    lists: undefined,
    overwriter: findOverwriters(tracer),
  };
}

function findOverwriters({ txns, source }: ReadTracer): Int32Array {
  const { count, firstStep, key, role, owner } = txns;
  const overwriter = new Int32Array(source.length).fill(-1);
  const lastWriter = new Int32Array(txns.keyAt.length).fill(-1);
  for (let txn = 0; txn < count; txn++) {
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++)
      if (role[step] !== READ) lastWriter[key[step]!] = txn;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      const version = source[step]!;
      if (role[step] !== READ || version < 0 || owner[version] === txn || lastWriter[key[step]!] !== txn) continue;
      if (overwriter[version]! < 0) overwriter[version] = txn;
    }
  }
  return overwriter;
}

function traceKey(tracer: ReadTracer, key: number, writers: IntMap): void {
  const { owner, role, valueAt, values, stepsOfKey } = tracer.txns;
  const { starts, members } = stepsOfKey;
  for (let at = starts[key]!; at < starts[key + 1]!; at++) {
    const read = members[at]!;
    if (role[read] !== READ) continue;
    const value = values.identity(valueAt[read]!);
    const write = writers.get(value);
    tracer.trace(read, write >= 0 ? write : value === NULL ? INITIAL : UNWRITTEN);
    if (write >= 0) {
      if (tracer.observe(write)) tracer.report({ type: "G1a", read, write });
      if (owner[write] === owner[read] && write > read) tracer.report({ type: "future-read", read, write });
    } else if (value !== NULL) tracer.report({ type: "garbage-read", read, elementAt: valueAt[read]! });

    const previous = at > starts[key]! ? members[at - 1]! : -1;
    if (previous >= 0 && owner[previous] === owner[read] && values.identity(valueAt[previous]!) !== value) {
      tracer.report({ type: "internal", read, since: [previous] });
      tracer.requireOwnWrite(at, (own) => values.identity(valueAt[own]!) === value);
    }
  }
}
