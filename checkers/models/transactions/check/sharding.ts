/**
 * Splits transactions into those that are connected by their keys. With no order but that of the data, the parts have
 * nothing to do with each other. With real time, orders of the parts can be interleaved into one, by the argument that
 * makes linearizability local (Herlihy and Wing, 1990). Session order alone is not local, so those levels are not split.
 *
 * Only `valid` is put together from the parts. A cycle in the whole may be shorter than any in a part.
 */

import { toJson } from "../../../../histories/json.ts";
import { SAW_WRITE } from "../../../engine/activity.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Judgement, Sharding } from "../../../engine/model.ts";
import { shardsOfGroups } from "../../../engine/shards.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { SESSION_ORDER } from "../spec/anomaly-types.ts";
import { defaultLevel, levelsNamed, strongestOf } from "../spec/levels.ts";
import type { RegisterOptions } from "../spec/options.ts";
import { type DataType, indexWrites, readTransactions, type Transactions } from "./transactions.ts";

export function byConnectedKeys(dataType: DataType, check: (input: CheckInput) => Judgement): Sharding {
  return {
    split(input, count) {
      if (!isLocal(input)) return [];
      const txns = readTransactions(input.values, input.operations, dataType);
      // A scan bears on keys that it does not name, and one repeated value changes what the whole's coverage counts.
      return txns.hasRows || hasRepeats(txns) ? [] : shardsOfGroups(...componentsOf(txns), count);
    },
    check(input) {
      const judgement = check(input);
      return judgement.verdict === "valid" && judgement.warnings?.length === 0 && !restsOnSessions(judgement)
        ? judgement
        : null;
    },
    relocate: (result) => result,
    join(_, results) {
      const parts = results as readonly (Judgement | null)[];
      const [first] = parts;
      if (!first || parts.some((part) => !part || toJson(part.levels) !== toJson(first.levels))) return undefined;
      const sum = (measure: string): number => parts.reduce((all, part) => all + Number(part!.coverage![measure]), 0);
      const coverage = Object.fromEntries(Object.keys(first.coverage!).map((measure) => [measure, sum(measure)]));
      // A part in which no read showed a write has a warning.
      return { ...first, coverage, activity: SAW_WRITE };
    },
  };
}

function isLocal({ options, operations }: CheckInput): boolean {
  const { consistencyModels = [defaultLevel(operations.hasRealTime)], ...others }: RegisterOptions = options;
  const { anomalies, allLevels, maxSteps, versionOrder, commitTimeField } = others;
  const asksMore =
    Boolean(anomalies?.length || allLevels) || (maxSteps ?? versionOrder ?? commitTimeField) !== undefined;
  return (
    !asksMore && operations.gap < 0 && levelsNamed(consistencyModels).every(({ order }) => order !== SESSION_ORDER)
  );
}

/** A level may be proved by way of its form with session order. The report then lists that, and the whole may break it. */
function restsOnSessions({ levels }: Judgement): boolean {
  const proved = levelsNamed(Object.keys(levels).filter((name) => levels[name] === "valid"));
  return strongestOf(proved).some(({ order }) => order === SESSION_ORDER);
}

function hasRepeats(txns: Transactions): boolean {
  const writers = new IntMap();
  return txns.dataType === "register" && txns.keyAt.some((_, key) => !indexWrites(txns, key, writers));
}

/** By transaction, its component, and how many there are. They are numbered in the order in which they begin. */
function componentsOf({ count, firstStep, key, keyAt }: Transactions): [Int32Array, number] {
  const parent = Int32Array.from(keyAt, (_, own) => own);
  const rootOf = (start: number): number => {
    let at = start;
    for (; parent[at] !== at; at = parent[at]!) parent[at] = parent[parent[at]!]!;
    return at;
  };
  for (let txn = 0; txn < count; txn++) {
    for (let step = firstStep[txn]! + 1; step < firstStep[txn + 1]!; step++)
      parent[rootOf(key[step]!)] = rootOf(key[step - 1]!);
  }
  const numbers = new Int32Array(parent.length).fill(-1);
  const componentOf = new Int32Array(count);
  let components = 0;
  for (let txn = 0; txn < count; txn++) {
    if (firstStep[txn] === firstStep[txn + 1]) continue;
    const root = rootOf(key[firstStep[txn]!]!);
    if (numbers[root]! < 0) numbers[root] = components++;
    componentOf[txn] = numbers[root]!;
  }
  return [componentOf, Math.max(1, components)];
}
