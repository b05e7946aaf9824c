/** Shrinks a violation of a session level. Whatever orders explain a history explain it without any reads, and unread writes. */

import { eventName } from "../../../../histories/history.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { addTo } from "../../../graph/groups.ts";
import { gapOf, idOf, type Op, opAt } from "../../../shrink/op.ts";
import type { Shrinker } from "../../../shrink/shrinker.ts";
import { droppingUnneeded, type ShrinkStep } from "../../../shrink/step.ts";

function cellOf({ f, argument, result, pairedWith, invocation, completion }: Op): string {
  return idOf([pairedWith ?? (invocation ?? completion)!.event.key ?? null, f === "read" ? result : argument]);
}

/** A read keeps every write of its value, so that it has the same one to choose as before, or as many. */
const keepingSources: ShrinkStep = (ops) => {
  const writers = new Map<string, Op[]>();
  for (const op of ops) if (op.f === "write") addTo(writers, cellOf(op), op);
  return droppingUnneeded(ops, (op) => (op.f === "read" && op.outcome === "ok" && writers.get(cellOf(op))) || []);
};

export function sessionShrinker(input: CheckInput): Shrinker {
  const { history, operations } = input;
  return {
    steps: [keepingSources],
    *seeds(anomaly) {
      const all = Array.from({ length: operations.count }, (_, id) => opAt(input, id));
      const named = new Set(anomaly.ops);
      const others = all.filter(({ id }) => !named.has(eventName(history, lastEventOf(operations, id))));
      yield { ops: keepingSources(all).without(new Set(others.map(({ id }) => id))), gap: gapOf(input) };
      yield { ops: all, gap: gapOf(input) };
    },
    sameReason: (original, found) => found.ops.some((name) => original.ops.includes(name)),
  };
}
