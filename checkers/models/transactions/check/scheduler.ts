/**
 * Finds an order of register transactions that keeps real time, serial or of snapshots, by running them. It needs each
 * read traced to its write. It builds no graph, and where there is no order it cannot show why: write-orders.ts does.
 *
 * For a level without real time, it holds only the commits of writers to their invocations, so a snapshot may be as stale
 * as it likes. That is how stores with lagging replicas behave. Failing then proves nothing of the level.
 *
 * It takes the transactions as they were acknowledged, and before each it runs only what that one waits for. A reader
 * waits for its writer. A writer waits until the key's current version has had all its readers, so each write that is
 * run is a guess: that it precedes the key's other writes. A wrong guess shows as a deadlock, or as a wait for something
 * that was invoked too late. The guesses behind those waits cannot all hold, and are kept as a nogood (Stallman and
 * Sussman 1977). The schedule is taken back to before the latest of them, whose writer the nogood now makes wait.
 *
 * A nogood may leave a writer the choice of whom to wait for. Then it is a deadlock only if each choice leads to one.
 * So every nogood is true of all schedules, and each is new: the search ends with an order or with an empty nogood.
 * But it gives up after linear time. With thousands of transactions in flight nogoods can grow long and teach little,
 * and a guess that was made long ago is dear to take back. The solver minds neither as much.
 */

import { invariant } from "../../../../histories/errors.ts";
import { OK } from "../../../../histories/history.ts";
import { operationsWith, startOf } from "../../../../histories/operations.ts";
import { groupBy } from "../../../graph/groups.ts";
import { mix } from "../../../graph/hash.ts";
import { IntList } from "../../../graph/int-list.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { type Order, REAL_TIME_ORDER, SESSION_ORDER } from "../spec/anomaly-types.ts";
import { Harmless } from "./harmless.ts";
import { Nogoods } from "./nogoods.ts";
import { replays } from "./replay.ts";
import { NONE, Schedule } from "./schedule.ts";
import { transactionsWith } from "./transactions.ts";
import { UNJUDGED, type Versions } from "./versions.ts";

/** It may take this many steps, and more for each read and write. 1,000 clients on 20 keys need about 20 for each. */
const BASE_STEPS = 1e7;
const STEPS_PER_OPERATION = 200;
/** A store that is weaker than the level mostly shows it this soon, which spares setting up a schedule of them all. */
const PROBED_TXNS = 500;

/** A move that waits for the next on the path. */
class Wait {
  move = NONE;
  /** As the schedule gives it, where no nogood is the cause. */
  blamed = NONE;
  nogood = NONE;
  /** The pair of the nogood whose second it waits for. */
  pair = NONE;
  /** How far down the path the deadlocks of its earlier pairs reach. Their guesses start at `firstGuess`. */
  reach = 0;
  firstGuess = 0;
}

export class Scheduler {
  private readonly versions: Versions;
  private readonly order: Order;
  private readonly schedule: Schedule;
  private readonly harmless: Harmless | undefined;
  private readonly nogoods: Nogoods;
  /** The `ok` transactions, as they were acknowledged. Those before `turn` have committed. */
  private readonly due: Int32Array;
  private turn = 0;
  /** By transaction, the turn in which it began. It is not kept for those that `Harmless` runs. */
  private readonly turnOf: Int32Array;
  private readonly path: Wait[] = [];
  private readonly depthOf: Int32Array;
  /** The guesses behind the deadlocks on the path, as pairs. */
  private readonly guesses = new IntList();
  private readonly lesson = new IntList();
  private readonly inLesson = new IntMap();
  /** The length of the schedule's start that is no guess. */
  private readonly given: number;
  private isImpossible = false;

