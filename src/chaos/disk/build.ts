/** Builds the tracker from its source in native/. Only a run with disk or clock faults needs that. */

import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import type { Booking } from "../cluster/booking.ts";
import { runProgram } from "../cluster/helpers.ts";

const SOURCE = join(dirname(createRequire(import.meta.url).resolve("alibi-checker/package.json")), "native");

/** Gives the program's path. */
export async function buildTracker(booking: Booking): Promise<string> {
  const program = join(booking.tracking, "tracker");
  const sources = readdirSync(SOURCE).filter((name) => name.endsWith(".c"));
  try {
    await runProgram(booking, process.env.CC || "cc", ["-O1", "-o", program, ...sources], { cwd: SOURCE });
    return program;
  } catch (error) {
    const advice = "install the Debian packages gcc and libc6-dev, or name a compiler in CC";
    const need = "disk and clock faults need Linux on x64, and a C compiler to build their tracker";
    throw new AlibiError("not-installed", `${need}; ${advice} (${messageOf(error)})`);
  }
}
