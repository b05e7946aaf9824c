/** A running Redis primary and its replicas, our own or the user's. */

import type { Redis } from "ioredis";
import { OPENING_BALANCE } from "../../../../checkers/models/invariants/simulation/workload.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import type { Value } from "../../../../histories/history.ts";
import { heeding, within } from "../../common/waits.ts";
import { accountsOf } from "../../subject/requests.ts";
import { ADMIN_MILLIS, askAll, lastingDisagreements, poll, type Server, saveAnswers } from "../../subject/servers.ts";
import type { Cluster, Connection, Site, Stage } from "../../subject/subject.ts";
import { connect, RedisConnection, readCommand, valueOfReply } from "./connection.ts";
import { pollingFirst, StreamClient } from "./streams.ts";

const KEYS_PER_SCAN = 1000;

/** Who replicates whom, in a cluster of our own. A server is told its part each time it starts. */
export interface Roles {
  primary: string;
  /** The port at which that server reaches the primary. */
  portFor(replica: string): number;
}

async function visit<Result>(
  { direct }: Server,
  signal: AbortSignal,
  work: (redis: Redis) => Promise<Result>,
): Promise<Result> {
  const redis = await connect(direct, signal);
  const close = (): void => redis.disconnect();
  return heeding(signal, close, () => work(redis)).finally(close);
}

async function infoOf(server: Server, signal: AbortSignal): Promise<{ readonly [field: string]: string | undefined }> {
  const info = await visit(server, signal, (redis) => redis.info());
  return Object.fromEntries([...info.matchAll(/^(\w+):(.*)\r$/gm)].map(([, field, value]) => [field, value]));
}

export class RedisCluster implements Cluster {
  readonly nodes: readonly Server[];
  private readonly site: Site;
  private readonly roles: Roles | undefined;
  private readonly prefix: string;
  /** By the client's number. */
  private readonly streamClients: StreamClient[] = [];

  constructor(site: Site, nodes: readonly Server[], roles?: Roles) {
    this.nodes = nodes;
    this.site = site;
    this.roles = roles;
    this.prefix = `${site.namespace}:`;
  }

  async open(): Promise<this> {
    await this.site.until((signal) => this.ready(signal));
    const balances = accountsOf(this.site.workload).flatMap((account) => [this.prefix + account, OPENING_BALANCE]);
    if (balances.length === 0) return this;
    await this.site.until(async (signal) =>
      visit(await this.primary(signal), signal, (redis) => redis.msetnx(balances)),
    );
    return this;
  }

  async ready(signal: AbortSignal): Promise<void> {
    const primary = await this.primary(signal);
    // Asked first, so that a replica can reach this offset while the clients write on.
    const lead = (await askAll([primary], (server) => infoOf(server, signal)))[0]!;
    if (lead.role !== "master") throw new Error(`${primary.name} is not the primary`);
    await askAll(this.replicasOf(primary), async (replica) => {
      const info = await infoOf(replica, signal);
      if (info.master_link_status !== "up" || info.master_replid !== lead.master_replid) {
        throw new Error(`it does not follow ${primary.name}`);
      }
      if (Number(info.slave_repl_offset) < Number(lead.master_repl_offset)) throw new Error("it is catching up");
    });
  }

  adapt(call: Call): Call {
    return this.site.workload.model === "log" ? pollingFirst(call) : call;
  }

  async client(ordinal: number, signal: AbortSignal): Promise<Connection> {
    const { prefix, streamClients } = this;
    const { name, entrance } = await this.primary(signal);
    streamClients[ordinal] ??= new StreamClient(prefix);
    return new RedisConnection(
      name,
      await connect(entrance, signal),
      this.site.workload,
      prefix,
      streamClients[ordinal],
    );
  }

  async leader(signal: AbortSignal): Promise<string | undefined> {
    return (await this.primary(signal).catch(() => undefined))?.name;
  }

