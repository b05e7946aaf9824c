/**
 * Files each answer under the revisions that it tells of, and holds the revisions to real time.
 *
 * A past read is a read of its own revision, and a watch is a claim about the change at each revision that it spans, so
 * no past state is needed. Each revision is made as late as it can be: by the first end of an answer that knows of it.
 */

import { countWhile } from "../../../graph/sorted.ts";
import { Fault } from "../spec/fault.ts";
import { reachOf, type WatchEvent, type WatchOp } from "../spec/operation.ts";
import type { Change } from "../spec/state.ts";
import { firstOf, ownFault } from "../spec/watch.ts";
import { atOf, type Base, type Call, Impasse } from "./call.ts";
import { type Compaction, scheduleCompactions } from "./compactions.ts";
import type { Pool } from "./pool.ts";
import { type Claim, Silences } from "./silences.ts";

export interface Slot {
  /** The acknowledged transaction that made the revision. With none it is a gap. */
  maker: Call | undefined;
  /** The reads of it, and the grants and revocations that were answered with it. */
  calls: Call[] | undefined;
  /** Those of the watches that span it, but for their long silences. */
  watches: Claim[] | undefined;
  /** The call that ends first among those that know of this revision or a later one. */
  dueBy: Call | undefined;
}

export const UNREACHED = new Fault(
  "revision",
  () => "the writes that may have happened by then do not bring the store to that revision",
);
const BEHIND = new Fault("revision", () => "the store was past that revision");
const TAKEN = new Fault("revision", () => "only one write can have that revision");
const AHEAD = new Fault("revision", () => "it reads a revision that its own header has not reached");
const NO_EVENTS: readonly WatchEvent[] = [];
/** A shorter silence is quicker to file under each of its revisions. */
const MIN_SILENT_REVISIONS = 32;

export class Timeline {
  readonly base: Base;
  /** The revision of the base, which has the first slot. */
  readonly first: number;
  readonly slots: Slot[] = [];
  compactions: readonly Compaction[] = [];
  private readonly silences = new Silences();

  private constructor(base: Base) {
    this.base = base;
    this.first = base.state.latest.number;
    this.reach(this.first);
  }

  /** `calls` are those with an outcome, and the compactions without. */
  static of(base: Base, calls: readonly Call[], pool: Pool): Timeline | Impasse {
    const timeline = new Timeline(base);
    const compactions = scheduleCompactions(base, calls.filter(bearsOnCompaction));
    if (compactions instanceof Impasse) return compactions;
    timeline.compactions = compactions;
    return (
      timeline.fileAll(calls, timeline.first + calls.length + pool.writers.length) ??
      timeline.checkTimes(calls, pool) ??
      timeline
    );
  }

  get last(): number {
    return this.first + this.slots.length - 1;
  }

  at(revision: number): Slot {
    return this.slots[revision - this.first]!;
  }

  /** What the watches say of a revision that made these changes, in the order of their calls. */
  claimsOn(revision: number, changes: readonly Change[]): readonly Claim[] | undefined {
    const { watches } = this.at(revision);
    if (this.silences.isEmpty) return watches;
    const broken = changes.flatMap(({ key }) => this.silences.brokenBy(key, revision));
    return broken.length === 0 ? watches : broken.concat(watches ?? []).sort((a, b) => a.rank - b.rank);
  }

  /** The event just before which the revision is made. */
  deadline(revision: number): number {
    if (revision <= this.first) return this.base.time;
    return revision > this.last ? Infinity : this.at(revision).dueBy!.end;
  }

  private reach(revision: number): Slot {
    while (this.last < revision)
      this.slots.push({ maker: undefined, calls: undefined, watches: undefined, dueBy: undefined });
    return this.at(revision);
  }

  private require(revision: number, by: Call): void {
    if (revision <= this.first) return;
    const slot = this.reach(revision);
    if (!slot.dueBy || by.end < slot.dueBy.end) slot.dueBy = by;
  }

  /** No order has more revisions than `most`. */
  private fileAll(calls: readonly Call[], most: number): Impasse | undefined {
    const isWhole = this.base.lastGap === 0;
    for (let rank = 0; rank < calls.length; rank++) {
      const call = calls[rank]!;
      if (call.end < 0) continue;
      if (knownRevision(call) > most) return new Impasse({ call, fault: UNREACHED }, isWhole);
      const impasse = call.f === "watch" ? this.fileWatch(call, call.op as WatchOp, rank) : this.file(call);
      if (impasse) return impasse;
    }
    this.silences.sort();
    for (const { at, forcedBy } of this.compactions) {
      if (at > most) return new Impasse({ call: forcedBy, fault: UNREACHED }, isWhole);
      this.require(at, forcedBy);
    }
    const { slots } = this;
    for (let i = slots.length - 2; i > 0; i--) {
      const later = slots[i + 1]!.dueBy!;
      if (later.end < (slots[i]!.dueBy?.end ?? Infinity)) slots[i]!.dueBy = later;
    }
    return undefined;
  }

