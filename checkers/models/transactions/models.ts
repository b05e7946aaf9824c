/** The transactional models. */

import { plainName, type Value } from "../../../histories/history.ts";
import type { SampledOperation } from "../../engine/model.ts";
import { sharedOptions } from "../../engine/options.ts";
import type { Verdict } from "../../engine/report.ts";
import type { Watch } from "../../engine/stream.ts";
import type { Levels, Model } from "../model.ts";
import type { DataType } from "./check/transactions.ts";
import { LIST_APPEND, RW_REGISTER } from "./simulation/store.ts";
import {
  FAMILY_TYPES,
  isCaseOf,
  isTransactional,
  parseType,
  REAL_TIME_ORDER,
  REPORTED_TYPES,
} from "./spec/anomaly-types.ts";
import { defaultLevel, LEVELS, type Level, levelsNamed, strongestOf, weakestOf } from "./spec/levels.ts";
import { isMonotone } from "./spec/monotone.ts";
import { REGISTER_OPTIONS, type RegisterOptions } from "./spec/options.ts";
import { mayExplain } from "./spec/symptoms.ts";
import { TRANSACTION_WITNESSES } from "./witnesses.ts";

const ISOLATION_LEVELS: Levels = {
  strongest: (names) => strongestOf(levelsNamed(names)).map(({ name }) => name),
  implies: (names = [defaultLevel(true)], others = [defaultLevel(true)]) =>
    levelsNamed(others).every((level) => levelsNamed(names).some(({ implies }) => implies.has(level))),
  border(verdicts) {
    const exact = (verdict: Verdict): Level[] =>
      LEVELS.filter(
        ({ family, name, aliases }) => family && [name, ...aliases].some((one) => verdicts[one] === verdict),
      );
    return {
      breaks: weakestOf(exact("invalid")).map(({ name }) => name),
      holds: strongestOf(exact("valid")).map(({ name }) => name),
    };
  },
  needsRealTime: ({ consistencyModels = [defaultLevel(true)], anomalies = [], allLevels = false }) =>
    allLevels ||
    [...levelsNamed(consistencyModels), ...anomalies.map(parseType)].some(({ order }) => order === REAL_TIME_ORDER),
};

const TRANSACTIONAL = {
  options: sharedOptions("anomalies", "allLevels", "maxSteps"),
  levels: ISOLATION_LEVELS,
  anomalyTypes: REPORTED_TYPES,
  anomalyFamilies: {
    names: FAMILY_TYPES,
    has: (family, type) =>
      FAMILY_TYPES.some((name) => name.toLowerCase() === family) &&
      isTransactional(type) &&
      isCaseOf(parseType(type), parseType(family)),
  },
  witnesses: TRANSACTION_WITNESSES,
  isMonotone: (type, { consistencyModels, options }) =>
    !isTransactional(type) ||
    isMonotone(type, levelsNamed(consistencyModels), ((options.anomalies ?? []) as string[]).map(parseType)),
  mayExplain,
} satisfies Partial<Model>;

export const listAppend: Model<"list-append"> = {
  ...TRANSACTIONAL,
  name: "list-append",
  // Lists have no scans.
  anomalyTypes: REPORTED_TYPES.filter((type) => !FAMILY_TYPES.includes(type) && !type.startsWith("predicate-")),
  summary: "transactions that append unique values to lists and read whole lists",
  recognises: (operation) => isTransaction(operation, ["append"], (read) => read === null || Array.isArray(read)),
  checker: async () => (await import("./check/checker.ts")).listAppendChecker,
  watcher: () => watching("list"),
  verifier: async (source) => (await import("./verify/verifier.ts")).transactionVerifier(source, true),
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).transactionShrinker(input, "list"),
  unmasker: async (input) => (await import("./unmask.ts")).transactionUnmasker(input, "list"),
  simulation: LIST_APPEND,
};

export const rwRegister: Model<"rw-register", RegisterOptions> = {
  ...TRANSACTIONAL,
  name: "rw-register",
  summary: "transactions that write, delete, read and scan registers",
  options: { ...TRANSACTIONAL.options, ...REGISTER_OPTIONS },
  recognises: (operation) =>
    isOpening(operation) || isTransaction(operation, ["w", "insert", "delete", "rp"], () => true),
  checker: async () => (await import("./check/checker.ts")).rwRegisterChecker,
  watcher: () => watching("register"),
  verifier: async (source) => (await import("./verify/verifier.ts")).transactionVerifier(source, false),
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).transactionShrinker(input, "register"),
  unmasker: async (input) => (await import("./unmask.ts")).transactionUnmasker(input, "register"),
  simulation: RW_REGISTER,
};

async function watching(dataType: DataType): Promise<Watch> {
  const { TransactionWatcher } = await import("./stream/watcher.ts");
  return (checker, options, sizes) => new TransactionWatcher({ checker, dataType, options, sizes });
}

function isOpening({ f, value }: SampledOperation): boolean {
  return f === "init" && typeof value === "object";
}

function isTransaction(
  { f, value }: SampledOperation,
  others: readonly string[],
  isRead: (read: Value) => boolean,
): boolean {
  if ((f !== "txn" && f !== "") || !Array.isArray(value)) return false;
  return value.every((step: Value) => {
    if (!Array.isArray(step) || typeof step[0] !== "string") return false;
    return others.includes(plainName(step[0])) || (plainName(step[0]) === "r" && isRead(step[2] ?? null));
  });
}
