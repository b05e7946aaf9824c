/** Finds an order that shows a window to keep a level with real-time order. */

import { Anomalies } from "../../../engine/report.ts";
import { membersOf } from "../../../graph/groups.ts";
import { INFERRED, WW } from "../check/dependency-graph.ts";
import { Evidence } from "../check/evidence.ts";
import { Executions } from "../check/executions.ts";
import { Scheduler } from "../check/scheduler.ts";
import { FINAL_WRITE, type Transactions } from "../check/transactions.ts";
import { WriteOrders } from "../check/write-orders.ts";
import { DATA_ORDER, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { listOrder } from "./list-order.ts";

/** A window's search gets this much, and more for each read and write, so that no batch stalls a run. */
const BASE_STEPS = 5e6;
const STEPS_PER_OPERATION = 5000;

export function windowBudget(txns: Transactions): number {
  return BASE_STEPS + STEPS_PER_OPERATION * txns.key.length;
}

/** The values of a window are not those of the run, so nothing is said about them. */
class Alarm extends Anomalies {
  hasRung = false;

  override add(): void {
    this.hasRung = true;
  }
}

/**
 * The transactions that took effect, or nothing if no order is found. Under snapshot isolation each comes twice, first
 * as `~txn` where it takes its snapshot. Those in `begun` have taken theirs already.
 */
export function windowOrder(txns: Transactions, snapshots: boolean, begun: readonly number[]): Int32Array | undefined {
  if (txns.dataType === "list" && !snapshots) return listOrder(txns);
  const alarm = new Alarm();
  const evidence = new Evidence(txns, alarm);
  if (alarm.hasRung) return undefined;
  const maxSteps = windowBudget(txns);
  const orderOf = (moves: Int32Array): Int32Array => (snapshots ? moves : commitsAmong(moves));
  if (!evidence.versions.isPlain) {
    const family = snapshots ? "snapshot-isolation" : "serializable";
    const supposing = [...waitingWriters(txns, begun)];
    const finding = new Executions(evidence.versions).ask({
      family,
      order: REAL_TIME_ORDER,
      maxSteps,
      supposing,
      deletesWrite: true,
    });
    return finding.outcome === "found" ? orderOf(finding.moves()) : undefined;
  }
  const moves =
    txns.dataType === "list"
      ? undefined
      : new Scheduler(evidence.versions, snapshots, REAL_TIME_ORDER, begun).run(maxSteps);
  if (moves) return orderOf(moves);
  const graph = evidence.graphWith(DATA_ORDER);
  const { committed } = evidence.versions;
  for (const [txn, other] of waitingWriters(txns, begun)) if (committed[other]) graph.add(txn, other, WW | INFERRED);
  let order: Int32Array | undefined;
  const onMoves = (found: Int32Array): void => {
    order = orderOf(found);
  };
  new WriteOrders(evidence, graph).ask({ snapshots, order: REAL_TIME_ORDER, maxSteps, onMoves });
  return order;
}

/** One that has begun is under way, so any other writer of its keys must wait for its commit. */
function* waitingWriters(
  { firstStep, role, key, owner, stepsOfKey }: Transactions,
  begun: readonly number[],
): Generator<[number, number]> {
  for (const txn of begun) {
    for (let step = firstStep[txn]!; step < firstStep[txn + 1]!; step++) {
      if (role[step] !== FINAL_WRITE) continue;
      for (const other of membersOf(stepsOfKey, key[step]!))
        if (role[other]! >= FINAL_WRITE) yield [txn, owner[other]!];
    }
  }
}

/** Each commit follows its begin at once. */
function commitsAmong(moves: Int32Array): Int32Array {
  const commits = new Int32Array(moves.length >> 1);
  for (let i = 0; i < commits.length; i++) commits[i] = moves[2 * i + 1]!;
  return commits;
}
