/** `upgrade` and `downgrade`: the nodes restart one at a time, on `subject.upgrade` or on their first program again. */

import { statSync } from "node:fs";
import { basename, sep } from "node:path";
import type { OwnedDaemon } from "../cluster/daemon.ts";
import { findProgram } from "../cluster/programs.ts";
import type { Rig } from "../rig.ts";
import type { Cluster, DaemonCommand, OwnFault } from "../subject.ts";
import { daemonsOf, done, type Means } from "./means.ts";

export const VERSION_CHANGES = ["upgrade", "downgrade"] as const;
type VersionChange = (typeof VERSION_CHANGES)[number];

/** How long a daemon gets to shut down before it is killed. */
const GRACE_MILLIS = 5000;

/** The nodes of each cluster that are on the other program. */
const upgraded = new WeakMap<Cluster, Set<string>>();

function upgradedIn(cluster: Cluster): Set<string> {
  return upgraded.get(cluster) ?? upgraded.set(cluster, new Set()).get(cluster)!;
}

export function isVersionChange(act: string): act is VersionChange {
  return VERSION_CHANGES.some((name) => name === act);
}

/** The leader goes last, as a new follower can commonly read what an old leader sends, and not the other way round. */
export function rolling(change: VersionChange): OwnFault {
  const due = (cluster: Cluster): string[] =>
    cluster.nodes.map(({ name }) => name).filter((name) => upgradedIn(cluster).has(name) === (change === "downgrade"));
  return {
    summary: `a rolling ${change}`,
    uses: [change],
    applies: (cluster) => due(cluster).length > 0,
    async run(cluster, stage) {
      for (let left = due(cluster); left.length > 0; left = due(cluster)) {
        const leader = await cluster.leader?.(stage.signal).catch(() => undefined);
        const start = await stage.inject(change, left.find((name) => name !== leader) ?? left[0]!);
        await start();
        await stage.recover();
        // The workload meets each mix of versions.
        if (left.length > 1) await stage.hold();
      }
    },
  };
}

export function versionMeans(rig: Rig, change: VersionChange, node: string): Means {
  const { cluster, prepared } = rig;
  const process = cluster.nodes.find(({ name }) => name === node)?.process;
  const daemons = daemonsOf(rig, node);
  if (!process || daemons.length === 0) throw new Error(`${node} has no daemon to ${change}`);
  const [old, other] = [prepared.nodes.find(({ name }) => name === node)?.program, prepared.plan.subject.upgrade!];
  const commands = daemons.map((daemon) =>
    change === "downgrade"
      ? daemon.declared
      : upgradedCommand(daemon, old, other, daemon === process || daemons.length === 1),
  );
  if (change === "upgrade" && commands.every((command, i) => command === daemons[i]!.declared)) {
    throw new Error(`no daemon of ${node} runs its program`);
  }
  return {
    terms: { program: change === "upgrade" ? other : (old ?? daemons[0]!.declared.program) },
    async inject() {
      await Promise.all(daemons.map((daemon) => daemon.stop(GRACE_MILLIS)));
      // The node's `start` may count on its `kill`.
      await process.kill();
      for (const [i, daemon] of daemons.entries()) daemon.command = commands[i]!;
      upgradedIn(cluster)[change === "upgrade" ? "add" : "delete"](node);
      return undefined;
    },
    heal: () => done(process.start()),
  };
}

/** The node's program may be the daemon's own, or a script among its arguments, or a folder that holds either. */
function upgradedCommand(
  { declared }: OwnedDaemon,
  old: string | undefined,
  other: string,
  isMain: boolean,
): DaemonCommand {
  const { program, args } = declared;
  const argsNow = (): readonly string[] => (typeof args === "function" ? args() : args);
  const isFolder = statSync(other).isDirectory();
  const swapped = (word: string): string => {
    if (word === old) return isFolder && !statSync(old).isDirectory() ? other + sep + basename(old) : other;
    if (old === undefined || !word.startsWith(old + sep)) return word;
    return isFolder ? other + word.slice(old.length) : word === program && isMain ? other : word;
  };
  if ([program, ...argsNow()].some((word) => swapped(word) !== word)) {
    return { ...declared, program: swapped(program), args: () => argsNow().map(swapped) };
  }
  if (!isMain) return declared;
  return { ...declared, program: findProgram(basename(program), { install: "it", chosen: other }) };
}
