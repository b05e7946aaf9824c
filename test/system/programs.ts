import { spawnSync } from "node:child_process";

/** A missing program fails the suite. Skipping would pass it with nothing tested. */
export function requireProgram(name: string) {
  if (spawnSync(name, ["--version"]).status === 0) return;
  throw new Error(`these tests need ${name} on the PATH; on Debian or Ubuntu: apt-get install ${name}`);
}

export const PYTHON_ENV = { PYTHONPATH: `${process.cwd()}/recorders/python`, PYTHONDONTWRITEBYTECODE: "1" };
