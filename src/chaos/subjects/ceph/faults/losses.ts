/** Faults that take copies away. */

import type { Stage } from "../../../subject/subject.ts";
import { inBatches, isIn, mapOf, pgsOf, queryPg } from "../admin/health.ts";
import { idOf } from "../admin/layout.ts";
import type { CephCluster } from "../cluster/cluster.ts";
import { eventually, mapFor, using } from "./changes.ts";
import { placementOfPg } from "./placement.ts";

/** The states in which a PG's acting OSDs may lack some object. Backfill only fills others. */
const LACKING = ["recovering", "recovery_wait", "recovery_unfound", "recovery_toofull"];

/**
 * Peering takes an OSD's word for the intervals in which it served, so an empty one could hide the only newest copy.
 * The store is therefore emptied only once every PG has all its objects without it, and so one OSD at a time.
 */
export async function wipe(cluster: CephCluster, stage: Stage): Promise<void> {
  const { link } = cluster;
  const osd = cluster.reach.osds.find(({ name }) => name === stage.targets[0])!;
  const id = Number(idOf(osd.name));
  await using(cluster, stage, "the stores", async () => {
    const restart = await stage.inject("kill", osd.name);
    await eventually(stage, async () => {
      const { map, pgs } = await mapOf(link);
      if (map.osds.some((each) => each.osd === id && each.up)) throw new Error(`${osd.name} is not yet marked down`);
      await inBatches(pgs, async (pgid) => {
        const pg = await queryPg(link, pgid);
        const isWhole = pg.epoch >= map.epoch && isIn(pg, "active") && !LACKING.some((state) => isIn(pg, state));
        if (!isWhole) throw new Error(`without ${osd.name}, PG ${pgid} is ${pg.state}`);
      });
    });
    await stage.record("wipe", { target: osd.name });
    // Its store may be evidence by now.
    stage.signal.throwIfAborted();
    await osd.format!();
    await restart();
  });
}

/** The stores are kept, so the PG must stop serving, and lose nothing. */
export async function fallBelowMinSize(cluster: CephCluster, stage: Stage): Promise<void> {
  const pool = stage.random.pick((await mapFor(cluster, stage)).pools);
  const pgid = stage.random.pick(pgsOf(pool));
  const { acting } = await placementOfPg(cluster, stage, pgid);
  const spared = [...acting];
  const doomed = acting.slice(pool.min_size - 1).map(() => spared.splice(stage.random.below(spared.length), 1)[0]!);
  const stranger = doomed.find((id) => !cluster.osdIds.includes(id));
  if (stranger !== undefined) throw new Error(`osd.${stranger} holds PG ${pgid}, and is not among the nodes`);
  const restarts: (() => Promise<void>)[] = [];
  // One by one, so that those which are left have writes that the others lack.
  for (const id of doomed) {
    restarts.push(await stage.inject("kill", `osd.${id}`));
    await eventually(stage, async () => {
      if ((await placementOfPg(cluster, stage, pgid)).acting.includes(id))
        throw new Error(`osd.${id} still serves PG ${pgid}`);
    });
  }
  await stage.record("below-min-size", { pg: pgid, left: spared.map((id) => `osd.${id}`), minSize: pool.min_size });
  await stage.hold();
  for (const restart of restarts) await restart();
}
