/**
 * The streaming check of the linearizable models. Each key's search goes on from batch to batch, and only recent events
 * are kept. So where a search would have to start over, or a proof reach further back, the key is left to a review.
 */

import { INFO } from "../../../../histories/history.ts";
import type { Values } from "../../../../histories/values.ts";
import { hasTested, noActivity } from "../../../engine/activity.ts";
import { EVERY_KEY, type KeyRule, keyAtOf, keyValue } from "../../../engine/keys.ts";
import type { Judgement, Proof } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import { Anomalies, type Anomaly } from "../../../engine/report.ts";
import type { Ending, Watcher } from "../../../engine/stream.ts";
import type { WindowSizes } from "../../../engine/window-sizes.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { LEVEL, type LinearizableChecker } from "../check/checker.ts";
import { Firsts } from "../check/explain.ts";
import { noteActivity } from "../spec/activity.ts";
import { type Cell, cellAt } from "../spec/cells.ts";
import { KeyHistory } from "../spec/key-history.ts";
import type { Spec } from "../spec/spec.ts";
import { causeOf, type LinearizabilityWitness } from "../spec/witness.ts";
import { isTooLongToReview, KeyReview } from "./review.ts";
import { RunReader } from "./run-reader.ts";
import { WatchedKey } from "./watched-key.ts";

/** At least this many margins of the latest events are kept, and about three times as many at most. */
const KEPT_MARGINS = 16;
const NO_KEY = { identity: null, value: undefined };
const ABRIDGED = "this was explained from recent operations only; the check of the whole history may say more";

export class KeyWatcher<State, Op> implements Watcher {
  /** A search is quickest on long stretches of one key, where little of what it makes outlives the stretch. */
  readonly batches = 4;
  needsWhole: boolean;
  private readonly checker: LinearizableChecker<State, Op>;
  private readonly sizes: WindowSizes;
  private readonly activity = noActivity();
  private readonly anomalies = new Anomalies();
  private readonly firsts = new Firsts();
  /** The keys that are invalid or undecided. */
  private readonly doubted = new Set<Cell>();
  /** How many those had had when they were given up. */
  private doubtedOperations = 0;
  private mayMiss = false;
  private isAbridged = false;
  private readonly model: Spec<State, Op>;
  private readonly options: CommonOptions;
  private readonly keptEvents: number;
  private started: { model: Spec<State, Op>; reader: RunReader<Op>; rule: KeyRule } | undefined;
  /** Null stands for a key that is no longer watched. */
  private readonly keys = new Map<Cell, WatchedKey<State, Op> | null>();
  /** The keys that are not at rest, each with the end of the last batch that used it, earliest first. */
  private readonly lastUses = new Map<WatchedKey<State, Op>, number>();
  /** The operations that belong to every key. They can contradict each other, so they are a key until there is one. */
  private shared: number[] = [];
  private keyless: WatchedKey<State, Op> | undefined;

  constructor(checker: LinearizableChecker<State, Op>, options: CommonOptions, sizes: WindowSizes) {
    this.checker = checker;
    this.model = checker.specFor(options);
    this.options = options;
    this.sizes = sizes;
    this.keptEvents = KEPT_MARGINS * sizes.margin;
    // Windows would spend a budget in their own way.
    this.needsWhole = options.maxSteps !== undefined;
  }

  get needsRechecks(): boolean {
    return this.mayMiss;
  }

  judge(events: RecentEvents): Proof | undefined {
    const { values, operations, firstNew, completed, limit } = events;
    const { reader } = this.start(events);
    reader.update(events, firstNew, completed);
    const touched = this.sortIn(events);
    this.needsWhole ||= !operations.hasRealTime && operations.count > 0;

    // A search that explains a key has parsed all its operations. Bad input must be refused whatever else happens.
    const parseBatch = (): void => {
      for (const operation of completed) if (operation < firstNew) reader.local.read(operation, values.history.length);
      for (let operation = firstNew; operation < operations.count; operation++) {
        reader.local.read(operation, values.history.length);
      }
    };
    const found: { at: number; isWhole: boolean; anomaly: Anomaly }[] = [];
    for (const key of operations.hasRealTime ? touched : []) {
      const outcome = key.judge(limit, this.options.maxSteps);
      this.lastUses.delete(key);
      if (outcome.verdict === "valid") {
        this.lastUses.set(key, limit);
        if (operations.gap < 0) key.retire(this.sizes.margin / 2);
        continue;
      }
      const anomaly =
        outcome.verdict === "invalid" ? key.describe(events, outcome, this.firsts.at(outcome.at)) : undefined;
      if (anomaly) found.push({ at: outcome.at, isWhole: key.isWhole, anomaly });
      this.giveUp(key, anomaly !== undefined);
    }
    const isPartial = !operations.hasRealTime || operations.gap >= 0 || [...touched].some((key) => !key.isCaughtUp);
    if (found.length > 0 || this.doubted.size > 0 || isPartial) parseBatch();
    this.note(completed);
    if (found.length === 0) return undefined;

    for (const { anomaly } of found.sort((a, b) => a.at - b.at)) {
      this.anomalies.add(
        anomaly.type,
        () => anomaly,
        (this.model.variant ?? causeOf)(anomaly.witness as LinearizabilityWitness),
      );
    }
    this.isAbridged ||= found.some(({ isWhole }) => !isWhole);
    return this.judgement;
  }

