/**
 * Finds a write for each gap among the revisions, by backtracking that is directed by conflicts (Prosser, 1993).
 *
 * A gap whose value was seen has only the writers of that value to choose from. At any other, the writes that began most
 * recently are tried first, and of those that differ only in values that nobody saw, one stands for all. A misfit
 * depends on a few keys since the answers last settled them, so it rules out at once every write that leaves those alone.
 */

import { get } from "../../../graph/sorted-map.ts";
import { writesOf } from "../spec/operation.ts";
import type { Change } from "../spec/state.ts";
import { type Call, Impasse } from "./call.ts";
import { Conflict } from "./conflict.ts";
import { type Pool, Uncertain } from "./pool.ts";
import type { Replay } from "./replay.ts";
import { UNREACHED } from "./timeline.ts";

/** How many of the latest writes a gap may choose from. Where the search is stuck, it starts over with the next. */
const WIDTHS = [24, 400, Infinity];
/** The steps that it may be stuck for, for each write of the width. */
const PATIENCE = 400;

interface Gap {
  readonly revision: number;
  /** The writes to try first. Unless they are all that can be, the pool's follow, from `cursor` down. */
  readonly listed: Uncertain[];
  cursor: number;
  looked: number;
  current: Uncertain | undefined;
  /** What the current one changed, if it was legal. */
  changes: readonly Change[] | undefined;
  readonly tried: Set<string | Uncertain>;
  readonly failures: [Uncertain, Conflict][];
  /** Those that earlier gaps have. */
  readonly taken: Uncertain[];
  /** Conflicts that rule out every write which leaves their keys alone. */
  readonly blankets: Conflict[];
}

export class GapSearch {
  /** The open choices, by revision. */
  private readonly gaps: Gap[] = [];
  private readonly replay: Replay;
  private readonly pool: Pool;
  private width = 0;

  constructor(replay: Replay, pool: Pool) {
    this.replay = replay;
    this.pool = pool;
  }

  /** After a success, the call that made each revision which no transaction claims. */
  get choices(): { readonly revision: number; readonly call: Call }[] {
    return this.gaps.map(({ revision, current }) => ({ revision, call: current!.call }));
  }

  /** It gives up after `maxSteps`, or `maxStuck` with no progress, and then gives the revision that it got to. */
  run(maxSteps: number, maxStuck: number): "found" | Impasse | number {
    const { replay, gaps } = this;
    const { timeline } = replay;
    const { first, last, base } = timeline;
    let [revision, furthest, lowest] = [first, first, first + 1];
    let [progressAt, widenedAt] = [0, 0];
    let conflict = replay.begin();
    for (;;) {
      if (!conflict) {
        if (revision === last) return "found";
        if (++revision > furthest) {
          furthest = lowest = revision;
          progressAt = widenedAt = replay.steps;
          this.width = 0;
        }
        const { maker } = timeline.at(revision);
        if (maker) conflict = this.enter(revision, maker, undefined);
        else conflict = this.advance(this.open(revision));
        continue;
      }
      const gap = gaps.at(-1);
      const isFinal = !gap || conflict.floor >= gap.revision;
      if (isFinal && !conflict.isPartial) {
        return new Impasse(replay.misfit!, !conflict.isUnsure && conflict.floor >= base.lastGap);
      }
      if (replay.steps > maxSteps || replay.steps - progressAt > maxStuck) return furthest;
      if (isFinal || replay.steps - widenedAt > PATIENCE * WIDTHS[this.width]!) {
        this.width = Math.min(this.width + 1, WIDTHS.length - 1);
        widenedAt = replay.steps;
        while ((gaps.at(-1)?.revision ?? 0) >= lowest) gaps.pop();
        replay.undo(lowest);
        [revision, conflict] = [lowest - 1, undefined];
        continue;
      }
      revision = gap.revision;
      lowest = Math.min(lowest, revision);
      conflict = this.retry(gap, conflict.upTo(revision));
    }
  }

  private open(revision: number): Gap {
    const { timeline, evidence } = this.replay;
    const pin = evidence.pins.get(revision);
    const { calls = [], dueBy } = timeline.at(revision);
    const revocations = calls.filter(({ op }) => op.f === "revoke").map((call) => new Uncertain(call));
    const gap = {
      revision,
      listed: (pin?.writers ?? revocations).filter(({ call }) => call.start < dueBy!.end),
      cursor: pin ? 0 : this.pool.countBefore(dueBy!.end),
      looked: 0,
      current: undefined,
      changes: undefined,
      tried: new Set<string>(),
      failures: [],
      taken: [],
      blankets: [],
    };
    this.gaps.push(gap);
    return gap;
  }

  private enter(revision: number, call: Call, gap: Gap | undefined): Conflict | undefined {
    const { replay } = this;
    const made = replay.make(revision, call);
    if (gap) gap.changes = made instanceof Conflict ? undefined : made.latest.changes;
    if (made instanceof Conflict) return made;
    const barred = gap?.changes?.find(({ key }) => replay.bars.get(revision)?.has(key));
    return barred ? new Conflict().on(barred.key, revision - 1) : replay.observe(revision, made);
  }

