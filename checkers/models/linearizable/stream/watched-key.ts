/** One key of a live check: its recent operations, and a search that has explained all before them. */

import { INFO, type Value } from "../../../../histories/history.ts";
import type { RecentEvents } from "../../../engine/recent-events.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { describeViolation, type Telling } from "../check/explain.ts";
import { budgetFor, checkWithoutSearch, type KeyOutcome, type KeyViolation, locate } from "../check/key-check.ts";
import { KeySearch } from "../check/key-search.ts";
import { WINDOW_LAYERS } from "../check/window.ts";
import type { Cell } from "../spec/cells.ts";
import { KeyHistory } from "../spec/key-history.ts";
import { type Spec, statesOf } from "../spec/spec.ts";
import type { RunReader } from "./run-reader.ts";

/** One batch may take this many steps on a key, and more for each operation that it adds, so that none stalls a run. */
const STEPS_PER_BATCH = 5_000_000;
const STEPS_PER_NEW_OPERATION = 1000;
/** Before a model is asked to decide the whole key, the search may take this many steps, and one for each operation. */
const STEPS_BEFORE_DECIDING = 20_000;
/** A key that only its model can decide may keep this many operations, if none of them can be retired. */
const MAX_DECIDED_OPERATIONS = 1 << 18;
/** However long ago a key was last used, it keeps this many operations. */
const MIN_KEPT_OPERATIONS = 8;
/** An operation that stays open through this many others on its key may be given up for one that timed out. */
const MAX_OVERTAKING_OPERATIONS = 1024;

interface KeyName {
  readonly identity: Cell;
  /** As a report gives it. */
  readonly value: Value | undefined;
}

export class WatchedKey<State, Op> {
  readonly name: KeyName;
  /** False while only the model's own way of deciding has explained the latest operations. */
  isCaughtUp = true;
  /** How many operations of its own it has had. */
  added = 0;
  /** Its `initial` is the state that any retired operations left. */
  private model: Spec<State, Op>;
  private readonly reader: RunReader<Op>;
  private members: number[];
  private history: KeyHistory<Op>;
  private search: KeySearch<State, Op>;
  private hasNeededDeciding = false;
  private hasRetired = false;
  private lengthWhenRetired = 0;
  /** How many of `members` the search has been given, and the places of those that had not completed. */
  private known = 0;
  private open: number[] = [];
  private dropped = 0;

  constructor(model: Spec<State, Op>, reader: RunReader<Op>, name: KeyName, first: readonly number[]) {
    this.model = model;
    this.reader = reader;
    this.name = name;
    this.members = [...first];
    this.history = new KeyHistory(reader, this.members, -1);
    this.search = new KeySearch(model, this.history);
  }

  /** Whether it still has all its operations. */
  get isWhole(): boolean {
    return this.dropped === 0 && !this.hasRetired;
  }

  add(operation: number): void {
    this.members.push(operation);
    this.added++;
  }

  /** False for an operation that was open so long that its outcome will be ignored. */
  awaits(operation: number): boolean {
    return this.open.some((place) => this.members[place] === operation);
  }

  /** Judges the key up to a position in the run. After anything but `valid`, it can only describe a violation. */
  judge(limit: number, maxSteps: number | undefined): KeyOutcome<State, Op> {
    const isLongTurn = this.members.length - this.known > WINDOW_LAYERS;
    const outcome = this.decide(limit, maxSteps);
    // What a search holds between its turns must be copied by the garbage collector, which costs more than the search.
    if (isLongTurn && outcome.verdict === "valid" && this.isCaughtUp) this.search.shed();
    // Another order of the retired operations might explain it.
    return outcome.verdict === "invalid" && this.hasRetired
      ? { verdict: "unknown", ranOutOf: "memory", at: limit }
      : outcome;
  }

  /**
   * A model that decides without a search reads all that the key has kept, each time. So the start of its order is
   * retired, but for the last `margin` operations, and the key goes on from the state that this leaves.
   */
  retire(margin: number): void {
    const { model, history, members, reader } = this;
    if (!this.hasNeededDeciding || members.length < 2 * (this.lengthWhenRetired + margin)) return;
    this.lengthWhenRetired = members.length;
    const decision = model.decide!(model.initial, () => history.calls());
    if (!decision?.linearizable) return;
    const order = decision.order();
    const { call } = reader.operations;
    const horizon = this.open.length > 0 ? call[members[this.open[0]!]!]! : history.limit;
    const retired = new Set<number>();
    let { initial } = model;
    for (const { op, operation, start, end } of order.slice(
      0,
      Math.max(0, (decision.settled?.(order) ?? order.length) - margin),
    )) {
      const [next] = statesOf(model.step(initial, op));
      if (Math.max(start, end) >= horizon || next === undefined) break;
      initial = next;
      retired.add(operation);
    }
    if (retired.size === 0) return;
    // One that neither changes nor observes anything is in no order.
    const counts = (operation: number, place: number): boolean =>
      call[operation]! >= horizon || history.callAt(place) !== undefined;
    this.members = members.filter((operation, place) => !retired.has(operation) && counts(operation, place));
    this.model = { ...model, initial };
    this.history = new KeyHistory(reader, this.members, -1);
    this.search = new KeySearch(this.model, this.history);
    [this.hasRetired, this.isCaughtUp, this.lengthWhenRetired] = [true, false, this.members.length];
    [this.known, this.open] = [0, []];
    this.moveTo(history.limit);
  }

