/** How many nodes may be down at once, so that lost data is a bug and not bad luck. */

import { AlibiError } from "../../../histories/errors.ts";
import type { FaultPlan } from "../../contracts/scenario.ts";
import type { SiteNode } from "../subject/subject.ts";

const DEFAULT_PER_ZONE = 1;

export class Budget {
  /** The names of each zone's nodes. */
  readonly zones = new Map<string, string[]>();
  private readonly perZone: FaultPlan["budget"];
  private readonly maxDown: number;

  constructor(nodes: readonly SiteNode[], { budget, maxDown }: Pick<FaultPlan, "budget" | "maxDown">) {
    for (const { name, zone } of nodes) this.zones.set(zone, [...(this.zones.get(zone) ?? []), name]);
    const stranger = Object.keys(budget).find((zone) => !this.zones.has(zone));
    if (stranger) throw new AlibiError("usage", `faults.budget names the zone ${stranger}, which has no node`);
    this.perZone = budget;
    // A majority stays up, where there are enough nodes to have one.
    this.maxDown = maxDown ?? Math.max(1, Math.floor((nodes.length - 1) / 2));
  }

  allows(down: readonly string[]): boolean {
    const { perZone } = this;
    const isWithin = ([zone, members]: [string, string[]]): boolean => {
      const most =
        typeof perZone === "number" ? perZone : Object.hasOwn(perZone, zone) ? perZone[zone]! : DEFAULT_PER_ZONE;
      return members.filter((name) => down.includes(name)).length <= most;
    };
    return down.length <= this.maxDown && [...this.zones].every(isWithin);
  }
}
