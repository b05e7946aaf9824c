/** Traces register reads to their writes. In a plain history each read has one source. */

import { NULL } from "../../../../histories/tokens.ts";
import type { Anomalies } from "../../../engine/report.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { traceRepeated } from "./repeated-versions.ts";
import { identityOf, indexWrites, READ, type Transactions } from "./transactions.ts";
import { INITIAL, ReadTracer, UNWRITTEN, type Versions } from "./versions.ts";

/** Holds what a trace finds, until it is known that no value repeats. */
class Postponed implements Pick<Anomalies, "add"> {
  /** By type: how to tell the first, and how many there are. */
  private readonly found = new Map<string, { describe: Parameters<Anomalies["add"]>[1]; count: number }>();

  add(type: string, describe: Parameters<Anomalies["add"]>[1]): void {
    if (!this.found.has(type)) this.found.set(type, { describe, count: 0 });
    this.found.get(type)!.count++;
  }

  addTo(anomalies: Anomalies): void {
    for (const [type, { describe, count }] of this.found) for (let i = 0; i < count; i++) anomalies.add(type, describe);
  }
}

export function traceRegisters(txns: Transactions, anomalies: Anomalies): Versions {
  const postponed = new Postponed();
  let tracer = new ReadTracer(txns, postponed);
  const isPlain = !txns.hasRows && !txns.isPart && tracePlain(tracer);
  if (!isPlain) {
    tracer = new ReadTracer(txns, anomalies);
    traceRepeated(tracer);
  }
  const { revisits } = txns;
  for (let i = 0; i < revisits.length; i += 2) tracer.findLostUpdate(revisits[i]!, revisits[i + 1]!);
  if (isPlain) postponed.addTo(anomalies);
  const { source, committed, counts } = tracer;
  return { txns, isPlain, source, committed, counts, lists: undefined, overwriter: findOverwriters(tracer) };
}

/** Gives up, and returns false, at the first value that repeats. */
function tracePlain(tracer: ReadTracer): boolean {
  const { txns } = tracer;
  const writers = new IntMap();
  for (let key = 0; key < txns.keyAt.length; key++) {
    if (!indexWrites(txns, key, writers)) return false;
    traceKey(tracer, key, writers);
  }
  tracer.requireSameRegisters();
  return true;
}

function findOverwriters({ txns, source }: ReadTracer): Int32Array {
  const { revisits, role, owner } = txns;
  const { members } = txns.stepsOfKey;
  const overwriter = new Int32Array(source.length).fill(-1);
  for (let i = 0; i < revisits.length; i += 2) {
    let writes = false;
    for (let at = revisits[i]!; at < revisits[i + 1]!; at++) writes ||= role[members[at]!] !== READ;
    for (let at = revisits[i]!; writes && at < revisits[i + 1]!; at++) {
      const step = members[at]!;
      const version = source[step]!;
      if (role[step] !== READ || version < 0 || owner[version] === owner[step]) continue;
      if (overwriter[version]! < 0) overwriter[version] = owner[step]!;
    }
  }
  return overwriter;
}

function traceKey(tracer: ReadTracer, key: number, writers: IntMap): void {
  const { txns } = tracer;
  const { owner, valueAt } = txns;
  const { starts, members } = txns.readsOfKey;
  for (let at = starts[key]!; at < starts[key + 1]!; at++) {
    const read = members[at]!;
    const value = identityOf(txns, read);
    const write = writers.get(value);
    tracer.trace(read, write >= 0 ? write : value === NULL ? INITIAL : UNWRITTEN);
    if (write >= 0) {
      if (tracer.observe(write)) tracer.report({ type: "G1a", read, write });
      if (owner[write] === owner[read] && write > read) tracer.report({ type: "future-read", read, write });
    } else if (value !== NULL) tracer.report({ type: "garbage-read", read, elementAt: valueAt[read]! });
  }
}
