/** etcd as a subject. Its peers reach each other through the proxy, and clients reach every member directly. */

import { join } from "node:path";
import { z } from "zod";
import { KEYWORD } from "../../../contracts/scenario.ts";
import { KEYED_MODELS } from "../../subject/requests.ts";
import { addressOf, logLevelOf, SERVER_OPTIONS } from "../../subject/servers.ts";
import type { Site, Subject } from "../../subject/subject.ts";
import { readTls, TLS_FILES } from "./access.ts";
import { EtcdCluster, type Member } from "./cluster.ts";
import { Gateway } from "./gateway.ts";
import { obstacleTo } from "./limits.ts";

const SETTINGS = z.strictObject({
  reads: KEYWORD.pipe(z.enum(["linearizable", "serializable"])).default("linearizable"),
  options: SERVER_OPTIONS,
  tls: TLS_FILES.optional(),
});
type Settings = z.output<typeof SETTINGS>;

const LOG_LEVELS = ["debug", "info", "warn", "error", "panic", "fatal"];

/** Elections are quick, so that short faults cause some. Compaction and snapshots keep the disk and memory bounded. */
const DEFAULT_OPTIONS = {
  logger: "zap",
  "log-outputs": "stderr",
  "heartbeat-interval": 50,
  "election-timeout": 500,
  "pre-vote": true,
  "auto-compaction-mode": "periodic",
  "auto-compaction-retention": "1m",
  "quota-backend-bytes": 2 ** 30,
  "snapshot-count": 10_000,
  "max-wals": 2,
};

const urlAt = (port: number): string => `http://127.0.0.1:${port}`;

async function startMembers(site: Site<Settings>): Promise<Member[]> {
  const logLevel = logLevelOf(site, LOG_LEVELS, "info");
  const advertised = new Map<string, string>();
  // Every member dials the same proxy, but raft's requests give their sender's advertised URL. Probes do not.
  const from = (sent: Uint8Array): string | undefined => {
    const url = /^x-peerurls: (\S+)\r$/im.exec(Buffer.from(sent).toString("latin1"))?.[1];
    return url && [...advertised].find(([, own]) => own === url)?.[0];
  };
  const plans = [];
  for (const { name, program: chosen } of site.nodes) {
    const program = site.program("etcd", { install: "the Debian package etcd-server", chosen });
    const [address, port] = [urlAt(await site.port()), await site.port()];
    advertised.set(name, urlAt(await site.route({ to: name, port, from })));
    plans.push({ name, program, address, port });
  }
  const members = plans.map(({ name, program, address, port }) => {
    const options = {
      ...DEFAULT_OPTIONS,
      // That workload compacts by itself, and its history must have every compaction.
      ...(site.workload.model === "etcd" && { "auto-compaction-retention": "0" }),
      name,
      "data-dir": join(site.folder, name),
      "log-level": logLevel,
      "listen-client-urls": address,
      "advertise-client-urls": address,
      "listen-peer-urls": urlAt(port),
      "initial-advertise-peer-urls": advertised.get(name),
      "initial-cluster": [...advertised].map((peer) => peer.join("=")).join(),
      "initial-cluster-token": site.namespace,
      ...site.settings.options,
    };
    const args = Object.entries(options).map(([option, value]) => `--${option}=${value}`);
    return { name, address, gateway: new Gateway(address), process: site.daemon(name, { program, args }) };
  });
  await Promise.all(members.map(({ process }) => process.start()));
  return members;
}

const open = (site: Site<Settings>, members: readonly Member[]): Promise<EtcdCluster> =>
  new EtcdCluster(site, members, site.settings.reads === "serializable").open();

export const etcd: Subject<Settings, EtcdCluster> = {
  name: "etcd",
  models: [...KEYED_MODELS, "etcd"],
  settings: SETTINGS,
  routed: true,
  attachesWithoutLogs: true,
  obstacle: (plan, { options, tls }) =>
    tls && !plan.subject.attach ? "the setting tls needs attach: true" : obstacleTo(plan, options),
  faults: {
    "move-leader": {
      summary: "Has the leader hand over to another member",
      run: (cluster, stage) => cluster.moveLeader(stage),
    },
  },
  tripwires: [{ name: "panic", pattern: /^(panic|fatal error): |^\{"level":"(panic|fatal)"/ }],
  async start(site) {
    const cluster = await open(site, await startMembers(site));
    // etcd makes its data directory and `member`, and never syncs the directories above them.
    site.sync();
    return cluster;
  },
  async attach(site) {
    const tls = site.settings.tls && readTls(site.settings.tls);
    const members = site.nodes.map((node) => {
      // With certificates given, a password must not go out in the clear for want of a scheme.
      const address = addressOf(node, tls ? ["https"] : ["http", "https"]);
      return { name: node.name, address, gateway: new Gateway(address, tls) };
    });
    return open(site, members);
  },
};
