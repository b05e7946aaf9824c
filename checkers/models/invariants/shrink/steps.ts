/** Steps for the models that count or compare: the counter, the mutex, the bank, long fork and unique ids. */

import type { Value } from "../../../../histories/history.ts";
import { toJson } from "../../../../histories/json.ts";
import { countWhile } from "../../../graph/sorted.ts";
import { fieldOf, idOf, isMap, listOf, type Op, rewritten, stepsOf } from "../../../shrink/op.ts";
import { addTo, ascending, dropping, droppingUnneeded, type Step } from "../../../shrink/step.ts";
import { type Integer, plus } from "../check/subject.ts";

/** A read or a failure changes nothing, and no other answer is judged by it. */
const withoutObservers: Step = (ops) => dropping(ops, ({ f, outcome }) => f === "read" || outcome === "fail");

/**
 * An add that began after every read had ended counts for none. Adds of one sign and outcome that stand alike to
 * every read count for the same bounds, so one of them can carry the sum. For an order, and not just bounds, they must
 * also be acknowledged and overlap no read: then each read comes before all of them or after all of them.
 */
export function counterSteps(needsOrder: boolean): Step[] {
  const folding: Step = (ops) => {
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
function withoutPairs(f: string): Step {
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

export const MUTEX_STEPS: readonly Step[] = [withoutObservers, withoutPairs("release"), withoutPairs("acquire")];

/** Each read is judged alone, against the first whole one and the first transfer that names each account. */
export const BANK_STEPS: readonly Step[] = [
  (ops) => {
    const balancesOf = ({ result }: Op): [string, Value][] => Object.entries(isMap(result) ? result : listOf(result));
    const isWhole = (read: Op): boolean =>
      balancesOf(read).length > 0 && balancesOf(read).every(([, balance]) => balance !== null);
    const reads = ops.filter(({ f, outcome }) => f === "read" && outcome === "ok");
    const baseline = reads.toSorted((a, b) => a.completion!.at - b.completion!.at).find(isWhole) ?? reads[0];
    const firsts = [baseline, reads.find(isWhole), reads[0]];
    const known = new Set(baseline && balancesOf(baseline).map(([account]) => account));
    const namesNewAccount = (accounts: Set<string>, { argument }: Op): boolean => {
      const { size } = accounts;
      for (const side of ["from", "to"]) {
        const account = fieldOf(argument, side) ?? null;
        accounts.add(typeof account === "object" ? toJson(account) : String(account));
      }
      return accounts.size > size;
    };
    const totalOf = (read: Op): Integer =>
      balancesOf(read).reduce<Integer>((sum, [, n]) => plus(sum, (n ?? 0) as Integer), 0);
    // Only a read with the right total is asked what changed its balances.
    const explains = reads.some((read) => read !== baseline && totalOf(read) === totalOf(baseline!));
    const moved = new Set<string>();
    const isNeeded = (op: Op): boolean => {
      const [isNew, isFirst] = [namesNewAccount(known, op), op.outcome !== "fail" && namesNewAccount(moved, op)];
      return isNew || (explains && isFirst);
    };
    return dropping(ops, (op) => (op.f === "read" ? !firsts.includes(op) : !isNeeded(op)));
  },
];

/** A fork is between two reads, whatever else there is. The writes that they saw stay, for the reader's sake. */
export const LONG_FORK_STEPS: readonly Step[] = [
  (ops) => {
    const writers = new Map<string, Op[]>();
    for (const op of ops) {
      if (op.f === "write") for (const step of listOf(op.argument)) addTo(writers, idOf(listOf(step).slice(1)), op);
    }
    return droppingUnneeded(ops, (op) =>
      op.f === "read" ? stepsOf(op).flatMap((step) => writers.get(idOf(step.slice(1))) ?? []) : [],
    );
  },
];

/** Ids that all differ still do when some are left out. */
export const UNIQUE_ID_STEPS: readonly Step[] = [(ops) => dropping(ops, () => true)];
