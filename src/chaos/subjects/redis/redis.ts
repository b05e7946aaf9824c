/** Redis as a subject. The first node starts as the primary. Clients and replicas reach it through the proxy. */

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { newPassword } from "../../cluster/password.ts";
import { KEYED_MODELS } from "../../subject/requests.ts";
import { attachedServers, logLevelOf, SERVER_OPTIONS, type Server } from "../../subject/servers.ts";
import type { Site, Subject } from "../../subject/subject.ts";
import { RedisCluster, type Roles } from "./cluster.ts";

const SETTINGS = z.strictObject({ options: SERVER_OPTIONS });
type Settings = z.output<typeof SETTINGS>;

const LOG_LEVELS = ["debug", "verbose", "notice", "warning"];

/** A write is on disk before it is acknowledged. Redis rewrites that file when it has doubled, which bounds it. */
const DEFAULT_OPTIONS = {
  bind: "127.0.0.1",
  save: "",
  appendonly: true,
  appendfsync: "always",
  "repl-diskless-sync-delay": 0,
};

const urlAt = (port: number, login = ""): string => `redis://${login}127.0.0.1:${port}`;
const spelt = (value: string | number | boolean): string =>
  value === true ? "yes" : value === false ? "no" : `${value}`;

async function start(site: Site<Settings>): Promise<RedisCluster> {
  const loglevel = logLevelOf(site, LOG_LEVELS, "notice");
  const password = newPassword(site.folder, "REDISCLI_AUTH");
  // Any user can read a command line. Each server has both settings, since a failover changes their parts.
  const config = join(site.folder, "redis.conf");
  await writeFile(config, `requirepass ${password}\nmasterauth ${password}\n`, { mode: 0o600 });
  const links = new Map<string, number>();
  const roles: Roles = {
    primary: site.nodes[0]!.name,
    portFor: (replica) => links.get(`${replica} ${roles.primary}`)!,
  };
  const servers: Server[] = [];
  for (const { name, program: chosen } of site.nodes) {
    const program = site.program("redis-server", {
      install: "the Debian package redis-server",
      chosen,
    });
    const [port, dir] = [await site.port(), join(site.folder, name)];
    await mkdir(dir, { mode: 0o700 });
    for (const { name: from } of site.nodes) {
      if (from !== name) links.set(`${from} ${name}`, await site.route({ to: name, port, from }));
    }
    const options = Object.entries({ ...DEFAULT_OPTIONS, port, dir, loglevel, ...site.settings.options });
    const args = (): string[] => [
      config,
      ...options.flatMap(([option, value]) => [`--${option}`, spelt(value)]),
      ...(roles.primary === name ? [] : ["--replicaof", "127.0.0.1", `${roles.portFor(name)}`]),
    ];
    const login = `:${password}@`;
    const [direct, entrance] = [urlAt(port, login), urlAt(await site.route({ to: name, port }), login)];
    servers.push({ name, address: urlAt(port), direct, entrance, process: site.daemon(name, { program, args }) });
  }
  for (const { process } of servers) await process!.start();
  const cluster = await new RedisCluster(site, servers, roles).open();
  // Redis makes the directory of its append-only file, and never syncs the one above.
  site.sync();
  return cluster;
}

async function attach(site: Site<Settings>): Promise<RedisCluster> {
  return new RedisCluster(site, attachedServers(site, ["redis", "rediss"])).open();
}

export const redis: Subject<Settings, RedisCluster> = {
  name: "redis",
  models: [...KEYED_MODELS, "log"],
  settings: SETTINGS,
  routed: true,
  attachesWithoutLogs: true,
  faults: {
    failover: {
      summary: "Kills a replica and later the primary, then starts that replica as the primary",
      run: (cluster, stage) => cluster.failOver(stage),
    },
  },
  tripwires: [{ name: "panic", pattern: /REDIS BUG REPORT START|=== ASSERTION FAILED|Guru Meditation/ }],
  start,
  attach,
};
