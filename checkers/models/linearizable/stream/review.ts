/** A second pass, which gathers the keys that the first found invalid or could not decide, and checks each whole. */

import { inputOf } from "../../../engine/input.ts";
import { EVERY_KEY, type KeyRule, keyAtOf } from "../../../engine/keys.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import type { Ending, Watcher } from "../../../engine/stream.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import { type Cell, cellAt } from "../spec/cells.ts";

export interface Doubt {
  readonly keys: ReadonlySet<Cell>;
  readonly rule: KeyRule;
  /** Of the first pass. It stands if it is `invalid` and those keys are too long to hold. */
  readonly judgement: Judgement;
}

/** An explanation holds its key's operations as objects, so a review gathers only a share of what may be held as columns. */
export function isTooLongToReview(events: number, { short }: WindowSizes): boolean {
  return events > short / 8;
}

export class KeyReview implements Watcher {
  readonly needsRechecks = false;
  private readonly checker: Checker;
  private readonly options: CommonOptions;
  private readonly sizes: WindowSizes;
  private readonly doubt: Doubt;
  private isTooLong = false;

  constructor(checker: Checker, options: CommonOptions, sizes: WindowSizes, doubt: Doubt) {
    this.checker = checker;
    this.options = options;
    this.sizes = sizes;
    this.doubt = doubt;
  }

  judge(): undefined {}

  trim(events: RecentEvents): void {
    if (events.isDueForTrim(this.sizes.margin)) this.gather(events);
  }

  finish(events: RecentEvents): Ending {
    const { activity, coverage } = this.doubt.judgement;
    this.gather(events);
    if (this.isTooLong) return { judgement: this.doubt.judgement, operations: null };
    const judgement = this.checker.check(inputOf(events.values, events.operations, this.options));
    return { judgement: { ...judgement, activity, coverage: { ...judgement.coverage, keys: coverage!.keys! } } };
  }

  private gather(events: RecentEvents): void {
    const { keys, rule, judgement } = this.doubt;
    const { values, operations } = events;
    const kept = new Uint8Array(operations.count);
    for (let operation = 0; operation < operations.count && !this.isTooLong; operation++) {
      const at = keyAtOf(values, operations, operation, rule);
      kept[operation] = Number(at === EVERY_KEY || keys.has(cellAt(values, at)));
    }
    events.trim(kept, true);
    this.isTooLong ||= judgement.verdict === "invalid" && isTooLongToReview(events.values.history.length, this.sizes);
  }
}
