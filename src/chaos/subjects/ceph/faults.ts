/** The faults that only Ceph has. */

import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { RadosCall } from "../../../../checkers/models/rados/simulation/workload.ts";
import { messageOf } from "../../../../histories/errors.ts";
import type { OwnFault, Stage } from "../../subject.ts";
import type { CephCluster } from "./cluster.ts";

const PLANTED_KEYS = ["key1", "key2"];
const MAX_READS = 5;

export const FAULTS: { readonly [name: string]: OwnFault<CephCluster> } = {
  "move-primary": {
    summary: "hands an OSD's PGs to other primaries while it stays up, and then back",
    run: movePrimary,
  },
  "plant-stale-omap": {
    summary: "planted corruption: puts removed omap keys back into a stopped primary's store",
    run: plantStaleOmap,
  },
};

async function movePrimary(cluster: CephCluster, stage: Stage): Promise<void> {
  requireOwn(cluster);
  // Any name maps to a PG, so this finds an OSD that leads one.
  const probe = String(stage.random.below(2 ** 32));
  const { pgid, acting_primary: id } = await cluster.placementOf(probe);
  if (id < 0) throw new Error(`PG ${pgid} has no primary`);
  const setAffinity = (weight: number) => cluster.link.tell({ prefix: "osd primary-affinity", id, weight });
  await stage.record("move-primary", { target: `osd.${id}` });
  try {
    await setAffinity(0);
    if ((await cluster.placementOf(probe)).acting_primary === id) throw new Error(`osd.${id} still leads PG ${pgid}`);
    await stage.hold();
  } finally {
    await setAffinity(1);
  }
}

/** The object is the fault's own. A write to it while the OSD is down would have recovery copy over the edit. */
async function plantStaleOmap(cluster: CephCluster, stage: Stage): Promise<void> {
  requireOwn(cluster);
  if (!cluster.parts.includes("omap")) throw new Error("an erasure-coded pool has no omap");
  const key = `planted-${stage.random.below(2 ** 32).toString(16)}`;
  const call = (value: RadosCall["value"]) => stage.call({ f: "op", key, value });
  const write = async (value: RadosCall["value"]): Promise<void> => {
    const outcome = await call(value);
    if (outcome.type !== "ok") throw new Error(`cannot write ${key}: ${messageOf(outcome.error)}`);
  };
  const entries = Object.fromEntries(["key0", ...PLANTED_KEYS, "key3"].map((name) => [name, `${key}/${name}`]));
  await write([["omap-set", entries]]);
  await write([["omap-rm", PLANTED_KEYS]]);

  const { pgid, acting_primary } = await cluster.placementOf(key);
  const primary = cluster.osds[acting_primary];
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

function requireOwn(cluster: CephCluster): void {
  if (cluster.attached) throw new Error("this fault is only for a cluster that the run started");
}
