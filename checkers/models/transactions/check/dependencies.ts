/** The dependencies that hold whatever the unobserved write orders are. Only committed transactions have any. */

import { INVOKE, OK } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import { addTo } from "../../../graph/groups.ts";
import { IntList } from "../../../graph/int-list.ts";
import { DependencyGraph, PROCESS, REALTIME, RW, WR, WW } from "./dependency-graph.ts";
import { FINAL_WRITE, READ } from "./transactions.ts";
import { INITIAL, type ListOrders, UNWRITTEN, type Versions } from "./versions.ts";

export function dataDependencies(versions: Versions): DependencyGraph {
  const { txns, lists, overwriter } = versions;
  const graph = new DependencyGraph(txns.count, 3 * txns.key.length + 4 * txns.count);
  const inference = new Inference(versions, graph);
  for (let key = 0; key < txns.keyAt.length; key++) {
    if (lists) inference.addList(key, lists);
    else inference.addRegister(key, overwriter!);
  }
  return graph;
}

/** An `info` transaction follows its session's earlier ones, but nothing follows it: it may take effect at any time. */
export function addSessionOrder(
  { txns, committed }: Versions,
  graph: DependencyGraph,
  isWanted: (from: number, to: number) => boolean = () => true,
): void {
  const { session, sessionCount, outcome } = txns.operations;
  const latest = new Int32Array(sessionCount).fill(-1);
  for (let vertex = 0; vertex < graph.txnCount; vertex++) {
    const txn = graph.txnOf(vertex);
    if (!committed[txn]) continue;
    const previous = latest[session[txn]!]!;
    if (previous >= 0 && isWanted(graph.txnOf(previous), txn)) graph.add(previous, vertex, PROCESS);
    if (outcome[txn] === OK) latest[session[txn]!] = vertex;
  }
}

/** Real time is a chain of junctions, one for each run of completions, so it takes a linear number of edges. */
export function addRealTimeOrder({ txns, committed }: Versions, graph: DependencyGraph): void {
  const { history, operations } = txns;
  const marks = new Int32Array(history.length);
  const lost = new Map<number, number[]>();
  for (let txn = 0; txn < txns.count; txn++) {
    if (!committed[txn]) continue;
    const start = startOf(history, operations, txn);
    if (history.type[operations.call[txn]!] === INVOKE) marks[start] = txn + 1;
    else addTo(lost, start, txn);
    if (operations.outcome[txn] === OK) marks[operations.completion[txn]!] = ~txn;
  }
  addJunctionChain(marks, lost, graph);
}

/**
 * By event, `marks` has the transaction that it invokes, plus one, or the complement of the one that it acknowledges.
 * `lost` has those whose invocations were lost, and may have come just before it.
 */
function addJunctionChain(marks: Int32Array, lost: ReadonlyMap<number, number[]>, graph: DependencyGraph): void {
  let now = -1;
  let invokedSince = true;
  for (let event = 0; event < marks.length; event++) {
    const mark = marks[event]!;
    if (lost.size > 0 && lost.has(event)) {
      if (now >= 0) for (const txn of lost.get(event)!) graph.add(now, txn, REALTIME);
      invokedSince = true;
    }
    if (mark > 0) {
      if (now >= 0) graph.add(now, mark - 1, REALTIME);
      invokedSince = true;
    } else if (mark < 0) {
      if (invokedSince) {
        const next = graph.addJunction();
        if (now >= 0) graph.add(now, next, REALTIME);
        now = next;
        invokedSince = false;
      }
      graph.add(~mark, now, REALTIME);
    }
  }
}

/** Whether the step is a read of another committed transaction's write, or of the initial version. */
export function isExternalRead({ txns, source, committed }: Versions, step: number): boolean {
  if (txns.role[step] !== READ) return false;
  const write = source[step]!;
  return (
    write === INITIAL || (write >= 0 && txns.owner[write] !== txns.owner[step] && committed[txns.owner[write]!] === 1)
  );
}

/** Whether the step is a committed transaction's final append to its list, and no read shows it. */
export function isUnreadAppend({ txns, committed }: Versions, lists: ListOrders, step: number): boolean {
  if (txns.role[step] !== FINAL_WRITE || lists.place[step]! >= 0) return false;
  return committed[txns.owner[step]!] === 1 && lists.agreed[txns.key[step]!] === 1;
}

class Inference {
  private readonly versions: Versions;
  private readonly graph: DependencyGraph;
  /** Reads of one version, and writes that must come after it in an order that nobody observed. */
  private readonly reads = new IntList();
  private readonly laterWrites = new IntList();
  /** For a list, by place: the first committed append from there on. */
  private readonly nextAppend = new IntList();
  /** For a list, by place: the last committed append before there, or -1. */
  private readonly previousAppend = new IntList();

  constructor(versions: Versions, graph: DependencyGraph) {
    this.versions = versions;
    this.graph = graph;
  }

