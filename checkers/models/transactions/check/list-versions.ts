/**
 * Recovers each list's order of appends from its longest read, as in Elle (Kingsbury and Alvaro, VLDB 2020).
 * Only the longest read is traced element by element. Any other is compared with it as a run of tokens.
 */

import { OK } from "../../../../histories/history.ts";
import { after } from "../../../../histories/tokens.ts";
import type { Anomalies } from "../../../engine/report.ts";
import { IntList } from "../../../graph/int-list.ts";
import { IntMap } from "../../../graph/int-map.ts";
import type { ReadFault } from "./explain-reads.ts";
import { commonLength, elementsOf, longestReadOf, prefixLength, spanOf } from "./list-reads.ts";
import { ReadAhead } from "./read-ahead.ts";
import { EARLIER_WRITE, indexWrites, READ, type Transactions } from "./transactions.ts";
import { INITIAL, type ListOrders, ReadTracer, UNWRITTEN, type Versions } from "./versions.ts";

/** The first fault of some kind in a list. Every read that is longer than `position` has it. */
interface Flaw {
  readonly position: number;
  readonly type: ReadFault["type"];
  readonly faultOf: (read: number) => ReadFault;
}

export function traceLists(txns: Transactions, anomalies: Anomalies): Versions {
  const tracer = new ListTracer(txns, anomalies);
  const ahead = new ReadAhead(txns.history);
  for (let key = 0; key < txns.keyAt.length; key++) {
    ahead.from(txns.keyAt[key]!);
    tracer.traceKey(key);
    tracer.checkRevisits(key);
  }
  for (const fault of tracer.futureReads) tracer.report(fault);
  const { source, committed, counts } = tracer;
  return { txns, isPlain: true, source, committed, counts, lists: tracer.orders(), overwriter: undefined };
}

class ListTracer extends ReadTracer {
  /** Those within a key's order. A report shows one only if no stray read has the same fault. */
  readonly futureReads: ReadFault[] = [];
  private readonly longestRead = new Int32Array(this.txns.keyAt.length).fill(-1);
  private readonly starts = new Int32Array(this.txns.keyAt.length + 1);
  private readonly agreed = new Uint8Array(this.txns.keyAt.length).fill(1);
  private readonly appends = new IntList(this.txns.key.length);
  private readonly place = new Int32Array(this.txns.key.length).fill(-1);
  /** By append, the same transaction's append to the key before it, or -1. */
  private readonly earlierAppend = new Int32Array(this.txns.key.length);
  /** By append, the last read that was found to hold it, plus one. */
  private readonly seenBy = new Int32Array(this.txns.key.length);
  private readonly writers = new IntMap();
  /** The appends of the longest read, and of a read that disagrees with it. */
  private readonly longest = new IntList();
  private readonly stray = new IntList();
  private readonly strays = new IntList();
  private nextRevisit = 0;

  orders(): ListOrders {
    const { longestRead, starts, place, agreed } = this;
    return { longestRead, starts, appends: this.appends.view(), place, agreed, strays: this.strays.view() };
  }

  traceKey(key: number): void {
    const { txns, longest, place } = this;
    const { starts, members } = txns.readsOfKey;
    indexWrites(txns, key, this.writers);
    this.linkAppends(key);
    const longestRead = longestReadOf(txns, key);
    this.longestRead[key] = longestRead;
    longest.length = 0;
    const flaws = longestRead < 0 ? [] : this.resolve(longestRead, longest);
    const ordered = this.recordOrder(key, flaws);
    for (let at = starts[key]!; at < starts[key + 1]!; at++) {
      const read = members[at]!;
      const length = prefixLength(txns, read, longestRead, longest.length);
      if (length < 0) this.traceStray(key, read, longestRead);
      else {
        this.trace(read, length === 0 ? INITIAL : longest.items[length - 1]!);
        if (flaws.length > 0) this.reportFlaws(flaws, read, length);
        if (length <= ordered) place[read] = length;
      }
    }
  }

  /** The key has just been traced. */
  checkRevisits(key: number): void {
    const { revisits, stepsOfKey } = this.txns;
    let i = this.nextRevisit;
    for (; i < revisits.length && revisits[i]! < stepsOfKey.starts[key + 1]!; i += 2) {
      this.checkRevisit(revisits[i]!, revisits[i + 1]!);
      this.findLostUpdate(revisits[i]!, revisits[i + 1]!);
    }
    this.nextRevisit = i;
  }

  /** One transaction's steps on a key must agree with one another. */
  private checkRevisit(start: number, end: number): void {
    const { place } = this;
    const { role, stepsOfKey } = this.txns;
    // `first` is where those steps start, or the last read among them.
    for (let at = start, first = at, ownLongest = -1; at < end; at++) {
      const step = stepsOfKey.members[at]!;
      if (role[step] !== READ) {
        if (ownLongest >= 0 && place[step]! >= 0 && place[step]! < place[ownLongest]!) {
          this.futureReads.push({ type: "future-read", read: ownLongest, write: step });
        }
        continue;
      }
      if (ownLongest < 0 || place[step]! > place[ownLongest]!) ownLongest = step;
      if (at > first) this.checkInternal(step, first, at);
      first = at;
    }
  }

  protected override sawSame(read: number, other: number): boolean {
    return (
      commonLength(this.txns, read, other) === elementsOf(this.txns, read).length &&
      spanOf(this.txns.token[read]!) === spanOf(this.txns.token[other]!)
    );
  }

