/** The types of fault that a scenario may name, and whether its subject and budget allow them. */

import { AlibiError } from "../../../histories/errors.ts";
import { plainName } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import type { FaultPlan, Plan } from "../../contracts/scenario.ts";
import { canRun } from "../cluster/programs.ts";
import type { Tracking } from "../disk/tracker.ts";
import { NETWORK_FAULTS } from "../network/network.ts";
import type { OwnFault, Subject } from "../subject.ts";
import type { Budget } from "./budget.ts";

/** One that does the same thing, its `act`, to each of its targets. */
export interface CommonFault {
  readonly name: string;
  readonly act: string;
  readonly targets: "node" | "leader" | "zone" | "all";
  /** Its targets count against the budget. */
  readonly down: boolean;
}

export type FaultType = CommonFault | { readonly name: string; readonly own: OwnFault };

const COMMON_FAULTS: readonly CommonFault[] = [
  { name: "kill", act: "kill", targets: "node", down: true },
  { name: "pause", act: "pause", targets: "node", down: true },
  { name: "leader-kill", act: "kill", targets: "leader", down: true },
  { name: "zone-loss", act: "kill", targets: "zone", down: true },
  ...NETWORK_FAULTS.map((name) => ({ name, act: name, targets: "node", down: name !== "latency" }) as const),
];

/** Those that need the tracker. A command or a subject's own fault of the same name comes before them. */
const TRACKED_FAULTS: readonly CommonFault[] = [
  { name: "power-loss", act: "power-loss", targets: "node", down: true },
  { name: "blackout", act: "power-loss", targets: "all", down: true },
  { name: "disk-error", act: "disk-error", targets: "node", down: true },
  { name: "disk-full", act: "disk-full", targets: "node", down: true },
  { name: "slow-disk", act: "slow-disk", targets: "node", down: false },
  { name: "clock-skew", act: "clock-skew", targets: "node", down: false },
];

/** What the tracker must do for these faults, if it is needed at all. */
export function trackingFor(faults: readonly FaultType[], plan: FaultPlan, subject: Subject): Tracking | undefined {
  const acts = TRACKED_FAULTS.filter((fault) => faults.includes(fault))
    .map(({ act }) => act)
    .filter((act) => !commandFor(plan, act) && !(act === "power-loss" && subject.cutPower));
  if (acts.length === 0) return undefined;
  return {
    disk: acts.some((act) => act !== "clock-skew"),
    clock: acts.includes("clock-skew"),
    undo: acts.includes("power-loss"),
    volatile: [...(subject.volatile ?? []), ...plan.volatile],
  };
}

/** The user's own way to do an act, if the scenario has one. */
export function commandFor({ commands }: FaultPlan, act: string): FaultPlan["commands"][string] | undefined {
  return Object.entries(commands).find(([name]) => plainName(name) === act)?.[1];
}

/** Asked before any fault, so that none is injected which cannot be healed. */
export function requireCommands({ commands }: FaultPlan): void {
  for (const [name, { inject, heal = [] }] of Object.entries(commands)) {
    const missing = [inject[0], heal[0]].find((word) => word !== undefined && !word.includes("{") && !canRun(word));
    if (missing === undefined) continue;
    throw new AlibiError(
      "usage",
      `faults.commands.${name}: the program ${brief(missing, 300)} is missing or cannot be run`,
    );
  }
}

export function faultTypesOf(plan: Plan, subject: Subject, budget: Budget): FaultType[] {
  const commands = Object.entries(plan.faults.commands);
  const known: FaultType[] = [
    ...COMMON_FAULTS,
    ...commands.map(
      ([name, { down }]) => ({ name: plainName(name), act: plainName(name), targets: "node", down }) as const,
    ),
    ...Object.entries(subject.faults ?? {}).map(([name, own]) => ({ name, own })),
    ...TRACKED_FAULTS,
  ];
  return plan.faults.types.map((name) => {
    const type = known.find((one) => one.name === name);
    const names = [...new Set(known.map((one) => one.name))].join(", ");
    if (!type) throw new AlibiError("usage", `${subject.name} has no fault ${brief(name)}; there are ${names}`);
    const obstacle = "own" in type ? undefined : obstacleTo(type, plan, subject, budget);
    if (obstacle) throw new AlibiError("usage", `the fault ${name} ${obstacle}`);
    return type;
  });
}

function obstacleTo(
  { act, targets, down }: CommonFault,
  plan: Plan,
  subject: Subject,
  budget: Budget,
): string | undefined {
  if (!commandFor(plan.faults, act)) {
    if (plan.subject.attach) return `needs faults.commands.${act}, as the cluster is not this run's own`;
    if (NETWORK_FAULTS.some((name) => name === act) && !subject.routed) {
      return `needs faults.commands.${act}, as ${subject.name} cannot be routed through a proxy`;
    }
    if (TRACKED_FAULTS.some((fault) => fault.act === act) && subject.virtual) {
      return `needs real daemons, which the ${subject.name} lacks`;
    }
  }
  if (targets === "all") return undefined;
  const zones = [...budget.zones.values()];
  if (targets === "zone") {
    if (zones.some((members) => budget.allows(members))) return undefined;
    return "needs a zone that faults.budget and faults.maxDown allow to be down whole";
  }
  return !down || zones.flat().some((node) => budget.allows([node])) ? undefined : "needs a faults.budget above 0";
}
