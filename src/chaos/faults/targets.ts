/** Which nodes a fault may strike, given those that are under a fault or still recovering from one. */

import type { Role } from "../../contracts/scenario.ts";
import type { Budget } from "../plan/budget.ts";
import type { FaultType } from "../plan/fault-types.ts";
import type { Step } from "./schedule.ts";

export interface Taken {
  /** Under a fault that is in force. */
  readonly all: readonly string[];
  /** Down, or recovering. */
  readonly down: readonly string[];
}

/** What is known as a fault's cue comes. */
export interface Cast {
  /** The nodes that the cue is about. */
  readonly same: readonly string[];
  readonly leader: string | undefined;
}

/** The step's nodes, best first. A role that cannot be told, as with no leader, rules nobody out. */
export function candidatesOf({ roles, target, nodes }: Step, { same, leader }: Cast): string[] {
  const havingRole = (role: Role | null): readonly string[] => {
    const marked = role === "same" || role === "other" ? same : role && leader !== undefined ? [leader] : [];
    if (marked.length === 0) return target === undefined ? nodes : [target];
    const order = target === undefined ? nodes : [target, ...nodes];
    return order.filter((node) => marked.includes(node) === (role === "same" || role === "leader"));
  };
  return [...new Set(roles.flatMap(havingRole))];
}

/** What a replay should look for, where the same name has another part in it. */
export function roleOf(node: string, { same, leader }: Cast): Role | undefined {
  if (same.length > 0) return same.includes(node) ? "same" : "other";
  if (leader !== undefined) return node === leader ? "leader" : "follower";
  return undefined;
}

/** The first of the candidates, or the first zone, that no fault has yet and the budget allows. */
export function targetsOf(
  fault: Pick<FaultType, "targets" | "down">,
  candidates: readonly string[],
  taken: Taken,
  budget: Budget,
): readonly string[] | undefined {
  if (fault.targets === "none" || fault.targets === "alone") return [];
  const zones = [...budget.zones.values()];
  if (fault.targets === "all") return taken.all.length === 0 ? zones.flat() : undefined;
  const isWithinBudget = (targets: readonly string[]): boolean =>
    targets.every((node) => taken.down.includes(node)) || budget.allows([...new Set([...taken.down, ...targets])]);
  return candidates
    .map((node) => (fault.targets === "zone" ? zones.find((members) => members.includes(node))! : [node]))
    .filter((targets) => !targets.some((node) => taken.all.includes(node)))
    .find((targets) => !fault.down || isWithinBudget(targets));
}
