/** The processes that a run starts. Each has a session of its own, so that Ctrl-C reaches the run alone. */

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { basename } from "node:path";
import { text } from "node:stream/consumers";
import { childEnvironment } from "../../environment.ts";
import { conceal } from "../secrets/conceal.ts";
import type { Daemon, DaemonCommand, ExecOptions, ProcessOptions } from "../subject.ts";
import type { Booking } from "./booking.ts";
import {
  awaitStopped,
  identify,
  killFamilies,
  orphansOf,
  type ProcessId,
  signalAll,
  stopFamilies,
} from "./processes.ts";

interface Life {
  readonly child: ChildProcess;
  readonly id: ProcessId;
  /** Resolves, with how, once it and what it left behind have ended. */
  readonly ended: Promise<string>;
}

const MAX_ERROR_LENGTH = 1000;

export class OwnedDaemon implements Daemon {
  readonly name: string;
  readonly log: string;
  /** It exited unasked, and has not been started since. */
  crashed = false;
  private readonly command: DaemonCommand;
  private readonly booking: Booking;
  private readonly onCrash: (how: string) => void;
  private life: Life | undefined;
  private paused: ProcessId[] = [];

  constructor(name: string, log: string, command: DaemonCommand, booking: Booking, onCrash: (how: string) => void) {
    this.name = name;
    this.log = log;
    this.command = command;
    this.booking = booking;
    this.onCrash = onCrash;
  }

  get running(): boolean {
    return this.life !== undefined;
  }

  async start(): Promise<void> {
    if (this.life) return;
    const { program, args } = this.command;
    const output = openSync(this.log, "a", 0o600);
    const stdio: StdioOptions = ["ignore", output, output];
    const { child, life } = launch(
      this.booking,
      program,
      typeof args === "function" ? args() : args,
      this.command,
      stdio,
    );
    closeSync(output);
    if (!life) throw (await once(child, "error"))[0];
    [this.life, this.crashed, this.paused] = [life, false, []];
    void life.ended.then((how) => {
      if (this.life !== life) return;
      [this.life, this.crashed] = [undefined, true];
      this.onCrash(how);
    });
  }

  async kill(): Promise<void> {
    const { life } = this;
    if (!life) return;
    this.life = undefined;
    await killFamilies([life.id, ...this.paused.splice(0)]);
    await life.ended;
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

/** With no life, the child emits the error that kept it from starting. */
function launch(
  booking: Booking,
  program: string,
  args: readonly string[],
  { cwd = booking.files, env, uid, gid }: ProcessOptions,
  stdio: StdioOptions,
): { child: ChildProcess; life?: Life } {
  const options = { cwd, env: { ...childEnvironment(), ...env }, uid, gid, stdio, detached: true };
  const child = spawn(program, args, options);
  if (child.pid === undefined) return { child };
  const id = identify(child.pid);
  if (!id) {
    child.kill("SIGKILL");
    throw new Error("running a cluster needs Linux's /proc");
  }
  booking.record([id]);
  const ended = once(child, "exit").then(async ([status, signal]) => {
    await killFamilies(orphansOf(id.pid));
    return signal ? `was ended by ${signal}` : `exited with status ${status}`;
  });
  return { child, life: { child, id, ended } };
}