  private linkAppends(key: number): void {
    const { earlierAppend } = this;
    const { role, writesOfKey } = this.txns;
    for (let at = writesOfKey.starts[key]!, earlier = -1; at < writesOfKey.starts[key + 1]!; at++) {
      const append = writesOfKey.members[at]!;
      earlierAppend[append] = earlier;
      earlier = role[append] === EARLIER_WRITE ? append : -1;
    }
  }

  private reportFlaws(flaws: readonly Flaw[], read: number, length: number): void {
    for (const flaw of flaws) if (flaw.position < length) this.report(flaw.faultOf(read));
  }

  /** Fills `appends` with the append of each of the read's elements, and returns the flaws among them. */
  private resolve(read: number, appends: IntList): Flaw[] {
    const { values, valueAt, owner, operations, history } = this.txns;
    const flaws: Flaw[] = [];
    const note = (type: Flaw["type"], faultOf: Flaw["faultOf"]): void => {
      if (!flaws.some((flaw) => flaw.type === type)) flaws.push({ position: appends.length, type, faultOf });
    };
    const start = valueAt[read]! + 1;
    let aborted = -1;
    appends.length = 0;
    for (let at = start, end = start + spanOf(this.txns.token[read]!); at < end; at = after(history.tape, at)) {
      const write = this.writers.get(values.identity(at));
      if (write < 0) this.noteGarbage(note, at);
      else {
        const earlier = this.earlierAppend[write]!;
        const repeated = this.seenBy[write] === read + 1;
        const misplaced = earlier >= 0 && this.seenBy[earlier] !== read + 1;
        const failed = this.observe(write);
        const dirty = aborted >= 0 && operations.outcome[owner[write]!] === OK;
        this.seenBy[write] = read + 1;
        if (repeated || misplaced || failed || dirty) {
          this.noteFlaws(note, write, { repeated, misplaced, failed, after: dirty ? aborted : -1 });
        }
        if (failed || dirty) aborted = failed ? write : -1;
      }
      appends.push(write < 0 ? UNWRITTEN : write);
    }
    return flaws;
  }

  /** These are apart from `resolve` so that its loop makes no closures. */
  private noteGarbage(note: (type: Flaw["type"], faultOf: Flaw["faultOf"]) => void, elementAt: number): void {
    note("garbage-read", (read) => ({ type: "garbage-read", read, elementAt }));
  }

  private noteFlaws(
    note: (type: Flaw["type"], faultOf: Flaw["faultOf"]) => void,
    write: number,
    found: { repeated: boolean; misplaced: boolean; failed: boolean; after: number },
  ): void {
    const earlier = this.earlierAppend[write]!;
    if (found.repeated) note("duplicate-elements", (read) => ({ type: "duplicate-elements", read, write }));
    if (found.failed) note("G1a", (read) => ({ type: "G1a", read, write }));
    if (found.misplaced) note("incompatible-order", (read) => ({ type: "incompatible-order", read, write, earlier }));
    if (found.after >= 0) note("dirty-update", (read) => ({ type: "dirty-update", read, write, earlier: found.after }));
  }

  /** Keeps the longest read as the key's order, up to any repeated element. Returns the order's length. */
  private recordOrder(key: number, flaws: readonly Flaw[]): number {
    const { longest } = this;
    const length = flaws.find((flaw) => flaw.type === "duplicate-elements")?.position ?? longest.length;
    if (length < longest.length) this.agreed[key] = 0;
    for (let position = 0; position < length; position++) {
      const write = longest.items[position]!;
      this.appends.push(write);
      if (write >= 0) this.place[write] = position;
    }
    this.starts[key + 1] = this.appends.length;
    return length;
  }

  /** Traces a read that is no prefix of the longest. */
  private traceStray(key: number, read: number, other: number): void {
    const { stray } = this;
    const { owner } = this.txns;
    this.agreed[key] = 0;
    this.report({ type: "incompatible-order", read, other });
    for (const flaw of this.resolve(read, stray))
      if (flaw.type !== "incompatible-order") this.report(flaw.faultOf(read));
    this.trace(read, stray.items[stray.length - 1]!);
    for (const append of stray.view()) if (append >= 0) this.strays.push(append);
    this.strays.push(-1);
    const write = stray.view().find((append) => append > read && owner[append] === owner[read]);
    if (write !== undefined) this.report({ type: "future-read", read, write });
  }

  /**
   * A read must be the transaction's previous read of the key and then its appends since. With no previous read, it
   * must end with its appends so far. Those steps are the key's from `first` up to `end`.
   */
  private checkInternal(read: number, first: number, end: number): void {
    const { role, valueAt, values, stepsOfKey } = this.txns;
    const { members } = stepsOfKey;
    const previous = role[members[first]!] === READ ? members[first]! : -1;
    const appended = end - first - Number(previous >= 0);
    let agrees: boolean;
    if (this.place[read]! >= 0 && (previous < 0 || this.place[previous]! >= 0)) {
      // Both are prefixes of the key's order, so their places tell all.
      const before = this.place[read]! - appended;
      agrees = previous < 0 ? before >= 0 : before === this.place[previous];
      for (let i = 0; agrees && i < appended; i++) agrees = this.place[members[end - appended + i]!] === before + i;
    } else {
      const elements = elementsOf(this.txns, read);
      const before = elements.length - appended;
      agrees = previous < 0 ? before >= 0 : before === elementsOf(this.txns, previous).length;
      agrees &&= previous < 0 || commonLength(this.txns, read, previous) === before;
      for (let i = 0; agrees && i < appended; i++) {
        agrees = values.equal(elements[before + i]!, valueAt[members[end - appended + i]!]!);
      }
    }
    if (agrees) return;
    this.report({ type: "internal", read, since: [...members.subarray(first, end)] });
    this.requireOwnWrite(end, (own) => this.source[read] === own);
  }
}