  async audit(signal: AbortSignal): Promise<readonly string[]> {
    const infos = await askAll(this.nodes, (server) => infoOf(server, signal));
    const problems = this.nodes.flatMap(({ name }, place) =>
      ["aof_last_write_status", "aof_last_bgrewrite_status"]
        .filter((field) => infos[place]![field] === "err")
        .map((field) => `${name} reports ${field}:err`),
    );
    const copyOf = (server: Server): Promise<Map<string, string>> =>
      visit(server, signal, async (redis) => {
        const copy = new Map<string, string>();
        for await (const keys of this.scan(redis)) {
          for (const [key, value] of await this.read(redis, keys)) copy.set(key, JSON.stringify(value));
        }
        return copy;
      });
    return [...problems, ...(await lastingDisagreements(this.site, this, copyOf, signal))];
  }

  /** A rewrite would drop the record of the writes from the append-only file. */
  async freeze(signal: AbortSignal): Promise<void> {
    if (!this.roles) return;
    const stopRewrites = (redis: Redis): Promise<unknown> => redis.config("SET", "auto-aof-rewrite-percentage", 0);
    await poll(this.site, this.nodes, (server, limit) => visit(server, limit, stopRewrites), signal);
  }

  state(folder: string, keys: readonly Value[], signal: AbortSignal): Promise<void> {
    const stored = [...keys, ...accountsOf(this.site.workload)].map((key) => `${this.prefix}${key}`);
    const ask = async (server: Server, limit: AbortSignal): Promise<object> => ({
      keys: Object.fromEntries(await visit(server, limit, (redis) => this.read(redis, stored))),
      info: await infoOf(server, limit),
    });
    return saveAnswers(this.site, this.nodes, ask, folder, signal);
  }

  async stop(wipe: boolean): Promise<void> {
    if (!wipe || this.roles) return;
    await within(this.site.clock, ADMIN_MILLIS, async (signal) =>
      visit(await this.primary(signal), signal, async (redis) => {
        for await (const keys of this.scan(redis)) if (keys.length > 0) await redis.unlink(keys);
      }),
    );
  }

  /** The replica is killed rather than paused, since a paused one finds the missed writes waiting in its socket. */
  async failOver(stage: Stage): Promise<void> {
    const { roles } = this;
    if (!roles || this.nodes.length === 1) throw new Error("it takes a primary and a replica that the run started");
    const old = await this.primary(stage.signal);
    const heir = stage.random.pick(this.replicasOf(old));
    const startHeir = await stage.inject("kill", heir.name);
    await stage.hold();
    const startOld = await stage.inject("kill", old.name);
    await stage.record("promote", { target: heir.name, from: old.name });
    roles.primary = heir.name;
    await startHeir();
    await startOld();
    for (const other of this.replicasOf(heir).filter((server) => server !== old)) {
      const follow = (redis: Redis): Promise<unknown> => redis.replicaof("127.0.0.1", roles.portFor(other.name));
      await within(this.site.clock, ADMIN_MILLIS, (signal) => visit(other, signal, follow));
    }
  }

  private async primary(signal: AbortSignal): Promise<Server> {
    if (this.roles) return this.nodes.find(({ name }) => name === this.roles!.primary)!;
    // The first to claim it, so that a node that is down keeps nobody waiting.
    const claims = this.nodes.map(async (server) => {
      const [claim] = await poll(this.site, [server], infoOf, signal);
      if (claim!.answer?.role === "master") return server;
      throw new Error(`${server.name}: ${claim!.error ?? "it is a replica"}`);
    });
    return Promise.any(claims).catch(({ errors }: AggregateError) => {
      throw new Error(`no node is the primary (${errors.map(({ message }) => message).join("; ")})`);
    });
  }

  private replicasOf(primary: Server): Server[] {
    return this.nodes.filter((server) => server !== primary);
  }

  private scan(redis: Redis): AsyncIterable<string[]> {
    return redis.scanStream({ match: `${this.prefix}*`, count: KEYS_PER_SCAN });
  }

  private read(redis: Redis, keys: readonly string[]): Promise<[string, Value][]> {
    const { model } = this.site.workload;
    const readOne = async (key: string): Promise<[string, Value]> => [
      key,
      valueOfReply(model, await redis.call(...readCommand(model, key))),
    ];
    return Promise.all(keys.map(readOne));
  }
}
