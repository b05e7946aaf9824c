/**
 * The levels at which a transaction sees only some of those before it (Cerone, Bernardi and Gotsman, CONCUR 2015).
 *
 * The order is that of commits. A transaction sees as little as it can: the writers of what it read and, with session
 * order, its session's earlier ones. But for read atomic, it sees what they saw. Under parallel snapshot isolation it
 * also sees the earlier writers of its own keys. No read may be of an earlier version than one that it has seen.
 *
 * A read with a choice takes the latest version that will do. A flag says that it saw a given one.
 */

import { OK } from "../../../../histories/history.ts";
import { type Demand, NONE, type Rules, type Sweep, type Way } from "../../../graph/demands.ts";
import type { Family } from "../spec/levels.ts";
import { type Effects, FLAG_KINDS, flagWay, type Note, OTHER_FLAG, orderWay } from "./effects.ts";
import type { Observations } from "./observations.ts";
import type { WritePair } from "./refutation.ts";
import type { Transactions } from "./transactions.ts";
import { INITIAL, OPEN } from "./versions.ts";

type Sighting = readonly [read: number, version: number];

/** How `by` comes to see a transaction: by a read, by writing after it, or else by its session. */
interface Link {
  readonly by: number;
  readonly sighting?: Sighting;
  readonly pair?: WritePair;
}

/** In places of the order. Another source is usually easier to find than another order. */
const COST_TO_DENY = 4;
const STEPS_PER_READ = 50;
const STEPS_PER_LINK = 10;

export class SightRules implements Rules<Note> {
  steps = 0;
  private readonly seen: Observations;
  private readonly txns: Transactions;
  private readonly effects: Effects;
  private readonly sweep: Sweep;
  private readonly family: Family;
  /** By key, its version; and by write, the one that it replaced. */
  private readonly latest: Int32Array;
  private readonly replaced: Int32Array;
  /** By transaction: its reads of writes, as they were when it was last entered. */
  private readonly sightings: (readonly Sighting[])[];
  /** With session order, by transaction: its session's last acknowledged one before it, or -1. */
  private readonly earlier: Int32Array | undefined;
  /** The sightings that have flags, and by read and version, their places among those. */
  private readonly flagged: Sighting[] = [];
  private readonly places = new Map<number, Map<number, number>>();

  constructor(seen: Observations, effects: Effects, sweep: Sweep, family: Family, inSessions: boolean) {
    const { txns } = seen;
    this.seen = seen;
    this.txns = txns;
    this.effects = effects;
    this.sweep = sweep;
    this.family = family;
    this.latest = new Int32Array(txns.keyAt.length).fill(INITIAL);
    this.replaced = new Int32Array(txns.key.length);
    this.sightings = new Array(txns.count).fill([]);
    this.earlier = inSessions ? earlierInSession(txns) : undefined;
  }

