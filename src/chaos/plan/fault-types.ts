/** The types of fault that a scenario may name, and whether its subject and budget allow them. */

import { AlibiError } from "../../../histories/errors.ts";
import { plainName } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import type { FaultPlan, Plan } from "../../contracts/scenario.ts";
import { typesOf } from "../../contracts/scenario.ts";
import type { Tracking } from "../disk/tracker.ts";
import { NETWORK_FAULTS } from "../network/network.ts";
import type { OwnFault, Subject } from "../subject/subject.ts";
import type { Budget } from "./budget.ts";
import { isVersionChange, rolling, VERSION_CHANGES } from "./rolling.ts";

export interface FaultType {
  readonly name: string;
  /** What it does to each of its targets, unless it is a subject's own. */
  readonly act: string;
  readonly own?: OwnFault;
  /** `alone` has the cluster to itself, until that is ready again. */
  readonly targets: "node" | "leader" | "zone" | "all" | "none" | "alone";
  /** Its targets count against the budget. */
  readonly down: boolean;
}

export function isLone({ targets }: FaultType): boolean {
  return targets === "alone";
}

const COMMON_FAULTS: readonly FaultType[] = [
  { name: "kill", act: "kill", targets: "node", down: true },
  { name: "pause", act: "pause", targets: "node", down: true },
  { name: "leader-kill", act: "kill", targets: "leader", down: true },
  { name: "zone-loss", act: "kill", targets: "zone", down: true },
  ...NETWORK_FAULTS.map((name) => ({ name, act: name, targets: "node", down: name !== "latency" }) as const),
];

/** Those that need the tracker. A command or a subject's own fault of the same name comes before them. */
const TRACKED_FAULTS: readonly FaultType[] = [
  { name: "power-loss", act: "power-loss", targets: "node", down: true },
  { name: "blackout", act: "power-loss", targets: "all", down: true },
  { name: "disk-error", act: "disk-error", targets: "node", down: true },
  { name: "disk-full", act: "disk-full", targets: "node", down: true },
  { name: "slow-disk", act: "slow-disk", targets: "node", down: false },
  { name: "clock-skew", act: "clock-skew", targets: "node", down: false },
];

/** What the tracker must do for these faults, if it is needed at all. */
export function trackingFor(faults: readonly FaultType[], plan: FaultPlan, subject: Subject): Tracking | undefined {
  const used = withParts(faults, plan);
  const acts = TRACKED_FAULTS.filter((fault) => used.includes(fault))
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

/** Whether any of the faults acts in the proxy. */
export function needsProxy(faults: readonly FaultType[], plan: FaultPlan): boolean {
  return withParts(faults, plan).some(({ name }) => NETWORK_FAULTS.some((fault) => fault === name));
}

/** The fault of one node that a subject's own fault asks for by that name. */
export function actNamed(name: string, { uses = [] }: OwnFault, plan: FaultPlan): FaultType {
  const restarts = VERSION_CHANGES.map((act) => ({ name: act, act, targets: "node", down: true }) as const);
  const type = [...COMMON_FAULTS, ...commandFaults(plan), ...TRACKED_FAULTS, ...restarts].find(
    (one) => one.name === name,
  );
  if (type?.targets !== "node") throw new AlibiError("usage", `${brief(name)} is no built-in fault of one node`);
  if (name === "kill" || name === "pause" || uses.includes(name)) return type;
  throw new AlibiError("usage", `a fault that injects ${name} must list it in its \`uses\``);
}

function partsOf({ own }: FaultType, plan: FaultPlan): FaultType[] {
  return own?.uses?.map((name) => actNamed(name, own, plan)) ?? [];
}

function withParts(faults: readonly FaultType[], plan: FaultPlan): FaultType[] {
  return faults.flatMap((type) => [type, ...partsOf(type, plan)]);
}

function commandFaults({ commands }: FaultPlan): FaultType[] {
  return Object.entries(commands).map(([given, { down }]) => {
    const name = plainName(given);
    return { name, act: name, targets: "node", down };
  });
}

function ownFault([name, own]: [string, OwnFault]): FaultType {
  return { name, act: name, own, targets: own.targets ?? "alone", down: own.down ?? true };
}

/** Each type that the scenario names, once. */
export function faultTypesOf(plan: Plan, subject: Subject, budget: Budget, settings: unknown): FaultType[] {
  const { schedule = [] } = plan.faults;
  const known = [
    ...COMMON_FAULTS,
    ...commandFaults(plan.faults),
    ...Object.entries(subject.faults ?? {}).map(ownFault),
    ...TRACKED_FAULTS,
    ...VERSION_CHANGES.map((change) => ownFault([change, rolling(change)])),
  ];
  const nodes = [...budget.zones.values()].flat();
  const stranger = schedule.find(({ target }) => target !== undefined && !nodes.includes(target));
  if (stranger)
    throw new AlibiError("usage", `faults.schedule names the node ${stranger.target}; there are ${nodes.join(", ")}`);
  return typesOf(plan.faults).map((name) => {
    const type = known.find((one) => one.name === name);
    const names = [...new Set(known.map((one) => one.name))].join(", ");
    if (!type) throw new AlibiError("usage", `${subject.name} has no fault ${brief(name)}; there are ${names}`);
    const lack = (type.own ? partsOf(type, plan.faults) : [type]).map((part) =>
      lackOfMeans(part, plan, subject, settings),
    );
    const obstacle = lack.find(Boolean) ?? lackOfRoom(type, budget);
    if (obstacle) throw new AlibiError("usage", `the fault ${name} ${obstacle}`);
    return type;
  });
}

function lackOfMeans({ act }: FaultType, plan: Plan, subject: Subject, settings: unknown): string | undefined {
  if (!commandFor(plan.faults, act)) {
    const isSignal = (act === "kill" || act === "pause") && subject.signalsAttached?.(settings);
    if (plan.subject.attach && !isSignal) return `needs faults.commands.${act}, as the cluster is not this run's own`;
    if (NETWORK_FAULTS.some((name) => name === act) && !subject.routed) {
      return `needs faults.commands.${act}, as ${subject.name} has no proxies; a module needs routed: true and site.route (docs/subjects.md)`;
    }
    if ((TRACKED_FAULTS.some((fault) => fault.act === act) || isVersionChange(act)) && subject.virtual) {
      return `needs real daemons, which the ${subject.name} lacks`;
    }
    if (isVersionChange(act) && plan.subject.upgrade === undefined) return "needs subject.upgrade, the other program";
    if (act === "downgrade" && !plan.faults.schedule && !plan.faults.types.includes("upgrade")) {
      return "undoes the fault upgrade, so it needs that too";
    }
  }
  return undefined;
}

function lackOfRoom({ targets, down }: FaultType, budget: Budget): string | undefined {
  if (!down || targets === "all" || targets === "none" || targets === "alone") return undefined;
  const zones = [...budget.zones.values()];
  if (targets === "zone") {
    if (zones.some((members) => budget.allows(members))) return undefined;
    return "needs a zone that faults.budget and faults.maxDown allow to be down whole";
  }
  return zones.flat().some((node) => budget.allows([node])) ? undefined : "needs a faults.budget above 0";
}
