/** Which daemons and pools a cluster of the run's own has, and the CRUSH map that spreads each pool over its zones. */

import { AlibiError } from "../../../../../histories/errors.ts";
import type { Site, SiteNode } from "../../../subject/subject.ts";
import type { PoolSettings, Settings } from "./settings.ts";

export interface Layout {
  /** By id. */
  readonly osds: readonly SiteNode[];
  readonly monitors: readonly SiteNode[];
  readonly pools: readonly (PoolSettings & { readonly name: string })[];
}

const FIRST_POOL = "alibi";

export const isOsd = (name: string): boolean => /^osd\.\d+$/.test(name);
export const isMonitor = (name: string): boolean => /^mon\.[a-z]\w*$/i.test(name);
/** The 3 of osd.3, or the a of mon.a. */
export const idOf = (name: string): string => name.slice(name.indexOf(".") + 1);

export function usage(message: string): AlibiError {
  return new AlibiError("usage", `ceph: ${message}`);
}

export function layoutOf({ nodes, settings }: Site<Settings>): Layout {
  const osds = nodes.filter(({ name }) => !isMonitor(name));
  if (osds.length === 0 || osds.some(({ name }, id) => name !== `osd.${id}`)) {
    throw usage("its nodes are osd.0 and on, in order, and any monitors, such as mon.a");
  }
  const named = nodes.filter(({ name }) => isMonitor(name));
  const pools = (settings.pools ?? [settings]).map((pool, at) => ({
    ...pool,
    name: at === 0 ? FIRST_POOL : `${FIRST_POOL}-${at + 1}`,
  }));
  return { osds, monitors: named.length > 0 ? named : [{ ...osds[0]!, name: "mon.a" }], pools };
}

/** As crushtool compiles it. Each pool has a rule of its own name. */
export function crushText({ osds, pools }: Layout): string {
  const zones = [...new Set(osds.map(({ zone }) => zone))].map((zone) => ({
    name: `zone-${zone}`,
    members: osds.filter((osd) => osd.zone === zone),
  }));
  const bucket = (type: string, name: string, id: number, items: readonly [string, number][]): string => {
    const lines = items.map(([item, weight]) => `item ${item} weight ${weight}.0`);
    return [`${type} ${name} {`, `id ${id}`, "alg straw2", "hash 0", ...lines, "}"].join("\n");
  };
  const rule = (pool: Layout["pools"][number], id: number): string => {
    const steps = ["set_chooseleaf_tries 5", "set_choose_tries 100", "take default"];
    const sizes = zones.map(({ members }) => members.length);
    const lines = [...steps, ...choices(pool, sizes), "emit"].map((step) => `step ${step}`);
    return [`rule ${pool.name} {`, `id ${id}`, `type ${pool.kind}`, "min_size 1", "max_size 48", ...lines, "}"].join(
      "\n",
    );
  };
  return `${[
    ...Object.entries(TUNABLES).map(([name, value]) => `tunable ${name} ${value}`),
    ...osds.map(({ name }, id) => `device ${id} ${name}`),
    ...["osd", "host", "zone", "root"].map((name, id) => `type ${id} ${name}`),
    ...zones.map(({ name, members }, at) =>
      bucket(
        "zone",
        name,
        -2 - at,
        members.map((osd) => [osd.name, 1]),
      ),
    ),
    bucket(
      "root",
      "default",
      -1,
      zones.map(({ name, members }) => [name, members.length]),
    ),
    ...pools.map(rule),
  ].join("\n")}\n`;
}

/** Those of a new cluster. A compiled map would otherwise have the oldest. */
const TUNABLES = {
  choose_local_tries: 0,
  choose_local_fallback_tries: 0,
  choose_total_tries: 50,
  chooseleaf_descend_once: 1,
  chooseleaf_vary_r: 1,
  chooseleaf_stable: 1,
  straw_calc_version: 1,
  allowed_bucket_algs: 54,
};

/** Each zone holds one copy or shard at most. Where there are too few zones for that, each holds an equal share. */
function choices({ kind, size, k, m }: PoolSettings, zoneSizes: readonly number[]): string[] {
  const [width, mode, pieces] = kind === "erasure" ? [k + m, "indep", "shards"] : [size, "firstn", "copies"];
  const zones = zoneSizes.length;
  if (zones > 1 && zones >= width) return [`chooseleaf ${mode} 0 type zone`];
  const share = width / zones;
  if (!Number.isInteger(share) || zoneSizes.some((osds) => osds < share)) {
    throw usage(`a pool with ${width} ${pieces} needs as many OSDs, in at least ${width} zones or in equal shares`);
  }
  if (zones === 1) return [`choose ${mode} 0 type osd`];
  return [`choose ${mode} ${zones} type zone`, `choose ${mode} ${share} type osd`];
}
