/** The faults that only Ceph has. */

import type { Plan } from "../../../../contracts/scenario.ts";
import { typesOf } from "../../../../contracts/scenario.ts";
import type { OwnFault } from "../../../subject/subject.ts";
import { isOsd } from "../admin/layout.ts";
import type { Settings } from "../admin/settings.ts";
import type { CephCluster } from "../cluster/cluster.ts";
import { breakSockets, delayMessages, scrubUnderLoad } from "./load.ts";
import { fallBelowMinSize, wipe } from "./losses.ts";
import { markOut, movePrimary, resize, reweight, upmap } from "./placement.ts";
import { plantStaleOmap } from "./plant.ts";

interface CephFault extends OwnFault<CephCluster> {
  /** What an attached cluster must allow for it. Without this, it is only for the run's own. */
  readonly needs?: Settings["allow"][number];
}

/** These take no daemon down, so they overlap any other fault. */
const thrashing = (summary: string, run: CephFault["run"]): CephFault => ({
  summary,
  run,
  targets: "none",
  down: false,
  needs: "thrash",
});

export const FAULTS: { readonly [name: string]: CephFault } = {
  out: thrashing("marks an OSD out while it stays up, and then in", markOut),
  reweight: thrashing("lowers an OSD's weight, and then restores it", reweight),
  upmap: thrashing("moves one copy or shard of a PG to another OSD, and then back", upmap),
  "move-primary": thrashing("hands an OSD's PGs to other primaries while it stays up, and then back", movePrimary),
  "message-delays": thrashing("delays a share of the messages that reach the OSDs", delayMessages),
  "socket-failures": thrashing("breaks the OSDs' connections at random", breakSockets),
  "deep-scrub": { ...thrashing("deep-scrubs a PG under load", scrubUnderLoad), needs: "scrub" },
  "pg-split": {
    ...thrashing("splits a PG in two", (cluster, stage) => resize(cluster, stage, "split")),
    needs: undefined,
  },
  "pg-merge": { ...thrashing("merges two PGs", (cluster, stage) => resize(cluster, stage, "merge")), needs: undefined },
  wipe: {
    summary: "kills an OSD and brings it back with an empty store",
    targets: "node",
    accepts: isOsd,
    run: wipe,
  },
  "below-min-size": {
    summary: "kills a PG's OSDs until too few are left to serve it, and then restarts them",
    needs: "thrash",
    run: fallBelowMinSize,
  },
  "plant-stale-omap": {
    summary: "planted corruption: puts removed omap keys back into a stopped primary's store",
    run: plantStaleOmap,
  },
};

export function obstacleToFaults({ subject, faults }: Plan, { allow }: Settings): string | undefined {
  if (!subject.attach) return undefined;
  for (const name of typesOf(faults)) {
    if (!Object.hasOwn(FAULTS, name) || Object.hasOwn(faults.commands, name)) continue;
    const { needs } = FAULTS[name]!;
    if (!needs) return `the fault ${name} is only for a cluster that the run started`;
    if (!allow.includes(needs))
      return `the fault ${name} changes the cluster, so it needs ${needs} in the setting allow`;
  }
  return undefined;
}
