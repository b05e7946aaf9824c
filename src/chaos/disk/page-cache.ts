/** All that a run's daemons have changed and not synced, kept up from the journal. A kill leaves it as it is. */

import { basename } from "node:path";
import type { JournalRecord } from "./journal.ts";
import { idOf, type RawPath, statsOf } from "./paths.ts";
import { UnsyncedFile } from "./unsynced-file.ts";
import { type NameChange, UnsyncedNames } from "./unsynced-names.ts";

/** A call that is under way. */
interface Call {
  end(succeeded: boolean, reached: number): void;
  /** For a sync, which the kernel finishes even if its caller is killed. */
  readonly finish?: () => void;
}

/** Past these the oldest changes count as written back, as they would be by the kernel. */
const MAX_BYTES = 256 << 20;
const MAX_ITEMS = 100_000;

export class PageCache {
  /** By id, oldest first. */
  readonly files = new Map<string, UnsyncedFile>();
  readonly names = new UnsyncedNames();
  /** By daemon, then by thread. */
  private readonly calls = new Map<number, Map<number, Call>>();
  /** By daemon: the files and directories whose sync has failed since it started. */
  private readonly failures = new Map<number, Set<string>>();

  apply({ daemon, thread, body }: JournalRecord): void {
    if (body.type === "start") this.restart(daemon);
    const calls = this.calls.get(daemon)!;
    if (body.type === "change") {
      const file = this.files.get(body.id) ?? new UnsyncedFile();
      this.files.set(body.id, file);
      file.writers.add(daemon);
      const resize = file.change(body);
      const end: Call["end"] = (succeeded, reached) => {
        if (resize) resize.outcome = succeeded ? "done" : "failed";
        // The file may have been clean in between, and so have another account by now.
        else if (succeeded) this.files.get(body.id)?.endSyncedWrite(body.from, reached);
        this.dropIfClean(body.id);
      };
      const finish = body.how === "synced-write" ? () => end(true, body.to) : undefined;
      if (body.how !== "write") calls.set(thread, { end, finish });
    } else if (body.type === "name") {
      calls.set(thread, { end: this.names.change(daemon, body) });
    } else if (body.type === "sync") {
      const finish = this.beginSync(body.id);
      calls.set(thread, { end: (succeeded) => succeeded && finish(), finish });
    } else if (body.type === "result") {
      calls.get(thread)?.end(body.succeeded, body.end);
      calls.delete(thread);
    } else if (body.type === "struck" && body.effect === "EIO" && body.call === "sync") {
      this.files.get(body.id)?.failSync(body.handle);
      this.failures.get(daemon)!.add(body.id);
    }
  }

  /** Makes a file or directory durable, or with no id, all of them. */
  writeBack(id = ""): void {
    if (id) this.files.delete(id);
    else this.files.clear();
    this.names.beginSync(id)();
  }

  /** For after a power loss, which ends the daemon's calls where they stand. */
  forgetCalls(daemon: number): void {
    this.calls.get(daemon)?.clear();
    this.failures.get(daemon)?.clear();
  }

  trim(): void {
    let bytes = 0;
    for (const file of this.files.values()) bytes += file.bytes;
    for (const [id, file] of this.files) {
      if (bytes <= MAX_BYTES && this.files.size <= MAX_ITEMS) break;
      bytes -= file.bytes;
      this.files.delete(id);
    }
    for (const change of this.names.changes) {
      if (this.names.keptBytes <= MAX_BYTES && this.names.changes.size <= MAX_ITEMS) break;
      this.names.settle(change);
    }
  }

  /** How the daemon's unsynced files and directories look now, by id, so that a change by anyone else shows. */
  stamps(daemon: number, paths: ReadonlyMap<string, RawPath>): Map<string, string> {
    const stamps = new Map<string, string>();
    for (const [id, { writers }] of this.files) {
      const stats = writers.has(daemon) && paths.has(id) ? statsOf(paths.get(id)!) : undefined;
      if (stats) stamps.set(id, `${stats.size}:${stats.mtimeNs}`);
    }
    for (const { directory, path } of this.changesBy(daemon).flatMap(({ entries }) => entries)) {
      if (!paths.has(directory)) continue;
      stamps.set(
        directory,
        `${stamps.get(directory) ?? ""} ${idOf(statsOf(`${paths.get(directory)}/${basename(path)}`))}`,
      );
    }
    return stamps;
  }

  private changesBy(daemon: number): NameChange[] {
    return [...this.names.changes].filter((change) => change.daemon === daemon);
  }

  private beginSync(id: string): () => void {
    const ids = id ? [id] : [...this.files.keys()];
    const endings = [this.names.beginSync(id), ...ids.flatMap((one) => this.files.get(one)?.beginSync() ?? [])];
    return () => {
      for (const end of endings) end();
      for (const one of ids) this.dropIfClean(one);
    };
  }

  /** A daemon that stops after a failed sync has done all that it can, so that sync costs it nothing. */
  private restart(daemon: number): void {
    for (const call of this.calls.get(daemon)?.values() ?? []) call.finish?.();
    for (const id of this.failures.get(daemon) ?? []) this.writeBack(id);
    this.calls.set(daemon, new Map());
    this.failures.set(daemon, new Set());
  }

  private dropIfClean(id: string): void {
    if (this.files.get(id)?.isClean) this.files.delete(id);
  }
}