  /** Those in `begun` took their snapshots before anything else happened. */
  constructor(versions: Versions, snapshots: boolean, order: Order, begun: readonly number[] = []) {
    const { count, operations } = versions.txns;
    const schedule = new Schedule(versions, snapshots, order === SESSION_ORDER);
    this.order = order;
    this.versions = versions;
    this.schedule = schedule;
    this.harmless = snapshots ? undefined : new Harmless(schedule, operations);
    this.nogoods = new Nogoods(schedule.beganAt);
    this.due = acknowledged(versions);
    this.turnOf = new Int32Array(count);
    this.depthOf = new Int32Array(schedule.placeOf.length);
    for (const txn of begun) {
      this.isImpossible ||= schedule.awaitedBy(txn + schedule.begins) !== NONE;
      schedule.make(txn + schedule.begins);
    }
    this.given = schedule.length;
  }

  /** The order as `replays` takes it, or nothing if there is none, or if it gives up. */
  run(maxSteps: number): Int32Array | undefined {
    const { schedule, due } = this;
    const { count, firstStep } = this.versions.txns;
    const budget = Math.min(maxSteps, BASE_STEPS + STEPS_PER_OPERATION * firstStep[count]!);
    while (this.turn < due.length) {
      if (schedule.placeOf[due[this.turn]!] !== 0) this.turn++;
      else if (this.isImpossible || !this.commit(due[this.turn]!, budget)) return undefined;
    }
    const moves = schedule.beginsAndCommits();
    invariant(replays(this.versions, moves, this.order), "a schedule replays");
    return moves;
  }

  /** Commits the transaction after all that it waits for, or learns from a deadlock. False if the steps ran out. */
  private commit(root: number, maxSteps: number): boolean {
    const { schedule, nogoods, path, depthOf } = this;
    const { history, operations } = this.versions.txns;
    const now = operations.completion[root]!;
    this.guesses.length = 0;
    this.enter(0, root);
    for (let depth = 0; depth >= 0; ) {
      if (schedule.steps + nogoods.steps > maxSteps) return false;
      const wait = path[depth]!;
      const awaited = this.awaitedBy(wait, depth);
      if (awaited === NONE) {
        this.make(wait.move, now);
        if (--depth >= 0) path[depth]!.pair = NONE;
        continue;
      }
      const isTimed = this.order === REAL_TIME_ORDER || schedule.commitsWrites(awaited);
      const start = isTimed ? startOf(history, operations, schedule.txnOf(awaited)) : NONE;
      const isOnPath = depthOf[awaited]! <= depth && path[depthOf[awaited]!]!.move === awaited;
      if (!isOnPath && start <= now) {
        this.enter(++depth, awaited);
        continue;
      }
      depth = this.retreat(depth, isOnPath ? depthOf[awaited]! : this.lastDueBefore(start, depth));
    }
    return true;
  }

  private enter(depth: number, move: number): void {
    if (depth === this.path.length) this.path.push(new Wait());
    const wait = this.path[depth]!;
    wait.move = move;
    wait.pair = NONE;
    wait.firstGuess = this.guesses.length;
    this.depthOf[move] = depth;
  }

  private awaitedBy(wait: Wait, depth: number): number {
    const { schedule, nogoods } = this;
    if (wait.pair !== NONE && schedule.placeOf[nogoods.secondOf(wait.pair)] === 0) return nogoods.secondOf(wait.pair);
    this.guesses.length = wait.firstGuess;
    wait.pair = NONE;
    wait.reach = depth;
    const awaited = schedule.awaitedBy(wait.move);
    wait.blamed = schedule.blamed;
    if (awaited !== NONE || wait.move < schedule.begins) return awaited;
    const txn = schedule.txnOf(wait.move);
    wait.nogood = nogoods.against(txn);
    if (wait.nogood === NONE) return NONE;
    wait.pair = nogoods.nextPairOf(wait.nogood, txn, wait.nogood);
    return nogoods.secondOf(wait.pair);
  }

  private make(move: number, now: number): void {
    const { schedule, harmless } = this;
    if (move >= schedule.begins) this.turnOf[schedule.txnOf(move)] = this.turn;
    if (schedule.isRead[schedule.txnOf(move)]) harmless?.runBefore(now);
    if (harmless) harmless.run(move);
    else schedule.make(move);
  }

