/** The folders whose files a run follows, and where in them each file lies now. */

import { type BigIntStats, existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** A path with a character for each byte, since a file's name need not be UTF-8. */
export type RawPath = string;

export const rawOf = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const bytesOf = (path: RawPath): Buffer => Buffer.from(path, "latin1");

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

export function statsOf(path: RawPath): BigIntStats | undefined {
  return lstatSync(bytesOf(path), { bigint: true, throwIfNoEntry: false });
}

/** As the tracker spells it. It is empty where there is no file. */
export function idOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.dev}:${stats.ino}:${stats.birthtimeNs}` : "";
}

/** A path for each file and directory in the roots, and for the roots' own directories, by id. */
export function survey(roots: readonly RawPath[]): Map<string, RawPath> {
  const paths = new Map(roots.map((root) => [idOf(statsOf(dirname(root))), dirname(root)]));
  // An array's iterator also visits what is added on the way.
  const left = [...roots];
  for (const path of left) {
    const stats = statsOf(path);
    if (stats && !paths.has(idOf(stats))) paths.set(idOf(stats), path);
    if (stats?.isDirectory()) for (const name of namesIn(path)) left.push(`${path}/${name}`);
  }
  return paths;
}

/** The daemons of other nodes are still at work, and may have just removed the directory. */
function namesIn(directory: RawPath): string[] {
  try {
    return readdirSync(bytesOf(directory), "latin1");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

/**
 * The places that a command names by an absolute path, and that are empty or not there yet. Whatever appears in them is
 * the run's own. They must be on the disk of `home`, so that files can be linked from one to the other.
 */
export function freshPlacesIn(words: readonly string[], home: string): string[] {
  const named = words.flatMap((word) => [
    ...(/^(?:[\w-]+=)?(\/.*)/.exec(word)?.slice(1) ?? []),
    ...(word.match(/(?<=["'\s=])\/[^"'\s]+/g) ?? []),
  ]);
  const { dev } = statSync(home);
  return named.flatMap((path) => [dirname(path), path].map((place) => freshPlace(place, dev)).find(Boolean) ?? []);
}

function freshPlace(path: string, device: number): string | undefined {
  let [known, rest] = [path, ""];
  while (!existsSync(known)) [known, rest] = [dirname(known), join(basename(known), rest)];
  try {
    const stats = statSync(known);
    const isFresh = stats.isDirectory() && stats.dev === device && (rest !== "" || readdirSync(known).length === 0);
    return isFresh ? join(realpathSync(known), rest) : undefined;
  } catch {
    // A directory that we may not list is not the run's.
    return undefined;
  }
}
