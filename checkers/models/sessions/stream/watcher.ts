/**
 * Bounded staleness over a long run. It proves only that a bound is kept, and leaves all else to the check of the whole.
 *
 * Of each value it keeps the write, the first access to end and the last read to begin. It forgets a key's oldest values
 * once none of them can conflict with one that stays. A read of a forgotten value ends the pass.
 */

import { chained, fingerprintAt } from "../../../../histories/fingerprints.ts";
import { firstFractionalTime } from "../../../../histories/fractional-times.ts";
import { FAIL, INFO, nanosBetween } from "../../../../histories/history.ts";
import { hasTested, SAW_WRITE } from "../../../engine/activity.ts";
import { type CheckInput, inputOf, operationName } from "../../../engine/input.ts";
import { eventKeyAt, unpairedAt } from "../../../engine/pairs.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import { Anomalies } from "../../../engine/report.ts";
import type { Ending, Watcher } from "../../../engine/stream.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import { Numbering } from "../../../graph/numbering.ts";
import { boundNotes, lastStartOf, Staleness } from "../check/staleness.ts";
import { STALENESS } from "../spec/levels.ts";
import { boundOf, type SessionOptions } from "../spec/options.ts";
import { INITIAL, readTrace, type Trace } from "../spec/trace.ts";

export class StalenessWatcher implements Watcher {
  /** The pass cannot tell. */
  needsWhole = false;
  /** The smallest that the run keeps so far. */
  private bound = 0;
  private isTested = false;
  private trace: Trace | undefined;
  private lastTime: readonly [seconds: number, nanos: number] = [-Infinity, 0];
  /** The fingerprints of each key and value that was written, and of the keys that have forgotten some. */
  private readonly written = new Numbering();
  private readonly trimmedKeys = new Set<number>();
  private readonly options: SessionOptions;
  private readonly sizes: WindowSizes;

  constructor(options: SessionOptions, sizes: WindowSizes) {
    this.options = options;
    this.sizes = sizes;
  }

  get needsRechecks(): boolean {
    return this.needsWhole;
  }

  judge(events: RecentEvents): undefined {
    const { values, operations, firstEvent } = events;
    const input = inputOf(values, operations, this.options);
    const { trace, strays, ambiguous, activity } = readTrace(input);
    const staleness = new Staleness(input.history, operations);
    const readsForgotten = (source: number, access: number): boolean =>
      source === INITIAL &&
      trace.end[access]! >= firstEvent &&
      this.trimmedKeys.has(this.keyOf(input, trace.operation[access]!));
    this.needsWhole ||=
      strays.length + ambiguous.length > 0 ||
      operations.gap >= 0 ||
      !operations.hasRealTime ||
      staleness.untimedEvent(trace) !== undefined ||
      firstFractionalTime(events.values) >= 0 ||
      !this.keepsTime(events) ||
      !this.hasNewValues(input, events.firstNew) ||
      trace.source.some(readsForgotten);
    if (this.needsWhole) return;
    this.bound = staleness.smallestBound(trace, this.bound);
    this.needsWhole = this.bound === Infinity || this.bound > boundOf(this.options);
    this.isTested ||= hasTested(activity);
    this.trace = trace;
  }

  trim(events: RecentEvents): void {
    const { trace, bound, options } = this;
    if (!events.isDueForTrim(this.sizes.margin)) return;
    const { values, operations } = events;
    const { count, call, completion, outcome } = operations;
    const input = inputOf(values, operations, options);
    const kept = new Uint8Array(count);
    this.trace = undefined;
    if (this.needsWhole) return void events.trim(kept);
    if (!trace) return;
    for (let operation = 0; operation < count; operation++) {
      kept[operation] = Number(outcome[operation] === INFO && operationName(input, operation) === "write");
    }
    if (trace.count > 0) {
      // A value may be read for this long after it was replaced.
      const grace = Number.isFinite(boundOf(options)) ? boundOf(options) : 2 * bound;
      const open = completion.subarray(0, count).indexOf(-1);
      const recent = Math.min(
        events.startOfLast(this.sizes.margin),
        open < 0 ? Infinity : call[open]!,
        values.history.length - 1,
      );
      const horizon = nanosBetween(values.history, call[trace.operation[0]!]!, recent) - grace;
      for (const zones of new Staleness(values.history, operations).zonesOf(trace)) {
        let [cut, latest] = [0, -Infinity];
        for (const [i, zone] of zones.entries()) {
          if (!(zone.firstEnd < horizon)) break;
          // A value is gone for good only once a later write has begun after all that is known of it.
          if (latest < zone.written) cut = i;
          if (zone.write >= 0 && completion[trace.operation[zone.write]!]! < 0) break;
          latest = Math.max(latest, lastStartOf(zone, bound), zone.firstEnd);
        }
        for (const [i, { write, firstEnder, lastReader }] of zones.entries()) {
          for (const access of [write, firstEnder, lastReader])
            if (access >= 0) kept[trace.operation[access]!] = Number(i >= cut);
        }
        if (cut > 0) this.trimmedKeys.add(this.keyOf(input, trace.operation[zones[cut]!.write]!));
      }
    }
    events.trim(kept);
  }

  finish(): Ending | undefined {
    if (this.needsWhole || !this.isTested) return undefined;
    const passed = { consistencyModels: [STALENESS], verdict: "valid", levels: { [STALENESS]: "valid" } } as const;
    return { judgement: { ...passed, ...new Anomalies().summary(), ...boundNotes(this.bound), activity: SAW_WRITE } };
  }

  private keepsTime({ values: { history }, firstEvent }: RecentEvents): boolean {
    let [seconds, nanos] = this.lastTime;
    for (let event = firstEvent; event < history.length; event++) {
      if (history.nanos[event]! < 0) continue;
      if (history.seconds[event]! < seconds || (history.seconds[event] === seconds && history.nanos[event]! < nanos))
        return false;
      seconds = history.seconds[event]!;
      nanos = history.nanos[event]!;
    }
    this.lastTime = [seconds, nanos];
    return true;
  }

  private hasNewValues(input: CheckInput, firstNew: number): boolean {
    const { history, values, operations, options } = input;
    for (let operation = firstNew; operation < operations.count; operation++) {
      if (operations.outcome[operation] === FAIL || operationName(input, operation) !== "write") continue;
      const value = fingerprintAt(values, unpairedAt(history, operations.call[operation]!, options.independent));
      const { size } = this.written;
      if (this.written.add(chained(this.keyOf(input, operation), value)) < size) return false;
    }
    return true;
  }

  private keyOf({ history, values, operations, options }: CheckInput, operation: number): number {
    return fingerprintAt(values, eventKeyAt(history, operations.call[operation]!, options.independent));
  }
}