  /** The depth of the last on the path that was acknowledged before this event. The root was. */
  private lastDueBefore(event: number, depth: number): number {
    const { outcome, completion } = this.versions.txns.operations;
    for (let at = depth; ; at--) {
      const txn = this.schedule.txnOf(this.path[at]!.move);
      if (outcome[txn] === OK && completion[txn]! < event) return at;
    }
  }

  /**
   * The path is deadlocked from `last` down to `first`. Returns the depth of the last wait in it that has another choice.
   * With none, it learns the guesses behind them all, and returns `NONE`.
   */
  private retreat(last: number, first: number): number {
    const { guesses, nogoods, path } = this;
    let reach = first;
    for (let depth = last; depth >= reach; depth--) {
      const wait = path[depth]!;
      const txn = this.schedule.txnOf(wait.move);
      if (wait.pair !== NONE) {
        reach = wait.reach = Math.min(reach, wait.reach);
        wait.pair = nogoods.nextPairOf(wait.nogood, txn, wait.pair);
        if (wait.pair !== NONE) return depth;
        nogoods.explain(wait.nogood, txn, guesses);
      } else if (wait.blamed !== NONE) {
        guesses.push(wait.blamed);
        guesses.push(txn);
      }
    }
    this.learn(path[reach]!.firstGuess);
    return NONE;
  }

  private learn(firstGuess: number): void {
    const { schedule, guesses, lesson, inLesson } = this;
    const { history, operations } = this.versions.txns;
    let latest = NONE;
    lesson.length = 0;
    inLesson.clear(guesses.length - firstGuess);
    for (let at = firstGuess; at < guesses.length; at += 2) {
      const first = guesses.items[at]!;
      const second = guesses.items[at + 1]!;
      const endedAt = operations.outcome[first] === OK ? operations.completion[first]! : history.length;
      if (schedule.beganAt[first]! <= this.given || endedAt < startOf(history, operations, second)) continue;
      const twin = inLesson.claim(mix(first, second), lesson.length);
      if (twin < lesson.length && lesson.items[twin] === first && lesson.items[twin + 1] === second) continue;
      lesson.push(first);
      lesson.push(second);
      if (latest === NONE || schedule.beganAt[first]! > schedule.beganAt[latest]!) latest = first;
    }
    this.isImpossible = latest === NONE;
    if (this.isImpossible) return;
    this.nogoods.add(lesson, latest);
    this.turn = this.turnOf[latest]!;
    while (schedule.beganAt[latest] !== 0) {
      const move = schedule.takeBack();
      this.harmless?.list(move);
    }
  }
}

/** Gives up at once where the first transactions have no schedule. */
export function scheduleOf(
  versions: Versions,
  snapshots: boolean,
  order: Order,
  maxSteps: number,
): Int32Array | undefined {
  const run = (some: Versions): Int32Array | undefined => new Scheduler(some, snapshots, order).run(maxSteps);
  return versions.txns.count <= PROBED_TXNS || run(opening(versions, PROBED_TXNS)) ? run(versions) : undefined;
}

/** The first transactions alone, with none of their reads of later ones. If they have no schedule, the whole has none. */
export function opening(versions: Versions, count: number): Versions {
  const { txns } = versions;
  const steps = txns.firstStep[count]!;
  const source = versions.source.subarray(0, steps).map((write) => (write < steps ? write : UNJUDGED));
  const operations = operationsWith(txns.operations, { count });
  return { ...versions, txns: transactionsWith(txns, { count, operations }), source };
}

/** The `ok` transactions, in the order of their completions. */
function acknowledged({ txns: { count, operations } }: Versions): Int32Array {
  const events = operations.completion.slice(0, count);
  let last = 0;
  for (let txn = 0; txn < count; txn++) {
    if (operations.outcome[txn] !== OK) events[txn] = NONE;
    last = Math.max(last, events[txn]!);
  }
  return groupBy(events, last + 1).members;
}
