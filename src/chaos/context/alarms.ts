/** Whatever ends a run before its time: a violation, a tripwire, the disk floor, the user, or an error. */

import { setMaxListeners } from "node:events";
import { statfsSync } from "node:fs";
import type { Report } from "../../../checkers/engine/report.ts";
import type { Ending, Tripwire } from "../../contracts/account.ts";
import { FollowedLog, type LogFile, sizeOf } from "../cluster/logs.ts";
import type { Prepared } from "../plan/prepare.ts";
import { conceal } from "../secrets/conceal.ts";

/** A tripwire, and when it first fired on the run's clock. */
interface Firing {
  tripwire: Tripwire;
  readonly millis: number;
}

/** `millis` is when it was read, which is a little after it was written. */
export interface LogLine {
  readonly millis: number;
  readonly log: string;
  readonly text: string;
}

const MAX_KEYS = 16;
const MAX_TEXT_LENGTH = 1000;
/** For timelines: so many of the last lines that each look at a log finds, and so many in all. */
const LINES_A_LOOK = 8;
const MAX_LOG_LINES = 40_000;
const MAX_LOG_LINE_LENGTH = 200;

export class Alarms {
  /** One for each name, so there are no more than the scenario and the subject declare. */
  readonly firings: Firing[] = [];
  /** The signatures that the operator has ruled `expected`. The run goes on past these, and they do not fail it. */
  expected: readonly string[] = [];
  /** For a gate: the run goes on past all other signatures too. */
  stopsOnlyAt: readonly string[] | undefined;
  /** Until the workload begins, only an expected log line is let pass. */
  hasBegun = false;
  readonly logLines: LogLine[] = [];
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

  /** Those that fail the run. */
  get tripwires(): Tripwire[] {
    return this.firings.map(({ tripwire }) => tripwire).filter(({ signature }) => !this.expected.includes(signature));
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

  /** Once the run has gone past a violation, the live check has ended, and any other is found at the seal. */
  violated({ anomalies }: Report): void {
    if (anomalies.length === 0 || !anomalies.every(({ signature }) => this.goesPast(signature!))) this.end("violation");
  }

  /** Says whether the run goes on. */
  trip(name: string, text: string, node?: string): boolean {
    const signature = `tripwire:${this.prepared.subject.name}:${name}`;
    const known = this.firings.find(({ tripwire }) => tripwire.name === name);
    if (known) known.tripwire = { ...known.tripwire, count: known.tripwire.count! + 1 };
    else {
      const shown = conceal(text).slice(0, MAX_TEXT_LENGTH).toWellFormed();
      this.firings.push({
        tripwire: { name, signature, ...(node && { node }), text: shown, count: 1 },
        millis: this.now(),
      });
    }
    const goesOn = this.hasBegun
      ? this.goesPast(signature)
      : name !== "daemon-exit" && this.expected.includes(signature);
    if (!goesOn) this.end("tripwire");
    return goesOn && !this.trouble.aborted;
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
      const latest: string[] = [];
      const millis = this.now();
      for (const line of log.newLines(millis)) {
        if (line !== "" && latest.push(line) > LINES_A_LOOK) latest.shift();
        for (const [i, { name, pattern }] of wires.entries()) {
          const match = line.match(pattern);
          if (!match || (i < own.length && files.some((file) => file.path === path && file.isExcused?.()))) continue;
          if (match.groups?.key !== undefined && this.keys.size < MAX_KEYS) this.keys.add(match.groups.key);
          this.keep(log.name, latest.splice(0), millis);
          this.trip(name, line, log.name);
        }
      }
      this.keep(log.name, latest, millis);
    }
  }

  /** Gives the first of the folders whose disk is down to the floor. */
  fullDisk(folders: readonly string[]): string | undefined {
    return folders.find((folder) => {
      const { bavail, bsize } = statfsSync(folder);
      return bavail * bsize < this.prepared.plan.minFreeDisk;
    });
  }

  private keep(log: string, lines: readonly string[], millis: number): void {
    for (const line of lines) {
      // A slice alone would keep the whole of what was read alive.
      this.logLines.push({ millis, log, text: Buffer.from(conceal(line).slice(0, MAX_LOG_LINE_LENGTH)).toString() });
    }
    if (this.logLines.length > MAX_LOG_LINES) this.logLines.splice(0, MAX_LOG_LINES / 4);
  }

  private goesPast(signature: string): boolean {
    return this.stopsOnlyAt ? !this.stopsOnlyAt.includes(signature) : this.expected.includes(signature);
  }
}
