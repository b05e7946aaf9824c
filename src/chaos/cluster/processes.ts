/**
 * Knows processes by more than their ids, which the system reuses, so that a signal never reaches a stranger.
 * It reads Linux's /proc.
 */

import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export interface ProcessId {
  readonly pid: number;
  /** The boot, and the clock tick of that boot at which it started. */
  readonly birth: string;
}

interface Status extends ProcessId {
  readonly state: string;
  readonly parent: number;
  readonly session: number;
}

const POLL_MILLIS = 5;
const PATIENCE_MILLIS = 30_000;
let boot: string | undefined;

export function identify(pid: number): ProcessId | undefined {
  const status = statusOf(pid);
  return status && { pid, birth: status.birth };
}

export function isAlive(id: ProcessId): boolean {
  return stateOf(id) !== undefined;
}

/** Its standard streams do not count. */
export function hasSocket({ pid }: ProcessId): boolean {
  try {
    const folder = `/proc/${pid}/fd`;
    return readdirSync(folder).some((fd) => Number(fd) > 2 && readlinkSync(`${folder}/${fd}`).startsWith("socket:"));
  } catch {
    // It has ended, has just closed a file, or may not be looked into.
    return false;
  }
}

/** The living among `roots`, and all that descend from them or share their sessions. */
export function familyOf(roots: readonly ProcessId[]): ProcessId[] {
  const living = roots.filter(isAlive);
  return living.length === 0 ? [] : kinOf(new Set(living.map(({ pid }) => pid)));
}

/** What is left of a session whose leader has just ended. Later, its id could be another's. */
export function orphansOf(pid: number): ProcessId[] {
  return statusOf(pid) ? [] : kinOf(new Set([pid]));
}

export function signalAll(ids: readonly ProcessId[], signal: NodeJS.Signals): void {
  for (const id of ids) {
    try {
      if (isAlive(id)) process.kill(id.pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
  }
}

/** Stops the roots first, so that they start no child while their families are listed. */
export function stopFamilies(roots: readonly ProcessId[]): ProcessId[] {
  signalAll(roots, "SIGSTOP");
  const family = familyOf(roots);
  signalAll(family, "SIGSTOP");
  return family;
}

export async function killFamilies(roots: readonly ProcessId[]): Promise<void> {
  const family = stopFamilies(roots);
  signalAll(family, "SIGKILL");
  await awaitAll(family, "end", (id) => !isAlive(id));
}

export function awaitStopped(ids: readonly ProcessId[]): Promise<void> {
  return awaitAll(ids, "stop", (id) => /^[Tt]$/.test(stateOf(id) ?? "T"));
}

async function awaitAll(ids: readonly ProcessId[], verb: string, isDone: (id: ProcessId) => boolean): Promise<void> {
  const deadline = performance.now() + PATIENCE_MILLIS;
  for (const id of ids) {
    while (!isDone(id)) {
      if (performance.now() > deadline) throw new Error(`process ${id.pid} does not ${verb}`);
      await sleep(POLL_MILLIS);
    }
  }
}

function kinOf(pids: Set<number>): ProcessId[] {
  const all = readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && statusOf(Number(name))) || []);
  // A set's iterator also visits what is added on the way.
  for (const elder of pids) {
    for (const { pid, parent, session } of all) if (parent === elder || session === elder) pids.add(pid);
  }
  return all.filter(({ pid }) => pids.has(pid)).map(({ pid, birth }) => ({ pid, birth }));
}

/** Undefined once it has ended, whether or not its parent has reaped it. */
function stateOf({ pid, birth }: ProcessId): string | undefined {
  const status = statusOf(pid);
  return status?.birth === birth && !/^[ZX]$/.test(status.state) ? status.state : undefined;
}

function statusOf(pid: number): Status | undefined {
  try {
    const text = readFileSync(`/proc/${pid}/stat`, "latin1");
    boot ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
    // The fields of proc(5) from the third on. The second is the program's name, which may hold anything.
    const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
    const [state, parent, , session] = fields;
    return { pid, birth: `${boot}/${fields[19]}`, state: state!, parent: Number(parent), session: Number(session) };
  } catch (error) {
    if (/^(ENOENT|ESRCH|EACCES|EPERM)$/.test((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Does not wait for them to go, so it can be called at an exit. */
export function killAtOnce(roots: readonly ProcessId[]): void {
  signalAll(stopFamilies(roots), "SIGKILL");
}
