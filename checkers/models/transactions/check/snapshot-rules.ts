/**
 * The levels at which a read sees all that committed before some point: it runs the order against a store.
 *
 * A read that gets a wrong answer there does not choose its writer. It only demands that the write in its way come after
 * it, or that one of the writes that would do come between the two.
 */

import { OK } from "../../../../histories/history.ts";
import { type Operations, startOf } from "../../../../histories/operations.ts";
import { type Demand, NONE, type Rules, type Sweep, type Way } from "../../../graph/demands.ts";
import type { Family } from "../spec/levels.ts";
import { type Effects, type Note, orderWay } from "./effects.ts";
import type { Observations } from "./observations.ts";
import { RowIndex } from "./row-index.ts";
import type { Transactions } from "./transactions.ts";
import { INITIAL } from "./versions.ts";
import { WriteTimes } from "./write-times.ts";

export interface Layout {
  readonly family: Family;
  /** The times that the order keeps, if it does. */
  readonly realTime: Operations | undefined;
  /** What to add to a transaction for the vertex at which it reads. With 0 it reads as it commits. */
  readonly toBegin: number;
  /** If given, only these reads may be explained by an unanswered write from long before. */
  readonly patient?: ReadonlySet<number>;
}

const FEW_WRITES = 64;
const PATIENCE_EVENTS = 1024;

export class SnapshotRules implements Rules<Note> {
  steps = 0;
  private readonly seen: Observations;
  private readonly txns: Transactions;
  private readonly effects: Effects;
  private readonly position: Int32Array;
  private readonly layout: Layout;
  /** By key, its version; and by write, the one that it replaced. */
  private readonly latest: Int32Array;
  private readonly replaced: Int32Array;
  /** Under snapshot isolation, by key: the write of the transaction that has begun and not committed, or -1. */
  private readonly holder: Int32Array | undefined;
  /** The keys that have a row. It is kept only if there are scans. */
  private readonly rows: Set<number> | undefined;
  /** The same keys, by what they hold. */
  private readonly index: RowIndex;
  private times: WriteTimes | undefined;

  constructor(seen: Observations, effects: Effects, { position }: Sweep, layout: Layout) {
    const { txns } = seen;
    this.seen = seen;
    this.txns = txns;
    this.effects = effects;
    this.position = position;
    this.layout = layout;
    this.latest = new Int32Array(txns.keyAt.length).fill(INITIAL);
    this.replaced = new Int32Array(txns.key.length);
    this.holder = layout.family === "snapshot-isolation" ? new Int32Array(txns.keyAt.length).fill(-1) : undefined;
    this.rows = seen.scans.length > 0 ? new Set(txns.initial.keys()) : undefined;
    this.index = new RowIndex(seen.scans);
    for (const key of txns.initial.keys()) this.file(key, true);
  }

