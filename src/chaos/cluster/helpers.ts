/** The programs that a run starts besides its daemons. No fault strikes them. */

import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { basename } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { heeding } from "../common/waits.ts";
import { conceal } from "../secrets/conceal.ts";
import type { Booking } from "./booking.ts";
import type { ExecOptions, ProcessOptions } from "./commands.ts";
import { launch } from "./launch.ts";
import { killAtOnce } from "./processes.ts";

const MAX_ERROR_LENGTH = 1000;

export async function runProgram(
  booking: Booking,
  program: string,
  args: readonly string[],
  { signal, ...options }: ExecOptions,
): Promise<string> {
  signal?.throwIfAborted();
  const { child, life } = launch(booking, program, args, options, ["ignore", "pipe", "pipe"]);
  if (!life) throw (await once(child, "error"))[0];
  const giveUp = (): void => killAtOnce([life.id]);
  const ending = () => Promise.all([text(child.stdout!), text(child.stderr!), life.ended]);
  const [output, errors, how] = await heeding(signal, giveUp, ending);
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
    kill: () => killAtOnce([life.id]),
  };
}
