/** Whether the pools are clean, and their deep scrub. Both ask the OSDs themselves, so they need no manager. */

import type { Clock } from "../../../common/clock.ts";
import { sleep } from "../../../common/waits.ts";
import type { Link } from "./link.ts";

export interface PoolMap {
  readonly pool: number;
  readonly pool_name: string;
  readonly size: number;
  readonly min_size: number;
  readonly pg_num: number;
  /** Below `pg_num` while a merge is under way. */
  readonly pg_num_pending: number;

  readonly erasure_code_profile: string;
  readonly flags_names: string;
}

export interface OsdState {
  readonly osd: number;
  readonly up: number;
  readonly in: number;
  readonly weight: number;
  readonly primary_affinity: number;
}

interface OsdMap {
  readonly epoch: number;
  readonly flags: string;
  readonly osds: readonly OsdState[];
  readonly pools: readonly PoolMap[];
  readonly pg_upmap_items: readonly { readonly pgid: string }[];
}

export interface PgQuery {
  readonly state: string;
  readonly epoch: number;
  readonly up: readonly number[];
  readonly acting: readonly number[];
  readonly info: {
    readonly stats: {
      readonly last_deep_scrub_stamp: string;
      readonly stat_sum: { readonly num_scrub_errors: number };
    };
  };
}

/** Where an object lives. In an erasure-coded pool, an OSD's place in a list is its shard. */
export interface Placement {
  readonly pgid: string;
  readonly up: readonly number[];
  readonly acting: readonly number[];
  readonly acting_primary: number;
}

const COMMANDS_AT_ONCE = 16;
const POLL_MILLIS = 250;

/** The map, with the run's pools and their PGs. */
export async function mapOf(link: Link): Promise<{ map: OsdMap; pools: PoolMap[]; pgs: string[] }> {
  const map = await link.ask<OsdMap>({ prefix: "osd dump" });
  const pools = link.access.pools.map((name) => {
    const pool = map.pools.find(({ pool_name }) => pool_name === name);
    if (!pool) throw new Error(`the cluster has no pool ${name}`);
    return pool;
  });
  return { map, pools, pgs: pools.flatMap(pgsOf) };
}

export function pgsOf({ pool, pg_num }: PoolMap): string[] {
  return Array.from({ length: pg_num }, (_, seed) => `${pool}.${seed.toString(16)}`);
}

export function isIn({ state }: PgQuery, ...wanted: string[]): boolean {
  return wanted.every((name) => state.split("+").includes(name));
}

/** The leader is the first. */
export async function quorumOf(link: Link): Promise<string[]> {
  const status = await link.ask<{ quorum_names: string[]; quorum_leader_name: string }>({ prefix: "quorum_status" });
  return [...new Set([status.quorum_leader_name, ...status.quorum_names])].map((id) => `mon.${id}`);
}

export function queryPg(link: Link, pgid: string): Promise<PgQuery> {
  return link.ask({ prefix: "query", pgid }, pgid);
}

export async function requireClean(link: Link, osds: readonly number[]): Promise<void> {
  const { map, pools, pgs } = await mapOf(link);
  const merging = pools.find(({ pg_num, pg_num_pending }) => pg_num_pending < pg_num);
  if (merging) throw new Error(`the pool ${merging.pool_name} is merging PGs`);
  const down = osds.find((id) => !map.osds.some(({ osd, up }) => osd === id && up));
  if (down !== undefined) throw new Error(`osd.${down} is down`);
  await link.request("refreshMap");
  // The map can show a dead OSD as up, and its PGs as clean, until a peer reports it. So each must answer for itself.
  const epochs = await inBatches(osds, async (id) => {
    const { state, newest_map } = await link.ask<{ state: string; newest_map: number }>({ prefix: "status" }, id);
    if (state !== "active") throw new Error(`osd.${id} is ${state}`);
    return newest_map;
  });
  const newest = Math.max(map.epoch, ...epochs);
  await inBatches(pgs, async (pgid) => {
    const pg = await queryPg(link, pgid);
    if (pg.epoch < newest) throw new Error(`PG ${pgid} is at epoch ${pg.epoch} of ${newest}`);
    if (!isIn(pg, "active", "clean")) throw new Error(`PG ${pgid} is ${pg.state}`);
  });
}

/** Gives the PGs in which it found errors, with their number. */
export async function deepScrub(
  link: Link,
  clock: Clock,
  signal: AbortSignal,
): Promise<{ pgid: string; errors: number }[]> {
  const { map, pgs } = await mapOf(link);
  const flag = map.flags.split(",").find((name) => name === "noscrub" || name === "nodeep-scrub");
  if (flag) throw new Error(`cannot scrub while ${flag} is set`);
  const results = await inBatches(pgs, async (pgid) => ({ pgid, errors: await scrubPg(link, pgid, clock, signal) }));
  return results.filter(({ errors }) => errors > 0);
}

/** Gives the number of errors. It waits for as long as the PG cannot be scrubbed. */
export async function scrubPg(link: Link, pgid: string, clock: Clock, signal: AbortSignal): Promise<number> {
  const scrubbedAt = ({ info }: PgQuery): number => Date.parse(info.stats.last_deep_scrub_stamp);
  const before = scrubbedAt(await queryPg(link, pgid));
  for (; ; await sleep(clock, POLL_MILLIS, signal)) {
    signal.throwIfAborted();
    // A PG may peer again meanwhile. It then does not answer, and may take its old stamps back from a peer.
    const pg = await queryPg(link, pgid).catch(() => undefined);
    if (!pg || pg.state.includes("scrubbing")) continue;
    if (scrubbedAt(pg) > before) return pg.info.stats.stat_sum.num_scrub_errors;
    if (scrubbedAt(pg) < before) continue;
    // Each command only backdates a stamp. The deep one comes first, or the scrub that falls due might be shallow.
    for (const prefix of ["deep_scrub", "scrub"]) await link.patiently(() => link.tell({ prefix, pgid }, pgid), signal);
  }
}

export async function inBatches<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let at = 0; at < items.length; at += COMMANDS_AT_ONCE) {
    results.push(...(await Promise.all(items.slice(at, at + COMMANDS_AT_ONCE).map(work))));
  }
  return results;
}
