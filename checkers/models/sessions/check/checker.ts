/**
 * Registers at the levels below linearizability, which span all keys. Each is decided exactly where a value is written
 * only once to its key. A read of any other value is left out, which can hide a violation, so nothing is then `valid`.
 */

import { eventName } from "../../../../histories/history.ts";
import type { CheckInput } from "../../../engine/input.ts";
import type { Checker, Judgement } from "../../../engine/model.ts";
import { Anomalies, type Verdict } from "../../../engine/report.ts";
import { register as linearizable } from "../../linearizable/check/checkers.ts";
import {
  askedLevels,
  forbids,
  implies,
  LEVELS,
  type Level,
  LINEARIZABLE,
  STALENESS,
  violationOf,
} from "../spec/levels.ts";
import { type Reading, readTrace } from "../spec/trace.ts";
import { Analysis } from "./analysis.ts";
import { describeCore, describeStray } from "./explain.ts";
import { boundNotes } from "./staleness.ts";

export const sessionChecker: Checker = {
  validate: askedLevels,
  check,
  validateBatch: (input) => void readTrace(input),
  census: linearizable.census!,
  confirmGuess: linearizable.confirmGuess!,
};

function check(input: CheckInput): Judgement {
  const { history, operations, options } = input;
  const asked = askedLevels(options);
  const wanted = options.allLevels ? LEVELS.filter((level) => level !== STALENESS || asked.includes(level)) : asked;
  const reading = readTrace(input);
  const { trace, strays, ambiguous } = reading;
  const analysis = new Analysis(input, trace);
  // A legal order in real time needs no unique values.
  const strict =
    wanted.includes(LINEARIZABLE) || (ambiguous.length > 0 && operations.hasRealTime)
      ? linearizable.check(input)
      : undefined;
  const isLinearizable = strict?.verdict === "valid" && operations.gap < 0;
  if (isLinearizable) analysis.grant(LINEARIZABLE);
  for (const level of wanted) if (level !== LINEARIZABLE) analysis.decide(level);

  const verdicts = verdictsOf(analysis, reading, isLinearizable);
  if (strict && wanted.includes(LINEARIZABLE) && (strict.verdict !== "unknown" || !verdicts.has(LINEARIZABLE)))
    verdicts.set(LINEARIZABLE, strict.verdict);
  const anomalies = new Anomalies();
  const isStrict = asked.includes(LINEARIZABLE) && strict!.verdict === "invalid";
  // A violation of linearizability has its own witness.
  const forbidding = asked.filter((level) => level !== LINEARIZABLE || !isStrict);
  if (forbidding.length > 0) for (const stray of strays) anomalies.add(stray.type, () => describeStray(input, stray));
  for (const [level, core] of analysis.violations()) {
    if (forbidding.some((each) => forbids(each, violationOf(level))))
      anomalies.add(violationOf(level), () => describeCore(input, level, core()));
  }
  const own = anomalies.summary();
  const found = isStrict
    ? {
        anomalyTypes: [...own.anomalyTypes, ...strict!.anomalyTypes],
        anomalies: [...own.anomalies, ...strict!.anomalies],
        anomalyCounts: { ...own.anomalyCounts, ...strict!.anomalyCounts },
      }
    : own;

  const undecided = asked.find((level) => verdicts.get(level) === "unknown");
  const repeated = (level: Level): string =>
    `several writes have the value that the read at event ${eventName(history, operations.completion[ambiguous[0]!]!)} returned, and ${level} needs to know which it was; write each value only once to a key`;
  // An anomaly settles a level, but not what the check of that level had to leave out.
  const doubtOf = (level: Level): string | undefined =>
    level === LINEARIZABLE
      ? strict!.reason
      : ((analysis.verdicts.get(level) === "unknown" ? analysis.doubts.get(level) : undefined) ??
        (ambiguous.length > 0 && !isLinearizable ? repeated(level) : undefined));
  const isTimed =
    asked.includes(STALENESS) && !analysis.doubts.has(STALENESS) && strays.length + ambiguous.length === 0;
  const bound = isTimed && operations.gap < 0 ? analysis.staleness.smallestBound(trace) : Infinity;
  return {
    consistencyModels: asked,
    verdict: found.anomalies.length > 0 ? "invalid" : undecided ? "unknown" : "valid",
    reason: asked
      .filter((level) => verdicts.get(level) !== "valid")
      .map(doubtOf)
      .find(Boolean),
    ...found,
    levels: Object.fromEntries(LEVELS.flatMap((level) => (verdicts.has(level) ? [[level, verdicts.get(level)!]] : []))),
    ...boundNotes(bound),
    activity: reading.activity,
  };
}

/** Those of the whole history, from those of its trace. */
function verdictsOf(
  { verdicts: ofTrace }: Analysis,
  { strays, ambiguous }: Reading,
  isLinearizable: boolean,
): Map<Level, Verdict> {
  const verdicts = new Map<Level, Verdict>();
  const broken = LEVELS.filter((level) => ofTrace.get(level) === "invalid");
  for (const level of LEVELS) {
    const verdict = ofTrace.get(level);
    if (strays.length > 0 || broken.some((other) => implies(level, other))) verdicts.set(level, "invalid");
    else if (verdict) verdicts.set(level, ambiguous.length > 0 && !isLinearizable ? "unknown" : verdict);
  }
  return verdicts;
}
