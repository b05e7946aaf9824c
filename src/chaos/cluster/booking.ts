/** Books a cluster's folder, and keeps in it the ids of the run's processes, so that a later run can end them. */

import { createHash, randomBytes } from "node:crypto";
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AlibiError } from "../../../histories/errors.ts";
import { orUnwritable } from "../../files.ts";
import { Database } from "../../store/sqlite.ts";
import { identify, isAlive, killAtOnce, killFamilies, type ProcessId } from "./processes.ts";

interface Holder {
  readonly owner: ProcessId | undefined;
  readonly purpose: string;
  readonly since: string;
  readonly processes: readonly ProcessId[];
  readonly kept?: boolean;
}

const LOCK = "alibi.lock";
const HOLDER = "holder.json";
/** A kill may leave it behind. */
const HOLDER_DRAFT = `${HOLDER}.new`;
const FILES = "files";
const TRACKING = "tracking";
/** Others may enter, since PostgreSQL will not run as root, but may not list. */
export const FOLDER_MODE = 0o711;
const RETRY_MILLIS = 100;
const MAX_RETRIES = 100;

/** The default for the runs that write to `out`. It is not in there, where a daemon's own user may have no way in. */
export function clusterFolderFor(out: string): string {
  return join(scratchRoot(), `cluster-${createHash("sha256").update(resolve(out)).digest("hex").slice(0, 12)}`);
}

/** A folder that no other run will ask for. */
export function privateFolder(): string {
  return join(scratchRoot(), `private-${randomBytes(6).toString("hex")}`);
}

/** Ends and wipes the cluster of the runs that write to `out`, even one that was left up, and those of killed runs. */
export async function clean(out: string, folder = clusterFolderFor(out)): Promise<void> {
  await Booking.sweep();
  await (await Booking.take(folder, "a clean-up", true)).release();
}

export class Booking {
  readonly folder: string;
  /** Empty at first, and wiped at the release. */
  readonly files: string;
  /** For the tracker to make, if the run has one. */
  readonly tracking: string;
  private readonly lock: Database;
  private holder: Holder;
  /** The last resort, for an uncaught error or `process.exit`. The next run removes the files. */
  private readonly onExit = (): void => killAtOnce(this.holder.processes);

  /** Ends and wipes whatever a killed run left there. A cluster that was left up on purpose needs `evict`. */
  static async take(folder: string, purpose: string, evict = false): Promise<Booking> {
    for (let retries = 0; ; retries++) {
      const lock = tryLock(folder);
      const last = holderOf(folder);
      if (lock) {
        if (last?.kept && !evict && last.processes.some(isAlive)) {
          unlock(lock);
          const advice = "end it with alibi run --clean, or choose another --cluster";
          throw new AlibiError("refused", `${folder} holds a cluster that ${last.purpose} left up; ${advice}`);
        }
        await killFamilies(last?.processes ?? []);
        return new Booking(resolve(folder), lock, purpose);
      }
      // A lock with no living holder is being taken or swept just now.
      if ((last?.owner && isAlive(last.owner)) || retries === MAX_RETRIES) {
        const who = last ? `${last.purpose} (process ${last.owner?.pid}, since ${last.since})` : "another run";
        throw new AlibiError("refused", `${folder} is booked by ${who}; wait, or choose another --out or --cluster`);
      }
      await sleep(RETRY_MILLIS);
    }
  }

  /** Cleans up after every killed run that had a default folder. */
  static async sweep(): Promise<void> {
    for (const name of readdirSync(scratchRoot())) {
      const folder = join(scratchRoot(), name);
      const isAbandoned = (last = holderOf(folder)): boolean =>
        last !== undefined && !last.kept && !(last.owner && isAlive(last.owner));
      const lock = isAbandoned() ? tryLock(folder) : undefined;
      if (!lock) continue;
      if (isAbandoned()) {
        await killFamilies(holderOf(folder)!.processes);
        wipe(folder);
      }
      unlock(lock);
    }
  }

  private constructor(folder: string, lock: Database, purpose: string) {
    this.folder = folder;
    this.files = join(folder, FILES);
    this.tracking = join(folder, TRACKING);
    this.lock = lock;
    this.holder = { owner: identify(process.pid), purpose, since: new Date().toISOString(), processes: [] };
    this.save();
    for (const path of [this.files, this.tracking]) rmSync(path, { recursive: true, force: true });
    mkdirSync(this.files);
    for (const path of [folder, this.files]) chmodSync(path, FOLDER_MODE);
    process.on("exit", this.onExit);
  }

  record(ids: readonly ProcessId[]): void {
    const known = this.holder.processes.filter((id) => isAlive(id) && !ids.some(({ pid }) => pid === id.pid));
    this.holder = { ...this.holder, processes: [...known, ...ids] };
    this.save();
  }

  /** Lets go of the folder, and leaves its processes running. */
  keep(): void {
    this.holder = { ...this.holder, kept: true };
    this.save();
    process.off("exit", this.onExit);
    unlock(this.lock);
  }

  async release(): Promise<void> {
    await killFamilies(this.holder.processes);
    process.off("exit", this.onExit);
    wipe(this.folder);
    unlock(this.lock);
  }

  private save(): void {
    const draft = join(this.folder, HOLDER_DRAFT);
    writeFileSync(draft, `${JSON.stringify(this.holder)}\n`, { mode: 0o600, flush: true });
    renameSync(draft, join(this.folder, HOLDER));
  }
}

/** Whoever could write here could name processes for the next run to kill. */
function scratchRoot(): string {
  const { uid } = userInfo();
  const root = join(tmpdir(), `alibi-runs-${uid}`);
  if (mkdirSync(root, { recursive: true })) chmodSync(root, FOLDER_MODE);
  const stats = lstatSync(root);
  if (stats.isDirectory() && stats.uid === uid && (stats.mode & 0o022) === 0) return root;
  throw new AlibiError("unwritable", `${root} is not this user's alone; remove it, or set TMPDIR`);
}

/** The system frees this lock however the process ends. */
function tryLock(folder: string): Database | undefined {
  const path = join(folder, LOCK);
  orUnwritable(`make the folder ${folder}`, () => mkdirSync(folder, { recursive: true }));
  if (!existsSync(path) && readdirSync(folder).length > 0) {
    throw new AlibiError("usage", `${folder} holds other files; a cluster needs a folder of its own, which is wiped`);
  }
  const lock = new Database(path);
  const inode = (): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
  const opened = inode();
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code?.startsWith("SQLITE_BUSY")) return undefined;
    throw error;
  }
  // The last holder may have removed the file meanwhile, and a lock on that keeps nobody out.
  if (opened !== undefined && opened === inode()) return lock;
  unlock(lock);
  return undefined;
}

function unlock(lock: Database): void {
  lock.exec("ROLLBACK");
  lock.close();
}

function holderOf(folder: string): Holder | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, HOLDER), "utf8"));
  } catch {
    return undefined;
  }
}

/** The lock goes last, since other files with no lock beside them are taken for the user's. */
function wipe(folder: string): void {
  for (const name of [FILES, TRACKING, HOLDER_DRAFT, HOLDER, LOCK]) {
    rmSync(join(folder, name), { recursive: true, force: true, maxRetries: 3 });
  }
  try {
    rmdirSync(folder);
  } catch {
    // It is a mount point, or the next run is in it already.
  }
}
