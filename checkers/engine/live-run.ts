/** What the live checks of all models share: taking batches in, refusing bad input, and ending with a report. */

import type { History } from "../../histories/history.ts";
import { expectations } from "./expected.ts";
import { type Judgement, type ModelCore, signatureOf } from "./model.ts";
import { optionsIn } from "./option-types.ts";
import { type CommonOptions, reportedOptions } from "./options.ts";
import { RecentEvents } from "./recent-events.ts";
import { requireModelFits, SAMPLED_OPERATIONS } from "./recognise.ts";
import type { Report } from "./report.ts";
import { SERVICE_LEVEL_OPTIONS } from "./service-level-options.ts";
import { ShapeFinder, withShape } from "./shape.ts";

export type Proof = Omit<Judgement, "activity">;

/** A model's part of a live check. */
export interface Watcher {
  /**
   * Judges the latest batch, as far as any gap, and returns a judgement only if it is `invalid`. It throws for a bad
   * operation anywhere in the batch, whatever else it finds.
   */
  judge(events: RecentEvents): Proof | undefined;
  /** Lets go of the events that it no longer needs, if it is time to. */
  trim(events: RecentEvents): void;
  readonly needsRechecks: boolean;
}

export class LiveRun {
  private readonly model: ModelCore;
  private readonly models: readonly ModelCore[];
  private readonly hasServiceLevels: boolean;
  private readonly finder: ShapeFinder;
  private readonly watch: (options: CommonOptions) => Watcher;
  private options: CommonOptions;
  /** Undefined once nothing more can be proved, which frees its memory. The watcher waits for the values' shape. */
  private going: { readonly events: RecentEvents; watcher?: Watcher } | undefined = { events: new RecentEvents() };
  private ending: { readonly report?: Report; readonly error?: unknown } = {};
  private mayMiss: boolean;

  /** `models` are those to suggest if the operations are plainly not of `model`. */
  constructor(
    model: ModelCore,
    models: readonly ModelCore[],
    options: CommonOptions,
    watch: (options: CommonOptions) => Watcher,
  ) {
    this.model = model;
    this.models = models;
    this.options = options;
    this.watch = watch;
    this.finder = new ShapeFinder(model, options);
    this.hasServiceLevels = optionsIn(SERVICE_LEVEL_OPTIONS, options).length > 0;
    if (this.finder.shape !== "either") this.going!.watcher = watch(options);
    this.mayMiss = this.going!.watcher?.needsRechecks ?? false;
  }

  get needsRechecks(): boolean {
    return this.mayMiss || this.hasServiceLevels;
  }

  push(batch: History): Report | undefined {
    try {
      if (this.going && batch.length > 0) this.take(batch, this.going);
    } catch (error) {
      this.going = undefined;
      this.ending = { error };
    }
    if (this.ending.error) throw this.ending.error;
    return this.ending.report;
  }

  private take(batch: History, going: NonNullable<LiveRun["going"]>): void {
    const { events } = going;
    const isSampling = events.coverage.operations <= SAMPLED_OPERATIONS;
    events.add(batch);
    if (isSampling) requireModelFits(this.model, this.models, events.values, events.operations);
    const shape = this.finder.advance(events.values, events.operations, events.firstNew);
    if (shape === "either") {
      this.mayMiss = events.operations.count > 0;
      return;
    }
    if (!going.watcher) {
      this.options = withShape(this.options, shape);
      going.watcher = this.watch(this.options);
      events.firstNew = 0;
    }
    const { watcher } = going;
    const judgement = watcher.judge(events);
    // Only a recheck can tell whether an index names one operation, or what a gap's later events make of a witness.
    const stands = judgement && events.areNamesAscending && !(events.operations.gap >= 0 && watcher.needsRechecks);
    this.mayMiss = watcher.needsRechecks || (judgement !== undefined && !stands);
    if (stands) this.ending = { report: this.reportOf(judgement, events) };
    if (judgement || events.operations.gap >= 0) this.going = undefined;
    else if (events.coverage.operations > SAMPLED_OPERATIONS) watcher.trim(events);
  }

  private reportOf(judgement: Proof, { coverage }: RecentEvents): Report {
    const { consistencyModels, anomalyTypes, anomalies, anomalyCounts, levels } = judgement;
    const signed = anomalies.map((anomaly) => ({ ...anomaly, signature: signatureOf(this.model, anomaly) }));
    const { expect } = this.options;
    return {
      model: this.model.name,
      consistencyModels,
      verdict: "invalid",
      options: reportedOptions(this.model.options, this.options),
      anomalyTypes,
      anomalies: signed,
      anomalyCounts,
      // That a level holds in a part of the run says nothing of the run.
      levels: Object.fromEntries(Object.entries(levels).filter(([, verdict]) => verdict === "invalid")),
      ...(expect && { expected: expectations(this.model, expect, signed) }),
      warnings: judgement.warnings ?? [],
      coverage,
    };
  }
}
