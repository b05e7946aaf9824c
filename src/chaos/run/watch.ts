/** Keeps an eye on a run's daemons, logs and disks, and tells the alarms. */

import { AlibiError } from "../../../histories/errors.ts";
import type { OwnedDaemon } from "../cluster/daemon.ts";
import { type LogFile, lastLines } from "../cluster/logs.ts";
import type { Alarms } from "../context/alarms.ts";

const WATCH_MILLIS = 100;
/** No program means to end so, whatever its excuse. */
const CRASH = /SIGSEGV$/;

export class Watch {
  private readonly alarms: Alarms;
  private readonly folders: readonly string[];
  private readonly logs: () => readonly LogFile[];
  private timer: NodeJS.Timeout | undefined;

  constructor(alarms: Alarms, folders: readonly string[], logs: () => readonly LogFile[]) {
    this.alarms = alarms;
    this.folders = folders;
    this.logs = logs;
  }

  start(): void {
    const full = this.alarms.fullDisk(this.folders);
    if (full) throw new AlibiError("unwritable", `the disk of ${full} is below the scenario's minFreeDisk already`);
    this.timer = setInterval(() => this.look(), WATCH_MILLIS);
  }

  look(): void {
    const { alarms } = this;
    try {
      alarms.scanLogs(this.logs());
      if (alarms.fullDisk(this.folders)) alarms.end("disk-floor");
    } catch (error) {
      alarms.fail(error);
    }
  }

  /** For a daemon that ended unasked. Once the watch has stopped, that is no finding. Nor is it after a `refusal`. */
  exited(daemon: OwnedDaemon, how: string, refusal: string | undefined): void {
    if (!this.timer) return;
    const { name, log, excuse } = daemon;
    const text = `${name} ${how}, unasked. Its log ends: ${lastLines(log)}`;
    // A line that names the cause makes a better finding than the exit that follows it.
    this.look();
    if (excuse?.holds() && !CRASH.test(how)) excuse.onExit?.(how);
    else if (refusal) this.alarms.fail(new AlibiError("refused", `${refusal}; ${text}`));
    // It starts at once, before any fault can take it to be down.
    else if (this.alarms.trip("daemon-exit", text, name)) daemon.start().catch((error) => this.alarms.fail(error));
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
