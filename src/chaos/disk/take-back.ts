/** A power loss on disk: chooses by the seed what the dead daemons lose, and takes it back. */

import type { FaultPlan } from "../../contracts/scenario.ts";
import type { Random } from "../../simulator/random.ts";
import { type Dropped, droppedRanges } from "./losses.ts";
import type { PageCache } from "./page-cache.ts";
import { isWithin, type RawPath, survey } from "./paths.ts";
import { takeBackData } from "./take-back-data.ts";
import { takeBackNames } from "./take-back-names.ts";
import type { NameChange } from "./unsynced-names.ts";

export interface Outage {
  /** All those that have lost power. */
  readonly daemons: ReadonlySet<number>;
  /** None of them has lost it before. What is made only once, such as a data folder, has only this chance to be lost. */
  readonly isFirst: boolean;
  readonly tearing: FaultPlan["tearing"];
  readonly random: Random;
}

export interface Layout {
  readonly roots: readonly RawPath[];
  readonly limbo: RawPath;
  shown(path: RawPath): string;
  isVolatile(path: RawPath): boolean;
  /** The directories in which the daemons that still have power have worked. */
  readonly othersDirectories: readonly RawPath[];
}

/** Gives what each daemon lost. */
export function takeBack(cache: PageCache, outage: Outage, layout: Layout): Map<number, Dropped[]> {
  const { daemons, isFirst, tearing, random } = outage;
  const { limbo, shown, isVolatile } = layout;
  const paths = new Map([...survey([limbo]), ...survey(layout.roots)]);
  const dropped = new Map([...daemons].map((daemon) => [daemon, [] as Dropped[]]));
  const tears = tearing !== "none" && random.chance(0.5);
  const fate = (): "all" | "part" | "none" =>
    !tears ? "all" : isFirst ? "part" : random.pick(["all", "part", "part", "none"] as const);

  const own = [...cache.names.changes].filter(({ daemon }) => daemons.has(daemon));
  const losable = own.filter(({ entries }) => !entries.some(({ path }) => isVolatile(path)));
  const ofNames = isFirst ? "all" : fate();
  // File systems log their changes of names in order, so those that survive are the oldest.
  const survivors = ofNames === "all" ? 0 : ofNames === "none" ? losable.length : random.below(losable.length);
  const undone = withoutShared(losable.slice(survivors), layout.othersDirectories);

  const revived = new Map(
    undone.toReversed().flatMap(({ entries }) => entries.map(({ id, path }) => [id, path] as const)),
  );
  const files = [...cache.files].filter(([, { writers }]) => [...writers].every((writer) => daemons.has(writer)));
  for (const [id, file] of files) {
    cache.files.delete(id);
    const path = paths.get(id);
    const name = path !== undefined && isWithin(path, limbo) ? revived.get(id) : path;
    if (name === undefined || isVolatile(name)) continue;
    const lost = fate();
    if (lost === "none") continue;
    const extent = lost === "all" ? "whole" : tearing === "holes" ? "holes" : "torn";
    for (const [change, ranges] of takeBackData(path!, file.synced(), extent, random.fork())) {
      if (ranges.length > 0) dropped.get([...file.writers][0]!)!.push(droppedRanges(shown(name), change, ranges));
    }
  }

  takeBackNames(undone, paths, `${limbo}/aside`);
  for (const change of own) cache.names.settle(change);
  for (const daemon of daemons) cache.forgetCalls(daemon);
  const told = new Set<string>();
  for (const { daemon, how, entries, source } of undone) {
    const change = how === "exchange" ? "rename" : how;
    const loss = { file: shown(entries[0]!.path), change, ...(source && { from: shown(source.path) }) };
    if (!told.has(JSON.stringify(loss))) dropped.get(daemon)!.push(loss);
    told.add(JSON.stringify(loss));
  }
  return dropped;
}

/** A directory that another node has come to use stays, whoever made it. */
function withoutShared(changes: readonly NameChange[], others: readonly RawPath[]): NameChange[] {
  return changes.filter(({ entries }) => !entries.some(({ path }) => others.some((other) => isWithin(other, path))));
}
