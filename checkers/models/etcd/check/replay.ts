/** Takes the store through the revisions, one writer at a time, and says what each misfit depends on. */

import { addTo } from "../../../graph/groups.ts";
import { get, leaf, merge, remove } from "../../../graph/sorted-map.ts";
import { Fault, quoteKey } from "../spec/fault.ts";
import { covers, type EtcdOp, takenSteps, type WatchOp } from "../spec/operation.ts";
import { type EtcdState, keysWithLease, stateWith } from "../spec/state.ts";
import { rangeFault, stepOrFault } from "../spec/step.ts";
import { revisionFault } from "../spec/watch.ts";
import type { Call, Misfit } from "./call.ts";
import { Conflict } from "./conflict.ts";
import { Evidence } from "./evidence.ts";
import type { Pool, Uncertain } from "./pool.ts";
import type { Timeline } from "./timeline.ts";

type RangeOp = Extract<EtcdOp, { f: "range" }>;
type LeaseOp = Extract<EtcdOp, { lease: string }>;

export class Replay {
  readonly timeline: Timeline;
  readonly evidence: Evidence;
  /** The uncertain writes that have been given a revision, in order. */
  readonly used: Uncertain[] = [];
  /** By gap, keys that a later read shows not to have changed there. */
  readonly bars = new Map<number, Set<string>>();
  /** The one to report: that of the suspect if it has any, and then the one that got furthest. */
  misfit: Misfit | undefined;
  private misfitRank = -1;
  private work = 0;
  private readonly states: EtcdState[] = [];
  private readonly pool: Pool;
  private readonly suspect: number;

  /** `suspect` is the end of a call. */
  constructor(timeline: Timeline, pool: Pool, suspect: number) {
    this.timeline = timeline;
    this.pool = pool;
    this.suspect = suspect;
    this.evidence = new Evidence(timeline, pool);
  }

  get steps(): number {
    return this.work + this.evidence.steps;
  }

  spend(steps: number): void {
    this.work += steps;
  }

  stateAt(revision: number): EtcdState {
    return this.states[revision - this.timeline.first]!;
  }

  begin(): Conflict | undefined {
    return this.observe(this.timeline.first, this.timeline.base.state);
  }

  use(entry: Uncertain, revision: number): void {
    entry.usedAt = revision;
    this.used.push(entry);
  }

  /** Frees the writes of this revision and the later ones. */
  undo(revision: number): void {
    while ((this.used.at(-1)?.usedAt ?? 0) >= revision) this.used.pop()!.usedAt = 0;
  }

  /** The state once the call has made the revision. A conflict for an uncertain call leaves out what its effect depends on. */
  make(revision: number, call: Call): EtcdState | Conflict {
    let before = this.stateAt(revision - 1);
    for (;;) {
      this.work++;
      const next = stepOrFault(before, call.op);
      if (!(next instanceof Fault)) return next.latest.number === revision ? next : idle(call.op);
      if (call.op.f === "revoke") return idle(call.op);
      // A grant that timed out is best left until a put needs it.
      const grant =
        next.lease === undefined ? undefined : this.pool.freeGrant(next.lease, this.timeline.deadline(revision));
      if (!grant) return this.blame(revision, call, next, revision - 1);
      this.use(grant, revision);
      before = stepOrFault(before, grant.call.op) as EtcdState;
    }
  }

  /** Holds the state to every answer that tells of its revision. */
  observe(revision: number, made: EtcdState): Conflict | undefined {
    const { calls } = this.timeline.at(revision);
    const watches = this.timeline.claimsOn(revision, made.latest.changes);
    let state = made;
    if (watches) {
      for (const { call, events } of watches) {
        this.work++;
        const fault = revisionFault(call.op as WatchOp, revision, state.latest.changes, events);
        if (fault) return this.blame(revision, call, fault, revision - 1);
      }
    }
    if (calls) {
      let leased: Map<string, Call[]> | undefined;
      for (const call of calls) {
        const { f } = call;
        this.work++;
        const next =
          f === "range"
            ? rangeFault(state.keys, (call.op as RangeOp).step)
            : f === "txn"
              ? stepOrFault(state, call.op)
              : leftBy(state, call.op);
        if (next instanceof Fault) return this.blame(revision, call, next, revision);
        if (f !== "grant" && f !== "revoke") continue;
        const { lease } = call.op as LeaseOp;
        leased ??= byLease(calls);
        state = withLease(state, lease, leased.get(lease)!);
      }
    }
    this.states[revision - this.timeline.first] = state;
    return undefined;
  }

