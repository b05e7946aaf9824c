/** CockroachDB's "comments" test, of whether writes become visible in real-time order. */

import type { Value } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import type { WitnessKind } from "../../engine/model.ts";
import { sharedOptions } from "../../engine/options.ts";
import { orPaired } from "../../engine/pairs.ts";
import { type Model, ONE_LEVEL } from "../model.ts";
import { COMMENTS } from "./simulation/store.ts";
import type { ReversalWitness, StrangerWitness } from "./spec/witness.ts";

const isElement = (value: Value): boolean => typeof value !== "object";
const areElements = (value: Value): boolean => Array.isArray(value) && value.every(isElement);

const reversal: WitnessKind<ReversalWitness> = {
  draw: ({ witness: { read, seen, invoked, missing, acknowledged } }) => ({
    title: "a later write without an earlier one",
    lead: `A read saw ${brief(seen)} and not ${brief(missing)}, which had been acknowledged before that write began.`,
    figure: {
      arrows: [
        {
          from: acknowledged,
          to: invoked,
          name: "real-time order",
          reason: "The one write had finished before the other began.",
        },
        { from: invoked, to: read, name: "a read saw a write", reason: `The read holds ${brief(seen)}.` },
        { from: read, to: acknowledged, name: "a read missed a write", reason: `The read lacks ${brief(missing)}.` },
      ],
    },
    captions: [
      [read, `lacks ${brief(missing)}`],
      [acknowledged, "finished first"],
      [invoked, "began later, and was seen"],
    ],
  }),
};

const stranger: WitnessKind<StrangerWitness> = {
  suspects: ({ ops }, scene) => scene.failures(ops),
  draw: ({ witness: { read, element, failed } }) => ({
    captions: [
      [read, `holds ${brief(element)}`],
      [failed, "failed"],
    ],
  }),
};

export const comments: Model<"comments"> = {
  name: "comments",
  aliases: ["causal-reverse"],
  summary: "a read that sees a write sees all that were acknowledged before it began",
  options: sharedOptions("independent"),
  levels: ONE_LEVEL,
  // An `ok` may leave its value out.
  recognises: orPaired(({ f, value }) =>
    f === "write" ? isElement(value ?? 0) : f === "read" && areElements(value ?? []),
  ),
  takes: (f, value, isAnswer) =>
    f === "write" ? isElement(value) : value === null || (isAnswer && areElements(value)),
  // Each of its operations could be a register's.
  yieldsTo: ["register"],
  anomalyTypes: ["causal-reverse", "unexpected-element"],
  witnesses: { "reversed-writes": reversal, "unwritten-element": stranger },
  checker: async () => (await import("./check/checker.ts")).commentsChecker,
  watcher: async () => (await import("./check/checker.ts")).watchComments,
  async verifier(source) {
    const { verifyComments } = await import("./verify/verifier.ts");
    return { anomaly: (claim) => verifyComments(source, claim) };
  },
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).commentsShrinker(input),
  simulation: COMMENTS,
};
