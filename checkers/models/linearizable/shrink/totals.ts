/** Steps for the counter and the mutex. */

import type { Integer } from "../../../../histories/integers.ts";
import { plus } from "../../../../histories/integers.ts";
import { countWhile } from "../../../graph/sorted.ts";
import type { Op } from "../../../shrink/op.ts";
import { rewritten } from "../../../shrink/op.ts";
import type { ShrinkStep } from "../../../shrink/step.ts";
import { addTo, ascending, withoutObservers } from "../../../shrink/step.ts";

/**
 * An add that began after every read had ended counts for none. Adds of one sign and outcome that stand alike to
 * every read count for the same bounds, so one of them can carry the sum. For an order, and not just bounds, they must
 * also be acknowledged and overlap no read: then each read comes before all of them or after all of them.
 */
export function counterSteps(needsOrder: boolean): ShrinkStep[] {
  const folding: ShrinkStep = (ops) => {
    const reads = ops.filter(({ f, outcome }) => f === "read" && outcome === "ok");
    const [starts, ends] = [
      reads.map(({ from }) => from).sort(ascending),
      reads.map(({ until }) => until).sort(ascending),
    ];
    const groups = new Map<string, Op[]>();
    const unseen: number[] = [];
    for (const add of ops) {
      if (add.f !== "add" || add.outcome === "fail") continue;
      const before = countWhile(ends, (end) => end < add.from);
      const notAfter = countWhile(starts, (start) => start < add.until);
      const isNegative = (add.argument as Integer) < 0;
      if (before === reads.length) unseen.push(add.id);
      else if (!needsOrder || (add.outcome === "ok" && before === notAfter)) {
        addTo(groups, `${before} ${notAfter} ${add.outcome} ${isNegative}`, add);
      }
    }
    return {
      parts: [...unseen, ...[...groups.values()].flatMap((adds) => adds.slice(0, -1).map(({ id }) => id))],
      without(parts) {
        const carriers = new Map<Op, Op>();
        for (const adds of groups.values()) {
          const carrier = adds.at(-1)!;
          const folded = adds.filter((add) => add === carrier || parts.has(add.id));
          const sum = folded.reduce<Integer>((total, add) => plus(total, add.argument as Integer), 0);
          if (folded.length > 1) carriers.set(carrier, rewritten(carrier, sum, sum));
        }
        return ops.filter(({ id }) => !parts.has(id)).map((op) => carriers.get(op) ?? op);
      },
    };
  };
  return [withoutObservers, folding];
}

/**
 * Drops an acknowledged acquire and release between which no other operation of the kind `f` can fall. A legal order
 * alternates, so the two are neighbours in it, and together they change nothing.
 */
function withoutPairs(f: string): ShrinkStep {
  return (ops) => {
    const ofKind = ops.filter((op) => op.f === f && op.outcome !== "fail");
    const opposites = ops.filter((op) => op.f !== f && op.outcome === "ok");
    const partners = new Map<number, number>();
    let next = 0;
    let latestEnd = -Infinity;
    for (const [i, op] of ofKind.entries()) {
      const nextStart = ofKind[i + 1]?.from ?? Infinity;
      if (latestEnd < op.from && op.until < nextStart) {
        while (next < opposites.length && opposites[next]!.from < nextStart) {
          const other = opposites[next++]!;
          if (other.from < latestEnd || other.until > nextStart) continue;
          partners.set(other.id, op.id);
          break;
        }
      }
      latestEnd = Math.max(latestEnd, op.until);
    }
    return {
      parts: [...partners.values()],
      without: (parts) => ops.filter(({ id }) => !parts.has(partners.get(id) ?? id)),
    };
  };
}

export const MUTEX_STEPS: readonly ShrinkStep[] = [withoutObservers, withoutPairs("release"), withoutPairs("acquire")];
