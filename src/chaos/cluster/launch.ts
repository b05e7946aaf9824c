/** Starts each process of a run. It has a session of its own, so that Ctrl-C reaches the run alone. */

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { childEnvironment } from "../../environment.ts";
import type { Booking } from "./booking.ts";
import type { ProcessOptions } from "./commands.ts";
import { identify, killFamilies, orphansOf, type ProcessId } from "./processes.ts";

/** Starts a daemon under the tracker. */
export interface Launcher {
  /** The tracker takes on the daemon's user itself. */
  command(program: string, args: readonly string[], options: ProcessOptions): [string, readonly string[]];
  /** `status` is the command's descriptor 3. */
  follow(status: Readable): { readonly attached: Promise<void>; readonly gone: Promise<void> };
}

export interface Life {
  readonly child: ChildProcess;
  readonly id: ProcessId;
  readonly attached: Promise<void> | undefined;
  /** Resolves, with how, once it and what it left behind have ended. */
  readonly ended: Promise<string>;
}

/** With no life, the child emits the error that kept it from starting. */
export function launch(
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
