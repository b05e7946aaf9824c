/** A running Ceph cluster: the run's own, or one that it has joined. */

import { join } from "node:path";
import type { ObjectPart, RadosCall } from "../../../../checkers/models/rados/simulation/workload.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import type { Value } from "../../../../histories/history.ts";
import type { Cluster, ClusterNode, Connection, Site } from "../../subject.ts";
import type { Access } from "./client/sessions.ts";
import { withLoneTruncates } from "./erasure.ts";
import { saveCopies, saveMaps } from "./evidence.ts";
import { deepScrub, type Placement, type PoolMap, requireClean } from "./health.ts";
import { ENV, type Osd } from "./launch.ts";
import type { Link } from "./link.ts";
import type { Settings } from "./settings.ts";

/** What `rados list-inconsistent-obj` says of an object. */
interface Inconsistent {
  readonly object: { readonly name: string; readonly nspace: string };
  readonly errors: readonly string[];
  readonly union_shard_errors: readonly string[];
}

const FREEZING_FLAGS = ["noout", "norecover", "nobackfill"];
/** Saving a copy takes seconds. */
const MAX_SAVED_OBJECTS = 8;

export class CephCluster implements Cluster {
  readonly nodes: readonly ClusterNode[];
  readonly parts: readonly ObjectPart[];
  readonly adapt: ((call: Call) => Call) | undefined;
  readonly link: Link;
  readonly access: Access;
  /** None where the cluster is the user's. */
  readonly osds: readonly Osd[];
  private readonly site: Site<Settings>;
  /** The objects that the last scrub objected to. */
  private inconsistent: string[] = [];

  constructor(site: Site<Settings>, link: Link, pool: PoolMap, osds: readonly Osd[]) {
    this.site = site;
    this.link = link;
    this.access = link.access;
    this.osds = osds;
    this.nodes = site.nodes.map(({ name, address }, id) => ({
      name,
      address: address ?? this.access.conf,
      process: osds[id]?.daemon,
    }));
    // The C API has no header. An erasure-coded pool has no omap, and unless it allows overwrites, it only appends.
    const erasure = pool.erasure_code_profile !== "";
    if (!erasure) this.parts = ["omap", "xattrs", "data"];
    else this.parts = pool.flags_names.includes("ec_overwrites") ? ["xattrs", "data"] : ["xattrs"];
    this.adapt = erasure && site.settings.loneTruncates ? (call) => withLoneTruncates(call as RadosCall) : undefined;
  }

  get attached(): boolean {
    return this.osds.length === 0;
  }

  ready(): Promise<void> {
    const ids = this.nodes.map(({ name }) => Number(name.slice("osd.".length)));
    return requireClean(this.link, this.access.pool, ids);
  }

  client(ordinal: number): Promise<Connection> {
    return this.link.client(ordinal);
  }

  logs(): { name: string; path: string }[] {
    const own = this.attached ? [] : [{ name: "cluster", path: join(this.site.folder, "cluster.log") }];
    return [{ name: "librados", path: this.link.log }, ...own];
  }

  placementOf(object: string): Promise<Placement> {
    return this.link.ask({ prefix: "osd map", pool: this.access.pool, object, nspace: this.access.namespace });
  }

  async audit(signal: AbortSignal): Promise<string[]> {
    if (!this.may("scrub")) return [];
    const problems: string[] = [];
    this.inconsistent = [];
    for (const { pgid, errors } of await deepScrub(this.link, this.access.pool, this.site.clock, signal)) {
      problems.push(`the deep scrub of PG ${pgid} found ${errors} ${errors === 1 ? "error" : "errors"}`);
      // The count is the finding. The names only add to it, and Ceph forgets them if the PG peers again.
      const found = await this.listInconsistent(pgid, signal).catch(() => []);
      for (const { object, errors, union_shard_errors } of found) {
        problems.push(`${object.name} in PG ${pgid}: ${[...errors, ...union_shard_errors].join(", ")}`);
        if (object.nspace === this.access.namespace) this.inconsistent.push(object.name);
      }
    }
    return problems;
  }

  async freeze(): Promise<void> {
    if (this.may("flags")) await Promise.all(FREEZING_FLAGS.map((key) => this.link.tell({ prefix: "osd set", key })));
  }

  async state(folder: string, keys: readonly Value[], signal: AbortSignal): Promise<void> {
    const objects = [...new Set([...keys.map(String), ...this.inconsistent])].slice(0, MAX_SAVED_OBJECTS);
    const placements = await saveMaps(this, folder, objects);
    await saveCopies(this.osds, folder, placements, signal);
  }

  async stop(wipe: boolean): Promise<void> {
    try {
      if (wipe && this.attached) await this.link.request("wipe");
    } finally {
      await this.link.close();
    }
  }

  private may(act: Settings["allow"][number]): boolean {
    return !this.attached || this.site.settings.allow.includes(act);
  }

  /** The C API has no call for this. */
  private async listInconsistent(pgid: string, signal: AbortSignal): Promise<Inconsistent[]> {
    const rados = this.site.program("rados", { install: "the Debian package ceph-common" });
    const args = ["--conf", this.access.conf, "--name", this.access.user, "list-inconsistent-obj", pgid];
    return JSON.parse(await this.site.exec(rados, args, { ...ENV, signal })).inconsistents;
  }
}
