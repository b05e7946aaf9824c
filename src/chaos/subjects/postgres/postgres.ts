/** PostgreSQL as a subject: a primary, and a streaming standby for each further node. All links go through the proxy. */

import { existsSync, readdirSync } from "node:fs";
import { chown, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { AlibiError } from "../../../../histories/errors.ts";
import { plainName } from "../../../../histories/history.ts";
import { timeUpTo } from "../../../contracts/scenario.ts";
import { newPassword } from "../../cluster/password.ts";
import { loadDriver } from "../../common/drivers.ts";
import { KEYED_MODELS } from "../../subject/requests.ts";
import { attachedServers, logLevelOf, SERVER_OPTIONS, type Server } from "../../subject/servers.ts";
import type { Site, SiteNode, Subject } from "../../subject/subject.ts";
import { PostgresCluster } from "./cluster.ts";
import { ISOLATIONS } from "./connection.ts";
import { visit } from "./session.ts";

/** SQL's own spelling, READ COMMITTED, will do too. */
const KEYWORD = z.string().transform((word) => plainName(word).replace(" ", "-"));
const SETTINGS = z.strictObject({
  isolation: KEYWORD.pipe(z.enum(ISOLATIONS)).default("serializable"),
  reads: KEYWORD.pipe(z.enum(["primary", "standby"])).default("primary"),
  think: timeUpTo("1m", true).default(0),
  options: SERVER_OPTIONS,
});
type Settings = z.output<typeof SETTINGS>;

const LOG_LEVELS = "debug5 debug4 debug3 debug2 debug1 info notice warning error log fatal panic".split(" ");
const DEBIAN_VERSIONS = "/usr/lib/postgresql";
const USER = "alibi";
const PASSWORD_VARIABLE = "PGPASSWORD";
/** PostgreSQL refuses to run as root. */
const NOBODY = { uid: 65_534, gid: 65_534 };

const DEFAULT_OPTIONS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  // The workloads deadlock often, and the usual second would leave most clients waiting.
  deadlock_timeout: "20ms",
  // In the data folder, so that a killed server leaves nothing in /dev/shm.
  dynamic_shared_memory_type: "mmap",
  shared_buffers: "32MB",
  // Frequent checkpoints bound the log, and the time to recover from a kill.
  checkpoint_timeout: "30s",
  max_wal_size: "128MB",
  wal_retrieve_retry_interval: "200ms",
};

const urlAt = (port: number, login: string): string => `postgres://${login}@127.0.0.1:${port}/postgres?sslmode=disable`;

/** Debian keeps each version's programs off the PATH. The newest comes first. */
function debianFolders(): string[] {
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  return versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_VERSIONS, version, "bin"));
}

function programOf(site: Site, { program: chosen }: SiteNode, name: string): string {
  const search = { install: "the Debian package postgresql", tool: name !== "postgres", folders: debianFolders() };
  return site.program(name, { ...search, chosen });
}

async function startServer(
  site: Site<Settings>,
  node: SiteNode,
  password: string,
  primary?: Server & { port: number },
): Promise<Server & { port: number }> {
  const { name } = node;
  const program = programOf(site, node, "postgres");
  const [port, data] = [await site.port(), join(site.folder, name)];
  const options: { [name: string]: string | number | boolean } = {
    ...DEFAULT_OPTIONS,
    port,
    cluster_name: name,
    // `log` ranks above `error`, so the log is spared every serialization failure.
    log_min_messages: logLevelOf(site, LOG_LEVELS, "log"),
    // A client that timed out may leave its session behind for a while.
    max_connections: 4 * site.workload.clients + 50,
    // So may a standby that was cut off.
    max_wal_senders: 2 * site.nodes.length + 10,
    max_replication_slots: site.nodes.length + 10,
  };
  const owner = process.getuid?.() === 0 ? NOBODY : undefined;
  await mkdir(data, { mode: 0o700 });
  if (owner) await chown(data, owner.uid, owner.gid);
  // A standby's receiver takes the password from there, as the tools do.
  const launch = { ...owner, env: { [PASSWORD_VARIABLE]: password } };
  const run = (tool: string, ...args: string[]): Promise<string> =>
    site.exec(programOf(site, node, tool), ["-D", data, "-U", USER, "--no-sync", ...args], {
      ...launch,
      signal: site.signal,
    });
  if (primary) {
    await site.until((signal) => visit(primary, signal, async () => {}));
    await run(
      "pg_basebackup",
      "-h",
      "127.0.0.1",
      "-p",
      `${primary.port}`,
      "--write-recovery-conf",
      "--checkpoint=fast",
      // The primary then keeps its log for as long as this standby is away. The standby's settings get the slot's name.
      "--create-slot",
      `--slot=standby_${site.nodes.indexOf(node)}`,
    );
    const upstream = await site.route({ to: primary.name, port: primary.port, from: name });
    options.primary_conninfo = `host=127.0.0.1 port=${upstream} user=${USER} sslmode=disable`;
  } else {
    const file = join(site.folder, "initdb.password");
    await writeFile(file, password, { mode: 0o600 });
    if (owner) await chown(file, owner.uid, owner.gid);
    await run(
      "initdb",
      "--auth=scram-sha-256",
      `--pwfile=${file}`,
      "--no-locale",
      "--encoding=UTF8",
      "--data-checksums",
    );
    await rm(file);
  }
  const settings = Object.entries({ ...options, ...site.settings.options }).flatMap((pair) => ["-c", pair.join("=")]);
  const daemon = site.daemon(name, { program, args: ["-D", data, ...settings], ...launch });
  await daemon.start();
  const login = `${USER}:${password}`;
  const entrance = urlAt(await site.route({ to: name, port }), login);
  return { name, port, address: urlAt(port, USER), direct: urlAt(port, login), entrance, process: daemon };
}

async function vet(site: Site<Settings>): Promise<void> {
  if (site.settings.reads === "standby" && site.nodes.length === 1) {
    throw new AlibiError("usage", "subject.settings.reads is standby, which takes a second node");
  }
  await loadDriver("pg", () => import("pg"));
}

export const postgres: Subject<Settings, PostgresCluster> = {
  name: "postgres",
  models: KEYED_MODELS,
  settings: SETTINGS,
  hasScans: true,
  routed: true,
  attachesWithoutLogs: true,
  // The server outlives a backend's crash, so only its log tells. Signal 9 is the kill fault's.
  tripwires: [{ name: "panic", pattern: /\bPANIC: |^TRAP: |was terminated by signal (4|6|7|8|11)\b/ }],
  // Shared memory, and the lock file, from which the run learns what shared memory to release.
  volatile: [/\/pg_dynshmem\//, /\/postmaster\.pid$/],
  async start(site) {
    await vet(site);
    const password = newPassword(site.folder, PASSWORD_VARIABLE);
    const primary = await startServer(site, site.nodes[0]!, password);
    const servers = [primary];
    for (const node of site.nodes.slice(1)) servers.push(await startServer(site, node, password, primary));
    const cluster = await new PostgresCluster(site, servers).open();
    // Without its table, a server with fsync off would show no more than that it cannot be read.
    site.sync();
    return cluster;
  },
  async attach(site) {
    await vet(site);
    return new PostgresCluster(site, attachedServers(site, ["postgres", "postgresql"])).open();
  },
};