  finish({ operations: { count, completion } }: RecentEvents): Ending | Watcher | undefined {
    if (this.keyless || !this.started) return undefined;
    this.note(Array.from({ length: count }, (_, operation) => operation).filter((each) => completion[each]! < 0));
    const { judgement, doubted: keys } = this;
    if (keys.size === 0) return { judgement };
    if (judgement.verdict === "invalid" && isTooLongToReview(2 * this.doubtedOperations, this.sizes)) {
      return { judgement, operations: null };
    }
    return new KeyReview(this.checker, this.options, this.sizes, { keys, rule: this.started.rule, judgement });
  }

  /** It leaves out the keys that are undecided. */
  private get judgement(): Judgement {
    const verdict = this.anomalies.types.length > 0 ? "invalid" : "valid";
    return {
      consistencyModels: [LEVEL],
      verdict,
      ...this.anomalies.summary(),
      levels: { [LEVEL]: verdict },
      warnings: this.isAbridged ? [ABRIDGED] : [],
      coverage: { keys: this.keys.size, undecidedKeys: this.doubted.size - this.anomalies.total },
      activity: this.activity,
    };
  }

  private note(ended: readonly number[]): void {
    const { reader } = this.started!;
    if (!hasTested(this.activity)) noteActivity(this.model, new KeyHistory(reader, ended, Infinity), this.activity);
  }

  trim(events: RecentEvents): void {
    // A key rests before a trim can reach its last operations, so that no choice among them is lost untried.
    for (const [key, lastUse] of this.lastUses) {
      if (events.limit - lastUse < this.keptEvents / 2) break;
      this.lastUses.delete(key);
      key.rest();
    }
    if (!this.started || !events.isDueForTrim(2 * this.keptEvents)) return;
    const kept = new Uint8Array(events.operations.count);
    for (const operation of this.shared) kept[operation] = 1;
    for (const key of this.watched()) if (!key.forgetBefore(events.limit - this.keptEvents, kept)) this.giveUp(key);
    const numbers = events.trim(kept);
    for (const key of this.watched()) key.renumber(numbers);
    this.shared = this.shared.map((operation) => numbers[operation]!);
    this.started.reader.update(events, 0, []);
  }

  private start(events: RecentEvents): NonNullable<KeyWatcher<State, Op>["started"]> {
    if (!this.started) {
      const { model } = this;
      const rule = { independent: this.options.independent, appliesToEveryKey: model.appliesToEveryKey };
      this.started = { model, rule, reader: new RunReader(model, events, rule.independent) };
      this.keyless = new WatchedKey(model, this.started.reader, NO_KEY, []);
    }
    return this.started;
  }

  /** Gives the batch's operations to their keys, and returns the keys on which something has changed. */
  private sortIn({ values, operations, firstNew, completed }: RecentEvents): Set<WatchedKey<State, Op>> {
    const { rule } = this.started!;
    const touched = new Set<WatchedKey<State, Op>>();
    const take = (key: WatchedKey<State, Op> | null, operation: number): void => {
      if (!key) return;
      if (operation >= firstNew) key.add(operation);
      else if (!key.awaits(operation) && operations.outcome[operation] !== INFO) this.doubt(key);
    };
    /** The keys of this batch, by their places in `met`. */
    const places = new IntMap();
    const met: (WatchedKey<State, Op> | null)[] = [];
    const sort = (operation: number): void => {
      const keyAt = keyAtOf(values, operations, operation, rule);
      if (!operations.hasRealTime) return;
      if (keyAt === EVERY_KEY) {
        if (operation >= firstNew) this.shared.push(operation);
        for (const key of this.watched()) {
          take(key, operation);
          touched.add(key);
        }
        return;
      }
      const place = places.claim(values.identity(keyAt), met.length);
      if (place === met.length) {
        const { keyless } = this;
        const key = this.keyAt(values, keyAt);
        if (keyless) touched.delete(keyless);
        if (key) touched.add(key);
        met.push(key);
      }
      take(met[place]!, operation);
    };
    for (const operation of completed) if (operation < firstNew) sort(operation);
    for (let operation = firstNew; operation < operations.count; operation++) sort(operation);
    return touched;
  }

  /** Null if it is no longer watched. */
  private keyAt(values: Values, at: number): WatchedKey<State, Op> | null {
    const { model, reader } = this.started!;
    const identity = cellAt(values, at);
    if (!this.keys.has(identity)) {
      this.keys.set(identity, new WatchedKey(model, reader, { identity, value: keyValue(values, at) }, this.shared));
    }
    this.keyless = undefined;
    return this.keys.get(identity)!;
  }

  private *watched(): Generator<WatchedKey<State, Op>> {
    if (this.keyless) yield this.keyless;
    for (const key of this.keys.values()) if (key) yield key;
  }

  private doubt(key: WatchedKey<State, Op>, isExplained = false): void {
    this.mayMiss ||= !isExplained;
    this.needsWhole ||= key === this.keyless;
    this.doubted.add(key.name.identity);
  }

  private giveUp(key: WatchedKey<State, Op>, isExplained = false): void {
    this.doubt(key, isExplained);
    this.doubtedOperations += key.added;
    this.lastUses.delete(key);
    if (key === this.keyless) this.keyless = undefined;
    else this.keys.set(key.name.identity, null);
  }
}
