/** Finds a server's programs. */

import { statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { isFolder } from "../../files.ts";
import type { ProgramSearch } from "./commands.ts";

export function findProgram(name: string, { install, chosen, tool, folders = [] }: ProgramSearch): string {
  const candidates: string[] = [];
  if (chosen !== undefined) {
    candidates.push(isFolder(chosen) ? join(chosen, name) : tool ? join(dirname(chosen), name) : chosen);
    // Another build of the server would make the run a test of the wrong thing. Any build of a tool may do.
    if (!tool && !isProgram(candidates[0]!)) {
      throw new AlibiError("usage", `the scenario's program ${candidates[0]} is missing or cannot be run`);
    }
  }
  const found = [...candidates, ...[...folders, ...searchPath()].map((folder) => join(folder, name))].find(isProgram);
  if (found) return found;
  throw new AlibiError("not-installed", `${name} was not found; install ${install}, or set the scenario's program`);
}

/** By its path, or by its name on the PATH. `field` is where the scenario names it. */
export function requireProgram(program: string, field: string): void {
  const paths = program.includes("/") ? [program] : searchPath().map((folder) => join(folder, program));
  if (paths.some(isProgram)) return;
  throw new AlibiError("usage", `${field}: the program ${brief(program, 300)} is missing or cannot be run`);
}

function searchPath(): string[] {
  return (process.env.PATH ?? "").split(delimiter).filter(Boolean);
}

function isProgram(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && (stats.mode & 0o111) !== 0;
  } catch {
    return false;
  }
}
