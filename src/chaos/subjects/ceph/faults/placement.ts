/** Faults that change where data belongs, so that Ceph moves it under load. No copy is lost by any. */

import { messageOf } from "../../../../../histories/errors.ts";
import type { Stage } from "../../../subject/subject.ts";
import { isIn, mapOf, type OsdState, type Placement, type PoolMap, pgsOf, queryPg } from "../admin/health.ts";
import type { CephCluster } from "../cluster/cluster.ts";
import { eventually, holdChange, mapFor, using } from "./changes.ts";

/** Splits stop here, so that a long run's audits stay short. */
const MAX_PGS_ADDED = 4;
/** How long to look for a PG that suits a fault. */
const SEARCH_MILLIS = 10_000;

export function markOut(cluster: CephCluster, stage: Stage): Promise<void> {
  return changeWeight(cluster, stage, "out", 0);
}

export function reweight(cluster: CephCluster, stage: Stage): Promise<void> {
  return changeWeight(cluster, stage, "reweight", (1 + stage.random.below(7)) / 10);
}

async function changeWeight(cluster: CephCluster, stage: Stage, name: string, weight: number): Promise<void> {
  const { link, inUse } = cluster;
  const { map } = await mapFor(cluster, stage);
  const isFree = ({ osd, weight }: OsdState) => weight > 0 && cluster.osdIds.includes(osd) && !inUse.has(`osd.${osd}`);
  const free = map.osds.filter(isFree);
  if (free.length === 0) throw new Error("every OSD is out, or under another such fault");
  const { osd: id } = stage.random.pick(free);
  const [target, ids] = [`osd.${id}`, [String(id)]];
  let before = 0;
  await holdChange(cluster, stage, {
    name,
    thing: target,
    fields: { target, ...(weight > 0 && { weight }) },
    async make() {
      // Another fault may have been undone since the map was read.
      before = (await mapFor(cluster, stage)).map.osds.find(({ osd }) => osd === id)!.weight;
      await link.insist(weight > 0 ? { prefix: "osd reweight", id, weight } : { prefix: "osd out", ids }, stage.signal);
    },
    async undo() {
      // Marking it in gives it back the weight that it had.
      if (before > 0)
        await link.insist(weight > 0 ? { prefix: "osd reweight", id, weight: before } : { prefix: "osd in", ids });
    },
  });
}

export async function movePrimary(cluster: CephCluster, stage: Stage): Promise<void> {
  const { link } = cluster;
  const { map } = await mapFor(cluster, stage);
  const findPrimary = async (): Promise<number> => {
    // Any name maps to a PG, so this finds an OSD that leads one.
    const { pgid, up, acting_primary: id } = await cluster.placementOf(String(stage.random.below(2 ** 32)));
    if (!cluster.osdIds.includes(id)) throw new Error(`none of the nodes leads PG ${pgid}`);
    if (up.length < 2) throw new Error(`no other OSD can lead PG ${pgid}`);
    return id;
  };
  const id = await eventually(stage, findPrimary, SEARCH_MILLIS);
  const setAffinity = (weight: number, signal?: AbortSignal) =>
    link.insist({ prefix: "osd primary-affinity", id, weight }, signal);
  await holdChange(cluster, stage, {
    name: "move-primary",
    thing: "the primary affinities",
    fields: { target: `osd.${id}` },
    make: () => setAffinity(0, stage.signal),
    undo: () => setAffinity(map.osds.find(({ osd }) => osd === id)!.primary_affinity),
  });
}

