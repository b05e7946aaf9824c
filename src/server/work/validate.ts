/** Finds the operations that a model's checker would refuse, without judging any. */

import { validateOptions } from "../../../checkers/check.ts";
import { IntMap } from "../../../checkers/graph/int-map.ts";
import { parseType, REAL_TIME_ORDER } from "../../../checkers/isolation/anomaly-types.ts";
import { levelNamed } from "../../../checkers/isolation/levels.ts";
import { type DataType, indexWrites, readTransactions } from "../../../checkers/isolation/transactions.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import { ShapeFinder, withShape } from "../../../checkers/pairs.ts";
import { modelNamed, requireModelFits } from "../../../checkers/registry.ts";
import type { Operations } from "../../../histories/operations.ts";
import type { Values } from "../../../histories/values.ts";
import { parseOptions } from "./options.ts";

const DATA_TYPES: Readonly<Record<string, DataType>> = { "list-append": "list", "rw-register": "register" };

export async function validatorFor(given: CheckOptions): Promise<(values: Values, operations: Operations) => void> {
  const model = modelNamed(given.model!);
  const checker = await model.load();
  const dataType = DATA_TYPES[model.name];
  return (values, operations) => {
    requireModelFits(model, values, operations);
    if (!dataType) {
      const options = withShape(given, new ShapeFinder(model, given).advance(values, operations));
      // With a gap at the start, a checker reads every operation and has nothing to search for.
      checker.check({ history: values.history, values, operations: { ...operations, gap: 0 }, options, progress() {} });
      return;
    }
    const transactions = readTransactions(values, operations, dataType);
    const writers = new IntMap();
    for (let key = 0; key < transactions.keyAt.length; key++) indexWrites(transactions, key, writers);
  };
}

/** Refuses options that make no sense, and returns whether they ask only for what needs no real time. */
export async function vetOptions(text: string): Promise<{ keepsSessions: boolean }> {
  const options = parseOptions(text);
  await validateOptions(options);
  const { model, consistencyModels, anomalies = [], allLevels } = options;
  if (!DATA_TYPES[modelNamed(model!).name] || !consistencyModels || allLevels) return { keepsSessions: false };
  const asked = [...consistencyModels.map((name) => levelNamed(name).level), ...anomalies.map(parseType)];
  return { keepsSessions: asked.every(({ order }) => order < REAL_TIME_ORDER) };
}
