/** What a report and a page tell of a broken invariant. */

import type { Value } from "../../../histories/history.ts";
import { brief, toJson } from "../../../histories/json.ts";
import { isList } from "../../../histories/tokens.ts";
import { itemsAt } from "../../../histories/values.ts";
import type { Stretch, WitnessKind } from "../../engine/model.ts";
import type { Scene } from "../../engine/scene.ts";
import { CAME_OUT_TWICE } from "../linearizable/witnesses.ts";
import type { InvariantWitness } from "./spec/witness.ts";

type Kinds = { readonly [Kind in InvariantWitness["kind"]]: WitnessKind<Extract<InvariantWitness, { kind: Kind }>> };

/** One read is wrong, and the one before it was the last sign of health. */
const BAD_READ: WitnessKind<{ readonly read: number }> = {
  window({ witness }, scene) {
    const read = scene.operation(witness.read);
    return [scene.lastAnswerBefore(read, scene.f(read)), scene.end(read)];
  },
  draw: ({ witness }) => ({ captions: [[witness.read, "cannot be right"]] }),
};

export const INVARIANT_WITNESSES: Kinds = {
  "missing-element": {
    window: ({ witness: { element, known, read } }, scene) =>
      disappearance(scene, element, scene.operation(known), scene.operation(read)),
    draw: ({ witness: { element, known, read, seenAgain } }) => ({
      captions: [
        [read, `lacks ${brief(element)}`],
        [known, "added or saw it"],
        [seenAgain, "saw it again"],
      ],
    }),
  },
  "unexpected-element": { ...BAD_READ, suspects: ({ ops }, scene) => scene.failures(ops) },
  "repeated-element": { retry: () => CAME_OUT_TWICE },
  "undelivered-element": {},
  "counter-bounds": {
    ...BAD_READ,
    suspects({ witness }, scene) {
      const end = scene.end(scene.operation(witness.read));
      return scene.failures().filter((add) => scene.start(add) < end && scene.f(add) === "add");
    },
    retry: ({ type, witness: { value, upper } }) =>
      type === "counter-too-high" && Number(value) <= 2 * Number(upper)
        ? { ops: [], sign: "adds that took effect twice would raise the count" }
        : undefined,
  },
  "counter-sum": BAD_READ,
  "missing-part": BAD_READ,
  "bank-total": BAD_READ,
  "bank-account": BAD_READ,
  "forked-reads": {},
  "repeated-id": {},
};

/** From the last read before `absent` that held the element, or else from `known`, to the next read that lacked it. */
function disappearance(scene: Scene, element: Value, known: number, absent: number): Stretch {
  const { history, values } = scene.input;
  const text = toJson(element);
  const isIt = (at: number): boolean =>
    typeof element === "object" && element !== null
      ? toJson(values.decode(at)) === text
      : Object.is(values.decode(at), element);
  /** The reads that lack it, latest first. */
  const lacking = [absent];
  let good = Math.min(scene.end(known), scene.start(absent));
  for (let event = scene.start(absent) - 1; event > good; event--) {
    if (!scene.acknowledgesSameKey(event, absent) || scene.f(scene.operationAt(event)) !== "read") continue;
    const at = scene.valueAt(event);
    if (isList(history.tape[at]!) && itemsAt(history.tape, at).some(isIt)) good = event;
    else lacking.push(scene.operationAt(event));
  }
  return [good, scene.end(lacking.findLast((read) => scene.start(read) > good) ?? absent)];
}