  addList(key: number, lists: ListOrders): void {
    const { versions, graph, reads, laterWrites, nextAppend } = this;
    const { source } = versions;
    const { owner, readsOfKey, writesOfKey } = versions.txns;
    const lastAppend = this.addObservedOrder(key, lists);
    reads.length = 0;
    laterWrites.length = 0;
    for (let at = writesOfKey.starts[key]!; at < writesOfKey.starts[key + 1]!; at++) {
      if (isUnreadAppend(versions, lists, writesOfKey.members[at]!)) laterWrites.push(writesOfKey.members[at]!);
    }
    // Edges are added in the order of their steps, which decides the cycles that reports show.
    let later = 0;
    for (let at = readsOfKey.starts[key]!; at < readsOfKey.starts[key + 1]!; at++) {
      const read = readsOfKey.members[at]!;
      while (later < laterWrites.length && laterWrites.items[later]! < read) this.addUnread(lastAppend, later++);
      if (!isExternalRead(versions, read) && source[read] !== UNWRITTEN) continue;
      const seen = lists.place[read]!;
      // A list that ends in an element whose append was lost in a gap still shows the appends before it.
      const shown = source[read] === UNWRITTEN && seen >= 0 ? this.previousAppend.items[seen]! : source[read]!;
      if (shown >= 0) graph.add(owner[shown]!, owner[read]!, WR, read);
      if (seen >= nextAppend.length) reads.push(read);
      else if (seen >= 0) graph.add(owner[read]!, owner[nextAppend.items[seen]!]!, RW, read);
    }
    while (later < laterWrites.length) this.addUnread(lastAppend, later++);
    this.addMissedWrites();
  }

  /** Every write overwrites the initial version. Of any other version, only an overwriter that read it is known. */
  addRegister(key: number, overwriter: Int32Array): void {
    const { versions, graph, reads, laterWrites } = this;
    const { source, committed } = versions;
    const { owner, role, readsOfKey, writesOfKey } = versions.txns;
    reads.length = 0;
    laterWrites.length = 0;
    for (let at = readsOfKey.starts[key]!; at < readsOfKey.starts[key + 1]!; at++) {
      const read = readsOfKey.members[at]!;
      if (!isExternalRead(versions, read)) continue;
      if (source[read] === INITIAL) reads.push(read);
      else {
        graph.add(owner[source[read]!]!, owner[read]!, WR, read);
        if (overwriter[source[read]!]! >= 0) graph.add(owner[read]!, overwriter[source[read]!]!, RW, read);
      }
    }
    for (let at = writesOfKey.starts[key]!; reads.length > 0 && at < writesOfKey.starts[key + 1]!; at++) {
      const write = writesOfKey.members[at]!;
      if (role[write] === FINAL_WRITE && committed[owner[write]!]) laterWrites.push(write);
    }
    this.addMissedWrites();
  }

  /** An append that nobody read follows the last that was read, if any. `later` is its place in `laterWrites`. */
  private addUnread(lastAppend: number, later: number): void {
    const { owner } = this.versions.txns;
    const append = this.laterWrites.items[later]!;
    if (lastAppend >= 0) this.graph.add(owner[lastAppend]!, owner[append]!, WW, append);
  }

  /** Adds the ww edges along a list, passing over aborted and unwritten elements. Returns its last append, or -1. */
  private addObservedOrder(key: number, { starts, appends }: ListOrders): number {
    const { owner } = this.versions.txns;
    const { nextAppend, previousAppend } = this;
    let previous = -1;
    nextAppend.length = 0;
    previousAppend.length = 0;
    for (let at = starts[key]!; at < starts[key + 1]!; at++) {
      const append = appends[at]!;
      previousAppend.push(previous);
      if (append < 0 || !this.versions.committed[owner[append]!]) continue;
      if (previous >= 0) this.graph.add(owner[previous]!, owner[append]!, WW, append);
      while (nextAppend.length <= at - starts[key]!) nextAppend.push(append);
      previous = append;
    }
    previousAppend.push(previous);
    return previous;
  }

  /**
   * Each of `reads` missed each of `laterWrites`. A junction keeps that linear, but would lead a reader that is also a
   * writer back to itself. So the first such reader gets edges of its own, and any others, which are lost updates,
   * reach the writers through it.
   */
  private addMissedWrites(): void {
    const { graph } = this;
    const { owner } = this.versions.txns;
    if (this.reads.length === 0 || this.laterWrites.length === 0) return;
    const writes = this.laterWrites.view();
    let junction = -1;
    let updater = -1;
    let next = 0;
    for (let i = 0; i < this.reads.length; i++) {
      const read = this.reads.items[i]!;
      const reader = owner[read]!;
      while (next < writes.length && owner[writes[next]!]! < reader) next++;
      if (next === writes.length || owner[writes[next]!] !== reader) {
        if (junction < 0) {
          junction = graph.addJunction();
          for (let at = 0; at < writes.length; at++) graph.add(junction, owner[writes[at]!]!, RW, writes[at]!);
        }
        graph.add(reader, junction, RW, read);
      } else if (updater >= 0) graph.add(reader, updater, RW, read);
      else {
        updater = reader;
        for (let at = 0; at < writes.length; at++) graph.add(reader, owner[writes[at]!]!, RW, read);
      }
    }
  }
}