  private decide(limit: number, maxSteps: number | undefined): KeyOutcome<State, Op> {
    const { model, search, history, members } = this;
    const { steps } = search;
    const allowance = STEPS_PER_BATCH + STEPS_PER_NEW_OPERATION * (members.length - this.known);
    const budget = Math.min(budgetFor(this.dropped + members.length, maxSteps), steps + allowance);
    const trial = steps + STEPS_BEFORE_DECIDING + members.length;
    this.moveTo(limit);

    // A model that needs no search must read the whole key, so it is asked only when the search costs as much.
    const mayDecide = this.dropped === 0 && model.decide !== undefined && steps < budget;
    let outcome = search.decide(mayDecide ? Math.min(budget, trial) : budget);
    const decided = mayDecide && outcome.verdict !== "valid" ? checkWithoutSearch(model, history) : undefined;
    this.isCaughtUp = !decided;
    if (decided) {
      this.hasNeededDeciding = true;
      // Reading the key is what counts. The search's steps decided nothing, and it may need them later.
      search.steps = steps + members.length;
      return decided;
    }
    if (mayDecide && outcome.verdict === "unknown") outcome = search.decide(budget);
    return outcome.verdict === "invalid" ? locate(search, outcome, allowance) : outcome;
  }

  /** Undefined if the operation that is stuck is no longer among the recent ones. */
  describe(events: RecentEvents, found: KeyViolation<State, Op>, isRead: Telling["isRead"]): Anomaly | undefined {
    const { reader, members } = this;
    const operation = members.find((member) => reader.operations.call[member] === found.stuck.start);
    if (operation === undefined) return undefined;
    const [start, end, at] = [found.stuck.start, found.stuck.end, found.at].map((position) => events.eventAt(position));
    // What no state at some event allows, no state at an earlier one does.
    const from = found.proof.from === undefined ? undefined : events.eventAt(found.proof.from);
    const stuck = { ...found.stuck, operation, start: start!, end: end! };
    // What was parsed on the way has its events by their positions in the run.
    const violation = { ...found, at: at!, stuck, proof: { ...found.proof, from }, parsed: undefined };
    const history = new KeyHistory(reader.local, members, at!);
    const telling = { isWhole: this.isWhole, isRead };
    return describeViolation(this.model, history, this.name.value, violation, STEPS_PER_BATCH, telling);
  }

  /** Cuts the search down to the states that the key can be in. It goes on from them if the key is used again. */
  rest(): void {
    if (this.isCaughtUp) this.search.settle(this.open[0] ?? this.known);
  }

  /**
   * Drops the operations that ended before a position in the run, and marks the others in `kept`. It returns false,
   * and is of no more use, if it would have to keep too many.
   */
  forgetBefore(position: number, kept: Uint8Array): boolean {
    const { members, history } = this;
    const { call } = this.reader.operations;
    const awaited = this.open.find((place) => members.length - place <= MAX_OVERTAKING_OPERATIONS) ?? Infinity;
    const most = Math.min(members.length - MIN_KEPT_OPERATIONS, awaited);
    let old = 0;
    while (old < most && call[members[old]!]! < position && history.endAt(old) < position) old++;
    if (this.hasNeededDeciding) old = 0;
    if (this.hasNeededDeciding && members.length > MAX_DECIDED_OPERATIONS) return false;

    const count = old > 0 ? this.search.forgetBefore(old) : 0;
    if (count > 0) history.horizon = Math.max(history.horizon, call[members[count]!]!);
    for (let place = 0; place < count; place++) history.horizon = Math.max(history.horizon, history.endAt(place));
    members.splice(0, count);
    this.dropped += count;
    this.known -= count;
    this.open = this.open.filter((place) => place >= old).map((place) => place - count);
    for (const operation of members) kept[operation] = 1;
    return true;
  }

  renumber(numbers: Int32Array): void {
    const { members } = this;
    for (let place = 0; place < members.length; place++) members[place] = numbers[members[place]!]!;
  }

  private moveTo(limit: number): void {
    const { members, open, known } = this;
    const { completion, outcome } = this.reader.operations;
    // An operation that timed out stays what it was while open: uncertain.
    const settled = open.find((place) => outcome[members[place]!] !== INFO);
    this.open = open.filter((place) => completion[members[place]!]! < 0);
    for (let place = known; place < members.length; place++)
      if (completion[members[place]!]! < 0) this.open.push(place);
    this.known = members.length;
    this.search.moveTo(limit, settled ?? known, this.open);
  }
}
