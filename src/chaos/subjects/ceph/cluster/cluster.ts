/** A running Ceph cluster: the run's own, or one that it has joined. */

import { join } from "node:path";
import type { ObjectPart, RadosCall } from "../../../../../checkers/models/rados/simulation/workload.ts";
import type { Call } from "../../../../../checkers/simulation/workload.ts";
import type { Value } from "../../../../../histories/history.ts";
import type { Cluster, ClusterNode, Connection, Site } from "../../../subject/subject.ts";
import { type Daemons, ENV, type Member, revive } from "../admin/daemons.ts";
import { deepScrub, type Placement, type PoolMap, quorumOf, requireClean } from "../admin/health.ts";
import { idOf, isMonitor, isOsd } from "../admin/layout.ts";
import type { Link } from "../admin/link.ts";
import type { Settings } from "../admin/settings.ts";
import { type CephCall, poolOf } from "../client/calls.ts";
import type { Access } from "../client/sessions.ts";
import { saveState } from "../evidence/evidence.ts";
import { CephWorkload } from "../workload/workload.ts";

/** What `rados list-inconsistent-obj` says of an object. */
interface Inconsistent {
  readonly object: { readonly name: string; readonly nspace: string };
  readonly errors: readonly string[];
  readonly union_shard_errors: readonly string[];
}

export interface Reach extends Daemons {
  readonly attached: boolean;
  /** Where `rados` is, if not on the PATH. */
  readonly tools?: string;
}

const FREEZING_FLAGS = ["noout", "norecover", "nobackfill"];
/** Saving a copy takes seconds. */
const MAX_SAVED_OBJECTS = 8;

export class CephCluster implements Cluster {
  readonly nodes: readonly ClusterNode[];
  readonly parts: readonly ObjectPart[];
  readonly leader: (() => Promise<string | undefined>) | undefined;
  readonly link: Link;
  readonly access: Access;
  readonly workload: CephWorkload;
  readonly reach: Reach;
  /** Those among the nodes. */
  readonly osdIds: readonly number[];
  /** The zone of each. */
  readonly zones: ReadonlyMap<number, string>;
  /** What faults are changing just now, such as an OSD's weight, so that no two change the same. */
  readonly inUse = new Set<string>();
  /** How to undo the faults that trouble cut short. They stay in force for the evidence. */
  readonly abandoned: (() => Promise<void>)[] = [];
  private readonly site: Site<Settings>;
  /** The objects that a scrub objected to. */
  private readonly inconsistent = new Set<string>();

  constructor(site: Site<Settings>, link: Link, pools: readonly PoolMap[], reach: Reach) {
    this.site = site;
    this.link = link;
    this.access = link.access;
    this.reach = reach;
    this.workload = new CephWorkload(site, link, pools);
    this.parts = this.workload.parts;
    this.nodes = site.nodes.map(({ name, address }) => ({
      name,
      address: address ?? this.access.conf,
      process: this.members.find((member) => member.name === name)?.daemon,
    }));
    const names = site.nodes.map(({ name }) => name);
    this.zones = new Map(
      site.nodes.filter(({ name }) => isOsd(name)).map(({ name, zone }) => [Number(idOf(name)), zone]),
    );
    this.osdIds = [...this.zones.keys()];
    const leader = async () => (await quorumOf(link)).slice(0, 1).find((name) => names.includes(name));
    this.leader = names.some(isMonitor) ? leader : undefined;
  }

  get members(): readonly Member[] {
    return [...this.reach.osds, ...this.reach.monitors];
  }

  may(act: Settings["allow"][number]): boolean {
    return !this.reach.attached || this.site.settings.allow.includes(act);
  }

  adapt(call: Call): Call[] {
    return this.workload.adapt(call as RadosCall);
  }

  async ready(): Promise<void> {
    // After trouble, only a repair asks this.
    await this.undoAbandoned();
    if (this.leader) {
      const quorum = await quorumOf(this.link);
      const absent = this.nodes.find(({ name }) => isMonitor(name) && !quorum.includes(name));
      if (absent) throw new Error(`${absent.name} is not in the quorum`);
    }
    await requireClean(this.link, this.osdIds);
  }

  async client(ordinal: number): Promise<Connection> {
    await this.link.request("connect", ordinal);
    return {
      perform: (call, attempt) => this.workload.perform(ordinal, call as CephCall, attempt),
      // Each reply finds its own operation, so a handle is still good after a timeout.
      close() {},
    };
  }

  logs(): { name: string; path: string }[] {
    const others = this.reach.attached
      ? this.members.map(({ name, log }) => ({ name, path: log }))
      : [{ name: "cluster", path: join(this.site.folder, "cluster.log") }];
    return [{ name: "librados", path: this.link.log }, ...others];
  }

  placementOf(object: string): Promise<Placement> {
    const { name } = poolOf(object, this.workload.pools);
    return this.link.ask({ prefix: "osd map", pool: name, object, nspace: this.access.namespace });
  }

  async audit(signal: AbortSignal): Promise<string[]> {
    if (!this.may("scrub")) return [];
    const problems: string[] = [];
    this.inconsistent.clear();
    for (const { pgid, errors } of await deepScrub(this.link, this.site.clock, signal)) {
      problems.push(...(await this.scrubProblems(pgid, errors, signal)));
    }
    return problems;
  }

  async scrubProblems(pgid: string, errors: number, signal: AbortSignal): Promise<string[]> {
    const problems = [`the deep scrub of PG ${pgid} found ${errors} ${errors === 1 ? "error" : "errors"}`];
    // The count is the finding. The names only add to it, and Ceph forgets them if the PG peers again.
    for (const { object, errors, union_shard_errors } of await this.listInconsistent(pgid, signal).catch(() => [])) {
      problems.push(`${object.name} in PG ${pgid}: ${[...errors, ...union_shard_errors].join(", ")}`);
      if (object.nspace === this.access.namespace) this.inconsistent.add(object.name);
    }
    return problems;
  }

  /** Only a quorum can set a flag or give a map. The monitors hold no objects, so to bring them back heals none. */
  async freeze(signal: AbortSignal): Promise<void> {
    const flags = this.may("flags") ? FREEZING_FLAGS : [];
    await Promise.all([
      ...this.reach.monitors.map(revive),
      ...flags.map((key) => this.link.insist({ prefix: "osd set", key }, signal)),
    ]);
  }

  state(folder: string, keys: readonly Value[], signal: AbortSignal): Promise<void> {
    const objects = [...new Set([...keys.map(String), ...this.inconsistent])].slice(0, MAX_SAVED_OBJECTS);
    return saveState(this, folder, objects, signal);
  }

  /** A cluster that is the user's gets back its daemons and settings, whatever the verdict. */
  async stop(wipe: boolean): Promise<void> {
    try {
      if (!this.reach.attached) return;
      await Promise.all(this.members.map(revive));
      await this.undoAbandoned();
      if (!wipe) return;
      await this.workload.removeSnapshots();
      await this.link.request("wipe");
    } finally {
      await this.link.close();
    }
  }

  private async undoAbandoned(): Promise<void> {
    await Promise.all(this.abandoned.splice(0).map((undo) => undo()));
  }

  /** The C API has no call for this. */
  private async listInconsistent(pgid: string, signal: AbortSignal): Promise<Inconsistent[]> {
    const search = { install: "the Debian package ceph-common", chosen: this.reach.tools, tool: true };
    const args = ["--conf", this.access.conf, "--name", this.access.user, "list-inconsistent-obj", pgid];
    return JSON.parse(await this.site.exec(this.site.program("rados", search), args, { ...ENV, signal })).inconsistents;
  }
}
