/** `upgrade` and `downgrade` as faults: the order in which the nodes change their program. */

import type { Cluster, OwnFault } from "../subject/subject.ts";

export const VERSION_CHANGES = ["upgrade", "downgrade"] as const;
export type VersionChange = (typeof VERSION_CHANGES)[number];

/** The nodes of each cluster that are on the other program. */
const upgraded = new WeakMap<Cluster, Set<string>>();

export function upgradedIn(cluster: Cluster): Set<string> {
  return upgraded.get(cluster) ?? upgraded.set(cluster, new Set()).get(cluster)!;
}

export function isVersionChange(act: string): act is VersionChange {
  return VERSION_CHANGES.some((name) => name === act);
}

/** The leader goes last, as a new follower can commonly read what an old leader sends, and not the other way round. */
export function rolling(change: VersionChange): OwnFault {
  const due = (cluster: Cluster): string[] =>
    cluster.nodes.map(({ name }) => name).filter((name) => upgradedIn(cluster).has(name) === (change === "downgrade"));
  return {
    summary: `a rolling ${change}`,
    uses: [change],
    applies: (cluster) => due(cluster).length > 0,
    async run(cluster, stage) {
      for (let left = due(cluster); left.length > 0; left = due(cluster)) {
        const leader = await cluster.leader?.(stage.signal).catch(() => undefined);
        const start = await stage.inject(change, left.find((name) => name !== leader) ?? left[0]!);
        await start();
        await stage.recover();
        // The workload meets each mix of versions.
        if (left.length > 1) await stage.hold();
      }
    },
  };
}
