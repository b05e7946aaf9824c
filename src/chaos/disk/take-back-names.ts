/** Puts names back as they were before some changes. */

import { chmodSync, chownSync, closeSync, constants, linkSync, mkdirSync, openSync, renameSync, rmSync } from "node:fs";
import { basename } from "node:path";
import type { Entry } from "./journal.ts";
import { bytesOf, idOf, type RawPath, statsOf } from "./paths.ts";
import { type NameChange, slotOf } from "./unsynced-names.ts";

/**
 * Each name ends up as it was before the first of the changes to it. `paths` is a survey, and `aside` a folder to make
 * on the same disk. Directories may move on the way, so they are reached by their descriptors.
 */
export function takeBackNames(
  changes: readonly NameChange[],
  paths: ReadonlyMap<string, RawPath>,
  aside: RawPath,
): void {
  const wanted = [
    ...new Map(
      changes.toReversed().flatMap(({ entries }) => entries.map((entry) => [slotOf(entry), entry] as const)),
    ).values(),
  ];
  const spare = (name: string | number): Buffer => bytesOf(`${aside}/${name}`);
  const directories = new Map<string, number>();
  const placeOf = ({ directory, path }: Entry): RawPath =>
    `/proc/self/fd/${directories.get(directory)}/${basename(path)}`;
  mkdirSync(bytesOf(aside));
  try {
    for (const { id, mode, uid, gid } of wanted.filter((entry) => isDirectory(entry) && !paths.has(entry.id))) {
      mkdirSync(spare(id));
      chownSync(spare(id), uid, gid);
      chmodSync(spare(id), mode);
      directories.set(id, openSync(spare(id), "r"));
    }
    for (const { directory } of wanted) {
      if (!directories.has(directory) && paths.has(directory)) {
        directories.set(directory, openSync(bytesOf(paths.get(directory)!), "r"));
      }
    }
    // A name in a directory that is gone for good is gone too. So is a file that another program has removed.
    const wrong = wanted
      .filter((entry) => directories.has(entry.directory) && (!entry.id || isDirectory(entry) || paths.has(entry.id)))
      .map((entry) => ({ entry, now: statsOf(placeOf(entry)) }))
      .filter(({ entry, now }) => idOf(now) !== entry.id);
    for (const [i, { entry }] of wrong.entries()) {
      if (entry.id && !isDirectory(entry)) linkSync(bytesOf(paths.get(entry.id)!), spare(i));
    }
    for (const { entry, now } of wrong) {
      if (now?.isDirectory()) renameSync(bytesOf(placeOf(entry)), spare(idOf(now)));
      else if (now) rmSync(bytesOf(placeOf(entry)));
    }
    for (const [i, { entry }] of wrong.entries()) {
      if (entry.id) renameSync(spare(isDirectory(entry) ? entry.id : i), bytesOf(placeOf(entry)));
    }
  } finally {
    for (const directory of directories.values()) closeSync(directory);
    rmSync(bytesOf(aside), { recursive: true, force: true });
  }
}

function isDirectory({ mode }: Entry): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFDIR;
}
