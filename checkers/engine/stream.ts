/**
 * One pass over a run, in bounded memory: open, push the events in chunks, finish. Files and live runs both take it.
 *
 * The model's watcher judges a window at a time, and says what may be forgotten. Offline, windows end at fixed
 * positions, so the answer does not depend on how the events were cut into chunks. Live, each chunk ends one.
 *
 * A pass need not settle the run. It may ask for another that knows what it has learnt, or leave the run to the check
 * of the whole history.
 */

import { AlibiError } from "../../histories/errors.ts";
import type { History } from "../../histories/history.ts";
import type { Operations } from "../../histories/operations.ts";
import { buildReport, liveReport } from "./check.ts";
import { inputOf } from "./input.ts";
import type { Checker, Judgement, ModelCore, Proof } from "./model.ts";
import { optionsIn } from "./option-types.ts";
import type { CommonOptions } from "./options.ts";
import { RecentEvents } from "./recent-events.ts";
import { claimantsAmong, requireModelFits, SAMPLED_OPERATIONS } from "./recognise.ts";
import type { Report } from "./report.ts";
import { SERVICE_LEVEL_OPTIONS } from "./service-level-options.ts";
import { ShapeFinder, withShape } from "./shape.ts";
import { Tally } from "./tally.ts";
import { stretchOf, type WindowSizes, weightBoundOf } from "./window-sizes.ts";

/** A model's part of a pass. */
export interface Watcher {
  /**
   * Judges the latest batch, and returns a proof only of what no later event can explain. It throws for a bad operation
   * anywhere in the batch, whatever else it finds. Unless `isLive`, it may put both off until `finish`.
   * A batch with a gap is the last but one, at most.
   */
  judge(events: RecentEvents, isLive: boolean): Proof | undefined;
  /** Lets go of the events that it no longer needs, if it is time to. */
  trim(events: RecentEvents): void;
  /** The judgement of the run, or a watcher for another pass, or nothing if the history must be checked whole. */
  finish(events: RecentEvents): Ending | Watcher | undefined;
  /** Whether the events so far may be invalid though `judge` has not said so. */
  readonly needsRechecks: boolean;
  /** How many batches it would rather judge at once. */
  readonly batches?: number;
  /** It is already known that `finish` will give nothing. */
  readonly needsWhole?: boolean;
}

export interface Ending {
  readonly judgement: Judgement;
  /** The kept operations as they were judged, if that is not as they were paired. Null if they do not hold the anomalies. */
  readonly operations?: Operations | null;
}

export type Watch = (checker: Checker, options: CommonOptions, sizes: WindowSizes) => Watcher;

export interface Opening {
  readonly model: ModelCore;
  /** Those to suggest if the operations are plainly not of `model`. */
  readonly models: readonly ModelCore[];
  readonly checker: Checker;
  readonly options: CommonOptions;
  /** The operations told the model. */
  readonly isGuessed: boolean;
  /** Chunks come from the service, where an event's line is its position. */
  readonly isLive: boolean;
  readonly sizes: WindowSizes;
  readonly watch: Watch;
  /** How many events an earlier pass had. What that has learnt is no use if the file has grown since. */
  readonly length?: number;
}

export class Stream {
  /** Of all the events that it has taken in. */
  weight = 0;
  private readonly opening: Opening;
  private readonly events: RecentEvents;
  private readonly finder: ShapeFinder;
  private readonly tally: Tally;
  private readonly hasServiceLevels: boolean;
  private options: CommonOptions;
  /** It waits for the values' shape. */
  private watcher: Watcher | undefined;
  /** The weight of the events since a window last ended. */
  private filled = 0;
  private proof: Proof | undefined;
  private error: AlibiError | undefined;

  /** `spent` is the window of an earlier pass. */
  constructor(opening: Opening, spent?: RecentEvents) {
    const { model, checker, options, sizes } = opening;
    this.events = new RecentEvents(spent);
    this.opening = opening;
    this.options = options;
    this.finder = new ShapeFinder(model, options);
    this.tally = new Tally(checker);
    this.hasServiceLevels = optionsIn(SERVICE_LEVEL_OPTIONS, options).length > 0;
    if (this.finder.shape !== "either") this.watcher = opening.watch(checker, options, sizes);
  }

  /** Whether `finish` is sure to give nothing. */
  get needsWhole(): boolean {
    const isLost = this.isOverfull || (this.error !== undefined && this.opening.isGuessed);
    return isLost || this.hasServiceLevels || !this.events.areNamesAscending || Boolean(this.watcher?.needsWhole);
  }

