import { spawnSync } from "node:child_process";

/** A missing program fails the suite. Skipping would pass it with nothing tested. */
export function requireProgram(name: string, debianPackage = name, probe = "--version") {
  if (spawnSync(name, [probe]).status === 0) return;
  throw new Error(`these tests need ${name} on the PATH; on Debian or Ubuntu: apt-get install ${debianPackage}`);
}

export const PYTHON_ENV = { PYTHONPATH: `${process.cwd()}/recorders/python`, PYTHONDONTWRITEBYTECODE: "1" };
