/** Ceph's object store, through librados. docs/ceph.md is the guide. */

import { join, resolve } from "node:path";
import { AlibiError, messageOf } from "../../../../histories/errors.ts";
import { brief } from "../../../../histories/json.ts";
import type { Site, Subject } from "../../subject.ts";
import type { Access } from "./client/sessions.ts";
import { CephCluster } from "./cluster.ts";
import { FAULTS } from "./faults.ts";
import { mapOf } from "./health.ts";
import { launch, type Osd, POOL } from "./launch.ts";
import { CLIENT_CRASH, Link } from "./link.ts";
import { cutPower } from "./power.ts";
import { SETTINGS, type Settings } from "./settings.ts";

export const ceph: Subject<Settings, CephCluster> = {
  name: "ceph",
  models: ["rados"],
  settings: SETTINGS,
  nodeName: (ordinal) => `osd.${ordinal}`,
  faults: FAULTS,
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
    if (site.settings.conf !== undefined) throw usage("the setting conf needs attach: true");
    if (site.nodes.some(({ name }, id) => name !== `osd.${id}`)) throw usage("its nodes are osd.0 and on, in order");
    const access = { conf: join(site.folder, "ceph.conf"), user: "client.admin", pool: POOL, namespace: "" };
    return open(site, access, (link) => launch(site, link));
  },

  async attach(site) {
    const { conf, pool, user } = site.settings;
    if (conf === undefined || pool === undefined) throw usage("attaching needs the settings conf and pool");
    const name = user.startsWith("client.") ? user : `client.${user}`;
    return open(site, { conf: resolve(conf), user: name, pool, namespace: site.namespace }, async (link) => {
      await link.request("connect", 0).catch((error) => {
        throw new AlibiError("unreachable", `ceph: ${messageOf(error)}`);
      });
      const known = (await link.ask<number[]>({ prefix: "osd ls" })).map((id) => `osd.${id}`);
      const stranger = site.nodes.find((node) => !known.includes(node.name));
      if (stranger) throw usage(`the cluster has no ${stranger.name}; its OSDs are ${brief(known)}`);
      return [];
    });
  },
};

async function open(
  site: Site<Settings>,
  access: Omit<Access, "timeoutMs">,
  reach: (link: Link) => Promise<readonly Osd[]>,
): Promise<CephCluster> {
  const link = new Link({ ...access, timeoutMs: site.workload.timeout }, join(site.folder, "librados.log"));
  try {
    await link.request("load");
    const osds = await reach(link);
    const { pool } = await mapOf(link, access.pool);
    // Connecting is slow enough to pass for a stall, if it is left to the first operations.
    await Promise.all(Array.from({ length: site.workload.clients }, (_, n) => site.until(() => link.client(n))));
    site.signal.throwIfAborted();
    return new CephCluster(site, link, pool, osds);
  } catch (error) {
    await link.close();
    throw error;
  }
}

function usage(message: string): AlibiError {
  return new AlibiError("usage", `ceph: ${message}`);
}
