/** The files in a store's folder, which are their owner's alone. */

import { chmodSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const DATABASE_FILE = "alibi.db";
export const LOCK_FILE = "lock";
export const TOKEN_FILE = "operator-token";

const OWN_FILES = [DATABASE_FILE, `${DATABASE_FILE}-wal`, `${DATABASE_FILE}-shm`, LOCK_FILE, TOKEN_FILE];
const STICKY = 0o1000;

export function makeFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** SQLite would make it readable to all, and gives its log the same mode. */
export function makeDatabaseFile(folder: string): void {
  const path = join(folder, DATABASE_FILE);
  if (!existsSync(path)) writeFileSync(path, "", { flag: "wx", mode: 0o600 });
}

/** A folder that has other uses, such as a project's or /tmp, keeps its mode. */
export function shutOthersOut(folder: string): void {
  const names = readdirSync(folder);
  const own = names.filter((name) => OWN_FILES.includes(name));
  for (const name of own) chmodSync(join(folder, name), 0o600);
  const { uid, mode } = statSync(folder);
  if (own.length === names.length && uid === process.getuid?.() && !(mode & STICKY)) chmodSync(folder, 0o700);
}
