/** Whatever ends a run before its time: a violation, a tripwire, the disk floor, the user, or an error. */

import { setMaxListeners } from "node:events";
import { statfsSync } from "node:fs";
import type { Ending, Tripwire } from "../contracts/account.ts";
import { FollowedLog, type LogFile, sizeOf } from "./cluster/logs.ts";
import type { Prepared } from "./prepare.ts";
import { conceal } from "./secrets/conceal.ts";

/** A tripwire, as an error. */
export class Tripped extends Error {
  readonly wire: string;

  constructor(wire: string, text: string) {
    super(text);
    this.wire = wire;
  }
}

const MAX_TRIPWIRES = 16;
const MAX_TEXT_LENGTH = 1000;

export class Alarms {
  readonly tripwires: Tripwire[] = [];
  /** Those that a log line has put in doubt, by a group named `key` in a tripwire's pattern. */
  readonly keys = new Set<string>();
  /** By path. */
  readonly logs = new Map<string, FollowedLog>();
  /** The first cause, and when it came. */
  first: { readonly ending: Ending; readonly millis: number } | undefined;
  /** Set if the run itself went wrong, and so has no verdict. */
  failure: { readonly error: unknown } | undefined;
  private readonly troubled = new AbortController();
  private readonly halted = new AbortController();
  /** Aborts at any alarm. No fault is injected or healed after it. */
  readonly trouble: AbortSignal = this.troubled.signal;
  /** The same, but a tripwire leaves it alone if a repair is to be tried. */
  readonly halt: AbortSignal = this.halted.signal;
  private readonly prepared: Prepared;
  private readonly now: () => number;
  private readonly awaitsRepair: boolean;

  constructor(prepared: Prepared, now: () => number, awaitsRepair: boolean) {
    this.prepared = prepared;
    this.now = now;
    this.awaitsRepair = awaitsRepair;
    setMaxListeners(0, this.trouble, this.halt);
  }

  end(ending: Ending): void {
    this.first ??= { ending, millis: this.now() };
    this.troubled.abort();
    if (ending !== "tripwire" || !this.awaitsRepair) this.halted.abort();
  }

  fail(error: unknown): void {
    this.failure ??= { error };
    this.end("interrupted");
  }

  trip(name: string, text: string, node?: string): void {
    const { tripwires, prepared } = this;
    if (tripwires.length < MAX_TRIPWIRES && !tripwires.some((known) => known.name === name)) {
      const signature = `tripwire:${prepared.subject.name}:${name}`;
      const shown = conceal(text).slice(0, MAX_TEXT_LENGTH).toWellFormed();
      tripwires.push({ name, signature, ...(node && { node }), text: shown });
    }
    this.end("tripwire");
  }

  /** In an attached cluster's logs, what is there already is not this run's. */
  scanLogs(files: readonly LogFile[]): void {
    const { subject, plan } = this.prepared;
    const own = subject.tripwires ?? [];
    const wires = [...own, ...plan.tripwires];
    for (const file of files) {
      if (this.logs.has(file.path)) continue;
      this.logs.set(file.path, new FollowedLog(file, plan.subject.attach ? sizeOf(file.path) : 0));
    }
    for (const [path, log] of this.logs) {
      for (const line of log.newLines(this.now())) {
        for (const [i, { name, pattern }] of wires.entries()) {
          const match = line.match(pattern);
          if (!match || (i < own.length && files.some((file) => file.path === path && file.isExcused?.()))) continue;
          if (match.groups?.key !== undefined && this.keys.size < MAX_TRIPWIRES) this.keys.add(match.groups.key);
          this.trip(name, line, log.name);
        }
      }
    }
  }

  /** Gives the first of the folders whose disk is down to the floor. */
  fullDisk(folders: readonly string[]): string | undefined {
    return folders.find((folder) => {
      const { bavail, bsize } = statfsSync(folder);
      return bavail * bsize < this.prepared.plan.minFreeDisk;
    });
  }
}
