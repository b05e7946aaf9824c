/**
 * Looks for mistakes in the recording that would account for an anomaly. That an anomaly would vanish if some `fail`
 * were an `info` is never inferred: the history is checked again with that change.
 */

import { AlibiError } from "../../histories/errors.ts";
import { INFO } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { Values } from "../../histories/values.ts";
import { type CheckInput, inputOf } from "./input.ts";
import { type Checker, type Judgement, kindOf, type PreparedCheck, signatureOf, type WitnessKind } from "./model.ts";
import type { Anomaly, Hint } from "./report.ts";
import type { Scene } from "./scene.ts";

/** Each check again may bring another kind of failure under suspicion. */
const MAX_RECHECKS = 3;
/** A search gets a small budget, since every `info` makes it harder and a hint is not worth a long wait. */
const BASE_STEPS = 200_000;
const STEPS_PER_OPERATION = 200;
const NAMED_OPERATIONS = 3;

const LOST_CONTACT =
  /time.?d?.?out|deadline|conn(?!.*refused)|reset|broken|pipe|closed|hang.?up|\beof\b|shut.?down|interrupt|eintr|unavailable|unknown|indetermin|ambigu|crash/i;
const REFUSAL =
  /refus|reject|abort|conflict|serializ|deadlock|40001|40p01|roll(ed)?.?back|mismatch|precondition|cas.?fail|compar|ecanceled|exist|enoent|enodata|not.?found|denied|violat|duplicate|read.?only|locked|held|empty/i;

/**
 * Whether there is reason to doubt the `fail` at this event. There is if its error tells of lost contact, and not if it
 * tells of a refusal. Otherwise there is none for a conditional operation, which fails in the ordinary course of things.
 */
export function mayHaveTakenEffect(values: Values, event: number, isConditional = false): boolean {
  const error = toJson([values.decode(values.fieldAt(event, "error"))]);
  return LOST_CONTACT.test(error) || (!REFUSAL.test(error) && !isConditional);
}

/** A hint for each of the model's anomalies that failures recorded as `info` would remove. */
export function failureHints(
  scene: Scene,
  { model, checker }: PreparedCheck,
  judgement: Judgement,
): Map<Anomaly, Hint> {
  const hints = new Map<Anomaly, Hint>();
  const suspectsOf = (anomaly: Anomaly): number[] =>
    (kindOf(model, anomaly).suspects?.(anomaly, scene) ?? []).filter((operation) =>
      mayHaveTakenEffect(scene.input.values, scene.end(operation)),
    );
  const suspects = new Map(judgement.anomalies.map((anomaly) => [anomaly, suspectsOf(anomaly)]));
  const kinds = new Set([...suspects.values()].flat().map((operation) => kindOfFailure(scene, operation)));
  let again: Judgement | undefined;
  let doubted: number[] = [];
  for (let round = 0, tried = 0; round < MAX_RECHECKS && kinds.size > tried; round++) {
    tried = kinds.size;
    doubted = scene.failures().filter((operation) => kinds.has(kindOfFailure(scene, operation)));
    again = checkAsInfo(scene.input, checker, doubted);
    for (const operation of again?.anomalies.flatMap(suspectsOf) ?? []) {
      kinds.add(kindOfFailure(scene, operation));
    }
  }
  // An anomaly has not vanished if the check could not finish, or if it has only turned into another.
  if (!again || (again.reason && again.reason !== judgement.reason) || again.verdict === "unknown") return hints;
  const [before, after] = [judgement, again].map(
    ({ anomalies }) => new Map(anomalies.map((anomaly) => [signatureOf(model, anomaly), anomaly.count ?? 1])),
  );
  if ([...after!].some(([signature, count]) => count > (before!.get(signature) ?? 0))) return hints;
  const stillBlamed = new Set(again.anomalies.flatMap((anomaly) => scene.involved(anomaly)));

  for (const [anomaly, own] of suspects) {
    if (own.length === 0 || after!.has(signatureOf(model, anomaly))) continue;
    if (scene.involved(anomaly).some((operation) => stillBlamed.has(operation))) continue;
    const ops = own.slice(-NAMED_OPERATIONS).map((operation) => scene.name(operation));
    const others = doubted.length - ops.length;
    const which = `the fail at event ${ops.join(", ")}${others > 0 ? ` and ${others} more like it` : ""}`;
    const text =
      `This would vanish${after!.size === 0 ? ", and no anomaly would be left," : ""} if ${which} were info. ` +
      "Record fail only if an operation surely had no effect; a timeout or a lost connection is info.";
    hints.set(anomaly, { kind: "fail-was-info", ops, text });
  }
  return hints;
}

/** A client records all its failures of one kind alike. Numbers in an error, such as a port, do not make a new kind. */
function kindOfFailure(scene: Scene, operation: number): string {
  const { values } = scene.input;
  const error = values.decode(values.fieldAt(scene.end(operation), "error"));
  return error === null ? scene.f(operation) : toJson([error]).replace(/\d+/g, "0");
}

/** Undefined if the changed history cannot be checked, as when a failed write's value is written again. */
function checkAsInfo(input: CheckInput, checker: Checker, doubted: readonly number[]): Judgement | undefined {
  const history = { ...input.history, type: input.history.type.slice() };
  const operations = { ...input.operations, outcome: input.operations.outcome.slice() };
  for (const operation of doubted) {
    operations.outcome[operation] = INFO;
    history.type[operations.completion[operation]!] = INFO;
  }
  const maxSteps = Math.min(input.options.maxSteps ?? Infinity, BASE_STEPS + STEPS_PER_OPERATION * operations.count);
  input.progress("looking for recording mistakes");
  try {
    return checker.check({
      ...inputOf(new Values(history), operations, { ...input.options, maxSteps }),
      isTrial: true,
    });
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
}

/** For an anomaly that has the marks of one operation applied twice. It is a resemblance, and says so. */
export function retryHint(kind: WitnessKind, anomaly: Anomaly, scene: Scene): Hint | undefined {
  const retry = kind.retry?.(anomaly, scene);
  if (!retry) return undefined;
  const text = `This looks like a retry: ${retry.sign}. Check whether the driver or a proxy resends requests.`;
  return { kind: "retry", ops: retry.ops, text };
}
