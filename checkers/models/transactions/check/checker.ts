/**
 * The list-append and rw-register checkers.
 *
 * They assume that every append to a key has its own value, that `fail` means no effect, that lists only grow at the
 * end, and that a scan returns all the rows that match. A write that is acknowledged and then lost shows only if a
 * later read contradicts an order that the level promises.
 */

import { AlibiError } from "../../../../histories/errors.ts";
import { resultOf } from "../../../../histories/operations.ts";
import { after, isScalar, listToken } from "../../../../histories/tokens.ts";
import { type Activity, hasTested, noActivity, noteRead, noteWrite, SAW_WRITE } from "../../../engine/activity.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import type { Verdict } from "../../../engine/report.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { requireRegisters } from "../../linearizable/spec/misfit.ts";
import {
  type AnomalyType,
  byGravity,
  DATA_ORDER,
  isCaseOf,
  parseType,
  REAL_TIME_ORDER,
  typeName,
} from "../spec/anomaly-types.ts";
import {
  defaultLevel,
  exactLevel,
  type Family,
  forbids,
  LEVELS,
  type Level,
  levelNamed,
  PER_KEY,
} from "../spec/levels.ts";
import { Analysis, EXCUSED } from "./analysis.ts";
import { countChanges } from "./changes.ts";
import { commitOrders, levelsToProve } from "./commit-orders.ts";
import { mayHideLostUpdate } from "./repeated-versions.ts";
import { byConnectedKeys } from "./sharding.ts";
import { type DataType, indexWrites, READ, readTransactions, type Transactions } from "./transactions.ts";
import type { Versions } from "./versions.ts";

export const listAppendChecker = checkerOf("list");
export const rwRegisterChecker: Checker = {
  ...checkerOf("register"),
  confirmGuess(input) {
    if (hasOnlyScalars(input)) return;
    if (!readTransactions(input.values, input.operations, "register").hasRows) requireRegisters(input, true);
  },
};

/** Whether every step of every answer is three scalars. It spares nearly all histories the decoding of their values. */
function hasOnlyScalars({ history: { tape, valueAt }, operations }: CheckInput): boolean {
  for (let txn = 0; txn < operations.count; txn++) {
    const at = valueAt[resultOf(operations, txn)]!;
    for (let step = at + 1, end = after(tape, at); step < end; step += 4) {
      if (tape[step] !== listToken(3) || !isScalar(tape[step + 2]!) || !isScalar(tape[step + 3]!)) return false;
    }
  }
  return true;
}

function checkerOf(dataType: DataType): Checker {
  return {
    validate,
    check: (input) => checkTransactions(input, dataType),
    sharding: byConnectedKeys(dataType, (input) => checkTransactions(input, dataType)),
    validateBatch({ values, operations }) {
      const txns = readTransactions(values, operations, dataType);
      const writers = new IntMap();
      for (let key = 0; key < txns.keyAt.length; key++) indexWrites(txns, key, writers);
    },
    certify(input, { verdict, consistencyModels }) {
      if (input.options.anomalies?.length)
        throw new AlibiError("usage", "--certificate proves levels, not --anomalies");
      const levels = levelsToProve(consistencyModels);
      return verdict === "valid" ? commitOrders(input, dataType, levels) : undefined;
    },
  };
}

/** The anomalies that take more than the reads to find, each with the family whose work finds it. */
const FOUND_BY: Readonly<Record<string, Family>> = {
  G0: "read-uncommitted",
  G1c: "read-committed",
  "fractured-read": "read-atomic",
  "causality-violation": "causal-cerone",
  "long-fork": "prefix",
  "G-single-item": "snapshot-isolation",
  "G-nonadjacent-item": "snapshot-isolation",
  "concurrent-writers": "snapshot-isolation",
  "G2-item": "serializable",
  "per-key-cycle": PER_KEY,
};

function validate({ consistencyModels, anomalies = [] }: CommonOptions): void {
  consistencyModels?.forEach(levelNamed);
  anomalies.forEach(parseType);
  if (consistencyModels?.length === 0 && anomalies.length === 0) {
    throw new AlibiError("usage", "with no consistency model and no anomaly, there is nothing to check");
  }
}

