/** A daemon that a run has started, through its kills, pauses and restarts. */

import type { StdioOptions } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { REAL_CLOCK } from "../common/clock.ts";
import { within } from "../common/waits.ts";
import type { Booking } from "./booking.ts";
import type { Daemon, DaemonCommand } from "./commands.ts";
import { type Launcher, type Life, launch } from "./launch.ts";
import {
  awaitStopped,
  familyOf,
  hasSocket,
  killFamilies,
  type ProcessId,
  signalAll,
  stopFamilies,
} from "./processes.ts";

/** While it holds, a daemon may log its distress and exit. It ends with that life. */
export interface Excuse {
  holds(): boolean;
  onExit?(how: string): void;
}

export class OwnedDaemon implements Daemon {
  readonly name: string;
  readonly log: string;
  excuse: Excuse | undefined;
  /** Every word of the commands that have started it. */
  readonly words = new Set<string>();
  private readonly booking: Booking;
  private readonly onCrash: (how: string) => void;
  private readonly launcher: Launcher | undefined;
  /** As the subject gave it, and as the next start will have it. */
  readonly declared: DaemonCommand;
  command: DaemonCommand;
  private life: Life | undefined;
  private paused: ProcessId[] = [];

  constructor(
    name: string,
    log: string,
    command: DaemonCommand,
    booking: Booking,
    onCrash: (how: string) => void,
    launcher?: Launcher,
  ) {
    this.name = name;
    this.log = log;
    this.declared = command;
    this.command = command;
    this.booking = booking;
    this.onCrash = onCrash;
    this.launcher = launcher;
  }

  get running(): boolean {
    return this.life !== undefined;
  }

  async start(): Promise<void> {
    if (this.life) return;
    const { program, args } = this.command;
    const given = typeof args === "function" ? args() : args;
    for (const word of [program, ...given]) this.words.add(word);
    const output = openSync(this.log, "a", 0o600);
    const stdio: StdioOptions = ["ignore", output, output, ...(this.launcher ? (["pipe"] as const) : [])];
    const { child, life } = launch(this.booking, program, given, this.command, stdio, this.launcher);
    closeSync(output);
    if (!life) throw (await once(child, "error"))[0];
    [this.life, this.excuse, this.paused] = [life, undefined, []];
    void life.ended.then((how) => {
      if (this.life !== life) return;
      this.life = undefined;
      this.onCrash(how);
    });
    await life.attached;
  }

  kill(): Promise<void> {
    return this.stop(0);
  }

  /** With time to spare, it is first asked to end, by SIGTERM. */
  async stop(graceMs: number): Promise<void> {
    const { life } = this;
    if (!life) return;
    this.life = undefined;
    if (life.attached) await life.attached.catch(() => {});
    if (graceMs > 0) {
      signalAll([life.id], "SIGTERM");
      await within(REAL_CLOCK, graceMs, () => life.ended).catch(() => {});
    }
    await killFamilies([life.id, ...this.paused.splice(0)]);
    await life.ended;
  }

  /** It is a sign that the daemon has started up. */
  hasSocket(): boolean {
    return this.life !== undefined && (hasSocket(this.life.id) || familyOf([this.life.id]).some(hasSocket));
  }

  async pause(): Promise<void> {
    if (!this.life) throw new Error(`${this.name} is not running`);
    this.paused = stopFamilies([this.life.id]);
    // A stopped child would not notice that its parent had gone.
    this.booking.record(this.paused);
    await awaitStopped(this.paused);
  }

  async resume(): Promise<void> {
    signalAll(this.paused.splice(0), "SIGCONT");
  }

  /** From here on, its exit is not this run's concern. */
  disown(): void {
    this.life?.child.unref();
    (this.life?.child.stdio[3] as Socket | undefined)?.unref();
    this.life = undefined;
  }
}
