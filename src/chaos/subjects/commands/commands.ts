/** A subject that a scenario gives as commands, with no JavaScript. docs/commands.md is the guide. */

import { once } from "node:events";
import { mkdir } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { AlibiError } from "../../../../histories/errors.ts";
import type { Commands, Plan } from "../../../contracts/scenario.ts";
import { SIMULATED_NAMES, simulationNamed } from "../../../simulator/models.ts";
import { requireProgram } from "../../cluster/programs.ts";
import { askAll } from "../../subject/servers.ts";
import type { Cluster, ClusterNode, Site, SiteNode, Subject } from "../../subject/subject.ts";
import { ProgramConnection, type Supervisor } from "./connection.ts";
import { type Caller, Places } from "./places.ts";

/** A client that has exited so often, and never answered, is itself at fault. */
const MAX_VAIN_STARTS = 10;

export function commandSubject(commands: Commands, given: Plan["subject"]["nodes"]): Subject {
  const startOf = (ordinal: number): readonly string[] | undefined => given[ordinal]!.start ?? commands.start;
  return {
    name: commands.name,
    models: SIMULATED_NAMES,
    routed: true,
    obstacle({ subject: { attach, upgrade } }) {
      if (attach) return given.every(({ address }) => address) ? undefined : "each attached node needs its address";
      const starts = given.map((_, ordinal) => startOf(ordinal));
      if (starts.includes(undefined)) return "subject.commands needs start, unless each node has its own";
      const isFixed = starts.some((words) => !words!.some((word) => word.includes("{program}")));
      return upgrade !== undefined && isFixed
        ? "subject.upgrade needs {program} in the command that starts a node"
        : undefined;
    },
    async start(site) {
      const places = new Places(site);
      const nodes: ClusterNode[] = [];
      for (const [ordinal, node] of site.nodes.entries()) {
        const cwd = places.folderOf(node);
        const [program, ...args] = await runnable(places, "start", startOf(ordinal)!, node, "node");
        await mkdir(cwd);
        if (commands.init) {
          const [tool, ...words] = await runnable(places, "init", commands.init, node, "node");
          await site.exec(tool!, words, { cwd, signal: site.signal });
        }
        const port = await places.firstPort(node);
        const address = port === undefined ? undefined : `127.0.0.1:${port}`;
        if (!address && !commands.ready)
          throw new AlibiError("usage", "subject.commands needs ready, or a {port} in start");
        nodes.push({ name: node.name, address, process: site.daemon(node.name, { program: program!, args, cwd }) });
      }
      const cluster = await clusterOf(site, commands, places, nodes);
      await Promise.all(nodes.map(({ process }) => process!.start()));
      await setUp(site, commands, places, cluster);
      site.sync();
      return cluster;
    },
    async attach(site) {
      const places = new Places(site);
      const cluster = await clusterOf(site, commands, places, site.nodes);
      await setUp(site, commands, places, cluster);
      return cluster;
    },
  };
}

async function runnable(
  places: Places,
  field: string,
  words: readonly string[],
  node: SiteNode,
  caller: Caller,
): Promise<string[]> {
  const filled = await places.fill(words, node, caller);
  requireProgram(filled[0]!, `subject.commands.${field}`);
  return filled;
}

async function setUp(site: Site, { setup }: Commands, places: Places, cluster: Cluster): Promise<void> {
  await site.until((signal) => cluster.ready(signal));
  if (!setup) return;
  const [program, ...args] = await runnable(places, "setup", setup, site.nodes[0]!, "run");
  await site.exec(program!, args, { signal: site.signal });
}

async function clusterOf(
  site: Site,
  commands: Commands,
  places: Places,
  nodes: readonly ClusterNode[],
): Promise<Cluster> {
  const forEachNode = async (field: "client" | "ready" | "leader", caller: Caller): Promise<Map<string, string[]>> => {
    const filled = new Map<string, string[]>();
    const words = commands[field];
    for (const node of words ? site.nodes : [])
      filled.set(node.name, await runnable(places, field, words!, node, caller));
    return filled;
  };
  const [clients, readies, leaders] = [
    await forEachNode("client", "client"),
    await forEachNode("ready", "run"),
    await forEachNode("leader", "run"),
  ];
  const exec = ([program, ...args]: readonly string[], signal: AbortSignal) => site.exec(program!, args, { signal });
  const supervisor = supervisorOf(site);
  return {
    nodes,
    async ready(signal) {
      await askAll(nodes, async ({ name, address, process }) => {
        if (commands.ready) await exec(readies.get(name)!, signal);
        else if (process) await knock(address!, signal);
      });
    },
    async client(ordinal) {
      const { name } = nodes[ordinal % nodes.length]!;
      const [program, ...args] = clients.get(name)!;
      return new ProgramConnection(
        name,
        await site.helper(program!, args, { log: supervisor.log, talks: true }),
        supervisor,
      );
    },
    // The first to claim it, so that a node that is paused keeps nobody waiting.
    leader:
      commands.leader &&
      (async (signal) => {
        const found = new AbortController();
        const claims = nodes.map(({ name }) =>
          exec(leaders.get(name)!, AbortSignal.any([signal, found.signal])).then(() => name),
        );
        return Promise.any(claims)
          .catch(() => undefined)
          .finally(() => found.abort());
      }),
    logs: () => [{ name: "clients", path: supervisor.log }],
  };
}

function supervisorOf(site: Site): Supervisor {
  let vainStarts = 0;
  return {
    log: join(site.folder, "alibi-clients.log"),
    simulation: simulationNamed(site.workload.model),
    answered() {
      vainStarts = Number.NEGATIVE_INFINITY;
    },
    exited({ message }) {
      if (++vainStarts >= MAX_VAIN_STARTS)
        site.fail(new AlibiError("cluster", `no call was ever answered: ${message}`));
    },
    misbehaved: site.fail,
  };
}

async function knock(address: string, signal: AbortSignal): Promise<void> {
  const [host, port] = address.split(":");
  const socket = connect(Number(port), host!).on("error", () => {});
  await once(socket, "connect", { signal }).finally(() => socket.destroy());
}
