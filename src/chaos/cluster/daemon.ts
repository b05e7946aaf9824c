/** The processes that a run starts. Each has a session of its own, so that Ctrl-C reaches the run alone. */

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { basename } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { childEnvironment } from "../../environment.ts";
import { REAL_CLOCK, within } from "../common/clock.ts";
import { conceal } from "../secrets/conceal.ts";
import type { Booking } from "./booking.ts";
import type { Daemon, DaemonCommand, ExecOptions, ProcessOptions } from "./commands.ts";
import {
  awaitStopped,
  familyOf,
  hasSocket,
  identify,
  killFamilies,
  orphansOf,
  type ProcessId,
  signalAll,
  stopFamilies,
} from "./processes.ts";

/** Starts a daemon under the tracker. */
export interface Launcher {
  /** The tracker takes on the daemon's user itself. */
  command(program: string, args: readonly string[], options: ProcessOptions): [string, readonly string[]];
  /** `status` is the command's descriptor 3. */
  follow(status: Readable): { readonly attached: Promise<void>; readonly gone: Promise<void> };
}

/** While it holds, a daemon may log its distress and exit. It ends with that life. */
export interface Excuse {
  holds(): boolean;
  onExit?(how: string): void;
}

interface Life {
  readonly child: ChildProcess;
  readonly id: ProcessId;
  readonly attached: Promise<void> | undefined;
  /** Resolves, with how, once it and what it left behind have ended. */
  readonly ended: Promise<string>;
}

const MAX_ERROR_LENGTH = 1000;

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

export async function runProgram(
  booking: Booking,
  program: string,
  args: readonly string[],
  { signal, ...options }: ExecOptions,
): Promise<string> {
  signal?.throwIfAborted();
  const { child, life } = launch(booking, program, args, options, ["ignore", "pipe", "pipe"]);
  if (!life) throw (await once(child, "error"))[0];
  const giveUp = (): void => signalAll(stopFamilies([life.id]), "SIGKILL");
  signal?.addEventListener("abort", giveUp);
  const [output, errors, how] = await Promise.all([text(child.stdout!), text(child.stderr!), life.ended]);
  signal?.removeEventListener("abort", giveUp);
  signal?.throwIfAborted();
  if (child.exitCode === 0) return output;
  throw new Error(
    `${basename(program)} ${how}: ${conceal(errors || output)
      .trim()
      .slice(-MAX_ERROR_LENGTH)}`,
  );
}

/** A program of the test, and not of the system: no fault strikes it, and its exit is for its caller to judge. */
export interface Helper {
  readonly input: Writable | null;
  readonly output: Readable | null;
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  succeeded(): boolean;
  kill(): void;
}

export interface HelperOptions extends ProcessOptions {
  /** Takes its standard error, and its standard output too unless it `talks`. */
  readonly log: string;
  readonly talks?: boolean;
}

export async function startHelper(
  booking: Booking,
  program: string,
  args: readonly string[],
  { log, talks, ...options }: HelperOptions,
): Promise<Helper> {
  const file = openSync(log, "a", 0o600);
  const { child, life } = launch(
    booking,
    program,
    args,
    options,
    talks ? ["pipe", "pipe", file] : ["ignore", file, file],
  );
  closeSync(file);
  if (!life) throw (await once(child, "error"))[0];
  // Its exit tells of that.
  child.stdin?.on("error", () => {});
  return {
    input: child.stdin,
    output: child.stdout,
    ended: life.ended,
    succeeded: () => child.exitCode === 0,
    kill: () => signalAll(stopFamilies([life.id]), "SIGKILL"),
  };
}

/** With no life, the child emits the error that kept it from starting. */
function launch(
  booking: Booking,
  program: string,
  args: readonly string[],
  given: ProcessOptions,
  stdio: StdioOptions,
  launcher?: Launcher,
): { child: ChildProcess; life?: Life } {
  const { cwd = booking.files, env, uid, gid } = given;
  const options = { cwd, env: { ...childEnvironment(), ...env }, stdio, detached: true };
  const child = launcher
    ? spawn(...launcher.command(program, args, given), options)
    : spawn(program, args, { ...options, uid, gid });
  if (child.pid === undefined) return { child };
  const id = identify(child.pid);
  if (!id) {
    child.kill("SIGKILL");
    throw new Error("running a cluster needs Linux's /proc");
  }
  booking.record([id]);
  const { attached, gone } = launcher?.follow(child.stdio[3] as Readable) ?? {};
  const ended = once(child, "exit").then(async ([status, signal]) => {
    await killFamilies(orphansOf(id.pid));
    await gone;
    return signal ? `was ended by ${signal}` : `exited with status ${status}`;
  });
  return { child, life: { child, id, attached, ended } };
}
