/** Runs the operator's commands, such as an agent or a test: under a time limit, with their output kept. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../histories/errors.ts";
import {
  familyOf,
  identify,
  isAlive,
  killAtOnce,
  killFamilies,
  orphansOf,
  type ProcessId,
  signalAll,
} from "../../chaos/cluster/processes.ts";
import { childEnvironment } from "../../environment.ts";
import { MAX_TIMER_MS } from "../../recorder/client.ts";

interface CommandCall {
  /** The program, then each argument. No shell reads it. */
  readonly command: readonly string[];
  readonly cwd: string;
  readonly timeoutMs: number;
  readonly env: { readonly [name: string]: string | undefined };
  /** The files of its standard input, and of both its outputs. */
  readonly input?: string;
  readonly output: string;
}

export interface AgentCall extends Omit<CommandCall, "input" | "output"> {
  /** Where the brief and the output go. */
  readonly folder: string;
  readonly brief: string;
}

export interface AgentExit {
  /** Why its work is not to be judged. It is absent if the agent ended in time, with the status 0. */
  readonly problem?: string;
  readonly agentMs: number;
}

export interface Supervisor {
  readonly signal: AbortSignal;
  /** Told of the agent's process, so that it can be ended even if this one is killed. */
  readonly started?: (id: ProcessId) => void;
}

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const GRACE_MILLIS = 2000;
const POLL_MILLIS = 20;

export async function runAgent({ folder, brief, ...call }: AgentCall, supervisor: Supervisor): Promise<AgentExit> {
  mkdirSync(folder, { recursive: true });
  const [input, output] = [join(folder, "brief.md"), join(folder, "output.log")];
  writeFileSync(input, brief);
  const env = { ...call.env, ALIBI_BRIEF: input };
  const { status, how, millis } = await runCommand({ ...call, env, input, output }, supervisor);
  return { problem: status === 0 ? undefined : `the agent ${how}`, agentMs: millis };
}

/** However it ends, nothing of its process group is left. It has a status only if it exited by itself. */
export async function runCommand(
  call: CommandCall,
  { signal, started }: Supervisor,
): Promise<{ status: number | null; how: string; millis: number }> {
  const { command, cwd, timeoutMs } = call;
  const input = openSync(call.input ?? devNull, "r");
  const output = openSync(call.output, "w");
  const startedAt = performance.now();
  const child = spawn(command[0]!, command.slice(1), {
    cwd,
    env: { ...childEnvironment(), ...call.env },
    stdio: [input, "pipe", "pipe"],
    detached: true,
  });
  const id = child.pid === undefined ? undefined : identify(child.pid);
  if (id) started?.(id);
  // The last resort, for a second Ctrl-C or an uncaught error.
  const onExit = (): void => killAtOnce(id ? membersOf(id) : []);
  process.on("exit", onExit);
  let room = MAX_OUTPUT_BYTES;
  const keep = (bytes: Buffer): void => {
    if (room <= 0) return;
    room -= bytes.length;
    try {
      writeFileSync(output, room > 0 ? bytes : "\n(The output goes on, past the limit of what is kept.)\n");
    } catch {
      // The disk is full. The agent must still be stopped on time.
      room = 0;
    }
  };
  const streams = [child.stdout!, child.stderr!];
  const drained = Promise.all(streams.map((stream) => once(stream.on("data", keep), "close")));
  const limit = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), MAX_TIMER_MS));
  const ending = await once(child, "exit", { signal: AbortSignal.any([signal, limit]) }).then(
    ([status, killer]) => ({ status, how: `ended with ${killer ?? `the status ${status}`}` }),
    (error) => {
      if (limit.aborted) return { status: null, how: `was stopped at its limit of ${timeoutMs / 1000} s` };
      return { status: null, how: signal.aborted ? "was interrupted" : `could not start: ${messageOf(error)}` };
    },
  );
  const millis = Math.round(performance.now() - startedAt);
  if (id) await endFamily(id);
  process.off("exit", onExit);
  // A process that has left the group may hold the pipes open for ever.
  await Promise.race([drained, sleep(GRACE_MILLIS, undefined, { ref: false })]);
  for (const stream of streams) stream.destroy();
  room = 0;
  for (const file of [input, output]) closeSync(file);
  return { ...ending, millis };
}

/** Agents give their commands groups of their own, so those are found by descent. All are asked before they are killed. */
async function endFamily(leader: ProcessId): Promise<void> {
  const family = membersOf(leader);
  signalAll(family, "SIGTERM");
  for (let waited = 0; waited < GRACE_MILLIS && family.some(isAlive); waited += POLL_MILLIS) await sleep(POLL_MILLIS);
  await killFamilies([...family, ...membersOf(leader)]);
}

function membersOf(leader: ProcessId): ProcessId[] {
  return [...familyOf([leader]), ...orphansOf(leader.pid)];
}
