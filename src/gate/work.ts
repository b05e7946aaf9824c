/**
 * Whether the runs after a change did work comparable to those before. A run before may have stopped at a violation, so
 * it may be far shorter, and may have met no fault yet. Work is therefore compared twice: by amount, which says that
 * the runs after went as far as the bug needed, and by rate, which says that they kept going.
 */

import type { Account } from "../contracts/account.ts";
import { injectedIn } from "../contracts/account.ts";
import type { Plan } from "../contracts/scenario.ts";
import type { GateReason } from "./result.ts";

const MIN_SHARE = 1 / 2;
/** One run varies more than a whole side does. */
const MIN_SHARE_OF_A_RUN = 1 / 3;
/** Faults cost throughput. This is for runs that met them more than twice as often as those before did. */
const MIN_SHARE_UNDER_MORE_FAULTS = 1 / 4;

/** `plan` is that of the runs before. Each side has at least one run. */
export function shortfalls(plan: Plan, pre: readonly Account[], post: readonly Account[]): GateReason[] {
  const lessWork = (["writes", "reads"] as const).flatMap((kind) => lessOf(kind, plan, pre, post));
  const fewerFaults = [...new Set(plan.faults.types)].flatMap((type) => fewerOf(type, pre, post));
  const calm = plan.faults.types.length > 0 && post.find((run) => effective(run) === 0);
  if (calm) fewerFaults.push(`no fault took effect in the run after with seed ${calm.seed}`);
  return [
    ...lessWork.map((text) => ({ code: "less-work" as const, text })),
    ...fewerFaults.map((text) => ({ code: "fewer-faults" as const, text })),
  ];
}

function lessOf(
  kind: "reads" | "writes",
  { workload }: Plan,
  pre: readonly Account[],
  post: readonly Account[],
): string[] {
  const done = (run: Account): number => run.work[kind].ok;
  const tried = ({ work }: Account, of: typeof kind): number => work[of].ok + work[of].fail + work[of].info;
  // All clients start at once, so a very short run would seem faster than its workload may go.
  const seconds = (run: Account): number =>
    Math.max(run.durationMs / 1000, (tried(run, "reads") + tried(run, "writes")) / workload.rate, 1e-3);
  const rateOf = (runs: readonly Account[]): number => sum(runs, done) / sum(runs, seconds);
  // Seeds differ in how much their faults cost, so one run is held only to the least of those before.
  const amount = Math.min(...pre.map(done));
  const rate = Math.min(...pre.map((run) => rateOf([run])));
  const faultRate = (runs: readonly Account[]): number => sum(runs, effective) / sum(runs, seconds);
  const share = faultRate(post) > 2 * faultRate(pre) ? MIN_SHARE_UNDER_MORE_FAULTS : MIN_SHARE;
  for (const run of post) {
    const did = `the run after with seed ${run.seed} had ${done(run)} ${kind} acknowledged`;
    const isIdle = done(run) === 0 && (tried(run, kind) > 0 || workload.reads !== (kind === "reads" ? 0 : 1));
    if (isIdle || done(run) < MIN_SHARE_OF_A_RUN * amount)
      return [`${did}, and a run before had ${Math.round(amount)}`];
    const own = done(run) / seconds(run);
    if (own < Math.min(share, MIN_SHARE_OF_A_RUN) * rate)
      return [`${did}, which is ${own.toFixed(1)} a second against ${rate.toFixed(1)} before`];
  }
  const [was, is] = [rateOf(pre), rateOf(post)];
  return is < share * was
    ? [`the runs after had ${is.toFixed(1)} ${kind} a second acknowledged, against ${was.toFixed(1)} before`]
    : [];
}

function fewerOf(type: string, pre: readonly Account[], post: readonly Account[]): string[] {
  const count = (runs: readonly Account[], field: "injected" | "failed"): number =>
    sum(runs, ({ faults }) => (Object.hasOwn(faults, type) ? faults[type]![field] : 0));
  const [before, after] = [count(pre, "injected"), count(post, "injected")];
  if (after < MIN_SHARE * before) return [`${after} ${type} faults took effect after the change, and ${before} before`];
  const [missedBefore, missed] = [count(pre, "failed"), count(post, "failed")];
  const shareBefore = missedBefore === 0 ? 1 : before / (before + missedBefore);
  if (after >= MIN_SHARE * shareBefore * (after + missed)) return [];
  return [`only ${after} of ${after + missed} ${type} faults took effect after the change`];
}

/** Each run after must have gone on until it had met as many faults as its twin before. */
export function fewerCycles(pre: readonly Account[], post: readonly Account[]): string[] {
  return post.flatMap((after) => {
    const before = pre.find(({ seed }) => seed === after.seed)!;
    const [due, met] = [effective(before), attempted(after)];
    return met < due ? `the run after with seed ${after.seed} met ${met} faults, and the run before ${due}` : [];
  });
}

export function effective({ faults }: Pick<Account, "faults">): number {
  return injectedIn(Object.values(faults));
}

export function attempted({ faults }: Pick<Account, "faults">): number {
  return sum(Object.values(faults), ({ injected, failed }) => injected + failed);
}

export function sum<T>(items: readonly T[], of: (item: T) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
