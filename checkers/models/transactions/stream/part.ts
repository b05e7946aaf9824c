/**
 * Seeks anomalies in a part of a run. Leaving transactions out only takes dependencies away, so what is found is in the
 * run too, provided that a read is not blamed for a value whose write was left out. A gap before the part sees to that.
 */

import { type CheckInput, inputOf } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import { brokenLevels } from "../../../engine/report.ts";
import { parseType } from "../spec/anomaly-types.ts";
import { levelsNamed } from "../spec/levels.ts";
import { isMonotone } from "../spec/monotone.ts";

/** The verdict is `invalid` only if no other events could change that. */
export function judgePart(checker: Checker, { values, operations, options }: CheckInput): Judgement {
  const judgement = checker.check(inputOf(values, operations, { ...options, allLevels: false }));
  if (judgement.verdict !== "invalid") return judgement;
  const [levels, named] = [levelsNamed(judgement.consistencyModels), (options.anomalies ?? []).map(parseType)];
  if (!judgement.anomalyTypes.some((type) => isMonotone(type, levels, named)))
    return { ...judgement, verdict: "valid" };
  return { ...judgement, levels: brokenLevels(judgement.levels), warnings: [], coverage: {} };
}
