/** Restarts one node on `subject.upgrade`, or on its first program again. */

import { statSync } from "node:fs";
import { basename, sep } from "node:path";
import type { OwnedDaemon } from "../cluster/daemon.ts";
import { findProgram } from "../cluster/programs.ts";
import type { RunContext } from "../context/context.ts";
import { upgradedIn, type VersionChange } from "../plan/rolling.ts";
import type { DaemonCommand } from "../subject/subject.ts";
import { daemonsOf, done, type Means } from "./means.ts";

/** How long a daemon gets to shut down before it is killed. */
const GRACE_MILLIS = 5000;

export function versionMeans(context: RunContext, change: VersionChange, node: string): Means {
  const { cluster, prepared } = context;
  const process = cluster.nodes.find(({ name }) => name === node)?.process;
  const daemons = daemonsOf(context, node);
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
