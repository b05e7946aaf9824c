/** Shrinks a history of comments. Each read is judged alone, and each pair of writes apart from the others. */

import type { CheckInput } from "../../../engine/input.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { idOf, listOf, rewritten } from "../../../shrink/op.ts";
import { type Shrinker, seedsOnKey } from "../../../shrink/shrinker.ts";
import { dropping, type ShrinkStep } from "../../../shrink/step.ts";
import type { ReversalWitness, StrangerWitness } from "../spec/witness.ts";

const withoutReads: ShrinkStep = (ops) => dropping(ops, ({ f }) => f === "read");

/** Takes out elements, each with its write and every sight of it. */
const withoutElements: ShrinkStep = (ops) => ({
  parts: [
    ...new Set(ops.flatMap(({ f, argument, result }) => (f === "write" ? [argument] : listOf(result))).map(idOf)),
  ],
  without: (parts) =>
    ops.flatMap((op) => {
      if (op.f === "write") return parts.has(idOf(op.argument)) ? [] : [op];
      const left = listOf(op.result).filter((element) => !parts.has(idOf(element)));
      return [left.length === listOf(op.result).length ? op : rewritten(op, op.argument, left)];
    }),
});

export function commentsShrinker(input: CheckInput): Shrinker {
  const elementsIn = ({ witness }: Anomaly): string[] => {
    const named = witness as ReversalWitness | StrangerWitness;
    return (named.kind === "reversed-writes" ? [named.seen, named.missing] : [named.element]).map(idOf);
  };
  const reasonOf = (anomaly: Anomaly): string => idOf([anomaly.key ?? null, anomaly.ops, elementsIn(anomaly)]);
  return {
    steps: [withoutReads, withoutElements],
    seeds: (anomaly) => seedsOnKey(input, anomaly),
    sameReason: (original, found) => reasonOf(original) === reasonOf(found),
    suspects: elementsIn,
  };
}