function checkTransactions(input: CheckInput, dataType: DataType): Judgement {
  const { options, operations } = input;
  const fallback = defaultLevel(operations.hasRealTime || operations.count === 0);
  const asked = new Map(
    (options.consistencyModels ?? [fallback]).map(levelNamed).map(({ level, spelling }) => [level, spelling]),
  );
  const alsoForbidden = (options.anomalies ?? []).map(parseType);

  const analysis = new Analysis(input, dataType);
  for (const level of asked.keys()) analysis.decide(level);
  const isFound = (named: AnomalyType): boolean =>
    analysis.anomalies.types.some((name) => isCaseOf(analysis.typeOf(name), named));
  const doubts = alsoForbidden.flatMap((type) => lookFor(analysis, type).filter(() => !isFound(type)));
  for (const level of asked.keys()) analysis.decideCheapLevelsBelow(level);
  if (options.allLevels) for (const level of LEVELS) if (analysis.verdict(level) === "unknown") analysis.decide(level);

  const isForbidden = (type: AnomalyType): boolean =>
    [...asked.keys()].some((level) => forbids(level, type)) || alsoForbidden.some((wider) => isCaseOf(type, wider));
  // A missed write is a case of `internal`, and is not listed beside that.
  const isListedAsInternal = (name: string): boolean =>
    name === "missed-own-write" && analysis.anomalies.count("internal") > 0 && isForbidden(parseType("internal"));
  const types = analysis.anomalies.types
    .filter((name) => isForbidden(analysis.typeOf(name)) && !isListedAsInternal(name))
    .sort(byGravity);
  for (const [level, spelling] of asked) {
    if (analysis.verdict(level) === "unknown") doubts.push(`${spelling}: ${analysis.reasons.get(level) ?? EXCUSED}`);
  }
  const levels = LEVELS.map((level): [Level, Verdict] => [level, analysis.verdict(level)])
    .filter(([level, verdict]) => verdict !== "unknown" || asked.has(level) || options.allLevels)
    .map(([level, verdict]) => [asked.get(level) ?? level.name, verdict]);
  const coverage = coverageOf(analysis.evidence.versions);
  return {
    consistencyModels: [...asked.values()],
    verdict: types.length > 0 ? "invalid" : doubts.length > 0 ? "unknown" : "valid",
    reason: [...new Set(doubts)].join("; "),
    ...analysis.anomalies.summary(types),
    levels: Object.fromEntries(levels),
    warnings: [
      ...analysis.warnings,
      ...(coverage.writesRead === 0 ? ["no read showed any write, so little was tested"] : []),
    ],
    coverage,
    activity: coverage.writesRead > 0 ? SAW_WRITE : activityOf(analysis.evidence.txns),
  };
}

/** Does the work that would find a named anomaly. Returns why its absence is not certain, if it is not. */
function lookFor(analysis: Analysis, named: AnomalyType): string[] {
  if (named.base === "lost-update") return lookForLostUpdates(analysis);
  const { lists, txns, isPlain } = analysis.evidence.versions;
  const sought = Object.entries(FOUND_BY).filter(([base]) => isCaseOf({ base, order: named.order }, named));
  return sought.flatMap(([base, family]) => {
    const level = exactLevel(family, family === PER_KEY ? REAL_TIME_ORDER : named.order);
    analysis.decide(level);
    if (analysis.verdict(level) === "valid") return [];
    const hasOrder = txns.operations.hasRealTime || level.order < REAL_TIME_ORDER;
    // Known dependencies show these cycles whatever else is wrong. The others are sought only in a history that is sound so far.
    const isKnownCycle =
      base === "G0" || (base === "G1c" && isPlain) || (lists !== undefined && base.endsWith("-item"));
    const isOrderKnown = analysis.anomalies.count("incompatible-order") === 0;
    if (isKnownCycle && hasOrder && isOrderKnown && !analysis.cycles.inconclusive) return [];
    const why = analysis.reasons.get(level) ?? "other anomalies keep it from being ruled out";
    return [`${typeName(named.base, named.order)}: ${why}`];
  });
}

/** Tracing finds them all, unless an update's read has several possible writers. Then only an execution rules them out. */
function lookForLostUpdates(analysis: Analysis): string[] {
  const isRuledOut = (): boolean => analysis.verdict(levelNamed("cursor-stability").level) === "valid";
  if (isRuledOut() || analysis.anomalies.count("lost-update") > 0 || !mayHideLostUpdate(analysis.evidence.versions))
    return [];
  analysis.decide(exactLevel("snapshot-isolation", DATA_ORDER));
  if (isRuledOut()) return [];
  return [
    "lost-update: two updates of a key read a value that has several possible writers, and may have read the same one",
  ];
}

function coverageOf({ txns, isPlain, counts: { reads, writesRead } }: Versions) {
  const counts = isPlain ? { reads, writes: txns.key.length - reads, writesRead } : countChanges(txns);
  return { keys: txns.keyAt.length, ...counts };
}

function activityOf({ owner, role, operations, scans }: Transactions): Activity {
  const activity = noActivity();
  for (const { txn } of scans) noteRead(activity, operations, txn);
  for (let step = 0; step < owner.length && !hasTested(activity); step++) {
    (role[step] === READ ? noteRead : noteWrite)(activity, operations, owner[step]!);
  }
  return activity;
}
