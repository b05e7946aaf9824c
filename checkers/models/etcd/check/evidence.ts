/** What the answers alone say of the gaps and the keys, whichever writes fill the gaps. */

import { Fault, quoteKey, quoteValue } from "../spec/fault.ts";
import { covers, type RangeStep, type Step, takenSteps } from "../spec/operation.ts";
import type { Call, Misfit } from "./call.ts";
import type { Pool, Uncertain } from "./pool.ts";
import type { Timeline } from "./timeline.ts";

/** An answer shows a value that was put at a gap. */
export interface Pin {
  readonly writers: readonly Uncertain[];
  /** What is wrong if none of them can have put it there. */
  readonly misfit: Misfit;
}

export class Evidence {
  readonly pins = new Map<number, Pin>();
  /** The writes whose values were seen: the one revision that each must have made, or 0 if that is not known. */
  readonly seen = new Map<Uncertain, number>();
  /** The work done so far. */
  steps = 0;
  private readonly timeline: Timeline;
  private readonly pool: Pool;

  constructor(timeline: Timeline, pool: Pool) {
    this.timeline = timeline;
    this.pool = pool;
    if (timeline.slots.every(({ maker, dueBy }) => maker || !dueBy)) return;
    for (const { maker, calls, watches } of timeline.slots) {
      if (maker) this.noteReads(maker);
      if (calls) for (const call of calls) this.noteReads(call);
      if (!watches) continue;
      for (const { call, events } of watches) {
        for (const { key, value, revision, previous } of events) {
          if (value !== undefined) this.note(call, key, value, revision);
          if (previous) this.note(call, key, previous.value, previous.mod);
        }
      }
    }
  }

  /** The last revision, up to this one, at which the answers leave the key only one state. Its version may not matter. */
  settledAt(key: string, upTo: number, needsVersion: boolean): number {
    const { timeline } = this;
    for (let revision = upTo; revision >= timeline.first; revision--) {
      const { maker, calls } = timeline.at(revision);
      this.steps++;
      const write = maker && takenSteps(maker.op).findLast((step) => step.f !== "range" && step.key === key);
      if (write && (write.f === "delete" || !needsVersion)) return revision;
      const settles = (step: Step): boolean =>
        step.f === "range" ? this.shows(step, key, needsVersion) : step.f === "delete" && step.key === key;
      if (calls?.some(({ op }) => takenSteps(op).some(settles))) return revision;
    }
    return 0;
  }

  private shows(step: RangeStep, key: string, needsVersion: boolean): boolean {
    if (!covers(step, key)) return false;
    const { found, count } = step.result!;
    const shown = found.find((each) => each.key === key);
    if (!shown) return found.length === count || (found.length > 0 && key < found.at(-1)!.key);
    if (step.keysOnly || shown.mod === 0 || (needsVersion && shown.version === 0)) return false;
    // No answer tells a key's lease.
    return !this.pool.leasedKeys.has(key) || this.timeline.at(shown.mod)?.maker !== undefined;
  }

  private noteReads(call: Call): void {
    for (const step of takenSteps(call.op)) {
      if (step.f !== "range" || step.keysOnly) continue;
      for (const { key, value, mod } of step.result!.found) this.note(call, key, value, mod);
    }
  }

  private note(call: Call, key: string, value: string, revision: number): void {
    const { timeline, pins, seen } = this;
    if (revision !== 0 && (revision <= timeline.first || revision > timeline.last || timeline.at(revision).maker))
      return;
    const writers = this.pool.writersOf(key, value);
    for (const writer of writers) seen.set(writer, seen.get(writer) || (writers.length === 1 ? revision : 0));
    if (revision === 0 || pins.has(revision)) return;
    const why = (): string =>
      `it has key ${quoteKey(key)} as ${quoteValue(value)} from revision ${revision}, but no write can have put that then`;
    pins.set(revision, {
      writers,
      misfit: { call, fault: new Fault(call.op.f === "watch" ? "reliable" : "value", why, key, revision) },
    });
  }
}