  private file(call: Call): Impasse | undefined {
    const { revision: header, makes } = call;
    const { first, base } = this;
    if (header === 0) return undefined;
    const past = call.f === "range" ? atOf(call) : 0;
    const revision = past || header;
    if (revision > header) return new Impasse({ call, fault: AHEAD }, true);
    this.require(header, call);
    if (past > 0) {
      const { compactions } = this;
      const next = compactions[countWhile(compactions, ({ at }) => at <= past)];
      if (next && next.forcedBy.end < call.start) {
        const fault = new Fault("compaction", () => `the store was compacted at revision ${next.at}`);
        return new Impasse({ call, fault, rival: next.forcedBy }, base.compacted < 0 || next.call.end >= 0);
      }
      if (next) this.require(header, next.forcedBy);
    }
    if (revision < first + Number(makes)) {
      // Only a stream has a past that it cannot look at.
      const isSure = first === 1 || (revision === header && call.start > base.time);
      return call.end <= base.seen ? undefined : new Impasse({ call, fault: BEHIND }, isSure);
    }
    const slot = this.reach(revision);
    if (makes && slot.maker) return new Impasse({ call, fault: TAKEN, rival: slot.maker }, true);
    if (makes) slot.maker = call;
    else if (slot.calls) slot.calls.push(call);
    else slot.calls = [call];
    return undefined;
  }

  private fileWatch(call: Call, op: WatchOp, rank: number): Impasse | undefined {
    const fault = ownFault(op);
    if (fault) return new Impasse({ call, fault }, true);
    const [from, to] = [firstOf(op), reachOf(op)];
    if (from <= Math.min(this.first, to) && call.end > this.base.seen)
      return new Impasse({ call, fault: BEHIND }, false);
    this.require(to, call);
    let next = 0;
    for (let revision = Math.max(from, this.first + 1); revision <= to; revision++) {
      while (next < op.events.length && op.events[next]!.revision < revision) next++;
      const nextEvent = op.events[next]?.revision ?? to + 1;
      if (nextEvent - revision >= MIN_SILENT_REVISIONS) {
        this.silences.add({ call, rank, events: NO_EVENTS }, revision, nextEvent - 1);
        revision = nextEvent - 1;
        continue;
      }
      let end = next;
      while (end < op.events.length && op.events[end]!.revision === revision) end++;
      const slot = this.at(revision);
      slot.watches ??= [];
      slot.watches.push({ call, rank, events: end > next ? op.events.slice(next, end) : NO_EVENTS });
    }
    return undefined;
  }

  private checkTimes(calls: readonly Call[], pool: Pool): Impasse | undefined {
    const { first, base } = this;
    for (const call of calls) {
      const { revision, start, end } = call;
      const isFuture = call.refusal === "future";
      if (end < 0 || (revision === 0 && !isFuture)) continue;
      const unmade = isFuture ? atOf(call) : revision + Number(!call.makes);
      if (unmade > first ? start < this.deadline(unmade) : end <= base.seen) continue;
      const rival = unmade > first ? this.at(unmade).dueBy : undefined;
      return new Impasse({ call, fault: BEHIND, rival }, unmade > first || start > base.time);
    }
    // Each gap needs a write of its own, which a search would be slow to find out.
    let gaps = 0;
    for (const { maker, calls: own, dueBy } of this.slots) {
      if (!dueBy || maker || own?.some(({ f }) => f === "revoke")) continue;
      if (++gaps > pool.countBefore(dueBy.end))
        return new Impasse({ call: dueBy, fault: UNREACHED }, base.lastGap === 0);
    }
    return undefined;
  }
}

function bearsOnCompaction({ f, refusal }: Call): boolean {
  return f === "compact" ? refusal !== "future" : refusal === "compacted";
}

/** The latest revision that the answer shows the store to have reached. */
export function knownRevision({ f, op, revision }: Call): number {
  return f === "watch" ? reachOf(op as WatchOp) : revision;
}
