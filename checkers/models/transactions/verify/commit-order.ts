/** Replays a certificate of serializability or snapshot isolation against a plain store. */

import { FAIL, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { demand, type Fields, listOf } from "../../../verify/claims.ts";
import { DATA_ORDER, REAL_TIME_ORDER } from "../spec/anomaly-types.ts";
import { type Level, levelNamed } from "../spec/levels.ts";
import { covers, matches } from "../spec/predicates.ts";
import type { Transactions, Txn, TxnStep } from "./transactions.ts";

/** By key: the writes that a read shows, and how many commits there had been when they last changed. */
type Store = Map<TxnStep["key"], { readonly writes: Written[]; changedAt: number }>;
type Written = Pick<TxnStep, "keyAt" | "valueAt">;

export function verifyCommitOrders(txns: Transactions, proofs: readonly Fields[]): void {
  const { consistencyModels = [], anomalies = [] } = txns.source.input.options;
  demand(
    consistencyModels.length > 0 && anomalies.length === 0,
    "an order proves levels, and not named anomalies absent",
  );
  const proved = proofs.map((proof) => {
    demand(typeof proof.level === "string", "an order must name its level");
    const { level } = levelNamed(proof.level);
    replay(txns, level, proof);
    return level;
  });
  for (const name of consistencyModels) {
    const isProved = proved.some(({ implies }) => implies.has(levelNamed(name).level));
    demand(isProved, `no order in it proves ${name}`);
  }
}

function replay(txns: Transactions, level: Level, proof: Fields): void {
  const { source } = txns;
  const { count, outcome, call, completion, session, hasRealTime } = source.input.operations;
  demand(level.family === "serializable" || level.family === "snapshot-isolation", `no order proves ${level.name}`);
  demand(hasRealTime || level.order < REAL_TIME_ORDER, "the history has no real-time order");
  const order = listOf(proof.order, "an order").map((name) => source.operationNamed(name));
  const times = new Int32Array(count);
  for (const operation of order) times[operation]!++;
  for (const [operation, placed] of times.entries()) {
    const [least, most] = [Number(outcome[operation] === OK), Number(outcome[operation] !== FAIL)];
    demand(least <= placed && placed <= most, () => `T${source.nameOf(operation)} is in the order ${placed} times`);
  }

  const snapshots = level.family === "serializable" ? [...order.keys()] : listOf(proof.snapshots, "snapshots");
  demand(snapshots.length === order.length, "it must have one snapshot for each transaction");
  const beginning = order.map((): number[] => []);
  for (const [place, seen] of snapshots.entries()) {
    const isEarlier = typeof seen === "number" && Number.isInteger(seen) && seen >= 0 && seen <= place;
    demand(isEarlier, () => `T${source.nameOf(order[place]!)} cannot have seen ${brief(seen)} commits`);
    beginning[seen]!.push(order[place]!);
  }

  demand(
    !txns.opening || (order[0] === 0 && beginning[0]!.length === 1),
    "the init must come first, and be seen by all",
  );

  const store: Store = new Map();
  const running = new Map<number, Txn>();
  /** Of the transactions that have begun, the one that was invoked last: of all, or in each session. */
  const latest = new Map<number, number>();
  const scopeOf = (operation: number): number => (level.order === REAL_TIME_ORDER ? 0 : session[operation]!);
  for (const [place, operation] of order.entries()) {
    for (const begun of beginning[place]!) {
      running.set(begun, read(txns, txns.parse(begun), store));
      latest.set(scopeOf(begun), Math.max(begun, latest.get(scopeOf(begun)) ?? 0));
    }
    const txn = running.get(operation)!;
    running.delete(operation);
    const later = latest.get(scopeOf(operation))!;
    const isOvertaken = level.order !== DATA_ORDER && txn.outcome === OK && call[later]! > completion[operation]!;
    demand(!isOvertaken, () => `T${txn.name} finished before T${source.nameOf(later)} began, which does not see it`);
    commit(txns, txn, store, snapshots[place] as number, place + 1);
  }
}

/** Returns the transaction without its unanswered deletes that find no row. */
function read(txns: Transactions, txn: Txn, store: Store): Txn {
  const { values } = txns;
  const own = new Map<TxnStep["key"], Written[]>();
  const shownIn = (key: TxnStep["key"]): Written[] => {
    const all = [...(store.get(key)?.writes ?? []), ...(own.get(key) ?? [])];
    return txns.areLists ? all : all.slice(-1).filter(({ valueAt }) => values.decode(valueAt) !== null);
  };
  const differs = (index: number) => (): string =>
    `in this order, step ${index} of T${txn.name} would read something else`;
  const scans = txn.outcome === OK ? txn.scans.toReversed() : [];
  const scanBefore = (end: number): void => {
    while (scans.length > 0 && scans.at(-1)!.index < end) {
      const { index, predicate } = scans.pop()!;
      const expected = [...new Set([...store.keys(), ...own.keys()])].filter((key) =>
        shownIn(key).some(
          ({ keyAt, valueAt }) =>
            covers(predicate, values.decode(keyAt)) &&
            matches(predicate, values.decode(valueAt)) &&
            key === txns.keyIn(txn, keyAt),
        ),
      );
      const rows = txn.steps.filter((step) => step.index === index).map(({ key }) => key);
      const returned = new Set(rows);
      demand(rows.length === expected.length && expected.every((key) => returned.has(key)), differs(index));
    }
  };
  const steps = txn.steps.filter((step) => !txns.isUnsureDelete(step) || shownIn(step.key).length > 0);
  for (const step of steps) {
    scanBefore(step.index);
    if (!step.isRead) {
      if (!own.get(step.key)?.push(step)) own.set(step.key, [step]);
      continue;
    }
    const [expected, shown] = [shownIn(step.key), txns.shownBy(step)];
    const isSame =
      shown.length === expected.length && shown.every((value, i) => value === values.identity(expected[i]!.valueAt));
    demand(isSame, differs(step.index));
  }
  scanBefore(Infinity);
  return { ...txn, steps };
}

function commit(txns: Transactions, txn: Txn, store: Store, seen: number, now: number): void {
  for (const { key, keyAt, valueAt } of txn.steps.filter(({ isRead }) => !isRead)) {
    const cell = store.get(key) ?? { writes: [], changedAt: 0 };
    const isAlone = cell.changedAt <= seen || cell.changedAt === now;
    demand(isAlone, () => `T${txn.name} writes a key that another transaction wrote after its snapshot`);
    cell.writes[txns.areLists ? cell.writes.length : 0] = { keyAt, valueAt };
    cell.changedAt = now;
    store.set(key, cell);
  }
}
