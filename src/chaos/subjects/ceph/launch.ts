/** Makes and starts a monitor, the OSDs and the pool. */

import { randomUUID } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { AlibiError } from "../../../../histories/errors.ts";
import type { Daemon, Site, SiteNode } from "../../subject.ts";
import { configText } from "./config.ts";
import { KEYRING, keyringText } from "./keyring.ts";
import type { Link } from "./link.ts";
import type { Settings } from "./settings.ts";

export const POOL = "alibi";
/** Ceph's programs would add the user's CEPH_ARGS to ours. */
export const ENV = { env: { CEPH_ARGS: "" } };
/** It is cut short only for setting up. At Ceph's own second, peering takes long enough for operations to meet it. */
const PROPOSAL_INTERVAL = { who: "mon", name: "paxos_propose_interval" };

export interface Osd {
  readonly id: number;
  readonly name: string;
  readonly daemon: Daemon;
  /** Runs ceph-objectstore-tool on its store. It must be down. */
  tool(args: readonly string[], signal: AbortSignal): Promise<string>;
}

export async function launch(site: Site<Settings>, link: Link): Promise<Osd[]> {
  const { folder, nodes } = site;
  const { conf } = link.access;
  const domain = failureDomain(site);
  const find = (name: string, owner: string, node: SiteNode): string =>
    site.program(name, { install: `the Debian package ${owner}`, chosen: node.program, tool: name !== "ceph-osd" });
  const monitor = find("ceph-mon", "ceph-mon", nodes[0]!);
  const servers = nodes.map((node) => find("ceph-osd", "ceph-osd", node));
  const tools = nodes.map((node) => find("ceph-objectstore-tool", "ceph-osd", node));

  const address = `v2:127.0.0.1:${await site.port()}`;
  await writeFile(conf, configText(site, randomUUID(), address));
  await writeFile(join(folder, KEYRING), keyringText(nodes.map(({ name }) => name)), { mode: 0o600 });
  const as = (id: string | number): string[] => ["--conf", conf, "--id", String(id)];
  const starting = { ...ENV, signal: site.signal };
  const uuids = nodes.map(() => randomUUID());

  const makeStores = nodes.map(async (_, id) => {
    await mkdir(join(folder, `osd.${id}`), { mode: 0o700 });
    await site.exec(servers[id]!, [...as(id), "--no-mon-config", "--mkfs", "--osd-uuid", uuids[id]!], starting);
  });
  const startMonitor = async (): Promise<void> => {
    // Its store holds the keys too.
    await mkdir(join(folder, "mon.a"), { mode: 0o700 });
    await site.exec(monitor, [...as("a"), "--mkfs"], starting);
    await site.daemon("mon.a", { ...ENV, program: monitor, args: [...as("a"), "-d"] }).start();
    await site.until(() => link.tell({ prefix: "config set", ...PROPOSAL_INTERVAL, value: "0.05" }));
    for (const [id, { zone }] of nodes.entries()) {
      await link.tell({ prefix: "osd new", uuid: uuids[id], id });
      await link.tell({ prefix: "osd crush add", id, weight: 1, args: ["root=default", `zone=zone-${zone}`] });
    }
  };
  await Promise.all([startMonitor(), ...makeStores]);

  const osds = nodes.map(({ name }, id): Osd => {
    const store = [`--conf=${conf}`, "--no-mon-config", "--data-path", join(folder, `osd.${id}`)];
    return {
      id,
      name,
      daemon: site.daemon(name, { ...ENV, program: servers[id]!, args: [...as(id), "-d"] }),
      tool: (args, signal) => site.exec(tools[id]!, [...store, ...args], { ...ENV, signal }),
    };
  });
  await Promise.all(osds.map(({ daemon }) => daemon.start()));
  await site.until(async () => {
    const { num_up_osds: up } = await link.ask<{ num_up_osds: number }>({ prefix: "osd stat" });
    if (up < osds.length) throw new Error(`${up} of ${osds.length} OSDs are up`);
  });
  await createPool(link, site.settings, domain);
  await link.tell({ prefix: "config rm", ...PROPOSAL_INTERVAL });
  return osds;
}

/** No zone may hold two copies or shards of an object, unless there is only one zone. */
function failureDomain({ nodes, settings: { kind, size, k, m } }: Site<Settings>): "osd" | "zone" {
  const zones = new Set(nodes.map(({ zone }) => zone)).size;
  const [domain, count] = zones > 1 ? (["zone", zones] as const) : (["osd", nodes.length] as const);
  const width = kind === "erasure" ? k + m : size;
  if (count >= width) return domain;
  const pieces = `${width} ${kind === "erasure" ? "shards" : "copies"}`;
  throw new AlibiError("usage", `a pool with ${pieces} needs as many OSDs, in one zone or in at least ${width}`);
}

async function createPool(link: Link, { kind, size, k, m, pgs }: Settings, domain: string): Promise<void> {
  const create = { prefix: "osd pool create", pool: POOL, pg_num: pgs, pgp_num: pgs, pool_type: kind };
  if (kind === "replicated") {
    await link.tell({ prefix: "osd crush rule create-replicated", name: POOL, root: "default", type: domain });
    await link.tell({ ...create, rule: POOL, size });
  } else {
    const profile = [`k=${k}`, `m=${m}`, `crush-failure-domain=${domain}`];
    await link.tell({ prefix: "osd erasure-code-profile set", name: POOL, profile });
    await link.tell({ ...create, erasure_code_profile: POOL });
    await link.tell({ prefix: "osd pool set", pool: POOL, var: "allow_ec_overwrites", val: "true" });
  }
}
