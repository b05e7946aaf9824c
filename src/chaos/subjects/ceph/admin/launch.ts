/** Makes and starts the monitors, the OSDs and the pools. */

import { randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Site, SiteNode } from "../../../subject/subject.ts";
import { configText } from "./config.ts";
import { type Daemons, ENV, type Member, type Osd } from "./daemons.ts";
import { KEYRING, keyringText } from "./keyring.ts";
import { crushText, idOf, type Layout } from "./layout.ts";
import type { Link } from "./link.ts";
import type { Settings } from "./settings.ts";

/** It is cut short only for setting up. At Ceph's own second, peering takes long enough for operations to meet it. */
const PROPOSAL_INTERVAL = { who: "mon", name: "paxos_propose_interval" };

export async function launch(site: Site<Settings>, layout: Layout, link: Link): Promise<Daemons> {
  const { folder } = site;
  const { conf } = link.access;
  const crush = crushText(layout);
  const find = (name: string, owner: string, node: SiteNode, tool = true): string =>
    site.program(name, { install: `the Debian package ${owner}`, chosen: node.program, tool });
  const run = (program: string, ...args: string[]) => site.exec(program, args, { ...ENV, signal: site.signal });
  const as = (name: string): string[] => ["--conf", conf, "--id", idOf(name)];
  const member = (name: string, program: string): Member => {
    const daemon = site.daemon(name, { ...ENV, program, args: [...as(name), "-d"] });
    return { name, daemon, log: daemon.log };
  };

  const monitorPrograms = layout.monitors.map((node) => find("ceph-mon", "ceph-mon", node));
  const monitors = layout.monitors.map(({ name }, at) => member(name, monitorPrograms[at]!));
  const uuids = layout.osds.map(() => randomUUID());
  const osds = layout.osds.map((node, id): Osd => {
    const [server, tool] = [find("ceph-osd", "ceph-osd", node, false), find("ceph-objectstore-tool", "ceph-osd", node)];
    const store = join(folder, node.name);
    const options = [`--conf=${conf}`, "--no-mon-config", "--data-path", store];
    return {
      ...member(node.name, server),
      tool: (args, signal) => site.exec(tool, [...options, ...args], { ...ENV, signal }),
      async format() {
        await rm(store, { recursive: true, force: true });
        await mkdir(store, { mode: 0o700 });
        await site.exec(server, [...as(node.name), "--no-mon-config", "--mkfs", "--osd-uuid", uuids[id]!], ENV);
      },
    };
  });
  const [monmaptool, crushtool] = ["monmaptool", "crushtool"].map((name) => find(name, "ceph-base", layout.osds[0]!));

  const fsid = randomUUID();
  const addresses = new Map<string, string>();
  for (const { name } of monitors) addresses.set(name, `v2:127.0.0.1:${await site.port()}`);
  await writeFile(conf, configText(site, fsid, addresses));
  await writeFile(join(folder, KEYRING), keyringText(osds.map(({ name }) => name)), { mode: 0o600 });

  const startMonitors = async (): Promise<void> => {
    const [monmap, source, compiled] = ["monmap", "crush.txt", "crush.map"].map((name) => join(folder, name));
    const entries = [...addresses].flatMap(([name, address]) => ["--addv", idOf(name), `[${address}]`]);
    await writeFile(source!, crush);
    await run(crushtool!, "--compile", source!, "--outfn", compiled!);
    await run(monmaptool!, "--create", "--fsid", fsid, ...entries, monmap!);
    const starts = monitors.map(async ({ name, daemon }, at) => {
      // Its store holds the keys too.
      await mkdir(join(folder, name), { mode: 0o700 });
      await run(monitorPrograms[at]!, ...as(name), "--mkfs", "--monmap", monmap!);
      await daemon.start();
    });
    await Promise.all(starts);
    await site.until(() => link.tell({ prefix: "config set", ...PROPOSAL_INTERVAL, value: "0.05" }));
    for (const [id, uuid] of uuids.entries()) await link.insist({ prefix: "osd new", uuid, id }, site.signal);
    await site.until(() => link.request("command", { words: { prefix: "osd setcrushmap" }, input: compiled }));
  };
  await Promise.all([startMonitors(), ...osds.map((osd) => osd.format!())]);

  await Promise.all(osds.map(({ daemon }) => daemon.start()));
  await site.until(async () => {
    const { num_up_osds: up } = await link.ask<{ num_up_osds: number }>({ prefix: "osd stat" });
    if (up < osds.length) throw new Error(`${up} of ${osds.length} OSDs are up`);
  });
  for (const pool of layout.pools) await createPool(link, pool, site.signal);
  await link.insist({ prefix: "config rm", ...PROPOSAL_INTERVAL }, site.signal);
  return { osds, monitors };
}

async function createPool(link: Link, settings: Layout["pools"][number], signal: AbortSignal): Promise<void> {
  const { name, kind, size, k, m, pgs } = settings;
  const create = { prefix: "osd pool create", pool: name, pg_num: pgs, pgp_num: pgs, pool_type: kind, rule: name };
  if (kind === "replicated") return link.insist({ ...create, size }, signal);
  await link.insist({ prefix: "osd erasure-code-profile set", name, profile: [`k=${k}`, `m=${m}`] }, signal);
  await link.insist({ ...create, erasure_code_profile: name }, signal);
  await link.insist({ prefix: "osd pool set", pool: name, var: "allow_ec_overwrites", val: "true" }, signal);
}
