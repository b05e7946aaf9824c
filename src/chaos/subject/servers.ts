/** What the subjects that run a database server have in common. */

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { until, within } from "../common/waits.ts";
import type { Cluster, ClusterNode, Site, SiteNode } from "./subject.ts";

/** A paused node never answers, and must not keep the others' answers waiting. */
const PATIENCE_MILLIS = 2000;
/** For a command that changes the cluster, or drops the run's data. */
export const ADMIN_MILLIS = 10_000;
const CATCH_UP_MILLIS = 60_000;
const MAX_DISAGREEMENTS = 10;

export interface Server extends ClusterNode {
  /** For people and agents. It lacks a password that the run chose. */
  readonly address: string;
  /** Where the run connects, past any proxy. */
  readonly direct: string;
  /** Where clients connect, which may be a proxy. */
  readonly entrance: string;
}

/** The server's own options. They can name files and commands, so no other setting may reach its command line. */
export const SERVER_OPTIONS = z
  .record(
    z.string().regex(/^[a-z][\w.-]*$/i, "must be an option's name, without leading dashes"),
    z.union([z.string(), z.number(), z.boolean()]),
  )
  .default({});

export function logLevelOf({ logLevel }: Site, levels: readonly string[], otherwise: string): string {
  const level = logLevel?.toLowerCase() ?? otherwise;
  if (levels.includes(level)) return level;
  throw new AlibiError("usage", `subject.logLevel must be one of ${levels.join(", ")}, not ${brief(logLevel)}`);
}

/** An address may leave out its scheme, the first of `schemes`. It may hold a password, so it is never quoted. */
export function addressOf({ name, address = "" }: SiteNode, schemes: readonly string[]): string {
  const url = address.includes("://") ? address : `${schemes[0]}://${address}`;
  const { protocol = "", host = "" } = URL.canParse(url) ? new URL(url) : {};
  // A list of name=value can pass for a host's name, and would be sent to a resolver.
  if (schemes.includes(protocol.slice(0, -1)) && !host.includes("=")) return url;
  throw new AlibiError("usage", `the address of node ${name} must be HOST:PORT, or a URL with ${schemes.join(" or ")}`);
}

export function attachedServers({ nodes }: Site, schemes: readonly string[]): Server[] {
  return nodes.map((node) => {
    const address = addressOf(node, schemes);
    return { name: node.name, address, direct: address, entrance: address };
  });
}

type Question<Node, Answer> = (node: Node, signal: AbortSignal) => Promise<Answer>;

/** Asks every node at once. A rejection names the node, unless it is about the scenario. */
export function askAll<Node extends { readonly name: string }, Answer>(
  nodes: readonly Node[],
  ask: (node: Node) => Promise<Answer>,
): Promise<Answer[]> {
  return Promise.all(
    nodes.map((node) =>
      ask(node).catch((cause) => {
        throw cause instanceof AlibiError ? cause : new Error(`${node.name}: ${messageOf(cause)}`, { cause });
      }),
    ),
  );
}

/** Asks every node at once, and waits only briefly for those that may be down. */
export function poll<Node, Answer>(
  { clock }: Site,
  nodes: readonly Node[],
  ask: Question<Node, Answer>,
  signal: AbortSignal,
): Promise<{ node: Node; answer?: Answer; error?: string }[]> {
  return Promise.all(
    nodes.map((node) =>
      within(clock, PATIENCE_MILLIS, (limit) => ask(node, limit), signal).then(
        (answer) => ({ node, answer }),
        (error) => ({ node, error: messageOf(error) }),
      ),
    ),
  );
}

/** Writes each node's answer, or why it gave none, to NAME.json. */
export async function saveAnswers<Node extends { readonly name: string }>(
  site: Site,
  nodes: readonly Node[],
  ask: Question<Node, unknown>,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  for (const { node, answer, error } of await poll(site, nodes, ask, signal)) {
    await writeFile(join(folder, `${node.name}.json`), `${JSON.stringify(answer ?? { error }, null, 2)}\n`);
  }
}

/** Compares each node's copy of the data with the first node's, and gives a line for each of a few keys that differ. */
export function disagreements(
  nodes: readonly { readonly name: string }[],
  copies: readonly ReadonlyMap<string, string>[],
): string[] {
  const lines: string[] = [];
  const first = copies[0]!;
  const shown = (value: string | undefined): string => (value === undefined ? "nothing" : brief(value));
  for (const [place, copy] of copies.entries()) {
    if (place === 0) continue;
    for (const key of new Set([...first.keys(), ...copy.keys()])) {
      if (first.get(key) === copy.get(key)) continue;
      const held = `${shown(first.get(key))} on ${nodes[0]!.name}, but ${shown(copy.get(key))} on ${nodes[place]!.name}`;
      if (lines.push(`key ${brief(key)} holds ${held}`) === MAX_DISAGREEMENTS) return lines;
    }
  }
  return lines;
}

/**
 * The disagreements among copies that cannot be read as of one moment. A write that timed out may land between two of
 * the reads, so only what a second look confirms counts.
 */
export async function lastingDisagreements(
  { clock }: Site,
  cluster: Cluster & { readonly nodes: readonly Server[] },
  copyOf: (server: Server) => Promise<ReadonlyMap<string, string>>,
  signal: AbortSignal,
): Promise<string[]> {
  const look = async (): Promise<string[]> => {
    await until(clock, CATCH_UP_MILLIS, (limit) => cluster.ready(limit), signal);
    return disagreements(cluster.nodes, await askAll<Server, ReadonlyMap<string, string>>(cluster.nodes, copyOf));
  };
  const first = cluster.nodes.length > 1 ? await look() : [];
  return first.length > 0 ? (await look()).filter((line) => first.includes(line)) : [];
}