  enter(vertex: number): Demand<Note> | undefined {
    const txn = this.txnAt(vertex);
    if (txn < 0) return undefined;
    const { firstStep, key } = this.txns;
    const { effects, holder } = this;
    if (vertex === txn + this.layout.toBegin) {
      const demand = this.read(txn) ?? this.scan(txn) ?? this.meetWriters(txn);
      if (demand) return demand;
    }
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++, this.steps++) {
      if (!effects.writes(step)) continue;
      if (holder) holder[key[step]!] = vertex === txn ? -1 : step;
      if (vertex !== txn) continue;
      this.replaced[step] = this.latest[key[step]!]!;
      this.store(key[step]!, step);
    }
    return undefined;
  }

  leave(vertex: number): void {
    const txn = this.txnAt(vertex);
    const { firstStep, key } = this.txns;
    if (txn < 0) return;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (!this.effects.writes(step)) continue;
      if (this.holder) this.holder[key[step]!] = vertex === txn ? step : -1;
      if (vertex === txn) this.store(key[step]!, this.replaced[step]!);
    }
  }

  affected(flag: number, isSet: boolean): number {
    const txn = this.effects.changedBy(flag, isSet);
    return txn === NONE ? NONE : txn + this.layout.toBegin;
  }

  assign(flag: number, isSet: boolean): void {
    this.effects.assign(flag, isSet);
  }

  /** -1 for a junction, or a transaction with no effect. */
  private txnAt(vertex: number): number {
    const { count } = this.txns;
    const txn = vertex < count ? vertex : vertex - this.layout.toBegin;
    const isTxn = vertex < count || (this.layout.toBegin > 0 && txn >= 0);
    return isTxn && this.effects.tookEffect[txn] ? txn : -1;
  }

  private store(key: number, version: number): void {
    const { rows, txns } = this;
    this.file(key, false);
    this.latest[key] = version;
    if (!rows) return;
    this.file(key, true);
    const { tape } = txns.history;
    if (version < 0 ? txns.initial.has(key) : tape[txns.valueAt[version]!] !== tape[0]) rows.add(key);
    else rows.delete(key);
  }

  private file(key: number, isHeld: boolean): void {
    const { index, txns } = this;
    if (!index.isUsed) return;
    const version = this.latest[key]!;
    const value = version < 0 ? (txns.initial.get(key)?.value ?? null) : txns.values.decode(txns.valueAt[version]!);
    index.set(key, value, isHeld);
  }

  private read(txn: number): Demand<Note> | undefined {
    const { seen, latest, effects } = this;
    const { firstStep, key } = this.txns;
    const isLatest = this.layout.family !== "read-committed";
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (!(seen.isExternal[step] || effects.foundNoRow[step]) || seen.accepts(step, latest[key[step]!]!)) continue;
      const demand = isLatest ? this.demandLatest(step) : this.demandAny(step);
      if (demand && effects.foundNoRow[step]) effects.addCancelling(demand.ways, step);
      if (demand) return demand;
    }
    return undefined;
  }

  /** Adya's repeatable read holds no lock on a predicate, so there a scan may have missed whatever read committed lets it. */
  private scan(txn: number): Demand<Note> | undefined {
    const { seen, latest, rows } = this;
    if (!rows) return undefined;
    const { ranges, scans, firstScan } = seen;
    const { family } = this.layout;
    const isLatest = family !== "read-committed" && family !== "repeatable-read";
    if (!isLatest && this.txns.initial.size === 0) return undefined;
    for (let number = firstScan[txn]!; number < firstScan[txn + 1]!; number++) {
      const scan = scans[number]!;
      const within = ranges.within(scan);
      ranges.focus(scan);
      const holders = this.index.matching(scan.predicate);
      this.steps += 4 * (holders?.size ?? 0);
      if (holders && ![...holders].some((key) => ranges.omits(scan, key))) continue;
      for (const key of within.length < rows.size ? within : rows) {
        const read = seen.absence(number, key);
        this.steps += 4;
        if (seen.accepts(read, latest[key]!) || !ranges.omits(scan, key)) continue;
        const demand = isLatest ? this.demandLatest(read) : this.demandAny(read);
        if (demand) return demand;
      }
    }
    return undefined;
  }

  private meetWriters(txn: number): Demand<Note> | undefined {
    const { holder, effects, position } = this;
    const { firstStep, key, owner } = this.txns;
    const { toBegin } = this.layout;
    for (let step = firstStep[txn]!; holder && step < firstStep[txn + 1]!; step++) {
      const other = holder[key[step]!]!;
      if (other < 0 || !effects.writes(step)) continue;
      const ways = [orderWay(position, owner[other]!, txn + toBegin), orderWay(position, txn, owner[other]! + toBegin)];
      for (const write of [other, step]) effects.addCancelling(ways, write);
      return { ways, note: { pairs: [[other, step]] } };
    }
    return undefined;
  }

  private demandLatest(read: number): Demand<Note> {
    const { seen, effects, position } = this;
    const { owner } = this.txns;
    const reader = seen.txnOf(read);
    const begin = reader + this.layout.toBegin;
    const wrong = this.latest[seen.keyOf(read)]!;
    const writer = wrong < 0 ? -1 : owner[wrong]!;
    const ways: Way[] = [];
    if (wrong >= 0) {
      ways.push(orderWay(position, begin, writer));
      effects.addCancelling(ways, wrong);
    }
    const { committed } = seen.versions;
    const { call } = this.txns.operations;
    const isImpatient = this.layout.patient?.has(read) === false;
    let isNarrowed = false;
    const near = this.writesNear(read, writer);
    this.steps += near?.length ?? seen.writeCount(read);
    for (const write of seen.candidates(read, near)) {
      const txn = owner[write]!;
      if (this.endedBefore(reader, txn) || (wrong >= 0 && this.endedBefore(txn, writer))) continue;
      if (isImpatient && !committed[txn] && call[reader]! - call[txn]! > PATIENCE_EVENTS) isNarrowed = true;
      else if (!effects.writes(write)) ways.push(effects.enabling(write, position[begin]! - position[txn]!));
      else
        ways.push(position[txn]! > position[begin]! ? orderWay(position, txn, begin) : orderWay(position, writer, txn));
    }
    return { ways, note: { reads: [[read, wrong]], isNarrowed } };
  }

  /** Where the key has many writes: those that real time may put between `writer` and the read. */
  private writesNear(read: number, writer: number): number[] | undefined {
    const { seen } = this;
    const { realTime } = this.layout;
    if (!realTime || seen.writeCount(read) <= FEW_WRITES) return undefined;
    const reader = seen.txnOf(read);
    const from = writer < 0 ? -1 : startOf(this.txns.history, realTime, writer);
    this.times ??= new WriteTimes(seen, realTime);
    return this.times.between(
      seen.keyOf(read),
      from,
      realTime.outcome[reader] === OK ? realTime.completion[reader]! : Infinity,
    );
  }

  /** Any version from before the reader will do. */
  private demandAny(read: number): Demand<Note> | undefined {
    const { seen, effects, position } = this;
    if (seen.accepts(read, INITIAL)) return undefined;
    for (let version = this.latest[seen.keyOf(read)]!; version >= 0; version = this.replaced[version]!, this.steps++) {
      if (seen.accepts(read, version)) return undefined;
    }
    const reader = seen.txnOf(read);
    this.steps += seen.writeCount(read);
    const ways = seen.candidates(read).map((write) => {
      const txn = this.txns.owner[write]!;
      return effects.writes(write)
        ? orderWay(position, txn, reader)
        : effects.enabling(write, position[reader]! - position[txn]!);
    });
    return { ways, note: { reads: [[read, -1]] } };
  }

  private endedBefore(first: number, second: number): boolean {
    const { realTime } = this.layout;
    return (
      realTime?.outcome[first] === OK && realTime.completion[first]! < startOf(this.txns.history, realTime, second)
    );
  }
}
