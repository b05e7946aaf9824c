/** One daemon under the tracker: its orders, and what the journal has told of it. It lasts through restarts. */

import { dirname } from "node:path";
import type { Control } from "./control.ts";
import type { Blindness, JournalRecord, Strike } from "./journal.ts";
import type { RawPath } from "./paths.ts";

const BLINDNESS: Record<Blindness, (file: string) => string> = {
  mmap: (file) => `writes ${file} through a shared mapping (mmap)`,
  aio: (file) => `writes ${file} with io_submit`,
  hidden: () => "has a process that may not be inspected",
  "32-bit": () => "runs a 32-bit program",
  huge: (file) => `changed over 256 MiB of ${file} in one call`,
  unreadable: (file) => `writes ${file} and may not read it`,
  unlinkable: (file) => `removed ${file}, to which no link could be made`,
  moved: (file) => `moved ${file} into or out of the cluster's folder`,
  fallocate: (file) => `shifted the content of ${file} with fallocate`,
};
const MAX_REMEMBERED = 10_000;

export interface Namer {
  shown(path: RawPath): string;
  isVolatile(path: RawPath): boolean;
}

export class Tracked {
  readonly name: string;
  readonly number: number;
  readonly control: Control;
  /** Where it has changed files or names. */
  readonly directories = new Set<RawPath>();
  /** Why nothing of its can be taken back, if so. */
  blindness: string | undefined;
  /** A file that no fault may touch, which it wrote and then read after a restart. */
  keptOutside: string | undefined;
  hasWritten = false;
  hasLostPower = false;
  /** The first call that a fault has struck since this was last cleared, and how many there were. */
  strikes: { readonly first: Strike; count: number } | undefined;
  /** Resolves once every thread of its latest life has gone. */
  gone: Promise<void> = Promise.resolve();
  /** How its unsynced files looked as it ended. */
  stamps: ReadonlyMap<string, string> | undefined;
  private readonly namer: Namer;
  private readonly outside = new Map<string, { readonly path: RawPath; readonly life: number }>();
  private life = 0;
  private writesAtRefusal: number | undefined;

  constructor(name: string, number: number, control: Control, namer: Namer) {
    this.name = name;
    this.number = number;
    this.control = control;
    this.namer = namer;
  }

  /** Says so if it was refused io_uring, and has written nothing by other means since. */
  get refusal(): string | undefined {
    if (this.writesAtRefusal !== this.control.get("writes")) return undefined;
    return `${this.name} asked for io_uring, which cannot be followed and so is refused in a run with disk faults`;
  }

  learn(body: JournalRecord["body"]): void {
    const { shown, isVolatile } = this.namer;
    switch (body.type) {
      case "start":
        this.life++;
        break;
      case "change":
        this.hasWritten ||= !isVolatile(body.path);
        this.worksIn(body.path);
        break;
      case "name":
        this.hasWritten ||= !isVolatile(body.entries[0]!.path);
        for (const { path } of body.entries) this.worksIn(path);
        break;
      case "struck":
        this.strikes ??= { first: body, count: 0 };
        this.strikes.count++;
        break;
      case "blind":
        if (body.path && isVolatile(body.path)) break;
        this.blindness ??= `${this.name} ${BLINDNESS[body.why](shown(body.path))}, which cannot be followed`;
        break;
      case "wrote-outside":
        if (this.outside.has(body.id) || isVolatile(body.path)) break;
        if (this.outside.size === MAX_REMEMBERED) this.outside.delete(this.outside.keys().next().value!);
        this.outside.set(body.id, { path: body.path, life: this.life });
        break;
      case "read-outside": {
        const file = this.outside.get(body.id);
        if (file && file.life < this.life) this.keptOutside ??= shown(file.path);
        break;
      }
      case "io_uring":
        this.writesAtRefusal ??= body.writes;
        break;
    }
  }

  private worksIn(path: RawPath): void {
    if (this.directories.size < MAX_REMEMBERED) this.directories.add(dirname(path));
  }
}
