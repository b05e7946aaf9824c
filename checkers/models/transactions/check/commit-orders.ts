/** Finds the order of commits, and the snapshots, that prove a history serializable or snapshot isolated. */

import { AlibiError } from "../../../../histories/errors.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { Anomalies } from "../../../engine/report.ts";
import { DATA_ORDER, ORDERS, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { type Level, levelsNamed, strongestOf } from "../spec/levels.ts";
import { budgetOf, SHORTCUT_SHARE } from "./analysis.ts";
import { Evidence } from "./evidence.ts";
import { Executions, hasChoices, inquiriesFor } from "./executions.ts";
import { hintedPairs } from "./hints.ts";
import { scheduleOf } from "./scheduler.ts";
import { type DataType, readHistory, type Transactions, transactionName } from "./transactions.ts";
import { type Question, WriteOrders } from "./write-orders.ts";

/**
 * The solver's order does not change with how the scheduler is tuned, so it is preferred. But where a schedule is at
 * hand, each question gets only this share of the budget: on stale snapshots the solver can spend it all.
 */
const SOLVER_SHARE = 0.1;

export interface CommitOrder {
  readonly level: string;
  /** The transactions that took effect, in the order of their commits. */
  readonly order: readonly number[];
  /** For snapshot isolation, how many commits each of them saw. */
  readonly snapshots?: readonly number[];
}

/** The named levels that no other of them implies. Each must be one that an order proves. */
export function levelsToProve(names: readonly string[]): Level[] {
  const levels = strongestOf([...new Set(levelsNamed(names))]);
  const other = levels.find(({ family }) => family !== "serializable" && family !== "snapshot-isolation");
  if (!other) return levels;
  throw new AlibiError("usage", `--certificate proves forms of serializable and snapshot-isolation, not ${other.name}`);
}

/** The history must meet the levels. Gives nothing if a budget is spent. */
export function commitOrders(
  input: CheckInput,
  dataType: DataType,
  levels: readonly Level[],
): CommitOrder[] | undefined {
  const evidence = new Evidence(readHistory(input.values, input.operations, dataType), new Anomalies());
  const { versions, txns } = evidence;
  const writeOrders = new WriteOrders(evidence, evidence.graphWith(DATA_ORDER));
  const maxSteps = budgetOf(input, txns);
  const supposing = versions.lists ? undefined : hintedPairs(versions, input.options);
  const executions = hasChoices(versions) ? new Executions(versions) : undefined;
  const found = levels.map(({ name, family, order }): CommitOrder | undefined => {
    const asked = { snapshots: family === "snapshot-isolation", order, maxSteps };
    // As in the check itself, hints and stronger orders narrow the search for the order of register writes.
    const stronger = versions.lists
      ? []
      : ORDERS.slice(order + 1, input.operations.hasRealTime ? undefined : REAL_TIME_ORDER).reverse();
    const maySchedule = !executions && !versions.lists && input.operations.hasRealTime;
    let schedule: Int32Array | undefined;
    for (const kept of maySchedule ? [...stronger, order] : [])
      for (const snapshots of new Set([asked.snapshots, false]))
        schedule ??= scheduleOf(versions, snapshots, kept, maxSteps);
    const questions: Question[] = [
      ...(supposing?.length ? [{ ...asked, supposing }] : []),
      ...stronger.map((order) => ({ ...asked, order, maxSteps: SHORTCUT_SHARE * maxSteps })),
      asked,
      // The last resort is the strongest order again, with the whole budget.
      ...(schedule ? [] : stronger.slice(0, 1).map((order) => ({ ...asked, order }))),
    ];
    let moves: Int32Array | undefined;
    const onMoves = (found: Int32Array): void => {
      moves = found;
    };
    const inquiries = executions ? inquiriesFor(family!, order, input.operations) : [];
    for (const inquiry of inquiries) {
      const share = inquiry === inquiries.at(-1) ? 1 : SHORTCUT_SHARE;
      const finding = moves ? undefined : executions!.ask({ ...inquiry, maxSteps: share * maxSteps });
      if (finding?.outcome === "found") moves = finding.moves();
    }
    const patience = schedule ? SOLVER_SHARE * maxSteps : maxSteps;
    for (const question of executions ? [] : questions)
      if (!moves)
        writeOrders.ask({ ...question, maxSteps: Math.min(question.maxSteps, patience), onMoves, isCanonical: true });
    moves ??= schedule;
    if (!moves) return undefined;
    const { snapshots, ...rest } = commitsIn(txns, moves);
    return { level: name, ...rest, ...(asked.snapshots && { snapshots }) };
  });
  return found.every((order) => order !== undefined) ? found : undefined;
}

function commitsIn(txns: Transactions, moves: Int32Array): { order: number[]; snapshots: number[] } {
  const seen = new Int32Array(txns.count);
  const [order, snapshots]: [number[], number[]] = [[], []];
  if (txns.opening >= 0) {
    order.push(transactionName(txns, txns.opening));
    snapshots.push(0);
  }
  for (const move of moves) {
    if (move < 0) seen[~move] = order.length;
    else {
      order.push(transactionName(txns, move));
      snapshots.push(seen[move]!);
    }
  }
  return { order, snapshots };
}