  note(revision: number, misfit: Misfit): void {
    const rank = revision + (misfit.call.end === this.suspect ? this.timeline.last : 0);
    if (rank > this.misfitRank) [this.misfit, this.misfitRank] = [misfit, rank];
  }

  /** The fault lies in the state of the revision `of`, or in the change after it. */
  private blame(revision: number, call: Call, fault: Fault, of: number): Conflict {
    const { evidence, pool } = this;
    const { key, cause, facts } = fault;
    const conflict = new Conflict();
    if (call.end >= 0) this.note(revision, { call, fault });
    const settle = (each: string, needsVersion: boolean): Conflict =>
      conflict.on(each, evidence.settledAt(each, revision - 1, needsVersion));
    if (fault.lease !== undefined) return pool.leases.has(fault.lease) ? conflict.onAll(0) : conflict;
    if (cause === "condition") {
      // That they all hold takes every one of them.
      for (const each of call.op.f === "txn" ? call.op.conditions : []) settle(each.key, each.version > 0);
      return conflict;
    }
    if (key === undefined) {
      const spans = takenSteps(call.op).filter((step) => step.f === "range");
      for (const each of pool.keys) if (spans.some((span) => covers(span, each))) settle(each, false);
      this.work += pool.keys.size;
      return conflict;
    }
    if (call.op.f === "watch")
      return cause === "is-create" || cause === "prev-kv" ? settle(key, cause === "prev-kv") : conflict.on(key, of);
    const { ours, theirs } = facts ?? {};
    if (!theirs) return settle(key, false);
    if (theirs.mod === 0 || of < revision) return settle(key, true);
    this.bar(key, theirs.mod, revision);
    const isVersion = ours?.mod === theirs.mod && ours.version !== theirs.version;
    return isVersion ? settle(key, true) : conflict.on(key, Math.max(theirs.mod, ours?.mod ?? 0) - 1);
  }

  private bar(key: string, after: number, upTo: number): void {
    const { timeline, bars } = this;
    for (let gap = upTo; gap > Math.max(after, timeline.first); gap--, this.work++) {
      if (!timeline.at(gap).maker) bars.set(gap, (bars.get(gap) ?? new Set<string>()).add(key));
    }
  }
}

/** It would change nothing. A revocation might, if any key had its lease. */
function idle(op: EtcdOp): Conflict {
  return op.f === "revoke" ? new Conflict().onAll(0) : new Conflict();
}

/** Whether or not a revocation made its revision, no key has its lease then. */
function leftBy(state: EtcdState, op: EtcdOp): Fault | undefined {
  if (op.f !== "revoke" || !get(state.leases, op.lease)) return undefined;
  const [left] = keysWithLease(state, op.lease);
  if (left === undefined) return undefined;
  return new Fault("lease", () => `key ${quoteKey(left)} still has the lease at that revision`, left);
}

function byLease(calls: readonly Call[]): Map<string, Call[]> {
  const groups = new Map<string, Call[]>();
  for (const call of calls) if ("lease" in call.op) addTo(groups, call.op.lease, call);
  return groups;
}

/** A lease that exists never makes an answer wrong, so among the calls of one revision a grant goes last if it can. */
function withLease(state: EtcdState, lease: string, calls: readonly Call[]): EtcdState {
  const own = (f: string): Call[] => calls.filter((call) => call.f === f);
  const revocations = own("revoke");
  const exists = own("grant").some(({ end }) => revocations.every(({ start }) => start < end));
  return stateWith(state, {
    leases: exists ? merge(state.leases, leaf(lease, true as const, 0)) : remove(state.leases, lease),
  });
}
