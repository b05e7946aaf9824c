/**
 * etcd's key-value store, from its clients' records alone. docs/etcd.md is its specification.
 *
 * Revisions give the order, so the store is replayed along them, and there is a choice only at a gap: a revision that no
 * acknowledged transaction claims. It assumes that the store starts empty and has no other writers, that reads are
 * linearizable, and that a lease ends only by a revocation that the history has.
 *
 * The pass takes a history whole or in batches. Between batches it fixes the start of the order that it has found, and
 * keeps only the later calls and the writes that are still uncertain. If that start proves a bad guess, it is lost.
 */

import { eventName, INFO } from "../../../../histories/history.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { CallReader } from "../../linearizable/spec/key-history.ts";
import type { LinearizabilityWitness } from "../../linearizable/spec/witness.ts";
import type { EtcdOp } from "../spec/operation.ts";
import { etcdSpec } from "../spec/spec.ts";
import { stateWith } from "../spec/state.ts";
import { type Base, type Call, type Misfit, ORIGIN } from "./call.ts";
import { describeViolation } from "./explain.ts";
import { Pool, type Uncertain } from "./pool.ts";
import { orderOf, type Solution, solve } from "./solve.ts";
import { knownRevision } from "./timeline.ts";

/** An open call keeps the order open for this many margins. */
const OPEN_MARGINS = 16;
/** The search for the first bad event follows the misfits for as long as its stride is below this. */
const MAX_FOLLOWED_STRIDE = 256;

/** The operations at hand, as calls. */
class Batch {
  readonly input: CheckInput;
  private readonly positions: Int32Array | undefined;
  private readonly reader: CallReader<EtcdOp>;

  constructor(input: CheckInput, positions: Int32Array | undefined) {
    this.input = input;
    this.positions = positions;
    this.reader = new CallReader(etcdSpec, input.values, input.operations);
  }

  position(event: number): number {
    return this.positions ? this.positions[event]! : event;
  }

  /** The event at which the operation's outcome became known, or infinity. */
  endOf(operation: number): number {
    const { outcome, completion } = this.input.operations;
    return outcome[operation] === INFO ? Infinity : completion[operation]!;
  }

  /** As the prefix that ends with the event `limit` knows it. */
  read(operation: number, limit: number): Call | undefined {
    const { reader } = this;
    const { history, values } = this.input;
    const op = reader.parse(operation, limit);
    if (!op) return undefined;
    const { call, completion } = reader;
    // An answer may itself say that its outcome is unknown.
    const end = completion < 0 || !op.isAcknowledged ? -1 : this.position(completion);
    const { f, revision } = op;
    return {
      op,
      f,
      revision,
      makes: f === "txn" && op.writes && end >= 0,
      refusal: f === "range" || f === "compact" ? op.refusal : undefined,
      start: this.position(call),
      end,
      process: values.scalar(history.process[call]!),
      startName: eventName(history, call),
      endName: eventName(history, Math.max(call, completion)),
    };
  }
}

export class Pass {
  anomaly: Anomaly<LinearizabilityWitness> | undefined;
  /** The revision at which the search gave up. */
  undecided: number | undefined;
  isLost = false;
  revisions = 1;
  private base: Base = ORIGIN;
  /** Those with an outcome, and the compactions without. */
  private calls: Call[] = [];
  private readonly pool = new Pool();
  /** By start, the writes that were open when the last batch ended. */
  private readonly open = new Map<number, Uncertain | Call>();
  private readonly maxSteps: number | undefined;
  private solution: Solution | undefined;
  private limit = -1;

  constructor(maxSteps: number | undefined) {
    this.maxSteps = maxSteps;
  }

  /** Takes the events from `firstEvent` on. After a gap or a verdict it only refuses what is malformed. */
  advance(input: CheckInput, firstEvent: number, positions?: Int32Array): void {
    const { count, call, completion, gap } = input.operations;
    const batch = new Batch(input, positions);
    const isOver = this.anomaly || this.isLost || this.undecided !== undefined;
    const limit = isOver ? -1 : (gap < 0 ? input.history.length : gap) - 1;
    this.solution?.replay.undo(1);
    this.solution = undefined;
    for (let operation = 0; operation < count; operation++) {
      const start = call[operation]!;
      const end = completion[operation]!;
      if (start < firstEvent && end < firstEvent) continue;
      if (start > limit || end > limit) batch.read(operation, Infinity);
      if (start > limit) continue;
      if (start < firstEvent && !this.reopen(batch.position(start), batch.endOf(operation) <= limit)) continue;
      const read = batch.read(operation, limit);
      if (!read) continue;
      if (read.makes) this.pool.noteLeases(read.op);
      const isPooled = read.end < 0 && read.f !== "compact";
      if (!isPooled) this.calls.push(read);
      // Its answer says that its outcome is unknown after all, and the pool takes no call out of turn.
      else this.isLost ||= start < firstEvent;
      if (read.end >= 0 || start < firstEvent) continue;
      const kept = isPooled ? this.pool.add(read) : read;
      if (end < 0) this.open.set(read.start, kept);
    }
    if (limit >= firstEvent && !this.isLost) this.judge(batch, firstEvent, limit);
  }

  /**
   * Forgets the answer that the anomaly blames, and judges the last batch again. It gives where that call began, or
   * nothing if more than a read is to blame.
   */
  overlook(input: CheckInput, firstEvent: number, positions: Int32Array): number | undefined {
    const { at, witness } = this.anomaly!;
    const blamed = this.calls.findLast(({ endName }) => endName === at);
    if (!blamed || blamed.op.writes || !witness.shortest) return undefined;
    this.calls = this.calls.filter((call) => call !== blamed);
    this.anomaly = undefined;
    this.judge(new Batch(input, positions), firstEvent, input.history.length - 1);
    return blamed.start;
  }

