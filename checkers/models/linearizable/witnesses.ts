/** What a report and a page tell of a violation of linearizability. */

import { OK } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import { mayHaveTakenEffect } from "../../engine/hints.ts";
import type { WitnessKind } from "../../engine/model.ts";
import { causeOf, type LinearizabilityWitness } from "./spec/witness.ts";

const TITLES = new Map([
  ["stale", "stale read"],
  ["unwritten", "a value that nobody wrote"],
  ["duplicate", "an element delivered twice"],
  ["skipped", "an element skipped"],
]);

const CONDITIONAL = new Set(["cas", "acquire", "release", "dequeue"]);

export const LINEARIZABILITY = {
  variant: causeOf,

  /** The explanation names what the answer contradicts, so the latest of those was the last sign of health. */
  window(anomaly, scene) {
    const stuck = scene.operation(anomaly.witness.stuck);
    const isGood = (other: number): boolean => scene.end(other) < scene.start(stuck) && scene.outcome(other) === OK;
    const good = scene.involved(anomaly).findLast(isGood);
    return [
      good === undefined ? scene.lastAnswerBefore(stuck) : scene.end(good),
      scene.events([anomaly.witness.at])[0]!,
    ];
  },

  /** One that was still open at `at` was not taken to have failed. */
  suspects({ ops, witness }, scene) {
    const at = scene.end(scene.operation(witness.at));
    return scene.failures(ops.filter((name) => name !== witness.stuck)).filter((failure) => {
      const end = scene.end(failure);
      return end <= at && mayHaveTakenEffect(scene.input.values, end, CONDITIONAL.has(scene.f(failure)));
    });
  },

  retry(anomaly, scene) {
    if (causeOf(anomaly.witness) === "duplicate") return CAME_OUT_TWICE;
    if (causeOf(anomaly.witness) !== "stale") return undefined;
    // A value came back after it was seen and then replaced, all while its write was still open.
    const read = scene.operation(anomaly.witness.stuck);
    const involved = scene.involved(anomaly).filter((operation) => operation !== read);
    const seen = scene.valueAt(scene.end(read));
    const write = involved.find(
      (one) => scene.f(one) === "write" && scene.input.values.equal(scene.valueAt(scene.start(one)), seen),
    );
    if (write === undefined || (scene.outcome(write) === OK && write !== involved.at(-1))) return undefined;
    const name = scene.name(write);
    const sign = `the write of event ${name} had no outcome yet when its value was replaced, and the value came back`;
    return { ops: [name], sign };
  },

  draw({ witness }) {
    const isStale = causeOf(witness) === "stale";
    const [only, other] = witness.states;
    const isPlain = isStale && witness.allStates && only && !other;
    return {
      title: TITLES.get(causeOf(witness)),
      lead: isStale ? "An operation saw a value that had already been replaced when it began." : undefined,
      captions: [[witness.stuck, isPlain ? `but the value was ${brief(only.state, 16)}` : "no order explains this"]],
      marksFinished: true,
    };
  },
} satisfies WitnessKind<LinearizabilityWitness>;

export const CAME_OUT_TWICE = { ops: [], sign: "an element came out more often than it was put in" };
