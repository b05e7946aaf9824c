/** Ceph's object store, through librados. docs/ceph.md is the guide. */

import { join, resolve } from "node:path";
import { AlibiError, messageOf } from "../../../../histories/errors.ts";
import { brief } from "../../../../histories/json.ts";
import type { Site, Subject } from "../../subject/subject.ts";
import { mapOf } from "./admin/health.ts";
import { launch } from "./admin/launch.ts";
import { layoutOf, usage } from "./admin/layout.ts";
import { CLIENT_CRASH, Link } from "./admin/link.ts";
import { SETTINGS, type Settings } from "./admin/settings.ts";
import { buildIn, vstartDaemons } from "./admin/vstart.ts";
import type { Access } from "./client/sessions.ts";
import { CephCluster, type Reach } from "./cluster/cluster.ts";
import { FAULTS, obstacleToFaults } from "./faults/faults.ts";
import { cutPower } from "./faults/power.ts";

export const ceph: Subject<Settings, CephCluster> = {
  name: "ceph",
  models: ["rados"],
  settings: SETTINGS,
  nodeName: (ordinal) => `osd.${ordinal}`,
  faults: FAULTS,
  obstacle: obstacleToFaults,
  signalsAttached: ({ vstart }) => vstart !== undefined,
  cutPower,
  tripwires: [
    { name: "assertion", pattern: /FAILED ceph_assert\(|ceph_abort_msg\(|: abort\(\)/ },
    {
      name: "checksum",
      // An object is written POOL:HASH:NAMESPACE:LOCATOR:NAME:SNAPSHOT.
      pattern: /(?:_verify_csum bad |full-object read crc 0x\w+ != expected)(?:.*?\d+:\w{8}:[^:]*::(?<key>[^:]+):)?/,
    },
    { name: "client-crash", pattern: new RegExp(CLIENT_CRASH) },
  ],

  async start(site) {
    const misplaced = (["conf", "vstart"] as const).find((name) => site.settings[name] !== undefined);
    if (misplaced) throw usage(`the setting ${misplaced} needs attach: true`);
    const layout = layoutOf(site);
    const pools = layout.pools.map(({ name }) => name);
    const access = { conf: join(site.folder, "ceph.conf"), user: "client.admin", pools, namespace: "" };
    return open(site, access, async (link) => ({ ...(await launch(site, layout, link)), attached: false }));
  },

  async attach(site) {
    const { vstart, pool, user } = site.settings;
    if (vstart !== undefined && site.settings.conf !== undefined)
      throw usage("give the setting conf or vstart, not both");
    const build = vstart === undefined ? undefined : buildIn(vstart);
    const conf = build?.conf ?? site.settings.conf;
    if (conf === undefined || pool === undefined) throw usage("attaching needs the settings pool, and conf or vstart");
    const access = {
      conf: resolve(conf),
      user: user.startsWith("client.") ? user : `client.${user}`,
      pools: [...new Set(pool)],
      namespace: site.namespace,
      librados: build?.librados,
    };
    return open(site, access, async (link) => {
      await link.request("connect", 0).catch((error) => {
        throw new AlibiError("unreachable", `ceph: ${messageOf(error)}`);
      });
      const osds = await link.ask<number[]>({ prefix: "osd ls" });
      const { mons } = await link.ask<{ mons: { name: string }[] }>({ prefix: "mon dump" });
      const known = [...osds.map((id) => `osd.${id}`), ...mons.map(({ name }) => `mon.${name}`)];
      const stranger = site.nodes.find((node) => !known.includes(node.name));
      if (stranger) throw usage(`the cluster has no ${stranger.name}; it has ${brief(known)}`);
      return {
        ...(build ? vstartDaemons(site, build) : { osds: [], monitors: [] }),
        attached: true,
        tools: build?.bin,
      };
    });
  },
};

async function open(
  site: Site<Settings>,
  access: Omit<Access, "timeoutMs">,
  connect: (link: Link) => Promise<Reach>,
): Promise<CephCluster> {
  const link = new Link({ ...access, timeoutMs: site.workload.timeout }, join(site.folder, "librados.log"));
  try {
    await link.request(
      "load",
      site.settings.operations.some((operation) => operation !== "pipelines"),
    );
    const reach = await connect(link);
    const { pools } = await link.patiently(() => mapOf(link), site.signal);
    const cluster = new CephCluster(site, link, pools, reach);
    // Connecting is slow enough to pass for a stall, if it is left to the first operations.
    await Promise.all(Array.from({ length: site.workload.clients }, (_, n) => site.until(() => cluster.client(n))));
    await cluster.workload.open(site.signal);
    site.signal.throwIfAborted();
    return cluster;
  } catch (error) {
    await link.close();
    throw error;
  }
}
