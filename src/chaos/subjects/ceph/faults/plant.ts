/** Planted corruption, to show that a run catches it. */

import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { RadosCall } from "../../../../../checkers/models/rados/simulation/workload.ts";
import { messageOf } from "../../../../../histories/errors.ts";
import type { Stage } from "../../../subject/subject.ts";
import { poolOf } from "../client/calls.ts";
import type { CephCluster } from "../cluster/cluster.ts";

const PLANTED_KEYS = ["key1", "key2"];
const MAX_READS = 5;

/** The object is the fault's own. A write to it while the OSD is down would have recovery copy over the edit. */
export async function plantStaleOmap(cluster: CephCluster, stage: Stage): Promise<void> {
  if (!cluster.parts.includes("omap")) throw new Error("an erasure-coded pool has no omap");
  const { pools } = cluster.workload;
  let key: string;
  do key = `planted-${stage.random.below(2 ** 32).toString(16)}`;
  while (poolOf(key, pools).isErasure);
  const call = (value: RadosCall["value"]) => stage.call({ f: "op", key, value });
  const write = async (value: RadosCall["value"]): Promise<void> => {
    const outcome = await call(value);
    if (outcome.type !== "ok") throw new Error(`cannot write ${key}: ${messageOf(outcome.error)}`);
  };
  const entries = Object.fromEntries(["key0", ...PLANTED_KEYS, "key3"].map((name) => [name, `${key}/${name}`]));
  await write([["omap-set", entries]]);
  await write([["omap-rm", PLANTED_KEYS]]);

  const { pgid, acting_primary } = await cluster.placementOf(key);
  const primary = cluster.reach.osds[acting_primary];
  if (!primary) throw new Error(`PG ${pgid} has no primary`);
  const restart = await stage.inject("kill", primary.name);
  const file = join(dirname(cluster.access.conf), "planted-value");
  for (const name of PLANTED_KEYS) {
    await writeFile(file, entries[name]!);
    await primary.tool(["--pgid", pgid, key, "set-omap", name, file], stage.signal);
  }
  await stage.record("plant-stale-omap", { target: primary.name, planted: true, object: key, keys: PLANTED_KEYS });
  await restart();
  for (let reads = 0; reads < MAX_READS; reads++) {
    await stage.recover();
    if ((await call([["omap-get", {}, null]])).type === "ok") return;
  }
}