export async function upmap(cluster: CephCluster, stage: Stage): Promise<void> {
  const { link, zones } = cluster;
  const { pgid, from, to } = await eventually(
    stage,
    async () => {
      const { map, pgs } = await mapOf(link);
      const pgid = stage.random.pick(pgs.filter((each) => !map.pg_upmap_items.some((item) => item.pgid === each)));
      const { up } = await placementOfPg(cluster, stage, pgid);
      const spare = map.osds.filter(({ osd, in: isIn }) => isIn && cluster.osdIds.includes(osd) && !up.includes(osd));
      // The monitors would drop a move that breaks the pool's rule.
      const moves = up.flatMap((from) =>
        spare.filter(({ osd }) => zones.get(osd) === zones.get(from)).map(({ osd }) => ({ pgid, from, to: osd })),
      );
      if (moves.length === 0) throw new Error(`no OSD of PG ${pgid} has a spare one in its zone`);
      return stage.random.pick(moves);
    },
    SEARCH_MILLIS,
  );
  await holdChange(cluster, stage, {
    name: "upmap",
    thing: `PG ${pgid}`,
    fields: { pg: pgid, from: `osd.${from}`, to: `osd.${to}` },
    make: () => link.insist({ prefix: "osd pg-upmap-items", pgid, id: [from, to] }, stage.signal),
    undo: () =>
      link.insist({ prefix: "osd rm-pg-upmap-items", pgid }).catch((error) => {
        // The PG has been merged into another, and its entry went with it.
        if (!messageOf(error).includes("ENOENT")) throw error;
      }),
  });
}

/** A pool that has all the PGs that it may have is merged first, and one that has a single PG is split first. */
export async function resize(cluster: CephCluster, stage: Stage, change: "split" | "merge"): Promise<void> {
  const place = stage.random.below(cluster.access.pools.length);
  const current = async (): Promise<PoolMap> => (await mapFor(cluster, stage)).pools[place]!;
  await using(cluster, stage, `the PGs of ${cluster.access.pools[place]}`, async () => {
    const { pg_num } = await current();
    const { pgs } = cluster.workload.pools[place]!;
    if (change === "split" && pg_num >= pgs + MAX_PGS_ADDED) await merge(cluster, stage, current);
    if (change === "merge" && pg_num === 1) await split(cluster, stage, current);
    await (change === "split" ? split : merge)(cluster, stage, current);
  });
}

/** A manager would take these steps toward a new `pg_num`. Taken here, they come when the schedule says. */
function setCount({ link }: CephCluster, stage: Stage, pool: PoolMap, name: "pg_num" | "pgp_num", count: number) {
  return link.insist(
    { prefix: "osd pool set", pool: pool.pool_name, var: `${name}_actual`, val: `${count}` },
    stage.signal,
  );
}

async function split(cluster: CephCluster, stage: Stage, current: () => Promise<PoolMap>): Promise<void> {
  const pool = await current();
  const pgs = pool.pg_num + 1;
  await stage.record("pg-split", { pool: pool.pool_name, pgs });
  await setCount(cluster, stage, pool, "pg_num", pgs);
  await setCount(cluster, stage, pool, "pgp_num", pgs);
}

/** The last PG moves to its parent's OSDs, and once both are clean there, it is merged into that one. */
async function merge(cluster: CephCluster, stage: Stage, current: () => Promise<PoolMap>): Promise<void> {
  const pool = await current();
  const pgs = pool.pg_num - 1;
  const [source, target] = [pgs, pgs - 2 ** Math.floor(Math.log2(pgs))].map((seed) => pgsOf(pool)[seed]!);
  const fields = { pool: pool.pool_name, pgs, from: source, to: target };
  await stage.record("start-pg-merge", fields);
  await setCount(cluster, stage, pool, "pgp_num", pgs);
  await eventually(stage, async () => {
    const { pg_num, pg_num_pending } = await current();
    if (pg_num === pgs) return;
    // The monitors call a merge off if either PG has stopped being clean.
    if (pg_num_pending === pg_num) {
      const both = await Promise.all([source!, target!].map((pgid) => queryPg(cluster.link, pgid)));
      const homes = new Set(both.flatMap(({ up, acting }) => [`${up}`, `${acting}`]));
      if (homes.size > 1 || !both.every((pg) => isIn(pg, "active", "clean"))) {
        throw new Error(`PGs ${source} and ${target} are not both clean on the same OSDs`);
      }
      await setCount(cluster, stage, pool, "pg_num", pgs);
    }
    throw new Error(`PG ${source} has not been merged`);
  });
  await stage.record("stop-pg-merge", fields);
}

export function placementOfPg(
  { link }: CephCluster,
  stage: Stage,
  pgid: string,
): Promise<Pick<Placement, "up" | "acting">> {
  return link.patiently(() => link.ask({ prefix: "pg map", pgid }), stage.signal);
}