  /** The gap's present write has led to the conflict. */
  private retry(gap: Gap, conflict: Conflict): Conflict | undefined {
    return this.noteFailure(gap, conflict) ?? this.advance(gap);
  }

  /** Gives a conflict if that leaves the gap nothing to try. */
  private noteFailure(gap: Gap, conflict: Conflict): Conflict | undefined {
    gap.failures.push([gap.current!, conflict]);
    if (!gap.changes || gap.changes.some(({ key }) => conflict.bearsOn(key))) return undefined;
    gap.blankets.push(conflict);
    const barred = this.replay.bars.get(gap.revision);
    return [...conflict.floors.keys()].every((key) => barred?.has(key)) ? this.close(gap, conflict) : undefined;
  }

  /** Goes on to the next write that fits the gap's own revision. With none left, it gives the reason. */
  private advance(gap: Gap): Conflict | undefined {
    const { replay } = this;
    const { revision } = gap;
    for (;;) {
      replay.undo(revision);
      gap.current = this.nextWrite(gap);
      if (!gap.current) return this.close(gap, this.reasons(gap));
      replay.use(gap.current, revision);
      const conflict = this.enter(revision, gap.current.call, gap);
      if (!conflict) return undefined;
      const final = this.noteFailure(gap, conflict.upTo(revision));
      if (final) return final;
    }
  }

  private close({ revision }: Gap, conflict: Conflict): Conflict {
    const { replay, gaps } = this;
    const { timeline, evidence } = replay;
    gaps.pop();
    replay.undo(revision);
    replay.note(
      revision - 0.5,
      evidence.pins.get(revision)?.misfit ?? { call: timeline.at(revision).dueBy!, fault: UNREACHED },
    );
    return conflict.upTo(gaps.at(-1)?.revision ?? timeline.base.lastGap);
  }

  private nextWrite(gap: Gap): Uncertain | undefined {
    const { seen } = this.replay.evidence;
    while (gap.listed.length > 0 || (gap.cursor > 0 && gap.looked < WIDTHS[this.width]!)) {
      const entry = gap.listed.pop() ?? this.pool.writers[--gap.cursor]!;
      this.replay.spend(0.125);
      if (entry.isGone || (seen.get(entry) || gap.revision) !== gap.revision) continue;
      if (entry.usedAt > 0) {
        gap.taken.push(entry);
        continue;
      }
      gap.looked++;
      if (this.isRuledOut(gap, entry) || gap.tried.has(this.identityOf(entry))) continue;
      gap.tried.add(this.identityOf(entry));
      return entry;
    }
    return undefined;
  }

  private identityOf(entry: Uncertain): string | Uncertain {
    return entry.call.end >= 0 || this.replay.evidence.seen.has(entry) ? entry : entry.shape;
  }

  private isRuledOut({ revision, blankets }: Gap, { call: { op } }: Uncertain): boolean {
    if (blankets.length === 0) return false;
    if (op.f !== "revoke") {
      const writes = writesOf(op);
      return blankets.some((conflict) => !writes.some(({ key }) => conflict.bearsOn(key)));
    }
    const { keys } = this.replay.stateAt(revision - 1);
    return blankets.some(({ floors }) => [...floors.keys()].every((key) => get(keys, key)?.lease !== op.lease));
  }

  /** Why no write fills the gap: each one's conflict, and what its effect there depends on. */
  private reasons(gap: Gap): Conflict {
    const { evidence, timeline, bars } = this.replay;
    const { revision } = gap;
    const sum = new Conflict();
    sum.isPartial = gap.cursor > 0;
    sum.isUnsure = timeline.base.lastGap > 0;
    const settled = [new Set<string>(), new Set<string>()];
    const settle = (key: string, needsVersion: boolean): void => {
      if (settled[Number(needsVersion)]!.has(key)) return;
      settled[Number(needsVersion)]!.add(key);
      sum.on(key, evidence.settledAt(key, revision - 1, needsVersion));
    };
    for (const blanket of gap.blankets) {
      sum.add(blanket);
      // Whether a revocation leaves a key alone depends on the key's lease.
      for (const key of blanket.floors.keys()) if (!bars.get(revision)?.has(key)) settle(key, false);
    }
    for (const [entry, conflict] of gap.failures) {
      const { op } = entry.call;
      if (this.isRuledOut(gap, entry)) continue;
      sum.add(conflict);
      if (op.f === "revoke") for (const key of conflict.floors.keys()) settle(key, false);
      if (op.f === "txn") for (const { key, version } of op.conditions) settle(key, version > 0);
      for (const { f, key } of writesOf(op)) if (f === "delete") settle(key, false);
    }
    for (const entry of gap.taken) {
      if (gap.tried.has(this.identityOf(entry)) || this.isRuledOut(gap, entry)) continue;
      if (entry.call.op.f === "revoke") sum.onAll(entry.usedAt - 1);
      for (const { key } of writesOf(entry.call.op)) sum.on(key, entry.usedAt - 1);
    }
    return sum;
  }
}