  enter(txn: number): Demand<Note> | undefined {
    const { seen, effects, latest, replaced } = this;
    const { count, firstStep, key, owner } = this.txns;
    if (txn >= count || !effects.tookEffect[txn]) return undefined;
    const sightings: Sighting[] = [];
    /** By transaction that it must not see: a sighting, and the write that would outdate it. */
    const unseen = new Map<number, readonly [Sighting, number]>();
    for (const read of this.readsOf(txn)) {
      const version = this.choose(read);
      if (version === OPEN) return this.demandSource(read);
      const sighting = [read, version] as const;
      if (version >= 0) sightings.push(sighting);
      this.steps += STEPS_PER_READ;
      for (let write = latest[seen.keyOf(read)]!; write !== version; write = replaced[write]!) {
        unseen.set(owner[write]!, [sighting, write]);
        this.steps += STEPS_PER_LINK;
      }
    }
    this.sightings[txn] = sightings;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) replaced[step] = latest[key[step]!]!;
    const demand = unseen.size > 0 ? this.lookBack(txn, unseen) : undefined;
    if (demand) return demand;
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++)
      if (effects.writes(step)) latest[key[step]!] = step;
    return undefined;
  }

  leave(txn: number): void {
    const { count, firstStep, key } = this.txns;
    for (let step = firstStep[txn]!; txn < count && step < firstStep[txn + 1]!; step++) {
      if (this.effects.writes(step)) this.latest[key[step]!] = this.replaced[step]!;
    }
  }

  affected(flag: number, isSet: boolean): number {
    if (flag % FLAG_KINDS !== OTHER_FLAG) return this.effects.changedBy(flag, isSet);
    const [read, version] = this.flagged[Math.floor(flag / FLAG_KINDS)]!;
    const reader = this.seen.txnOf(read);
    const taken = this.sightings[reader]!.find(([other]) => other === read)?.[1] ?? INITIAL;
    return !isSet && taken === version ? reader : NONE;
  }

  assign(flag: number, isSet: boolean): void {
    if (flag % FLAG_KINDS !== OTHER_FLAG) this.effects.assign(flag, isSet);
  }

  private readsOf(txn: number): number[] {
    const { seen } = this;
    const { firstStep, initial } = this.txns;
    const reads: number[] = [];
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (seen.isExternal[step] || this.effects.foundNoRow[step]) reads.push(step);
    }
    for (let number = seen.firstScan[txn]!; number < seen.firstScan[txn + 1]!; number++) {
      const scan = seen.scans[number]!;
      seen.ranges.focus(scan);
      for (const key of seen.ranges.within(scan)) {
        const read = seen.absence(number, key);
        const isTouched = this.latest[key]! >= 0 || initial.has(key) || this.places.has(read);
        if (isTouched && seen.ranges.omits(scan, key)) reads.push(read);
        this.steps++;
      }
    }
    return reads;
  }

  /** The latest version that the read may have seen, or `OPEN` if there is none. */
  private choose(read: number): number {
    const { seen } = this;
    const places = this.places.get(read);
    for (let version = this.latest[seen.keyOf(read)]!; ; version = this.replaced[version]!, this.steps++) {
      const place = places?.get(version);
      const isDenied = place !== undefined && this.sweep.isDenied(FLAG_KINDS * place + OTHER_FLAG);
      if (!isDenied && seen.accepts(read, version)) return version;
      if (version === INITIAL) return OPEN;
    }
  }

  private demandSource(read: number): Demand<Note> {
    const { seen, effects } = this;
    const { position } = this.sweep;
    const reader = seen.txnOf(read);
    this.steps += seen.writeCount(read);
    const ways = seen.candidates(read).map((write) => {
      const writer = this.txns.owner[write]!;
      if (!effects.writes(write)) return effects.enabling(write, position[reader]! - position[writer]!);
      return seen.soleSource(read) === OPEN
        ? this.sightingWay([read, write], true)
        : orderWay(position, writer, reader);
    });
    if (seen.accepts(read, INITIAL)) ways.push(this.sightingWay([read, INITIAL], true));
    if (effects.foundNoRow[read]) effects.addCancelling(ways, read);
    return { ways, note: { reads: [[read, -1]] } };
  }

  /** Searches what the transaction sees, as far back as the first of those that it must not. */
  private lookBack(txn: number, unseen: ReadonlyMap<number, readonly [Sighting, number]>): Demand<Note> | undefined {
    const { effects, earlier, family } = this;
    const { firstStep, owner } = this.txns;
    const { position } = this.sweep;
    let floor = Infinity;
    for (const writer of unseen.keys()) floor = Math.min(floor, position[writer]!);
    // A map's loop also visits what is added during it.
    const links = new Map<number, Link>([[txn, { by: NONE }]]);
    const see = (other: number, link: Link): void => {
      this.steps += STEPS_PER_LINK;
      if (other >= 0 && position[other]! >= floor && !links.has(other)) links.set(other, link);
    };
    for (const [by, link] of links) {
      if (unseen.has(by)) return this.demandBlindness(by, unseen.get(by)!, links);
      if (earlier && (family !== "read-atomic" || !link.sighting)) see(earlier[by]!, { by });
      if (family === "read-atomic" && by !== txn) continue;
      for (const sighting of this.sightings[by]!) {
        const writer = owner[sighting[1]]!;
        // At read atomic, the session is followed back only through itself.
        if (family !== "read-atomic" || !earlier || !this.isEarlierInSession(writer, txn))
          see(writer, { by, sighting });
      }
      for (let step = firstStep[by]!; family === "parallel-snapshot-isolation" && step < firstStep[by + 1]!; step++) {
        const before = this.replaced[step]!;
        if (before >= 0 && effects.writes(step)) see(owner[before]!, { by, pair: [before, step] });
      }
    }
    return undefined;
  }

  private isEarlierInSession(first: number, second: number): boolean {
    const { session, outcome } = this.txns.operations;
    return first < second && session[first] === session[second] && outcome[first] === OK;
  }

  private demandBlindness(
    writer: number,
    [outdated, write]: readonly [Sighting, number],
    links: ReadonlyMap<number, Link>,
  ): Demand<Note> {
    const { effects } = this;
    const { owner } = this.txns;
    const { position } = this.sweep;
    const ways: Way[] = [];
    const [reads, pairs, txns]: [[number, number][], WritePair[], number[]] = [[], [], []];
    const doubt = (sighting: Sighting, missed: number): void => {
      reads.push([sighting[0], missed]);
      if (this.seen.soleSource(sighting[0]) === OPEN) ways.push(this.sightingWay(sighting, false));
    };
    doubt(outdated, write);
    if (outdated[1] >= 0) ways.push(orderWay(position, writer, owner[outdated[1]]!));
    effects.addCancelling(ways, write);
    for (let at = writer; at !== NONE; at = links.get(at)!.by) {
      const { by, sighting, pair } = links.get(at)!;
      txns.push(at);
      if (sighting) doubt(sighting, -1);
      if (!pair) continue;
      pairs.push(pair);
      ways.push(orderWay(position, by, at));
      for (const step of pair) effects.addCancelling(ways, step);
    }
    return { ways, note: { reads, pairs, txns } };
  }

  private sightingWay(sighting: Sighting, isSet: boolean): Way {
    const [read, version] = sighting;
    if (!this.places.has(read)) this.places.set(read, new Map());
    const places = this.places.get(read)!;
    if (!places.has(version)) places.set(version, this.flagged.push(sighting) - 1);
    const flag = FLAG_KINDS * places.get(version)! + OTHER_FLAG;
    if (version === INITIAL) return flagWay(flag, isSet, COST_TO_DENY);
    const edge = orderWay(this.sweep.position, this.txns.owner[version]!, this.seen.txnOf(read));
    return { ...edge, flag, isSet, cost: isSet ? edge.cost : COST_TO_DENY };
  }
}

function earlierInSession({ count, operations: { session, sessionCount, outcome } }: Transactions): Int32Array {
  const latest = new Int32Array(sessionCount).fill(-1);
  const earlier = new Int32Array(count);
  for (let txn = 0; txn < count; txn++) {
    earlier[txn] = latest[session[txn]!]!;
    if (outcome[txn] === OK) latest[session[txn]!] = txn;
  }
  return earlier;
}
