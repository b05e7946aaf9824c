/** Steps for the counter and the mutex. */

import { type Integer, plus } from "../../../../histories/integers.ts";
import { addTo } from "../../../graph/groups.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { type Op, rewritten } from "../../../shrink/op.ts";
import { ascending, dropping, type ShrinkStep, withoutObservers } from "../../../shrink/step.ts";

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
 * A legal order of a lock alternates, and two operations of one kind can swap places. So if there is any, one is made
 * by always taking, of those that have begun, the one that must end first. Each turn of it leaves the lock as it was,
 * so the first turns can go. One that timed out is of use only if one of the other kind follows it, so no more are
 * needed than there are of those, and the earliest will do.
 */
export function mutexSteps(isHeld: boolean): ShrinkStep[] {
  const [first, second] = isHeld ? ["release", "acquire"] : ["acquire", "release"];
  const withoutFirstTurns: ShrinkStep = (ops) => {
    const waiting = ops
      .filter(({ outcome, from }) => outcome !== "fail" && from > -Infinity)
      .sort((a, b) => b.from - a.from);
    const deadlines = waiting.filter(({ until }) => until < Infinity).sort((a, b) => b.until - a.until);
    const order = new Set<Op>();
    for (const begun = new Set<Op>(); deadlines.length > 0; ) {
      while (waiting.length > 0 && waiting.at(-1)!.from < deadlines.at(-1)!.until) begun.add(waiting.pop()!);
      const able = [...begun].filter(({ f }) => f === (order.size % 2 === 0 ? first : second));
      if (able.length === 0) break;
      const next = able.reduce((a, b) => (b.until < a.until ? b : a));
      order.add(next);
      begun.delete(next);
      while (order.has(deadlines.at(-1)!)) deadlines.pop();
    }
    const ids = [...order].map(({ id }) => id);
    const turns = ids.filter((_, place) => place % 2 === 1);
    return {
      parts: turns,
      without(parts) {
        const kept = turns.findIndex((id) => !parts.has(id));
        const gone = new Set(ids.slice(0, 2 * (kept < 0 ? turns.length : kept)));
        return ops.filter(({ id }) => !gone.has(id));
      },
    };
  };
  const withoutSpares: ShrinkStep = (ops) => {
    const tried = ops
      .filter(({ outcome, from }) => outcome !== "fail" && from > -Infinity)
      .sort((a, b) => a.from - b.from);
    const spares = [first, second].flatMap((f) =>
      tried
        .filter((op) => op.f === f && op.outcome === "info")
        .slice(ops.filter((op) => op.f !== f && op.outcome !== "fail").length),
    );
    const free = new Set(spares);
    return dropping(ops, (op) => free.has(op));
  };
  return [withoutObservers, withoutFirstTurns, withoutSpares];
}
