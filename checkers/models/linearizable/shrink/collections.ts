/** Steps for queues and sets, whose elements do not depend on each other. */

import type { Value } from "../../../../histories/history.ts";
import { idOf, listOf, type Op, rewritten } from "../../../shrink/op.ts";
import { dropping, type ShrinkStep } from "../../../shrink/step.ts";

const puts = ({ f }: Op): boolean => f === "add" || f === "broadcast" || f === "enqueue";

/** The elements that an operation tried to put in, or returned. */
function elementsOf(op: Op): readonly Value[] {
  if (puts(op)) return [op.argument];
  return op.f === "dequeue" && op.result !== null ? [op.result] : listOf(op.result);
}

/**
 * Takes out elements, with every attempt to put them in and every sight of them. The others keep their order and
 * their operations, and what was empty stays empty. A timed-out dequeue that took one now never happened.
 */
export function withoutElements(initial: readonly Value[]): ShrinkStep {
  const fixed = new Set(initial.map(idOf));
  return (ops) => ({
    parts: [...new Set(ops.flatMap(elementsOf).map(idOf))].filter((element) => !fixed.has(element)),
    without: (parts) =>
      ops.flatMap((op) => {
        const elements = elementsOf(op);
        const left = elements.filter((element) => !parts.has(idOf(element)));
        if (left.length === elements.length) return [op];
        return puts(op) || op.f === "dequeue" ? [] : [rewritten(op, op.argument, left)];
      }),
  });
}

/**
 * A failure and an answer with no element change nothing. Nor does a timed-out dequeue, if every element that may
 * have gone in is known to have come out, so that there was none for it to take.
 */
export function queueSteps(initial: readonly Value[]): ShrinkStep[] {
  const idle: ShrinkStep = (ops) => {
    const inside = new Map<string, number>();
    const count = (elements: readonly Value[], change: number): void => {
      for (const element of elements.map(idOf)) inside.set(element, (inside.get(element) ?? 0) + change);
    };
    count(initial, 1);
    for (const op of ops) if (op.outcome !== "fail") count(elementsOf(op), puts(op) ? 1 : -1);
    const allCameOut = [...inside.values()].every((copies) => copies <= 0);
    return dropping(
      ops,
      (op) => op.outcome === "fail" || (elementsOf(op).length === 0 && (op.outcome === "ok" || allCameOut)),
    );
  };
  return [withoutElements(initial), idle];
}
