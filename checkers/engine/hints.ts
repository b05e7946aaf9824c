/**
 * Looks for mistakes in the recording that would account for an anomaly. That an anomaly would vanish if some `fail`
 * were an `info` is never inferred: the history is checked again with that change.
 */

import { AlibiError } from "../../histories/errors.ts";
import { FAIL, INFO, OK } from "../../histories/history.ts";
import { toJson } from "../../histories/json.ts";
import { Values } from "../../histories/values.ts";
import type { RadosDiff } from "../models/rados/spec/witness.ts";
import type { Checker, CheckInput, Judgement } from "./model.ts";
import type { Anomaly, Hint } from "./report.ts";
import type { KnownWitness, Scene } from "./scene.ts";
import { signatureOf, variantOf } from "./signature.ts";

/** Each check again may bring another kind of failure under suspicion. */
const MAX_RECHECKS = 3;
/** A search gets a small budget, since every `info` makes it harder and a hint is not worth a long wait. */
const BASE_STEPS = 200_000;
const STEPS_PER_OPERATION = 200;
const NAMED_OPERATIONS = 3;

/** A hint for each of the model's anomalies that failures recorded as `info` would remove. */
export function failureHints(scene: Scene, checker: Checker, judgement: Judgement): Map<Anomaly, Hint> {
  const hints = new Map<Anomaly, Hint>();
  const suspects = new Map(judgement.anomalies.map((anomaly) => [anomaly, suspectsOf(scene, anomaly)]));
  const kinds = new Set([...suspects.values()].flat().map((operation) => kindOfFailure(scene, operation)));
  let again: Judgement | undefined;
  let doubted: number[] = [];
  for (let round = 0, tried = 0; round < MAX_RECHECKS && kinds.size > tried; round++) {
    tried = kinds.size;
    doubted = failures(scene).filter((operation) => kinds.has(kindOfFailure(scene, operation)));
    again = checkAsInfo(scene.input, checker, doubted);
    for (const operation of again?.anomalies.flatMap((anomaly) => suspectsOf(scene, anomaly)) ?? []) {
      kinds.add(kindOfFailure(scene, operation));
    }
  }
  // An anomaly has not vanished if the check could not finish, or if it has only turned into another.
  if (!again || (again.reason && again.reason !== judgement.reason) || again.verdict === "unknown") return hints;
  const [before, after] = [judgement, again].map(
    ({ anomalies }) => new Map(anomalies.map((anomaly) => [signatureOf("", anomaly), anomaly.count ?? 1])),
  );
  if ([...after!].some(([signature, count]) => count > (before!.get(signature) ?? 0))) return hints;
  const stillBlamed = new Set(again.anomalies.flatMap((anomaly) => scene.involved(anomaly)));

  for (const [anomaly, own] of suspects) {
    if (own.length === 0 || after!.has(signatureOf("", anomaly))) continue;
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

/** The failed operations whose effect might account for the anomaly. */
function suspectsOf(scene: Scene, anomaly: Anomaly): number[] {
  const witness = anomaly.witness as KnownWitness;
  const failed = (names: readonly number[]): number[] =>
    scene.operations(names).filter((operation) => scene.outcome(operation) === FAIL);
  switch (witness.kind) {
    case "read":
    case "unexpected-element":
      return failed(anomaly.ops);
    case "counter-bounds": {
      const [read] = scene.operations([witness.read]);
      return failures(scene).filter((add) => scene.start(add) < scene.end(read!) && scene.f(add) === "add");
    }
    case "linearizability": {
      // A RADOS error is an answer. To doubt the very answer that is wrong would remove any anomaly.
      const detail = witness.detail as RadosDiff | undefined;
      if (detail?.kind === "rados-diff") return failed(detail.differences.flatMap((row) => row.failedSource ?? []));
      return failed(anomaly.ops.filter((name) => name !== witness.stuck));
    }
    default:
      return [];
  }
}

function failures({ input: { operations } }: Scene): number[] {
  const found: number[] = [];
  for (let operation = 0; operation < operations.count; operation++) {
    if (operations.outcome[operation] === FAIL) found.push(operation);
  }
  return found;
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
    const options = { ...input.options, maxSteps };
    return checker.check({ history, operations, values: new Values(history), options, progress: () => {} });
  } catch (error) {
    if (error instanceof AlibiError) return undefined;
    throw error;
  }
}

/** For an anomaly that has the marks of one operation applied twice. It is a resemblance, and says so. */
export function retryHint(scene: Scene, anomaly: Anomaly): Hint | undefined {
  const witness = anomaly.witness as KnownWitness;
  const hint = (ops: readonly number[], sign: string): Hint => ({
    kind: "retry",
    ops,
    text: `This looks like a retry: ${sign}. Check whether the driver or a proxy resends requests.`,
  });
  if (witness.kind === "read" && anomaly.type === "duplicate-elements") {
    return hint([witness.write!.op], `the append of event ${witness.write!.op} took effect twice`);
  }
  if (witness.kind === "repeated-element" || variantOf(anomaly) === "duplicate") {
    return hint([], "an element came out more often than it was put in");
  }
  if (witness.kind === "counter-bounds" && anomaly.type === "counter-too-high") {
    const isWithinReach = Number(witness.value) <= 2 * Number(witness.upper);
    return isWithinReach ? hint([], "adds that took effect twice would raise the count") : undefined;
  }
  if (witness.kind !== "linearizability" || variantOf(anomaly) !== "stale") return undefined;
  // A value came back after it was seen and then replaced, all while its write was still open.
  const [read] = scene.operations([witness.stuck]);
  const involved = scene.involved(anomaly).filter((operation) => operation !== read);
  const seen = scene.valueAt(scene.end(read!));
  const write = involved.find(
    (one) => scene.f(one) === "write" && scene.input.values.equal(scene.valueAt(scene.start(one)), seen),
  );
  if (write === undefined || (scene.outcome(write) === OK && write !== involved.at(-1))) return undefined;
  const name = scene.name(write);
  return hint(
    [name],
    `the write of event ${name} had no outcome yet when its value was replaced, and the value came back`,
  );
}
