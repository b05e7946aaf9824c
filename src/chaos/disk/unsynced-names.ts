/** The creations, renames and removals whose directory has not been synced, in the order in which they were made. */

import { rmSync } from "node:fs";
import { basename } from "node:path";
import type { Entry, Naming } from "./journal.ts";
import { bytesOf } from "./paths.ts";

export interface NameChange {
  readonly daemon: number;
  readonly serial: number;
  readonly how: Naming["how"];
  /** The names that it changed, as they were before. */
  entries: readonly Entry[];
  /** A rename's source. */
  readonly source: Entry | undefined;
}

interface Directory {
  readonly changes: Set<NameChange>;
  /** The serial at which its latest sync began. */
  syncBegan: number;
}

export const slotOf = ({ directory, path }: Entry): string => `${directory}/${basename(path)}`;

export class UnsyncedNames {
  /** Oldest first. */
  readonly changes = new Set<NameChange>();
  /** What the files in limbo take. */
  keptBytes = 0;
  private readonly directories = new Map<string, Directory>();
  /** By slot. */
  private readonly latest = new Map<string, NameChange>();
  private serial = 0;

  /** Gives what to call at its end. One that never ends is taken back as if it had, which does no harm. */
  change(daemon: number, { how, entries }: Naming): (succeeded: boolean) => void {
    const change: NameChange = { daemon, serial: ++this.serial, how, entries, source: entries[1] };
    const before = change.source && this.latest.get(slotOf(change.source));
    this.changes.add(change);
    for (const entry of entries) {
      if (!this.directories.has(entry.directory))
        this.directories.set(entry.directory, { changes: new Set(), syncBegan: 0 });
      this.directories.get(entry.directory)!.changes.add(change);
      this.latest.set(slotOf(entry), change);
      if (entry.kept) this.keptBytes += entry.size;
    }
    return (succeeded) => {
      if (!succeeded) this.settle(change);
      else if (how === "rename" && isMove(change) && before) this.mergeIfNew(before, change);
    };
  }

  /** With no id, of every directory. Gives what to call if it succeeds. */
  beginSync(id: string): () => void {
    const began = ++this.serial;
    for (const directory of id ? [this.directories.get(id)] : this.directories.values()) {
      if (directory) directory.syncBegan = began;
    }
    return () => {
      const covered = olderThan(began, (id ? this.directories.get(id)?.changes : this.changes) ?? []);
      // A move is atomic, so a sync of either end makes it durable, and with it all that led to the other end.
      const move = covered.findLast(isMove);
      for (const change of [...(move ? olderThan(move.serial, this.changes) : []), ...covered]) this.settle(change);
    };
  }

  /** It can no longer be taken back. */
  settle(change: NameChange): void {
    if (!this.changes.delete(change)) return;
    for (const entry of change.entries) {
      this.unlist(change, entry);
      if (!entry.kept) continue;
      this.keptBytes -= entry.size;
      rmSync(bytesOf(entry.kept), { force: true });
    }
  }

  /** A file that moves on before its first directory is synced might as well have been made where it ends up. */
  private mergeIfNew(creation: NameChange, move: NameChange): void {
    const [target, source] = move.entries as [Entry, Entry];
    if (creation.how !== "creation" || !this.changes.has(creation) || !this.changes.has(move)) return;
    if (this.directories.get(source.directory)!.syncBegan > creation.serial) return;
    this.settle(creation);
    this.unlist(move, source);
    move.entries = [target];
  }

  private unlist(change: NameChange, entry: Entry): void {
    if (this.latest.get(slotOf(entry)) === change) this.latest.delete(slotOf(entry));
    const directory = this.directories.get(entry.directory);
    directory?.changes.delete(change);
    if (directory?.changes.size === 0) this.directories.delete(entry.directory);
  }
}

/** From one directory to another. */
function isMove({ entries: [target, source] }: NameChange): boolean {
  return source !== undefined && source.directory !== target!.directory;
}

function olderThan(serial: number, changes: Iterable<NameChange>): NameChange[] {
  const older: NameChange[] = [];
  for (const change of changes) {
    if (change.serial >= serial) break;
    older.push(change);
  }
  return older;
}