  /** Whether a check of the run so far could find it invalid where `judgeNow` has not. */
  get needsRechecks(): boolean {
    const { events, watcher } = this;
    const mayMiss = watcher ? watcher.needsRechecks : events.operations.count > 0;
    return mayMiss || this.hasServiceLevels || (this.proof !== undefined && !this.stands);
  }

  /** Takes the run's next events. The chunk has its own atoms and tape, and may be overwritten once this returns. */
  push(chunk: History): void {
    const { events, opening } = this;
    for (let from = 0, to = 0; from < chunk.length && !this.error; from = to) {
      if (opening.isLive ? this.isOverfull : this.needsWhole) return;
      const hasGap = events.operations.gap >= 0;
      // After a gap, which events pair depends on those before, so none is dropped and the rest make one batch.
      const mayTrim = !hasGap && events.paired === events.added && this.tally.operations > SAMPLED_OPERATIONS;
      if (mayTrim) this.watcher?.trim(events);
      const batch = opening.isLive ? Infinity : opening.sizes.batch * (this.watcher?.batches ?? 1);
      const wanted = batch - this.filled;
      // Another thread may have read the chunk, so its events are far cheaper to weigh once they have been copied.
      to = weightBoundOf(chunk) < wanted ? chunk.length : stretchOf(chunk, from, wanted).end;
      const weight = events.add(chunk, from, to, opening.isLive);
      this.filled += weight;
      this.weight += weight;
      if (this.filled < batch) continue;
      this.filled = 0;
      if (!hasGap) this.judge();
    }
  }

  /** Judges all that was pushed, and gives a report if that is invalid whatever follows. It throws for bad input. */
  judgeNow(): Report | undefined {
    if (this.events.operations.gap < 0) this.judge();
    if (this.error) throw this.error;
    return this.stands ? liveReport(this.opening.model, this.options, this.proof!, this.tally.counts) : undefined;
  }

  /** The report, or a further pass over the same events, or nothing if the history must be checked whole. */
  finish(): Report | Stream | undefined {
    if (!this.needsWhole) this.judge();
    const { events, opening, options, tally, finder } = this;
    if (this.needsWhole) return undefined;
    if (this.error) throw this.error;
    if (events.added !== (opening.length ?? events.added)) return undefined;
    if (opening.isGuessed && this.endingBeliesGuess) return undefined;
    const totals = tally.finish(inputOf(events.values, events.operations, options), events.positions);
    const ending = this.watcher?.finish(events);
    if (!ending) return undefined;
    if (!("judgement" in ending))
      return new Stream({ ...opening, options, watch: () => ending, length: events.added }, events);
    const { judgement, operations } = ending;
    const input = inputOf(events.values, operations ?? events.operations, options);
    const prepared = { ...opening, input, shape: finder.shape, sharedIndex: undefined, areNamesAscending: true };
    return buildReport(prepared, judgement, totals, operations !== null);
  }

  /** The model was guessed from a first part, but it is the marks at the end of the whole that count. */
  private get endingBeliesGuess(): boolean {
    const { model, models } = this.opening;
    const claimants = claimantsAmong(models, this.events.values, this.events.operations);
    if (model.hasFinalReads) return !claimants.includes(model);
    return claimants.some(({ yieldsTo }) => yieldsTo?.includes(model.name));
  }

  private get isOverfull(): boolean {
    const { events, opening } = this;
    return events.operations.gap >= 0 && events.added - events.paired > opening.sizes.short;
  }

  /** Only a recheck can tell whether an index names one operation, or what a gap's later events make of a witness. */
  private get stands(): boolean {
    const { events, watcher } = this;
    return Boolean(this.proof) && events.areNamesAscending && !(events.operations.gap >= 0 && watcher!.needsRechecks);
  }

  private judge(): void {
    const { events, opening, tally } = this;
    if (this.error || events.paired === events.added) return;
    try {
      const known = events.operations.count;
      events.pair(!this.watcher);
      const { values, operations } = events;
      if (tally.operations <= SAMPLED_OPERATIONS) requireModelFits(opening.model, opening.models, values, operations);
      const shape = this.finder.advance(values, operations, known);
      if (shape === "either") return;
      this.options = withShape(this.options, shape);
      this.watcher ??= opening.watch(opening.checker, this.options, opening.sizes);
      const proof = this.watcher.judge(events, opening.isLive);
      this.proof ??= proof;
      tally.add(inputOf(values, operations, this.options), events);
    } catch (error) {
      if (!(error instanceof AlibiError)) throw error;
      this.error = error;
    }
  }
}
