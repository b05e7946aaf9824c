/** The check of a key ends at its first violation. This takes that violation out, so that the next can show. */

import type { CheckInput } from "../../engine/input.ts";
import { eachKey, type KeyRule, splitByKey } from "../../engine/keys.ts";
import type { Anomaly } from "../../engine/report.ts";
import { Scene } from "../../engine/scene.ts";
import { listOf, type Op, opAt, rewritten, withCompletion } from "../../shrink/op.ts";
import type { Unmasker, Weakenings } from "../model.ts";
import { causeOf, type LinearizabilityWitness } from "./spec/witness.ts";

/** What an acknowledged operation did, with nothing that it observed; or undefined if it changed nothing. */
type Effect = (op: Op) => Op | undefined;

export function keyUnmasker(whole: CheckInput, effectOf: Effect, isShared?: KeyRule["appliesToEveryKey"]): Unmasker {
  return {
    *parts() {
      for (const { members } of eachKey(whole.values, splitByKey(whole, isShared))) yield members;
    },
    weaken: (part, [anomaly]) => (anomaly!.at === undefined ? undefined : withoutViolation(part, anomaly!, effectOf)),
  };
}

export function registerUnmasker(whole: CheckInput): Unmasker {
  return {
    ...keyUnmasker(whole, registerEffect),
    // A value that was written and cannot be the latest is called stale only where one operation proves it gone.
    explainAway(part, anomaly, isKnown) {
      const witness = anomaly.witness as LinearizabilityWitness;
      const isStale = witness.shortest && witness.stuck === witness.at && causeOf(witness) === "";
      return isStale && isKnown({ ...anomaly, witness: { ...witness, detail: { cause: "stale" } } })
        ? withoutViolation(part, anomaly, registerEffect)
        : undefined;
    },
  };
}

function registerEffect(op: Op): Op | undefined {
  if (op.f !== "cas") return op.f === "read" ? undefined : op;
  const written = listOf(op.argument)[1]!;
  return rewritten(op, written, written, "write");
}

export function asUncertain(op: Op): Op {
  return withCompletion(op, { type: "info" });
}

/**
 * A write with a wrong answer keeps its effect. As `info` it could not happen where its condition fails, and each read
 * of its value would then seem to be another bug.
 */
function withoutViolation(part: CheckInput, anomaly: Anomaly, effectOf: Effect): Weakenings {
  const { at, stuck, shortest } = anomaly.witness as LinearizabilityWitness;
  // Where `at` is only a bound, nothing is known against the operation that ends there.
  const blamed = shortest ? at : stuck;
  const op = opAt(part, new Scene(part).operation(blamed));
  if (blamed !== stuck) return new Map([[op.id, asUncertain(op)]]);
  const left = op.outcome === "ok" ? effectOf(op) : undefined;
  return new Map([[op.id, left === op ? asUncertain(op) : left]]);
}
