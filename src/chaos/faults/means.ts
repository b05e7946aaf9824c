/** How one act is done to one node. */

import type { Value } from "../../../histories/history.ts";
import type { NodeProcess } from "../cluster/commands.ts";
import type { OwnedDaemon } from "../cluster/daemon.ts";
import type { RunContext } from "../context/context.ts";

export type Details = { readonly [field: string]: Value | undefined };

export interface Means {
  /** What the act's first record says beside its target. */
  readonly terms?: Details;
  /** What it gives is recorded as the act's result. */
  inject(): Promise<Details | undefined>;
  /** Ends the act at once, and gives what the heal's record says of it. */
  readonly lift?: () => Details | undefined;
  /** Gives the reason if the act turns out to have had no effect. */
  readonly heal?: () => Promise<string | undefined>;
  /** For once every act has been healed. */
  readonly afterwards?: () => Promise<void>;
  readonly isCommand?: boolean;
}

/** For a step whose result means nothing. */
export async function done(step: unknown): Promise<undefined> {
  await step;
}

/** `act` says what is to be done to it, for the error. */
export function processOf({ cluster }: RunContext, node: string, act: string): NodeProcess {
  const process = cluster.nodes.find(({ name }) => name === node)?.process;
  if (!process) throw new Error(`${node} has no process to ${act}`);
  return process;
}

/** The node's process, and any daemons named after the node, such as n1 or n1-wal. A lone node may have any. */
export function daemonsOf({ cluster, host }: RunContext, node: string): OwnedDaemon[] {
  const owners = cluster.nodes.toSorted((a, b) => b.name.length - a.name.length);
  const ownerOf = (daemon: OwnedDaemon) =>
    owners.find(({ process }) => process === daemon) ??
    owners.find(({ name }) => daemon.name.startsWith(name) && !/^[a-z\d]/i.test(daemon.name.slice(name.length)));
  const own = host.daemons.filter((daemon) => ownerOf(daemon)?.name === node);
  return own.length === 0 && owners.length === 1 ? host.daemons : own;
}
