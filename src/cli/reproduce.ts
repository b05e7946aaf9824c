/** The work of `alibi reproduce`. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { toJson } from "../../histories/json.ts";
import { reproduce } from "../chaos/reproduce/reproduce.ts";
import { DEFAULT_OUT } from "../chaos/run/result.ts";
import { printableLine } from "../report/printable.ts";
import { describeError } from "../report/result.ts";
import { guarded } from "./run-guard.ts";
import { EXIT_STATUS, printError } from "./status.ts";

export interface ReproduceFlags {
  readonly out?: string;
  readonly signature?: string;
  readonly time?: number;
  readonly runs?: number;
  readonly server?: string;
  readonly json?: boolean;
}

/** Returns the exit status. */
export async function reproduceRun(run: string, { json, time, server, ...flags }: ReproduceFlags): Promise<number> {
  const log = (line: string): void => console.error(printableLine(line));
  try {
    const folder = folderOf(run);
    const options = { ...flags, server: server || undefined, timeMs: time, log };
    const result = await guarded((signal) => reproduce(folder, { ...options, signal }));
    console.log(json ? toJson(result) : printableLine(result.summary));
    return result.reproduced ? 0 : EXIT_STATUS.unknown;
  } catch (error) {
    return printError(run, describeError(error), json);
  }
}

/** A run's id stands for its folder, if that is in the default place. */
function folderOf(run: string): string {
  if (existsSync(run) || !existsSync(DEFAULT_OUT)) return run;
  const hasId = (folder: string): boolean => {
    const path = join(folder, "run.json");
    return existsSync(path) && readFileSync(path, "utf8").includes(`"run":${JSON.stringify(run)}`);
  };
  return (
    readdirSync(DEFAULT_OUT)
      .map((name) => join(DEFAULT_OUT, name))
      .find(hasId) ?? run
  );
}