  /** The invocations of a valid history that was taken whole, in a legal order. */
  order(): number[] | undefined {
    return this.solution && orderOf(this.solution, this.calls).map(({ start }) => start);
  }

  /** Fixes the order up to `margin` events before the last. */
  commit(margin: number): void {
    if (!this.solution) return;
    const { replay, search } = this.solution;
    const { timeline } = replay;
    const waiting = [...this.open.keys()].filter((start) => start > this.limit - OPEN_MARGINS * margin);
    const horizon = waiting.reduce((a, b) => Math.min(a, b), this.limit - margin);
    const cut = timeline.first - 1 + countWhile(timeline.slots, ({ dueBy }) => !dueBy || dueBy.end < horizon);
    if (cut === timeline.first) return;
    const time = timeline.deadline(cut);
    const compactions = timeline.compactions.filter(({ forcedBy }) => forcedBy.end <= time);
    const compacted = compactions.at(-1)?.at ?? this.base.compacted;
    const state = replay.stateAt(cut);
    const { number, changes, hash } = state.latest;
    this.base = {
      state: stateWith(state, { latest: { number, changes, earlier: undefined, jump: undefined, hash } }),
      time,
      compacted,
      seen: this.limit,
      lastGap: search.choices.findLast(({ revision }) => revision <= cut)?.revision ?? this.base.lastGap,
    };
    replay.undo(cut + 1);
    for (const entry of replay.used) if (entry.call.end < 0) this.pool.remove(entry);
    this.solution = undefined;
    this.calls = this.calls.filter((call) => {
      if (call.revision > 0 || call.f === "watch") return knownRevision(call) >= cut;
      const { op } = call;
      return op.f === "compact" && op.writes ? op.at > compacted : call.end > time;
    });
  }

  /** An operation that was open has completed. Returns whether it must be read again. */
  private reopen(start: number, hasOutcome: boolean): boolean {
    const entry = this.open.get(start);
    this.open.delete(start);
    if (!entry || !hasOutcome) return hasOutcome;
    if ("op" in entry) {
      this.isLost ||= !this.calls.includes(entry);
      this.calls = this.calls.filter((call) => call !== entry);
    } else if (entry.isGone) this.isLost = true;
    else this.pool.remove(entry);
    return true;
  }

  private judge(batch: Batch, firstEvent: number, limit: number): void {
    const outcome = solve(this.base, this.calls, this.pool, this.maxSteps);
    if (outcome.verdict === "valid") {
      this.solution = outcome;
      this.revisions = outcome.replay.timeline.last;
    } else if (outcome.verdict === "unknown") this.undecided = outcome.revision;
    else if (outcome.impasse.isSure) this.anomaly = this.locate(batch, firstEvent, limit, outcome.impasse.misfit);
    else this.isLost = true;
    this.limit = batch.position(limit);
  }

  /** Finds the shortest prefix with no order. The one before this batch had one. */
  private locate(batch: Batch, firstEvent: number, limit: number, found: Misfit): Anomaly<LinearizabilityWitness> {
    const { history, operations } = batch.input;
    const ended = Array.from({ length: operations.count }, (_, operation) => operation)
      .filter((operation) => batch.endOf(operation) >= firstEvent && batch.endOf(operation) <= limit)
      .sort((a, b) => batch.endOf(a) - batch.endOf(b));
    const prefixTo = (index: number) => {
      const event = batch.endOf(ended[index]!);
      const position = batch.position(event);
      const isOpen = (operation: number): boolean =>
        operations.call[operation]! < event && batch.read(operation, limit)?.end !== -1;
      const open = ended
        .slice(index + 1)
        .flatMap((operation) => (isOpen(operation) && batch.read(operation, event)) || []);
      const known = this.calls.filter(({ start, end }) => Math.max(start, end) <= position);
      const calls = [...known, ...open.filter(({ op }) => op.f === "compact")];
      const pool = this.pool.until(
        position,
        open.filter(({ op }) => op.f !== "compact"),
      );
      return { calls, pool, solve: () => solve(this.base, calls, pool, this.maxSteps, position) };
    };
    let [low, high] = [0, ended.length - 1];
    let [misfit, calls] = [found, this.calls];
    for (let stride = 1; low < high; stride *= 2) {
      const end = Math.max(misfit.call.end, misfit.rival?.end ?? -1);
      const near = countWhile(ended, (operation) => batch.position(batch.endOf(operation)) < end);
      const follows = near >= low && near < high && stride < MAX_FOLLOWED_STRIDE;
      const probe = follows ? near : Math.max((low + high) >>> 1, near < high ? 0 : high - stride);
      const prefix = prefixTo(probe);
      const outcome = prefix.solve();
      if (outcome.verdict === "valid") low = probe + 1;
      else if (outcome.verdict === "unknown" || !outcome.impasse.isSure) break;
      else [high, misfit, calls] = [probe, outcome.impasse.misfit, prefix.calls];
    }
    const event = batch.endOf(ended[high]!);
    const own = batch.read(ended[high]!, event);
    const last = own ?? batch.read(ended[high]!, event - 1) ?? misfit.call;
    const violation = {
      last: { ...last, end: batch.position(event), endName: eventName(history, event) },
      hasFailed: !own && low === high,
      misfit,
      earliest: low < high ? eventName(history, batch.endOf(ended[low]!)) : undefined,
    };
    const known = batch.input.isTrial ? undefined : prefixTo(high);
    const all = known && [...known.calls, ...known.pool.calls];
    return describeViolation(violation, calls, all && { all, isWhole: this.base === ORIGIN });
  }
}
